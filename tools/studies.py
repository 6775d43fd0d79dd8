"""The kinds of experiment. A scenario's `study` key picks one.

A study is a package with these parts, each imported only when it is needed:

- `scenario.Scenario`: its settings, a `tools.scenario.schema.BaseScenario`;
- `run.run(scenario, folder, options, progress)`: runs or resumes it, writes its files and returns its summary;
- `run.warm_up(scenario)`: compiles what `run` needs, before a sweep fans out;
- `run.headline(summary)`: the few lines that a person reads at the end;
- `report.report(scenario, folder)`: its `tools.report.page.Page`;
- `report.compare(page, arms)`, if it has one: adds its own figures to the report of a sweep;
- `reproduce.PAPER`: the experiments and claims of its paper, a `tools.reproduce.paper.Paper`.

The numbers and strings in a summary become the columns of a sweep's `runs.csv`.
"""

import pkgutil
from typing import Any

STUDIES = {
    "swarm": "tools.swarm",
    "tmaze": "tools.tmaze",
    "worms": "tools.worms",
}
PAPERS = {"monee": "swarm", "tmaze": "tmaze", "worms": "worms"}
"""The study behind each name that `reproduce` takes."""


def part(study: str, name: str) -> Any:
    """One part of a study, such as `part("swarm", "run:headline")`."""
    return pkgutil.resolve_name(f"{STUDIES[study]}.{name}")

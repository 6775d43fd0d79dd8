"""The kinds of experiment. A scenario's `study` key picks one.

A study is a package with these parts, each imported only when it is needed:

- `scenario.Scenario`: its settings, a `tools.scenario.schema.BaseScenario`;
- `run.run(scenario, folder, options, progress)`: runs or resumes it, writes its files and returns its summary;
- `run.warm_up(scenario)`: compiles what `run` needs, before a sweep fans out;
- `run.headline(summary)`: the few lines that a person reads at the end;
- `report.report(scenario, folder)`: its `tools.report.page.Page`.
"""

import pkgutil
from typing import Any

STUDIES = {
    "swarm": "tools.swarm",
    "tmaze": "tools.tmaze",
    "worms": "tools.worms",
}


def part(study: str, name: str) -> Any:
    """One part of a study, such as `part("swarm", "run:headline")`."""
    return pkgutil.resolve_name(f"{STUDIES[study]}.{name}")

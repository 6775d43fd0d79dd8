"""One run, from a scenario to a finished folder. The command, the Python interface and sweeps all come through here."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hal.errors import UserError
from tools.files import write_json
from tools.plugins.files import in_use
from tools.plugins.pins import keep_copies
from tools.plugins.scenarios import for_run
from tools.processes.options import ProcessOptions
from tools.run.folder import SUMMARY_FORMAT, RunFolder, locked
from tools.run.progress import Progress, silent
from tools.scenario.schema import BaseScenario
from tools.studies import part

MAX_THREADS = 256


@dataclass(frozen=True)
class Options(ProcessOptions):
    """How to run. Unlike a scenario's settings, these do not change the results of a run in lockstep."""

    resume: bool = False
    report: bool = True
    threads: int | None = None
    """By default, as many as pay off."""

    def __post_init__(self) -> None:
        if self.threads is not None and self.threads not in range(1, MAX_THREADS + 1):
            raise UserError(f"threads is {self.threads!r}: give a whole number from 1 to {MAX_THREADS}.")


def execute(scenario: BaseScenario, path: Path, options: Options, progress: Progress = silent) -> dict[str, Any]:
    """Run `scenario` into the folder at `path`, and return its summary."""
    options.check_study(scenario.study)
    folder = RunFolder(path)
    scenario = for_run(scenario, folder, options.resume)
    if not (options.resume and folder.checkpoint.exists()):
        scenario.check()
    with locked(path), folder.emptied_if_it_fails(plugin.name for plugin in in_use()):
        summary = folder.claim(scenario, options.resume)
        keep_copies(path)
        if ran := summary is None:
            summary = {
                "format": SUMMARY_FORMAT,
                "version": version("swarmloop"),
                "study": scenario.study,
                "scenario": scenario.name,
                "seed": scenario.seed,
                **part(scenario.study, "run:run")(scenario, folder, options, progress),
            }
            write_json(folder / "summary.json", summary)  # last, as it marks the run as finished
        if options.report and (ran or not (folder / "report.html").exists()):
            write_report(folder)
    assert summary is not None
    return summary


def write_report(folder: RunFolder) -> Path:
    scenario = folder.scenario()
    part(scenario.study, "report:report")(scenario, folder).save(folder / "report.html")
    return folder / "report.html"

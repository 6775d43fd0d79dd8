"""One run, from a scenario to a finished folder. The command, the Python interface and sweeps all come through here."""

import logging
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import Any

from onboard.plugins.files import in_use
from tools.core.files import write_json
from tools.core.pins import keep_copies
from tools.core.run.folder import SUMMARY_FORMAT, RunFolder, locked
from tools.core.run.options import Options
from tools.core.run.plugins import for_run
from tools.core.run.preload import importing_matplotlib
from tools.core.run.progress import Progress, silent
from tools.core.run.watcher import Watcher
from tools.core.scenario.schema import BaseScenario
from tools.core.scenario.stored import continuing, with_copies
from tools.core.study import study_named


def _say_edited(_key: str, path: Path, copy: Path) -> None:
    logging.getLogger("swarmloop").warning("%s has changed since this run began, so it goes on with %s.", path, copy)


def execute(
    scenario: BaseScenario,
    path: Path,
    options: Options,
    progress: Progress = silent,
    viewer: Watcher | None = None,
    preload: bool = False,
) -> dict[str, Any]:
    """Run `scenario` into the folder at `path`, and return its summary. For `preload`, see the module of that name."""
    options.check_study(scenario.study)
    folder, study = RunFolder(path), study_named(scenario.study)
    if options.resume and (folder / "scenario.toml").exists():
        scenario = continuing(scenario, folder.scenario(), _say_edited)
    scenario = for_run(scenario, folder, options.resume)
    if not (options.resume and folder.checkpoint.exists()):
        study.check(scenario)
    with locked(path), folder.emptied_if_it_fails(name for plugin in in_use() for name in plugin.files):
        summary = folder.claim(scenario, options.resume)
        keep_copies(path)
        if ran := summary is None:
            scenario = with_copies(scenario, path)
            with importing_matplotlib() if preload else nullcontext():
                results = study.run(scenario, folder, options, progress, viewer)
            summary = {
                "format": SUMMARY_FORMAT,
                "version": version("swarmloop"),
                "study": scenario.study,
                "scenario": scenario.name,
                "seed": scenario.seed,
                **results,
            }
            write_json(folder / "summary.json", summary)  # last, as it marks the run as finished
        if options.report and (ran or not (folder / "report.html").exists()):
            _write_page(folder)
    assert summary is not None
    return summary


def _write_page(folder: RunFolder) -> Path:
    scenario = folder.scenario()
    study_named(scenario.study).report(scenario, folder).save(folder / "report.html")
    return folder / "report.html"

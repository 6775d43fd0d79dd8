"""`swarmloop.run`: what the `run` command does, for scripts and notebooks."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from hal.errors import UserError, suggest
from onboard.plugins.files import Paths, read_all, using
from tools.api.camera import own_tracker
from tools.api.results import Run
from tools.core.execute import execute
from tools.core.run.folder import FolderTaken, RunFolder, default_path
from tools.core.run.options import Options
from tools.core.run.progress import progress_bar
from tools.core.scenario.load import load, plain
from tools.core.scenario.schema import BaseScenario
from tools.view.watch import watching


class RunFault(UserError):
    """A controller failed, or a robot did not confirm its stop, in a real-time run. `run` has the saved results."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.run = run

    def __str__(self) -> str:
        return f"The results are saved, but the run had a fault. {self.run.summary['faults'][-1]}"


@contextmanager
def running(
    scenario: BaseScenario, out: str | Path | None, options: Options, watch: bool, port: int = 0, preload: bool = False
) -> Iterator[Run]:
    """Yields the finished run. One that is being watched is then played back, for as long as its page stays open."""
    if port and not watch:
        raise UserError("--port is for the page of a run that is watched: add --watch.")
    name, taken = f"{scenario.name}-seed{scenario.seed}", set[Path]()
    while True:
        folder = Path(out).expanduser() if out else default_path(name, options.resume, taken)
        try:
            with _running_in(folder, scenario, options, watch, port, preload) as finished:
                yield finished
            return
        except FolderTaken:  # by a command that was started at the same time
            if out or options.resume:
                raise
            taken.add(folder)


@contextmanager
def _running_in(
    folder: Path, scenario: BaseScenario, options: Options, watch: bool, port: int, preload: bool
) -> Iterator[Run]:
    with watching(scenario, RunFolder(folder), port) if watch else nullcontext() as viewer:
        try:
            with (
                own_tracker(options.camera, options.tracker, options.fleet) as feed,
                progress_bar(scenario.name) as progress,
            ):
                if feed:
                    options = replace(options, tracker=feed.publisher.address)
                    if viewer:
                        viewer.backdrop = feed.layers
                summary = execute(scenario, folder, options, progress, viewer, preload)
        except KeyboardInterrupt:
            raise KeyboardInterrupt(f"Add --resume to the same command to carry on in {folder}.") from None
        yield Run(folder, summary)
    if summary.get("faults"):
        raise RunFault(Run(folder, summary))


def run(
    scenario: str | Path,
    *,
    seed: int | None = None,
    ticks: int | None = None,
    settings: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    plugin: Paths = (),
    watch: bool = False,
    port: int = 0,
    **options: Any,
) -> Run:
    """Run a built-in scenario or a TOML file. `settings` has dotted keys, as after `--set`. `plugin` is a
    Python file, or several.

    `options` are the command's other options, such as `resume=True` or `processes=True`, and `report=False`.
    A real-time run that had a fault raises `RunFault`, once it is saved.
    """
    keywords = [*(run.__kwdefaults__ or ()), *(field.name for field in fields(Options))]
    for keyword in options:
        if keyword not in keywords:
            raise UserError(f"{keyword} is not a keyword of swarmloop.run: {suggest(keyword, keywords)}")
    with using(read_all(plugin)):
        loaded = load(scenario, plain(settings), plain(seed), plain(ticks))
        with running(loaded, out, Options(**options), watch, port) as finished:
            return finished

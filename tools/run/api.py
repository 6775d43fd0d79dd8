"""`swarmloop.run`: what the `run` command does, for scripts and notebooks."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hal.rules import Array
from tools.files import read_numbers
from tools.plugins.files import Paths, read_all, using
from tools.run.execute import Options, execute
from tools.run.folder import default_path
from tools.run.progress import progress_bar
from tools.scenario.load import load


@dataclass
class Run:
    """A finished run. Its tables are columns by name, which `pandas.DataFrame` takes as they are."""

    folder: Path
    summary: dict[str, Any]

    @cached_property
    def timeline(self) -> dict[str, Array]:
        return read_numbers(self.folder / "timeline.csv")

    @cached_property
    def lives(self) -> dict[str, Array]:
        return read_numbers(self.folder / "lives.csv")


def plain(value: Any) -> Any:
    """Python's usual ways of writing a setting, as TOML would have it."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def run(
    scenario: str | Path,
    *,
    seed: int | None = None,
    ticks: int | None = None,
    settings: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    plugin: Paths = (),
    **options: Any,
) -> Run:
    """Run a built-in scenario or a TOML file. `settings` has dotted keys, as after `--set`. `plugin` is a
    Python file, or several.

    `options` are the fields of `tools.run.execute.Options`, such as `resume=True` or `report=False`.
    """
    with using(read_all(plugin)):
        loaded, how = load(scenario, plain(settings), plain(seed), plain(ticks)), Options(**options)
        folder = Path(out) if out else default_path(f"{loaded.name}-seed{loaded.seed}", how.resume)
        with progress_bar(loaded.name) as progress:
            return Run(folder, execute(loaded, folder, how, progress))

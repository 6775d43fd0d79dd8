"""The generation loop, with its timeline, checkpoints and progress."""

import time
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from hal.errors import UserError
from hal.exact.rules import Array
from tools.core.files import write_text
from tools.core.run.folder import RunFolder
from tools.core.run.progress import Progress
from tools.core.run.watcher import Watcher
from tools.core.scenario.schema import BaseScenario

CHECKPOINT_EVERY_S = 10.0
MAX_GENERATIONS = 1_000_000

State = dict[str, Array]
"""All that one generation hands to the next. Its arrays keep their shapes and types for the whole run."""


class Search(Protocol):
    @property
    def columns(self) -> Sequence[str]:
        """What `step` measures: the columns of `timeline.csv` after `generation`."""

    def start(self) -> State: ...

    def step(self, state: State, generation: int) -> Sequence[float] | Array:
        """Advance `state` in place through one generation, counted from 1, and return its row of the timeline.

        Random draws must be keyed by `generation`, so that a resumed run repeats them. Ctrl-C is seen only in
        Python, so no compiled call may last long.
        """

    def is_valid(self, state: State) -> bool:
        """Whether a checkpoint's values are in range, since compiled code does not check its indices."""


def evolve(
    search: Search,
    generations: int,
    scenario: BaseScenario,
    folder: RunFolder,
    progress: Progress,
    viewer: Watcher | None = None,
    until: Callable[[State], bool] = lambda state: False,
) -> State:
    """Run or resume `search` for `generations` or `until` it is done, write `timeline.csv` and return its state."""
    state, past = _restore(search, scenario, folder)
    if len(past) > generations:
        raise UserError(f"{folder.path} has reached generation {len(past)}: give --ticks {len(past)} or more.")
    folder.reopen(scenario)
    timeline = np.zeros((generations, len(search.columns)))
    timeline[: len(past)] = past
    done, saved_at = len(past), time.monotonic()
    lines = [",".join(["generation", *search.columns])]  # kept, so that saving a long run stays quick

    def save() -> None:
        folder.save_checkpoint(scenario, {**state, "timeline": timeline[:done]})
        for row in timeline[len(lines) - 1 : done].round(6).tolist():
            lines.append(",".join(map(str, [len(lines), *row])))
        write_text(folder / "timeline.csv", "\n".join([*lines, ""]))

    try:
        while done < generations and not until(state):
            following = {name: array.copy() for name, array in state.items()}  # an interrupted step spoils only this
            timeline[done] = search.step(following, done + 1)
            state, done = following, done + 1
            progress(done, generations)
            if viewer:
                viewer.generation(state, search.columns, timeline[:done], generations)
            if time.monotonic() - saved_at > CHECKPOINT_EVERY_S:
                save()
                saved_at = time.monotonic()
    finally:
        save()
    return state


def _restore(search: Search, scenario: BaseScenario, folder: RunFolder) -> tuple[State, Array]:
    first, no_rows = search.start(), np.zeros((0, len(search.columns)))
    saved = folder.load_checkpoint(scenario)
    if saved is None:
        return first, no_rows
    past = saved.pop("timeline", np.zeros(0))
    if past.shape[1:] != no_rows.shape[1:] or _layout(saved) != _layout(first) or not search.is_valid(saved):
        raise folder.damaged("its population does not fit the scenario")
    return saved, past


def _layout(state: State) -> dict[str, object]:
    return {name: (array.shape, array.dtype) for name, array in state.items()}

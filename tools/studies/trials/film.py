"""An episode of the best genome, or of an elite that the user picks from the archive."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hal.errors import UserError
from hal.exact.rules import Array
from tools.core.files import read_numbers
from tools.core.film import Film
from tools.core.picture import Frame, Panel, Plot, plot
from tools.core.pins import require
from tools.core.run.folder import RunFolder
from tools.core.stats import number
from tools.evolve.loop import State
from tools.studies.swarm.film.replay import Rerun
from tools.studies.swarm.saved import load_genomes
from tools.studies.swarm.trials import Trials
from tools.studies.trials import wording
from tools.studies.trials.archive import as_picture, axis_names
from tools.studies.trials.episode import start_episode
from tools.studies.trials.framing import framed
from tools.studies.trials.scenario import Scenario
from tools.studies.trials.stored import last_state

_SEED, _SAMPLES = 1, 20


def film(scenario: Scenario, folder: RunFolder) -> Film:
    require(scenario.plugins, folder.path)
    state, timeline = last_state(scenario, folder), read_numbers(folder / "timeline.csv", "best_score", "mean_score")
    if folder.summary():
        return Episode(scenario, state, timeline, load_genomes(folder / "best.json", scenario.episode())[0], "The best")
    return Episode(scenario, state, timeline, state["best"], "The best so far")


def best_so_far(scenario: Scenario, state: State, timeline: Mapping[str, Array]) -> Film:
    return Episode(scenario, state, timeline, state["best"], "The best so far")


class Episode(Rerun):
    def __init__(
        self,
        scenario: Scenario,
        state: State,
        timeline: Mapping[str, Array],
        genome: Array,
        title: str,
        place: int | None = None,
    ) -> None:
        """`place` is that of the genome in the archive's picture, if it was picked there."""
        self._scenario, self._state, self._timeline = scenario, state, timeline
        episode = scenario.episode().model_copy(update={"seed": _SEED})
        outcome = Trials(episode, threads=1).run([genome], trace=-(-episode.ticks // _SAMPLES))
        super().__init__(episode, start_episode(episode, genome))
        self.ticks = range(outcome.ticks.item())
        self.stage = replace(framed(self.stage, outcome.trace[..., :2]), about=wording.about(scenario))
        self._caption = f"{title}, with seed {_SEED}, scores {number(outcome.score.item())}"
        self._archive = [self._panel(place)] if "elites" in state else []

    def _panel(self, place: int | None) -> Panel:
        scores = self._state["elite_scores"][as_picture(self._scenario, self._state)]
        axes = zip(("across", "up"), axis_names(self._scenario), self._scenario.ranges, strict=False)
        about = [[way, f"{name}: {low:g} to {high:g}"] for way, name, (low, high) in axes]
        about.append(["score", f"{number(np.nanmin(scores))} (blue) to {number(np.nanmax(scores))} (yellow)"])
        return {
            "title": "The archive: click a cell to play it",
            "grid": {"values": scores, "marked": place},
            "facts": about,
        }

    def frame(self, tick: int, robot: int | None) -> Frame:
        frame = super().frame(tick, robot)
        return replace(frame, panels=[*self._archive, *frame.panels], caption=self._caption)

    def chosen(self, place: int) -> Film:
        state = self._state
        cells = as_picture(self._scenario, state).ravel() if self._archive else np.zeros(0, int)
        if place >= len(cells) or np.isnan(state["elite_scores"][cells[place]]):
            raise UserError("That cell is empty: click a coloured one.")
        title = f"The elite at {', '.join(map(number, state['elite_descriptors'][cells[place]]))}"
        return Episode(self._scenario, state, self._timeline, state["elites"][cells[place]], title, place)

    def plots(self) -> list[Plot]:
        timeline, label = self._timeline, wording.label
        generations = np.arange(len(timeline["best_score"])) + 1
        scores = {name: timeline[f"{name}_score"] for name in ("best", "mean")}
        own = [name for name in timeline if name not in ("generation", "best_so_far", "best_score", "mean_score")]
        return [
            plot("Score in training", "generation", generations, scores),
            *(
                plot(
                    name.replace("_", " ").capitalize(),
                    "generation",
                    generations,
                    {label(self._scenario, name): timeline[name]},
                )
                for name in own
            ),
        ]

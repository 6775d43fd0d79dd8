"""Any of the algorithms as a `Search`: it is given its episodes, and the best genomes so far are kept."""

import pkgutil
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from hal.errors import UserError
from hal.exact.rules import Array, f32
from onboard.snapshot import LARGEST_GENE
from tools.evolve.loop import State
from tools.studies.swarm.outcome import Outcome
from tools.studies.swarm.trials import Trials
from tools.studies.trials.algorithms.algorithm import Algorithm, best_first, require_room
from tools.studies.trials.breeding import Breeder, MachineBreeder
from tools.studies.trials.scenario import Scenario

_ALGORITHMS = {
    "ga": "genetic:Genetic",
    "novelty": "genetic:Novelty",
    "cma-es": "cma_es:CmaEs",
    "map-elites": "map_elites:MapElites",
}
_LEADERS = 8
_FIRST_TRAINING_SEED = 2**32  # so that the small seeds, which people type, are always fresh
_MAY_BE_EMPTY = ("elite_scores", "visited")


def _training_seeds(rng: Generator, count: int) -> list[int]:
    return list(rng.integers(_FIRST_TRAINING_SEED, 2**63, count).tolist())


class TrialsSearch:
    def __init__(self, scenario: Scenario, threads: int | None) -> None:
        self._seed, self._settings = scenario.seed, scenario.evolution
        self.trials = Trials(scenario, threads=threads)
        if not (size := self.trials.genome_size):
            raise UserError(f"The controller {scenario.controller.kind} has nothing to evolve: give it a genome_size.")
        require_room(size * self._settings.population, "A generation", "lower evolution.population")
        breeder = (MachineBreeder if scenario.controller.kind == "fsm" else Breeder)(
            self.trials.scenario, self._settings
        )
        kind = pkgutil.resolve_name(f"tools.studies.trials.algorithms.{_ALGORITHMS[self._settings.algorithm]}")
        self._algorithm: Algorithm = kind(scenario, breeder, self._descriptor_size)
        self.columns = ("best_so_far", "best_score", "mean_score", *self._algorithm.columns)

    def _descriptor_size(self) -> int:
        return int(self.trials.run(np.zeros((1, self.trials.genome_size))).descriptor.shape[2])

    def start(self) -> State:
        size = self.trials.genome_size
        return self._algorithm.start() | {
            "best": np.zeros(size, f32),
            "best_score": np.zeros(()),
            "leaders": np.zeros((min(_LEADERS, self._settings.population), size), f32),
            "generation": np.zeros((), np.int64),
        }

    def step(self, state: State, generation: int) -> Sequence[float]:
        rng, row = np.random.default_rng([self._seed, generation]), list[float]()

        def evaluate(genomes: Array) -> Outcome:
            outcome = self.trials.run(genomes, _training_seeds(rng, self._settings.episodes))
            scores = outcome.score.mean(axis=1)
            state["leaders"][:] = genomes[best_first(scores)[:_LEADERS]]
            if generation == 1 or scores.max() > state["best_score"]:
                state["best"][:], state["best_score"][()] = state["leaders"][0], scores.max()
            row.extend([float(state["best_score"]), scores.max(), scores.mean()])
            return outcome

        own = self._algorithm.step(state, generation, rng, evaluate)
        state["generation"][()] = generation
        return [*row, *own]

    def is_valid(self, state: State) -> bool:
        numbers = (np.nan_to_num(table) if name in _MAY_BE_EMPTY else table for name, table in state.items())
        return all(np.isfinite(table).all() for table in numbers) and bool(abs(state["best"]).max() < LARGEST_GENE)

    def has_reached_target(self, state: State) -> bool:
        target = self._settings.target
        return bool(target is not None and state["generation"] and state["best_score"] >= target)

    def finalists(self, state: State) -> Array:
        """The likeliest genomes, best first. A score in training flatters the lucky, so they meet on new seeds."""
        genomes = np.concatenate([[state["best"]], state["leaders"], self._algorithm.finalists(state, _LEADERS)])
        seeds = _training_seeds(np.random.default_rng([self._seed, 0]), self._settings.test_episodes)
        return np.asarray(genomes[best_first(self.scores(genomes, seeds).mean(axis=1))])

    def scores(self, genomes: Array, seeds: Sequence[int]) -> Array:
        """(genomes, seeds), a generation's worth at a time, so that a search cannot run out of room at its very end."""
        size = max(1, self._settings.population * self._settings.episodes // len(genomes))
        return np.hstack([self.trials.run(genomes, seeds[at : at + size]).score for at in range(0, len(seeds), size)])

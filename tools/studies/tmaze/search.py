"""A generation of either algorithm: try every machine, keep a champion of each size, breed."""

import numpy as np

from hal.exact.rng import below, branch, stream
from hal.exact.rules import Array, f32
from onboard.brains.machine import Shape, machine_shape
from onboard.brains.machine_genes import randomise
from sim.compiler.kernels import compiled
from sim.tmaze.corridor import Drives, DrivingNoise, drive
from sim.tmaze.maze import TASKS, task_named
from sim.tmaze.trials import SENSES, TrialBatch, count_errors, new_scratch
from tools.evolve.loop import State
from tools.studies.tmaze import niches, pareto
from tools.studies.tmaze.operators import Breeding, Population, copy, empty_population, in_range
from tools.studies.tmaze.scenario import Scenario

# Purposes of random streams. Each kind of trial has its own drives and its own noise.
TRAINING, CHOOSING, FRESH, BREEDING, CONTEST = range(100, 105)

_TRAINING_DRIVES = 1024
_CONTEST_EVERY, _CONTEST_REPEATS = 10, 25


def drives_for(scenario: Scenario, purpose: int, count: int) -> Drives:
    noise = DrivingNoise(f32(scenario.noise.motor), f32(scenario.noise.heading), f32(scenario.noise.infrared))
    task = task_named(scenario.maze.task, scenario.maze.second_lamp)
    return drive(task, noise, count, stream(scenario.seed, 0, purpose))


def shape_of(scenario: Scenario) -> Shape:
    return machine_shape(scenario.fsm.max_states, SENSES, scenario.fsm.thresholds)


def tried(state: State) -> Population:
    return Population(state["genes"], state["sizes"])


def champions(state: State) -> Population:
    """The best machine so far of each size, from one state up."""
    return Population(state["champion_genes"], state["champion_sizes"])


class MachineSearch:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario, self._shape, settings = scenario, shape_of(scenario), scenario.evolution
        self._rates = Breeding(f32(settings.mutations), f32(settings.crossover), f32(settings.resize), settings.restart)
        self._drives = drives_for(scenario, TRAINING, _TRAINING_DRIVES)
        self._cases = len(TASKS[scenario.maze.task])
        self._keys = {purpose: stream(scenario.seed, 1, purpose) for purpose in (TRAINING, BREEDING, CONTEST)}
        self._work = np.zeros((2, settings.population), np.int64)
        self._rivals = empty_population(self._shape, 2 * self._shape.states)
        self._scratch = new_scratch(max(settings.population, 2 * self._shape.states))
        sizes = range(1, self._shape.states + 1)
        self.columns = ["mean_errors", "mean_states", *(f"champion_errors_{size}" for size in sizes)]

    def start(self) -> State:
        population = empty_population(self._shape, self._scenario.evolution.population)
        best = empty_population(self._shape, self._shape.states)
        for size in range(1, self._shape.states + 1):
            best.sizes[size - 1] = size
            randomise(self._shape, best.genes, size - 1, size, branch(self._keys[CONTEST], 0))
        return {
            "genes": population.genes,
            "sizes": population.sizes,
            "errors": np.zeros(len(population.sizes), f32),
            "champion_genes": best.genes,
            "champion_sizes": best.sizes,
            "champion_errors": np.ones(self._shape.states),
        }

    def step(self, state: State, generation: int) -> list[float]:
        population, errors, count = tried(state), state["errors"], len(state["sizes"])
        key = branch(self._keys[BREEDING], generation)
        if self._scenario.evolution.algorithm == "niches":
            aim = int(np.argmax(state["champion_errors"] == 0))  # the size below the first that is flawless
            niches.breed(self._shape, self._rates, population, errors, champions(state), aim, generation - 1, key)
        elif generation == 1:
            pareto.populate(self._shape, population, key)
        else:
            pareto.breed(self._shape, self._rates, population, errors, self._work, key)
        trials = self._trials(TRAINING, generation, self._scenario.evolution.repeats)
        errors[:] = count_errors(self._shape, population.genes, count, self._drives, trials, self._scratch)
        if generation % _CONTEST_EVERY == 1:
            self._contest(state, generation)
        return [errors.sum() / (count * trials.number), population.sizes.sum() / count, *state["champion_errors"]]

    def is_valid(self, state: State) -> bool:
        sizes = np.arange(1, self._shape.states + 1)
        return bool(
            np.isin(state["sizes"], sizes).all()
            and np.array_equal(state["champion_sizes"], sizes)
            and np.isfinite(state["champion_errors"]).all()
            and all(in_range(self._shape, group) for group in (tried(state), champions(state)))
        )

    def _trials(self, purpose: int, generation: int, repeats: int) -> TrialBatch:
        key = branch(self._keys[purpose], generation)
        first = below(key, 0, _TRAINING_DRIVES)
        return TrialBatch(first, repeats * self._cases, f32(self._scenario.noise.light), branch(key, 1))

    def _contest(self, state: State, generation: int) -> None:
        """The best of each size challenges that size's champion, over more trials than luck can win."""
        trials, sizes = self._trials(CONTEST, generation, _CONTEST_REPEATS), self._shape.states
        _line_up(tried(state), state["errors"], champions(state), self._rivals)
        errors = count_errors(self._shape, self._rivals.genes, 2 * sizes, self._drives, trials, self._scratch)
        holders, challengers = errors.reshape(2, sizes)
        beaten = np.flatnonzero(challengers < holders)
        state["champion_genes"][:, beaten] = self._rivals.genes[:, sizes + beaten]
        state["champion_errors"][:] = np.minimum(holders, challengers) / trials.number


@compiled
def _line_up(population: Population, errors: Array, holders: Population, rivals: Population) -> None:
    """Fill `rivals` with the champions and then their challengers. A size that has died out challenges itself."""
    sizes = len(holders.sizes)
    for size in range(1, sizes + 1):
        best = -1
        for who in range(len(population.sizes)):
            if population.sizes[who] == size and (best < 0 or errors[who] < errors[best]):
                best = who
        copy(holders, size - 1, rivals, size - 1)
        copy(holders, size - 1, rivals, sizes + size - 1)
        if best >= 0:
            copy(population, best, rivals, sizes + size - 1)

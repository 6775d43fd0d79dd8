"""First genomes and their mutation. Genomes are rows of float32."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from hal.exact.rules import Array, Hook, f32
from hal.ports import input_layout
from onboard.brain import lone_state
from sim.compiler import native
from tools.studies.swarm.brains import build_brain
from tools.studies.swarm.saved import load_genomes
from tools.studies.swarm.scenario import Scenario
from tools.studies.trials.scenario import SearchSettings


class Breeder:
    """For genes that are real numbers."""

    def __init__(self, episode: Scenario, settings: SearchSettings) -> None:
        self._settings, self._brain = settings, build_brain(episode.design)
        self.genome_size = self._brain.gene_count
        self.initial = load_genomes(Path(settings.initial), episode) if settings.initial else None

    def first_generation(self, rng: Generator) -> Array:
        count = self._settings.population
        if self.initial is None:
            return self._random(count, rng)
        given = self.initial[:count]
        return np.concatenate([given, self.mutated(given[np.arange(count - len(given)) % len(given)], rng)])

    def _random(self, count: int, rng: Generator) -> Array:
        settings = self._settings
        return self._bounded(rng.normal(np.mean(settings.bounds), settings.spread, (count, self.genome_size)))

    def mutated(self, parents: Array, rng: Generator) -> Array:
        chosen = rng.random(parents.shape) < self._settings.mutation_rate
        return self._bounded(parents + chosen * rng.normal(0, self._settings.mutation, parents.shape))

    def _bounded(self, genomes: Array) -> Array:
        return np.asarray(genomes.clip(*np.array(self._settings.bounds)), f32)


class MachineBreeder(Breeder):
    """A state machine's genes are discrete, so its brain's own operators are used."""

    def __init__(self, episode: Scenario, settings: SearchSettings) -> None:
        super().__init__(episode, settings)
        equipment = episode.design.equipment
        state = lone_state(self._brain, equipment, layout := input_layout(equipment, self._brain.needs))
        self._genes, bound = state.genes[:, 0], self._brain.bind(state, layout)
        rules: list[Any] = [bound.conceive, bound.mutate]
        self._conceive, self._mutate = (native(hook.func, *hook.args) for hook in rules)

    def _random(self, count: int, rng: Generator) -> Array:
        return self._each(self._conceive, np.zeros((count, self.genome_size), f32), rng)

    def mutated(self, parents: Array, rng: Generator) -> Array:
        return self._each(self._mutate, parents.copy(), rng)

    def _each(self, operator: Hook, genomes: Array, rng: Generator) -> Array:
        for genome, key in zip(genomes, rng.integers(2**63, size=len(genomes)).tolist(), strict=True):
            self._genes[:] = genome
            operator(0, key)
            genome[:] = self._genes
        return genomes

"""CMA-ES, from the `cmaes` library. When that says that it has converged or stalled, it starts again elsewhere."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from cmaes import CMA
from numpy.random import Generator

from hal.exact.rules import Array, f32
from tools.evolve.loop import State
from tools.studies.trials.algorithms.algorithm import Algorithm, Evaluate, require_room

_LEARNT = ("_mean", "_sigma", "_C", "_p_sigma", "_pc", "_g", "_funhist_values")
"""The attributes that `CMA.tell` changes. The library's own way to save them is pickle."""
_DRAWS = 10  # of a genome, after which it is clipped to the bounds


def _learnt(optimiser: CMA) -> State:
    return {f"cma{name}": np.array(getattr(optimiser, name), float) for name in _LEARNT}


class _OneGeneration(CMA):  # type: ignore[misc]
    """It draws what the library does, but that multiplies two square matrices again for each genome."""

    @cached_property
    def _axes(self) -> Array:
        directions, lengths = self._eigen_decomposition()
        return np.asarray(directions.dot(np.diag(lengths)))

    def _sample_solution(self) -> Array:
        return np.asarray(self._mean + self._sigma * self._axes.dot(self._rng.randn(self._n_dim)))


class CmaEs(Algorithm):
    columns = ("step_size",)

    def _fresh(self, mean: Array) -> CMA:
        settings = self._settings
        optimiser = _OneGeneration(
            mean=mean.astype(float).clip(*np.array(settings.bounds)),
            sigma=settings.spread,
            bounds=np.tile(settings.bounds, (len(mean), 1)),
            n_max_resampling=_DRAWS,
            population_size=settings.population,
        )
        optimiser._funhist_values[:] = 0  # which it leaves uninitialised
        return optimiser

    def start(self) -> State:
        size, initial = self._breeder.genome_size, self._breeder.initial
        require_room(self._settings.population * size**2, "cma-es", "lower evolution.population, or use ga")
        return _learnt(self._fresh(np.full(size, np.mean(self._settings.bounds)) if initial is None else initial[0]))

    def step(self, state: State, generation: int, rng: Generator, evaluate: Evaluate) -> Sequence[float]:
        optimiser = self._fresh(state["cma_mean"])
        vars(optimiser).update({name: state[f"cma{name}"][()] for name in _LEARNT}, _g=int(state["cma_g"]))
        optimiser.reseed_rng(int(rng.integers(2**32)))
        genomes = np.array([optimiser.ask() for _ in range(self._settings.population)])
        optimiser.tell(list(zip(genomes, -evaluate(genomes.astype(f32)).score.mean(axis=1), strict=True)))
        if optimiser.should_stop():
            optimiser = self._fresh(self._breeder.first_generation(rng)[-1])
        state.update(_learnt(optimiser))
        return [state["cma_sigma"] * np.sqrt(state["cma_C"].diagonal().mean())]

    def finalists(self, state: State, most: int) -> Array:
        return state["cma_mean"][None].astype(f32)

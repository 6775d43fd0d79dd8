"""Features at a tenth of their usual size, at that size, and at ten times it. A cost that grows faster is a cliff."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import swarmloop
from benchmarks.timing import EXAMPLES, Row

_FLOREANO = {"scenario": EXAMPLES / "floreano.toml", "plugin": EXAMPLES / "floreano.py"}
"""One robot, for 80 ticks from a random start."""


class _Seasons(swarmloop.Supervisor):  # type: ignore[misc]
    every = 10

    def step(self, world: Any) -> None:
        world.set("tasks.green.premium", 1 + world.tick / 1000)


def _run(**how: Any) -> None:
    with tempfile.TemporaryDirectory(prefix="swarmloop-") as scratch:
        swarmloop.run(out=scratch, report=False, threads=1, **how)


def _spread_out(count: int) -> dict[str, Any]:
    """Robots with a square metre each."""
    return {"robots.count": count, "robots.start": [], "arena.width": count**0.5, "arena.height": count**0.5}


def _trials(seeds: int) -> None:
    trials = swarmloop.Trials(**_FLOREANO, threads=1)
    trials.run(np.ones((1, trials.genome_size)), range(seeds))


def _vector_environment(episodes: int) -> None:
    envs = swarmloop.vector_env(**_FLOREANO, episodes=episodes, senses=["proximity"], max_cycles=80)
    envs.reset(seed=1)
    actions = np.ones((episodes, 2), np.float32)
    for _ in range(10 * 81):
        envs.step(actions)


def _search(settings: dict[str, Any], genomes: int) -> None:
    _run(**_FLOREANO, settings=settings | {"evolution.population": genomes, "evolution.generations": 10})


def _swarm(example: str, robots: int) -> None:
    files = EXAMPLES / example / example
    _run(scenario=f"{files}.toml", plugin=f"{files}.py", ticks=3000, settings=_spread_out(robots))


def _changes(robots: int) -> None:
    _run(scenario="monee", plugin=_Seasons, ticks=200, settings=_spread_out(robots) | {"arena.walls": []})


_JOBS: dict[str, tuple[Callable[[int], None], int]] = {
    "Trials of one genome from {} random starts": (_trials, 1000),
    "Ten rounds of a vector environment of {} episodes": (_vector_environment, 100),
    "Ten generations of {} state machines": (partial(_search, {"controller": {"kind": "fsm"}}), 100),
    "Ten generations of CMA-ES on {} networks": (
        partial(_search, {"evolution.algorithm": "cma-es", "controller.hidden": 8}),
        100,
    ),
    "3,000 ticks of {} fireflies": (partial(_swarm, "fireflies"), 100),
    "3,000 ticks of {} aggregating robots": (partial(_swarm, "aggregation"), 100),
    "20 changes by a supervisor of {} robots": (_changes, 100),
}


def _seconds(job: Callable[[int], None], size: int) -> float:
    began = time.process_time()
    job(size)
    return time.process_time() - began


def measure() -> Iterator[Row]:
    for name, (job, usual) in _JOBS.items():
        sizes = usual // 10, usual, usual * 10
        seconds = [min(_seconds(job, size) for _ in range(2)) for size in sizes]
        what, ours = name.format(" / ".join(f"{size:,}" for size in sizes)), " / ".join(f"{s:.2f}" for s in seconds)
        yield what, f"{ours} s", "the last under 15 times the second", seconds[2] < 15 * seconds[1]

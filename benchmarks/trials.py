"""`swarmloop.Trials`, through its public interface, per CPU second.

To compare with Kheperax or ARGoS, set SWARMLOOP_KHEPERAX or SWARMLOOP_ARGOS to a command that prints its
robot-steps a second.
"""

import os
import shlex
import time
from collections.abc import Callable, Iterator

import numpy as np

import swarmloop
from benchmarks.timing import EXAMPLES, Row, cost_of

TEN_EPUCKS = {"robots.count": 10, "ticks": 500, "tasks": {}, "noise.sensors": 0.05, "noise.motors": 0.05}


def _seconds(call: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    """The median of as many calls as fit in a second or so, after one that compiles."""
    call()
    times: list[float] = []
    while len(times) < 5 or sum(times) < 1:
        began = clock()
        call()
        times.append(clock() - began)
    return float(np.median(times))


def _rate(trials: swarmloop.Trials, genomes: int, seeds: int = 1, wall_clock: bool = False) -> float:
    table = np.random.default_rng(0).normal(size=(genomes, trials.genome_size)).astype(np.float32)
    seconds = _seconds(
        lambda: trials.run(table, range(seeds)).score, time.perf_counter if wall_clock else time.process_time
    )
    return genomes * seeds * trials.robots * trials.scenario.ticks / seconds


def _millions(rate: float) -> str:
    return f"{rate / 1e6:.1f} million robot-steps/s"


def maze(threads: int = 1) -> swarmloop.Trials:
    return swarmloop.Trials(EXAMPLES / "kheperax.toml", plugin=EXAMPLES / "kheperax.py", threads=threads)


def epucks() -> swarmloop.Trials:
    return swarmloop.Trials("monee-epuck", settings=TEN_EPUCKS, threads=1)


def foraging() -> swarmloop.Trials:
    return swarmloop.Trials(EXAMPLES / "evostick.toml", plugin=EXAMPLES / "evostick.py", threads=1)


def _beside(what: str, rate: float, peer: str, times: int) -> Iterator[Row]:
    if command := os.environ.get(f"SWARMLOOP_{peer.upper()}"):
        theirs = float(cost_of(shlex.split(command)).output.split()[-1])
        yield peer, f"{theirs / 1e6:.2f} million robot-steps/s", "", True
        yield what, f"{_millions(rate)}, {rate / theirs:.0f} times", f"{times} times", rate >= times * theirs
    else:
        yield what, _millions(rate), "", True


def measure() -> Iterator[Row]:
    large = _rate(trials := maze(), 2048)
    yield from _beside("Kheperax's maze, 2,048 genomes", large, "Kheperax", 60)
    small = _rate(trials, 64)
    yield "The same with 64 genomes", _millions(small), "half of that", small >= large / 2
    genome = np.ones((1, trials.genome_size))
    seconds = _seconds(lambda: trials.run(genome).score, time.perf_counter)
    yield "A call on one episode of it", f"{1000 * seconds:.2f} ms", "0.3 ms", seconds < 3e-4
    gain = _rate(maze(2), 16_384, wall_clock=True) / _rate(trials, 16_384, wall_clock=True)
    yield "Two threads against one, 16,384 genomes", f"{gain:.2f} times", "1.8", gain >= 1.8
    rate = _rate(epucks(), 100, 4)
    yield "Ten noisy e-pucks an episode, sliding", _millions(rate), "25 million", rate >= 25e6
    yield from _beside("EvoStick's foraging, 256 genomes", _rate(foraging(), 256), "ARGoS", 100)

"""Large swarms at the density of the MONEE paper's, and threads."""

import subprocess
import sys
import time
from collections.abc import Iterator
from statistics import median

import numpy as np

from benchmarks.timing import Row, swarmloop
from hal.cores import cores
from sim.engines.engine import Engine
from tools.core.run.options import Options
from tools.core.scenario.load import load, parse_settings
from tools.studies.swarm.start import start

REPEATS = 3
HUGE = ["robots.count=100000", "arena.width=469.9", "arena.height=469.9", "arena.tiles=32"]
HUGE += ["tasks.green.pucks=150000", "tasks.red.pucks=150000"]


def _on_a_busy_machine() -> Row:
    """With another program at work on every core."""
    others = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(cores())]
    try:
        command = "run", "monee-10k", "--ticks", 15_000, "--json"
        share = swarmloop(*command).rate / swarmloop(*command, "--threads", 1).rate
    finally:
        for other in others:
            other.kill()
            other.wait()
    return (
        "10,000 robots on a busy machine, default threads against one",
        f"{share:.2f} times",
        "at least 0.8",
        share >= 0.8,
    )


def _rate(engine: Engine, ticks: int) -> float:
    """By CPU time, with no logs."""
    world, began = engine.world, time.process_time()
    stop = world.tick + ticks
    while world.tick < stop:
        engine.advance(stop)
    return world.count * ticks / (time.process_time() - began)


def _once_mixed() -> Row:
    """The robots swap places at random, as they would have after millions of ticks."""
    small, huge = start(load("monee"), Options()), start(load("monee-10k", parse_settings(HUGE)), Options(threads=1))
    usual, _, before = _rate(small, 1_000_000), _rate(huge, 2000), _rate(huge, 1000)
    huge.world.place(slice(huge.world.count), *np.random.default_rng(0).permutation(huge.world.poses()).T)
    cost = usual / _rate(huge, 1000)
    ours = f"{usual / before:.2f} and {cost:.2f} times"
    return "The same without logging, before and after they have mixed", ours, "at most 2", cost <= 2


def measure() -> Iterator[Row]:
    small = median(swarmloop("run", "monee", "--json").rate for _ in range(REPEATS))
    command = "run", "monee-10k", "--ticks", 50_000, "--json", "--threads"
    ones, twos = zip(*((swarmloop(*command, 1), swarmloop(*command, 2)) for _ in range(REPEATS)), strict=True)
    one, two = (sorted(runs, key=lambda run: run.rate)[len(runs) // 2] for runs in (ones, twos))
    cost, gain = small / one.rate, two.rate / one.rate
    yield "10,000 robots, cost of a robot-step against 100", f"{cost:.2f} times", "at most 2", cost <= 2
    yield "10,000 robots, two threads against one", f"{gain:.2f} times", "at least 1.6", gain >= 1.6
    yield "10,000 robots, peak memory", f"{two.megabytes:.0f} MB", "1,000 MB", two.megabytes < 1000
    yield _on_a_busy_machine()
    settings = (f"--set={setting}" for setting in HUGE)
    huge = swarmloop("run", "monee-10k", "--ticks", 4000, "--json", "--threads", 1, *settings)
    cost = small / huge.rate
    yield "100,000 robots, cost of a robot-step against 100", f"{cost:.2f} times", "at most 3", cost <= 3
    yield _once_mixed()
    yield "100,000 robots, peak memory", f"{huge.megabytes:.0f} MB", "4,000 MB", huge.megabytes < 4000

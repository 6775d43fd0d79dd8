"""Swarms that the kernel was not tuned to. None may fall off a cliff."""

from collections.abc import Iterator

import numpy as np

from benchmarks.timing import Row, swarmloop

_WALLS = np.random.default_rng(1).uniform(0.5, 14, (500, 1, 2)) + np.random.default_rng(2).uniform(
    -0.3, 0.3, (500, 2, 2)
)
_SMALL = ["robots.start=[]", "arena.walls=[]"]
_COLOURS = ("green", "red", "blue", "orange", "purple", "cyan", "black", "grey")
CASES = {
    "the paper's swarm": (200_000, []),
    "one robot": (1_000_000, ["robots.count=1"]),
    "a crush of 1,000 robots in 3 by 3 m": (2000, [*_SMALL, "robots.count=1000", "arena.width=3", "arena.height=3"]),
    "500 walls": (200_000, ["robots.start=[]", f"arena.walls={[[*w.ravel().tolist(), 0.05] for w in _WALLS]}"]),
    "10,000 pucks in eight colours": (20_000, [f"tasks.{colour}.pucks=1250" for colour in _COLOURS]),
    "a radio range that spans the arena": (200_000, ["radio.range=30"]),
    "the same with 2,000 robots": (10_000, ["radio.range=30", "robots.count=2000"]),
    "radio with loss, delay and walls": (200_000, ["radio.loss=0.3", "radio.delay=10", "radio.walls_block=true"]),
    "a hidden layer of 8": (200_000, ["controller.hidden=8"]),
    "state-machine genomes": (200_000, ["controller.kind=fsm"]),
    "e-pucks with noise": (200_000, ["robots.body=epuck2", "noise.sensors=0.05", "noise.motors=0.05"]),
    "Khepera IIIs, which have nine rays": (200_000, ["robots.body=khepera3"]),
    "lives of 20 ticks": (20_000, ["evolution.life_ticks=20", "evolution.egg_ticks=2"]),
}
_TARGETS = {
    "a crush of 1,000 robots in 3 by 3 m": 3,
    "10,000 pucks in eight colours": 22,
    "Khepera IIIs, which have nine rays": 24,
    "lives of 20 ticks": 14,
}
"""In million robot-steps a second."""


def measure() -> Iterator[Row]:
    for name, (ticks, settings) in CASES.items():
        run = swarmloop("run", "monee", "--json", "--threads", 1, "--ticks", ticks, *(f"--set={s}" for s in settings))
        ours, target = f"{run.rate / 1e6:.1f} million robot-steps/s, {run.megabytes:.0f} MB", _TARGETS.get(name, 0)
        yield name, ours, str(target or ""), run.rate >= target * 1e6

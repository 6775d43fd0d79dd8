"""Off-line evolution, as whole commands with their reports."""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.timing import EXAMPLES, Row, swarmloop
from onboard.plugins.files import read_all, using
from tools.core.scenario.load import load
from tools.studies.trials.archive import filled_cells
from tools.studies.trials.search import TrialsSearch


def _example(name: str, *options: object) -> tuple[float, dict[str, float]]:
    with tempfile.TemporaryDirectory(prefix="swarmloop-") as scratch:
        files = EXAMPLES / f"{name}.toml", "--plugin", EXAMPLES / f"{name}.py"
        cost = swarmloop("run", *files, *options, "--json", "--out", Path(scratch, "run"))
    return cost.seconds, json.loads(cost.output)


def _a_generation(count: int = 100) -> tuple[float, float]:
    """CPU seconds, once the archive has filled up: for all of it, and for as many episodes by themselves."""
    with using(read_all(EXAMPLES / "kheperax.py")):
        search = TrialsSearch(load(EXAMPLES / "kheperax.toml"), threads=1)
    state = search.start()
    for generation in range(1, 2 * count + 1):
        if generation == count + 1:
            began = time.process_time()
        search.step(state, generation)
    middle, elites = time.process_time(), np.resize(state["elites"][filled_cells(state)], (2048, 66))
    for _ in range(count):
        search.trials.run(elites)
    return (middle - began) / count, (time.process_time() - middle) / count


def measure() -> Iterator[Row]:
    for name in ("kheperax", "gauci"):
        _example(name, "--ticks", 1)  # compiles
    seconds, summary = _example("kheperax", "--threads", 1)
    measure = f"MAP-Elites, {summary['evaluations']:,} evaluations of Kheperax's maze on one core"
    yield measure, f"{seconds:.1f} s", "under 30 s", seconds < 30
    whole, episodes = _a_generation()
    yield (
        "A generation of it, of which the search's own",
        f"{1e3 * whole:.1f} ms, {1e3 * (whole - episodes):.1f} ms",
        "",
        True,
    )
    seconds, summary = _example("gauci", "--threads", 1)
    yield "CMA-ES on Gauci's aggregation, on one core", f"{seconds:.1f} s", "under 60 s", seconds < 60

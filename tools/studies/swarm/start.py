"""From a scenario to an engine that is ready for its first tick, and the digest of a swarm's state."""

import hashlib
from collections.abc import Mapping
from contextlib import ExitStack

import numpy as np

from hal.cores import cores
from hal.exact.rules import Array
from sim.engines.engine import Engine
from sim.engines.fused import Fused
from sim.world import World
from tools.core.run.options import Options
from tools.core.scenario.load import changed
from tools.studies.swarm import build
from tools.studies.swarm.scenario import Scenario
from tools.studies.swarm.supervision.engine import Supervised

_ROBOTS_PER_THREAD = 1000


class Damaged(ValueError):
    """What was saved is not a state of this swarm."""


def start(scenario: Scenario, options: Options, saved: Mapping[str, Array] | None = None) -> Engine:
    """The scenario's swarm, just before its first tick or as it was `saved`."""
    # A checkpoint has the genes, and the file that they first came from may have moved.
    engine = _unsupervised(changed(scenario, {"evolution.initial": None}) if saved else scenario, options)
    with ExitStack() as on_failure:
        on_failure.callback(engine.close)
        if scenario.supervised:
            engine = Supervised(engine, scenario)
            if saved is None:
                engine.begin()
        if saved is not None:
            try:
                engine.resume(saved)
            except ValueError as error:
                raise Damaged(error) from None
        on_failure.pop_all()
    return engine


def _unsupervised(scenario: Scenario, options: Options) -> Engine:
    if options.wanted:
        from tools.studies.swarm import processes  # which loads ZeroMQ

        return processes.start(scenario, options)
    threads = options.threads or max(1, min(cores(), scenario.robots.count // _ROBOTS_PER_THREAD))
    engine = Fused(World(build.setup(scenario), threads), build.program(scenario))
    if not options.threads:
        engine.world.threads.back_off_when_busy()
    if (genes := build.initial_genes(scenario)) is not None:
        engine.restore(engine.save() | {"genes": genes})
    return engine


def digest(state: Mapping[str, Array]) -> str:
    """A hash of every robot's pose, genome and credits, and of its message, load and charge if it has any."""
    names = ["x", "y", "cos", "sin", "genes", "credits", *filter(state.__contains__, ("said", "held", "charge"))]
    parts = (np.ascontiguousarray(state[name]).tobytes() for name in names)
    return hashlib.sha256(b"".join(parts)).hexdigest()

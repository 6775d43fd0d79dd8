"""One episode of a genome in an ordinary engine, where there is more to see than its outcome."""

import numpy as np

from hal.exact.rules import Array
from sim.engines.engine import Engine
from tools.core.run.options import Options
from tools.studies.swarm.scenario import Scenario
from tools.studies.swarm.start import start


def start_episode(episode: Scenario, genome: Array) -> Engine:
    engine = start(episode, Options(threads=1))
    engine.restore(engine.save() | {"genes": np.tile(genome, (episode.robots.count, 1))})
    return engine

"""A robot process builds from plain data the same species as the simulator does from the scenario."""

import json

import numpy as np
import pytest

from onboard import snapshot
from onboard.journal import HATCHED
from sim.stepped import Stepped
from sim.world import World
from tools.processes.briefing import kit_for
from tools.processes.kit import Kit
from tools.scenario.load import load
from tools.swarm import build

BUSY = {"robots.count": 4, "radio.range": 50, "evolution.life_ticks": 8, "evolution.egg_ticks": 3}


@pytest.mark.parametrize(
    "settings",
    [
        {"evolution.specialisation": 1, "evolution.pressure": 1.1, "tasks.red.premium": 3, "evolution.pool_size": 3},
        {"evolution.selection": "no-market", "controller.hidden": 3, "evolution.mutation": 0.7},
        {"evolution.selection": "random", "controller.outputs": "wheels", "evolution.eggs": "wait"},
        {"controller.kind": "fsm", "fsm.states": 3, "fsm.senses": ["red-left"], "fsm.mutations": 9},
    ],
)
def test_a_kit_evolves_as_its_scenario_does(settings):
    scenario = load("monee", BUSY | settings, seed=5)
    ends = []
    for species in build.species(scenario), Kit(*json.loads(json.dumps(kit_for(scenario)))).species():
        engine, hatched = Stepped(World(build.setup(scenario)), species), 0
        for tick in range(40):
            for robot, agent in enumerate(engine.agents):
                agent.lives.credits[:, 0] += robot, tick % 3
            hatched += engine.advance(tick + 1).facts[:, HATCHED].sum()
        assert hatched > 4
        ends.append(snapshot.join([snapshot.save(agent.lives) for agent in engine.agents]) | engine.world.save())
    np.testing.assert_equal(*ends)

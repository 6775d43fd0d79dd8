"""From a scenario's settings to what its robots carry on board. A robot imports this, so it needs no simulator."""

from functools import partial

from hal.rules import f32
from onboard import selection
from onboard.life import Cycle, Species
from tools.plugins.files import parts
from tools.plugins.hooks import selecting
from tools.swarm.brains import build_brain
from tools.swarm.scenario import Scenario


def species(scenario: Scenario) -> Species:
    scenario.require_plugins()
    evolution, premiums = scenario.evolution, [task.premium for task in scenario.tasks.values()]
    ticks = evolution.life_ticks, evolution.egg_ticks
    cycle = Cycle(scenario.seed, scenario.robots.count, *ticks, evolution.eggs == "wait", f32(evolution.specialisation))
    by_credits = partial(selection.by_credits, premiums, evolution.selection == "market", evolution.pressure)
    select = selection.at_random if evolution.selection == "random" else by_credits
    if own := parts("selection").get(evolution.selection):
        select = partial(selecting, own)
    return Species(build_brain(scenario.design), cycle, select, len(premiums), evolution.pool_size)

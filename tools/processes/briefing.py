"""From a scenario to a robot's kit. A guest gets the scenario over its link, as plain data, and makes its own."""

import json
from typing import Any

from hal.errors import UserError
from tools.processes.kit import Kit
from tools.swarm.scenario import Scenario
from tools.typed import validate

_NOT_ON_BOARD: Any = {"arena": {"walls"}, "robots": {"start"}, "evolution": {"initial"}}


def kit_for(scenario: Scenario) -> Kit:
    scenario.require_plugins()
    return Kit(
        scenario.seed,
        scenario.tick_s,
        scenario.robots.count,
        scenario.robots.body,
        scenario.robots.max_speed,
        scenario.radio.delay,
        {name: task.premium for name, task in scenario.tasks.items()},
        scenario.controller.model_dump(),
        scenario.fsm.model_dump(),
        scenario.evolution.model_dump(exclude={"initial"}),
    )


def write_briefing(scenario: Scenario) -> str:
    return scenario.model_dump_json(exclude=_NOT_ON_BOARD, exclude_none=True)


def read_briefing(text: str) -> Kit:
    try:
        table = json.loads(text)
    except (ValueError, RecursionError):
        raise UserError("The swarm's settings are not JSON: check that the address is a swarmloop run's.") from None
    return kit_for(validate(Scenario, table, "the swarm's settings"))

"""All that a robot process is started with.

`Orders` come from the launcher on the same machine, through the environment, and may name local files. The briefing
comes over the link, to guests too, so it is only data.
"""

import json
import os
import subprocess
import sys
from typing import Any, NamedTuple

from hal.errors import UserError
from tools.swarm.scenario import Scenario
from tools.typed import validate

_VARIABLE = "SWARMLOOP_ORDERS"  # other users can read a command line, but not an environment
_NOT_ON_BOARD: Any = {"arena": {"walls"}, "robots": {"start"}, "evolution": {"initial"}}


class Orders(NamedTuple):
    address: str
    key: str
    ticket: str
    uri: str | None = None
    """Of a physical robot, as are the name and the fleet file that its calibration is found by."""
    name: str | None = None
    fleet: str = ""


def launch(orders: Orders, lifeline: int) -> subprocess.Popen[bytes]:
    """The process ends when the pipe that `lifeline` reads from is closed, as it is when the launcher dies."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "tools.processes.robot"],
        stdin=lifeline,
        stdout=2,
        env=os.environ | {_VARIABLE: json.dumps(orders), "OPENBLAS_NUM_THREADS": "1"},
        process_group=None if sys.platform == "win32" else 0,  # Ctrl-C is for the launcher, which saves first
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def own_orders() -> Orders:
    return Orders(*json.loads(os.environ.pop(_VARIABLE)))


def write_briefing(scenario: Scenario) -> str:
    return scenario.model_dump_json(exclude=_NOT_ON_BOARD, exclude_none=True)


def read_briefing(text: str) -> Scenario:
    try:
        table = json.loads(text)
    except (ValueError, RecursionError):
        raise UserError("The swarm's settings are not JSON: check that the address is a swarmloop run's.") from None
    return validate(Scenario, table, "the swarm's settings")

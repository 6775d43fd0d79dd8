"""All that a robot process is started with.

Orders pass from the launcher to its own child, pickled as `multiprocessing` would, so that the child need not load
the scenario's schema, which would double its size. Nothing that comes over a socket or from a file is unpickled.
"""

import os
import pickle
import subprocess
import sys
from typing import TYPE_CHECKING, NamedTuple

from hal.bodies import Body
from onboard.life import Species

if TYPE_CHECKING:
    from tools.robots.fleet import Member

_VARIABLE = "SWARMLOOP_ORDERS"  # other users can read a command line, but not an environment


class Kit(NamedTuple):
    """What every robot of a swarm has on board. `tools.processes.briefing` makes it."""

    species: Species
    body: Body
    max_speed: float | None
    tick_s: float
    delay: int


class Orders(NamedTuple):
    address: str
    key: str
    ticket: str
    kit: Kit
    member: "Member | None"
    """The physical robot to drive, if any."""


def launch(orders: Orders, lifeline: int) -> subprocess.Popen[bytes]:
    """The process ends when the pipe that `lifeline` reads from is closed, as it is when the launcher dies."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "tools.processes.robot"],
        stdin=lifeline,
        stdout=2,
        env=os.environ | {_VARIABLE: pickle.dumps(orders).hex(), "OPENBLAS_NUM_THREADS": "1"},
        process_group=None if sys.platform == "win32" else 0,  # Ctrl-C is for the launcher, which saves first
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def own_orders() -> Orders:
    orders: Orders = pickle.loads(bytes.fromhex(os.environ.pop(_VARIABLE)))
    return orders

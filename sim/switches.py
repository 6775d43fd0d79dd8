"""Robots that the experimenter has switched off. One stands still, earns nothing, and is deaf and mute to genomes.

Nothing on board knows of it, so it is the same in every mode.
"""

from functools import partial
from typing import NamedTuple

from hal.exact.rules import ZERO, Array, Hook, choose, lanes, rule, zeros
from hal.ports import ACTIVE, LEFT, PAUSED, RIGHT
from onboard.snapshot import Snapshot
from sim.nearby import ThreadState
from sim.parts import Part
from sim.scene import Scene
from sim.setup import Setup
from sim.space.grid import Pairs, pair_at, put_pair
from sim.world import World


class _Observing(NamedTuple):
    off: Array
    earned: Array
    heard: Pairs


class _Driving(NamedTuple):
    off: Array
    outputs: Array


class Switches(Part):
    """It must come after the rewards."""

    def __init__(self, setup: Setup, scene: Scene) -> None:
        super().__init__(setup, scene)
        self.off = zeros(len(scene.robots.x))

    def observe(self, thread: ThreadState) -> Hook:
        return partial(_cut_off, _Observing(self.off, self.scene.pucks.earned, thread.radio.close))

    def drive(self, thread: ThreadState) -> Hook:
        return partial(_hold, _Driving(self.off, self.scene.outputs))

    def state(self) -> Snapshot:
        return {"switched_off": self.off}

    def holds(self, robot: int) -> str:
        return "the supervisor has switched it off" if self.off[robot] else ""


def switched_off(world: World) -> Array:
    """1 or 0 for each robot, live. The world must have `Switches`."""
    return next(part.off for part in world.parts if isinstance(part, Switches))


@rule
def _cut_off(own: _Observing, first: int, last: int, tick: int) -> None:
    for task in range(len(own.earned)):
        for at in lanes(first, last):
            own.earned[task, at] = choose(own.off[at] > ZERO, ZERO, own.earned[task, at])
    size = 0
    for entry in range(own.heard.size[0]):
        receiver, sender = pair_at(own.heard, entry)
        put_pair(own.heard, size, receiver, sender)
        size += own.off[receiver] + own.off[sender] == ZERO
    own.heard.size[0] = size


@rule
def _hold(own: _Driving, first: int, last: int, tick: int) -> None:
    for at in lanes(first, last):
        off, active = own.off[at] > ZERO, own.outputs[ACTIVE, at]
        own.outputs[ACTIVE, at] = choose(off & (active > ZERO), PAUSED, active)
        for row in (LEFT, RIGHT):
            own.outputs[row, at] = choose(off, ZERO, own.outputs[row, at])

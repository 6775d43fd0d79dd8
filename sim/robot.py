"""A robot of a simulated world behind the `Robot` interface, and the `sim://` back end."""

from collections.abc import Set

import numpy as np

from hal.bodies import body_named
from hal.errors import UserError
from hal.robot import Command, Robot, Senses
from hal.rules import f32
from hal.uri import Uri
from hal.wheels import limit
from sim.arena import Arena
from sim.scene import Setup
from sim.world import World


class SimRobot(Robot):
    """Reads what the world last observed. Whoever owns the world makes it observe and act."""

    offers = frozenset({"proximity", "pucks"})

    def __init__(self, world: World, index: int) -> None:
        self.world, self.index = world, index
        self.body = world.setup.body
        self.uri = f"sim://{self.body.name}"

    def read(self, needs: Set[str]) -> Senses:
        world, rays = self.world, len(self.body.rays)
        ranges = world.ranges[:, :rays, self.index].copy()
        found = {"earned": world.earned[:, self.index].copy()}
        if "proximity" in needs:
            raw = world.scene.sight.raw[:rays, self.index].copy() if self.body.curve else ranges[0]
            found |= {"proximity": ranges[0], "raw_proximity": raw}
        if "pucks" in needs:
            found["pucks"] = ranges[1:]
        return Senses(**found)  # type: ignore[arg-type]

    def drive(self, command: Command) -> Command:
        with np.errstate(all="ignore"):
            left, right = limit(self.world.scene.motion.limits, f32(command.left), f32(command.right))
        self.world.wheels[:, self.index], self.world.leds[self.index] = (left, right), command.leds
        return Command(float(left), float(right), command.leds)


class LoneRobot(SimRobot):
    """The only robot of its world, where a tick passes with each command."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(World(setup), 0)
        self.world.observe()

    def drive(self, command: Command) -> Command:
        applied = super().drive(command)
        self.world.act()
        self.world.observe()
        return applied


def connect(uri: Uri, tick_s: float, max_speed: float | None) -> Robot:
    """`sim://BODY?seed=N`: a robot in the middle of an empty square, ten bodies wide."""
    body, seed = body_named(uri.place.lower()), uri.options.get("seed", "0")
    if not seed.isdecimal() or len(seed) > 18:
        raise UserError(f"In {uri.text}, seed must be a whole number of at most 18 digits.")
    side = 20 * body.radius
    poses = np.array([[side / 2, side / 2, 0]])
    return LoneRobot(Setup(Arena(side, side), body, poses, seed=int(seed), tick_s=tick_s, max_speed=max_speed))

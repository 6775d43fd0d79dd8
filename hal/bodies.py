"""Body tables: the size, wheels and range sensors of each kind of robot, in SI units.

The robot's frame has x forward and y to the left. Angles run anticlockwise from forward.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from hal.errors import UserError, suggest

PIXEL = 0.0148
"""Metres per pixel of the MONEE authors' simulator, which makes their 5-pixel robot as wide as an e-puck."""


class Ray(NamedTuple):
    """Where a proximity sensor sits and which way it looks."""

    x: float
    y: float
    angle: float


class Response(NamedTuple):
    """One measured point of a proximity sensor's curve."""

    distance: float
    raw: float
    noise: float
    """Standard deviation, as a share of the reading."""


@dataclass(frozen=True)
class Body:
    name: str
    radius: float
    axle: float
    top_speed: float
    """What a controller's full forward output asks for, m/s."""
    top_turn: float
    """What a controller's full turning output asks for, rad/s."""
    wheel_cap: float
    """No wheel is ever told to go faster, m/s."""
    rays: tuple[Ray, ...]
    """In wire order."""
    ray_range: float
    curve: tuple[Response, ...] = ()
    """From near to far, with falling readings. Without a curve, the sensors give exact distances."""
    speed_step: float = 0.0
    """One unit of wheel speed on the wire, m/s. Zero if speeds are not rounded."""
    acceleration: float = math.inf
    """The most that forward speed can change, m/s²."""
    turns_first: bool = False
    """Whether a tick is a turn followed by a straight move, instead of an arc."""


def _rim_ray(eighth: int) -> Ray:
    angle = eighth * math.pi / 4
    rim = (math.sqrt(2) if eighth % 2 else 2) * PIXEL
    return Ray(rim * math.cos(angle), rim * math.sin(angle), angle)


# From the source and sprite of ci-group/monee, where a tick moves a robot up to 2 px and turns it up to 30°.
_MONEE = Body(
    name="monee",
    radius=2.5 * PIXEL,
    axle=5 * PIXEL,
    top_speed=20 * PIXEL,
    top_turn=math.radians(300),
    wheel_cap=33.1 * PIXEL,  # the outer wheel at top speed and top turn
    rays=tuple(_rim_ray(eighth) for eighth in range(8)),
    ray_range=20 * PIXEL,
    acceleration=200 * PIXEL,
    turns_first=True,
)

BODIES = {body.name: body for body in (_MONEE,)}


def body_named(name: str) -> Body:
    if name not in BODIES:
        raise UserError(f"There is no robot body called {name!r}: {suggest(name, BODIES)}")
    return BODIES[name]

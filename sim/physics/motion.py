"""Moving. All robots propose a move together. Where contact stops them, one that would hit anything is refused.

A robot's turn is always kept. `slide.py` has the other kind of contact.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hal.bodies import Body
from hal.exact import rng
from hal.exact.maths import clamp, cos_sin, rotate
from hal.exact.rules import HALF, ONE, TWO, ZERO, Array, Value, choose, f32, lanes, lesser, ones, rule, sqrt, zeros
from hal.wheels import WheelLimits, limit, wheel_limits
from sim.compiler.simd import gather, interleave
from sim.space.arena import gap_squared, gather_boxes
from sim.space.grid import OTHER, ROBOT, Pairs
from sim.space.robots import Robots

ODOMETER_TICKS = 10
"""Distance is the sum of straight lines this many ticks apart, as in MONEE, so spinning on the spot earns little."""
NOISE_LIMIT = f32(4)
"""Motor noise is cut off at this many standard deviations, so that a step has a greatest length."""


class Sliding(NamedTuple):
    """Scratch for `slide.py`, for each robot."""

    per_radius: f32
    push_x: Array
    push_y: Array
    total: Array
    hardest: Array
    """The sum of those pushes' lengths, and the greatest."""
    longest: Array
    """The square of the longest step that it may take: its own, or that of a robot which pushes it."""
    pusher: Array
    """The same, for the next round."""
    allowed: Array
    """The share of its step that it keeps."""
    news: Array
    """(threads, 8): how many overlaps each thread has found."""


class Motion(NamedTuple):
    limits: WheelLimits
    noise: f32
    imperfect: bool
    """Whether `sim.imperfect` sets `turning`."""
    substeps: int
    """A tick's move is cut into pieces no longer than the body's radius, so that it cannot jump a thin wall."""
    seconds: f32
    per_axle: f32
    top_speed: f32
    top_change: f32
    turns_first: bool
    slides: bool
    sliding: Sliding
    give: Array
    """One over each robot's mass, in any unit. 0 for one that cannot be pushed, such as a physical robot."""
    turning: Array
    """(2, robots): the wheels' real speeds, after limits and noise."""
    speed: Array
    next_x: Array
    next_y: Array
    rows: Array
    """`next_x` and `next_y` again, and x and y, a row for each robot."""
    free: Array
    """0 if the last move was refused or corrected, or else 1."""
    odometer: Array
    """(3, robots): where the last reading was taken, and the distance up to there."""


def new_motion(
    body: Body,
    tick_s: float,
    max_speed: float | None,
    noise: float,
    contact: str | None,
    width: int,
    threads: int,
    headroom: float | None,
) -> Motion:
    """Without `contact`, it is the body's own. Imperfect robots can be `headroom` times faster."""
    limits = wheel_limits(body, max_speed)
    wheel = float(limits.cap) * (1 + float(NOISE_LIMIT) * noise) * (headroom or 1)
    top_speed = min(wheel, body.top_speed) if body.turns_first else wheel
    substeps = math.ceil(tick_s * max(top_speed / body.radius, 2 * wheel / body.axle / 3))  # and under 3 rad
    seconds = tick_s / substeps
    return Motion(
        limits=limits,
        noise=f32(noise),
        imperfect=headroom is not None,
        substeps=substeps,
        seconds=f32(seconds),
        per_axle=f32(1 / body.axle),
        top_speed=f32(top_speed),
        top_change=f32(body.acceleration * seconds),
        turns_first=body.turns_first,
        slides=(contact or body.contact) == "slide",
        sliding=Sliding(
            per_radius=f32(1 / body.radius),
            push_x=zeros(width),
            push_y=zeros(width),
            total=zeros(width),
            hardest=zeros(width),
            longest=zeros(width),
            pusher=zeros(width),
            allowed=ones(width),
            news=zeros(threads, 8, kind=np.int64),
        ),
        give=ones(width),
        turning=zeros(2, width),
        speed=zeros(width),
        next_x=zeros(width),
        next_y=zeros(width),
        rows=zeros(width, 4),
        free=zeros(width),
        odometer=zeros(3, width),
    )


@rule
def turn_wheels(robots: Robots, motion: Motion, first: int, last: int, tick: int) -> None:
    if motion.imperfect:
        return
    turning = motion.turning
    for at in lanes(first, last):
        turning[0, at], turning[1, at] = limit(motion.limits, robots.wheels[0, at], robots.wheels[1, at])
    if motion.noise > ZERO:
        for at in lanes(first, last):
            key = rng.stream(robots.seed[at], robots.number[at], rng.MOTOR_NOISE)
            for side, deviate in enumerate(rng.normal_pair(key, tick)):
                turning[side, at] *= ONE + motion.noise * clamp(deviate, -NOISE_LIMIT, NOISE_LIMIT)


@rule
def propose(robots: Robots, motion: Motion, first: int, last: int) -> None:
    for at in lanes(first, last):
        left, right, before = motion.turning[0, at], motion.turning[1, at], motion.speed[at]
        speed = clamp((left + right) * HALF, before - motion.top_change, before + motion.top_change)
        speed = motion.speed[at] = clamp(speed, -motion.top_speed, motion.top_speed)
        half_turn = (right - left) * (motion.per_axle * motion.seconds * HALF)
        cos, sin = cos_sin(half_turn)
        x, y, length = robots.cos[at], robots.sin[at], speed * motion.seconds
        new_x, new_y = rotate(x, y, cos * cos - sin * sin, TWO * cos * sin)
        robots.cos[at], robots.sin[at] = new_x, new_y
        if not motion.turns_first:  # along the arc's chord
            new_x, new_y = x * cos - y * sin, x * sin + y * cos
            length = length * choose(abs(half_turn) > f32(1e-4), sin / half_turn, ONE)
        aim(robots, motion, at, robots.x[at] + length * new_x, robots.y[at] + length * new_y)
        motion.free[at] = ONE


@rule
def aim(robots: Robots, motion: Motion, at: Any, x: Value, y: Value) -> None:
    motion.next_x[at], motion.next_y[at] = x, y
    interleave(motion.rows, at, x, y, robots.x[at], robots.y[at])


@rule
def near_walls(motion: Motion, boxes: Array, pairs: Pairs, at: Any) -> tuple[Value, Value]:
    """For a block of pairs: the wall, and the robot's row of `Motion.rows`."""
    return gather_boxes(boxes, pairs.items[OTHER], at), gather(motion.rows, 4, 0, pairs.items[ROBOT], at)


@rule
def near_robots(motion: Motion, pairs: Pairs, at: Any) -> tuple[Value, Value]:
    """The same for pairs of robots: the robot's row, and the other's."""
    return gather(motion.rows, 4, 0, pairs.items[ROBOT], at), gather(motion.rows, 4, 0, pairs.items[OTHER], at)


@rule
def enters_wall(box: Value, row: Value, radius: Value) -> Value:
    """A move that takes a robot further out of a wall is allowed, as a real robot can end up in a virtual wall."""
    after = gap_squared(box, row[0], row[1])
    return (after < radius * radius) & (after <= gap_squared(box, row[2], row[3]))


@rule
def squared(dx: Value, dy: Value) -> Value:
    return dx * dx + dy * dy


@rule
def hits_robot(own: Value, other: Value, radius: Value) -> Value:
    """Whether a robot would overlap another's old or proposed place. Two that already overlap may move apart.

    Each is a row of `Motion.rows`.
    """
    touching, before = f32(4) * radius * radius, squared(own[2] - other[2], own[3] - other[3])
    to_old, to_new = squared(own[0] - other[2], own[1] - other[3]), squared(own[0] - other[0], own[1] - other[1])
    overlap = before < touching
    return (overlap & (to_old <= before)) | (~overlap & (lesser(to_old, to_new) < touching))


@rule
def commit(robots: Robots, motion: Motion, first: int, last: int) -> None:
    for at in lanes(first, last):
        free = motion.free[at] > ZERO
        robots.x[at] = choose(free, motion.next_x[at], robots.x[at])
        robots.y[at] = choose(free, motion.next_y[at], robots.y[at])
        motion.speed[at] = choose(free, motion.speed[at], ZERO)


@rule
def read_odometer(robots: Robots, odometer: Array, at: int) -> None:
    odometer[2, at] += sqrt(squared(robots.x[at] - odometer[0, at], robots.y[at] - odometer[1, at]))
    odometer[0, at], odometer[1, at] = robots.x[at], robots.y[at]


@rule
def take_distance(robots: Robots, odometer: Array, robot: int) -> Value:
    """How far a robot has gone since this was last asked."""
    read_odometer(robots, odometer, robot)
    distance, odometer[2, robot] = odometer[2, robot], ZERO
    return distance

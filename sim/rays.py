"""Range sensing. Each near pair is moved into the robot's frame once, and eight rays are tested against it at a time.

Walls and robots end a ray and hide what is behind them. Pucks hide nothing, and of several of one colour the farthest
is the one reported, as in the MONEE authors' code.
"""

from typing import Any

from hal import infrared, rng
from hal.infrared import NOTHING
from hal.maths import clamp
from hal.rules import ONE, ZERO, Array, Value, choose, f32, greater, lanes, lesser, rule, sqrt, which
from onboard.brain import RAY_GROUP
from sim.arena import COS, SIN, X, Y, through_box, to_frame
from sim.compiler.simd import eight, transpose
from sim.grid import unpair
from sim.nearby import Share
from sim.scene import Sight

_X, _Y, _COS, _SIN, _ALONG, _ACROSS = range(6)
_JUST_IN_RANGE = f32(1 - 2**-24)
_NO_SIZE = f32("nan")


@rule
def to_disc(sight: Sight, rays: Any, x: Value, y: Value, radius: Value) -> Value:
    """What these rays read of a disc at (x, y) in the robot's frame."""
    along, across = to_frame(x, y, sight.fan[_COS, rays], sight.fan[_SIN, rays])
    along, across = along - sight.fan[_ALONG, rays], across - sight.fan[_ACROSS, rays]
    half_chord = sqrt(radius * radius - across * across)  # NaN on a miss, which fails the comparison
    reading = greater(along - half_chord, ZERO) * sight.per_range
    return choose((along + half_chord > ZERO) & (reading < ONE), reading, NOTHING)


@rule
def to_wall(sight: Sight, rays: Any, box: Array, x: Value, y: Value, cos: Value, sin: Value) -> Value:
    """What these rays read of a wall, from a robot with this pose."""
    x, y = to_frame(x - box[X], y - box[Y], box[COS], box[SIN])
    cos, sin = to_frame(cos, sin, box[COS], box[SIN])
    from_x, from_y = to_frame(sight.fan[_X, rays], sight.fan[_Y, rays], cos, -sin)
    dx, dy = to_frame(sight.fan[_COS, rays], sight.fan[_SIN, rays], cos, -sin)
    enters, leaves = through_box(box, x + from_x, y + from_y, dx, dy)
    reading = greater(enters, ZERO) * sight.per_range
    return choose((enters <= leaves) & (leaves > ZERO) & (reading < ONE), reading, NOTHING)


@rule
def with_puck(so_far: Value, reading: Value, obstacle: Value) -> Value:
    return choose((reading < obstacle) & ((so_far == NOTHING) | (reading > so_far)), reading, so_far)


@rule
def see_obstacles(share: Share, group: int) -> None:
    """Also lists the robots that are close."""
    scene, rays = share.scene, eight(group * RAY_GROUP)
    robots, sight, seen = scene.robots, scene.sight, scene.sight.by_robot[group]
    for entry in range(share.walls.in_reach.size[0]):
        robot, wall = unpair(share.walls.in_reach.items[entry])
        x, y, cos, sin = robots.x[robot], robots.y[robot], robots.cos[robot], robots.sin[robot]
        own = eight(robot * RAY_GROUP)
        seen[own] = lesser(to_wall(sight, rays, scene.walls.boxes[wall], x, y, cos, sin), seen[own])
    near, close, touch = share.robots, 0, f32(2) * (robots.radius + scene.reach.step)
    for entry in range(near.in_reach.size[0]):
        both = near.close.items[close] = near.in_reach.items[entry]
        robot, other = unpair(both)
        x, y = robots.x[other] - robots.x[robot], robots.y[other] - robots.y[robot]
        x, y = to_frame(x, y, robots.cos[robot], robots.sin[robot])
        close += x * x + y * y < touch * touch
        own = eight(robot * RAY_GROUP)
        seen[own] = lesser(to_disc(sight, rays, x, y, robots.radius), seen[own])
    near.close.size[0] = close


@rule
def see_pucks(share: Share, group: int) -> None:
    """A puck that a robot touches is hidden from it, and listed as close."""
    robots, pucks, sight, near = share.scene.robots, share.scene.pucks, share.scene.sight, share.pucks
    rays, seen, groups, close = eight(group * RAY_GROUP), sight.by_robot, sight.fan.shape[1] // RAY_GROUP, 0
    for entry in range(near.in_reach.size[0]):
        both = near.close.items[close] = near.in_reach.items[entry]
        robot, puck = unpair(both)
        dx, dy, radius = (
            pucks.x[puck] - robots.x[robot],
            pucks.y[puck] - robots.y[robot],
            pucks.radius[pucks.task[puck]],
        )
        touched = dx * dx + dy * dy < (robots.radius + radius) * (robots.radius + radius)
        close += touched
        x, y = to_frame(dx, dy, robots.cos[robot], robots.sin[robot])
        row, own = (1 + pucks.task[puck]) * groups + group, eight(robot * RAY_GROUP)
        reading = to_disc(sight, rays, x, y, choose(touched, _NO_SIZE, radius))
        seen[row, own] = with_puck(seen[row, own], reading, seen[group, own])
    near.close.size[0] = close


@rule
def hand_over(share: Share) -> None:
    """Lay the readings out for the controllers, and clear the slate."""
    sight = share.scene.sight
    for row in range(len(sight.by_robot)):
        for at in lanes(share.first, share.last):
            transpose(sight.by_robot[row], at, sight.rows, row * RAY_GROUP, NOTHING)


@rule
def blur(sight: Sight, seed: int, first: int, last: int, tick: int) -> None:
    """Add the scenario's noise to whatever was hit, and pass obstacles through the body's own sensor curve."""
    curved = len(sight.infrared.curve) > 0
    for channel in range(len(sight.ranges) if sight.noise > ZERO else int(curved)):
        for ray in range(sight.rays):
            readings = sight.ranges[channel, ray]
            for at in lanes(first, last):
                if channel == 0:
                    sight.raw[ray, at] = ZERO
                for robot in which(readings[at] < ONE, at):
                    key = rng.branch(rng.stream(seed, robot, rng.SENSOR_NOISE), tick)
                    of_scenario, of_body = rng.normal_pair(key, channel * sight.rays + ray)
                    reading = clamp(readings[robot] * (ONE + sight.noise * of_scenario), ZERO, _JUST_IN_RANGE)
                    if channel == 0 and curved:
                        sight.raw[ray, robot] = infrared.to_raw(sight.infrared, reading * sight.infrared.range, of_body)
                        reading = infrared.to_scale(sight.infrared, sight.raw[ray, robot])
                    readings[robot] = reading

"""Fans of rays from a robot's centre, of any length. A ray ends at the first wall, robot or puck that it hits.

They use none of the tick's lists of near pairs, so a long ray does not slow the short ones. Where things are few, a
block of robots is tested against each in turn. Where they are many, each ray walks through the walls' grid, and tests
the bundles of discs on its way. Both ways apply the same two rules, and give the same bits.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hal.exact.rules import (
    LANES,
    ONE,
    TWO,
    ZERO,
    Array,
    Hook,
    Value,
    anywhere,
    choose,
    f32,
    greater,
    lanes,
    rule,
    sqrt,
    zeros,
)
from sim.compiler.simd import filled, least, start_of
from sim.nearby import ThreadState
from sim.parts import Part
from sim.scene import FEW_WALLS, Scene
from sim.setup import Setup
from sim.space.arena import COS, SIN, Walls, X, Y, faces_an_end, least_gap_squared, listed_near, ray_to_wall, to_frame
from sim.space.bundles import Bundles, along_ray, bundle, new_bundles
from sim.space.robots import Robots

FEW_DISCS = 300
_MISS, _WALL, _ROBOT, _FIRST_PUCK = ZERO, ONE, TWO, f32(3)
"""What a ray has hit. Of two things that are as near, the lower kind counts."""


class _Discs(NamedTuple):
    size: int
    x: Array
    y: Array
    radius: Array
    kind: Array
    largest: f32
    bundles: Bundles
    """Empty if they are few."""


class _Rays(NamedTuple):
    """The last four, like the ports, have a row for each ray."""

    robots: Robots
    range: f32
    turns: Array
    """The cosine and sine of each ray's angle."""
    cos: Array
    sin: Array
    kind: Array
    distance: Array


class _Fan(NamedTuple):
    rays: _Rays
    wall: Array
    robot: Array
    puck: Array
    stages: int
    """How many of the three hooks are called."""
    see_walls: Hook
    see_robots: Hook
    see_pucks: Hook


class _AtWalls(NamedTuple):
    rays: _Rays
    walls: Walls
    rounding: f32


class _AtDiscs(NamedTuple):
    rays: _Rays
    discs: _Discs


class RayFan(Part):
    def __init__(self, setup: Setup, scene: Scene, name: str) -> None:
        super().__init__(setup, scene)
        fan, view = setup.equipment.all_fans[name], partial(setup.layout.view, scene.inputs)
        self._ports = {part: view(f"{name}.{part}") for part in ("wall", "robot", "puck")}
        distance, turns = view(f"{name}.distance"), np.c_[np.cos(fan.angles), np.sin(fan.angles)].astype(f32)
        cos, sin, kind = zeros(3, *distance.shape)
        self._rays = _Rays(
            robots=scene.robots, range=f32(fan.range), turns=turns, cos=cos, sin=sin, kind=kind, distance=distance
        )

    def _at_discs(self, size: int, x: Array, y: Array, radius: Array, kind: Array) -> Hook:
        largest, arena = float(radius.max(initial=0)), self.setup.arena
        many = size * (self.scene.robots.episodes == 1 and size > FEW_DISCS)
        discs = _Discs(
            size=size,
            x=x,
            y=y,
            radius=radius,
            kind=kind,
            largest=f32(largest + arena.rounding),
            bundles=new_bundles(arena, many, largest),
        )
        return partial(aim_at_bundles if many else sweep_discs, _AtDiscs(self._rays, discs))

    def observe(self, thread: ThreadState) -> Hook:
        robots, pucks, walls = self.scene.robots, self.scene.pucks, self.scene.walls
        alike = np.ones_like(robots.x)
        fan = _Fan(
            rays=self._rays,
            **self._ports,
            stages=3 if len(pucks.task) else 2 if robots.size > robots.episodes else 1,
            see_walls=partial(
                sweep_walls if len(walls.boxes) <= FEW_WALLS else walk_to_walls,
                _AtWalls(self._rays, walls, f32(self.setup.arena.rounding)),
            ),
            see_robots=self._at_discs(robots.size, robots.x, robots.y, alike * robots.radius, alike * _ROBOT),
            see_pucks=self._at_discs(len(pucks.task), pucks.x, pucks.y, pucks.radius, pucks.channel - 1 + _FIRST_PUCK),
        )
        return partial(cast_fan, fan)


@rule
def cast_fan(fan: _Fan, first: int, last: int, tick: int) -> None:
    rays, robots = fan.rays, fan.rays.robots
    for ray in range(len(rays.turns)):
        for at in lanes(first, last):
            direction = to_frame(rays.turns[ray, 0], rays.turns[ray, 1], robots.cos[at], -robots.sin[at])
            rays.cos[ray, at], rays.sin[ray, at] = direction
            rays.distance[ray, at] = rays.range
    fan.see_walls(first, last)
    for ray in range(len(rays.turns)):
        for at in lanes(first, last):
            rays.kind[ray, at] = choose(rays.distance[ray, at] < rays.range, _WALL, _MISS)
    if fan.stages > 1:
        fan.see_robots(first, last)
    if fan.stages > 2:
        fan.see_pucks(first, last)
    for ray in range(len(rays.turns)):
        for at in lanes(first, last):
            kind = rays.kind[ray, at]
            fan.wall[ray, at], fan.robot[ray, at] = choose(kind == _WALL, ONE, ZERO), choose(kind == _ROBOT, ONE, ZERO)
            for task in range(len(fan.puck)):
                fan.puck[task, ray, at] = choose(kind == _FIRST_PUCK + f32(task), ONE, ZERO)


@rule
def _hit_wall(aim: _AtWalls, ray: int, at: Any, box: Array, x: Value, y: Value, ends: bool) -> None:
    """(x, y) is the robot's place in the wall's frame."""
    rays = aim.rays
    dx, dy = to_frame(rays.cos[ray, at], rays.sin[ray, at], box[COS], box[SIN])
    rays.distance[ray, at] = ray_to_wall(box, aim.rounding, (x, y, dx, dy), ends, rays.distance[ray, at])


@rule
def _hit_disc(
    before: Value, was: Value, along: Value, across: Value, radius: Value, kind: Value
) -> tuple[Value, Value]:
    """A ray's distance and kind, after a disc whose centre is in its frame. The robot's own is not ahead."""
    distance = greater(along - sqrt(radius * radius - across * across), ZERO)
    nearer = (distance < before) | ((distance == before) & (kind < was))
    hit = (along > ZERO) & (abs(across) < radius) & nearer
    return choose(hit, distance, before), choose(hit, kind, was)


@rule
def sweep_walls(aim: _AtWalls, first: int, last: int) -> None:
    rays, robots, reach = aim.rays, aim.rays.robots, aim.rays.range + TWO * aim.rounding
    for wall in range(len(aim.walls.boxes)):
        box = aim.walls.boxes[wall]
        for at in lanes(first, last):
            x, y = to_frame(robots.x[at] - box[X], robots.y[at] - box[Y], box[COS], box[SIN])
            if anywhere(least_gap_squared(box, x, y) <= reach * reach):
                ends = anywhere(faces_an_end(box, aim.rounding, x))
                for ray in range(len(rays.turns)):
                    _hit_wall(aim, ray, at, box, x, y, ends)


@rule
def walk_to_walls(aim: _AtWalls, first: int, last: int) -> None:
    rays, robots, walls = aim.rays, aim.rays.robots, aim.walls
    for robot in range(first, last):
        for ray in range(len(rays.turns)):
            stop = 0
            while f32(stop) * TWO * walls.reach < rays.distance[ray, robot]:
                x, y = _along(rays, ray, robot, f32(2 * stop + 1) * walls.reach)
                for entry in listed_near(walls, x, y):
                    box = walls.boxes[walls.listed[entry]]
                    x, y = to_frame(robots.x[robot] - box[X], robots.y[robot] - box[Y], box[COS], box[SIN])
                    _hit_wall(aim, ray, robot, box, x, y, faces_an_end(box, aim.rounding, x))
                stop += 1


@rule
def _along(rays: _Rays, ray: int, robot: int, distance: Value) -> tuple[Value, Value]:
    robots = rays.robots
    return robots.x[robot] + distance * rays.cos[ray, robot], robots.y[robot] + distance * rays.sin[ray, robot]


@rule
def _try_disc(rays: _Rays, ray: int, at: Any, discs: _Discs, disc: Any) -> None:
    """Most discs are off every ray of a block, or behind what it has hit."""
    dx, dy, radius = discs.x[disc] - rays.robots.x[at], discs.y[disc] - rays.robots.y[at], discs.radius[disc]
    along, across = to_frame(dx, dy, rays.cos[ray, at], rays.sin[ray, at])
    if anywhere((abs(across) < radius) & (along > ZERO) & (along - discs.largest <= rays.distance[ray, at])):
        hit = _hit_disc(rays.distance[ray, at], rays.kind[ray, at], along, across, radius, discs.kind[disc])
        rays.distance[ray, at], rays.kind[ray, at] = hit


@rule
def sweep_discs(aim: _AtDiscs, first: int, last: int) -> None:
    rays, episodes = aim.rays, aim.rays.robots.episodes
    for at in lanes(first, last):
        for ray in range(len(rays.turns)):
            if episodes == 1:
                for disc in range(aim.discs.size):
                    _try_disc(rays, ray, at, aim.discs, disc)
            else:
                for start in range(start_of(at) % episodes, aim.discs.size, episodes):
                    for block in lanes(start, start + 1):
                        _try_disc(rays, ray, at, aim.discs, block)


@rule
def aim_at_bundles(aim: _AtDiscs, first: int, last: int) -> None:
    """Here the lanes are a bundle's discs."""
    rays, robots, bundles, discs = aim.rays, aim.rays.robots, aim.discs.bundles, aim.discs.bundles.discs
    bundle(bundles, aim.discs.x, aim.discs.y, aim.discs.radius, aim.discs.kind)
    for ray in range(len(rays.turns)):
        for robot in range(first, last):
            x, y, cos, sin = robots.x[robot], robots.y[robot], rays.cos[ray, robot], rays.sin[ray, robot]
            distance, kind = filled(rays.distance[ray, robot]), filled(rays.kind[ray, robot])
            for entry in range(along_ray(bundles, (x, y, cos, sin, rays.distance[ray, robot]))):
                start = int(bundles.found[entry]) * LANES
                for at in lanes(start, start + 1):
                    along, across = to_frame(discs[0, at] - x, discs[1, at] - y, cos, sin)
                    distance, kind = _hit_disc(distance, kind, along, across, discs[2, at], discs[3, at])
            nearest = rays.distance[ray, robot] = least(distance)
            rays.kind[ray, robot] = least(choose(distance == nearest, kind, f32(np.inf)))

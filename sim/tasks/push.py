"""Pucks that are pushed: solid discs that friction holds until the force on them is greater. They have no inertia.

They move just before the robots, out of the way of the steps that those are about to take. The robots then meet them
as posts. Each robot that drives into a puck presses along the line between their centres, with one unit of force. What
friction leaves of the sum is passed on to the pucks that are in the way.

Few pucks are being pushed at any time, so one thread moves them, one after another and against everything else where it
then stands. Discs are always taken in the order of their numbers, so no result depends on how they were found.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from hal.exact.maths import clamp
from hal.exact.rules import (
    HALF,
    ONE,
    TWO,
    ZERO,
    Array,
    Hook,
    Value,
    f32,
    greater,
    lanes,
    lesser,
    rule,
    sqrt,
    which,
    zeros,
)
from hal.wheels import limit
from sim.compiler.team import meet
from sim.nearby import Patch, ThreadState, robots_around, sort_items
from sim.parts import Part
from sim.physics.contact import apart, at_most
from sim.physics.motion import squared
from sim.scene import SKIN, Pucks, Scene
from sim.setup import PUSH, Setup
from sim.space import grid as grids
from sim.space.arena import X, Y, away_from, is_clear, listed_near
from sim.space.grid import NOBODY, OTHER, Pairs, new_pairs, pair_at, put_pair
from sim.space.zones import in_zone
from sim.tasks.pucks import AWAY, FIRST_TAKEN, put, take

_ROUNDS = 4
_CLEARANCE = f32(1.002)
"""A puck is moved this many of its radii from a wall or another puck, so that rounding leaves it outside."""


class _Pushing(NamedTuple):
    thread: ThreadState
    resistance: Array
    """By task, in units of a robot's force."""
    largest: f32
    queued: Array
    """1 for a puck that something presses on in this tick."""
    queue: Array
    force: Array
    depth: Array
    """How far each is to move: the deepest that anything would get into it."""
    robots: Pairs
    pucks: Pairs
    """Those near the puck in hand."""


class Push(Part):
    drive_order = 3

    def __init__(self, setup: Setup, scene: Scene) -> None:
        super().__init__(setup, scene)
        self._queued = zeros(len(scene.pucks.x))

    def observe(self, thread: ThreadState) -> Hook:
        return partial(deliver, thread)

    def drive(self, thread: ThreadState) -> Hook:
        tasks, width = self.setup.tasks, len(self._queued)
        pushing = _Pushing(
            thread=thread,
            resistance=np.array([task.resistance for task in tasks], f32),
            largest=f32(max(task.radius for task in tasks if task.handling == PUSH)),
            queued=self._queued,
            queue=zeros(width, kind=np.int64),
            force=zeros(2, width),
            depth=zeros(width),
            robots=new_pairs(self.scene.robots.size),
            pucks=new_pairs(width),
        )
        return partial(push, pushing)


@rule
def deliver(thread: ThreadState, first: int, last: int, tick: int) -> None:
    """Those in their zone are to appear somewhere else, and so are any that found no room in the last tick."""
    pucks = thread.scene.pucks
    for task in range(len(pucks.earned)):
        for at in lanes(0, len(pucks.task) if pucks.handling[task] == PUSH else 0):
            due = pucks.x[at] == AWAY
            if pucks.deliver_to[task] >= 0:
                due = due | in_zone(pucks.zones, pucks.deliver_to[task], pucks.x[at], pucks.y[at])
            for puck in which(due & (pucks.channel[at] == f32(task + 1)), at):
                if pucks.x[puck] != AWAY:
                    _pay(thread, puck)
                if thread.number == 0:
                    take(thread, puck)


@rule
def _pay(thread: ThreadState, puck: int) -> None:
    """One credit is shared by the nearest robot and any that are within a step of being as near."""
    robots, pucks = thread.scene.robots, thread.scene.pucks
    nearest, sharing = f32(np.inf), ZERO
    for robot in range(puck % robots.episodes, robots.size, robots.episodes):
        nearest = lesser(_distance(thread, robot, puck), nearest)
    for robot in range(puck % robots.episodes, robots.size, robots.episodes):
        sharing += f32(_distance(thread, robot, puck) <= nearest + thread.scene.reach.step)
    for robot in range(puck % robots.episodes, robots.size, robots.episodes):
        if thread.first <= robot < thread.last and _distance(thread, robot, puck) <= nearest + thread.scene.reach.step:
            pucks.earned[pucks.task[puck], robot] += ONE / sharing


@rule
def _distance(thread: ThreadState, robot: int, puck: int) -> Value:
    robots, pucks = thread.scene.robots, thread.scene.pucks
    return sqrt(squared(pucks.x[puck] - robots.x[robot], pucks.y[puck] - robots.y[robot]))


@rule
def push(pushing: _Pushing, first: int, last: int, tick: int) -> None:
    thread, scene = pushing.thread, pushing.thread.scene
    meet(scene.team)
    for number in range(len(thread.patches)):
        _find_contacts(pushing, thread.patches[number])
    meet(scene.team)
    if thread.number == 0:
        if _any_replaced(scene.pucks):
            grids.sort(scene.puck_grid, scene.pucks.x, scene.pucks.y)
            scene.stale_at[0] = tick + 1  # or a robot could have it listed twice
        _move_pressed(pushing)
    meet(scene.team)


@rule
def _any_replaced(pucks: Pucks) -> bool:
    found = False
    for entry in range(pucks.taken[0, 0]):
        found |= pucks.handling[pucks.task[pucks.taken[0, FIRST_TAKEN + entry]]] == PUSH
    return found


@rule
def _find_contacts(pushing: _Pushing, patch: Patch) -> None:
    """List the pucks that a robot may meet in this tick among its walls, and mark those that it presses on."""
    scene, listed, walls = pushing.thread.scene, patch.pucks.candidates, patch.walls.close
    pucks, reach = scene.pucks, _touching(scene) + TWO * scene.reach.step
    for entry in range(listed.size[0]):
        robot, puck = pair_at(listed, entry)
        if (
            pucks.handling[pucks.task[puck]] == PUSH
            and _distance(pushing.thread, robot, puck) < reach + pucks.radius[puck]
        ):
            put_pair(walls, walls.size[0], robot, _post(scene, puck))
            walls.size[0] += 1
            if _press(scene, robot, puck)[0] > ZERO:
                pushing.queued[puck] = ONE


@rule
def _touching(scene: Scene) -> Value:
    """From a robot's centre to the rim of a puck that it rests against."""
    return scene.robots.radius * (ONE + SKIN)


@rule
def _post(scene: Scene, puck: int) -> int:
    """A puck's row of `Scene.obstacles`, brought up to date."""
    row = len(scene.walls.boxes) + puck
    scene.obstacles[row, X], scene.obstacles[row, Y] = scene.pucks.x[puck], scene.pucks.y[puck]
    return row


@rule
def _press(scene: Scene, robot: int, puck: int) -> tuple[Value, Value, Value]:
    """How deep a robot's next step would take it into a puck, if it presses on it, and the direction of its force.

    A physical robot takes no steps here. It presses by being put where it overlaps the puck.
    """
    robots, pucks, motion = scene.robots, scene.pucks, scene.motion
    left, right = limit(motion.limits, robots.wheels[0, robot], robots.wheels[1, robot])
    if motion.imperfect:
        left, right = motion.turning[0, robot], motion.turning[1, robot]
    change, seconds = motion.top_change * f32(motion.substeps), motion.seconds * f32(motion.substeps)
    speed = clamp((left + right) * HALF, motion.speed[robot] - change, motion.speed[robot] + change)
    step = clamp(speed, -motion.top_speed, motion.top_speed) * seconds
    step_x, step_y = step * robots.cos[robot], step * robots.sin[robot]
    dx, dy = pucks.x[puck] - robots.x[robot], pucks.y[puck] - robots.y[robot]
    (before, x, y), after = apart(dx, dy), sqrt(squared(dx - step_x, dy - step_y))
    presses = x * step_x + y * step_y > ZERO or before < robots.radius + pucks.radius[puck]
    depth = _touching(scene) + pucks.radius[puck] * _CLEARANCE - after
    return depth if presses else ZERO, x, y


@rule
def _move_pressed(pushing: _Pushing) -> None:
    """Forces spread from the robots outwards. Then the pucks move, the farthest along first."""
    scene, pucks, size = pushing.thread.scene, pushing.thread.scene.pucks, 0
    for at in lanes(0, len(pucks.task)):
        for puck in which(pushing.queued[at] > ZERO, at):
            pushing.queue[size] = puck
            size += 1
    done = 0
    while done < size:
        puck = pushing.queue[done]
        _look_around(pushing, puck)
        for entry in range(pushing.robots.size[0]):
            depth, x, y = _press(scene, pushing.robots.items[OTHER, entry], puck)
            _add_force(pushing, puck, depth, x, y)
        size, done = _pass_on(pushing, puck, size), done + 1
    for place in range(size - 1, -1, -1):
        puck = pushing.queue[place]
        if pushing.depth[puck] > ZERO:
            _look_around(pushing, puck)
            pieces = int(pushing.depth[puck] * TWO / pucks.radius[puck]) + 1  # so that it cannot jump a thin wall
            length = pushing.depth[puck] / f32(pieces)
            for _ in range(pieces):
                _slide(pushing, puck, length * pushing.force[0, puck], length * pushing.force[1, puck])
            _post(scene, puck)
        pushing.queued[puck] = pushing.depth[puck] = pushing.force[0, puck] = pushing.force[1, puck] = ZERO


@rule
def _add_force(pushing: _Pushing, puck: int, depth: Value, x: Value, y: Value) -> None:
    if depth > ZERO:
        pushing.force[0, puck] += x
        pushing.force[1, puck] += y
        pushing.depth[puck] = lesser(greater(depth, pushing.depth[puck]), pushing.thread.scene.reach.step)


@rule
def _pass_on(pushing: _Pushing, puck: int, size: int) -> int:
    """Settle a puck's direction, which takes the place of its force. Returns the new length of the queue."""
    pucks = pushing.thread.scene.pucks
    force, x, y = apart(pushing.force[0, puck], pushing.force[1, puck])
    surplus = force - pushing.resistance[pucks.task[puck]]
    pushing.force[0, puck], pushing.force[1, puck], pushing.queued[puck] = x, y, TWO
    if surplus <= ZERO:
        pushing.depth[puck] = ZERO
        return size
    to_x, to_y = pucks.x[puck] + x * pushing.depth[puck], pucks.y[puck] + y * pushing.depth[puck]
    for entry in range(pushing.pucks.size[0]):
        other = pushing.pucks.items[OTHER, entry]
        distance, x, y = apart(pucks.x[other] - to_x, pucks.y[other] - to_y)
        depth = pucks.radius[puck] * _CLEARANCE + pucks.radius[other] - distance
        if depth > ZERO and pushing.queued[other] < TWO:
            _add_force(pushing, other, depth, x * surplus, y * surplus)
            pushing.queue[size] = other
            size += pushing.queued[other] == ZERO
            pushing.queued[other] = ONE
    return size


@rule
def _look_around(pushing: _Pushing, puck: int) -> None:
    """Fill `robots` and `pucks` with all that may touch a puck in this tick, and perhaps some more."""
    thread, scene, pucks = pushing.thread, pushing.thread.scene, pushing.thread.scene.pucks
    x, y, reach = pucks.x[puck], pucks.y[puck], pucks.radius[puck] * _CLEARANCE + TWO * scene.reach.step
    found, size, episodes = pushing.pucks, 0, scene.robots.episodes
    for entry in robots_around(thread, puck, x, y, reach + _touching(scene)):
        _, robot = pair_at(thread.found, entry)
        pushing.robots.items[OTHER, size] = robot
        size += _distance(thread, robot, puck) < reach + _touching(scene)
    pushing.robots.size[0], reach = size, reach + pushing.largest
    sort_items(pushing.robots.items[OTHER], 0, size)
    if episodes == 1:
        size = grids.search(scene.puck_grid, (0, x, y, reach + scene.reach.drift, NOBODY), found, 0)
    else:
        size = len(pucks.task) // episodes
        for number in range(size):
            found.items[OTHER, number] = number * episodes + puck % episodes
    found.size[0] = 0
    for entry in range(size):
        found.items[OTHER, found.size[0]] = other = found.items[OTHER, entry]
        near = squared(pucks.x[other] - x, pucks.y[other] - y) < reach * reach
        found.size[0] += near and other != puck and pucks.handling[pucks.task[other]] == PUSH
    sort_items(found.items[OTHER], 0, found.size[0])


@rule
def _disc(pushing: _Pushing, entry: int) -> tuple[Value, Value, Value]:
    """The place and radius of one of the robots near the puck in hand or, after those, of the pucks."""
    scene = pushing.thread.scene
    if entry < pushing.robots.size[0]:
        robot = pushing.robots.items[OTHER, entry]
        return scene.robots.x[robot], scene.robots.y[robot], _touching(scene)
    puck = pushing.pucks.items[OTHER, entry - pushing.robots.size[0]]
    return scene.pucks.x[puck], scene.pucks.y[puck], scene.pucks.radius[puck]


@rule
def _moved_out(pushing: _Pushing, x: Value, y: Value, radius: Value) -> tuple[Value, Value]:
    """A disc's place, once it has been moved out of each thing near the puck in hand in turn."""
    walls = pushing.thread.scene.walls
    for entry in range(pushing.robots.size[0] + pushing.pucks.size[0]):
        other_x, other_y, other = _disc(pushing, entry)
        distance, out_x, out_y = apart(x - other_x, y - other_y)
        x, y = _moved(x, y, radius + other - distance, out_x, out_y)
    for entry in listed_near(walls, x, y):
        distance, out_x, out_y = away_from(walls.boxes[walls.listed[entry]], x, y)
        x, y = _moved(x, y, radius - distance, out_x, out_y)
    return x, y


@rule
def _moved(x: Value, y: Value, depth: Value, out_x: Value, out_y: Value) -> tuple[Value, Value]:
    return (x + depth * out_x, y + depth * out_y) if depth > ZERO else (x, y)


@rule
def _slide(pushing: _Pushing, puck: int, step_x: Value, step_y: Value) -> None:
    """Take a step, along whatever is in the way. If that would still be into something, the puck stays."""
    walls, pucks = pushing.thread.scene.walls, pushing.thread.scene.pucks
    from_x, from_y, radius = pucks.x[puck], pucks.y[puck], pucks.radius[puck]
    x, y, discs = from_x + step_x, from_y + step_y, pushing.robots.size[0] + pushing.pucks.size[0]
    for _ in range(_ROUNDS):
        was = x, y
        x, y = _moved_out(pushing, x, y, radius * _CLEARANCE)
        if (x, y) == was:
            break
    step_x, step_y = at_most(x - from_x, y - from_y, squared(step_x, step_y))
    x, y = from_x + step_x, from_y + step_y
    for entry in range(discs):
        other_x, other_y, other = _disc(pushing, entry)
        before, touching = squared(from_x - other_x, from_y - other_y), (radius + other) * (radius + other)
        if squared(x - other_x, y - other_y) < lesser(before, touching):
            return
    if is_clear(walls, x, y, radius):
        put(pucks, puck, x, y)

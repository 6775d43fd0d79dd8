"""Sliding contact: the proposed places are corrected, round by round, until nothing overlaps.

1. For `PUSHING` rounds, two robots that overlap share the correction equally, so that one pushes the other.
2. For `YIELDING` more, the one that moved into the other makes it, which settles queues against a wall.
3. In a crush some overlap is still left. The steps that cause it are shortened until none is deeper than `DEEPEST`.

A round reads only what the round before wrote, and gathers by exact sums, maxima and minima. It changes nothing for a
robot that overlaps nothing. So the result depends neither on the robots' numbers, nor on the order of the pairs or on
pairs that do not touch, nor on the threads, nor on rounds that are run for the sake of robots elsewhere.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hal.exact.maths import clamp
from hal.exact.rules import (
    ONE,
    TWO,
    ZERO,
    Array,
    Value,
    anywhere,
    choose,
    f32,
    greater,
    lanes,
    lesser,
    padded,
    rule,
    which,
)
from sim.compiler.simd import bits, pack
from sim.compiler.team import Team, meet
from sim.physics import contact
from sim.physics.contact import DEEPEST, IGNORED, SETTLED, UNITS, apart, approach
from sim.physics.motion import Motion, aim, near_robots, near_walls, squared
from sim.space.arena import away_from, gap_squared
from sim.space.grid import OTHER, ROBOT, Pairs, listed, new_pairs, packable, pair_at
from sim.space.robots import Robots

PUSHING, YIELDING = 4, 4
_GENTLE = 4
"""Rounds in which steps are shortened. In any later ones they are cancelled, so that the rounds must end."""
_PUSHED, _HELD = 0, 1  # columns of `Sliding.news`


class Scratch(NamedTuple):
    """One thread's pairs in hand, packed side by side so that they can be worked on a block at a time."""

    pairs: Pairs
    rows: Array
    """What is known of each pair, and then its pushes in the same places."""
    refused: Array
    """Where contact stops robots: those that hit something."""


def new_scratch(patches: Sequence[Any]) -> Scratch:
    size = padded(max(near.close.items.shape[1] for patch in patches for near in (patch.walls, patch.robots)))
    return Scratch(new_pairs(size), packable(8, size), packable(1, 3 * size, np.uint32)[0])


@rule
def slide(
    robots: Robots, motion: Motion, boxes: Array, patches: Sequence[Any], scratch: Scratch, team: Team, thread: int
) -> None:
    """Correct `motion.next_x` and `next_y`, and take them. Every thread of the team must call it."""
    first, last, state = patches[0].first, patches[len(patches) - 1].last, motion.sliding
    for at in lanes(first, last):
        state.longest[at] = state.pusher[at] = squared(*_step(robots, motion, at))
    meet(team)
    overlaps = 0
    for number in range(PUSHING + YIELDING):
        overlaps, ignored = 0, SETTLED if number else IGNORED
        for index in range(len(patches)):
            overlaps += _push_off_walls(robots, motion, boxes, patches[index].walls.close, scratch, ignored)
            overlaps += _push_apart(robots, motion, patches[index], scratch, last, ignored, number >= PUSHING)
        overlaps = _in_all(state.news, _PUSHED, overlaps, team, thread)
        if overlaps == 0:
            break
        _take_pushes(robots, motion, first, last)
        meet(team)
    number = 0
    while overlaps:
        overlaps = 0
        for index in range(len(patches)):
            overlaps += _hold_off_walls(robots, motion, boxes, patches[index].walls.close)
            overlaps += _hold_apart(robots, motion, patches[index], scratch, last)
        overlaps = _in_all(state.news, _HELD, overlaps, team, thread)
        if overlaps:
            _shorten(robots, motion, first, last, ONE if number < _GENTLE else ZERO)
            meet(team)
        number += 1
    _commit(robots, motion, first, last)


@rule
def _in_all(news: Array, column: int, count: int, team: Team, thread: int) -> int:
    """The sum of every thread's count. It waits for them."""
    news[thread, column] = count
    meet(team)
    total = 0
    for other in range(team.size):
        total += news[other, column]
    return total


@rule
def _overlapping(motion: Motion, patch: Any, scratch: Scratch, distance: Value) -> int:
    """Packs the pairs that are nearer than this, with their offsets. Returns how many there are."""
    pairs, size = patch.robots.close, 0
    for at in lanes(0, pairs.size[0]):
        own, other = near_robots(motion, pairs, at)
        dx, dy = own[0] - other[0], own[1] - other[1]
        chosen = bits((squared(dx, dy) < distance * distance) & listed(pairs, at))
        pack(scratch.rows, size, chosen, (dx, dy))
        size += pack(scratch.pairs.items, size, chosen, (pairs.items[OTHER, at], pairs.items[ROBOT, at]))
    return size


@rule
def _step(robots: Robots, motion: Motion, at: Any) -> tuple[Value, Value]:
    return motion.next_x[at] - robots.x[at], motion.next_y[at] - robots.y[at]


@rule
def _add_push(motion: Motion, robot: int, x: Value, y: Value, length: Value) -> None:
    state = motion.sliding
    state.push_x[robot] += x
    state.push_y[robot] += y
    state.total[robot] += length
    state.hardest[robot] = greater(length, state.hardest[robot])
    motion.free[robot] = ZERO


@rule
def _push_off_walls(
    robots: Robots, motion: Motion, boxes: Array, pairs: Pairs, scratch: Scratch, ignored: Value
) -> int:
    touching, size, pushed, rows = robots.radius * (ONE - ignored), 0, scratch.pairs.items[ROBOT], scratch.rows
    for at in lanes(0, pairs.size[0]):
        box, (x, y, _, _) = near_walls(motion, boxes, pairs, at)
        chosen = bits((gap_squared(box, x, y) < touching * touching) & listed(pairs, at))
        if chosen != 0:
            distance, x, y = away_from(box, x, y)
            pack(rows, size, chosen, contact.push(robots.radius - distance, x, y, motion.sliding.per_radius))
            size += pack(pushed, size, chosen, pairs.items[ROBOT, at])
    for entry in range(size):
        _add_push(motion, pushed[entry], rows[0, entry], rows[1, entry], rows[2, entry])
    return size


@rule
def _push_apart(
    robots: Robots, motion: Motion, patch: Any, scratch: Scratch, last: int, ignored: Value, yielding: bool
) -> int:
    state, kept, rows = motion.sliding, scratch.pairs, scratch.rows
    size, least = _overlapping(motion, patch, scratch, robots.radius * (TWO - ignored)), robots.radius * f32(1e-4)
    for entry in range(size):
        robot, other = pair_at(kept, entry)
        rows[2, entry], rows[3, entry] = motion.give[robot], motion.give[other]
        if yielding:
            rows[4, entry], rows[5, entry] = _step(robots, motion, robot)
            rows[6, entry], rows[7, entry] = _step(robots, motion, other)
    for at in lanes(0, size):
        (distance, x, y), own, others = apart(rows[0, at], rows[1, at]), rows[2, at], rows[3, at]
        if yielding:
            own = own * greater(approach(x, y, rows[4, at], rows[5, at]), least)
            others = others * greater(approach(-x, -y, rows[6, at], rows[7, at]), least)
        depth = TWO * robots.radius - distance
        ours, theirs = depth * contact.share_of(own, others), depth * contact.share_of(others, own)
        rows[0, at], rows[1, at], rows[2, at] = contact.push(ours, x, y, state.per_radius)
        rows[3, at], rows[4, at], rows[5, at] = contact.push(theirs, -x, -y, state.per_radius)
    for entry in range(size):
        robot, other = pair_at(kept, entry)
        _add_push(motion, robot, rows[0, entry], rows[1, entry], rows[2, entry])
        state.pusher[robot] = greater(state.longest[other], state.pusher[robot])
        if robot < other < last:
            _add_push(motion, other, rows[3, entry], rows[4, entry], rows[5, entry])
            state.pusher[other] = greater(state.longest[robot], state.pusher[other])
    return size


@rule
def _take_pushes(robots: Robots, motion: Motion, first: int, last: int) -> None:
    state, unit = motion.sliding, robots.radius / UNITS
    for at in lanes(first, last):
        pushed, longest = state.hardest[at] > ZERO, state.pusher[at]
        state.longest[at] = longest
        if anywhere(pushed):
            x, y = contact.resultant(state.push_x[at], state.push_y[at], state.total[at], state.hardest[at])
            step_x, step_y = _step(robots, motion, at)
            step_x, step_y = contact.at_most(step_x + x * unit, step_y + y * unit, longest)
            _set_step(robots, motion, at, pushed, step_x, step_y)
            state.push_x[at] = state.push_y[at] = state.total[at] = state.hardest[at] = ZERO


@rule
def _set_step(robots: Robots, motion: Motion, at: Any, changed: Value, x: Value, y: Value) -> None:
    x, y = choose(changed, robots.x[at] + x, motion.next_x[at]), choose(changed, robots.y[at] + y, motion.next_y[at])
    aim(robots, motion, at, x, y)


@rule
def _hold(motion: Motion, robot: int, share: Value) -> None:
    motion.sliding.allowed[robot] = lesser(lesser(share, f32(0.99)), motion.sliding.allowed[robot])
    motion.free[robot] = ZERO


@rule
def _hold_off_walls(robots: Robots, motion: Motion, boxes: Array, pairs: Pairs) -> int:
    """A robot that was put in a wall, as a physical one can be, is only kept from going deeper."""
    least, count = robots.radius * (ONE - DEEPEST), 0
    for at in lanes(0, pairs.size[0]):
        box, (x, y, from_x, from_y) = near_walls(motion, boxes, pairs, at)
        after = gap_squared(box, x, y)
        for entry in which(
            (after < least * least) & (after < gap_squared(box, from_x, from_y)) & listed(pairs, at), at
        ):
            robot, wall = pair_at(pairs, entry)
            (distance, out_x, out_y), step = (
                away_from(boxes[wall], robots.x[robot], robots.y[robot]),
                _step(robots, motion, robot),
            )
            own = approach(out_x, out_y, step[0], step[1])
            _hold(motion, robot, contact.share_allowed(distance - robots.radius, own, ZERO, robots.radius))
            count += 1
    return count


@rule
def _hold_apart(robots: Robots, motion: Motion, patch: Any, scratch: Scratch, last: int) -> int:
    count = 0
    for entry in range(_overlapping(motion, patch, scratch, robots.radius * (TWO - DEEPEST))):
        robot, other = pair_at(scratch.pairs, entry)
        after = squared(scratch.rows[0, entry], scratch.rows[1, entry])
        distance, x, y = apart(robots.x[robot] - robots.x[other], robots.y[robot] - robots.y[other])
        if after < distance * distance:
            own, others = approach(x, y, *_step(robots, motion, robot)), approach(-x, -y, *_step(robots, motion, other))
            share = contact.share_allowed(distance - TWO * robots.radius, own, others, robots.radius)
            if own > ZERO:
                _hold(motion, robot, share)
                count += 1
            if others > ZERO and robot < other < last:
                _hold(motion, other, share)
                count += 1
    return count


@rule
def _shorten(robots: Robots, motion: Motion, first: int, last: int, kept: Value) -> None:
    for at in lanes(first, last):
        share, (x, y) = motion.sliding.allowed[at], _step(robots, motion, at)
        _set_step(robots, motion, at, share < ONE, x * share * kept, y * share * kept)
        motion.sliding.allowed[at] = ONE


@rule
def _commit(robots: Robots, motion: Motion, first: int, last: int) -> None:
    """A robot's speed is what it made good of its own: its wheels stall, and do not turn when it is pushed."""
    for at in lanes(first, last):
        (x, y), speed = _step(robots, motion, at), motion.speed[at]
        made = (x * robots.cos[at] + y * robots.sin[at]) / motion.seconds
        motion.speed[at] = choose(motion.free[at] > ZERO, speed, clamp(made, lesser(speed, ZERO), greater(speed, ZERO)))
        robots.x[at], robots.y[at] = motion.next_x[at], motion.next_y[at]

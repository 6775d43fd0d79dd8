"""For a block of robots at a time, all the others that may be within the radio's range.

In a lone world they come from lists, which are made with a margin and kept until some robot has used that up. A block
that has too many for its list looks at everybody, and so does a block of episodes. Results never depend on which.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hal.exact.rules import LANES, ZERO, Array, Value, Whole, as_float, choose, f32, lanes, rule, zeros
from sim.compiler.simd import bits, gather, interleave, start_of
from sim.compiler.team import Team, meet
from sim.scene import Scene
from sim.setup import Setup
from sim.space import grid as grids
from sim.space.grid import NOBODY, OTHER, Grid, Pairs
from sim.space.robots import Robots

MOST_LISTED = 250
"""For one robot. Not a power of two, or all lists would share a few lines of the cache."""


class Lists(NamedTuple):
    """What all threads share."""

    robots: Robots
    reach: f32
    margin: f32
    rows: Array
    """A row for each robot: x, y, and whether it is sending."""
    listed_at: Array
    """(2, robots): where each was when the lists were made."""
    strayed: Array
    """(threads, 8): whether any of a thread's robots is now more than the margin from there."""
    grid: Grid
    numbers: Array
    """(blocks, `MOST_LISTED` × `LANES`). A robot with fewer than the rest of its block is given itself."""
    lengths: Array


class Around(NamedTuple):
    """One thread's scratch. Entry k × `LANES` + n is about the k-th other of the n-th robot of a block."""

    lists: Lists
    team: Team
    thread: int
    found: Pairs
    dx: Array
    dy: Array
    sending: Array
    """1 or 0. It is 0 for the robot itself."""
    number: Array


def new_lists(setup: Setup, scene: Scene) -> Lists:
    robots, radio_range = scene.robots, float(setup.medium.range)
    listed = robots.size if robots.episodes == 1 else 0
    margin = math.sqrt(float(scene.reach.step) * radio_range)  # about where listing and sifting cost the same
    reach, blocks = radio_range + 2.001 * margin + 4 * setup.arena.rounding, -(-listed // LANES)
    listed_at = zeros(2, len(robots.x))
    listed_at[:] = np.inf
    return Lists(
        robots=robots,
        reach=f32(reach),
        margin=f32(margin),
        rows=zeros(len(robots.x), 4),
        listed_at=listed_at,
        strayed=zeros(scene.team.size, 8, kind=np.int64),
        grid=grids.new_grid(setup.arena, listed, reach),
        numbers=zeros(blocks, min(listed, MOST_LISTED) * LANES, kind=np.uint32),
        lengths=zeros(blocks, kind=np.int64),
    )


def new_around(lists: Lists, team: Team, thread: int) -> Around:
    entries = lists.robots.size // lists.robots.episodes * LANES
    dx, dy, sending = zeros(3, entries)
    return Around(
        lists=lists,
        team=team,
        thread=thread,
        found=grids.new_pairs(MOST_LISTED),
        dx=dx,
        dy=dy,
        sending=sending,
        number=zeros(entries, kind=np.int64),
    )


@rule
def update(around: Around, x: Array, y: Array, sending: Array, first: int, last: int) -> None:
    """Call it in every thread of the team, before `look_around`."""
    lists, strayed = around.lists, 0
    if lists.robots.episodes > 1:
        return
    for at in lanes(first, last):
        interleave(lists.rows, at, x[at], y[at], sending[at], sending[at])
        dx, dy = x[at] - lists.listed_at[0, at], y[at] - lists.listed_at[1, at]
        strayed |= bits(dx * dx + dy * dy > lists.margin * lists.margin)
    lists.strayed[around.thread, 0] = strayed
    meet(around.team)
    for thread in range(around.team.size):
        strayed |= lists.strayed[thread, 0]
    if strayed:
        if around.thread == 0:
            grids.sort(lists.grid, x, y)
        meet(around.team)
        for at in lanes(first, last):
            lists.listed_at[0, at], lists.listed_at[1, at] = x[at], y[at]
            _list_block(around, x, y, at, last)


@rule
def _list_block(around: Around, x: Array, y: Array, at: Any, last: int) -> None:
    lists, grid, found, start = around.lists, around.lists.grid, around.found, start_of(at)
    numbers, longest = lists.numbers[start // LANES], 0
    for robot in range(start, min(start + LANES, last)):
        size = grids.search(grid, (robot, x[robot], y[robot], lists.reach, NOBODY), found, 0)
        if size > MOST_LISTED:
            longest = size
            break
        for row in lanes(longest * LANES, size * LANES):
            numbers[row] = lists.robots.number[at]
        for entry in range(size):
            numbers[entry * LANES + robot - start] = found.items[OTHER, entry]
        longest = max(size, longest)
    lists.lengths[start // LANES] = longest


@rule
def look_around(around: Around, x: Array, y: Array, sending: Array, at: Any) -> int:
    """Fill the scratch for a block, and return how many of its entries that takes."""
    lists, robots, start = around.lists, around.lists.robots, start_of(at)
    own, others = (x[at], y[at], robots.number[at]), robots.size // robots.episodes
    if robots.episodes > 1:
        for other in range(others):
            index = other * robots.episodes + start % robots.episodes
            for block in lanes(index, index + 1):
                _note(around, other, own, x[block], y[block], sending[block], other)
    elif lists.lengths[start // LANES] > MOST_LISTED:
        for other in range(others):
            _note(around, other, own, x[other], y[other], sending[other], other)
    else:
        numbers, others = lists.numbers[start // LANES], lists.lengths[start // LANES]
        for row in lanes(0, others * LANES):
            other_x, other_y, sends, _ = gather(lists.rows, 4, 0, numbers, row)
            _note(around, start_of(row) // LANES, own, other_x, other_y, sends, numbers[row])
    return int(others * LANES)


@rule
def _note(around: Around, row: int, own: Any, x: Value, y: Value, sending: Value, number: Whole) -> None:
    for at in lanes(row * LANES, row * LANES + 1):
        around.dx[at], around.dy[at], around.number[at] = x - own[0], y - own[1], number
        around.sending[at] = choose(as_float(own[2] - number) == ZERO, ZERO, sending)

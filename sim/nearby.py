"""Lists of what is near each robot.

Few things are ever within a robot's reach, so the kernels work on lists of near pairs instead of casting rays through
the world. Candidates are listed with a margin every few ticks, and `sim.filters` sifts them in each tick.

Two robots of one patch are listed once, with the lower number first. Each lists a robot of another patch for itself.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hal.exact.rules import LANES, TWO, Array, Value, f32, indices, lanes, rule, which, zeros
from sim.compiler.simd import bits, interleave, pack, start_of
from sim.compiler.team import meet
from sim.scene import Scene
from sim.space import grid as grids
from sim.space.arena import gather_boxes
from sim.space.grid import (
    NOBODY,
    OTHER,
    ROBOT,
    Pairs,
    add_pairs,
    capacity,
    first_bits,
    new_pairs,
    packable,
    pair_at,
    put_pair,
)
from sim.space.robots import Robots

PATCH = 256
"""Robots whose readings are taken together, few enough for those to stay in the processor's nearest cache."""
MOST_HITS = 256
"""Rays' hits that are gathered before they go into the readings."""


class Near(NamedTuple):
    """The lists for one kind of thing."""

    candidates: Pairs
    close: Pairs
    """Those that may touch in this tick or, for the radio, that hear each other. Two robots of one thread are listed
    once, with the lower number first."""


class Patch(NamedTuple):
    first: int
    last: int
    robots: Near
    pucks: Near
    walls: Near
    boxes: Array
    """The wall of each candidate, as a column."""


class Packed(NamedTuple):
    """Things side by side, each with a whole number and a column of values."""

    numbers: Array
    values: Array


class Scratch(NamedTuple):
    """For the patch in hand. The first three are its pairs that may see each other, each with its robot's number."""

    robots: Packed
    """The other's x and y in the robot's frame."""
    pucks: Packed
    """The same, then its radius and channel."""
    walls: Packed
    """The robot's x, y, cosine and sine in the wall's frame, then the wall's x, y, half length and half thickness."""
    hits: Packed
    """Rays that hit something: the place of the obstacle reading in `RaySensors.flat`, the reading and its channel."""


class ThreadState(NamedTuple):
    """The robots that one thread looks after, from `first` to `last - 1`."""

    scene: Scene
    number: int
    first: int
    last: int
    patches: list[Patch]
    radio: Near
    found: Pairs
    """Room for one search that finds every robot."""
    cells: Array
    scratch: Scratch


def new_thread_state(scene: Scene, number: int, first: int, last: int, capacities: Sequence[int]) -> ThreadState:
    """`capacities` has the lengths of a patch's lists of robots, pucks and walls, and of the radio's."""

    def near(size: int) -> Near:
        return Near(new_pairs(size), new_pairs(size))

    def packed(size: int, rows: int) -> Packed:
        return Packed(packable(1, size, np.uint32)[0], packable(rows, size))

    def patch(start: int) -> Patch:
        robots, pucks, walls = map(near, capacities[:3])
        if len(scene.obstacles) > len(scene.walls.boxes):  # pucks that are pushed are listed among the close walls
            walls = walls._replace(close=new_pairs(capacity(pucks.candidates) + capacity(walls.candidates)))
        return Patch(start, min(start + PATCH, last), robots, pucks, walls, zeros(6, capacity(walls.candidates)))

    patches = [patch(start) for start in range(first, last, PATCH)]
    found, cells = new_pairs(scene.robots.size), zeros(2, len(scene.robots.x), kind=np.uint32)
    return ThreadState(
        scene=scene,
        number=number,
        first=first,
        last=last,
        patches=patches,
        radio=near(capacities[3]),
        found=found,
        cells=cells,
        scratch=Scratch(
            robots=packed(2 * capacity(patches[0].robots.candidates), 2),
            pucks=packed(capacity(patches[0].pucks.candidates), 4),
            walls=packed(capacity(patches[0].walls.candidates), 8),
            hits=packed(MOST_HITS + LANES * scene.sight.rays, 2),
        ),
    )


def capacities_needed(thread: ThreadState) -> list[int]:
    """For `new_thread_state`, by the last `refresh`."""
    kinds = zip(*((patch.robots, patch.pucks, patch.walls, thread.radio) for patch in thread.patches), strict=True)
    return [max(int(near.candidates.size[0]) for near in kind) for kind in kinds]


@rule
def refresh(thread: ThreadState, tick: int) -> int:
    """List the candidates anew. Returns 0 if any thread's lists are too short, so that they can be made longer."""
    scene, robots, pucks = thread.scene, thread.scene.robots, thread.scene.pucks
    if thread.number == 0 and scene.robot_grid.size:
        grids.sort(scene.robot_grid, scene.robots.x, scene.robots.y)
    if thread.number == scene.team.size - 1:
        _sort_pucks(scene)
    copy_poses(thread)
    meet(scene.team)
    reach, fits = scene.reach, _list_senders(thread, thread.radio.candidates)
    to_robots, to_pucks = reach.robots + TWO * reach.drift, reach.pucks + reach.drift
    for number in range(len(thread.patches)):
        patch = thread.patches[number]
        if robots.episodes > 1:
            fits &= _list_by_episode(robots, patch, robots, robots.size, to_robots, patch.robots.candidates, True)
            fits &= _list_by_episode(robots, patch, pucks, len(pucks.task), to_pucks, patch.pucks.candidates, False)
        else:
            if scene.robot_grid.size:
                fits &= _list(thread, patch, scene.robot_grid, to_robots, patch.robots.candidates, patch.first)
            else:
                fits &= _list_few(scene, patch, to_robots, patch.robots.candidates)
            if scene.puck_grid.size:
                fits &= _list(thread, patch, scene.puck_grid, to_pucks, patch.pucks.candidates, NOBODY)
        fits &= _list_walls(thread, patch, patch.walls.candidates)
    for entry in range(pucks.since_sort[0]):
        fits &= list_puck(thread, pucks.unsorted[entry])
    if not fits:
        scene.overflowed[0] = 1
    scene.stale_at[0] = tick + reach.period
    meet(scene.team)
    return 1 - int(scene.overflowed[0])


@rule
def _sort_pucks(scene: Scene) -> None:
    """Unless few have moved, when it is quicker to list those one by one. An old place in the grid does no harm."""
    pucks = scene.pucks
    pucks.since_sort[1] += pucks.since_sort[0]
    if pucks.since_sort[1] >= len(pucks.unsorted) or scene.stale_at[0] == 0:
        pucks.since_sort[0] = pucks.since_sort[1] = 0
        if scene.puck_grid.size:
            grids.sort(scene.puck_grid, pucks.x, pucks.y)
        for at in lanes(0, len(pucks.task)):
            interleave(pucks.rows, at, pucks.x[at], pucks.y[at], pucks.radius[at], pucks.channel[at])


@rule
def list_puck(thread: ThreadState, puck: int) -> bool:
    """Add it to the candidates of this thread's robots that are near it. Returns whether all those lists had room."""
    scene, fits = thread.scene, True
    reach = scene.reach.pucks + scene.reach.drift
    for entry in robots_around(thread, puck, scene.pucks.x[puck], scene.pucks.y[puck], reach):
        _, robot = pair_at(thread.found, entry)
        if thread.first <= robot < thread.last:
            listed = thread.patches[(robot - thread.first) // PATCH].pucks.candidates
            put_pair(listed, min(listed.size[0], capacity(listed)), robot, puck)
            listed.size[0] += 1
            fits &= listed.size[0] <= capacity(listed)
    return fits


@rule
def copy_poses(thread: ThreadState) -> None:
    robots = thread.scene.robots
    for at in lanes(thread.first, thread.last):
        interleave(robots.rows, at, robots.x[at], robots.y[at], robots.cos[at], robots.sin[at])


@rule
def _end_list(found: Pairs, size: int) -> bool:
    """Returns whether it fits. The rest of its last block is read too, so it must name things that exist."""
    found.size[0], end = size, min(size, capacity(found))
    for at in lanes(end, end + 1):
        found.items[ROBOT, at] = found.items[OTHER, at] = 0
    return size == end


@rule
def _list(thread: ThreadState, patch: Patch, grid: grids.Grid, reach: Value, found: Pairs, left_out: int) -> bool:
    robots, cells, size = thread.scene.robots, thread.cells, 0
    for at in lanes(patch.first, patch.last):
        cells[0, at] = grids.cell_at(grid, robots.x[at] - reach, robots.y[at] - reach)
        cells[1, at] = grids.cell_at(grid, robots.x[at] + reach, robots.y[at] - reach)
    for robot in range(patch.first, patch.last):
        query = robot, robots.x[robot], robots.y[robot], reach, left_out
        size = grids.scan_two_rows(grid, int(cells[0, robot]), int(cells[1, robot]), query, found, size)
    return _end_list(found, size)


@rule
def _list_few(scene: Scene, patch: Patch, reach: Value, found: Pairs) -> bool:
    robots, size = scene.robots, 0
    for robot in range(patch.first, patch.last):
        query = robot, robots.x[robot], robots.y[robot], reach, NOBODY
        if patch.first:
            size = grids.scan(scene.everyone, 0, patch.first, query, found, size)
        if robot + 1 < robots.size:
            size = grids.scan(scene.everyone, robot + 1, robots.size, query, found, size)
    return _end_list(found, size)


@rule
def _list_by_episode(
    robots: Robots, patch: Patch, others: Any, count: int, reach: Value, found: Pairs, are_robots: bool
) -> bool:
    """Episodes are small, so each block is tested against every one of the others that shares its episodes."""
    size = 0
    for at in lanes(patch.first, patch.last):
        for start in range(start_of(at) % robots.episodes, count, robots.episodes):
            if are_robots and patch.first <= start <= start_of(at):
                continue
            for block in lanes(start, start + 1):
                dx, dy = others.x[block] - robots.x[at], others.y[block] - robots.y[at]
                near = bits(dx * dx + dy * dy <= reach * reach)
                size += pack(found.items, min(size, capacity(found)), near, (indices(block), indices(at)))
    return _end_list(found, size)


@rule
def _list_walls(thread: ThreadState, patch: Patch, found: Pairs) -> bool:
    robots, walls, cells, size = thread.scene.robots, thread.scene.walls, thread.cells, 0
    for at in lanes(patch.first, patch.last):
        cells[0, at] = grids.cell_at(walls, robots.x[at], robots.y[at])
    for robot in range(patch.first, patch.last):
        start, end = int(walls.starts[cells[0, robot]]), int(walls.starts[cells[0, robot] + 1])
        for at in lanes(start, max(end, start + 1)):
            size = add_pairs(found, size, first_bits(end - start_of(at)), robot, walls.listed[at])
    fits, numbers = _end_list(found, size), found.items[OTHER]
    for at in lanes(0, size if fits else 0):
        for row, values in enumerate(gather_boxes(walls.boxes, numbers, at)):
            patch.boxes[row, at] = values
    return fits


@rule
def _list_senders(thread: ThreadState, found: Pairs) -> bool:
    """For each robot that may listen before the next refresh, whom it might hear, in order."""
    scene, robots, size = thread.scene, thread.scene.robots, 0
    for at in lanes(thread.first, thread.last):
        for robot in which(scene.radio.quiet[at] <= f32(scene.reach.period), at):
            start, query = size, (robot, robots.x[robot], robots.y[robot], scene.reach.radio, robot)
            if scene.robot_grid.size:
                size = grids.search(scene.robot_grid, query, found, start)
                if size > capacity(found):
                    continue
                if (size - start) ** 2 < robots.size:  # or it is quicker to look at everyone than to sort
                    sort_items(found.items[OTHER], start, size)
                    continue
            size = grids.scan(scene.everyone, 0, robots.size, query, found, start)
    return _end_list(found, size)


@rule
def sort_items(items: Array, start: int, end: int) -> None:
    for entry in range(start + 1, end):
        item, place = items[entry], entry
        while place > start and items[place - 1] > item:
            items[place] = items[place - 1]
            place -= 1
        items[place] = item


@rule
def robots_around(thread: ThreadState, thing: int, x: Value, y: Value, reach: Value) -> range:
    """The entries of `thread.found` whose others are every robot within reach of a point, and perhaps some more.

    They are of the same episode as `thing`, the index of a robot or a puck.
    """
    scene, found, robots = thread.scene, thread.found, thread.scene.robots
    if robots.episodes > 1:
        size = robots.size // robots.episodes
        for number in range(size):
            found.items[OTHER, number] = number * robots.episodes + thing % robots.episodes
    elif scene.robot_grid.size:
        size = grids.search(scene.robot_grid, (0, x, y, reach + scene.reach.drift, NOBODY), found, 0)
    else:
        size = grids.scan(scene.everyone, 0, robots.size, (0, x, y, reach, NOBODY), found, 0)
    return range(size)

"""Lists of what is near each robot.

Few things are ever within a robot's reach, so the kernels work on lists of near pairs instead of casting rays through
the world. Candidates are listed with a margin every few ticks, and filtered without branches in each tick.
"""

from typing import Any, NamedTuple

import numpy as np

from hal.rules import LANES, TWO, Array, Value, f32, lanes, padded, rule, which, zeros
from sim import grid as grids
from sim.arena import COS, SIN, X, Y, gap_squared, to_frame
from sim.compiler.simd import append, bits, gather, interleave, start_of
from sim.compiler.team import meet
from sim.grid import Pairs, first_bits, new_pairs, pair, room, unpair
from sim.scene import Scene


class Near(NamedTuple):
    """The lists for one kind of thing. `in_reach` and `close` hold entry numbers of `candidates`."""

    candidates: Pairs
    in_reach: Pairs
    close: Pairs
    """Near enough to touch in this tick."""
    local: Array
    """(4, entries): a disc's row with its x and y in the robot's frame, or the robot's pose in a wall's."""


class Share(NamedTuple):
    """The robots that one thread looks after, from `first` to `last - 1`."""

    scene: Scene
    thread: int
    first: int
    last: int
    found: Pairs
    """Room for one search that finds every robot."""
    cells: Array
    robots: Near
    pucks: Near
    walls: Near
    radio: Near
    """Here `in_reach` holds the pairs themselves."""


def new_share(scene: Scene, thread: int, first: int, last: int) -> Share:
    cells, lists = zeros(len(scene.robots.x), kind=np.uint32), (new_near(4 * (last - first) + 64) for _ in range(4))
    return Share(scene, thread, first, last, new_pairs(scene.robots.size), cells, *lists)


def new_near(size: int) -> Near:
    return Near(new_pairs(size), new_pairs(size), new_pairs(size), zeros(4, padded(size)))


@rule
def refresh(share: Share, tick: int) -> int:
    """List the candidates anew. Returns 0 if any thread's lists are too short, so that they can be made longer."""
    scene = share.scene
    if share.thread == 0:
        grids.sort(scene.robot_grid, scene.robots.x, scene.robots.y)
    if share.thread == scene.team.size - 1:
        grids.sort(scene.puck_grid, scene.pucks.x, scene.pucks.y)
        for at in lanes(0, len(scene.pucks.task)):
            pucks = scene.pucks
            interleave(pucks.rows, at, pucks.x[at], pucks.y[at], pucks.radius[at], pucks.channel[at])
    copy_poses(share)
    meet(scene.team)
    reach = scene.reach
    fits = _list(share, scene.robot_grid, reach.robots + reach.drift + reach.drift, share.robots.candidates, True)
    fits &= _list(share, scene.puck_grid, reach.pucks + reach.drift, share.pucks.candidates, False)
    fits &= _list_walls(share, share.walls.candidates)
    fits &= _list_senders(share, share.radio.candidates)
    if not fits:
        scene.overflowed[0] = 1
    scene.stale_at[0] = tick + reach.period
    meet(scene.team)
    return 1 - int(scene.overflowed[0])


@rule
def copy_poses(share: Share) -> None:
    robots = share.scene.robots
    for at in lanes(share.first, share.last):
        interleave(robots.rows, at, robots.x[at], robots.y[at], robots.cos[at], robots.sin[at])


@rule
def _list(share: Share, grid: grids.Grid, reach: Value, found: Pairs, but_self: bool) -> bool:
    robots, size = share.scene.robots, 0
    for at in lanes(share.first, share.last):
        share.cells[at] = grids.cell_at(grid, robots.x[at] - reach, robots.y[at] - reach)
    for robot in range(share.first, share.last):
        x, y, corner = robots.x[robot], robots.y[robot], share.cells[robot]
        size = grids.scan(grid, corner, 2, x, y, reach, found, size, robot)
        size = grids.scan(grid, corner + grid.columns, 2, x, y, reach, found, size, robot)
    found.size[0] = grids.identify(grid.ids, found, 0, size, but_self)
    return size <= room(found)


@rule
def _list_walls(share: Share, found: Pairs) -> bool:
    robots, walls, size = share.scene.robots, share.scene.walls, 0
    for at in lanes(share.first, share.last):
        share.cells[at] = grids.cell_at(walls, robots.x[at], robots.y[at])
    for robot in range(share.first, share.last):
        place: Value = np.int64(walls.starts[share.cells[robot]])
        end: Value = np.int64(walls.starts[share.cells[robot] + 1])
        while True:
            size += append(found.items, min(size, room(found)), first_bits(end - place, 8), pair(robot, place))
            place += 8
            if place >= end:
                break
    found.size[0] = grids.identify(walls.listed, found, 0, size, False)
    for spare in range(LANES):  # the last block reads these too, so they must name a wall that exists
        found.items[min(size, room(found)) + spare] = 0
    return size <= room(found)


@rule
def _list_senders(share: Share, found: Pairs) -> bool:
    """For each robot that may listen before the next refresh, whom it might hear, in order."""
    scene, size = share.scene, 0
    robots, grid, reach = scene.robots, scene.robot_grid, scene.reach.radio
    for at in lanes(share.first, share.last):
        for robot in which(scene.ether.quiet[at] <= f32(scene.reach.period), at):
            start, x, y = size, robots.x[robot], robots.y[robot]
            size = grids.identify(grid.ids, found, start, grids.search(grid, x, y, reach, found, start, robot), True)
            if size <= room(found):
                if (size - start) ** 2 < 4 * robots.size:
                    _sort(found.items, start, size)
                else:  # quicker than sorting so many
                    size = _list_in_order(share, robot, found, start, size)
    found.size[0] = size
    return size <= room(found)


@rule
def _sort(items: Array, start: int, end: int) -> None:
    for entry in range(start + 1, end):
        item, place = items[entry], entry
        while place > start and items[place - 1] > item:
            items[place] = items[place - 1]
            place -= 1
        items[place] = item


@rule
def _list_in_order(share: Share, robot: int, found: Pairs, start: int, end: int) -> int:
    robots, reach = share.scene.robots, share.scene.reach.radio
    for at in lanes(0, robots.size):
        dx, dy = robots.x[at] - robots.x[robot], robots.y[at] - robots.y[robot]
        for other in which(dx * dx + dy * dy <= reach * reach, at):
            found.items[start] = pair(robot, other)
            start += other != robot and start < end
    return start


@rule
def _keep(kept: Pairs, size: int, condition: Value, at: Any, listed: int) -> int:
    """Add the entry numbers for which `condition` holds, out of the first `listed`."""
    chosen = bits(condition) & first_bits(listed - start_of(at), LANES)
    size += append(kept.items, size, chosen & 0xFF, start_of(at))
    return size + append(kept.items, size, chosen >> 8, start_of(at) + 8)


@rule
def _offsets(share: Share, near: Near, others: Array, at: Any) -> tuple[Value, Value, Value]:
    """Notes where a block of discs are in their robots' frames. Returns squared distances, and the rest of the rows."""
    x, y, cos, sin = gather(share.scene.robots.rows, 4, 0, near.candidates.items, at, 1)
    other_x, other_y, third, fourth = gather(others, 4, 0, near.candidates.items, at, 0)
    dx, dy = other_x - x, other_y - y
    near.local[0, at], near.local[1, at] = to_frame(dx, dy, cos, sin)
    return dx * dx + dy * dy, third, fourth


@rule
def filter_robots(share: Share) -> None:
    scene, near, listed, size, close = share.scene, share.robots, share.robots.candidates.size[0], 0, 0
    touch = TWO * (scene.robots.radius + scene.reach.step)
    for at in lanes(0, listed):
        gap = _offsets(share, near, scene.robots.rows, at)[0]
        size = _keep(near.in_reach, size, gap < scene.reach.robots * scene.reach.robots, at, listed)
        close = _keep(near.close, close, gap < touch * touch, at, listed)
    near.in_reach.size[0], near.close.size[0] = size, close


@rule
def filter_pucks(share: Share) -> None:
    """A puck that a robot touches is close, and is hidden from that robot."""
    scene, near, listed, size, close = share.scene, share.pucks, share.pucks.candidates.size[0], 0, 0
    for at in lanes(0, listed):
        gap, radius, channel = _offsets(share, near, scene.pucks.rows, at)
        near.local[2, at], near.local[3, at] = radius, channel
        touched = gap < (scene.robots.radius + radius) * (scene.robots.radius + radius)
        size = _keep(near.in_reach, size, (gap < scene.reach.pucks * scene.reach.pucks) & ~touched, at, listed)
        close = _keep(near.close, close, touched, at, listed)
    near.in_reach.size[0], near.close.size[0] = size, close


@rule
def filter_walls(share: Share) -> None:
    scene, near, listed, size, close = share.scene, share.walls, share.walls.candidates.size[0], 0, 0
    pairs, touch = near.candidates.items, scene.robots.radius + scene.reach.step
    for at in lanes(0, listed):
        x, y, cos, sin = gather(scene.robots.rows, 4, 0, pairs, at, 1)
        box = gather(scene.walls.boxes, 6, 0, pairs, at, 0) + gather(scene.walls.boxes, 6, 2, pairs, at, 0)[2:]
        near.local[0, at], near.local[1, at] = to_frame(x - box[X], y - box[Y], box[COS], box[SIN])
        near.local[2, at], near.local[3, at] = to_frame(cos, sin, box[COS], box[SIN])
        gap = gap_squared(box, x, y)
        size = _keep(near.in_reach, size, gap < scene.reach.walls * scene.reach.walls, at, listed)
        close = _keep(near.close, close, gap < touch * touch, at, listed)
    near.in_reach.size[0], near.close.size[0] = size, close


@rule
def chosen(near: Near, kept: Pairs, number: int) -> tuple[int, int, int]:
    """The entry, robot and other of a member of `near.in_reach` or `near.close`."""
    entry = kept.items[number]
    robot, other = unpair(near.candidates.items[entry])
    return entry, robot, other


@rule
def robots_around(share: Share, x: Value, y: Value, reach: Value) -> range:
    """Entries of `share.found` that hold every robot which is within reach of a point before the next refresh."""
    grid, found = share.scene.robot_grid, share.found
    size = grids.search(grid, x, y, reach + share.scene.reach.drift, found, 0, 0)
    return range(grids.identify(grid.ids, found, 0, size, False))

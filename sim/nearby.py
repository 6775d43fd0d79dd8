"""Lists of what is near each robot.

Few things are ever within a robot's reach, so the kernels work on lists of near pairs instead of casting rays through
the world. Candidates are listed with a margin every few ticks, and filtered without branches in each tick.
"""

from typing import NamedTuple

from hal.rules import Array, Value, f32, lanes, rule, which
from sim import grid as grids
from sim.arena import gap_squared, listed_near
from sim.compiler.team import meet
from sim.grid import Pairs, new_pairs, pair, room, unpair
from sim.scene import Scene


class Near(NamedTuple):
    """The lists for one kind of thing, each drawn from the one before."""

    candidates: Pairs
    in_reach: Pairs
    close: Pairs
    """Near enough to touch in this tick."""


class Share(NamedTuple):
    """The robots that one thread looks after, from `first` to `last - 1`."""

    scene: Scene
    thread: int
    first: int
    last: int
    found: Pairs
    """Room for one search that finds every robot."""
    robots: Near
    pucks: Near
    walls: Near
    radio: Near


def new_near(size: int) -> Near:
    return Near(new_pairs(size), new_pairs(size), new_pairs(size))


@rule
def refresh(share: Share, tick: int) -> int:
    """List the candidates anew. Returns 0 if any thread's lists are too short, so that they can be made longer."""
    scene = share.scene
    if share.thread == 0:
        grids.sort(scene.robot_grid, scene.robots.x, scene.robots.y)
    if share.thread == scene.team.size - 1:
        grids.sort(scene.puck_grid, scene.pucks.x, scene.pucks.y)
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
def _list(share: Share, grid: grids.Grid, reach: Value, found: Pairs, but_self: bool) -> bool:
    robots, size = share.scene.robots, 0
    for robot in range(share.first, share.last):
        size = grids.search(grid, robots.x[robot], robots.y[robot], reach, found, size, robot)
    found.size[0] = grids.identify(grid, found, 0, size, but_self)
    return size <= room(found)


@rule
def _list_walls(share: Share, found: Pairs) -> bool:
    robots, walls, size = share.scene.robots, share.scene.walls, 0
    for robot in range(share.first, share.last):
        x, y = robots.x[robot], robots.y[robot]
        for entry in listed_near(walls, x, y):
            found.items[min(size, room(found))] = pair(robot, walls.listed[entry])
            size += gap_squared(walls.boxes[walls.listed[entry]], x, y) < walls.reach * walls.reach
    found.size[0] = size
    return size <= room(found)


@rule
def _list_senders(share: Share, found: Pairs) -> bool:
    """For each robot that may listen before the next refresh, whom it might hear, in order."""
    scene, size = share.scene, 0
    robots, grid, reach = scene.robots, scene.robot_grid, scene.reach.radio
    for at in lanes(share.first, share.last):
        for robot in which(scene.ether.quiet[at] <= f32(scene.reach.period), at):
            start, x, y = size, robots.x[robot], robots.y[robot]
            size = grids.identify(grid, found, start, grids.search(grid, x, y, reach, found, start, robot), True)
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
def keep_in_reach(share: Share, near: Near, x: Array, y: Array, reach: Value) -> None:
    robots, kept, size = share.scene.robots, near.in_reach.items, 0
    for entry in range(near.candidates.size[0]):
        both = kept[size] = near.candidates.items[entry]
        robot, other = unpair(both)
        dx, dy = x[other] - robots.x[robot], y[other] - robots.y[robot]
        size += dx * dx + dy * dy < reach * reach
    near.in_reach.size[0] = size


@rule
def keep_walls_in_reach(share: Share) -> None:
    """Also lists the walls that are close."""
    scene, near, size, close = share.scene, share.walls, 0, 0
    reach, touch = scene.reach.walls, scene.robots.radius + scene.reach.step
    for entry in range(near.candidates.size[0]):
        both = near.in_reach.items[size] = near.close.items[close] = near.candidates.items[entry]
        robot, wall = unpair(both)
        gap = gap_squared(scene.walls.boxes[wall], scene.robots.x[robot], scene.robots.y[robot])
        size += gap < reach * reach
        close += gap < touch * touch
    near.in_reach.size[0], near.close.size[0] = size, close


@rule
def robots_around(share: Share, x: Value, y: Value, reach: Value) -> range:
    """Entries of `share.found` that hold every robot which is within reach of a point before the next refresh."""
    grid, found = share.scene.robot_grid, share.found
    size = grids.search(grid, x, y, reach + share.scene.reach.drift, found, 0, 0)
    return range(grids.identify(grid, found, 0, size, False))

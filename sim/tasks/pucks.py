"""Pucks: who gets one, and where it appears next."""

from hal.exact import rng
from hal.exact.rules import ONE, TWO, ZERO, Array, Value, choose, f32, greater, lanes, lesser, rule
from sim.nearby import Patch, ThreadState, list_puck, robots_around
from sim.scene import SKIN, Pucks
from sim.setup import COLLECT, PUSH
from sim.space.areas import in_area
from sim.space.arena import is_clear
from sim.space.grid import NOBODY, pair_at
from sim.space.zones import in_zone
from sim.tally import BIN_TICKS

AWAY = f32(-1e6)
"""The x and y of a puck that is out of play, where nothing senses it."""
TRIES = 2000
"""For a place that is clear of walls and in the task's area."""
CROWDED_TRIES = 4
"""For one that is also clear of robots. In a crush there may be none."""
FIRST_TAKEN = 8
_SLACK = f32(0.1)  # of a step, which is more than rounding can misplace a robot


@rule
def put(pucks: Pucks, puck: int, x: Value, y: Value) -> None:
    pucks.x[puck], pucks.y[puck] = pucks.rows[puck, 0], pucks.rows[puck, 1] = x, y


@rule
def take(thread: ThreadState, puck: int) -> None:
    """It will appear somewhere else before the robots move."""
    taken = thread.scene.pucks.taken[thread.number]
    taken[FIRST_TAKEN + taken[0]] = puck
    taken[0] += 1


@rule
def _coordinate(quantiles: Array, lot: int) -> Value:
    """From 31 random bits: a stretch between two of the quantiles, and a point on it."""
    knot, part = lot >> 23, f32(lot & 0x7FFFFF) * f32(2.0**-23)
    return quantiles[knot] + part * (quantiles[knot + 1] - quantiles[knot])


@rule
def draw_place(pucks: Pucks, task: int, key: int, attempt: int) -> tuple[Value, Value]:
    lots = rng.branch(key, attempt)
    return _coordinate(pucks.places[task, 0], lots >> 32), _coordinate(pucks.places[task, 1], lots & 0x7FFFFFFF)


@rule
def _taker(thread: ThreadState, puck: int, x: Value, y: Value, radius: Value) -> int:
    """The nearest robot that touches a puck here; of two as near, the one with the lower number."""
    robots, taker = thread.scene.robots, NOBODY
    nearest = (robots.radius + radius) * (robots.radius + radius)
    for entry in robots_around(thread, puck, x, y, robots.radius + radius + _SLACK * thread.scene.reach.step):
        _, robot = pair_at(thread.found, entry)
        dx, dy = x - robots.x[robot], y - robots.y[robot]
        gap = dx * dx + dy * dy
        nearer = (gap < nearest) | ((gap == nearest) & (robot < taker))
        taker, nearest = choose(nearer, robot, taker), lesser(gap, nearest)
    return taker


@rule
def collect(thread: ThreadState, patch: Patch, tick: int) -> None:
    pucks = thread.scene.pucks
    for task in range(len(pucks.earned)):
        for at in lanes(patch.first, patch.last):
            pucks.earned[task, at] = ZERO
    for entry in range(patch.pucks.close.size[0]):
        robot, puck = pair_at(patch.pucks.close, entry)
        # A puck that has just moved can be listed twice.
        if (
            pucks.handling[pucks.task[puck]] == COLLECT
            and _taker(thread, puck, pucks.x[puck], pucks.y[puck], pucks.radius[puck]) == robot
            and pucks.taken_at[puck] != tick
        ):
            pucks.taken_at[puck] = tick
            pucks.earned[pucks.task[puck], robot] += ONE
            take(thread, puck)


@rule
def tally(thread: ThreadState, tick: int) -> None:
    pucks, active = thread.scene.pucks, thread.scene.robots.active
    sums = pucks.tally[tick // BIN_TICKS % len(pucks.tally)]
    for task in range(len(pucks.earned)):
        for at in lanes(thread.first, thread.last):
            sums[task, at] += pucks.earned[task, at] * greater(active[at], ZERO)
    for at in lanes(thread.first, thread.last):
        sums[len(pucks.earned), at] += greater(active[at], ZERO)


@rule
def _has_room(thread: ThreadState, puck: int, x: Value, y: Value) -> bool:
    """Whether a solid puck here would touch no other, and meet no robot before the lists are made again."""
    scene, pucks, radius = thread.scene, thread.scene.pucks, thread.scene.pucks.radius[puck]
    if _taker(thread, puck, x, y, radius + TWO * scene.reach.step + SKIN * scene.robots.radius) != NOBODY:
        return False
    for other in range(puck % scene.robots.episodes, len(pucks.task), scene.robots.episodes):
        dx, dy, apart = pucks.x[other] - x, pucks.y[other] - y, radius + pucks.radius[other]
        if dx * dx + dy * dy < apart * apart and other != puck and pucks.handling[pucks.task[other]] == PUSH:
            return False
    return True


@rule
def _place(thread: ThreadState, puck: int) -> None:
    """Move a puck to a spot that is clear of walls and of its goal and, unless the floor is full, of robots."""
    scene, pucks = thread.scene, thread.scene.pucks
    number, episode = divmod(puck, scene.robots.episodes)
    key, task = (
        rng.branch(rng.stream(scene.robots.seed[episode], number, rng.PUCK), pucks.moves[puck]),
        pucks.task[puck],
    )
    pucks.moves[puck] += 1
    crowded, solid = 0, pucks.handling[task] == PUSH
    if solid:
        put(pucks, puck, AWAY, AWAY)  # where it waits, if there is no room in this tick
    for attempt in range(TRIES):
        x, y = draw_place(pucks, task, key, attempt)
        if is_clear(scene.walls, x, y, pucks.radius[puck]) and in_area(pucks.areas, task, x, y):
            if pucks.deliver_to[task] >= 0 and in_zone(pucks.zones, pucks.deliver_to[task], x, y):
                continue
            if solid and not _has_room(thread, puck, x, y):
                continue
            put(pucks, puck, x, y)
            crowded += 1
            if crowded == CROWDED_TRIES or _taker(thread, puck, x, y, pucks.radius[puck]) == NOBODY:
                break


@rule
def replace_taken(thread: ThreadState) -> None:
    taken = thread.scene.pucks.taken[thread.number]
    for entry in range(taken[0]):
        _place(thread, taken[FIRST_TAKEN + entry])


@rule
def list_replaced(thread: ThreadState, tick: int) -> None:
    """Add every thread's moved pucks to the candidates of this thread's robots."""
    scene, pucks = thread.scene, thread.scene.pucks
    for other in range(scene.team.size):
        for entry in range(pucks.taken[other, 0]):
            puck = pucks.taken[other, FIRST_TAKEN + entry]
            if thread.number == 0:
                if pucks.since_sort[0] < len(pucks.unsorted):
                    pucks.unsorted[pucks.since_sort[0]] = puck
                pucks.since_sort[0] += 1
            if scene.stale_at[0] > tick + 1 and not list_puck(thread, puck):
                scene.stale_at[0] = tick + 1

"""A tick's move for one thread's robots: its substeps, its loops over near pairs and its barriers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from hal.exact.rules import ZERO, Array, Hook, as_float, f32, lanes, rule
from sim.compiler.simd import bits, pack
from sim.compiler.team import Team, meet
from sim.physics import motion as moving
from sim.physics.motion import Motion
from sim.physics.slide import Scratch, new_scratch, slide
from sim.space.grid import OTHER, ROBOT, listed
from sim.space.robots import Robots


class _Mover(NamedTuple):
    robots: Robots
    motion: Motion
    boxes: Array
    patches: Sequence[Any]
    scratch: Scratch
    team: Team
    thread: int


def mover(robots: Robots, motion: Motion, boxes: Array, patches: Sequence[Any], team: Team, thread: int) -> Hook:
    """(tick): move the robots of some consecutive patches by their wheels. Every thread of the team must call its own.

    A patch has robots `first` to `last - 1`, and the pairs that may touch in this tick in `robots.close` and
    `walls.close`, where two robots of this thread have one pair, with the lower number first. No position changes until
    the whole team is here. On return, others may still be moving theirs.
    Only the kind of contact that is used gets compiled.
    """
    return partial(
        _move_sliding if motion.slides else _move_stopping,
        _Mover(robots, motion, boxes, patches, new_scratch(patches), team, thread),
    )


def _moving(settle: Callable[[_Mover, int, int], None]) -> Callable[[_Mover, int], None]:
    @rule
    def move(own: _Mover, tick: int) -> None:
        robots, motion = own.robots, own.motion
        first, last = own.patches[0].first, own.patches[len(own.patches) - 1].last
        moving.turn_wheels(robots, motion, first, last, tick)
        for _ in range(motion.substeps):
            moving.propose(robots, motion, first, last)
            settle(own, first, last)
        if (tick + 1) % moving.ODOMETER_TICKS == 0:
            for at in lanes(first, last):
                moving.read_odometer(robots, motion.odometer, at)

    return move


@rule
def _slide(own: _Mover, first: int, last: int) -> None:
    slide(own.robots, own.motion, own.boxes, own.patches, own.scratch, own.team, own.thread)


@rule
def _stop(own: _Mover, first: int, last: int) -> None:
    meet(own.team)
    for number in range(len(own.patches)):
        _refuse_collisions(own.robots, own.motion, own.boxes, own.patches[number], own.scratch, last)
    meet(own.team)
    moving.commit(own.robots, own.motion, first, last)


_move_sliding, _move_stopping = _moving(_slide), _moving(_stop)


@rule
def _refuse_collisions(robots: Robots, motion: Motion, boxes: Array, patch: Any, scratch: Scratch, last: int) -> None:
    walls, pairs, refused, size = patch.walls.close, patch.robots.close, scratch.refused, 0
    for at in lanes(0, walls.size[0]):
        box, row = moving.near_walls(motion, boxes, walls, at)
        hits = moving.enters_wall(box, row, robots.radius) & listed(walls, at)
        size += pack(refused, size, bits(hits), walls.items[ROBOT, at])
    for at in lanes(0, pairs.size[0]):
        own, other = moving.near_robots(motion, pairs, at)
        robot, number, entries = pairs.items[ROBOT, at], pairs.items[OTHER, at], listed(pairs, at)
        size += pack(refused, size, bits(moving.hits_robot(own, other, robots.radius) & entries), robot)
        ours = (as_float(robot) < as_float(number)) & (as_float(number) < f32(last))
        size += pack(refused, size, bits(moving.hits_robot(other, own, robots.radius) & entries & ours), number)
    for entry in range(size):
        motion.free[refused[entry]] = ZERO

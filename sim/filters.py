"""Sifts a patch's candidate pairs in each tick, a block at a time and without branches.

Each filter fills the list of those that are close, packs those in reach of the rays into the thread's scratch, and
returns how many these are.
"""

from typing import Any

from hal.exact.rules import LANES, TWO, Array, Value, Whole, as_float, f32, lanes, rule
from sim.compiler.simd import bits, gather, outside, pack, pick, prefetch, start_of
from sim.nearby import Near, Packed, Patch, ThreadState
from sim.space.arena import COS, HALF_LENGTH, HALF_THICKNESS, SIN, X, Y, least_gap_squared, to_frame
from sim.space.grid import OTHER, ROBOT, Pairs, first_bits
from sim.space.robots import Robots

_NOWHERE = f32("nan")
_FAR_MEMORY = 2**14  # rows, beyond which a table is taken not to be in cache


@rule
def _fetch_ahead(table: Array, near: Near) -> None:
    if len(table) > _FAR_MEMORY:
        for entry in range(near.candidates.size[0]):
            prefetch(table, near.candidates.items[OTHER, entry])


@rule
def fetch_ahead(thread: ThreadState, patch: Patch) -> None:
    """In a large world, what is near a robot is anywhere in memory. Asking for it all at once hides the wait."""
    _fetch_ahead(thread.scene.robots.rows, patch.robots)
    _fetch_ahead(thread.scene.pucks.rows, patch.pucks)


@rule
def keep(kept: Packed, size: int, chosen: int, numbers: Whole, values: tuple[Value, ...]) -> int:
    """Add the chosen lanes, and return the new size."""
    pack(kept.numbers, size, chosen, numbers)
    return size + pack(kept.values, size, chosen, values)


@rule
def _end(kept: Packed, size: int) -> int:
    """Fill the last block with pairs that no ray can hit."""
    for at in lanes(size, size + 1):
        kept.values[0, at] = kept.values[1, at] = _NOWHERE
    return size


@rule
def _own_poses(robots: Robots, pairs: Pairs, at: Any, listed: int) -> tuple[Value, ...]:
    """Of the robots of a block of pairs, in the lanes that are `listed`. They mostly have numbers near each other."""
    own = pairs.items[ROBOT, at]
    first = int(pairs.items[ROBOT, start_of(at)]) & -LANES
    if outside(own, first) & listed:
        return gather(robots.rows, 4, 0, pairs.items[ROBOT], at)
    x, y = pick(robots.x, first, own), pick(robots.y, first, own)
    return x, y, pick(robots.cos, first, own), pick(robots.sin, first, own)


@rule
def robots(thread: ThreadState, patch: Patch) -> int:
    scene, pairs, kept, size, close = thread.scene, patch.robots.candidates, thread.scratch.robots, 0, 0
    touch, reach, end = TWO * (scene.robots.radius + scene.reach.step), scene.reach.robots, pairs.size[0]
    for at in lanes(0, end):
        listed, own, other = first_bits(end - start_of(at)), pairs.items[ROBOT, at], pairs.items[OTHER, at]
        x, y, cos, sin = _own_poses(scene.robots, pairs, at, listed)
        other_x, other_y, other_cos, other_sin = gather(scene.robots.rows, 4, 0, pairs.items[OTHER], at)
        dx, dy, number = other_x - x, other_y - y, as_float(other)
        gap, from_here = dx * dx + dy * dy, number >= f32(patch.first)
        seen = bits(gap < reach * reach) & listed
        size = keep(kept, size, seen, own, to_frame(dx, dy, cos, sin))
        both = seen & bits(from_here & (number < f32(patch.last)))
        size = keep(kept, size, both, other, to_frame(x - other_x, y - other_y, other_cos, other_sin))
        touching = bits((gap < touch * touch) & (from_here | (number < f32(thread.first)))) & listed
        close += pack(patch.robots.close.items, close, touching, (other, own))
    patch.robots.close.size[0] = close
    return _end(kept, size)


@rule
def pucks(thread: ThreadState, patch: Patch) -> int:
    """A puck that a robot touches is close, and is hidden from that robot."""
    scene, pairs, size, close = thread.scene, patch.pucks.candidates, 0, 0
    reach, end = scene.reach.pucks, pairs.size[0]
    for at in lanes(0, end):
        listed, own, other = first_bits(end - start_of(at)), pairs.items[ROBOT, at], pairs.items[OTHER, at]
        x, y, cos, sin = _own_poses(scene.robots, pairs, at, listed)
        puck_x, puck_y, radius, channel = gather(scene.pucks.rows, 4, 0, pairs.items[OTHER], at)
        dx, dy, touch = puck_x - x, puck_y - y, scene.robots.radius + radius
        gap, (x, y) = dx * dx + dy * dy, to_frame(dx, dy, cos, sin)
        touched = bits(gap < touch * touch) & listed
        seen = bits(gap < reach * reach) & listed & ~touched
        size = keep(thread.scratch.pucks, size, seen, own, (x, y, radius, channel))
        close += pack(patch.pucks.close.items, close, touched, (other, own))
    patch.pucks.close.size[0] = close
    return _end(thread.scratch.pucks, size)


@rule
def walls(thread: ThreadState, patch: Patch) -> int:
    scene, pairs, boxes, size, close = thread.scene, patch.walls.candidates, patch.boxes, 0, 0
    touch, reach, end = scene.robots.radius + scene.reach.step, scene.reach.walls, pairs.size[0]
    for at in lanes(0, end):
        listed, own, other = first_bits(end - start_of(at)), pairs.items[ROBOT, at], pairs.items[OTHER, at]
        x, y, cos, sin = _own_poses(scene.robots, pairs, at, listed)
        box = boxes[0, at], boxes[1, at], boxes[2, at], boxes[3, at], boxes[4, at], boxes[5, at]
        x, y = to_frame(x - box[X], y - box[Y], box[COS], box[SIN])
        cos, sin = to_frame(cos, sin, box[COS], box[SIN])
        gap, values = (
            least_gap_squared(box, x, y),
            (x, y, cos, sin, box[X], box[Y], box[HALF_LENGTH], box[HALF_THICKNESS]),
        )
        size = keep(thread.scratch.walls, size, bits(gap < reach * reach) & listed, own, values)
        close += pack(patch.walls.close.items, close, bits(gap < touch * touch) & listed, (other, own))
    patch.walls.close.size[0] = close
    return _end(thread.scratch.walls, size)

"""Finding the discs that a ray of any length may hit. Results never depend on it.

Discs are sorted along a path that winds through the arena, so each `LANES` in a row lie close together. They make a
bundle, which has a bounding box, and each `LANES` bundles have one in turn. A ray tests a block of boxes at a time.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hal.exact.maths import clamp
from hal.exact.rules import HALF, LANES, ZERO, Array, Value, choose, f32, floor, indices, lanes, padded, rule, zeros
from sim.compiler.simd import bits, least, pack, start_of
from sim.space import grid as grids
from sim.space.arena import Arena, to_frame
from sim.space.grid import Grid

_LEFT, _BOTTOM, _RIGHT, _TOP = range(4)
_EMPTY = 1e30


class Bundles(NamedTuple):
    margin: f32
    """The largest radius, and rounding."""
    width: f32
    strips_per_metre: f32
    along: Array
    """How far along the path each disc is."""
    path: Grid
    discs: Array
    """(4, discs): x, y, radius and kind, in the path's order. The last is repeated to fill its bundle."""
    inner: Array
    outer: Array
    """(4, boxes): of the centres in each bundle, and in each block of bundles."""
    found: Array
    found_outer: Array


def new_bundles(arena: Arena, count: int, radius: float) -> Bundles:
    strips = max(round(math.sqrt(count / LANES * arena.height / arena.width)), 1)
    cells, width = 6 * count + 1, padded(count)  # fine enough to sort a crowd
    inner, outer = zeros(4, padded(width // LANES)), zeros(4, padded(padded(width // LANES) // LANES))
    inner[:2], inner[2:], outer[:2], outer[2:] = _EMPTY, -_EMPTY, _EMPTY, -_EMPTY
    return Bundles(
        margin=f32(radius + arena.rounding),
        width=f32(arena.width),
        strips_per_metre=f32(strips / arena.height),
        along=zeros(width),
        path=grids.empty_grid(count, cells, 1, strips * arena.width / cells, arena.height),
        discs=zeros(4, width),
        inner=inner,
        outer=outer,
        found=zeros(inner.shape[1] + LANES, kind=np.uint32),
        found_outer=zeros(outer.shape[1] + LANES, kind=np.uint32),
    )


@rule
def bundle(bundles: Bundles, x: Array, y: Array, radius: Array, kind: Array) -> None:
    size, discs, inner = bundles.path.size, bundles.discs, bundles.inner
    for at in lanes(0, size):
        strip, across = floor(y[at] * bundles.strips_per_metre), clamp(x[at], ZERO, bundles.width)
        forwards = floor(strip * HALF) == strip * HALF
        bundles.along[at] = strip * bundles.width + choose(forwards, across, bundles.width - across)
    grids.sort(bundles.path, bundles.along, y)
    for place in range(discs.shape[1]):
        disc = bundles.path.points.ids[min(place, size - 1)]
        discs[0, place], discs[1, place], discs[2, place], discs[3, place] = x[disc], y[disc], radius[disc], kind[disc]
    for at in lanes(0, size):
        _enclose(inner, at, discs[0, at], discs[1, at], discs[0, at], discs[1, at])
    for at in lanes(0, inner.shape[1]):
        _enclose(bundles.outer, at, inner[_LEFT, at], inner[_BOTTOM, at], inner[_RIGHT, at], inner[_TOP, at])


@rule
def _enclose(boxes: Array, at: Any, left: Value, bottom: Value, right: Value, top: Value) -> None:
    box = start_of(at) // LANES
    boxes[_LEFT, box], boxes[_BOTTOM, box] = least(left), least(bottom)
    boxes[_RIGHT, box], boxes[_TOP, box] = -least(-right), -least(-top)


@rule
def _note_crossed(boxes: Array, at: Any, margin: Value, ray: tuple[Value, ...], found: Array, size: int) -> int:
    x, y, cos, sin, length = ray
    wide, high = (boxes[_RIGHT, at] - boxes[_LEFT, at]) * HALF, (boxes[_TOP, at] - boxes[_BOTTOM, at]) * HALF
    along, across = to_frame(boxes[_LEFT, at] + wide - x, boxes[_BOTTOM, at] + high - y, cos, sin)
    deep, broad = abs(cos) * wide + abs(sin) * high + margin, abs(sin) * wide + abs(cos) * high + margin
    chosen = bits((abs(across) <= broad) & (along + deep >= ZERO) & (along - deep <= length))
    return size + pack(found, size, chosen, indices(at))


@rule
def along_ray(bundles: Bundles, ray: tuple[Value, ...]) -> int:
    """Lists in `found` the bundles that a ray (x, y, cos, sin, length) may touch, and returns how many."""
    outer = size = 0
    for at in lanes(0, bundles.outer.shape[1]):
        outer = _note_crossed(bundles.outer, at, bundles.margin, ray, bundles.found_outer, outer)
    for entry in range(outer):
        start = int(bundles.found_outer[entry]) * LANES
        for at in lanes(start, start + 1):
            size = _note_crossed(bundles.inner, at, bundles.margin, ray, bundles.found, size)
    return size

"""Finding what is near a point, and lists of near pairs. Results never depend on either."""

import math
from typing import NamedTuple

import numpy as np

from hal.maths import clamp
from hal.rules import ZERO, Array, Value, f32, floor, lanes, padded, rule, zeros
from sim.arena import Arena
from sim.compiler.simd import append, bits, eight


class Grid(NamedTuple):
    """Points sorted by cell, row after row, as they were at the last `sort`."""

    size: int
    per_metre: f32
    columns: int
    rows: int
    starts: Array
    x: Array
    y: Array
    ids: Array
    cells: Array


class Pairs(NamedTuple):
    """A list of (robot, other), each pair in one integer. `size` counts on past the end, to say what is needed."""

    items: Array
    size: Array


def new_grid(arena: Arena, count: int, reach: float) -> Grid:
    """Cells are twice as wide as the usual search, which so takes in two rows."""
    size = max(
        2 * reach, math.sqrt(arena.width * arena.height / (4 * count + 256)), max(arena.width, arena.height) / 2048
    )
    columns, rows, width = math.ceil(arena.width / size), math.ceil(arena.height / size), padded(count + 8)
    starts, ids, cells = (zeros(length, kind=np.uint32) for length in (columns * rows + 2, width, width))
    return Grid(count, f32(1 / size), columns, rows, starts, zeros(width), zeros(width), ids, cells)


def new_pairs(room: int) -> Pairs:
    return Pairs(zeros(room + 8, kind=np.int64), zeros(1, kind=np.int64))


@rule
def room(pairs: Pairs) -> int:
    return len(pairs.items) - 8


@rule
def pair(robot: int, other: int) -> int:
    return robot << 32 | other


@rule
def unpair(both: int) -> tuple[int, int]:
    return both >> 32, both & 0xFFFFFFFF


@rule
def _line(grid: Grid, place: Value, lines: int) -> Value:
    return floor(clamp(place * grid.per_metre, ZERO, f32(lines - 1)))


@rule
def sort(grid: Grid, x: Array, y: Array) -> None:
    """A counting sort."""
    starts, cells = grid.starts, grid.cells
    for at in lanes(0, grid.size):
        cells[at] = _line(grid, y[at], grid.rows) * f32(grid.columns) + _line(grid, x[at], grid.columns)
    for cell in range(len(starts)):
        starts[cell] = 0
    for point in range(grid.size):
        starts[cells[point] + 2] += 1
    total = 0
    for cell in range(len(starts)):
        total += starts[cell]
        starts[cell] = total
    for point in range(grid.size):
        place = starts[cells[point] + 1]
        starts[cells[point] + 1] = place + 1
        grid.x[place], grid.y[place], grid.ids[place] = x[point], y[point], point


@rule
def search(grid: Grid, x: Value, y: Value, reach: Value, found: Pairs, size: int, robot: int) -> int:
    """Add (robot, place in the grid) to `found`, from `size` on, for each point within reach. Returns the new size."""
    left, right = int(_line(grid, x - reach, grid.columns)), int(_line(grid, x + reach, grid.columns))
    for row in range(int(_line(grid, y - reach, grid.rows)), int(_line(grid, y + reach, grid.rows)) + 1):
        place: Value = np.int64(grid.starts[row * grid.columns + left])
        end: Value = np.int64(grid.starts[row * grid.columns + right + 1])
        while True:  # once even if there is nothing, which is quicker than guessing wrong
            dx, dy = grid.x[eight(place)] - x, grid.y[eight(place)] - y
            near = bits(dx * dx + dy * dy <= reach * reach) & ((1 << min(end - place, 8)) - 1)
            size += append(found.items, min(size, room(found)), near, pair(robot, place))
            place += 8
            if place >= end:
                break
    return size


@rule
def identify(grid: Grid, found: Pairs, start: int, end: int, but_self: bool) -> int:
    """Turn the places that `search` found into ids, dropping a robot's pair with itself. Returns the new end."""
    if end > room(found):
        return end
    size = start
    for entry in range(start, end):
        robot, place = unpair(found.items[entry])
        found.items[size] = pair(robot, grid.ids[place])
        size += 0 if but_self and grid.ids[place] == robot else 1
    return size

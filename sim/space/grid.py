"""Finding what is near a point, and lists of near pairs. Results never depend on either."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hal.exact.maths import clamp
from hal.exact.rules import LANES, ZERO, Array, Value, Whole, as_float, f32, floor, indices, lanes, padded, rule, zeros
from sim.compiler.simd import bits, pack, start_of
from sim.space.arena import Arena

OTHER, ROBOT = range(2)
NOBODY = -1
_IN_A_CELL = 3  # points, on average, beyond which columns are made narrower

Query: TypeAlias = tuple[int, Value, Value, Value, int]
"""A robot, a circle's x, y and radius, and the first of the ids up to the robot's own to leave out, or `NOBODY`."""


class Points(NamedTuple):
    x: Array
    y: Array
    ids: Array


class Grid(NamedTuple):
    """Points sorted by cell, row after row, as they were at the last `sort`."""

    size: int
    columns_per_metre: f32
    rows_per_metre: f32
    columns: int
    rows: int
    starts: Array
    points: Points
    cells: Array


class Pairs(NamedTuple):
    """A list with the rows `ROBOT` and `OTHER`. `size` counts on past the end, to say what is needed."""

    items: Array
    size: Array


def empty_grid(count: int, columns: int, rows: int, column_width: float, row_height: float) -> Grid:
    width = padded(count) + LANES
    return Grid(
        size=count,
        columns_per_metre=f32(1 / column_width),
        rows_per_metre=f32(1 / row_height),
        columns=columns,
        rows=rows,
        starts=zeros(columns * (rows + 1) + 3, kind=np.uint32),
        points=Points(zeros(width), zeros(width), zeros(width, kind=np.uint32)),
        cells=zeros(width, kind=np.uint32),
    )


def new_grid(arena: Arena, count: int, reach: float) -> Grid:
    """Rows are at least twice as high as the usual search, which so lies within two of them."""
    each, least = arena.width * arena.height / (count + 64), max(arena.width, arena.height) / 2048
    high = max(2.001 * reach + 4 * arena.rounding, math.sqrt(each / 4), least)
    wide = max(min(high, _IN_A_CELL * each / high), least)
    return empty_grid(count, math.ceil(arena.width / wide), math.ceil(arena.height / high), wide, high)


def packable(rows: int, size: int, kind: type = f32) -> Array:
    """Rows to `pack` up to `size` things into. A block that is stored across two pages of memory takes twenty times as
    long, so no page ends within the first few blocks of a row."""
    return zeros(rows, (-(-(size + LANES) // 128) | 1) * 128, kind=kind, align=512)


def new_pairs(capacity: int) -> Pairs:
    return Pairs(packable(2, capacity, np.uint32), zeros(1, kind=np.int64))


@rule
def capacity(pairs: Pairs) -> int:
    return int(pairs.items.shape[1] - LANES)


@rule
def pair_at(pairs: Pairs, entry: int) -> tuple[Whole, Whole]:
    return np.int64(pairs.items[ROBOT, entry]), np.int64(pairs.items[OTHER, entry])


@rule
def put_pair(pairs: Pairs, entry: int, robot: int, other: int) -> None:
    pairs.items[ROBOT, entry], pairs.items[OTHER, entry] = robot, other


@rule
def first_bits(count: Value) -> Value:
    """A bit for each of a block's first lanes."""
    return (1 << min(count, LANES)) - 1


@rule
def listed(pairs: Pairs, at: Any) -> Value:
    """Which lanes of a block are entries. The rest name things that exist, but mean nothing."""
    return as_float(indices(at) - pairs.size[0]) < ZERO


@rule
def add_pairs(found: Pairs, size: int, chosen: int, robot: int, others: Whole) -> int:
    """Pair a robot with the chosen lanes, and return the new size."""
    end = min(size, capacity(found))
    for at in lanes(end, end + 1):
        found.items[ROBOT, at] = robot
    return size + pack(found.items, end, chosen, (others,))


@rule
def _line(place: Value, per_metre: Value, lines: int) -> Value:
    return floor(clamp(place * per_metre, ZERO, f32(lines - 1)))


@rule
def cell_at(grid: Any, x: Value, y: Value) -> Value:
    """For a `Grid`, or the walls' own."""
    row, column = _line(y, grid.rows_per_metre, grid.rows), _line(x, grid.columns_per_metre, grid.columns)
    return row * f32(grid.columns) + column


@rule
def sort(grid: Grid, x: Array, y: Array) -> None:
    """A counting sort."""
    starts, cells, points = grid.starts, grid.cells, grid.points
    for at in lanes(0, grid.size):
        cells[at] = cell_at(grid, x[at], y[at])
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
        points.x[place], points.y[place], points.ids[place] = x[point], y[point], point


@rule
def scan(points: Points, start: int, end: int, query: Query, found: Pairs, size: int) -> int:
    """Pair the query's robot with those of some points that are in its circle, in order. Returns the new size."""
    robot, x, y, reach, left_out = query
    for at in lanes(start, max(end, start + 1)):  # once even if there is nothing, which is quicker than guessing wrong
        dx, dy, ids = points.x[at] - x, points.y[at] - y, points.ids[at]
        near = dx * dx + dy * dy <= reach * reach
        if left_out != NOBODY:
            near = near & ((as_float(ids) < f32(left_out)) | (as_float(ids) > f32(robot)))
        size = add_pairs(found, size, bits(near) & first_bits(end - start_of(at)), robot, ids)
    return size


@rule
def _scan_cells(grid: Grid, first: Whole, last: Whole, query: Query, found: Pairs, size: int) -> int:
    return scan(grid.points, int(grid.starts[first]), int(grid.starts[last + 1]), query, found, size)


@rule
def scan_two_rows(grid: Grid, left: Whole, right: Whole, query: Query, found: Pairs, size: int) -> int:
    """`search` within the grid's usual reach, given the cells at the bottom corners of the square around the circle."""
    size = _scan_cells(grid, left, right, query, found, size)
    return _scan_cells(grid, left + grid.columns, right + grid.columns, query, found, size)


@rule
def search(grid: Grid, query: Query, found: Pairs, size: int) -> int:
    """`scan` the cells under a circle of any size."""
    _, x, y, reach, _ = query
    left, right = int(cell_at(grid, x - reach, y - reach)), int(cell_at(grid, x + reach, y - reach))
    top = int(cell_at(grid, x - reach, y + reach))
    while left <= top:
        size = _scan_cells(grid, left, right, query, found, size)
        left, right = left + grid.columns, right + grid.columns
    return size

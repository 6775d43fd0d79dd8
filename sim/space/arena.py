"""The arena: a rectangle with its origin at the bottom left, and what is solid in it.

To the kernels, everything solid is a row of `Arena.boxes`: an oriented box, or a round post. Only the rules here know
which is which.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from hal.exact.rules import (
    HALF,
    LANES,
    ONE,
    TWO,
    ZERO,
    Array,
    Value,
    anywhere,
    choose,
    f32,
    greater,
    lesser,
    rule,
    sqrt,
)
from sim.compiler.simd import gather
from sim.space.zones import Picture, Ring, Zone, Zones, corners, new_zones

X, Y, COS, SIN, HALF_LENGTH, HALF_THICKNESS = range(6)
"""A post has minus its radius in both of the last two."""
_BORDER = 1.0  # m thick, outside the rectangle
_MOST_CELLS, _MOST_TRIES, _TRIES_AT_ONCE = 2**20, 2**24, 2**15
_PARALLEL = f32(1e-5)  # radians


class Wall(NamedTuple):
    """A bar whose middle line runs between two points."""

    x1: float
    y1: float
    x2: float
    y2: float
    thickness: float


@dataclass(frozen=True)
class Arena:
    width: float
    height: float
    walls: tuple[Wall, ...] = ()
    posts: tuple[tuple[float, ...], ...] = ()
    """Each x, y and radius."""
    outline: tuple[Ring, ...] = ()
    """If there are any rings, the floor is only what is inside an odd number of them."""
    zones: tuple[Zone, ...] = ()
    grey: float = 1.0
    """Of the bare floor, unless there is a picture of it."""
    picture: Picture | None = None

    def zone_table(self) -> Zones:
        """The zones, in order, as `in_zone` and `floor_grey` take them."""
        greys = self.picture.greys if self.picture else np.full((1, 1), self.grey)
        return new_zones(self.zones, greys, self.width, self.height)

    def boxes(self) -> Array:
        """With the columns `X` to `HALF_THICKNESS`: the border's four sides, the walls, the outline and the posts."""
        border = corners((-_BORDER / 2, -_BORDER / 2, self.width + _BORDER / 2, self.height + _BORDER / 2))
        edges = [wall for ring in self.outline for wall in _sides(ring, 0)]
        x1, y1, x2, y2, thickness = np.array([*_sides(border, _BORDER), *self.walls, *edges], float).T
        length = np.hypot(x2 - x1, y2 - y1)
        seal = np.where(thickness < self.rounding, self.rounding, 0)  # or a ray could slip between two that meet
        middle, along = ((x1 + x2) / 2, (y1 + y2) / 2), ((x2 - x1) / length, (y2 - y1) / length)
        bars = np.stack([*middle, *along, length / 2 + seal, thickness / 2 + seal], axis=1)
        return np.vstack([bars, *((x, y, 1, 0, -radius, -radius) for x, y, radius in self.posts)]).astype(f32)

    @property
    def rounding(self) -> float:
        """More than float32 can misplace anything here, m."""
        return 2e-6 * (max(self.width, self.height) + _BORDER)


def _sides(ring: Ring, thickness: float) -> list[Wall]:
    return [Wall(*a, *b, thickness) for a, b in zip(ring, ring[1:] + ring[:1], strict=True) if a != b]


class Walls(NamedTuple):
    """The walls, with a grid whose every cell lists those within `reach` of it."""

    boxes: Array
    starts: Array
    listed: Array
    columns_per_metre: f32
    rows_per_metre: f32
    columns: int
    rows: int
    reach: f32


@lru_cache(maxsize=2)
def index_walls(arena: Arena, reach: float) -> Walls:
    """Each wall is tried against the cells of its bounding box. Cells are made larger until those are few enough."""
    size = max(reach / 4, math.sqrt(arena.width * arena.height / _MOST_CELLS), max(arena.width, arena.height) / 2**12)
    x, y, cos, sin, along, across = (boxes := arena.boxes()).T.astype(float)
    middle = np.array([x, y])
    half = np.array([abs(cos * along) + abs(sin * across), abs(sin * along) + abs(cos * across)])
    while True:
        columns, rows = math.ceil(arena.width / size), math.ceil(arena.height / size)
        near = reach + 0.71 * size + arena.rounding  # to the centre of a cell
        low = ((middle - half - near) / size).astype(int).clip(0)
        wide, high = (np.minimum(((middle + half + near) / size).astype(int) + 1, [[columns], [rows]]) - low).clip(0)
        if (ends := np.cumsum(wide * high))[-1] <= _MOST_TRIES:
            break
        size *= 1.5
    found = []
    for first in range(0, ends[-1], _TRIES_AT_ONCE):
        tries = np.arange(first, min(first + _TRIES_AT_ONCE, ends[-1]))
        wall = np.searchsorted(ends, tries, "right")
        row, column = np.divmod(ends[wall] - 1 - tries, wide[wall]) + low[::-1, wall]
        centres = ((column + 0.5) * size).astype(f32), ((row + 0.5) * size).astype(f32)
        found.append(((row * columns + column) * 2**32 + wall)[gap_squared(boxes.T[:, wall], *centres) < near**2])
    entries = np.sort(np.concatenate(found))  # by cell, and then by wall
    starts = np.concatenate([[0], np.bincount(entries // 2**32, minlength=rows * columns).cumsum()])
    return Walls(
        boxes=boxes,
        starts=starts.astype(np.uint32),
        listed=np.pad(entries % 2**32, (0, LANES)).astype(np.uint32),
        columns_per_metre=f32(1 / size),
        rows_per_metre=f32(1 / size),
        columns=columns,
        rows=rows,
        reach=f32(reach),
    )


def are_clear(walls: Walls, x: Array, y: Array, radius: float) -> Array:
    """For many points at once, whether a disc there touches no wall. The radius is within the index's reach."""
    column = np.clip((x * walls.columns_per_metre).astype(int), 0, walls.columns - 1)
    cell = np.clip((y * walls.rows_per_metre).astype(int), 0, walls.rows - 1) * walls.columns + column
    entry, end, clear = walls.starts[cell], walls.starts[cell + 1], np.ones(len(x), bool)
    while (left := np.flatnonzero(clear & (entry < end))).size:
        clear[left] = gap_squared(walls.boxes[walls.listed[entry[left]]].T, x[left], y[left]) >= f32(radius) ** 2
        entry += 1
    return clear


@rule
def gather_boxes(boxes: Array, numbers: Array, at: Any) -> tuple[Value, ...]:
    """The columns of the walls that a block of `numbers` names. Compiled only."""
    return gather(boxes, 6, 0, numbers, at) + gather(boxes, 6, 2, numbers, at)[2:]


@rule
def to_frame(x: Value, y: Value, cos: Value, sin: Value) -> tuple[Value, Value]:
    """A vector as it is seen by something that faces along (cos, sin)."""
    return x * cos + y * sin, y * cos - x * sin


@rule
def gap_squared(box: Value, x: Value, y: Value) -> Value:
    """The squared distance from a point to a wall. Inside it is negative, and always grows on the way out."""
    dx, dy = x - box[X], y - box[Y]
    along, across = to_frame(dx, dy, box[COS], box[SIN])
    along, across = abs(along) - box[HALF_LENGTH], abs(across) - box[HALF_THICKNESS]
    beyond, beside = greater(along, ZERO), greater(across, ZERO)
    to_box = beyond * beyond + beside * beside + lesser(greater(along, across), ZERO)
    if anywhere(box[HALF_LENGTH] < ZERO):
        to_post = sqrt(dx * dx + dy * dy) + box[HALF_LENGTH]
        return choose(box[HALF_LENGTH] < ZERO, to_post * abs(to_post), to_box)
    return to_box


@rule
def away_from(box: Value, x: Value, y: Value) -> tuple[Value, Value, Value]:
    """A point's distance from a wall, negative inside it, and the unit vector in which that grows fastest."""
    x, y = to_frame(x - box[X], y - box[Y], box[COS], box[SIN])
    along, across = abs(x) - greater(box[HALF_LENGTH], ZERO), abs(y) - greater(box[HALF_THICKNESS], ZERO)
    off_corner, off_end = (along > ZERO) & (across > ZERO), along > across
    to_corner = choose(off_corner, sqrt(along * along + across * across), ONE)
    distance = choose(off_corner, to_corner, choose(off_end, along, across))
    along = choose(off_corner, along / to_corner, choose(off_end, ONE, ZERO))
    across = choose(off_corner, across / to_corner, choose(off_end, ZERO, ONE))
    x, y = to_frame(choose(x < ZERO, -along, along), choose(y < ZERO, -across, across), box[COS], -box[SIN])
    return distance + lesser(box[HALF_LENGTH], ZERO), x, y


@rule
def _through_slab(half: Value, slack: Value, x: Value, dx: Value) -> tuple[Value, Value]:
    """A line along a face hits it, give or take rounding, so that none passes along the joint of two walls."""
    half = choose(abs(dx) < _PARALLEL, half + slack, half)
    one, other = (-half - x) / dx, (half - x) / dx
    return lesser(one, other), greater(one, other)


@rule
def _through_post(box: Value, x: Value, y: Value, dx: Value, dy: Value) -> tuple[Value, Value]:
    step, aside = dx * dx + dy * dy, x * dy - y * dx
    room = box[HALF_LENGTH] * box[HALF_LENGTH] * step - aside * aside
    middle, half = -(x * dx + y * dy) / step, choose(room < ZERO, -ONE, sqrt(abs(room)) / step)
    return middle - half, middle + half


@rule
def through_box(box: Value, x: Value, y: Value, dx: Value, dy: Value) -> tuple[Value, Value]:
    """After how many steps of (dx, dy) from (x, y), in a wall's frame, a line enters it and leaves it.

    The line misses unless the first is at most the second.
    """
    slack = f32(4e-7) * (abs(box[X]) + abs(box[Y]) + box[HALF_LENGTH] + box[HALF_THICKNESS])
    back, front = _through_slab(box[HALF_LENGTH], slack, x, dx)
    right, left = _through_slab(box[HALF_THICKNESS], slack, y, dy)
    enters, leaves, is_post = greater(back, right), lesser(front, left), box[HALF_LENGTH] < ZERO
    if anywhere(is_post):
        near, far = _through_post(box, x, y, dx, dy)
        return choose(is_post, near, enters), choose(is_post, far, leaves)
    return enters, leaves


@rule
def _to_face(half: Value, width: Value, x: Value, y: Value, dx: Value, dy: Value, nearest: Value) -> Value:
    """Of a slab's two faces at x = ±half, only the nearer can be hit from outside."""
    gap, closing = abs(x) - half, choose(x < ZERO, dx, -dx)
    distance = gap / closing
    hit = (gap >= ZERO) & (closing > ZERO) & (abs(y + distance * dy) <= width) & (distance < nearest)
    return choose(hit, distance, nearest)


@rule
def least_gap_squared(box: Value, x: Value, y: Value) -> Value:
    """A quick lower bound on the squared distance to a wall from a point in its frame. It takes a post for a square."""
    beyond, beside = greater(abs(x) - abs(box[HALF_LENGTH]), ZERO), greater(abs(y) - abs(box[HALF_THICKNESS]), ZERO)
    return beyond * beyond + beside * beside


@rule
def faces_an_end(box: Array, rounding: Value, x: Value) -> Value:
    """Whether a ray from this x, in one wall's frame, could hit an end of it. One of no thickness has none."""
    return abs(x) >= choose(box[HALF_THICKNESS] > TWO * rounding, box[HALF_LENGTH], f32(np.inf))


@rule
def ray_to_wall(
    box: Array, rounding: Value, ray: tuple[Value, Value, Value, Value], ends: bool, nearest: Value
) -> Value:
    """How far a ray (x, y, cosine, sine) in one wall's frame goes, if that is less than `nearest`.

    It starts outside the wall, so this takes one division where `through_box` takes four. `ends` is `faces_an_end`.
    """
    x, y, dx, dy = ray
    if box[HALF_LENGTH] < ZERO:
        enters, leaves = _through_post(box, x, y, dx, dy)
        return choose((enters <= leaves) & (enters >= ZERO) & (enters < nearest), enters, nearest)
    nearest = _to_face(box[HALF_THICKNESS], box[HALF_LENGTH] + rounding, y, x, dy, dx, nearest)
    if ends:
        nearest = _to_face(box[HALF_LENGTH], box[HALF_THICKNESS] + rounding, x, y, dx, dy, nearest)
    return nearest


@rule
def crosses(box: Array, x: Value, y: Value, dx: Value, dy: Value) -> Value:
    """Whether the segment from (x, y) to (x + dx, y + dy) touches a wall."""
    x, y = to_frame(x - box[X], y - box[Y], box[COS], box[SIN])
    dx, dy = to_frame(dx, dy, box[COS], box[SIN])
    enters, leaves = through_box(box, x, y, dx, dy)
    return (enters <= leaves) & (leaves >= ZERO) & (enters <= f32(1))


@rule
def listed_near(walls: Walls, x: Value, y: Value) -> range:
    """The entries of `walls.listed` that hold every wall within reach of a point."""
    column = min(max(int(x * walls.columns_per_metre), 0), walls.columns - 1)
    cell = min(max(int(y * walls.rows_per_metre), 0), walls.rows - 1) * walls.columns + column
    return range(np.int64(walls.starts[cell]), np.int64(walls.starts[cell + 1]))


@rule
def is_clear(walls: Walls, x: Value, y: Value, radius: Value) -> bool:
    for entry in listed_near(walls, x, y):
        if gap_squared(walls.boxes[walls.listed[entry]], x, y) < radius * radius:
            return False
    return True


@rule
def in_sight(walls: Walls, x: Value, y: Value, dx: Value, dy: Value) -> bool:
    """Whether no wall lies on a segment. It looks in cells along the way, each of which answers for a stretch."""
    stops = int(sqrt(dx * dx + dy * dy) * HALF / walls.reach) + 1
    for stop in range(stops):
        share = (f32(stop) + HALF) / f32(stops)
        for entry in listed_near(walls, x + share * dx, y + share * dy):
            if crosses(walls.boxes[walls.listed[entry]], x, y, dx, dy):
                return False
    return True

"""Where robots start."""

import math
from typing import NamedTuple

import numpy as np

from hal.exact import rng
from hal.exact.rules import Array, f32
from sim.space.arena import Arena, are_clear, index_walls
from sim.space.rooms import Geometry, contains, floor_of
from sim.space.zones import Region

_SITES_PER_ROBOT = 16
_MOST_SITES = 2**23
_LARGE_SWARM = 1000
"""Its robots are numbered row by row, so that neighbours on the floor start as neighbours in memory."""


def first_misplaced(arena: Arena, radius: float, poses: Array) -> tuple[int, str] | None:
    """The first of these poses (x, y, heading) that a robot cannot take, and why."""
    x, y = poses[:, :2].astype(f32).T
    outside = (x < 0) | (x > arena.width) | (y < 0) | (y > arena.height)
    for wrong, why in (
        (outside, "outside the arena"),
        (~contains(floor_of(arena), x, y), "outside the arena's floor"),
        (~are_clear(index_walls(arena, 4 * radius), x, y, radius), "on a wall"),
        (_neighbours(poses, poses, 2 * radius) > 1, "on another robot"),
    ):
        if wrong.any():
            return int(wrong.argmax()), why
    return None


def _neighbours(points: Array, others: Array, distance: float) -> Array:
    """For each point, how many of the others are nearer than `distance`."""

    def cell(places: Array) -> Array:
        column, row = np.floor(places[:, :2] / distance).astype(np.int64).T
        return np.asarray(row * 2**24 + column)

    order = np.argsort(cell(others))
    others, cells, count = others[order], cell(others)[order], np.zeros(len(points), int)
    own = cell(points)
    for row in (-(2**24), 0, 2**24):
        entry, end = np.searchsorted(cells, own + row - 1), np.searchsorted(cells, own + row + 2)
        while (left := np.flatnonzero((entry < end) & (count < 2))).size:
            count[left] += np.hypot(*(points[left, :2] - others[entry[left], :2]).T) < distance
            entry += 1
    return count


class Sites(NamedTuple):
    """The free points of a lattice, from which each seed draws one for each of the `robots`."""

    robots: int
    places: Array
    """(free points, 2)."""
    numbers: Array
    """Theirs among all its `points`, each of which has its own random numbers."""
    points: int

    def draw(self, seed: int) -> Array:
        """A pose for each robot."""
        if not self.robots:
            return np.zeros((0, 3))
        lots, turns = np.random.Philox(rng.stream(seed, 0, rng.START)).random_raw((2, self.points))
        lots = lots[self.numbers] / 2.0**64
        lowest = np.flatnonzero(lots <= np.partition(lots, self.robots - 1)[self.robots - 1])
        drawn = lowest[np.argsort(lots[lowest], kind="stable")[: self.robots]]
        drawn = np.sort(drawn) if self.robots > _LARGE_SWARM else drawn
        return np.column_stack([self.places[drawn], (2 * (turns[self.numbers[drawn]] / 2.0**64) - 1) * np.pi])


def free_sites(arena: Arena, radius: float, region: Region, within: Geometry, taken: Array, count: int) -> Sites:
    """For `count` robots in a region and `within` a shape, clear of walls and of those `taken`, or as many as fit.

    The lattice is hexagonal, and gets finer until they fit or the robots touch. Throwing them in one by one would jam
    with the floor only half covered.
    """
    left, bottom = max(region[0], radius + arena.rounding), max(region[1], radius + arena.rounding)
    width = min(region[2], arena.width - radius - arena.rounding) - left
    height = min(region[3], arena.height - radius - arena.rounding) - bottom
    if count <= 0 or width < 0 or height < 0:
        return Sites(robots=0, places=np.zeros((0, 2)), numbers=np.zeros(0, int), points=0)
    touching = 2 * radius + 2 * arena.rounding
    spacing = max(math.sqrt(width * height / (_SITES_PER_ROBOT * count + 4096)), touching)
    walls = index_walls(arena, 4 * radius)
    while True:
        row, column = np.mgrid[: int(height / spacing / 0.867) + 1, : int(width / spacing) + 1].reshape(2, -1)
        x, y = left + (column + row % 2 / 2) * spacing, bottom + row * spacing * 0.867
        places = np.stack([x, y], axis=1)
        free = (x <= left + width) & are_clear(walls, x.astype(f32), y.astype(f32), radius)
        free = np.flatnonzero(free & contains(within, x, y) & (_neighbours(places, taken, touching) == 0))
        if len(free) >= count or spacing == touching or len(places) > _MOST_SITES:
            return Sites(robots=min(count, len(free)), places=places[free], numbers=free, points=len(places))
        spacing = max(spacing / 2, touching)

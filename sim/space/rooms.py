"""Which parts of the floor are connected, for a robot of some radius. Shapely does the geometry.

A room is a connected set of places for a robot's centre. Rooms only say which side of a wall a place is on: whether it
is clear of the wall is for `arena.are_clear`, and an obstacle that stands alone is left out, as it seals nothing off.
"""

from copy import copy
from functools import lru_cache
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
import shapely

from hal.exact.rules import Array
from sim.space.areas import Area
from sim.space.arena import Arena
from sim.space.zones import Zone

Geometry: TypeAlias = Any
"""A Shapely geometry."""
_CORNERS_AT_ONCE = 2000


def shape_of(zone: Zone) -> Geometry:
    return (
        shapely.Point(zone.circle[:2]).buffer(zone.circle[2], quad_segs=64)
        if zone.circle
        else shapely.Polygon(zone.polygon)
    )


def rings_of(shape: Geometry) -> Area:
    return tuple(tuple(ring.coords[:-1]) for ring in shapely.get_rings(shapely.get_parts(shape)))


@lru_cache(maxsize=2)
def obstacles(arena: Arena) -> Array:
    """The shapes of the walls, and then of the posts."""
    walls, posts = np.reshape(arena.walls, (-1, 5)), np.reshape(arena.posts, (-1, 3))
    lines = shapely.linestrings(walls[:, :4].reshape(-1, 2, 2))
    bars = shapely.buffer(lines, np.maximum(walls[:, 4] / 2, arena.rounding), cap_style="flat")
    return np.concatenate([bars, shapely.buffer(shapely.points(posts[:, :2]), posts[:, 2], quad_segs=32)])


@lru_cache(maxsize=2)
def floor_of(arena: Arena) -> Geometry:
    """What is inside the border and the outline."""
    whole = shapely.box(0, 0, arena.width, arena.height)
    if not arena.outline:
        return whole
    return whole & shapely.build_area(shapely.MultiLineString([(*ring, ring[0]) for ring in arena.outline]))


@lru_cache(maxsize=2)
def is_tangled(arena: Arena, radius: float, most_pairs: int) -> bool:
    """Whether more pairs of solid things than this are close together, going by their bounding boxes.

    The work of finding the rooms grows with that number.
    """
    padded = shapely.bounds(obstacles(arena)) + radius * np.array([-1, -1, 1, 1])
    sides = np.reshape([(*ring[at - 1], *ring[at]) for ring in arena.outline for at in range(len(ring))], (-1, 4))
    tree = shapely.STRtree(boxes := shapely.box(*np.vstack([padded, sides]).T))
    batches = (boxes[at : at + 64] for at in range(0, len(boxes), 64))
    return any(count > 2 * most_pairs for count in accumulate(tree.query(b).shape[1] - len(b) for b in batches))


@lru_cache(maxsize=2)
def rooms(arena: Arena, radius: float) -> Array:
    """The shapes of the rooms, the largest first."""
    floor, solid, radius = floor_of(arena), obstacles(arena), max(radius - arena.rounding, radius / 2)
    shapely.prepare(edge := floor.boundary)
    near = shapely.STRtree(solid).query(solid, "dwithin", 2 * radius)[0]
    joined = (np.bincount(near, minlength=len(solid)) > 1) | shapely.dwithin(edge, solid, 2 * radius)
    barred = shapely.disjoint_subset_union_all(
        shapely.simplify(shapely.buffer(solid[joined], radius), radius / 250, preserve_topology=False)
    )
    found = shapely.get_parts(floor.buffer(-radius, quad_segs=8) - barred)
    found = found[~shapely.is_empty(found)]
    return np.asarray(found[np.argsort(-shapely.area(found), kind="stable")])


def occupied(arena: Arena, radius: float, poses: Array) -> tuple[int, ...]:
    """The numbers of the rooms that hold a robot."""
    held, _ = shapely.STRtree(shapely.points(poses[:, :2])).query(rooms(arena, radius), "dwithin", radius / 2)
    return tuple(np.unique(held).tolist())


@lru_cache(maxsize=64)
def within_reach(arena: Arena, radius: float, held: tuple[int, ...], other: float) -> Geometry:
    """Where a disc of the `other` radius can be touched by robots in these rooms."""
    reach = 0.98 * (radius + other)  # Shapely's curves are good to 1%, and none may reach through a thin wall
    grown = [_grown_room(room, reach) for room in rooms(arena, radius)[list(held)]]
    return shapely.disjoint_subset_union_all(grown) & floor_of(arena)


def _grown_room(room: Geometry, distance: float) -> Geometry:
    """Its small holes shrink one by one, which takes a fraction of the time."""
    holes = shapely.get_rings(room)[1:]
    small = shapely.get_num_coordinates(holes) < _CORNERS_AT_ONCE
    shrunk = shapely.get_parts(shapely.buffer(shapely.polygons(holes[small]), -distance))
    return _grown(shapely.Polygon(room.exterior, list(holes[~small])), distance) - shapely.MultiPolygon(list(shrunk))


def _grown(shape: Geometry, distance: float) -> Geometry:
    """A buffer takes time with the square of a shape's corners, so a large shape is grown half by half."""
    left, bottom, right, top = shape.bounds
    if shapely.get_num_coordinates(shape) <= _CORNERS_AT_ONCE or max(right - left, top - bottom) < 8 * distance:
        return shape.buffer(distance, quad_segs=8)
    x, y = ((left + right) / 2, top) if right - left > top - bottom else (right, (bottom + top) / 2)
    half = shapely.box(left - distance, bottom - distance, x, y)
    return _grown(shape & half, distance) | _grown(shape - half, distance)


def contains(shape: Geometry, x: Array, y: Array) -> Array:
    shapely.prepare(shape := copy(shape))  # threads may share a shape, but not a prepared one
    return np.asarray(shapely.intersects_xy(shape, x, y))

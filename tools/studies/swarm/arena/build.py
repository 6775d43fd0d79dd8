"""From settings to an arena, the robots' first poses and the places where pucks may appear."""

import logging
from collections.abc import Callable
from functools import lru_cache
from itertools import product
from pathlib import Path

import numpy as np
import shapely

from hal.errors import UserError
from hal.exact.rules import Array, f32
from sim.space.areas import Area
from sim.space.arena import Arena, Wall, are_clear, index_walls
from sim.space.contours import MAX_RINGS, border_length, trace
from sim.space.placement import first_misplaced, free_sites
from sim.space.rooms import (
    Geometry,
    contains,
    floor_of,
    is_tangled,
    obstacles,
    occupied,
    rings_of,
    rooms,
    shape_of,
    within_reach,
)
from sim.space.zones import Picture, Region, Zone, corners
from tools.studies.swarm.arena import maps
from tools.studies.swarm.arena.settings import MAX_WALLS, ArenaSettings, Place, RobotSettings, ZoneSettings

_LONGEST_BORDER = 400_000  # pixels
_MOST_CLOSE_PAIRS = 400_000  # each that crosses takes about 4 kB
_MUCH = 0.05  # of the floor


def _zone(name: str, zone: ZoneSettings) -> Zone:
    if zone.circle:
        x, y, radius = zone.circle
        return Zone(name, circle=(x, y, radius), grey=zone.grey)
    polygon = corners(zone.box) if zone.box else tuple((x, y) for x, y in zone.polygon or ())
    return Zone(name, polygon=polygon, grey=zone.grey)


@lru_cache(maxsize=2)
def _traced(pixels: bytes, columns: int, width: float) -> Area:
    return trace(np.frombuffer(pixels, bool).reshape(-1, columns), width / columns)


def _outline(settings: ArenaSettings) -> Area:
    if not settings.image:
        return (tuple((x, y) for x, y in settings.outline),) if settings.outline else ()
    is_floor = maps.read_floor(Path(settings.image))
    if border_length(is_floor) <= _LONGEST_BORDER:
        rings = _traced(is_floor.tobytes(), is_floor.shape[1], settings.width)
        if 0 < sum(map(len, rings)) <= MAX_WALLS:
            return rings
    raise UserError(
        f"{settings.image} has more detail than the limit of {_LONGEST_BORDER:,} pixels of edge, in {MAX_RINGS:,} "
        f"separate shapes and {MAX_WALLS:,} walls: clean up its speckles, or scale it down."
    )


def build_arena(settings: ArenaSettings, zones: dict[str, ZoneSettings]) -> Arena:
    across, up = (np.arange(settings.tiles) * side / settings.tiles for side in (settings.width, settings.height))
    shifts, walls = list(product(across, up)), settings.walls
    return Arena(
        width=settings.width,
        height=settings.height,
        walls=tuple(Wall(x1 + x, y1 + y, x2 + x, y2 + y, thick) for x, y in shifts for x1, y1, x2, y2, thick in walls),
        posts=tuple((x1 + x, y1 + y, radius) for x, y in shifts for x1, y1, radius in settings.posts),
        outline=_outline(settings),
        zones=tuple(_zone(name, zone) for name, zone in zones.items()),
        grey=settings.grey,
        picture=Picture(maps.read_greys(Path(settings.floor_image))) if settings.floor_image else None,
    )


def first_outside(settings: ArenaSettings, zones: dict[str, ZoneSettings]) -> str | None:
    """The key of the first wall, post or zone that lies wholly outside the arena's rectangle."""
    bare = Arena(
        settings.width, settings.height, tuple(map(Wall._make, settings.walls)), tuple(map(tuple, settings.posts))
    )
    keys = [f"arena.{kind}[{at}]" for kind in ("walls", "posts") for at in range(len(getattr(settings, kind)))]
    keys += [f"zones.{name}" for name in zones]
    shapes = [*obstacles(bare), *(shape_of(_zone(name, zone)) for name, zone in zones.items())]
    outside = shapely.disjoint(shapely.box(0, 0, settings.width, settings.height), shapes)
    return keys[outside.argmax()] if outside.any() else None


def _narrowed(floor: Geometry, place: Place | None, arena: Arena) -> tuple[Region, Geometry]:
    """The rectangle in which to draw places, and the part of `floor` in which they may fall."""
    if isinstance(place, str):
        floor &= shape_of(next(zone for zone in arena.zones if zone.name == place))
    left, bottom, right, top = place if isinstance(place, list) else np.nan_to_num(floor.bounds).tolist()
    return (left, bottom, right, top), floor


def _listed_poses(robots: RobotSettings, radius: float, arena: Arena) -> Array:
    listed: list[tuple[float, float, float, int]] = []
    for number, group in enumerate(robots.start):
        for member in range(min(group.count, robots.count - len(listed))):
            column, row = divmod(member, group.per_column)
            listed.append((group.x + column * group.spacing, group.y - row * group.spacing, group.heading, number))
    given = np.array(listed).reshape(-1, 4)[:, :3]
    if misplaced := first_misplaced(arena, radius, given):
        robot, where = misplaced
        raise UserError(
            f"robots.start[{listed[robot][3]}] puts robot {robot} {where}, "
            f"at ({given[robot, 0]:g}, {given[robot, 1]:g}): "
            "move it, or set robots.start = [] to start at random."
        )
    return given


def start_poses(robots: RobotSettings, radius: float, arena: Arena, in_any_room: bool) -> Callable[[int], Array]:
    """What gives the robots' first poses for a seed."""
    if not in_any_room and is_tangled(arena, radius, _MOST_CLOSE_PAIRS):
        raise UserError(
            f"The arena's walls, posts and outline are more tangled than the limit of {_MOST_CLOSE_PAIRS:,} pairs "
            "that cross or come close: remove some, or join them."
        )
    given, floor = _listed_poses(robots, radius, arena), floor_of(arena)
    if robots.region or in_any_room:
        region, floor = _narrowed(floor, robots.region, arena)
    else:
        floor = next(iter(rooms(arena, radius)), shapely.Polygon())
        region, _ = _narrowed(floor.envelope.buffer(radius, join_style="mitre"), None, arena)
    sites = free_sites(arena, radius, region, floor, given, robots.count - len(given))
    if len(given) + sites.robots < robots.count:
        raise UserError(
            f"robots.count is {robots.count:,}, but only {len(given) + sites.robots:,} fit: "
            f"lower it, or enlarge {'robots.region' if robots.region else 'the arena'}."
        )
    return lambda seed: np.concatenate([given, sites.draw(seed)])


def warn_if_sealed(arena: Arena, radius: float, poses: Array) -> None:
    sealed = np.delete(areas := shapely.area(rooms(arena, radius)), occupied(arena, radius, poses)).sum()
    if sealed > _MUCH * areas.sum():
        text = "%.0f%% of the floor is sealed off from every robot, and stays empty. `swarmloop show` draws the arena."
        logging.getLogger("swarmloop").warning(text, 100 * sealed / areas.sum())


def puck_place(
    key: str, place: Place | None, radius: float, arena: Arena, robot_radius: float, poses: Array
) -> tuple[Region, Area]:
    """For pucks of this radius, the rectangle of their Gaussian, and where a robot can get to them."""
    floor = within_reach(arena, robot_radius, occupied(arena, robot_radius, poses), radius)
    (left, bottom, right, top), floor = _narrowed(floor, place, arena)
    x, y = np.mgrid[left:right:60j, bottom:top:60j].reshape(2, -1).astype(f32)
    if (
        are_clear(index_walls(arena, max(4 * robot_radius, radius)), x, y, radius) & contains(floor, x, y)
    ).mean() < 0.02:
        raise UserError(
            f"{key} has hardly any room for pucks between the walls, where a robot can get to them: "
            "change its region or radius."
        )
    return (left, bottom, right, top), rings_of(floor)

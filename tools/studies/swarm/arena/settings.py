"""The settings of the arena, its zones, and the robots' bodies and places in it.

A robot's own board reads scenarios too, and has neither Shapely nor Pillow, so those are imported where they are used.
"""

import math
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    PlainValidator,
    StringConstraints,
    TypeAdapter,
    field_validator,
    model_validator,
)

from hal.bodies import BODIES, PIXEL, Body, BodyData, body_from
from hal.errors import suggest
from tools.core.body import BodySetting, is_body_file
from tools.core.inputs import NamesFile, is_copy
from tools.core.typed import KeyProblem, Section, matching
from tools.robots.body_file import BodyFile, SpreadSettings, load_body

MIN_SIZE, MAX_SIZE = 0.01, 2000
MAX_WALLS = 100_000
MAX_CORNERS = 10_000
"""Of the outline, and of all the zones together."""

Coordinate = Annotated[float, Field(ge=-MAX_SIZE, le=2 * MAX_SIZE)]
ZoneName = Annotated[
    str,
    StringConstraints(strip_whitespace=True, to_lower=True),
    matching(r"[^\W\d]\w{0,39}", "named with up to 40 letters, digits or _, and no digit first"),
]


def _a_wall(wall: list[float]) -> list[float]:
    if len(wall) != 5 or wall[4] < 0 or math.dist(wall[:2], wall[2:4]) < 1e-6:
        raise ValueError("should be [x1, y1, x2, y2, thickness], with two different ends and a thickness of 0 or more")
    return wall


def _a_region(region: list[float]) -> list[float]:
    if len(region) != 4 or region[0] > region[2] or region[1] > region[3]:
        raise ValueError("should be [left, bottom, right, top]")
    return region


Region = Annotated[list[Coordinate], AfterValidator(_a_region)]


def _a_place(place: Any) -> Any:
    return place.strip().lower() if isinstance(place, str) else TypeAdapter(Region).validate_python(place, strict=True)


Place = Annotated[list[float] | str, PlainValidator(_a_place)]
"""A region, or a zone's name."""


def _a_circle(circle: list[float]) -> list[float]:
    if len(circle) != 3 or circle[2] <= 0:
        raise ValueError("should be [x, y, radius], with a radius above 0")
    return circle


def _a_polygon(points: list[list[float]]) -> list[list[float]]:
    import shapely

    if len(points) < 3 or any(len(point) != 2 for point in points):
        raise ValueError("should be three or more corners, each [x, y]")
    if not (polygon := shapely.Polygon(points)).is_valid or not polygon.area:
        raise ValueError("should be a polygon whose sides do not cross or touch, with its corners in order")
    return points


Circle = Annotated[list[Coordinate], AfterValidator(_a_circle)]
Polygon = Annotated[list[list[Coordinate]], Field(max_length=MAX_CORNERS), AfterValidator(_a_polygon)]


class ZoneSettings(Section):
    circle: Circle | None = None
    """[x, y, radius]. A zone has one of circle, box and polygon."""
    box: Region | None = None
    """[left, bottom, right, top]."""
    polygon: Polygon | None = None
    """Its corners in order, each [x, y]."""
    grey: float | None = Field(default=None, ge=0, le=1)
    """Paints the floor, from 0 (black) to 1 (white), over any earlier zone."""

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if [self.circle, self.box, self.polygon].count(None) != 2:
            raise KeyProblem("", "should have exactly one of circle, box and polygon")
        if self.box and (self.box[0] == self.box[2] or self.box[1] == self.box[3]):
            raise KeyProblem("box", "has no area: write it as [left, bottom, right, top]")
        return self


def _map_files(path: Path) -> dict[str, bytes]:
    from tools.studies.swarm.arena.maps import map_files

    return map_files(path)


class ArenaSettings(Section):
    width: float = Field(default=round(1004 * PIXEL, 4), ge=MIN_SIZE, le=MAX_SIZE)
    """Along x, m."""
    height: float = Field(default=round(1004 * PIXEL, 4), ge=MIN_SIZE, le=MAX_SIZE)
    """Along y, m."""
    walls: list[Annotated[list[Coordinate], AfterValidator(_a_wall)]] = Field(default=[], max_length=MAX_WALLS)
    """Bars inside the border, each [x1, y1, x2, y2, thickness]. The thickness may be 0."""
    posts: list[Circle] = Field(default=[], max_length=MAX_WALLS)
    """Round obstacles, each [x, y, radius]."""
    outline: Polygon | None = None
    """The corners of a polygon, each [x, y]. The floor is its inside."""
    image: Annotated[str | None, NamesFile(gather=_map_files)] = None
    """A PNG, BMP, PBM or PGM map, in which dark is solid. width gives its scale, and height follows. Or a ROS map's
    YAML file, which sets both."""
    ignore_origin: bool = False
    """Accepts a ROS map whose origin is not zero. Places are still measured from the picture's bottom left corner."""
    tiles: int = Field(default=1, ge=1, le=300)
    """Repeats the walls and posts this many times across and up, each copy moved by that share of the arena."""
    grey: float = Field(default=1.0, ge=0, le=1)
    """Of the bare floor, from 0 (black) to 1 (white)."""
    floor_image: Annotated[str | None, NamesFile()] = None
    """A picture of the bare floor's greys, stretched over the arena."""

    @model_validator(mode="after")
    def _sized_by_its_map(self) -> Self:
        if self.image is None:
            return self
        from tools.studies.swarm.arena.maps import from_map_frame, size_of

        if self.outline:
            raise KeyProblem("outline", "cannot be used with image, which gives the outline: remove one")
        width, height = size_of(Path(self.image), self.width)
        if min(width, height) < MIN_SIZE or max(width, height) > MAX_SIZE:
            raise KeyProblem("image", f"is {width:g} by {height:g} m: make each side from {MIN_SIZE} to {MAX_SIZE} m")
        if not (self.ignore_origin or is_copy(Path(self.image))) and (steps := from_map_frame(Path(self.image))):
            raise KeyProblem(
                "image",
                "has an origin, but places here are measured from the picture's bottom left corner: "
                f"set arena.ignore_origin = true, and convert any place that you take from ROS ({steps})",
            )
        return self.model_copy(update={"width": width, "height": height})

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if any(not (0 <= x <= self.width and 0 <= y <= self.height) for x, y in self.outline or ()):
            raise KeyProblem("outline", f"is not inside the arena, which is {self.width} by {self.height} m")
        if (len(self.walls) + len(self.posts)) * self.tiles**2 > MAX_WALLS:
            raise KeyProblem("tiles", f"makes more walls than the limit of {MAX_WALLS:,}: lower it")
        return self


class PhysicsSettings(Section):
    contact: Literal["slide", "stop"] | None = None
    """slide: robots close up to what they hit, slide along it and push each other. stop: a blocked move is refused.
    By default stop for the monee body, as in its authors' code, and slide for all others."""
    force: float = Field(default=1.0, ge=1e-6, le=1e6)
    """With which one robot pushes a puck, N."""


class Start(Section):
    x: Coordinate
    y: Coordinate
    heading: float = 0.0
    count: int = Field(default=1, ge=1, le=250_000)
    per_column: int = Field(default=10, ge=1, le=250_000)
    spacing: float = Field(default=0.2, gt=0, le=MAX_SIZE)


class RobotSettings(Section):
    count: int = Field(default=100, ge=1, le=250_000)
    """How many."""
    body: Annotated[BodySetting, NamesFile(when=is_body_file)] = "monee"
    """monee (the paper's simulated robot), epuck1, epuck2 or khepera1 to khepera4. Or an ideal one:
    { radius, axle, top_speed }, and optionally ray_range. Or a body file from `swarmloop fit`."""
    spread: SpreadSettings = SpreadSettings()
    max_speed: float | None = Field(default=None, ge=1e-6, le=100)
    """A cap on wheel speed below the body's own, m/s."""
    start: list[Start] = Field(default=[], max_length=250_000)
    """Poses for the first robots, each {x, y, heading}, with the heading in radians anticlockwise from the x axis. With
    a count, it is the top left corner of a block that has per_column robots in a column, spacing apart."""
    region: Place | None = None
    """[left, bottom, right, top] or a zone's name: where the other robots start, at random. By default, the largest
    connected floor."""

    @field_validator("body")
    @classmethod
    def _known(cls, body: BodyData) -> BodyData:
        if isinstance(body, str) and body not in BODIES and not is_body_file(body):
            raise KeyProblem("", f"is not a known body, or a .toml file: {suggest(body, BODIES)}")
        return body

    @property
    def body_file(self) -> BodyFile | None:
        return load_body(Path(self.body)) if isinstance(self.body, str) and is_body_file(self.body) else None

    @property
    def model(self) -> BodyData:
        """The body as the robots themselves know it, without a file's imperfections."""
        return file.body.name if (file := self.body_file) else self.body

    @model_validator(mode="after")
    def _spread_suits_the_body(self) -> Self:
        self.spread.check("spread", body_from(self.model))
        return self


def check_zone(key: str, name: str | None, zones: Collection[str]) -> None:
    if name is not None and name not in zones:
        hint = suggest(name, zones) if zones else f"add a table [zones.{name}]"
        raise KeyProblem(key, f"names {name!r}, which is not a zone: {hint}")


def check_place(key: str, place: Place | None, arena: ArenaSettings, zones: Collection[str]) -> None:
    if isinstance(place, str):
        check_zone(key, place, zones)
    elif place and (min(place) < 0 or place[2] > arena.width or place[3] > arena.height):
        raise KeyProblem(key, f"is not inside the arena, which is {arena.width} by {arena.height} m")


def check_rounding(arena: ArenaSettings, body: Body, max_speed: float | None, tick_s: float) -> None:
    """Positions are float32, so far from the origin a short step is rounded, or lost altogether."""
    side, step = max(arena.width, arena.height), min(body.top_speed, max_speed or math.inf) * tick_s
    if step > 1000 * min(body.radius, body.axle):
        raise KeyProblem("tick_s", "lets a robot cover over 1,000 times its radius or axle in a tick: lower it")
    rounding = 2.0 ** (math.ceil(math.log2(side)) - 25)
    if rounding > 0.01 * min(step, body.radius):
        raise KeyProblem(
            "arena",
            f"is too large for so short a step: at {side:g} m from the origin, rounding would be "
            f"{rounding / min(step, body.radius):.1%} of a step at full speed, and the limit is 1%. "
            "Make the arena smaller, or raise tick_s or the robots' speed",
        )

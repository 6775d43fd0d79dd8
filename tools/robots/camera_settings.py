"""The `[camera]` table of a fleet file. Reading it needs no OpenCV."""

import itertools
import math
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from hal.errors import suggest
from tools.core.typed import KeyProblem, Section

DICTIONARIES = {
    **{f"{bits}x{bits}_{count}": count for bits in (4, 5, 6, 7) for count in (50, 100, 250, 1000)},
    "aruco_original": 1024,
    "aruco_mip_36h12": 250,
    "apriltag_16h5": 30,
    "apriltag_25h9": 35,
    "apriltag_36h10": 2320,
    "apriltag_36h11": 587,
}
"""OpenCV's, and how many markers each has."""
ANCHORS_NEEDED = 4
MAX_PIXELS = 8192
"""Along a side of a frame."""
_THINNEST = 0.02  # a triangle's height over its base

MarkerHeight = Annotated[float, Field(ge=0, le=1)]
_Point = Annotated[list[Annotated[float, Field(ge=-100, le=100)]], Field(min_length=2, max_length=2)]


def _a_dictionary(name: str) -> str:
    name = name.strip().lower().removeprefix("dict_")
    if name not in DICTIONARIES:
        raise KeyProblem("", f"is not one of OpenCV's: {suggest(name, DICTIONARIES)}")
    return name


def spread_out(points: list[list[float]]) -> bool:
    """Whether some four of them have no three on a line, which is what fixes a view of a plane."""

    def is_triangle(a: list[float], b: list[float], c: list[float]) -> bool:
        twice_area = abs((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]))
        return twice_area > _THINNEST * max(math.dist(a, b), math.dist(b, c), math.dist(a, c)) ** 2

    return any(
        all(itertools.starmap(is_triangle, itertools.combinations(four, 3)))
        for four in itertools.combinations(points, ANCHORS_NEEDED)
    )


class CameraSettings(Section):
    dictionary: Annotated[str, AfterValidator(_a_dictionary)] = "4x4_100"
    anchors: dict[str, _Point] = Field(min_length=ANCHORS_NEEDED, max_length=24)
    """The centres of markers on the floor, by id."""
    marker_height: MarkerHeight = 0.05
    height: float | None = Field(default=None, ge=0.1, le=30)
    """Of the camera above the floor. A calibrated lens gives it."""
    resolution: list[Annotated[int, Field(ge=120, le=MAX_PIXELS)]] = Field(
        default=[1920, 1080], min_length=2, max_length=2
    )
    """What a camera is asked for."""

    def _check_id(self, key: str, marker: object) -> None:
        """Blame `key` unless `marker` is a number of the dictionary, written as the feed writes it."""
        if str(marker) not in map(str, range(count := DICTIONARIES[self.dictionary])):
            raise KeyProblem(key, f"is no marker of {self.dictionary}: give a whole number from 0 to {count - 1}")

    def check_free(self, key: str, marker: object) -> None:
        """Blame `key` unless a robot or a puck could carry `marker`."""
        self._check_id(key, marker)
        if str(marker) in self.anchors:
            raise KeyProblem(key, "is an anchor's marker: give another")

    @model_validator(mode="after")
    def _anchors_fix_the_floor(self) -> Self:
        for marker in self.anchors:
            self._check_id(f"anchors.{marker}", marker)
        if not spread_out(list(self.anchors.values())):
            raise KeyProblem("anchors", "should have four with no three on a line, such as the corners of the arena")
        return self

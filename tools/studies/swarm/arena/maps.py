"""Pictures of arenas and of their floors, and ROS maps."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import yaml
from PIL import Image, ImageOps, UnidentifiedImageError
from pydantic import BaseModel, BeforeValidator, Field

from hal.errors import UserError
from hal.exact.rules import Array, f32
from tools.core.typed import matching, read_bytes, validate

MAX_SIDE = 4096
"""Pixels."""
_MAX_YAML_BYTES = 2**16
_FORMATS = ("PNG", "BMP", "PPM")  # Pillow's PPM includes PBM and PGM
_UNKNOWN = 205  # what ROS saves for a place that the robot never saw


class _RosMap(BaseModel, allow_inf_nan=False):
    image: Annotated[str, matching(r"[^\x00]+", "a picture's file name")]
    resolution: float = Field(gt=0)
    origin: list[float] = Field(default=[0, 0, 0], min_length=3, max_length=3)
    negate: bool = False
    free_thresh: float = Field(default=0.196, ge=0, le=1)
    mode: Annotated[Literal["trinary", "scale", "raw"], BeforeValidator(str.lower)] = "trinary"


def _read_yaml(path: Path) -> dict[str, Any]:
    """Every single value is left as text, so that what is not ours to read cannot be in error."""
    try:
        table = yaml.load(read_bytes(path, _MAX_YAML_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}.") from None
    if not isinstance(table, dict):
        raise UserError(f"{path} should be a table with the keys image and resolution, as ROS saves it.")
    return {key.lower(): value for key, value in table.items()}


def _ros_map(path: Path) -> _RosMap | None:
    if path.suffix.lower() not in (".yaml", ".yml"):
        return None
    table = _read_yaml(path)
    for key in filter(table.__contains__, _RosMap.model_fields):
        values = table[key] if key == "origin" else [table[key]]
        if not (isinstance(values, list) and all(isinstance(value, str) for value in values)):
            raise UserError(f"In {path}, {key} should be {'[x, y, yaw]' if key == 'origin' else 'a single value'}.")
    return validate(_RosMap, table, path)


def map_files(path: Path) -> dict[str, bytes]:
    """What a run keeps of a map, by name."""
    if not (ros := _ros_map(path)):
        return {path.name: read_bytes(path)}
    name = Path(ros.image).name
    text = read_bytes(path) if name == ros.image else yaml.safe_dump(_read_yaml(path) | {"image": name}).encode()
    return {path.name: text, name: read_bytes(path.parent / ros.image)}


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_large = UserError(f"{path} is larger than the limit of {MAX_SIDE:,} pixels a side: scale it down.")
    try:
        with (
            warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning),
            Image.open(io.BytesIO(read_bytes(path)), formats=_FORMATS) as image,
        ):
            if max(image.size) > MAX_SIDE:
                raise too_large
            yield image
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise too_large from None
    except UnidentifiedImageError:
        raise UserError(f"{path} is not a PNG, BMP, PBM or PGM picture: save it as one of those.") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise UserError(f"{path} is a damaged picture: {error}.") from None


def size_of(path: Path, width: float) -> tuple[float, float]:
    """A map's width and height, m. A plain picture is given this width."""
    ros = _ros_map(path)
    with _opened(path.parent / ros.image if ros else path) as image:
        columns, rows = ImageOps.exif_transpose(image).size
    return (columns * ros.resolution, rows * ros.resolution) if ros else (width, width * rows / columns)


def from_map_frame(path: Path) -> str:
    """In words, what takes a place in a ROS map's frame to the arena's. It is empty if the two are the same."""
    x, y, yaw = ros.origin if (ros := _ros_map(path)) else (0, 0, 0)
    steps = [f"add ({0 - x:.10g}, {0 - y:.10g})"] * bool(x or y) + [f"rotate by {-yaw:.10g} rad"] * bool(yaw)
    return ", then ".join(steps)


def read_greys(path: Path) -> Array:
    """From 0 to 1, with the picture's bottom row first. What is transparent is white."""
    with _opened(path) as opened:
        image = ImageOps.exif_transpose(opened)
        if image.mode.startswith("I"):  # 16 bits, which `convert` would clip
            levels = np.asarray(image)
            greys = np.where(levels == image.info.get("transparency", -1), 1, levels / f32(65535))
        else:
            on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
            greys = np.asarray(on_white.convert("L")) / f32(255)
    return np.ascontiguousarray(greys[::-1], f32)


def read_floor(path: Path) -> Array:
    """Which of a map's pixels are floor, with its bottom row first."""
    if ros := _ros_map(path):
        greys = read_greys(path.parent / ros.image)
        occupancy = greys * 2.55 if ros.mode == "raw" else greys if ros.negate else 1 - greys
        is_floor = (occupancy < ros.free_thresh) & (greys != _UNKNOWN / f32(255))
        hint = "no pixel is free by its negate and free_thresh"
    else:
        greys = read_greys(path)
        is_floor, hint = greys > max(0.9 * greys.max(), 0.5), "draw the floor white and what is solid dark"
    if not is_floor.any():
        raise UserError(f"{path} has no floor: {hint}.")
    return np.asarray(is_floor)

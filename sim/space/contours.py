"""From a picture's floor pixels to an outline of few, long edges."""

import numpy as np
import shapely
from contourpy import contour_generator

from hal.exact.rules import Array
from sim.space.areas import Area

MAX_RINGS = 5000
"""Simplifying takes time with the square of their number."""
_TOLERANCE = 0.7
"""Pixels by which an edge may stray from the traced line."""


def border_length(is_floor: Array) -> int:
    """In pixels. Tracing takes time in proportion."""
    return int(np.count_nonzero(is_floor[1:] != is_floor[:-1]) + np.count_nonzero(is_floor[:, 1:] != is_floor[:, :-1]))


def trace(is_floor: Array, pixel: float) -> Area:
    """Row 0 is at y = 0, and a pixel is `pixel` metres wide. It gives nothing if there are over `MAX_RINGS`."""
    # At a level just above a half, solid pixels that touch at a corner are joined, so a thin diagonal line is a wall.
    lines = contour_generator(z=np.pad(is_floor, 1), line_type="Separate").lines(0.501)
    if len(lines) > MAX_RINGS:
        return ()
    rings = [shapely.LinearRing(_smooth(np.asarray(line) - 0.5)) for line in lines]
    simple = shapely.simplify(shapely.MultiLineString(rings), _TOLERANCE, preserve_topology=True)
    return tuple(
        tuple(ring.coords[:-1]) for ring in shapely.get_parts(shapely.transform(simple, lambda xy: xy * pixel))
    )


def _smooth(line: Array) -> Array:
    """A closed contour, which cuts every pixel's corner, with the corners between straight runs put back."""
    line = np.round(2 * line) / 2
    middles, slanted = (line[1:] + line[:-1]) / 2, (line[1:] != line[:-1]).all(axis=1)
    corner = slanted & ~np.roll(slanted, 1) & ~np.roll(slanted, -1)
    middles[corner] += 0.96 * (np.round(middles[corner]) - middles[corner])  # just short, or two could touch
    return np.asarray(np.roll(middles, -corner.argmax(), axis=0))  # simplifying keeps the first point

"""Least squares that outliers do not sway, with an error for each value."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares, nnls

from hal.exact.rules import Array

OUTLIER = 4.0
"""In standard deviations."""


class FittedValue(NamedTuple):
    value: float
    """The body's own, if it was not fitted."""
    error: float = 0.0
    """Two standard errors."""
    lacking: str = ""
    """What the data would need to fit it, if it is too poor."""


def deviation(values: Array, least: float | Array) -> Array:
    """The standard deviation of each column about 0, going by the median."""
    return np.asarray(np.maximum(1.4826 * np.median(np.abs(values), axis=0), least))


def solve(misfit: Callable[[Array], Array], guess: Array, leeway: Array, least: float | Array) -> tuple[Array, Array]:
    """The values, and two standard errors for each.

    `misfit` gives a column for each kind of residual, which is weighed by its scatter, taken to be `least` or more.
    A value that the data says nothing of stays at its `guess`, with its `leeway` as the standard error.
    """
    moved = np.zeros_like(guess)
    for loss in ("soft_l1", "cauchy", "cauchy"):
        scatter = deviation(misfit(guess + moved * leeway), least)

        def weighed(moved: Array, scatter: Array = scatter) -> Array:
            return np.append(misfit(guess + moved * leeway) / scatter, moved)

        result = least_squares(weighed, moved, loss=loss, f_scale=OUTLIER)
        moved = result.x
    variances = np.linalg.inv(result.jac.T @ result.jac + 1e-9 * np.eye(len(guess))).diagonal()
    return guess + moved * leeway, 2 * np.sqrt(variances) * leeway


def variance_components(squares: Array, causes: Array, least: float) -> tuple[Array, Array]:
    """The variance of each cause of some normal errors, and two standard errors for each.

    `causes @ variances` is what each of the `squares` is expected to be, and is taken to be `least` or more.
    """
    expected = np.full(len(squares), max(np.median(squares), least))
    for _ in range(30):
        weighed, relative = causes / expected[:, None], np.minimum(squares / expected, OUTLIER**2)
        variances = nnls(weighed, relative)[0]
        expected = (expected + np.maximum(causes @ variances, least)) / 2
    scatter = max(np.mean((relative - 1) ** 2), 2)
    return variances, 2 * np.sqrt(
        scatter * np.linalg.inv(weighed.T @ weighed + 1e-9 * np.eye(len(variances))).diagonal()
    )

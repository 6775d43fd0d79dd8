"""The exact vocabulary's functions, against NumPy's in float64, to the accuracy that the manual states."""

import numpy as np
import pytest

from hal.exact.elementary import atan2, cos, exp, log, sin
from hal.exact.rules import f32, lanes
from sim.compiler.kernels import compiled

INF, NAN = np.inf, np.nan
DRAW = np.random.default_rng(0)
ANY = DRAW.integers(0, 2**32, 400_000, np.uint32).view(f32)
FINITE = ANY[np.isfinite(ANY)]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def spread(*ranges):
    return np.concatenate([DRAW.uniform(low, high, 200_000) for low, high in ranges]).astype(f32)


@pytest.mark.parametrize(("ours", "true"), [(sin, np.sin), (cos, np.cos)])
def test_sine_and_cosine(ours, true):
    angles = spread((-7, 7), (-1e3, 1e3), (-1e5, 1e5))
    assert np.abs(ours(angles) - true(angles.astype(float))).max() < 1e-6
    assert np.abs(ours(FINITE)).max() <= 1


def test_arctangent():
    for y, x in (spread((-1, 1), (-1, 1)).reshape(2, -1), (FINITE[1:], FINITE[:-1])):
        assert np.abs(atan2(y, x) - np.arctan2(y.astype(float), x.astype(float))).max() < 5e-7


def test_exponential_and_logarithm():
    x = spread((-1, 1), (-87, 88.7))
    assert np.abs(exp(x) / np.exp(x.astype(float)) - 1).max() < 2e-7
    x = np.concatenate([spread((0.5, 0.99999), (1.00001, 3)), np.abs(FINITE)])
    assert np.abs(log(x) / np.log(x.astype(float)) - 1).max() < 3e-7


@pytest.mark.parametrize(
    ("function", "cases"),
    [
        (sin, {0: 0, INF: NAN, NAN: NAN}),
        (cos, {0: 1, np.pi: -1, -INF: NAN}),
        (exp, {0: 1, -INF: 0, -200: 0, 89: INF, INF: INF, NAN: NAN}),
        (log, {1: 0, 0: -INF, -1: NAN, INF: INF, NAN: NAN}),
        (lambda x: atan2(f32(0), x), {0: 0, 1: 0, -1: np.pi, NAN: NAN}),
        (lambda y: atan2(y, f32(0)), {1: np.pi / 2, -INF: -np.pi / 2, NAN: NAN}),
    ],
)
def test_special_values(function, cases):
    np.testing.assert_array_equal([function(f32(x)) for x in cases], f32([*cases.values()]))


def every_function(x, y, out):
    for at in lanes(0, len(x)):
        out[0, at], out[1, at], out[2, at] = sin(x[at]), cos(x[at]), atan2(y[at], x[at])
        out[3, at], out[4, at] = exp(x[at]), log(x[at])


def test_a_rule_compiles_them_to_the_same_bits():
    x = np.concatenate([ANY, spread((-100, 100))])
    fast, slow = np.zeros((2, 5, len(x)), f32)
    compiled(every_function)(x, x[::-1].copy(), fast)
    every_function(x, x[::-1], slow)
    np.testing.assert_array_equal(fast, slow)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from hal.exact import maths, rng
from hal.exact.rules import LANES, f32, indices, lanes
from hal.wheels import WheelLimits, limit
from sim.compiler.kernels import compiled

FLOATS = st.floats(width=32)


@pytest.mark.parametrize(
    ("ours", "exact", "inputs", "bound"),
    [
        (maths.tanh, np.tanh, np.linspace(-30, 30, 200_001), 1e-4),
        (lambda a: maths.cos_sin(a)[0], np.cos, np.linspace(-np.pi / 2, np.pi / 2, 100_001), 1e-6),
        (lambda a: maths.cos_sin(a)[1], np.sin, np.linspace(-np.pi / 2, np.pi / 2, 100_001), 1e-6),
        (maths.log_of_fraction, np.log, np.geomspace(2.0**-31, 1, 100_001), 2e-6),
        (maths.exp_of_negative, np.exp, np.linspace(-100, 0, 100_001), 1e-5),
    ],
    ids=["tanh", "cos", "sin", "log", "exp"],
)
def test_functions_keep_their_error_bounds(ours, exact, inputs, bound):
    inputs = inputs.astype(f32)
    assert ours(inputs).dtype == f32
    assert np.abs(ours(inputs) - exact(inputs.astype(float))).max() < bound


def test_a_heading_stays_a_unit_vector():
    x, y = f32(1), f32(0)
    cos, sin = maths.cos_sin(f32(0.37))
    for _ in range(20_000):
        x, y = maths.rotate(x, y, cos, sin)
    assert abs(np.hypot(x, y) - 1) < 1e-6


def every_function(limits, x, y, out, count):
    for at in lanes(0, count):
        out[0, at] = maths.tanh(x[at])
        out[1, at], out[2, at] = maths.cos_sin(maths.tanh(x[at]))
        out[3, at] = maths.log_of_fraction(maths.clamp(x[at], f32(1e-9), f32(1)))
        out[4, at] = maths.exp_of_negative(-abs(x[at]))
        out[5, at], out[6, at] = limit(limits, x[at], y[at])


def every_draw(seed, out):
    key = rng.stream(seed, 3, rng.MUTATION)
    for i in range(out.shape[1]):
        out[0, i], out[1, i] = rng.uniform(key, i), rng.below(key, i, 1000)
        out[2, i], out[3, i] = rng.normal_pair(key, i)


EVERY_FUNCTION, EVERY_DRAW = compiled(every_function), compiled(every_draw)


@given(st.lists(st.tuples(FLOATS, FLOATS), min_size=1, max_size=LANES), st.sampled_from([0, 0.008]))
def test_compiled_maths_has_the_same_bits(pairs, step):
    x, y = np.zeros((2, LANES), f32)
    x[: len(pairs)], y[: len(pairs)] = np.transpose(pairs)
    fast, slow = np.zeros((2, 7, LANES), f32)
    EVERY_FUNCTION(WheelLimits(f32(0.13), f32(step)), x, y, fast, len(pairs))
    with np.errstate(all="ignore"):
        every_function(WheelLimits(f32(0.13), f32(step)), x, y, slow, len(pairs))
    assert fast[:, : len(pairs)].tobytes() == slow[:, : len(pairs)].tobytes()


@given(st.integers(0, 2**63 - 1))
def test_compiled_draws_have_the_same_bits(seed):
    fast, slow = np.zeros((2, 4, 20), f32)
    EVERY_DRAW(seed, fast)
    every_draw(seed, slow)
    assert fast.tobytes() == slow.tobytes()


def draws_in_lanes(seed, keys, out, first, last):
    for at in lanes(first, last):
        keys[at] = rng.stream(seed, indices(at), rng.MUTATION)
        out[0, at] = rng.uniform(keys[at], 5)
        out[1, at], out[2, at] = rng.normal_pair(rng.branch(keys[at], 7), 9)
        out[3, at] = rng.normal(seed, indices(at))


@given(st.integers(0, 2**63 - 1))
def test_a_block_of_robots_draws_what_each_would_alone(seed):
    count, expected = 2 * LANES, []
    for robot in range(count):
        key = rng.stream(seed, robot, rng.MUTATION)
        expected.append([rng.uniform(key, 5), *rng.normal_pair(rng.branch(key, 7), 9), rng.normal(seed, robot)])
    for draw in (draws_in_lanes, compiled(draws_in_lanes)):
        draw(seed, np.zeros(count, np.int64), out := np.zeros((4, count), f32), 0, count)
        assert out.T.tobytes() == np.array(expected).tobytes()


def test_draws_follow_their_distributions_independently():
    draws = np.zeros((4, 200_000), f32)
    EVERY_DRAW(2, draws)
    assert stats.kstest(draws[0], "uniform").pvalue > 1e-3
    assert stats.chisquare(np.bincount(draws[1].astype(int))).pvalue > 1e-3
    assert min(stats.kstest(row, "norm").pvalue for row in draws[2:]) > 1e-3
    assert abs(np.corrcoef(draws[2], draws[3])[0, 1]) < 0.01
    assert abs(np.corrcoef(draws[0, 1:], draws[0, :-1])[0, 1]) < 0.01


@given(FLOATS, FLOATS, st.sampled_from([0, 0.000129, 0.008]))
def test_wheel_commands_are_finite_capped_and_settled(left, right, step):
    limits = WheelLimits(f32(0.129), f32(step))
    with np.errstate(all="ignore"):
        applied = limit(limits, f32(left), f32(right))
    assert max(map(abs, applied)) <= limits.cap
    assert limit(limits, *applied) == applied


def test_the_cap_keeps_the_curve():
    assert limit(WheelLimits(f32(0.5), f32(0)), f32(2), f32(-1)) == (0.5, -0.25)

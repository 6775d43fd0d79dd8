"""A small rule that is run compiled and uncompiled, once for each compiler and processor.

It uses what we have added to numba: lanes, records, a hook, and `which`. If numba changes beneath those, the first run
fails, instead of giving other results.
"""

from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from hal.errors import UserError
from hal.exact.rules import HALF, LANES, ZERO, Array, Hook, choose, f32, floor, lanes, rule, sqrt, which, wrapped, zeros
from sim.compiler.cache import cached
from sim.compiler.fingerprint import toolchain

_COUNT = 2 * LANES


class _Sample(NamedTuple):
    table: Array
    scale: f32
    report: Hook


@rule
def _exercise(sample: _Sample, count: int) -> None:
    table = sample.table
    for at in lanes(0, count):
        x = table[0, at] * sample.scale + HALF  # which a fused multiply-add would round otherwise
        table[1, at] = choose((x > ZERO) & ~(x > sample.scale), sqrt(abs(x)) / x, floor(-x) - x)
        for robot in which(x < ZERO, at):
            sample.report(wrapped(robot, 0x3F58476D1CE4E5B9, count))


def _outcome(link: Callable[..., Hook]) -> tuple[bytes, list[int]]:
    table, reported = zeros(2, _COUNT), list[int]()
    table[0] = np.linspace(-1.7, 1.3, _COUNT)
    link(_exercise, _Sample(table, f32(1.1), lambda number: reported.append(number)))(_COUNT)
    return table.tobytes(), reported


def check(link: Callable[[Callable[..., Any], Any], Hook]) -> bytes:
    """`link` binds a rule to its state and compiles it. Returns an empty entry for the cache."""
    advice = f"The compiler fails its self-test with numba {version('numba')}: reinstall swarmloop, which picks numba."
    try:
        found = _outcome(link)
    except ModuleNotFoundError:
        raise
    except Exception as error:
        raise UserError(f"{advice} ({type(error).__name__}: {str(error).strip().splitlines()[:1]})") from error
    if found != _outcome(partial):
        raise UserError(advice)
    return b""


@cache
def run_once(link: Callable[[Callable[..., Any], Any], Hook]) -> None:
    cached(f"selftest_{toolchain()}", partial(check, link))

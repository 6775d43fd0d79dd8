"""The vocabulary for logic that is written once and runs both compiled and uncompiled.

A rule is a plain function over float32 arrays whose last axis is the robot:

    @rule
    def halve(speeds, first, last):
        for at in lanes(first, last):
            speeds[0, at] = speeds[0, at] * HALF

On a robot, `at` is that robot's index and the values are NumPy scalars. Compiled (see `sim.compiler`), `at` is a
block of `LANES` robots and the values are SIMD vectors. Both give the same bits, provided that a rule:

- keeps to float32 and int64. Scalar literals are typed (`f32(0.1)`), as numba would otherwise widen the result;
- uses only + − × ÷, comparisons, `abs`, `&`, `|`, the functions below and other rules;
- decides between lanes with `choose`, never with `if`.

A compiled block reads and writes up to the next multiple of `LANES`, so arrays are `padded(count)` wide. Indices
are never negative. A rule's arrays and settings come grouped in named tuples, and a field that holds
`functools.partial(another_rule, its_state)` is a hook: a step that can be replaced. Hooks take whole numbers.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from hal.exact.tracing import Traced

Array: TypeAlias = np.ndarray[Any, Any]
Value: TypeAlias = Any
"""A float32 for each robot in hand: a scalar, an array or a SIMD vector."""

Whole: TypeAlias = Any
"""An int64 for each robot in hand, or one for all. In lanes it has + − ×, `&`, `^`, `>>`, `wrapped` and `as_float`."""

Hook: TypeAlias = Callable[..., Any]

LANES = 16
f32 = np.float32
ZERO, HALF, ONE, TWO = f32(0), f32(0.5), f32(1), f32(2)

RULES: set[Callable[..., Any]] = set()
_Function = TypeVar("_Function", bound=Callable[..., Any])


def rule(function: _Function) -> _Function:
    """Let compiled code call `function`. It stays a plain Python function."""
    RULES.add(function)
    return function


def padded(count: int) -> int:
    """The width of an array for `count` robots: whole blocks."""
    return -(-count // LANES) * LANES


def zeros(*shape: int, kind: type = f32, align: int = 64) -> Array:
    """An array on cache lines of its own, so that no block straddles two and no two threads share one."""
    size = math.prod(shape) * np.dtype(kind).itemsize
    memory = np.zeros(size + align + 64, np.uint8)
    start = -memory.ctypes.data % align
    return memory[start : start + size].view(kind).reshape(shape)


def ones(*shape: int) -> Array:
    """Aligned as `zeros` is."""
    (array := zeros(*shape)).fill(1)
    return array


def lanes(first: int, last: int) -> Iterable[Any]:
    """Indices that between them cover robots `first` to `last - 1`."""
    # An index array, unlike a slice, reads copies, as the other two kinds of index do.
    return range(first, last) if last - first <= 1 else (np.arange(first, last),)


def indices(at: Any) -> Whole:
    """The number of each robot in hand."""
    return at


def which(condition: Value, at: Any) -> Iterable[int]:
    """The robots among `at` for which `condition` holds, in order: for work that is seldom due."""
    if isinstance(at, np.ndarray):
        return [int(robot) for robot in at[condition]]
    return (at,) if condition else ()


def anywhere(condition: Value) -> bool:
    """Whether `condition` holds for any of the robots in hand."""
    return bool(condition.any() if isinstance(condition, np.ndarray) else condition)


def choose(condition: Value, if_true: Value, if_false: Value) -> Value:
    if isinstance(condition, np.ndarray):
        return np.asarray(np.where(condition, if_true, if_false), f32)
    if isinstance(condition, Traced):
        return condition.tape.choose(condition, if_true, if_false)
    return if_true if condition else if_false


def sqrt(x: Value) -> Value:
    return np.sqrt(x)


def floor(x: Value) -> Value:
    return np.floor(x)


def as_float(whole: Whole) -> Value:
    """For whole numbers of less than 2**31 either way."""
    return f32(whole)


def wrapped(a: Whole, b: int, c: Whole) -> int:
    """The low 63 bits of a × b + c. Compiled code takes it for granted that its own operators never overflow."""
    if isinstance(a, np.ndarray) or isinstance(c, np.ndarray):
        return (np.multiply(a, b, dtype=np.int64) + c) & (2**63 - 1)  # type: ignore[no-any-return]
    return (int(a) * int(b) + int(c)) & (2**63 - 1)


@rule
def lesser(a: Value, b: Value) -> Value:
    """The smaller of two values; `b` if either is NaN."""
    return choose(a < b, a, b)


@rule
def greater(a: Value, b: Value) -> Value:
    """The larger of two values; `b` if either is NaN."""
    return choose(a > b, a, b)

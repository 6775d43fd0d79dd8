"""Operations that only the simulator's own kernels use. They exist in compiled code alone: see `instructions`."""

from typing import Any

from hal.exact.rules import LANES, Array, Value, Whole

WINDOW = 4 * LANES


def start_of(at: Any) -> int:
    """The first place of a block."""
    raise NotImplementedError


def bits(condition: Value) -> int:
    """A bit for each lane in which `condition` holds."""
    raise NotImplementedError


def filled(value: Value) -> Value:
    """A number in every lane of a block."""
    raise NotImplementedError


def least(values: Value) -> Value:
    """The smallest of a block's lanes, none of which is NaN."""
    raise NotImplementedError


def gather(table: Array, stride: int, column: int, rows: Array, at: Any) -> tuple[Value, ...]:
    """Four columns of `table`, from a block of `rows`.

    It loads each row whole and shuffles, which takes a fifth of the work of the processor's own gather.
    """
    raise NotImplementedError


def outside(columns: Whole, first: int) -> int:
    """A bit for each lane that `pick` cannot serve. That is all, on a processor that has no instruction for it."""
    raise NotImplementedError


def pick(row: Array, first: int, columns: Whole) -> Value:
    """A block of `columns` of a row, out of the `WINDOW` from `first` on, which must all be readable."""
    raise NotImplementedError


def interleave(table: Array, at: Any, a: Value, b: Value, c: Value, d: Value) -> None:
    """Write a block of rows of four columns, for `gather`."""
    raise NotImplementedError


def pack(table: Array, end: int, chosen: int, values: Value) -> int:
    """Write the lanes whose bits are set in `chosen` side by side from column `end` on, and return how many.

    `values` is a block for a single row, or a tuple of them for the first rows of a table, of float32 or uint32. It has
    no branch, and so may overwrite the rest of a block, with zeros or other lanes.
    """
    raise NotImplementedError


def prefetch(table: Array, row: int) -> None:
    """Start fetching a row into the cache. It need not exist."""
    raise NotImplementedError

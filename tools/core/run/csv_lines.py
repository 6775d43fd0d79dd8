"""Columns of numbers as lines of CSV. It gives what `%` would, several times sooner for numbers that are whole.

A column becomes words of four bytes. Those that a number does not fill are zeros, which are dropped at the end.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from hal.exact.rules import Array

_GROUP = 10_000
_SHOWN_WHOLE = {"%d": 2**63, "%.9g": 1e9, "%.12g": 1e12}
"""Formats that write a whole number below this as its digits."""
_COMMA, _NEWLINE, _MINUS, _POINT = np.array([",", "\n", "-", "."], "S4").view(np.uint32)


@cache
def _groups() -> Array:
    """The word for each group of four digits: within a number, as the whole of one, and at the start of one."""
    numbers, powers = np.arange(_GROUP)[:, None], np.array([1000, 100, 10, 1])
    digits = (numbers // powers % 10 + ord("0")).astype(np.uint8)
    leading = numbers < powers
    return np.vstack([digits, digits * ~(leading & (powers > 1)), digits * ~leading]).view(np.uint32)[:, 0]


def _digits(numbers: Array, leading: int = _GROUP) -> list[Array]:
    higher = numbers // _GROUP
    last = _groups().take(numbers - higher * _GROUP + (higher == 0) * leading)
    return [*_digits(higher, 2 * _GROUP), last] if higher.any() else [last]


def _words(form: str, column: Array) -> Sequence[Array]:
    size, negative = abs(column), np.signbit(column) if form != "%d" else column < 0
    sign = [negative * _MINUS] if negative.any() else []
    if form in _SHOWN_WHOLE and size.max() < _SHOWN_WHOLE[form] and ((whole := size.astype(np.int64)) == size).all():
        return [*sign, *_digits(whole)]
    if form == "%.4f" and column.dtype == np.float32 and size.max() < 1e9:  # so the product is exact
        whole, decimals = np.divmod(np.rint(size * np.float64(_GROUP)).astype(np.int64), _GROUP)
        return [*sign, *_digits(whole), _POINT, _groups().take(decimals)]
    text = np.array((f"{form} " * len(column) % tuple(column.tolist())).encode().split())
    return list(text.astype(f"S{-(-text.itemsize // 4) * 4}").view(np.uint32).reshape(len(column), -1).T)


def csv_lines(forms: Sequence[str], *columns: Array) -> bytes:
    """`forms` has a format for each column, such as `%d`. There is at least one row."""
    words = [word for form, column in zip(forms, columns, strict=True) for word in (*_words(form, column), _COMMA)]
    table = np.empty((len(words), len(columns[0])), np.uint32)
    for row, word in zip(table, [*words[:-1], _NEWLINE], strict=True):
        row[:] = word
    return table.T.tobytes().translate(None, b"\0")

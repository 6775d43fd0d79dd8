"""Reading a table at a place that each lane has worked out for itself."""

import numpy as np

from hal.exact.rules import Array, Value


def lookup(table: Array, index: Value) -> Value:
    """From a row of float32, at an index that is a whole float32 and lies within the row."""
    return table[np.asarray(index, int)]

"""Single precision, for the members that compare in it."""

import numpy as np

from obligor.base.arrays import Array, Floats


def as_singles(matrix: Floats) -> Array:
    """Round to single precision, with no value overflowing to infinity."""
    largest = np.finfo(np.float32).max
    return np.clip(matrix, -largest, largest).astype(np.float32)

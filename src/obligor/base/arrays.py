"""The array types that pass between packages, and finding the rows that repeat in arrays."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]

_MIN_ROWS = 2_000
# Fibonacci hashing (Knuth, volume 3, section 6.4), into a table that fits the processor's cache.
_MULTIPLIER, _SLOT_BITS = np.uint64(0x9E3779B97F4A7C15), 17


def representative_rows(*columns: Floats) -> tuple[Array | slice, Array | slice]:
    """Return ``rows`` and ``positions`` such that ``column[rows][positions]`` is each column.

    A costly function of the columns then needs only those rows. Where hashes collide, a row
    stands for itself, so a few of them repeat: that is several times quicker than ``np.unique``.
    """
    count = len(columns[0])
    if count < _MIN_ROWS:
        return slice(None), slice(None)
    bits = [column.view(np.uint64) for column in columns]
    hashes = np.zeros(count, np.uint64)
    for column in bits:
        hashes ^= hashes >> 32
        hashes += column
        hashes *= _MULTIPLIER
    slots, own = (hashes >> (64 - _SLOT_BITS)).view(np.int64), np.arange(count)
    table = np.empty(1 << _SLOT_BITS, np.intp)
    table[slots] = own
    chosen = table.take(slots)
    for column in bits:
        np.copyto(chosen, own, where=column.take(chosen) != column)
    rows = np.flatnonzero(chosen == own)
    own[rows] = np.arange(len(rows))
    return rows, own.take(chosen)

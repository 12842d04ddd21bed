"""Working on a column's cells without visiting each one.

Each kind of cell has one parser, for a single value. A long column passes only its distinct
values through it. A parser returns NaN for a blank and infinity for a cell that it cannot read.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import unnamed
from obligor.reading.files.frames import LARGEST_EXACT

# A column, or for a few loans a list, which is quicker than calling Polars.
Cells: TypeAlias = pl.Series | list[Any]

BLANK, UNREADABLE = math.nan, math.inf
_INTEGERS = ((pl.Int8, 2**7), (pl.Int16, 2**15), (pl.Int32, 2**31), (pl.Int64, LARGEST_EXACT))


def distinct_values(cells: pl.Series) -> tuple[list[Any], Array]:
    """Return a column's distinct values, blank included, and each cell's position among them."""
    cells = unnamed(cells)
    if cells.dtype in (pl.Categorical, pl.Enum) and len(cells):
        return _distinct_levels(cells)
    distinct = cells.unique(maintain_order=True)
    if len(distinct) <= 1:
        return distinct.to_list(), np.zeros(len(cells), np.uint32)
    positions = np.arange(len(distinct), dtype=np.uint32)
    found = cells.to_physical().replace_strict(distinct.to_physical(), pl.Series(positions))
    return distinct.to_list(), found.to_numpy()


def _distinct_levels(cells: pl.Series) -> tuple[list[Any], Array]:
    """Work on the levels' codes in NumPy, since each call of Polars has a high fixed cost."""
    stored = cells.to_physical().to_numpy()
    codes = (np.fmax(stored, -1) if cells.has_nulls() else stored).astype(np.intp)
    first_row = np.full(codes.max() + 2, len(codes))
    np.minimum.at(first_row, codes, np.arange(len(codes)))
    rows = np.sort(first_row[first_row < len(codes)])
    by_code = np.empty(len(first_row), np.uint32)
    by_code[codes[rows]] = np.arange(len(rows))
    return cells[rows].to_list(), by_code.take(codes)


def each_cell(cells: Cells, parse: Callable[[Any], float]) -> Floats:
    if isinstance(cells, list):
        return np.array([parse(cell) for cell in cells], np.float64)
    distinct, positions = distinct_values(cells)
    return each_cell(distinct, parse).take(positions)


def largest_size(numbers: pl.Series) -> float:
    return max(-float(numbers.min() or 0), float(numbers.max() or 0))  # type: ignore[arg-type]


def narrowed(numbers: pl.Series) -> pl.Series:
    """Return whole numbers in the smallest signed type that holds them, and others unchanged."""
    size = largest_size(numbers)
    dtype = next((dtype for dtype, limit in _INTEGERS if size < limit), None)
    if dtype is None or size % 1:
        return numbers
    whole = numbers.cast(dtype, strict=False)
    lossless = numbers.dtype.is_integer() or whole.cast(pl.Float64).equals(numbers)
    return whole if lossless else numbers

"""The quantile binner, and labelled groups of a column for tables and for drift."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import commonest

BLANK, OTHER = "(blank)", "(other)"

# Between these sizes, comparing with every cut is quicker than a binary search.
_MIN_VALUES_TO_COMPARE, _MAX_CUTS_TO_COMPARE = 2_000, 64


def cut_points(values: Floats, count: int, weights: Array | None = None) -> Floats:
    """Return cuts for about ``count`` bands of equal weight. A common value gets its own band.

    Each cut lies half-way between two values, so rounding error moves no loan across it.
    Blanks are ignored.

    >>> cut_points(np.array([0, 0, 0, 0, 0, 0, 1, 2, 3, 4.0, np.nan]), 4)
    array([0.5, 2.5])
    """
    known = ~np.isnan(values)
    distinct, share = np.unique(values[known], return_counts=True)
    middles = distinct[:-1] / 2 + distinct[1:] / 2
    if len(distinct) <= count:
        return np.unique(middles)
    if weights is not None:
        share = np.bincount(np.searchsorted(distinct, values[known]), weights[known])
    share = share / share.sum()
    ends = np.searchsorted(np.cumsum(share), np.arange(1, count) / count - 1e-9)
    after = np.union1d(ends, np.flatnonzero(share >= 1 / count - 1e-9) - 1)
    return np.unique(middles[after[(after >= 0) & (after < len(middles))]])


def bin_positions(cuts: Sequence[float] | Floats, values: Floats) -> Array:
    """Count the rising ``cuts`` that each value has reached. A blank is beyond them all.

    >>> bin_positions((1, 5), np.array([0, 1, 7, np.nan]))
    array([0, 1, 2, 2])
    """
    if len(values) < _MIN_VALUES_TO_COMPARE or len(cuts) > _MAX_CUTS_TO_COMPARE:
        return np.searchsorted(cuts, values, side="right")
    positions = np.full(len(values), len(cuts), np.uint8)
    for cut in cuts:
        positions -= (values < cut).view(np.uint8)
    return positions.astype(np.intp)


def quantile_bands(values: Floats, count: int, weights: Array | None = None) -> Array:
    """Number each value's band from 0, by :func:`cut_points`. Blanks are a band after the last.

    >>> quantile_bands(np.array([5, 1, np.nan, 7, 3]), 2)
    array([1, 0, 2, 1, 0])
    """
    cuts = cut_points(values, count, weights)
    return np.where(np.isnan(values), len(cuts) + 1, np.searchsorted(cuts, values))


def grouped(column: pl.Series, count: int) -> pl.Series:
    """Label each loan with one of about ``count`` groups, as an enum in reading order.

    Many numbers become bands, rare levels are pooled, and blanks are a group of their own.
    """
    if column.dtype.is_numeric():
        numbers = column.drop_nulls().cast(pl.Float64).to_numpy()
        return banded(column, cut_points(numbers, count))
    text = column.cast(pl.String)
    if isinstance(column.dtype, pl.Enum) and column.n_unique() > count:
        return _adjacent_levels_merged(column, count)
    levels = commonest(column)["level"].head(count).to_list()
    if isinstance(column.dtype, pl.Enum):
        levels = [level for level in column.dtype.categories if level in levels]
    pooled = text.set(~text.is_in(levels).fill_null(True), OTHER).fill_null(BLANK)
    return pooled.cast(pl.Enum(list(dict.fromkeys([*levels, OTHER, BLANK]))))


def banded(column: pl.Series, cuts: Floats, names: list[str] | None = None) -> pl.Series:
    """Label each number with the least and greatest value seen in its band.

    >>> banded(pl.Series([1, 2, None, 9]), np.array([5])).to_list()
    ['1 to 2', '1 to 2', '(blank)', '9']
    """
    numbers = column.cast(pl.Float64).to_numpy()
    seen = np.unique(numbers[~np.isnan(numbers)])
    starts = np.unique(np.r_[0, np.searchsorted(seen, cuts), len(seen)])
    spans = [(seen[start], seen[end - 1]) for start, end in pairwise(starts)]
    if names is not None:
        labels = [_span(names[int(low)], names[int(high)]) for low, high in spans]
    else:
        labels = _number_labels(spans)
    band = np.searchsorted([low for low, _ in spans[1:]], numbers, side="right")
    band[np.isnan(numbers)] = len(labels)
    levels = [*labels, BLANK]
    return pl.Series(column.name, levels, pl.Enum(list(dict.fromkeys(levels)))).gather(band)


def cut_labels(cuts: Sequence[float], least: float, greatest: float) -> list[str]:
    """Name the bins that ``cuts`` make of values from ``least`` to ``greatest``.

    >>> cut_labels([0.5, 1.5, 4.5], 0, 31)
    ['0', '1', '2 to 4', '5 and over']
    >>> cut_labels([0.0521819, 0.1100371], 0.01, 0.7)
    ['below 0.0522', '0.0522 to 0.11', '0.11 and over']
    """
    if not len(cuts):
        return ["any value"]
    # Cuts between whole numbers are whole or end in a half.
    halves = {cut % 1 for cut in cuts}
    if least % 1 == greatest % 1 == 0 and halves in ({0.5}, {0, 0.5}):
        starts = [math.ceil(cut) for cut in cuts]
        first = "0" if least == 0 and starts[0] == 1 else f"below {starts[0]}"
        inner = [_span(str(low), str(high - 1)) for low, high in pairwise(starts)]
        return [first, *inner, f"{starts[-1]} and over"]
    for digits in (3, 4, 6, 17):
        edges = [_short(cut, digits) for cut in cuts]
        if len(set(edges)) == len(edges):
            break
    inner = [f"{low} to {high}" for low, high in pairwise(edges)]
    return [f"below {edges[0]}", *inner, f"{edges[-1]} and over"]


def _adjacent_levels_merged(column: pl.Series, count: int) -> pl.Series:
    assert isinstance(column.dtype, pl.Enum)
    codes = column.to_physical()
    cuts = cut_points(codes.drop_nulls().cast(pl.Float64).to_numpy(), count)
    return banded(codes, cuts, column.dtype.categories.to_list())


def _number_labels(spans: list[tuple[float, float]]) -> list[str]:
    """Print with as few digits as tell the bands apart."""
    for digits in (4, 8, 17):
        labels = [_span(_short(low, digits), _short(high, digits)) for low, high in spans]
        if len(set(labels)) == len(labels):
            break
    return labels


def plain_digits(number: float) -> str:
    """Write a number as a person would: to six digits, or a large one to two decimals."""
    return f"{number:.6g}" if abs(number) < 1e4 else f"{round(number, 2):.15g}"


def _short(number: float, digits: int) -> str:
    return f"{number:.0f}" if 10**digits - 0.5 <= abs(number) < 1e15 else f"{number:.{digits}g}"


def _span(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"

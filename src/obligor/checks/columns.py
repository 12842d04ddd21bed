"""A column's values as numbers, for the checks."""

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import every_nth, floats
from obligor.stats.discrimination import Estimate, Ranking

SAMPLE_ROWS = 20_000


def is_category(column: pl.Series) -> bool:
    return isinstance(column.dtype, pl.Categorical | pl.Enum)


def is_text_or_category(column: pl.Series) -> bool:
    return column.dtype == pl.String or is_category(column)


def sampled(column: pl.Series, limit: int = SAMPLE_ROWS) -> pl.Series:
    """Return at most ``limit`` cells, from the same rows for each column of a tape."""
    return column[np.arange(*every_nth(len(column), limit).indices(len(column)))]


def levels_of(column: pl.Series) -> list[str]:
    """Return a category's levels: in its own order, or else alphabetically."""
    if isinstance(column.dtype, pl.Enum):
        return column.dtype.categories.to_list()
    return column.drop_nulls().unique().cast(pl.String).sort().to_list()


def as_numbers(column: pl.Series, decided: Array | None = None) -> Floats:
    """Return floats, with NaN for a blank.

    A level becomes its position in ``levels_of``, text becomes 1, and a date becomes the days
    since ``decided``, or since 1970 without it.
    """
    if column.dtype == pl.String:
        return np.where(column.is_null().to_numpy(), np.nan, 1.0)
    if column.dtype == pl.Date:
        start = np.datetime64("1970-01-01") if decided is None else decided
        return (column.to_numpy() - start) / np.timedelta64(1, "D")
    if is_category(column):
        column = column.cast(pl.Enum(levels_of(column))).to_physical()
    values = floats(column)
    return np.where(np.isinf(values), np.nan, values)


def filled(values: Floats) -> Floats:
    """Return the values that are not blank."""
    return values[~np.isnan(values)]


def auc_alone(values: Floats, defaulted: Array) -> Estimate:
    """Return a column's AUC among the loans that have it."""
    known = ~np.isnan(values)
    return Ranking(defaulted[known], values[known]).auc_estimate()


def is_whole(values: Floats) -> bool:
    """Say whether every filled value is a whole number."""
    return not (np.abs(values - np.round(values)) > 0).any()


def is_round(values: Floats) -> bool:
    """Say whether amounts look chosen by a person: positive, and mostly multiples of 25."""
    return bool(np.mean(values > 0) >= 0.98 and np.mean(values % 25 == 0) >= 0.6)


def ranks(values: Floats) -> Floats:
    """Return ranks centred and scaled so that a dot product is Spearman's correlation.

    Ties share a rank, and blanks take the middle one.
    """
    known, centred = ~np.isnan(values), np.zeros(len(values))
    _, position, ties = np.unique(values[known], return_inverse=True, return_counts=True)
    centred[known] = (2 * np.cumsum(ties) - ties - len(position))[position]
    return unit_length(centred)


def unit_length(values: Floats) -> Floats:
    """Scale values to length one. If they are all but zero, they become zero."""
    length = np.linalg.norm(values)
    return values / length if length > 1e-6 else np.zeros(len(values))


def figure(value: float) -> str:
    """Write a number as a person would.

    >>> figure(12500.0), figure(0.123456)
    ('12,500', '0.1235')
    """
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"

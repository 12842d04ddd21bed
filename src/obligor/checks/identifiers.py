"""Columns that name a loan or a person, and so say nothing about the next one."""

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.checks.columns import as_numbers, filled, is_category, is_whole, mentions, ranks

_ID_NAME = (
    r"id|uid|uuid|guid|key|(loan|account|acct|application|listing|contract|case) (no|nr|number)$"
)
_FEWEST_VALUES = 20
_NEARLY_UNIQUE = 0.95
# Enough rows to see whether numbers ever coincide, spread over the whole tape.
_MOST_ROWS = 100_000


def identifier_evidence(name: str, column: pl.Series, dates: Array | None) -> str | None:
    """Say why a column is an identifier. A large category whose levels recur is not one."""
    count = len(column) - column.null_count()
    if count < _FEWEST_VALUES or column.dtype == pl.Date:
        return None
    if column.dtype == pl.String or is_category(column):
        return _label_evidence(name, column, count)
    step = 1 + len(column) // _MOST_ROWS
    values = as_numbers(column.gather_every(step))
    if not is_whole(values) or (values < 0).any():
        return None
    if mentions(name, _ID_NAME):
        return _label_evidence(name, column, count)
    return _serial_evidence(values, None if dates is None else dates[::step])


def _label_evidence(name: str, column: pl.Series, count: int) -> str | None:
    distinct = column.drop_nulls().n_unique()
    least = 0.7 if mentions(name, _ID_NAME) else _NEARLY_UNIQUE
    if distinct < max(least * count, _FEWEST_VALUES):
        return None
    return f"It has {distinct:,} different values on {count:,} loans."


def _serial_evidence(values: Floats, dates: Array | None) -> str | None:
    """Tell a serial number from an amount that happens never to repeat."""
    known = filled(values)
    distinct = np.unique(known)
    if len(known) < _FEWEST_VALUES or len(distinct) < _NEARLY_UNIQUE * len(known):
        return None
    opening = "It is a whole number that differs from loan to loan"
    # Measurements packed this closely would coincide about this often.
    expected_ties = np.sum(5 / (distinct[10:] - distinct[:-10]))
    if expected_ties >= 10 + 5 * (len(known) - len(distinct)):
        return f"{opening}, though its values lie too close together for that to be chance."
    if distinct[0] >= 1e5 and distinct[-1] < 1.5 * distinct[0]:
        return f"{opening}, always of about the same size."
    if distinct[0] >= 1e7 and len(f"{distinct[0]:.0f}") == len(f"{distinct[-1]:.0f}"):
        return f"{opening}, always with the same count of digits."
    if dates is not None and ranks(values) @ ranks(as_numbers(pl.Series(dates))) > 0.9:
        return f"{opening} and rises with the decision date."
    return None

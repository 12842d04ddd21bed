"""How far behind each open loan is, from a column of days past due or from its status."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl

from obligor.base.arrays import Floats
from obligor.loans.vocabulary import likely_column, mentions, status_meaning
from obligor.reading.values.cells import distinct_values
from obligor.reading.values.levels import level_key
from obligor.reading.values.numbers import parse_quantity

_DAYS_IN = {"months": 30, "weeks": 7}
_UP_TO_DATE = ("c", "ok", "performing", "up to date", "on time")


def days_past_due_column(columns: Collection[str]) -> str | None:
    """Return the one column that is named for today's days past due."""
    return likely_column("days_past_due", columns)


def days_past_due(table: pl.DataFrame, status: str, column: str | None) -> Floats:
    """Return each loan's days past due. A status gives the least that it could mean.

    >>> loans = pl.DataFrame({"status": ["Current", "In Grace Period", "Late (31-120 days)"]})
    >>> days_past_due(loans, "status", None)
    array([ 0.,  1., 31.])
    """
    distinct, positions = distinct_values(table.get_column(status).cast(pl.String))
    by_status = np.array([_min_days(value or "") for value in distinct], float)[positions]
    if column is None:
        return by_status
    days = lateness(table.get_column(column))
    return np.where(np.isnan(days), by_status, days)


def lateness(cells: pl.Series) -> Floats:
    """Return a number as it is, and of a bucket the least that it could mean, or else NaN.

    >>> lateness(pl.Series(["Current", "02", "1,200", "30-59", "90+", "2 months late", "XX"]))
    array([   0.,    2., 1200.,   30.,   90.,   60.,   nan])
    """
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64).to_numpy()
    distinct, positions = distinct_values(cells.cast(pl.String))
    return np.array([_min_lateness(value or "") for value in distinct], float)[positions]


def _min_lateness(bucket: str) -> float:
    if bucket.startswith(("<", "≤")):
        return 0
    unit = next((days for name, days in _DAYS_IN.items() if mentions(bucket, name)), 1)
    if (quantity := parse_quantity(bucket)) and not quantity.unit:
        return quantity.value
    if number := re.search(r"\d+", bucket):
        return int(number[0]) * unit
    if mentions(bucket, "arrears", "late", "grace"):
        return 0 if mentions(bucket, "not") else 1
    key = level_key(bucket)
    return 0 if status_meaning(key) in ("open", "repaid") or key in _UP_TO_DATE else np.nan


def _min_days(status: str) -> int:
    return max(int(_min_lateness(status)), 1) if mentions(status, "arrears", "late", "grace") else 0

"""How far behind each open loan is, from a column of days past due or from its status."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl

from obligor.base.arrays import Floats
from obligor.loans.vocabulary import likely_column, mentions
from obligor.reading.values.cells import distinct_values

_DAYS_IN = {"months": 30, "weeks": 7}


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
    days = table.get_column(column).cast(pl.Float64).to_numpy()
    return np.where(np.isnan(days), by_status, days)


def _min_days(status: str) -> int:
    if not mentions(status, "arrears", "late", "grace"):
        return 0
    number = re.search(r"\d+", status)
    if number is None:
        return 1
    unit = next((days for name, days in _DAYS_IN.items() if mentions(status, name)), 1)
    return max(int(number[0]) * unit, 1)

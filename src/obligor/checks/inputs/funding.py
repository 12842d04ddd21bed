"""Columns that are fixed only when a loan is funded, so that an applicant does not have them."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.checks.columns import as_numbers, filled
from obligor.checks.findings import AT_FUNDING, Finding, note
from obligor.checks.leaks import thresholds as th
from obligor.loans.vocabulary import mentions, names_role


def set_at_funding(columns: Mapping[str, pl.Series], decided: Array | None) -> Iterator[Finding]:
    """Find what investors put in, the day of funding, and a sum funded beside the one asked for."""
    numbers = {name: column for name, column in columns.items() if column.dtype.is_numeric()}
    for name, column in columns.items():
        if name in numbers and mentions(name, "investors"):
            yield note(AT_FUNDING, name, "Its name says that it records what investors put in.")
        elif column.dtype == pl.Date and decided is not None and _names_funding_day(name):
            days = filled(as_numbers(column, decided))
            if np.sum(days > 0) > th.LATE_DATE_SHARE * len(days):
                yield note(AT_FUNDING, name, "It is the day of funding, after the decision.")
        elif (
            name in numbers
            and mentions(name, "funding")
            and (asked := _amount_requested(name, numbers))
        ):
            yield note(AT_FUNDING, name, f"It is the part of {asked!r} that was funded.")


def _names_funding_day(name: str) -> bool:
    return mentions(name, "funding") or names_role(name, "date")


def _amount_requested(funded: str, numbers: Mapping[str, pl.Series]) -> str | None:
    values = as_numbers(numbers[funded])
    for name, column in numbers.items():
        if not mentions(name, "funding"):
            shortfall = as_numbers(column) - values
            if np.mean(shortfall == 0) > 0.5 and np.mean(shortfall < 0) < 0.01:
                return name
    return None

"""A panel's periods as consecutive whole numbers, whether it numbers them or dates them."""

import datetime
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError
from obligor.base.record import Record
from obligor.loans.timeline import month_numbers
from obligor.reading.ages import DAYS_PER_MONTH

# A loan's rows that are this many days apart, or more, are of different months.
_MIN_DAYS_IN_MONTH = 25


class Calendar(Record):
    """How the period column counts time.

    Attributes
    ----------
    unit, step, offset
        Period ``n`` is ``n * step + offset`` in the column's own numbers, or in months or days
        since 1970.
    by_age
        Whether the numbers count each loan's own age, so that they date nothing.
    """

    column: str
    unit: Literal["numbers", "months", "days"]
    step: int = Field(1, ge=1)
    offset: int = 0
    by_age: bool = False

    @property
    def months(self) -> float | None:
        """The length of a period, if the tape shows it."""
        return {"months": self.step, "days": self.step / DAYS_PER_MONTH}.get(self.unit)

    def span(self, count: int) -> str:
        """Put a number of periods into words.

        >>> Calendar(column="quarter", unit="months", step=3).span(4)
        '4 quarters'
        """
        return f"{count} {self.noun}{'s' * (count != 1)}"

    @property
    def noun(self) -> str:
        names = {("months", 1): "month", ("months", 3): "quarter", ("months", 12): "year"}
        return (names | {("days", 1): "day", ("days", 7): "week"}).get(
            (self.unit, self.step), "period"
        )

    def periods(self, values: pl.Series) -> Floats:
        """Return the period that each number or date falls in, with NaN for a blank."""
        return np.floor((_counts(values, self.unit) - self.offset) / self.step + 0.5)

    def period_of(self, date: datetime.date, option: str) -> int:
        """Return the calendar period that holds the ``date`` that an ``option`` gave."""
        if self.unit == "numbers":
            raise InputError(
                f"{option} needs dates, and {self.column!r} holds numbered periods. Remove it."
            )
        return int(self.periods(pl.Series([date]))[0])

    def date(self, period: int) -> datetime.date | None:
        """Return a calendar period's last day."""
        count = period * self.step + self.offset
        if self.unit == "months":
            return ((np.datetime64(int(count) + 1, "M")).astype("M8[D]") - 1).item()
        return np.datetime64(int(count), "D").item() if self.unit == "days" else None

    def label(self, period: int) -> str:
        if (date := self.date(period)) is None:
            return f"period {period * self.step + self.offset}"
        return f"{date:%Y-%m}" if self.unit == "months" else date.isoformat()


def find_calendar(values: pl.Series, loan: Array) -> Calendar:
    """Take the usual distance between a loan's rows for the length of a period."""
    unit: Literal["numbers", "months", "days"] = "numbers"
    if values.dtype == pl.Date:
        days = _usual_step(_counts(values, "days"), loan)
        unit = "days" if 0 < days < _MIN_DAYS_IN_MONTH else "months"
    counts = _counts(values, unit)
    if np.any(counts % 1 > 0):
        raise InputError(
            f"The column {values.name!r} (--period) holds fractions. Give whole numbers, or dates."
        )
    step = max(_usual_step(counts, loan), 1)
    offset = int(np.bincount((counts[~np.isnan(counts)] % step).astype(int), minlength=1).argmax())
    return Calendar(column=values.name, unit=unit, step=step, offset=offset)


def _counts(values: pl.Series, unit: str) -> Floats:
    if unit == "months":
        return month_numbers(values.to_numpy())
    return values.to_physical().cast(pl.Float64).to_numpy()


def _usual_step(counts: Floats, loan: Array) -> int:
    order = np.lexsort((counts, loan))
    steps = np.diff(counts[order])[np.diff(loan[order]) == 0]
    distinct, times = np.unique(steps[steps > 0], return_counts=True)
    return int(distinct[times.argmax()]) if len(distinct) else 0

"""Dated economic series: what had been published by each month, and paths into the future."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import Field

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError, listing
from obligor.base.record import Record
from obligor.base.settings.tape import OutcomeSettings, ReadingSettings
from obligor.loans.tape import load_tape
from obligor.loans.timeline import month_numbers
from obligor.losses.columns import numbers
from obligor.reading.columns import is_unnamed, match_names, name_words

HALF_LIFE = 24
_HISTORY, _MIN_HISTORY, _YEAR = 360, 24, 12
_DELAYS = (0, 6)
# A positive series that follows time this closely is an index, and counts by its growth.
_TRENDING = 0.9
# Whether default should rise or fall with a series. The first match holds.
_SIGNS = {
    r"unemploy|unrate|jobless|\buer\b|claims|arbeitslos|desemple|desempreg|ch[oô]mage|disoccup": 1,
    r"gdp|\bbip\b|\bpib\b|hpi|hous|home|income|wage|employ|payroll|production|confidence": -1,
    r"interest|fed ?funds|policy rate|base rate|spread|inflation|cpi|insolven|bankrupt": 1,
}


class Series(Record):
    """A series by month of publication: ``values[0]`` was the latest one in the month ``start``.

    ``long_run`` is its mean, or for a ``trending`` series its mean monthly growth in logs.
    """

    name: str
    start: int
    values: tuple[float, ...] = Field(min_length=1)
    trending: bool
    long_run: float

    @property
    def end(self) -> int:
        return self.start + len(self.values) - 1

    @property
    def expected_sign(self) -> int:
        """1 or -1 if its name says how default should move with it, and otherwise 0."""
        words = " ".join(name_words(self.name))
        return next((sign for pattern, sign in _SIGNS.items() if re.search(pattern, words)), 0)

    def at(self, months: Array) -> Floats:
        """Return its values, which past their end revert to the long run."""
        known = np.array(self.values)[np.clip(months, self.start, self.end) - self.start]
        ahead = np.maximum(months - self.end, 0)
        if self.trending:
            return known * np.exp(self.long_run * ahead)
        return self.long_run + (known - self.long_run) * 0.5 ** (ahead / HALF_LIFE)

    def followed_by(self, path: "Published", now: int) -> "Series":
        """Return the series that goes on along a scenario's ``path``, in straight lines."""
        usual, scale = np.median(np.abs(self.values[-5 * _YEAR :])), np.abs(path.values).max()
        too_small = min(self.values) > 0 and scale < min(self.values[-5 * _YEAR :]) / 10
        if too_small or scale > 20 * max(usual, np.ptp(self.values)):
            raise InputError(
                f"The scenario's {self.name!r} reaches {scale:g}, and in training was about "
                f"{usual:g}. Give it in the same unit."
            )
        if path.months[-1] <= now:
            raise InputError(
                f"The scenario's {self.name!r} ends before the provision's date. Give it values "
                "for later dates."
            )
        later = path.months > self.end
        ahead = np.arange(self.end + 1, path.months[-1] + 1)
        added = np.interp(
            ahead, [self.end, *path.months[later]], [self.values[-1], *path.values[later]]
        )
        return self.model_copy(update={"values": (*self.values, *added.tolist())})

    def published_by(self, month: int) -> "Series":
        return self.model_copy(update={"values": self.values[: max(month - self.start + 1, 1)]})


class Driver(Record):
    """One way in which a series may move the default hazard, and the evidence for it.

    Attributes
    ----------
    measure, delay
        The series' gap from its long run, or its change in a year, so many months earlier.
    effect, standard_error
        On the log hazard, for one unit of that measure.
    """

    series: Series
    measure: Literal["level", "change"]
    delay: int
    effect: float = 0.0
    standard_error: float = 0.0
    verdict: Literal["used", "within noise", "wrong sign"] = "within noise"

    def at(self, months: Array) -> Floats:
        """Return the measure, which is 0 in the long run. An index changes in percent."""
        series = self.series
        values = series.at(months - self.delay)
        if self.measure == "level":
            return values - series.long_run
        before = series.at(months - self.delay - _YEAR)
        if series.trending:
            return 100 * (np.log(np.maximum(values / before, 1e-3)) - _YEAR * series.long_run)
        return values - before


def candidate_drivers(series: Series) -> list[Driver]:
    """List the ways in which a series is tried."""
    return [
        Driver(series=series, measure=measure, delay=delay)
        for measure in ("level", "change")
        for delay in _DELAYS
        if measure == "change" or not series.trending
    ]


@dataclass(frozen=True)
class Published:
    """A file's series: its values, and the rising months in which they came out."""

    name: str
    months: Array
    values: Floats

    def known_in(self, now: int) -> Series | None:
        """Return the series as it was known in that month, or None if that is too little."""
        months, values = (each[self.months <= now] for each in (self.months, self.values))
        if not len(months) or months[-1] - months[0] < _MIN_HISTORY:
            return None
        span = np.arange(max(months[0], now - _HISTORY), min(months[-1] + _YEAR, now) + 1)
        latest = values[np.searchsorted(months, span, side="right") - 1]
        if len(span) < _MIN_HISTORY or not np.ptp(latest):
            return None
        is_rate = re.search("rate|growth|pct|percent|%|unemploy|uer", self.name, re.IGNORECASE)
        trending = (
            not is_rate and latest.min() > 0 and np.corrcoef(span, np.log(latest))[0, 1] > _TRENDING
        )
        return Series(
            name=self.name,
            start=span[0],
            values=tuple(latest.tolist()),
            trending=bool(trending),
            long_run=np.diff(np.log(latest)).mean() if trending else latest.mean(),
        )


def read_series(source: Any, settings: ReadingSettings, option: str) -> list[Published]:
    """Read a table of dates and series.

    A value comes out in the month after the period that it describes, or on the date in a column
    named ``published``.
    """
    reading = settings.model_dump(include={"date_order", "decimal"})
    tape = load_tape(source, OutcomeSettings(**reading))
    dates = tape.table.select(pl.selectors.date()).columns
    published = next(iter(match_names(["published"], dates).values()), None)
    found = list(_series_in(tape.table, published or dates[0], published is None)) if dates else []
    if not found:
        raise InputError(
            f"{tape.name} ({option}) needs a column of dates, such as 2024-01-01, and a column of "
            f"numbers for each series. It has {listing(tape.table.columns)}."
        )
    return found


def _series_in(table: pl.DataFrame, date: str, delayed: bool) -> Iterator[Published]:
    table = table.filter(table.get_column(date).is_not_null())
    table = table[table.get_column(date).arg_sort()]
    dated = month_numbers(table.get_column(date).to_numpy()).astype(np.int64)
    for name in table.select(pl.selectors.numeric()).columns:
        values = numbers(table, name)
        known = ~np.isnan(values)
        if is_unnamed(name) or not known.any():
            continue
        months, position = np.unique(dated[known], return_inverse=True)
        period = int(np.median(np.diff(months))) if len(months) > 1 else 1
        means = np.bincount(position, values[known]) / np.bincount(position)
        yield Published(name, months + delayed * period, means)

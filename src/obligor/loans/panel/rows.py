"""A panel's rows in order of loan and period, and the look-ups along each loan's rows."""

import datetime
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError
from obligor.loans.panel.periods import Calendar

REPEATED = "repeats a loan's period"

_MAX_CONFLICTS, _FEW_CONFLICTS = 0.05, 5


@dataclass(frozen=True)
class PanelRows:
    """One row for each loan and period, sorted by both.

    Attributes
    ----------
    loan, period
        Each row's loan, numbered from 0 in the order of the ids, and its period.
    source
        Each row's position in the table as it was read.
    """

    table: pl.DataFrame
    loan: Array
    period: Array
    source: Array

    def __len__(self) -> int:
        return len(self.loan)

    @cached_property
    def first(self) -> Array:
        """The position of each loan's first row."""
        return np.flatnonzero(np.diff(self.loan, prepend=-1))

    @cached_property
    def last(self) -> Array:
        """The position of each loan's last row."""
        return np.r_[self.first[1:], len(self)] - 1

    @cached_property
    def is_last(self) -> Array:
        return np.arange(len(self)) == self.last[self.loan]

    @cached_property
    def end(self) -> int:
        """The tape's last period."""
        return int(self.period.max())

    @cached_property
    def missed(self) -> Array:
        """The periods without a row between each row and its loan's next, or 0 for its last."""
        return np.where(self.is_last, 0, np.diff(self.period, append=0) - 1)

    def before(self, periods: int) -> Array:
        """Return the loan's latest row that is at least ``periods`` older, or -1."""
        key = self.loan * (np.ptp(self.period) + periods + 1) + self.period
        found = np.searchsorted(key, key - periods, side="right") - 1
        return np.where(found >= self.first[self.loan], found, -1)

    def latest(self, marked: Array) -> Array:
        """Return the loan's latest ``marked`` row up to and including each row, or -1."""
        found = np.maximum.accumulate(np.where(marked, np.arange(len(self)), -1))
        return np.where(found >= self.first[self.loan], found, -1)

    def following(self, marked: Array) -> Array:
        """Return the loan's next ``marked`` row after each row, or -1."""
        own = np.where(marked, np.arange(len(self)), len(self))
        found = np.r_[np.minimum.accumulate(own[::-1])[::-1][1:], len(self)]
        return np.where(found <= self.last[self.loan], found, -1)

    def period_of(self, positions: Array) -> Floats:
        return values_at(self.period, positions)

    def share_varying(self, name: str) -> float:
        """Return the share of the loans with several rows on which a column ever changes."""
        column = self.table.get_column(name)
        changed = column.ne_missing(column.shift()).to_numpy() & (
            np.diff(self.loan, prepend=-1) == 0
        )
        return len(np.unique(self.loan[changed])) / max(int(np.sum(self.last > self.first)), 1)


def values_at(values: Array, positions: Array) -> Floats:
    """Return the values at ``positions``, with NaN for -1."""
    return np.where(positions >= 0, values[positions], np.nan)


def loan_numbers(ids: pl.Series) -> Array:
    """Number the loans in the order of their ids. A blank id gets -1."""
    return ids.cast(pl.String).rank("dense").fill_null(0).to_numpy().astype(np.int64) - 1


def ordered_rows(
    table: pl.DataFrame,
    id_column: str,
    calendar: Calendar,
    preferred: Array,
    as_of: datetime.date | None = None,
) -> tuple[PanelRows, dict[str, int]]:
    """Sort a panel, and count the rows that are set aside by reason.

    Of a loan's rows for one period, a ``preferred`` one is kept. Otherwise their content decides,
    so that the order of the file never does.
    """
    loan = loan_numbers(table.get_column(id_column))
    period = calendar.periods(table.get_column(calendar.column))
    usable = np.flatnonzero((loan >= 0) & ~np.isnan(period))
    set_aside = {
        "no loan id": int(np.sum(loan < 0)),
        "no period": int(np.sum((loan >= 0) & np.isnan(period))),
    }
    if not len(usable):
        raise InputError(f"No row has both {id_column!r} and {calendar.column!r}. Fill them in.")
    if as_of is not None:
        later = period[usable] > calendar.period_of(as_of, "--as-of")
        if later.all():
            raise InputError(f"Every row is of a later period than {as_of} (--as-of).")
        usable, set_aside["after the extract's date"] = usable[~later], int(later.sum())
    order = usable[np.lexsort((period[usable], loan[usable]))]
    repeats = np.r_[False, (np.diff(loan[order]) == 0) & (np.diff(period[order]) == 0)]
    if repeats.any():
        tied = repeats | np.r_[repeats[1:], False]
        rows = order[tied]
        content = _content_ranks(table[rows])
        ranked = np.lexsort((content, ~preferred[rows], period[rows], loan[rows]))
        order[tied] = rows[ranked]
        conflicts = int(np.sum(np.diff(content[ranked], prepend=-1).astype(bool) & repeats[tied]))
        if conflicts > max(_FEW_CONFLICTS, _MAX_CONFLICTS * len(order)):
            raise InputError(
                f"{conflicts:,} of {len(order):,} rows share their {id_column!r} and "
                f"{calendar.column!r} with a different row. A panel has one row for each loan and "
                "period: check --id and --period."
            )
        set_aside[REPEATED] = int(repeats.sum())
        order = order[~repeats]
    numbers = np.cumsum(np.diff(loan[order], prepend=-1) > 0) - 1
    rows_in_order = PanelRows(table[order], numbers, period[order].astype(np.int64), order)
    return rows_in_order, {reason: count for reason, count in set_aside.items() if count}


def _content_ranks(table: pl.DataFrame) -> Array:
    cells = [column.cast(pl.String).fill_null("").to_list() for column in table]
    return np.unique(["\t".join(row) for row in zip(*cells, strict=True)], return_inverse=True)[1]

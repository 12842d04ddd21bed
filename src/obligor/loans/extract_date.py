"""When a tape was extracted: the last date up to which its events keep coming.

Too late a date counts loans as having survived months that were never watched, so a few dates
beyond the rest are taken for slips.
"""

import datetime
from collections import Counter

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import cells_of
from obligor.loans import timeline
from obligor.loans.outcome import Outcome
from obligor.loans.roles import Roles
from obligor.loans.statuses import GOOD, are_flags, still_running
from obligor.loans.vocabulary import contains

# Up to this share of the dates may be slips, on a tape with enough dates to tell.
_MAX_SLIPS, _MIN_DATES = 0.01, 20
# A later month belongs to the tape if it has this share of the events of the months before it.
_MIN_SHARE_OF_USUAL, _USUAL_MONTHS = 0.05, 6
# On a closed tape, the last loans to mature come soon after the last other event.
_DAYS_TO_LAST_MATURITY = 185


class EventDates:
    """Counts a tape's dated events, whole or a batch at a time."""

    def __init__(self, roles: Roles, outcome: Outcome) -> None:
        self._roles, self._outcome = roles, outcome
        self._past: Counter[datetime.date] = Counter()
        self._bureau: Counter[datetime.date] = Counter()
        self._maturities: Counter[datetime.date] = Counter()

    def add(
        self, table: pl.DataFrame, status: Array, term: Floats, dates: pl.DataFrame | None = None
    ) -> None:
        """Count the loans of ``table``. ``dates`` may hold its date columns for further rows."""
        roles, dates = self._roles, table if dates is None else dates
        if roles.profile is not None:
            events = [timeline.profile_date(dates, roles, "last_pymnt_d")]
            if pulled := timeline.profile_date(dates, roles, "last_credit_pull_d"):
                _count(self._bureau, cells_of(dates, pulled))
        else:
            events = [
                name for name, kind in dates.schema.items() if kind == pl.Date and _is_past(name)
            ]
        for name in {roles.date, roles.default_date, *events} - {roles.end_date}:
            if name is not None:
                _count(self._past, cells_of(dates, name))
        if roles.end_date is not None:
            # A loan that may still be running can carry its maturity as its end.
            running = still_running(table.get_column(self._outcome.target))
            running |= (status == GOOD) & are_flags(self._outcome.good)
            scheduled = running & (timeline.months_to_end(table, roles) >= np.round(term) - 1)
            ends = cells_of(table, roles.end_date)
            _count(self._past, ends.filter(~scheduled))
            _count(self._maturities, ends.filter(scheduled))

    def extract_date(self, *, all_closed: bool) -> datetime.date | None:
        """Return the date, or None for a tape without dates."""
        # The bureau is asked up to a month after the last statuses, so only a closed tape uses it.
        last = _last(self._past + self._bureau if all_closed else self._past)
        matured = _last(self._maturities)
        if last and matured and 0 < (matured - last).days <= _DAYS_TO_LAST_MATURITY:
            return matured
        return last


def _is_past(name: str) -> bool:
    return contains(name, "past_event") and not contains(name, "scheduled")


def _count(counts: Counter[datetime.date], dates: pl.Series) -> None:
    counts.update(dict(dates.drop_nulls().value_counts().iter_rows()))


def _last(counts: Counter[datetime.date]) -> datetime.date | None:
    if not counts:
        return None
    days = sorted(counts)
    months, positions = np.unique(np.array(days, "datetime64[M]").astype(int), return_inverse=True)
    events = np.bincount(positions, [counts[day] for day in days])
    total = events.sum()
    slips = max(1, _MAX_SLIPS * total) if total >= _MIN_DATES else 0
    last = int(np.searchsorted(np.cumsum(events), total - slips))
    while last + 1 < len(months):
        usual = slice(max(last + 1 - _USUAL_MONTHS, 0), last + 1)
        in_step = months[last + 1] - months[last] <= np.diff(months[usual]).max(initial=1)
        if not in_step or events[last + 1] < _MIN_SHARE_OF_USUAL * np.median(events[usual]):
            break
        last += 1
    return days[np.flatnonzero(positions == last)[-1]]

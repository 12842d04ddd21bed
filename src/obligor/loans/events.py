"""What has happened to each loan, and when: its event, the months to it, its age and its term."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.loans import statuses, timeline
from obligor.loans.outcome import Outcome
from obligor.loans.roles import Roles
from obligor.stats.incidence import CENSORED, DEFAULT, MATURED, OPEN, PREPAID

_MAX_UNDATED_PAYOFFS = 0.05


@dataclass(frozen=True)
class Histories:
    """One value for each loan. Times are calendar months from the decision, and NaN if unknown.

    Attributes
    ----------
    event
        ``DEFAULT``, ``PREPAID``, ``MATURED``, ``OPEN``, or ``CENSORED`` for a loan that left the
        lender's sight while it was running, as one that is sold does.
    months
        To the event, or for an open loan to the extract.
    age
        At the extract, whatever has become of the loan.
    """

    event: Array
    months: Floats
    age: Floats
    term: Floats

    def take(self, rows: Array) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[rows] for f in fields(self)})

    @property
    def unresolved(self) -> Array:
        """Marks the loans that may yet default."""
        return np.isin(self.event, (OPEN, CENSORED))

    @property
    def watched(self) -> Floats:
        """For how long a default would have been seen: to the extract, or to the loan's sale."""
        return np.where(self.event == CENSORED, self.months, self.age)

    @property
    def not_yet_made(self) -> Array:
        """Marks the loans that were made after the extract's month."""
        return np.ceil(self.age) < 0

    @property
    def undated_defaults(self) -> Array:
        return (self.event == DEFAULT) & np.isnan(self.months)

    @property
    def payoffs_dated(self) -> bool:
        """Whether the tape says when its loans were repaid."""
        months = self.months[np.isin(self.event, (PREPAID, MATURED))]
        return bool(len(months) and np.isnan(months).mean() <= _MAX_UNDATED_PAYOFFS)

    def defaulted_within(self, horizon: int | None) -> Array:
        """Mark the loans that have defaulted so far, within the horizon if there is one."""
        return (self.event == DEFAULT) & ~(self.months > (horizon or np.inf))

    def rewound(self, months: int = 0) -> "Histories":
        """Return the histories as an extract made ``months`` earlier would have shown them."""
        age = self.age - months
        event = np.where(self.months > np.ceil(age), OPEN, self.event).astype(np.int8)
        return Histories(event, np.where(event == OPEN, age, self.months), age, self.term)


def read_events(
    table: pl.DataFrame, status: Array, roles: Roles, outcome: Outcome, term: Floats
) -> tuple[Array, Floats]:
    """Return each loan's event and the months to it, from its status and its own dates alone."""
    bad, good = status == statuses.BAD, status == statuses.GOOD
    ended = timeline.months_to_end(table, roles)
    # A profile's last payment dates only the loans that are known to be repaid.
    has_end = ~np.isnan(ended) & (good | (roles.end_date is not None))
    # A loan that has ended is repaid in some way, unless it defaulted or was still running then.
    repaid = has_end & ~statuses.still_running(table.get_column(outcome.target))
    repaid |= good & (not outcome.good_so_far)
    event = np.select(
        [bad, repaid & (ended >= np.round(term)), repaid, has_end],
        [DEFAULT, MATURED, PREPAID, CENSORED],
        OPEN,
    )
    ended = np.where(has_end, ended, np.nan)
    return event.astype(np.int8), np.where(bad, timeline.months_to_default(table, roles), ended)


def at_extract(loans: Histories, roles: Roles, outcome: Outcome, *, rewinds: bool) -> Histories:
    """Return what the extract shows, given events that ``read_events`` found and loans' ages.

    A status shows that its event has happened, whatever its date, unless the user ``rewinds``.
    """
    event, months, age = loans.event, loans.months, np.ceil(loans.age)
    # A loan that is still running may have its maturity or the extract's date as its end.
    maybe_running = (event == CENSORED) | ((event != DEFAULT) & outcome.good_so_far)
    event = np.where(maybe_running & (months >= age), OPEN, event)
    if not (rewinds and (roles.default_date or roles.end_date)):
        months = np.where(months > age, age, months)
    return replace(loans, event=event, months=months).rewound()

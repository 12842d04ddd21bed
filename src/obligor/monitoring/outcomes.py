"""Pooling a streamed tape's outcomes, and judging each loan over the time that it was watched."""

import datetime
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import cells_of
from obligor.loans import timeline
from obligor.loans.arrears import days_past_due
from obligor.loans.events import Histories, at_extract, read_events
from obligor.loans.extract_date import EventDates
from obligor.loans.moments import MOMENTS
from obligor.loans.outcome import Outcome
from obligor.loans.statuses import (
    BAD,
    BLANK,
    GOOD,
    NOT_LENT,
    NOT_LENT_REASON,
    OPEN,
    are_flags,
    statuses,
)
from obligor.loans.vintages import MAX_OPEN_SHARE, immature_vintages
from obligor.loans.windows import (
    BLANK_OUTCOME,
    IMMATURE,
    NOT_YET_MADE,
    UNDATED_DEFAULT,
    too_many_undated,
    without_final_outcome,
)
from obligor.monitoring.reading import Reading
from obligor.scoring.model import Model
from obligor.stats import incidence
from obligor.stats.odds import logit
from obligor.validation.backtests import Tally

# Loans are pooled in cells this wide in log-odds, which moves an AUC by about 0.0001.
CELL = 0.02

_MONTHS_OF_GRACE = 3
_MAX_VALUES_NAMED = 100
_UNDATED = "no decision date"
_KEYS = ("month", "term", "status", "defaulted", "sold_after", "late", "grade", "cell")


@dataclass(frozen=True)
class Observed:
    """The loans that can be back-tested without bias, or the reason why there are none.

    Attributes
    ----------
    months, is_open, late
        For each row of the tally: its month of decision, counted from January 1970, whether its
        loans are open, and whether they are in arrears.
    open_values
        The statuses that mean neither default nor repaid.
    so_far
        Whether open loans count, so that rates are of the defaults so far.
    """

    set_aside: dict[str, int] | None = None
    as_of: datetime.date | None = None
    open_values: tuple[str, ...] = ()
    problem: str | None = None
    tally: Tally | None = None
    months: Floats | None = None
    is_open: Array | None = None
    late: Array | None = None
    so_far: bool = False


class OutcomeCounter:
    """Takes a tape a batch at a time. Which loans have matured is known only at its end."""

    def __init__(
        self, model: Model, outcome: Outcome, reading: Reading, as_of: datetime.date | None
    ) -> None:
        self._model, self._outcome, self._reading, self._as_of = model, outcome, reading, as_of
        self._roles = reading.roles
        self._cells: list[pl.DataFrame] = []
        self._dates = np.array([], "datetime64[D]")
        self._events = EventDates(reading.roles, outcome)
        self._open_values: set[str] = set()

    def add(self, table: pl.DataFrame, probability: Floats, weights: Floats) -> None:
        """Pool a batch of loans."""
        roles, outcome = self._roles, self._outcome
        target = cells_of(table, outcome.target)
        status = statuses(target, outcome)
        if len(self._open_values) < _MAX_VALUES_NAMED:
            self._open_values.update(target.filter(status == OPEN).drop_nulls().unique())
        month = term = age = np.full(table.height, np.nan)
        if roles.date is not None:
            dates = table.get_column(roles.date).to_numpy()
            month = timeline.month_numbers(dates)
            self._dates = np.union1d(self._dates, dates[~np.isnat(dates)])
            if self._as_of is not None:
                age = timeline.months_observed(dates, self._as_of)
            if not MOMENTS[outcome.moment].mid_life:
                term = self._reading.terms.months(table)
            self._events.add(table, status, term)
        event, months = read_events(table, status, roles, outcome, term)
        loans = at_extract(Histories(event, months, age, term), roles, outcome, rewinds=True)
        undated = loans.undated_defaults & (outcome.months is not None)
        # Dates can overrule a status: a loan may have ended, or not yet have done so at --as-of.
        by_event = np.select(
            [loans.unresolved, loans.event == incidence.DEFAULT], [OPEN, BAD], GOOD
        )
        keys = {
            "month": month,
            "term": term,
            "status": np.where(np.isin(status, (BLANK, NOT_LENT)), status, by_event),
            "defaulted": np.where(undated, np.nan, loans.defaulted_within(outcome.months)),
            "sold_after": np.where(loans.event == incidence.CENSORED, loans.months, np.nan),
            "late": days_past_due(table, outcome.target, self._reading.days_past_due) > 0,
            "grade": self._model.policy.grades.positions(probability),
            "cell": logit(probability) // CELL,
        }
        rows = pl.DataFrame(keys, nan_to_null=True).with_columns(
            loans=pl.lit(1, pl.Int64), weight=weights, square=weights**2, risk=weights * probability
        )
        self._cells = [pl.concat([*self._cells, rows]).group_by(_KEYS, maintain_order=True).sum()]

    def result(self) -> Observed:
        """Keep the loans that the model's own definition and horizon can judge."""
        cells, horizon = self._cells[0].sort(_KEYS), self._outcome.months
        defaults = cells.filter(status=BAD)
        if horizon and (
            self._roles.date is None or defaults["defaulted"].null_count() == defaults.height > 0
        ):
            return Observed(
                problem=f"the model counts defaults within {horizon} months, and the tape lacks "
                "the decision or default date. Name them with --date and --default-date"
            )
        open_share = np.average(cells["status"] == OPEN, weights=cells["loans"])
        all_closed = bool(open_share <= MAX_OPEN_SHARE)
        as_of = self._as_of or self._events.extract_date(all_closed=all_closed)
        so_far = self._counts_open_loans(as_of, all_closed=all_closed)
        if not so_far and self._flags_hide_open_loans(as_of):
            return Observed(
                problem=f"{self._outcome.target!r} does not say which loans are still open, and "
                "nothing dates the extract. Give its date with --as-of"
            )
        loans, counts = self._histories(cells, as_of), cells["loans"].to_numpy()
        unused = self._unused(cells, loans, as_of, all_closed=all_closed, so_far=so_far)
        kept, set_aside = np.ones(cells.height, bool), {}
        for reason, marked in unused.items():
            if count := int(counts[kept & marked].sum()):
                set_aside[reason] = count
            kept &= ~marked
        used = cells.filter(kept)
        found = Observed(set_aside, as_of, tuple(sorted(self._open_values)), so_far=so_far)
        if problem := _why_untested(used, set_aside, so_far=so_far):
            return replace(found, problem=problem)
        is_open = (used["status"] == OPEN).to_numpy()
        maturity = np.ones(cells.height)
        if so_far and self._model.curves is not None:
            watched = np.minimum(loans.watched, horizon or np.inf)
            maturity[kept] = self._model.curves.odds_ratio(loans.term[kept], watched[kept])
        return replace(
            found,
            tally=_as_tally(used, maturity[kept]),
            months=used["month"].to_numpy(),
            is_open=is_open,
            late=is_open & used["late"].to_numpy(),
        )

    def _counts_open_loans(self, as_of: datetime.date | None, *, all_closed: bool) -> bool:
        """Tell whether the model has curves, and the tape still holds its open loans."""
        if self._model.curves is None or as_of is None:
            return False
        # A flag does not say which loans are open, but dated events show how old each one is.
        dated = self._as_of or self._roles.default_date or self._roles.end_date
        return (
            not all_closed
            or bool(self._outcome.months)
            or bool(dated and are_flags(self._outcome.good))
        )

    def _flags_hide_open_loans(self, as_of: datetime.date | None) -> bool:
        """Tell whether a live book's unflagged loans would all be taken for repaid."""
        live = self._model.outcome.window == "live" and self._model.curves is not None
        return live and as_of is not None and are_flags(self._outcome.good)

    def _histories(self, cells: pl.DataFrame, as_of: datetime.date | None) -> Histories:
        """Return one history for each cell. A blank outcome may yet turn out either way."""
        month, term, status, sold_after = (
            cells[name].to_numpy() for name in ("month", "term", "status", "sold_after")
        )
        age = np.full(cells.height, np.nan)
        if as_of is not None and len(self._dates):
            ages = timeline.months_observed(self._dates, as_of)
            latest = np.searchsorted(timeline.month_numbers(self._dates), month, "right") - 1
            age = np.where(np.isnan(month), np.nan, ages[latest])
        event = np.select(
            [status == BAD, status == GOOD, ~np.isnan(sold_after)],
            [incidence.DEFAULT, incidence.MATURED, incidence.CENSORED],
            incidence.OPEN,
        )
        # A cell keeps only whether its defaults are dated.
        months = np.where(cells["defaulted"].is_null(), np.nan, np.fmin(age, sold_after))
        return Histories(event, months, age, term)

    def _unused(
        self,
        cells: pl.DataFrame,
        loans: Histories,
        as_of: datetime.date | None,
        *,
        all_closed: bool,
        so_far: bool,
    ) -> dict[str, Array]:
        """Mark the cells to set aside, by reason. The first reason that holds is given."""
        horizon, status = self._outcome.months, cells["status"].to_numpy()
        unused = {
            NOT_LENT_REASON: status == NOT_LENT,
            BLANK_OUTCOME: status == BLANK,
            _UNDATED: np.isnan(loans.age) & (self._roles.date is not None),
        }
        if so_far:
            undated = cells["defaulted"].is_null().to_numpy()
            return unused | {NOT_YET_MADE: loans.not_yet_made, UNDATED_DEFAULT: undated}
        if horizon is not None:
            return unused | without_final_outcome(loans, horizon)
        lent = cells["loans"].to_numpy() * ~(unused[NOT_LENT_REASON] | unused[_UNDATED])
        unused |= {"still open": status == OPEN} | without_final_outcome(loans, None, lent)
        if are_flags(self._outcome.good) and (dated := (lent > 0) & ~np.isnan(loans.age)).any():
            flagged = loans.age[dated], loans.term[dated], status[dated] == BAD, lent[dated]
            unused[IMMATURE][dated] |= immature_vintages(*flagged)
        # An extract date that is only the last decision date says nothing.
        if all_closed and as_of and len(self._dates) and np.datetime64(as_of) > self._dates[-1]:
            # Without its open loans, a young vintage holds only early payoffs and early defaults.
            ended_early = loans.term > np.ceil(loans.age) + _MONTHS_OF_GRACE
            unused["term had not run, and the tape lacks open loans"] = ended_early
        return unused


def _why_untested(used: pl.DataFrame, set_aside: dict[str, int], *, so_far: bool) -> str | None:
    """Say why the ``used`` loans cannot be back-tested, if they cannot."""
    undated = set_aside.get(UNDATED_DEFAULT, 0)
    bad = undated + int(used.filter(status=BAD)["loans"].sum())
    if too_many_undated(undated, bad):
        return (
            f"{undated:,} of {bad:,} defaulted loans have no default date. Fill those in, or "
            "check --default-date"
        )
    if used["defaulted"].sum() or (so_far and used.height):
        return None
    if used.height:
        return f"no default is among the loans that seem to have matured ({used['loans'].sum():,})"
    if set_aside.keys() <= {NOT_LENT_REASON, BLANK_OUTCOME, _UNDATED}:
        return f"every loan was set aside ({', '.join(set_aside)})"
    return "no loan's outcome has matured yet"


def _as_tally(cells: pl.DataFrame, maturity: Floats) -> Tally:
    # Rounding keeps equal probabilities equal after they are summed and divided.
    score = (cells["risk"] / cells["weight"]).round_sig_figs(10)
    columns = (cells["defaulted"].cast(pl.Int8), score, *cells["loans", "weight", "square"])
    return Tally(*[*(column.to_numpy() for column in columns), maturity])

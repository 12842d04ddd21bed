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
from obligor.loans.vintages import MAX_OPEN_SHARE, matured_periods
from obligor.loans.windows import IMMATURE, UNDATED_DEFAULT, too_many_undated
from obligor.monitoring.reading import Reading
from obligor.scoring.model import Model
from obligor.stats import incidence
from obligor.stats.odds import logit
from obligor.validation.backtests import Tally

# Loans are pooled in cells this wide in log-odds, which moves an AUC by about 0.0001.
CELL = 0.02

_MONTHS_OF_GRACE = 3
_MAX_VALUES_NAMED = 100
_BLANK_OUTCOME, _UNDATED = "blank outcome", "no decision date"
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
        unused = self._unused(cells, as_of, all_closed=all_closed, so_far=so_far)
        marks = cells.with_columns(
            reason=pl.coalesce(pl.when(test).then(pl.lit(name)) for name, test in unused.items())
        )
        counts = marks.group_by("reason", maintain_order=True).agg(pl.col("loans").sum())
        set_aside = dict(counts.drop_nulls().rows())
        used = marks.filter(pl.col("reason").is_null())
        found = Observed(set_aside, as_of, tuple(sorted(self._open_values)), so_far=so_far)
        if problem := _why_untested(used, set_aside, so_far=so_far):
            return replace(found, problem=problem)
        is_open = (used["status"] == OPEN).to_numpy()
        return replace(
            found,
            tally=_as_tally(used, self._maturity(used, as_of if so_far else None)),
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

    def _ages(self, as_of: datetime.date) -> dict[float, float]:
        """Return the age of each month's loans."""
        ages = timeline.months_observed(self._dates, as_of)
        return dict(zip(timeline.month_numbers(self._dates).tolist(), ages.tolist(), strict=True))

    def _maturity(self, cells: pl.DataFrame, as_of: datetime.date | None) -> Floats:
        if as_of is None or self._model.curves is None:
            return np.ones(cells.height)
        age = cells["month"].replace_strict(self._ages(as_of)).to_numpy()
        watched = np.fmin(
            np.fmin(age, cells["sold_after"].to_numpy()), self._outcome.months or np.inf
        )
        return self._model.curves.odds_ratio(cells["term"].to_numpy(), watched)

    def _unused(
        self, cells: pl.DataFrame, as_of: datetime.date | None, *, all_closed: bool, so_far: bool
    ) -> dict[str, pl.Expr]:
        """Return each reason to set loans aside, with its test. The first that holds is given."""
        horizon = self._outcome.months
        unused = {
            NOT_LENT_REASON: pl.col("status") == NOT_LENT,
            _BLANK_OUTCOME: pl.col("status") == BLANK,
        }
        if self._roles.date is not None:
            unused[_UNDATED] = pl.col("month").is_null()
        if so_far:
            unused["made after the extract's date"] = self._younger_than(as_of, -0.999)
        elif horizon is None:
            unused["still open"] = pl.col("status") == OPEN
            unused[IMMATURE] = ~_run_its_course(cells)
            if all_closed:
                unused["term had not run, and the tape lacks open loans"] = self._ended_early(as_of)
        else:
            unused[f"too young for a {horizon}-month horizon"] = self._younger_than(as_of, horizon)
        return unused | {UNDATED_DEFAULT: pl.col("defaulted").is_null()}

    def _ended_early(self, as_of: datetime.date | None) -> pl.Expr:
        """Without its open loans, a young vintage holds only early payoffs and early defaults."""
        # An extract date that is only the last decision date says nothing.
        if as_of is None or not len(self._dates) or np.datetime64(as_of) <= self._dates[-1]:
            return pl.lit(False)
        [now] = timeline.month_numbers(np.array([as_of], "datetime64[D]"))
        return pl.col("month") + pl.col("term") > now + _MONTHS_OF_GRACE

    def _younger_than(self, as_of: datetime.date | None, months: float) -> pl.Expr:
        if as_of is None:
            return pl.lit(True)
        return pl.col("month").is_in(
            [month for month, age in self._ages(as_of).items() if age < months]
        )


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
    if set_aside.keys() <= {NOT_LENT_REASON, _BLANK_OUTCOME, _UNDATED}:
        return f"every loan was set aside ({', '.join(set_aside)})"
    return "no loan's outcome has matured yet"


def _run_its_course(cells: pl.DataFrame) -> pl.Expr:
    """Apply training's rule to each length of term. A blank outcome may yet turn out either way."""
    unknown = ~pl.col("status").is_in([BAD, GOOD])
    years = (pl.col("term") / 12).ceil()
    periods = cells.group_by(years, "month").agg(
        pl.col("loans").sum(), unknown=(pl.col("loans") * unknown).sum()
    )
    mature = pl.lit(False)
    for (term,), rows in periods.sort("month", nulls_last=True).group_by("term"):
        if count := matured_periods(rows["loans"].to_numpy(), rows["unknown"].to_numpy()):
            last = rows["month"][count - 1]
            in_time = pl.lit(True) if last is None else pl.col("month") <= last
            mature |= years.eq_missing(term) & in_time
    return mature


def _as_tally(cells: pl.DataFrame, maturity: Floats) -> Tally:
    # Rounding keeps equal probabilities equal after they are summed and divided.
    score = (cells["risk"] / cells["weight"]).round_sig_figs(10)
    columns = (cells["defaulted"].cast(pl.Int8), score, *cells["loans", "weight", "square"])
    return Tally(*[*(column.to_numpy() for column in columns), maturity])

"""Pooling a streamed tape's outcomes, and finding those that have matured."""

import datetime
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from obligor.base.arrays import Floats
from obligor.base.cells import cells_of
from obligor.lending.policy import Grades
from obligor.loans import timeline
from obligor.loans.moments import MOMENTS
from obligor.loans.outcome import Outcome
from obligor.loans.roles import Roles
from obligor.loans.statuses import BAD, BLANK, GOOD, NOT_LENT, NOT_LENT_REASON, OPEN, statuses
from obligor.loans.vintages import MOST_OPEN, matured_periods
from obligor.loans.windows import UNDATED_DEFAULT, too_many_undated
from obligor.stats.odds import logit
from obligor.validation.backtests import Tally

# Loans are pooled in cells this wide in log-odds, which moves an AUC by about 0.0001.
CELL = 0.02

_MONTHS_OF_GRACE = 3
_MOST_VALUES_NAMED = 100
_BLANK_OUTCOME, _UNDATED = "blank outcome", "no decision date"
_KEYS = ("month", "term", "status", "defaulted", "grade", "cell")


@dataclass(frozen=True)
class Matured:
    """The loans whose outcome is known without bias, or the reason why there are none.

    ``months`` holds each row's month of decision, counted from January 1970, and
    ``open_values`` the statuses that mean neither default nor repaid.
    """

    tally: Tally | None = None
    months: Floats | None = None
    set_aside: dict[str, int] | None = None
    as_of: datetime.date | None = None
    open_values: tuple[str, ...] = ()
    problem: str | None = None


class OutcomeCounter:
    """Takes a tape a batch at a time. Which loans have matured is known only at its end."""

    def __init__(self, outcome: Outcome, roles: Roles, grades: Grades) -> None:
        self._outcome, self._roles, self._grades = outcome, roles, grades
        self._cells: list[pl.DataFrame] = []
        self._dates = np.array([], "datetime64[D]")
        self._latest: dict[bool, datetime.date] = {}
        self._open_values: set[str] = set()
        self._untimed = False

    def add(self, table: pl.DataFrame, probability: Floats, weights: Floats) -> None:
        """Pool a batch of loans."""
        roles, horizon = self._roles, self._outcome.horizon
        target = cells_of(table, self._outcome.target)
        status = statuses(target, self._outcome)
        if len(self._open_values) < _MOST_VALUES_NAMED:
            self._open_values.update(target.filter(status == OPEN).drop_nulls().unique())
        month = term = np.full(table.height, np.nan)
        defaulted = (status == BAD).astype(float)
        if roles.date is not None:
            dates = table.get_column(roles.date).to_numpy()
            month = timeline.month_numbers(dates)
            self._dates = np.union1d(self._dates, dates[~np.isnat(dates)])
            self._note_latest(table)
            if (
                roles.term is not None
                and horizon is None
                and not MOMENTS[self._outcome.moment].mid_life
            ):
                term = table.get_column(roles.term).to_numpy()
        if horizon is not None:
            when = timeline.months_to_default(table, roles)
            self._untimed = when is None
            if when is not None:
                in_time = np.where(np.isnan(when), np.nan, when <= horizon)
                defaulted = np.where(status == BAD, in_time, 0)
        grade, cell = self._grades.positions(probability), logit(probability) // CELL
        keys = (month, term, status, defaulted, grade, cell)
        loans = pl.DataFrame(dict(zip(_KEYS, keys, strict=True)), nan_to_null=True).with_columns(
            loans=pl.lit(1, pl.Int64), weight=weights, square=weights**2, risk=weights * probability
        )
        pooled = pl.concat([*self._cells, loans]).group_by(_KEYS, maintain_order=True).sum()
        self._cells = [pooled]

    def _note_latest(self, table: pl.DataFrame) -> None:
        for closed in (False, True):
            if date := timeline.latest_event(table, self._roles, all_closed=closed):
                self._latest[closed] = max(date, self._latest.get(closed, date))

    def result(self, as_of: datetime.date | None) -> Matured:
        """Keep the loans that the model's own definition and horizon can judge."""
        cells, horizon = self._cells[0].sort(_KEYS), self._outcome.horizon
        if self._untimed:
            return Matured(
                problem=f"the model counts defaults within {horizon} months, and the tape lacks "
                "the decision or default date. Name them with --date and --default-date"
            )
        all_closed = bool(np.average(cells["status"] == OPEN, weights=cells["loans"]) <= MOST_OPEN)
        as_of = as_of or self._latest.get(all_closed)
        unused = self._unused(cells, as_of, all_closed=all_closed)
        marks = cells.with_columns(
            reason=pl.coalesce(pl.when(test).then(pl.lit(name)) for name, test in unused.items())
        )
        counts = marks.group_by("reason", maintain_order=True).agg(pl.col("loans").sum())
        set_aside = dict(counts.drop_nulls().rows())
        used = marks.filter(pl.col("reason").is_null())
        found = Matured(None, None, set_aside, as_of, tuple(sorted(self._open_values)))
        if problem := _why_untested(used, set_aside):
            return replace(found, problem=problem)
        return replace(found, tally=_as_tally(used), months=used["month"].to_numpy())

    def _unused(
        self, cells: pl.DataFrame, as_of: datetime.date | None, *, all_closed: bool
    ) -> dict[str, pl.Expr]:
        """Return each reason to set loans aside, with its test. The first that holds is given."""
        horizon = self._outcome.horizon
        unused = {
            NOT_LENT_REASON: pl.col("status") == NOT_LENT,
            _BLANK_OUTCOME: pl.col("status") == BLANK,
        }
        if self._roles.date is not None:
            unused[_UNDATED] = pl.col("month").is_null()
        if horizon is None:
            unused["still open"] = pl.col("status") == OPEN
            unused["vintage has not run its course"] = ~_run_its_course(cells)
            if all_closed:
                unused["term had not run, and the tape lacks open loans"] = self._ended_early(as_of)
        else:
            unused[f"too young for a {horizon}-month horizon"] = self._too_young(as_of, horizon)
            unused[UNDATED_DEFAULT] = pl.col("defaulted").is_null()
        return unused

    def _ended_early(self, as_of: datetime.date | None) -> pl.Expr:
        """Without its open loans, a young vintage holds only early payoffs and early defaults."""
        # An extract date that is only the last decision date says nothing.
        if as_of is None or not len(self._dates) or np.datetime64(as_of) <= self._dates[-1]:
            return pl.lit(False)
        [now] = timeline.month_numbers(np.array([as_of], "datetime64[D]"))
        return pl.col("month") + pl.col("term") > now + _MONTHS_OF_GRACE

    def _too_young(self, as_of: datetime.date | None, horizon: int) -> pl.Expr:
        if as_of is None:
            return pl.lit(True)
        young = self._dates[timeline.months_observed(self._dates, as_of) < horizon]
        return pl.col("month").is_in(timeline.month_numbers(young).tolist())


def _why_untested(used: pl.DataFrame, set_aside: dict[str, int]) -> str | None:
    """Say why the ``used`` loans cannot be back-tested, if they cannot."""
    undated = set_aside.get(UNDATED_DEFAULT, 0)
    bad = undated + int(used.filter(status=BAD)["loans"].sum())
    if too_many_undated(undated, bad):
        return (
            f"{undated:,} of {bad:,} defaulted loans have no default date. Fill those in, or "
            "check --default-date"
        )
    if used["defaulted"].sum():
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
    ripe = pl.lit(False)
    for (term,), rows in periods.sort("month", nulls_last=True).group_by("term"):
        if count := matured_periods(rows["loans"].to_numpy(), rows["unknown"].to_numpy()):
            last = rows["month"][count - 1]
            in_time = pl.lit(True) if last is None else pl.col("month") <= last
            ripe |= years.eq_missing(term) & in_time
    return ripe


def _as_tally(cells: pl.DataFrame) -> Tally:
    # Rounding keeps equal probabilities equal after they are summed and divided.
    score = (cells["risk"] / cells["weight"]).round_sig_figs(10)
    columns = (cells["defaulted"].cast(pl.Int8), score, *cells["loans", "weight", "square"])
    return Tally(*(column.to_numpy() for column in columns))

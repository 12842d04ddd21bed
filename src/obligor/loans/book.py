"""From a typed tape to the loans that count, each with its outcome."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import columns_of
from obligor.base.errors import InputError, listing
from obligor.base.settings.tape import OutcomeSettings
from obligor.loans import timeline
from obligor.loans.moments import MOMENTS
from obligor.loans.outcome import Outcome
from obligor.loans.statuses import (
    BAD,
    BLANK,
    GOOD,
    NOT_LENT,
    NOT_LENT_REASON,
    OPEN,
    bad_and_good,
    knows_all,
    statuses,
)
from obligor.loans.tape import Tape
from obligor.loans.vintages import MOST_OPEN, vintage_curves, vintage_table
from obligor.loans.windows import Histories, Selection, select_window
from obligor.reading.ages import model_inputs
from obligor.reading.values.cells import distinct_values
from obligor.reading.values.levels import tidy_level
from obligor.stats.rates import weights_or_ones


@dataclass(frozen=True)
class LoanBook:
    """The loans that a model may learn from or be tested on.

    Attributes
    ----------
    table, defaulted, weights, dates, ended
        For each loan used: its typed row, 1 for default, its weight, its decision date, and
        whether it has closed, which under a horizon it need not have.
    rows_read, set_aside
        Rows read are the loans used plus those set aside, which are counted by reason.
    as_of
        The extract's date.
    vintages
        ``vintage``, ``loans``, ``open_share``, how many were ``used``, and their ``default_rate``.
    vintage_curves
        ``vintage``, ``month`` and ``cumulative_default_rate``, if default dates are known.
    censored
        Evidence that open loans were removed before the tape was handed over.
    problem
        Why these loans cannot train a model. Only set when not ``strict``.
    """

    tape: Tape
    table: pl.DataFrame
    defaulted: Array
    weights: Floats | None
    dates: Array | None
    ended: Array
    outcome: Outcome
    set_aside: dict[str, int]
    as_of: datetime.date | None
    vintages: pl.DataFrame
    vintage_curves: pl.DataFrame | None
    censored: str | None
    problem: str | None = None

    @property
    def rows_read(self) -> int:
        return self.tape.rows_read

    def __len__(self) -> int:
        return len(self.defaulted)

    def take(self, positions: Array) -> "LoanBook":
        """Return some of the loans. What describes the whole tape stays as it is."""
        rows = np.arange(len(self))[positions]
        return replace(
            self,
            table=self.table[rows],
            defaulted=self.defaulted[rows],
            weights=_at(self.weights, rows),
            dates=_at(self.dates, rows),
            ended=self.ended[rows],
        )

    def inputs(self, columns: Sequence[str]) -> pl.DataFrame:
        """Return ``columns`` as model inputs, with dates as ages."""
        return model_inputs(self.table, self.tape.rules, columns)


@dataclass
class _Ledger:
    """The rows still in use, and why the others are not."""

    rows: Array
    set_aside: dict[str, int] = field(default_factory=dict)

    def drop(self, reason: str, marked: Array) -> None:
        """Set aside the rows in use that are ``marked`` among all the tape's rows."""
        gone = marked[self.rows]
        if gone.any():
            self.set_aside[reason] = self.set_aside.get(reason, 0) + int(gone.sum())
            self.rows = self.rows[~gone]


def loan_book(tape: Tape, settings: OutcomeSettings, *, strict: bool = True) -> LoanBook:
    """Define the outcome, and keep the loans for which it is known without bias.

    Unless ``strict``, a tape with too many open loans or only one class is not refused: its
    closed loans come back, with the reason in ``problem``.
    """
    outcome = _define(tape, settings)
    target = tape.table.get_column(outcome.target)
    status = statuses(target, outcome)
    dates = None if tape.roles.date is None else tape.table.get_column(tape.roles.date).to_numpy()
    weights = _weights(tape)
    ledger = _complete_rows(tape, settings, status, dates, weights)
    known = ledger.rows
    all_closed = bool(np.mean(status[known] == OPEN) <= MOST_OPEN)
    as_of = settings.as_of or timeline.latest_event(
        tape.timeline, tape.roles, all_closed=all_closed
    )
    histories = _histories(tape, settings, status, known, as_of)
    selection = select_window(histories, settings)
    _set_aside(ledger, selection, target, status)
    rows = ledger.rows
    used = _spread(True, rows, len(status))[known]
    defaulted = selection.defaulted[used].astype(np.int8)
    outcome = outcome.model_copy(update={"window": selection.window, "horizon": selection.horizon})
    problem = selection.problem or _one_class(target[known], defaulted, outcome)
    if problem is not None and (strict or not len(rows)):
        raise InputError(problem)
    censored = None
    if all_closed and not MOMENTS[settings.moment].mid_life:
        censored = timeline.censoring_evidence(tape.table, tape.roles, status == GOOD, as_of)
    vintages, curves = _by_vintage(
        _at(dates, known),
        histories,
        selection,
        used,
        weights_or_ones(_at(weights, known), len(known)),
    )
    return LoanBook(
        tape=tape,
        table=tape.table if len(rows) == len(status) else tape.table[rows],
        defaulted=defaulted,
        weights=_at(weights, rows),
        dates=_at(dates, rows),
        ended=status[rows] != OPEN,
        outcome=outcome,
        set_aside=ledger.set_aside,
        as_of=as_of,
        vintages=vintages,
        vintage_curves=curves,
        censored=censored,
        problem=problem,
    )


def _at(values: Array | None, rows: Array) -> Array | None:
    return None if values is None else values[rows]


def _set_aside(ledger: _Ledger, selection: Selection, target: pl.Series, status: Array) -> None:
    """Set aside what the window leaves out, counting open loans by their status."""
    known = ledger.rows
    if selection.horizon is None:
        values, positions = distinct_values(target)
        for position in np.unique(positions[status == OPEN]):
            ledger.drop(f"still open ({tidy_level(values[position])})", positions == position)
    for reason, marked in selection.unused.items():
        ledger.drop(reason, _spread(marked, known, len(status)))


def _define(tape: Tape, settings: OutcomeSettings) -> Outcome:
    roles = tape.roles
    name = roles.target or (roles.default_date if settings.horizon else None)
    if name is None:
        if settings.target is not None:
            raise InputError(f"{tape.name} has no outcome column {settings.target!r}. Add it.")
        few = [
            name
            for name, cells in columns_of(tape.table.head(1000)).items()
            if cells.n_unique() == 2
        ]
        hint = f" These have two values: {listing(few)}." if few else ""
        raise InputError(f"Name the column that says which loans defaulted, with --target.{hint}")
    target = tape.table.get_column(name)
    by_profile = roles.profile is not None and name.lower() == "loan_status" and knows_all(target)
    dated_only = name == roles.default_date
    bad, good = ((), ()) if dated_only else bad_and_good(target, settings, by_profile)
    return Outcome(
        target=name,
        bad=bad,
        good=good,
        date=roles.date,
        default_date=roles.default_date,
        moment=settings.moment,
        by_profile=by_profile and not (settings.bad or settings.good),
    )


def _weights(tape: Tape) -> Floats | None:
    if tape.roles.weight is None:
        return None
    weights = tape.table.get_column(tape.roles.weight).cast(pl.Float64).to_numpy()
    if unusable := int(np.sum(~(weights >= 0))):
        raise InputError(
            f"The column {tape.roles.weight!r} (--weight) is blank or negative for {unusable:,} "
            "loans. Give every loan a weight of 0 or more."
        )
    return weights


def _complete_rows(
    tape: Tape,
    settings: OutcomeSettings,
    status: Array,
    dates: Array | None,
    weights: Floats | None,
) -> _Ledger:
    """Start the ledger, without the rows that lack a date, an outcome or any weight."""
    hardship = MOMENTS[settings.moment].mid_life
    if hardship and (dates is None or np.isnat(dates).all()):
        raise InputError(
            f"--moment hardship needs loans that entered a plan, and {tape.name} shows none. "
            "Name the column of plan start dates with --date."
        )
    ledger = _Ledger(np.arange(len(status)), dict(tape.set_aside))
    ledger.drop(NOT_LENT_REASON, status == NOT_LENT)
    if dates is not None:
        ledger.drop(MOMENTS[settings.moment].undated, np.isnat(dates))
    ledger.drop("blank outcome", status == BLANK)
    if weights is not None:
        ledger.drop("zero weight", weights == 0)
    if not len(ledger.rows):
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in ledger.set_aside.items())
        raise InputError(f"No loan of {tape.name} can be used ({reasons}). Fill in those columns.")
    return ledger


def _histories(
    tape: Tape, settings: OutcomeSettings, status: Array, rows: Array, as_of: datetime.date | None
) -> Histories:
    table, roles = tape.table, tape.roles
    zeros = np.zeros(len(rows))
    if roles.date is None or as_of is None:
        return Histories(status[rows], zeros, zeros, None, None)
    dates = table.get_column(roles.date).to_numpy()[rows]
    term = None if MOMENTS[settings.moment].mid_life else roles.term
    default_months = timeline.months_to_default(table, roles)
    return Histories(
        status[rows],
        timeline.month_numbers(dates),
        zeros if term is None else table.get_column(term).cast(pl.Float64).to_numpy()[rows],
        timeline.months_observed(dates, as_of),
        None if default_months is None else default_months[rows],
    )


def _spread(marked: Array | bool, rows: Array, count: int) -> Array:
    """Turn marks on some ``rows`` into marks on all."""
    everywhere = np.zeros(count, bool)
    everywhere[rows] = marked
    return everywhere


def _one_class(target: pl.Series, defaulted: Array, outcome: Outcome) -> str | None:
    if 0 < defaulted.sum() < len(defaulted):
        return None
    counts = target.alias("value").value_counts().sort("count", "value", descending=[True, False])
    seen = ", ".join(
        f"{tidy_level(value)}: {count:,}" for value, count in counts.head(8).iter_rows()
    )
    lacking = "good loans" if defaulted.any() else "defaults"
    within = f" within {outcome.horizon} months" if outcome.horizon else ""
    return (
        f"There are no {lacking}{within}, and a model needs both classes ({outcome.target!r} is "
        f"{seen}). Use a tape whose loans have had time to default, or check --target and --bad."
    )


def _by_vintage(
    dates: Array | None, loans: Histories, selection: Selection, used: Array, weights: Floats
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    table = vintage_table(dates, loans.status == OPEN, selection.defaulted, used, weights)
    if dates is None or loans.age is None or loans.default_month is None:
        return table, None
    months = np.where(loans.status == BAD, loans.default_month, np.nan)
    return table, vintage_curves(dates, loans.age, months, weights)

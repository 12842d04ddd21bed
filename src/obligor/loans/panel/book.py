"""From a panel to a loan book whose "loans" are its rows, each decided in its own period."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError, listing
from obligor.base.settings.tape import OutcomeSettings
from obligor.loans.book import LoanBook
from obligor.loans.events import Histories
from obligor.loans.outcome import Outcome
from obligor.loans.panel.definition import Panel, RowStates
from obligor.loans.panel.layout import find_layout
from obligor.loans.panel.rows import PanelRows, ordered_rows
from obligor.loans.panel.states import default_marks, outcome_columns
from obligor.loans.panel.timing import fit_timing, roll_rates
from obligor.loans.roles import sample_weights
from obligor.loans.tape import Tape
from obligor.loans.terms import LoanTerms
from obligor.loans.vintages import vintage_table
from obligor.reading.conditions import rows_meeting
from obligor.reading.rules import ColumnRule
from obligor.stats.incidence import OPEN
from obligor.stats.rates import weights_or_ones

IN_DEFAULT, CLOSED, UNWATCHED = "already in default", "closed", "no later period to watch"
OVERLAPPING = "outcome overlaps that of another row"

_USUAL_HORIZON = 12
# With 0 the data decides. Other summaries take the direction that their name suggests.
_SIGNS = {"arrears": 1, "worst_arrears": 1, "times_late": 1} | dict.fromkeys(
    ("change", "growth", "pace", "elapsed", "arrears_change"), 0
)


@dataclass(frozen=True)
class PastDefaults:
    """One row for each loan that defaulted.

    Attributes
    ----------
    before, after
        Its row before its first default, and the last value that each of its columns ever had.
    cured, pending
        Whether its last row is out of default, and whether it is in default and on the books.
    """

    loan: Array
    before: pl.DataFrame
    after: pl.DataFrame
    cured: Array
    pending: Array


@dataclass(frozen=True, kw_only=True)
class PanelBook(LoanBook):
    """The rows of a panel that were open, not in default, and watched for at least one period.

    ``histories`` count periods from each row to the loan's next default or to its closing.

    Attributes
    ----------
    loan, period, state
        Each row's loan, period and state of arrears.
    hindsight
        The evidence against each column that was filled in from later rows.
    fixed
        The columns that do not change within a loan.
    roll_rates
        Where each state's rows are one period later, if the tape shows arrears.
    """

    panel: Panel
    loan: Array
    period: Array
    state: Array
    defaults: PastDefaults
    hindsight: dict[str, str] = field(default_factory=dict)
    fixed: tuple[str, ...] = ()
    roll_rates: pl.DataFrame | None = None

    @property
    def horizon(self) -> int:
        return self.outcome.horizon or 1

    @property
    def loan_count(self) -> int:
        return len(np.unique(self.loan))

    @property
    def clusters(self) -> Array:
        return self.loan

    @cached_property
    def maturity(self) -> Floats:
        return self.panel.maturity(self.state, self.histories.watched)

    def take(self, positions: Array) -> "PanelBook":
        book = super().take(positions)
        assert isinstance(book, PanelBook)
        own = {name: getattr(self, name)[positions] for name in ("loan", "period", "state")}
        return replace(book, **own)

    def with_own_curves(self) -> "PanelBook":
        weights = weights_or_ones(self.sample_weights, len(self))
        defaults = len(np.unique(self.loan[self.defaulted > 0]))
        timing = fit_timing(self.histories, self.state, weights, self.horizon, defaults)
        return replace(self, panel=self.panel.model_copy(update={"timing": timing}))

    def panel_for(self, columns: Collection[str]) -> Panel:
        """Return the definitions that a model of these ``columns`` must save."""
        return self.panel.for_model(columns, outcome_columns(self.outcome, self.table))

    def to_dict(self) -> dict[str, Any]:
        """Return what ``results.json`` holds of the panel."""
        return {
            "loans": self.loan_count,
            "arrears": self.panel.arrears and self.panel.arrears.column,
            "summaries": self.panel.definitions,
            "roll_rates": None if self.roll_rates is None else self.roll_rates.to_dicts(),
        }

    def until(self, period: int) -> "PanelBook":
        """Return every row's outcome as it stood in ``period``."""
        own = self.histories
        age = np.minimum(own.age, period - self.period)
        event = np.where(own.months > age, OPEN, own.event).astype(np.int8)
        return replace(self, histories=Histories(event, np.minimum(own.months, age), age, own.term))

    def independent_rows(self) -> Array:
        return one_horizon_apart(self.period, self.horizon)


def one_horizon_apart(period: Array, horizon: int) -> Array:
    """Pick the rows of every ``horizon``-th period: no default counts for two of them."""
    return np.flatnonzero((period - period.min()) % horizon == 0)


def unusable_rows(
    rows: PanelRows, states: RowStates, histories: Histories, where: Sequence[str]
) -> dict[str, Array]:
    """Mark, by reason, the rows that have no outcome to predict or that ``where`` leaves out."""
    return {
        IN_DEFAULT: states.in_default,
        CLOSED: states.closed,
        "blank outcome": states.unknown,
        UNWATCHED: histories.watched < 1,
        # A condition chooses the rows to predict from. All rows still show what happened next.
        **{f"does not meet {each}": ~rows_meeting(each, rows.table).to_numpy() for each in where},
    }


def remaining_rows(reasons: Mapping[str, Array]) -> tuple[Array, dict[str, int]]:
    """Return the positions that no reason marks, and count the others under their first one."""
    marks = np.array(list(reasons.values()))
    gone = marks.any(axis=0)
    counts = np.bincount(marks.argmax(axis=0)[gone], minlength=len(marks)).tolist()
    return np.flatnonzero(~gone), {why: n for why, n in zip(reasons, counts, strict=True) if n}


def panel_book(tape: Tape, settings: OutcomeSettings, *, strict: bool = True) -> PanelBook:
    """Give each row its outcome and its loan's past."""
    layout = find_layout(tape, settings)
    panel, outcome, rows = layout.panel, layout.outcome, layout.rows
    horizon = settings.horizon or _usual_horizon(rows, panel)
    span = rows.end - int(rows.period.min())
    if horizon > span:
        raise InputError(
            f"The tape follows its loans for {panel.calendar.span(span)}, too few for a horizon of "
            f"{horizon}. Shorten --horizon, or give a tape with more periods."
        )
    outcome = outcome.model_copy(update={"horizon": horizon, "period_name": panel.calendar.noun})
    book = _book(layout.tape, settings, panel, outcome, rows).with_own_curves()
    notes = [*book.notes, *layout.notes]
    if settings.horizon is None:
        notes.append(f"The horizon is {panel.calendar.span(horizon)}. --horizon sets another.")
    if book.problem and strict:
        raise InputError(book.problem)
    hindsight = layout.hindsight | _set_at_the_end(book, rows)
    return replace(book, notes=tuple(notes), hindsight=hindsight, fixed=layout.fixed)


def saved_panel_book(
    tape: Tape, settings: OutcomeSettings, panel: Panel, outcome: Outcome
) -> PanelBook:
    """Treat a tape by the definitions that an earlier one gave."""
    if absent := [name for name in panel.rules.columns if name not in tape.table.columns]:
        raise InputError(f"{tape.name} lacks the columns {listing(absent)}. Add them.")
    in_default, _ = default_marks(outcome, tape.table)
    rows, gone = ordered_rows(tape.table, panel.id, panel.calendar, in_default)
    return _book(replace(tape, set_aside=tape.set_aside | gone), settings, panel, outcome, rows)


def _book(
    tape: Tape, settings: OutcomeSettings, panel: Panel, outcome: Outcome, rows: PanelRows
) -> PanelBook:
    states = panel.states(rows, outcome)
    histories = panel.histories(rows, states)
    weights = sample_weights(rows.table, tape.roles)
    reasons = unusable_rows(rows, states, histories, settings.where)
    kept, gone = remaining_rows(
        reasons | ({} if weights is None else {"zero weight": weights == 0})
    )
    set_aside = tape.set_aside | gone
    if not len(kept):
        counts = ", ".join(f"{reason}: {count:,}" for reason, count in set_aside.items())
        raise InputError(f"No row of {tape.name} can be used ({counts}). Check the outcome.")
    table, histories = panel.inputs(rows, states, kept), histories.take(kept)
    dates = None if tape.rules.date is None else table.get_column(tape.rules.date).to_numpy()
    weights = None if weights is None else weights[kept]
    defaulted = histories.defaulted_within(outcome.horizon)
    rolls = roll_rates(rows, states.arrears, states.in_default, states.closed)
    book = PanelBook(
        tape=_with_summaries(tape, table, panel, outcome),
        table=table,
        histories=histories,
        dates=dates,
        sample_weights=weights,
        outcome=outcome.model_copy(update={"window": "live"}),
        set_aside=set_aside,
        as_of=panel.calendar.date(rows.end),
        vintages=vintage_table(
            None, histories.unresolved, defaulted, kept >= 0, weights_or_ones(weights, len(kept))
        ),
        problem=_problem(defaulted, states, outcome),
        panel=panel,
        defaults=_past_defaults(rows, states),
        loan=rows.loan[kept],
        period=rows.period[kept],
        state=states.arrears[kept],
        roll_rates=rolls if panel.arrears else None,
    )
    first, last = (panel.calendar.label(each) for each in (int(rows.period.min()), rows.end))
    note = (
        f"The tape has a row per loan and {panel.calendar.noun}: {len(rows.first):,} loans "
        f"({panel.id!r}), from {first} to {last}. Counts and rates are of rows, and the last rows "
        "count only as far as they were watched."
    )
    return replace(book, notes=(note,))


def _past_defaults(rows: PanelRows, states: RowStates) -> PastDefaults:
    in_default = np.flatnonzero(states.in_default)
    loan, first = np.unique(rows.loan[in_default], return_index=True)
    last, own = rows.last[loan], np.isin(rows.loan, loan)
    after = (
        rows.table.filter(own)
        .group_by(pl.Series("", rows.loan[own]), maintain_order=True)
        .agg(pl.all().drop_nulls().last())
        .select(rows.table.columns)
    )
    on_books = (rows.period[last] == rows.end) & ~states.closed[last]
    cured = ~states.in_default[last] & ~states.unknown[last]
    before = rows.table[np.maximum(in_default[first] - 1, rows.first[loan])]
    return PastDefaults(loan, before, after, cured, on_books & ~cured)


def _with_summaries(tape: Tape, table: pl.DataFrame, panel: Panel, outcome: Outcome) -> Tape:
    added = {
        each.name: ColumnRule(kind="number", unit="%" if each.kind in ("growth", "pace") else "")
        for each in panel.summaries
    }
    rules = tape.rules.model_copy(update={"columns": tape.rules.columns | added})
    # A status that also tells today's arrears is an input, like any other column.
    target = (
        outcome.target if table.get_column(outcome.target).drop_nulls().n_unique() < 2 else None
    )
    roles = tape.roles.model_copy(update={"id": panel.id, "target": target})
    # Prices and profits are of new loans. A provision puts money on running ones.
    return replace(
        tape,
        table=table,
        rules=rules,
        roles=roles,
        terms=LoanTerms(),
        labels={each.name: each.label(panel.calendar) for each in panel.summaries},
        signs={each.name: _SIGNS[each.kind] for each in panel.summaries if each.kind in _SIGNS},
    )


def _set_at_the_end(book: PanelBook, rows: PanelRows) -> dict[str, str]:
    """Find the columns that say nothing until a loan defaults or closes."""
    defining = outcome_columns(book.outcome, rows.table)
    return {
        name: "It is set only once a loan has defaulted or closed."
        for name in rows.table.columns
        if name not in defining
        and book.table.get_column(name).n_unique() == 1 < rows.table.get_column(name).n_unique()
    }


def _usual_horizon(rows: PanelRows, panel: Panel) -> int:
    """Return a year, or as much as leaves a short tape some periods to test on."""
    year = round(_USUAL_HORIZON / (panel.calendar.months or 1))
    return max(min(year, (rows.end - int(rows.period.min())) // 2), 1)


def _problem(defaulted: Array, states: RowStates, outcome: Outcome) -> str | None:
    if 0 < defaulted.sum() < len(defaulted):
        return None
    lacking = "good rows" if defaulted.any() else "defaults"
    return (
        f"There are no {lacking}, and a model needs both classes. Default means that "
        f"{outcome.description}, and {states.in_default.sum():,} rows are in default. Check "
        "--target and --bad, or --default-when."
    )

"""What a model must remember of its panel, to treat another tape's rows alike."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.record import Record
from obligor.loans.events import Histories
from obligor.loans.outcome import Outcome
from obligor.loans.panel.history import Summary, history_columns
from obligor.loans.panel.periods import Calendar
from obligor.loans.panel.rows import PanelRows
from obligor.loans.panel.states import Arrears, Closing, default_marks
from obligor.loans.panel.timing import Timing, arrears_states
from obligor.loans.terms import LoanTerms
from obligor.reading.rules import TapeRules
from obligor.stats.incidence import CENSORED, DEFAULT, OPEN, PREPAID

_MIN_MATURITY = 1e-4


@dataclass(frozen=True)
class RowStates:
    """What each row says of its loan. ``unknown`` marks the rows with a blank outcome."""

    in_default: Array
    unknown: Array
    closed: Array
    sold: Array
    days_past_due: Floats | None

    @property
    def arrears(self) -> Array:
        return arrears_states(self.days_past_due, len(self.closed))


class Panel(Record):
    """The layout of a panel, and the inputs that come from a loan's earlier rows.

    Attributes
    ----------
    rules
        How to read the id, the period, the outcome, the arrears and the summaries' columns.
    closings, terms, optional_rules
        The signs that a loan has closed, its interest rate, and how to read them. A tape may lack
        their columns.
    trending
        The columns that move with the calendar, and so leave the range seen in training.
    timing
        How soon the training rows defaulted, by their arrears.
    """

    id: str
    calendar: Calendar
    rules: TapeRules
    arrears: Arrears | None
    closings: tuple[Closing, ...]
    optional_rules: TapeRules
    summaries: tuple[Summary, ...]
    trending: tuple[str, ...] = ()
    terms: LoanTerms = LoanTerms()
    timing: Timing | None = None

    @property
    def definitions(self) -> dict[str, str]:
        """How each input from the loan's past is worked out."""
        return {summary.name: summary.definition(self.calendar) for summary in self.summaries}

    def states(self, rows: PanelRows, outcome: Outcome) -> RowStates:
        """Read each row's state from that row alone."""
        in_default, unknown = default_marks(outcome, rows.table)
        closed, sold = np.zeros((2, len(rows)), bool)
        for closing in self.closings:
            if closing.column in rows.table.columns:
                marked = closing.marks(rows.table)
                closed |= marked
                sold |= marked & closing.sold
        days = self.arrears.days_past_due(rows.table) if self.arrears else None
        return RowStates(in_default, unknown, closed, sold, days)

    def histories(self, rows: PanelRows, states: RowStates) -> Histories:
        """Return what happened after each row, in periods from it."""
        last = rows.last[rows.loan]
        to_last, age = rows.period[last] - rows.period, rows.end - rows.period
        default, closing = rows.following(states.in_default), rows.following(states.closed)
        defaults = (default >= 0) & ((closing < 0) | (default <= closing))
        closes = ~defaults & (closing >= 0)
        vanishes = ~defaults & ~closes & (to_last < age)
        # Where the tape marks payoffs, a loan that leaves without the mark is lost from sight.
        marked = np.sum(closes[rows.first]) > np.sum(vanishes[rows.first])
        unseen = marked or self.calendar.by_age
        event = np.select(
            [defaults, closes & states.sold[closing], closes, vanishes],
            [DEFAULT, CENSORED, PREPAID, CENSORED if unseen else PREPAID],
            OPEN,
        )
        ends = np.select([defaults, closes], [default, closing], last)
        months = rows.period[ends] - rows.period + (vanishes & (not unseen))
        unknown = np.full(len(rows), np.nan)
        return Histories(event.astype(np.int8), months.astype(float), age.astype(float), unknown)

    def maturity(self, state: Array, watched: Floats) -> Floats:
        """Return each row's odds of default so far over its odds in the whole horizon."""
        assert self.timing is not None
        periods = np.minimum(watched, self.timing.horizon)
        return np.clip(np.exp(self.timing.log_odds_ratio(state, periods)), _MIN_MATURITY, 1)

    def inputs(self, rows: PanelRows, states: RowStates, wanted: Array) -> pl.DataFrame:
        """Return the ``wanted`` rows with their summaries."""
        summaries = history_columns(
            self.summaries, rows, self.calendar, states.days_past_due, states.in_default, wanted
        )
        return rows.table[wanted].with_columns(summaries)

    def for_model(self, columns: Collection[str], outcome_columns: Collection[str]) -> "Panel":
        """Keep only what a model of these ``columns`` needs."""
        summaries = tuple(summary for summary in self.summaries if summary.name in columns)
        needed = [self.id, self.calendar.column, *outcome_columns]
        needed += [each.column for each in (*summaries, self.arrears) if each is not None]
        return self.model_copy(update={"summaries": summaries, "rules": self.rules.select(needed)})

    def default_within(
        self, probability: Floats, days_past_due: Floats | None, periods: Array | float
    ) -> Floats:
        """Return the chance of default within ``periods`` from now, given that in the horizon."""
        assert self.timing is not None
        state = arrears_states(days_past_due, len(probability))
        return self.timing.default_within(probability, state, periods)

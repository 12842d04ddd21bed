"""What a model must remember of its panel, to treat another tape's rows alike."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.record import Record
from obligor.loans.outcome import Outcome
from obligor.loans.panel.history import Summary, history_columns
from obligor.loans.panel.periods import Calendar
from obligor.loans.panel.rows import PanelRows
from obligor.loans.panel.states import Arrears, Closing, default_marks
from obligor.loans.panel.timing import Timing, arrears_states
from obligor.reading.rules import TapeRules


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
    closings, closing_rules
        The signs that a loan has closed, and how to read them. A tape may lack their columns.
    timing
        How soon the training rows defaulted, by their arrears.
    """

    id: str
    calendar: Calendar
    rules: TapeRules
    arrears: Arrears | None
    closings: tuple[Closing, ...]
    closing_rules: TapeRules
    summaries: tuple[Summary, ...]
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
        days = self.arrears and self.arrears.days_past_due(rows.table)
        return RowStates(in_default, unknown, closed, sold, days)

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

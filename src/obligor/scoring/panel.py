"""Scoring a panel: each loan's latest row, with the summaries of its earlier ones."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.base.errors import InputError, listing
from obligor.base.progress import notice
from obligor.base.settings.tape import ReadingSettings
from obligor.loans.panel.book import CLOSED, IN_DEFAULT
from obligor.loans.panel.definition import Panel, RowStates
from obligor.loans.panel.history import LOOKBACK
from obligor.loans.panel.periods import find_calendar
from obligor.loans.panel.rows import PanelRows, ordered_rows
from obligor.loans.panel.states import default_marks
from obligor.reading.rules import TapeRules
from obligor.reading.scoring_input import MIN_FILE_LOANS, Batch, read_batches

if TYPE_CHECKING:
    from obligor.scoring.model import Model

HISTORY = "history"
# The usual gap is this quantile of the tape's gaps, if it has this many.
_GAP_QUANTILE, _MIN_GAPS = 0.99, 5


@dataclass(frozen=True)
class Latest:
    """The latest row of each loan that is still on the book, in the order of the file.

    ``set_aside`` counts the other loans by reason, and ``other_rows`` the rows of no loan here.
    ``in_gap`` marks the loans here whose row is of an earlier period, and ``absent`` holds by
    reason the last rows of the loans that left the tape without closing.
    """

    batch: Batch
    positions: Array
    in_default: Array
    as_of: datetime.date | None
    rows_read: int
    set_aside: dict[str, int]
    other_rows: dict[str, int]
    in_gap: Array
    absent: dict[str, Array]

    @property
    def loans_not_scored(self) -> dict[str, int]:
        return self.set_aside | {IN_DEFAULT: int(self.in_default.sum())}

    def performing(self) -> Batch:
        """Return the loans that are not in default, and say what became of all the other rows."""
        kept = np.flatnonzero(~self.in_default)
        loans = self.loans_not_scored
        gone = "; ".join(f"{why}, {count:,}" for why, count in loans.items() if count)
        rows = "; ".join(f"{why}, {count:,}" for why, count in self.other_rows.items() if count)
        in_gap = int(self.in_gap[kept].sum())
        if not len(kept):
            raise InputError(f"No loan is open and out of default in the last period ({gone}).")
        notice(
            "%s",
            f"Read {self.rows_read:,} rows, and scored the latest of {len(kept):,} open loans."
            + f" {in_gap:,} have no row in the last period, but are within the tape's usual gap."
            * bool(in_gap)
            + f" Loans set aside: {gone}." * bool(gone)
            + f" Rows set aside: {rows}." * bool(rows),
        )
        return _take(self.batch, kept, self.batch.table[kept])


@dataclass(frozen=True)
class PanelTape:
    """A whole panel as a model reads it: its cells, its rows in order, and their states."""

    panel: Panel
    whole: Batch
    rows: PanelRows
    states: RowStates
    set_aside: dict[str, int]

    def latest(self) -> Latest:
        """Return each loan as it stands in the tape's last period."""
        rows, states, calendar, last = self.rows, self.states, self.panel.calendar, self.rows.last
        # A blank status does not end a default.
        known = np.maximum(rows.latest(~states.unknown), rows.first[rows.loan])
        in_default, closed = states.in_default[known], states.closed[last]
        left = ~closed & (rows.period[last] < rows.end) & (not calendar.by_age)
        in_gap = self._in_gap(left, in_default)
        left &= ~in_gap
        absent = {
            "left the tape in default": last[left & in_default[last]],
            f"no row in {calendar.label(rows.end)}": last[left & ~in_default[last]],
        }
        wanted = last[~closed & ~left]
        first_read = np.minimum.reduceat(rows.source, rows.first)
        wanted = wanted[np.argsort(first_read[rows.loan[wanted]])]
        return Latest(
            batch=self.batch(wanted),
            positions=wanted,
            in_default=in_default[wanted],
            as_of=calendar.date(rows.end),
            rows_read=self.whole.table.height,
            set_aside={CLOSED: int(closed.sum())} | {why: len(at) for why, at in absent.items()},
            other_rows={"earlier periods": len(rows) - len(last)} | self.set_aside,
            in_gap=in_gap[rows.loan[wanted]],
            absent=absent,
        )

    def _in_gap(self, absent: Array, in_default: Array) -> Array:
        """Mark the ``absent`` loans that have only missed rows, as open loans on this tape do."""
        rows, states = self.rows, self.states
        gaps, marked = rows.missed > 0, [each.column for each in self.panel.closings]
        if gaps.sum() < _MIN_GAPS or not set(marked) & set(rows.table.columns):
            return np.zeros_like(absent)
        usual = np.quantile(rows.missed[gaps], _GAP_QUANTILE, method="higher")
        recent, defaulted = rows.end - rows.period[rows.last] <= usual, in_default[rows.last]
        gone = absent & ~recent
        marks_closures = states.closed[rows.last].sum() >= np.sum(gone & ~defaulted)
        # Many tapes drop a default once it is written off, with no mark.
        keeps_defaults = np.sum(gaps & in_default) > np.sum(gone & defaulted)
        return absent & recent & marks_closures & (~defaulted | keeps_defaults)

    def batch(self, wanted: Array) -> Batch:
        """Return the rows at some positions, with their summaries."""
        table = self.panel.inputs(self.rows, self.states, wanted)
        return _take(self.whole, self.rows.source[wanted], table)


def read_panel(
    model: "Model",
    source: Any,
    settings: ReadingSettings,
    extra: TapeRules | None = None,
    as_of: datetime.date | None = None,
) -> PanelTape:
    """Read a whole panel, in any order, and the ``extra`` columns too if it has them."""
    panel = model.panel
    assert panel is not None
    optional = TapeRules(
        columns=(extra.columns if extra else {})
        | panel.optional_rules.columns
        | model.optional_rules.columns
    )
    whole = _joined(list(read_batches(source, row_rules(model), settings, optional, refers=True)))
    in_default, _ = default_marks(model.outcome, whole.table)
    rows, set_aside = ordered_rows(whole.table, panel.id, panel.calendar, in_default, as_of)
    _check_periods(panel, rows)
    return PanelTape(panel, whole, rows, panel.states(rows, model.outcome), set_aside)


def row_rules(model: "Model") -> TapeRules:
    """Return the rules of the columns that each row of a model's panel must have."""
    assert model.panel is not None
    own = {name: rule for name, rule in model.rules.columns.items() if name not in model.derived}
    return model.panel.rules.model_copy(update={"columns": own | model.panel.rules.columns})


def is_nested(source: Any) -> bool:
    """Tell whether loans come as objects, each with its earlier rows inside."""
    loans = source if isinstance(source, list) else [source]
    return any(isinstance(loan, Mapping) and HISTORY in loan for loan in loans)


def nested_batch(model: "Model", source: Any, settings: ReadingSettings) -> Batch:
    """Read loans that are each a present row, with their earlier rows in a list ``history``."""
    panel, rules = model.panel, row_rules(model)
    assert panel is not None
    loans = source if isinstance(source, list) else [source]
    flat, owners = [dict(loan) for loan in loans], list(range(len(loans)))
    for number, loan in enumerate(loans):
        earlier = loan.get(HISTORY)
        if not isinstance(earlier, list) or not all(isinstance(row, Mapping) for row in earlier):
            raise InputError(
                f"Send each loan's earlier rows as a list of objects in {HISTORY!r}, which is "
                "empty for a new loan."
            )
        # An earlier row needs only the columns that the summaries and the outcome use.
        unused = dict.fromkeys(rules.columns.keys() - panel.rules.columns.keys())
        flat += [unused | {panel.id: None} | dict(row) for row in earlier]
        owners += [number] * len(earlier)
    flat = [{panel.id: None} | row for row in flat]
    whole = _joined(list(read_batches(flat, rules, settings, model.optional_rules, refers=True)))
    if late := [name for name, cells in whole.unreadable.items() if cells[len(loans) :].count()]:
        raise InputError(f"A value of {listing(late)} in {HISTORY!r} cannot be read.")
    owner, period = np.array(owners), panel.calendar.periods(whole.table[panel.calendar.column])
    if np.isnan(period).any() or np.any(period[len(loans) :] >= period[owner[len(loans) :]]):
        raise InputError(
            f"Every row needs its {panel.calendar.column!r}, and those in {HISTORY!r} must come "
            "before the loan's own."
        )
    in_default, _ = default_marks(model.outcome, whole.table)
    if in_default[: len(loans)].any():
        raise InputError(
            f"Loan {in_default.argmax() + 1} is already in default, so it has no risk to estimate."
        )
    numbered = whole.table.with_columns(pl.Series(panel.id, owner))
    rows, _ = ordered_rows(numbered, panel.id, panel.calendar, in_default)
    tape = PanelTape(panel, whole, rows, panel.states(rows, model.outcome), {})
    batch = tape.batch(rows.last[np.argsort(rows.source[rows.last])])
    return replace(batch, table=batch.table.with_columns(whole.table[panel.id][: len(loans)]))


def _check_periods(panel: Panel, rows: PanelRows) -> None:
    """Refuse a tape whose loans' past is missing, or is counted in other periods."""
    calendar, span = panel.calendar, rows.end - int(rows.period.min())
    from_past = [
        summary for summary in panel.summaries if summary.kind not in ("elapsed", "arrears")
    ]
    if not from_past:
        return
    needed = max(summary.periods or LOOKBACK for summary in from_past)
    is_book = len(rows.first) >= MIN_FILE_LOANS
    if is_book and len(rows) == len(rows.first):
        raise InputError(
            "The tape has one row for each loan, and the model uses each loan's past. Give the "
            f"earlier rows too: at least the last {calendar.span(needed + 1)}."
        )
    own = find_calendar(rows.table.get_column(calendar.column), rows.loan)
    if is_book and (own.unit, own.step) != (calendar.unit, calendar.step):
        raise InputError(
            f"A loan's rows are usually not one {calendar.noun} apart in {calendar.column!r}, as "
            "they were in training. Give a tape with the same periods."
        )
    if span < needed:
        notice(
            f"The tape holds {calendar.span(span + 1)}, and the model looks back over {needed}. "
            "Loans are scored as if they had no earlier past: give their earlier rows if they have."
        )


def _joined(batches: Sequence[Batch]) -> Batch:
    if not batches:
        raise InputError("The tape has no rows.")
    starts = np.cumsum([0, *(batch.table.height for batch in batches)])
    unreadable = {
        name: pl.concat(
            batch.unreadable.get(name, pl.Series(name, dtype=pl.String).clear(batch.table.height))
            for batch in batches
        )
        for name in {name for batch in batches for name in batch.unreadable}
    }
    doubts = [
        doubt._replace(rows=doubt.rows + start)
        for batch, start in zip(batches, starts, strict=False)
        for doubt in batch.doubts
    ]
    table = pl.concat((batch.table for batch in batches), how="diagonal_relaxed")
    return Batch(table, unreadable, doubts)


def _take(batch: Batch, rows: Array, table: pl.DataFrame) -> Batch:
    """Return ``table``, which is of these ``rows``, with what was amiss in their cells."""
    place = np.full(batch.table.height, -1)
    place[rows] = np.arange(len(rows))
    doubts = [
        doubt._replace(rows=place[doubt.rows][kept], factors=doubt.factors[kept])
        for doubt in batch.doubts
        if (kept := place[doubt.rows] >= 0).any()
    ]
    unreadable = {name: cells.gather(rows) for name, cells in batch.unreadable.items()}
    return Batch(
        table, {name: cells for name, cells in unreadable.items() if cells.count()}, doubts
    )

"""Scoring a panel: each loan's latest row, with the summaries of its earlier ones."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError
from obligor.base.progress import notice
from obligor.base.settings.tape import ReadingSettings
from obligor.loans.panel.book import CLOSED, IN_DEFAULT
from obligor.loans.panel.definition import Panel
from obligor.loans.panel.history import LOOKBACK
from obligor.loans.panel.periods import find_calendar
from obligor.loans.panel.rows import PanelRows, ordered_rows
from obligor.loans.panel.states import default_marks
from obligor.reading.rules import TapeRules
from obligor.reading.scoring_input import MIN_FILE_LOANS, Batch, read_batches

if TYPE_CHECKING:
    from obligor.scoring.model import Model


@dataclass(frozen=True)
class Latest:
    """The latest row of each loan that is still on the book, in the order of the file.

    ``set_aside`` counts the other loans by reason, and ``other_rows`` the rows of no loan here.
    """

    batch: Batch
    in_default: Array
    days_past_due: Floats | None
    as_of: datetime.date | None
    rows_read: int
    set_aside: dict[str, int]
    other_rows: dict[str, int]

    def performing(self) -> Batch:
        """Return the loans that are not in default, and say what became of all the other rows."""
        kept = np.flatnonzero(~self.in_default)
        loans = self.set_aside | {IN_DEFAULT: int(self.in_default.sum())}
        gone = "; ".join(f"{count:,} {why}" for why, count in loans.items() if count)
        rows = "; ".join(f"{count:,} {why}" for why, count in self.other_rows.items() if count)
        if not len(kept):
            raise InputError(f"No loan is open and out of default in the last period ({gone}).")
        notice(
            "%s",
            f"Read {self.rows_read:,} rows, and scored the latest of {len(kept):,} open loans."
            + f" Loans set aside: {gone}." * bool(gone)
            + f" Rows set aside: {rows}." * bool(rows),
        )
        return _take(self.batch, kept, self.batch.table[kept])


def latest_rows(
    model: "Model", source: Any, settings: ReadingSettings, extra: TapeRules | None = None
) -> Latest:
    """Read a whole panel, in any order, and the ``extra`` columns too if it has them."""
    panel = model.panel
    assert panel is not None
    whole = read_panel(model, source, settings, extra)
    in_default, _ = default_marks(model.outcome, whole.table)
    rows, other_rows = ordered_rows(whole.table, panel.id, panel.calendar, in_default)
    _check_periods(panel, rows)
    states, last = panel.states(rows, model.outcome), rows.last
    # A blank status does not end a default.
    in_default = states.in_default[np.maximum(rows.latest(~states.unknown), rows.first[rows.loan])]
    closed = states.closed[last]
    left = ~closed & (rows.period[last] < rows.end) & (not panel.calendar.by_age)
    wanted = last[~closed & ~left]
    wanted = wanted[np.argsort(np.minimum.reduceat(rows.source, rows.first)[rows.loan[wanted]])]
    absent = f"with no row in {panel.calendar.label(rows.end)}"
    return Latest(
        batch=_take(whole, rows.source[wanted], panel.inputs(rows, states, wanted)),
        in_default=in_default[wanted],
        days_past_due=None if states.days_past_due is None else states.days_past_due[wanted],
        as_of=panel.calendar.date(rows.end),
        rows_read=whole.table.height,
        set_aside={
            CLOSED: int(closed.sum()),
            "that left the tape in default": int(np.sum(left & in_default[last])),
            absent: int(np.sum(left & ~in_default[last])),
        },
        other_rows={"earlier rows, used as history only": len(rows) - len(last)}
        | {f"({why})": count for why, count in other_rows.items()},
    )


def read_panel(
    model: "Model", source: Any, settings: ReadingSettings, extra: TapeRules | None = None
) -> Batch:
    """Read the columns of every row that the model and its summaries need."""
    panel = model.panel
    assert panel is not None
    own = {
        name: rule for name, rule in model.rules.columns.items() if name not in panel.definitions
    }
    rules = panel.rules.model_copy(update={"columns": own | panel.rules.columns})
    optional = panel.closing_rules.columns | model.optional_rules.columns
    optional = (extra.columns if extra else {}) | optional
    return _joined(
        list(read_batches(source, rules, settings, TapeRules(columns=optional), refers=True))
    )


def _check_periods(panel: Panel, rows: PanelRows) -> None:
    """Refuse a tape whose loans' past is missing, or is counted in other periods."""
    calendar, span = panel.calendar, rows.end - int(rows.period.min())
    from_past = [
        summary for summary in panel.summaries if summary.kind not in ("elapsed", "arrears")
    ]
    if not from_past or len(rows.first) < MIN_FILE_LOANS:
        return
    needed = max(summary.periods or LOOKBACK for summary in from_past)
    if len(rows) == len(rows.first):
        raise InputError(
            "The tape has one row for each loan, and the model uses each loan's past. Give the "
            f"earlier rows too: at least the last {calendar.span(needed + 1)}."
        )
    own = find_calendar(rows.table.get_column(calendar.column), rows.loan)
    if (own.unit, own.step) != (calendar.unit, calendar.step):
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

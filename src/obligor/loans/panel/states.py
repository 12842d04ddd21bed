"""What each row of a panel says of its loan: in default, closed, or how far in arrears."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError, listing
from obligor.base.record import Record
from obligor.base.settings.tape import OutcomeSettings
from obligor.loans import statuses
from obligor.loans.arrears import lateness
from obligor.loans.outcome import Outcome
from obligor.loans.panel.rows import PanelRows
from obligor.loans.vocabulary import mentions, status_meaning
from obligor.reading.columns import find_column, name_words
from obligor.reading.conditions import condition_columns, rows_meeting
from obligor.reading.values.cells import each_cell
from obligor.reading.values.levels import level_key, tidy_level
from obligor.stats.discrimination import auc

DAYS_IN_CYCLE = 30
_OPTION = "--default-when"
_MAX_STATUSES = 30
# A column of arrears that hardly ever passes this counts months, unless its name says otherwise.
_MAX_MONTHS = 29
_NEARLY_ALL, _MIN_CLOSINGS = 0.97, 5


class Arrears(Record):
    """The column that says how late a loan is today, and the days that one unit of it is."""

    column: str
    days: Literal[1, 30]

    def days_past_due(self, table: pl.DataFrame) -> Floats:
        """Return the least that each row could be past due. A blank is NaN."""
        cells = table.get_column(self.column)
        return np.maximum(lateness(cells), 0) * self.days


class Closing(Record):
    """A sign that a loan has closed: a ``value`` of a column, or with None any value."""

    column: str
    value: str | None
    sold: bool = False

    def marks(self, table: pl.DataFrame) -> Array:
        cells = table.get_column(self.column)
        if self.value is None:
            return cells.is_not_null().to_numpy()
        if cells.dtype.is_numeric():
            return (cells == float(self.value)).fill_null(False).to_numpy()
        wanted = level_key(self.value)
        return each_cell(cells, lambda cell: cell is not None and level_key(cell) == wanted) > 0


def define_default(table: pl.DataFrame, target: str | None, settings: OutcomeSettings) -> Outcome:
    """Return what a default is, from ``--default-when`` or from the target's values."""
    if condition := settings.default_when:
        if settings.target or settings.bad:
            raise InputError(f"{_OPTION} and --target each say what a default is. Give only one.")
        column, *_ = _columns_of(condition, table)
        return Outcome(target=column, bad=(), good=(), default_when=condition, moment="period")
    if target is None:
        raise InputError(
            "Say which rows are in default: name a flag or a status with --target, or give a "
            f'condition such as {_OPTION} "dpd >= 90".'
        )
    cells = table.get_column(target)
    if not settings.bad and _is_count(cells):
        raise InputError(
            f"The target {target!r} holds numbers other than 0 and 1. Say which mean default, "
            f'with --bad, or in place of --target give {_OPTION} "{_quoted(target)} >= N".'
        )
    bad = _default_values(cells, settings)
    return Outcome(target=target, bad=bad, good=settings.good, moment="period")


def _default_values(cells: pl.Series, settings: OutcomeSettings) -> tuple[str, ...]:
    """Return the target's values that mean default. No other value needs a meaning."""
    values = list(map(tidy_level, cells.drop_nulls().unique().sort()))
    bad = settings.bad or tuple(v for v in values if status_meaning(level_key(v)) == "default")
    # The other values are passed as good ones, so that only the defaults are asked about.
    good = tuple(v for v in values if level_key(v) not in map(level_key, bad)) if bad else ()
    asked = settings.model_copy(update={"bad": bad, "good": good, "horizon": 1})
    return statuses.bad_and_good(cells, asked, False)[0]


def outcome_columns(outcome: Outcome, table: pl.DataFrame) -> list[str]:
    """List the columns that say whether a row is in default."""
    return _columns_of(outcome.default_when, table) if outcome.default_when else [outcome.target]


def default_marks(outcome: Outcome, table: pl.DataFrame) -> tuple[Array, Array]:
    """Mark the rows in default, and those that do not say."""
    if outcome.default_when is None:
        status = statuses.statuses(table.get_column(outcome.target), outcome)
        # Some tapes leave the flag blank until it is raised.
        return status == statuses.BAD, (status == statuses.BLANK) & (not outcome.good_so_far)
    columns = [table.get_column(name) for name in outcome_columns(outcome, table)]
    if "'" not in outcome.default_when:
        # Without text in the condition, codes such as 00, 01 and XX are compared as numbers.
        columns = [
            pl.Series(cells.name, lateness(cells), nan_to_null=True) if _is_text(cells) else cells
            for cells in columns
        ]
    met = rows_meeting(outcome.default_when, pl.DataFrame(columns), _OPTION).to_numpy()
    blank = np.all([cells.is_null().to_numpy() for cells in columns], axis=0)
    return met, blank & ~met & (not outcome.good_so_far)


def find_closings(
    rows: PanelRows, in_default: Array, outcome: Outcome, names: Sequence[str]
) -> tuple[Closing, ...]:
    """Find the values that a loan takes only as it leaves the tape, or that say it has closed."""
    # In the tape's last period every row is a last one, which shows nothing.
    earlier = (rows.period < rows.end) & ~in_default
    first = np.isin(np.arange(len(rows)), rows.first)
    declared = {level_key(value) for value in outcome.good if not statuses.are_flags([value])}
    found: list[Closing] = []
    for name in names:
        for closing, by_name in _candidates(rows.table.get_column(name)):
            marked = closing.marks(rows.table)
            loans = len(np.unique(rows.loan[marked]))
            if not loans or marked[first].sum() > loans / 2:
                continue
            continuing = np.flatnonzero(marked & ~rows.is_last)
            lasts = np.sum(~marked[continuing + 1]) <= (1 - _NEARLY_ALL) * loans
            named = by_name or (name == outcome.target and level_key(closing.value) in declared)
            seen = rows.is_last[marked & earlier]
            final = len(seen) >= _MIN_CLOSINGS and seen.mean() >= _NEARLY_ALL
            rare = marked[rows.period == rows.end].mean() < 0.5
            if ((named and lasts) or (final and rare)) and (marked & ~in_default).any():
                found.append(closing)
    return tuple(found)


def find_arrears(
    rows: PanelRows, in_default: Array, outcome: Outcome, names: Sequence[str]
) -> Arrears | None:
    """Find today's arrears: zero on most rows, and rising as a loan goes into default."""
    entering = np.flatnonzero(in_default[1:] & ~in_default[:-1] & ~rows.is_last[:-1]) + 1
    defining = outcome_columns(outcome, rows.table)
    sample = slice(None, None, 1 + len(rows) // 200_000)
    ranked = []
    for name in names:
        cells = rows.table.get_column(name)
        if cells.dtype in (pl.Date, pl.String) or (_is_text(cells) and cells.n_unique() > 200):
            continue
        late = np.maximum(np.nan_to_num(lateness(cells)), 0)
        performing = late[~in_default]
        if not performing.any() or np.mean(performing == 0) < 0.3 or np.any(late % 1):
            continue
        named = mentions(name, "arrears", "late") and not mentions(name, "since", "amount", "money")
        rises = len(entering) and np.mean(late[entering] > late[entering - 1]) > 0.7
        warns = len(entering) and np.mean(late[entering - 1] > 0) > 0.5
        if named or (warns and (rises or name in defining)):
            strength = auc(in_default[sample], late[sample])
            ranked.append(((name in defining, named, strength), name, late))
    if not ranked:
        return None
    _, name, late = max(ranked, key=lambda each: each[0])
    in_months = (
        np.median(late[late > 0]) < 5 and np.quantile(late[~in_default], 0.999) <= _MAX_MONTHS
    )
    says_days = mentions(name, "days") or "dpd" in name_words(name)
    in_months &= not says_days or late.max() <= _MAX_MONTHS
    return Arrears(column=name, days=30 if in_months else 1)


def _candidates(cells: pl.Series) -> Iterator[tuple[Closing, bool]]:
    """Yield the signs of closing that a column could hold, and whether its words say so."""
    name = cells.name
    if cells.null_count() > len(cells) / 2:
        yield Closing(column=name, value=None), False
    if cells.dtype in (pl.Date, pl.String):
        return
    distinct = cells.drop_nulls().unique().sort()
    if len(distinct) <= _MAX_STATUSES:
        for value in map(tidy_level, distinct):
            meaning = status_meaning(level_key(value)) if _is_text(cells) else None
            closed = meaning in ("repaid", "sold") or level_key(value) in ("closed", "matured")
            yield Closing(column=name, value=value, sold=meaning == "sold"), closed
    elif cells.dtype.is_numeric():
        owed = {"balance", "bal", "upb", "outstanding", "principal"} & set(name_words(name))
        is_balance = bool(owed) and not mentions(name, "arrears", "late") and cells.median() != 0
        yield Closing(column=name, value="0"), is_balance


def _columns_of(condition: str, table: pl.DataFrame) -> list[str]:
    names = condition_columns(condition, _OPTION)
    if not names:
        raise InputError(f"{_OPTION} names no column. Choose from {listing(table.columns, 25)}.")
    return [find_column(name, table.columns, _OPTION) for name in names]


def _is_text(cells: pl.Series) -> bool:
    return not cells.dtype.is_numeric() and cells.dtype != pl.Date


def _is_count(cells: pl.Series) -> bool:
    numbers = cells.drop_nulls().unique().cast(pl.String).cast(pl.Float64, strict=False)
    return bool((numbers > 1).any()) and numbers.null_count() < len(numbers) / 2


def _quoted(name: str) -> str:
    return name if name.isidentifier() else f'\\"{name}\\"'

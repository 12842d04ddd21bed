"""Applying parse rules to cells. Training and scoring share this, for one loan or millions."""

import datetime
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import unnamed
from obligor.base.errors import InputError
from obligor.base.settings.tape import DateOrder, Unit
from obligor.reading.files.frames import as_text
from obligor.reading.rules import FIXED_DATE, ColumnRule, TapeRules
from obligor.reading.values import dates
from obligor.reading.values.cells import (
    BLANK,
    UNREADABLE,
    Cells,
    distinct_values,
    each_cell,
    narrowed,
)
from obligor.reading.values.levels import BLANKS, MACHINE_BLANKS, find_level, level_key
from obligor.reading.values.number_columns import (
    are_percent_rates,
    are_percent_shares,
    doubtful_shares,
    face_values,
    has_percent_sign,
    scaled_values,
    unit_shown,
)
from obligor.reading.values.numbers import parse_quantity
from obligor.reading.values.times import times_of_day

_PADDING = " \t\n\u00a0"
_DAY_ZERO = datetime.date(1970, 1, 1).toordinal()


class Doubt(NamedTuple):
    """Cells whose ``unit``, ``decimal`` mark or date ``order`` is ambiguous.

    Read the other way, the value in each of the ``rows`` would be ``factors`` times as large.
    """

    column: str
    cause: Literal["unit", "decimal", "order"]
    rows: Array
    factors: Floats


class Parsed(NamedTuple):
    """A typed column and, if any cell would not parse, those cells as text with nulls between."""

    values: pl.Series
    unreadable: pl.Series | None = None


@dataclass(frozen=True)
class Parser:
    """Parse rules, with what was declared or found about one source's spelling.

    Attributes
    ----------
    order, own_orders
        The order of day and month, and of the columns that have one of their own.
    file_starts
        The rows at which a further file starts, whose columns may be in other units.
    shown_units
        The units that columns have shown so far. Parsing adds to it.
    doubts
        Given when loans can be referred. Parsing then adds the ambiguous cells to it, and a date
        in no known order is unreadable. Otherwise those cells are unreadable, and the date is an
        error.
    """

    rules: TapeRules
    units: Mapping[str, Unit]
    order: DateOrder | None
    place: Callable[[int], str]
    own_orders: Mapping[str, DateOrder] = field(default_factory=dict)
    file_starts: Sequence[int] = ()
    shown_units: dict[str, Unit] = field(default_factory=dict)
    doubts: list[Doubt] | None = None

    def parse(self, columns: dict[str, Cells]) -> Iterator[Parsed]:
        """Yield each column that has a rule, in the rules' order, taking it from ``columns``."""
        rules = self.rules.columns
        rates = {
            name: columns[name]
            for rule in rules.values()
            if (name := rule.scale_from) is not None and name in columns
        }
        times = [
            times_of_day(name, columns[name])
            for name, rule in rules.items()
            if rule.timed and name in columns
        ]
        decided = None
        if (date := self.rules.date) is not None and date in columns:
            decided = self._dates(date, columns.pop(date), None)
        for name, rule in rules.items():
            if decided is not None and name == date:
                yield decided
            elif name not in columns:
                continue
            elif rule.kind == "number":
                yield self._numbers(name, columns.pop(name), rates.get(rule.scale_from or ""))
            elif rule.kind == "date":
                yield self._dates(name, columns.pop(name), decided)
            elif rule.kind == "category":
                yield Parsed(_levels(name, columns.pop(name), rule))
            else:
                yield Parsed(_texts(name, columns.pop(name)))
        yield from map(Parsed, times)

    def _numbers(self, name: str, cells: Cells, rates: Cells | None) -> Parsed:
        rule, unit = self.rules.columns[name], self.units.get(name)
        rescaled = unit is not None or rule.bare_percent or rule.scale_from is not None
        if isinstance(cells, pl.Series) and (plain := _plain_numbers(cells)) is not None:
            if not rescaled:
                return Parsed(plain.alias(name))
            cells = plain
        values, signed = face_values(cells, rule), has_percent_sign(cells)
        percent: Array | bool = unit == "percent" if unit else rule.bare_percent
        if unit is None and rule.scale_from == name:
            percent = are_percent_rates(values)
        elif unit is None and rule.scale_from is not None:
            percent, doubtful = self._shares(name, np.where(signed, BLANK, values), rates)
            if self.doubts is None:
                values = np.where(doubtful, UNREADABLE, values)
            elif len(rows := np.flatnonzero(doubtful)):
                self.doubts.append(Doubt(name, "unit", rows, np.where(percent[rows], 100, 0.01)))
        values, unreadable = _split(name, scaled_values(values, signed, percent, rule, unit), cells)
        return Parsed(pl.Series(name, values, nan_to_null=True), unreadable)

    def _shares(self, name: str, bare: Floats, rates: Cells | None) -> tuple[Array, Array]:
        """Tell, file by file, which bare numbers are percentages and which are in doubt."""
        rule = self.rules.columns[name]
        bare_rates = np.full(len(bare), BLANK)
        if rates is not None:
            bare_rates = np.where(has_percent_sign(rates), BLANK, face_values(rates, rule))
        percent, doubtful = np.zeros((2, len(bare)), bool)
        for rows in map(slice, [0, *self.file_starts], [*self.file_starts, None]):
            shown = unit_shown(bare[rows]) or self.shown_units.get(name)
            if shown and not self.file_starts:
                self.shown_units[name] = shown
            percent[rows] = are_percent_shares(bare[rows], shown)
            doubtful[rows] = doubtful_shares(bare[rows], shown, rule, bare_rates[rows])
        return percent, doubtful

    def _dates(self, name: str, cells: Cells, decided: Parsed | None) -> Parsed:
        rule = self.rules.columns[name]
        if isinstance(cells, pl.Series) and cells.dtype == pl.String:
            plain: Cells = cells.str.replace(dates.TIME_OF_DAY, "")  # far fewer distinct values
        else:
            plain = cells
        order = self.own_orders.get(name, self.order)
        parse = partial(_day, rule=rule, order=order, strict=self.doubts is None)
        try:
            days = each_cell(plain, parse)
        except dates.DateOrderError as error:
            raise self._order_error(name, plain, str(error), order) from None
        days, unreadable = _split(name, days, cells)
        values = days.astype("datetime64[D]")
        if dates.lacks_century(values).any():
            own = 0 if decided is None else dates.year_of(decided.values.to_numpy())
            values = dates.with_century(
                values, np.where(own, own, FIXED_DATE.year) + rule.years_ahead
            )
        return Parsed(pl.Series(name, values), unreadable)

    def _order_error(
        self, name: str, cells: Cells, cell: str, order: DateOrder | None
    ) -> InputError:
        row = cells.index(cell) if isinstance(cells, list) else cells.cast(pl.String).index_of(cell)
        subject = f"{self.place(row or 0)}: the date {cell!r} in {name!r}"
        if order is None:
            options = " or ".join(f"--date-order {each}" for each in dates.readings(cell))
            return InputError(
                f"{subject} could be in more than one order, and no other date says which. "
                f"Pass {options}."
            )
        return InputError(
            f"{subject} is not in the order {order} that the other dates are read in. "
            "Write all dates one way, or pass the right --date-order."
        )


def _split(name: str, values: Floats, cells: Cells) -> tuple[Floats, pl.Series | None]:
    """Blank the values that could not be read, and return their cells beside them."""
    failed = np.isinf(values)
    if not np.count_nonzero(failed):
        return values, None
    text = pl.Series(map(as_text, cells), dtype=pl.String) if isinstance(cells, list) else cells
    kept = text.cast(pl.String).scatter(np.flatnonzero(~failed), None)
    return np.where(failed, BLANK, values), unnamed(kept)


def _plain_numbers(cells: pl.Series) -> pl.Series | None:
    """Return the cells as numbers, if each that is filled is a bare and finite one."""
    numbers = cells.cast(pl.Float64, strict=False) if cells.dtype == pl.String else cells
    if numbers.null_count() > cells.null_count():
        return None
    finite = numbers.dtype == pl.Float64 and math.isfinite(numbers.sum())
    return numbers if finite or numbers.dtype.is_integer() else None


def _day(cell: Any, rule: ColumnRule, order: DateOrder | None, strict: bool) -> float:
    text = as_text(cell) or ""
    key = level_key(text)
    if key in BLANKS or key in rule.blanks or dates.is_placeholder(key):
        return BLANK
    try:
        date = dates.parse_date(text, order)
    except dates.DateOrderError:
        if strict:
            raise
        return UNREADABLE
    if date is None and (quantity := parse_quantity(text)) is not None and not quantity.unit:
        date = dates.number_as_date(quantity.value, rule.digits)
    return UNREADABLE if date is None else date.toordinal() - _DAY_ZERO


def date_order_of(columns: Iterable[Cells]) -> DateOrder | None:
    """Return the order of day and month that these date columns show, if they show one."""
    written: list[str] = []
    for cells in columns:
        if isinstance(cells, list):
            written += [cell for cell in cells if isinstance(cell, str)]
        elif cells.dtype in (pl.String, pl.Categorical):
            text = cells.unique().cast(pl.String).str.replace(dates.TIME_OF_DAY, "").unique()
            written += text.filter(text.str.contains(dates.ORDER_MATTERS)).to_list()
    return dates.order_shown_by(written)


def _levels(name: str, cells: Cells, rule: ColumnRule) -> pl.Series:
    if isinstance(cells, list):
        return pl.Series(name, [find_level(cell, rule.lookup) for cell in cells], pl.Categorical)
    if cells.dtype == pl.Categorical and all(
        find_level(level, rule.lookup) == level for level in cells.unique()
    ):
        return cells.cast(pl.Categorical).alias(name)
    distinct, positions = distinct_values(cells)
    return _levels("", distinct, rule).gather(positions).alias(name)


def _texts(name: str, cells: Cells) -> pl.Series:
    if isinstance(cells, pl.Series) and cells.dtype.is_float():
        whole = narrowed(cells.fill_nan(None))
        cells = whole if whole.dtype.is_integer() else cells.to_list()
    if isinstance(cells, list):
        trimmed = [(as_text(cell) or "").strip(_PADDING) for cell in cells]
        kept = [None if cell.lower() in MACHINE_BLANKS else cell for cell in trimmed]
        return pl.Series(name, kept, pl.String)
    text = cells.cast(pl.String).str.strip_chars(_PADDING)
    short = (text.str.len_bytes() <= max(map(len, MACHINE_BLANKS))).arg_true()
    blank = text.gather(short).str.to_lowercase().is_in(list(MACHINE_BLANKS))
    return (text.scatter(short.filter(blank), None) if blank.any() else text).alias(name)

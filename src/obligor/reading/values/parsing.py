"""Applying parse rules to cells. Training and scoring share this, for one loan or millions."""

import datetime
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from obligor.base.arrays import Floats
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
from obligor.reading.values.digit_dates import number_as_date
from obligor.reading.values.levels import BLANKS, MACHINE_BLANKS, find_level, level_key
from obligor.reading.values.number_columns import are_fractions, face_values, scaled_values
from obligor.reading.values.numbers import parse_quantity

_PADDING = " \t\n\u00a0"
_MANY_LOANS = 30
_DAY_ZERO = datetime.date(1970, 1, 1).toordinal()


class Parsed(NamedTuple):
    """A typed column and, if any cell would not parse, those cells as text with nulls between."""

    values: pl.Series
    unreadable: pl.Series | None = None


@dataclass(frozen=True)
class Parser:
    """Parse rules, with what was declared or found about one source's spelling."""

    rules: TapeRules
    units: Mapping[str, Unit]
    order: DateOrder | None
    place: Callable[[int], str]

    def parse(self, columns: dict[str, Cells]) -> Iterator[Parsed]:
        """Yield each column that has a rule, in the rules' order, taking it from ``columns``."""
        rules = self.rules.columns
        rates = {
            name: columns[name]
            for rule in rules.values()
            if (name := rule.scale_from) is not None and name in columns
        }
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

    def _numbers(self, name: str, cells: Cells, rates: Cells | None) -> Parsed:
        rule, unit = self.rules.columns[name], self.units.get(name)
        rescaled = unit is not None or rule.bare_percent or rule.scale_from is not None
        if not rescaled and isinstance(cells, pl.Series) and _is_clean(cells):
            return Parsed(cells.alias(name))
        untold = rule.scale_from is not None and rates is None and unit is None
        if untold and rule.bare_percent and are_fractions(face_values(cells, rule), _MANY_LOANS):
            raise InputError(
                f"The values of {name!r} look like fractions, and in training they were "
                f"percentages. Pass --unit {name}=fraction, or --unit {name}=percent if they are."
            )
        values, unreadable = _split(name, scaled_values(cells, rule, unit, rates), cells)
        return Parsed(pl.Series(name, values, nan_to_null=True), unreadable)

    def _dates(self, name: str, cells: Cells, decided: Parsed | None) -> Parsed:
        rule = self.rules.columns[name]
        if isinstance(cells, pl.Series) and cells.dtype == pl.String:
            plain: Cells = cells.str.replace(dates.TIME_OF_DAY, "")  # far fewer distinct values
        else:
            plain = cells
        try:
            days = each_cell(plain, partial(_day, rule=rule, order=self.order))
        except dates.DateOrderError as error:
            raise self._order_error(name, plain, str(error)) from None
        days, unreadable = _split(name, days, cells)
        values = days.astype("datetime64[D]")
        if dates.lacks_century(values).any():
            own = 0 if decided is None else dates.year_of(decided.values.to_numpy())
            values = dates.with_century(
                values, np.where(own, own, FIXED_DATE.year) + rule.years_ahead
            )
        return Parsed(pl.Series(name, values), unreadable)

    def _order_error(self, name: str, cells: Cells, cell: str) -> InputError:
        row = cells.index(cell) if isinstance(cells, list) else cells.cast(pl.String).index_of(cell)
        subject = f"{self.place(row or 0)}: the date {cell!r} in {name!r}"
        if self.order is None:
            options = " or ".join(f"--date-order {order}" for order in dates.readings(cell))
            return InputError(
                f"{subject} could be in more than one order, and no other date says which. "
                f"Pass {options}."
            )
        return InputError(
            f"{subject} is not in the order {self.order} that the other dates are read in. "
            "Write all dates one way, or pass the right --date-order."
        )


def _split(name: str, values: Floats, cells: Cells) -> tuple[Floats, pl.Series | None]:
    """Blank the values that could not be read, and return their cells beside them."""
    failed = np.isinf(values)
    if not np.count_nonzero(failed):
        return values, None
    text = pl.Series(map(as_text, cells), dtype=pl.String) if isinstance(cells, list) else cells
    kept = text.cast(pl.String).scatter(np.flatnonzero(~failed), None)
    return np.where(failed, BLANK, values), kept.alias(name)


def _is_clean(cells: pl.Series) -> bool:
    return cells.dtype.is_integer() or (cells.dtype == pl.Float64 and cells.is_finite().all())


def _day(cell: Any, rule: ColumnRule, order: DateOrder | None) -> float:
    text = as_text(cell) or ""
    key = level_key(text)
    if key in BLANKS or key in rule.blanks or dates.is_placeholder(key):
        return BLANK
    date = dates.parse_date(text, order)
    if date is None and (quantity := parse_quantity(text)) is not None and not quantity.unit:
        date = number_as_date(quantity.value, rule.digits)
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

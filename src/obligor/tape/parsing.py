"""Applying parse rules to cells. Training and scoring share this, for one loan or millions.

Each kind of cell has one parser, for a single value. A long column passes only its distinct
values through it. A parser returns NaN for a blank and infinity for a cell that it cannot read.
"""

import datetime
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError
from obligor.base.settings.tape import DateOrder, Unit
from obligor.tape import dates
from obligor.tape.frames import LARGEST_EXACT, as_text
from obligor.tape.gathering import narrowed
from obligor.tape.levels import BLANKS, MACHINE_BLANKS, find_level, level_key
from obligor.tape.numbers import in_unit, parse_quantity
from obligor.tape.rules import FIXED_DATE, ColumnRule, TapeRules

# A column, or for a few loans a list, which is quicker than calling Polars.
Cells: TypeAlias = pl.Series | list[Any]

BLANK, UNREADABLE = math.nan, math.inf
_FLAGS = {"true": 1.0, "false": 0.0}
_PADDING = " \t\n\u00a0"
_GROUPED = r"^[1-9]([0-9]{0,2}(,[0-9]{3})+|[0-9]*)(\.[0-9]+)?$"
_DAY_ZERO = datetime.date(1970, 1, 1).toordinal()
# No interest rate is under 1% or over 100%, and hardly a credit line is drawn twice over.
_LEAST_PERCENT_RATE, _MOST_USUAL_FRACTION, _MOST_FRACTION = 1, 2, 10
_LOANS_TO_SHOW_A_SCALE = 30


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
        values = face_values(cells, rule)
        signed = has_percent_sign(cells)
        if rule.large and unit == "fraction":
            values = np.where(signed, values, _shifted(values, 100))
        elif rescaled or (signed is not False and not rule.large):
            bare = unit == "percent" if unit else bare_percentages(values, rule, rates)
            values = np.where(signed | bare, _shifted(values, 0.01), values)
        values, unreadable = _split(name, values, cells)
        return Parsed(pl.Series(name, values, nan_to_null=True), unreadable)

    def _dates(self, name: str, cells: Cells, decided: Parsed | None) -> Parsed:
        rule = self.rules.columns[name]
        if isinstance(cells, pl.Series) and cells.dtype == pl.String:
            plain: Cells = cells.str.replace(dates.TIME_OF_DAY, "")  # far fewer distinct values
        else:
            plain = cells
        try:
            days = _each(plain, partial(_day, rule=rule, order=self.order))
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
            return InputError(
                f"{subject} could have the day or the month first, and no other date says which. "
                "Pass --date-order dmy or --date-order mdy."
            )
        return InputError(
            f"{subject} is not in the order {self.order} that the other dates are read in. "
            "Write all dates one way, or pass the right --date-order."
        )


def distinct_values(cells: pl.Series) -> tuple[list[Any], Array]:
    """Return a column's distinct values, blank included, and each cell's position among them."""
    cells = cells.alias("")
    distinct = cells.unique(maintain_order=True)
    if len(distinct) <= 1:
        return distinct.to_list(), np.zeros(len(cells), np.uint32)
    positions = np.arange(len(distinct), dtype=np.uint32)
    if cells.dtype == pl.Categorical:
        own, codes = (
            part.to_physical().cast(pl.Int32).fill_null(-1).to_numpy() for part in (distinct, cells)
        )
        by_code = np.zeros(own.max() + 2, np.uint32)
        by_code[own] = positions
        return distinct.to_list(), by_code[codes]
    found = cells.to_physical().replace_strict(distinct.to_physical(), pl.Series(positions))
    return distinct.to_list(), found.to_numpy()


def _each(cells: Cells, parse: Callable[[Any], float]) -> Floats:
    if isinstance(cells, list):
        return np.array([parse(cell) for cell in cells], np.float64)
    distinct, positions = distinct_values(cells)
    return _each(distinct, parse)[positions]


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


def face_values(cells: Cells, rule: ColumnRule) -> Floats:
    """Return the numbers in the rule's unit, with percentages not yet divided."""
    if isinstance(cells, list):
        return np.array([_number(cell, rule) for cell in cells], np.float64)
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64).to_numpy()
    if cells.dtype != pl.String:
        distinct, positions = distinct_values(cells)
        return face_values(pl.Series(map(as_text, distinct), dtype=pl.String), rule)[positions]
    plain = _cast(cells.str.strip_chars(), rule.unit)
    dressed = plain.is_null() & cells.is_not_null()
    values = plain.to_numpy(writable=True)
    values[dressed.to_numpy()] = _each(cells.filter(dressed), partial(_number, rule=rule))
    return values


def _cast(text: pl.Series, unit: str) -> pl.Series:
    """Read at Polars' speed what is bare, or has only the column's own sign and thousands."""
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers
    bare = text.str.strip_prefix(unit) if unit in ("$", "£") else text.str.strip_suffix(unit)
    bare = bare.str.strip_chars()
    undressed = bare.str.replace_all(",", "", literal=True).cast(pl.Float64, strict=False)
    return undressed.zip_with(bare.str.contains(_GROUPED).fill_null(False), numbers)


def _number(cell: Any, rule: ColumnRule) -> float:
    if type(cell) is float or (type(cell) is int and abs(cell) < LARGEST_EXACT):
        return cell
    if cell is None:
        return BLANK
    quantity = parse_quantity(str(cell))
    if quantity is not None:
        value = in_unit(quantity, rule.unit)
        return UNREADABLE if value is None else value
    key = level_key(cell)
    return BLANK if key in BLANKS or key in rule.blanks else _FLAGS.get(key, UNREADABLE)


def has_percent_sign(cells: Cells) -> Array | bool:
    """Tell which cells hold a per cent sign: plain False if none does."""
    if isinstance(cells, list):
        signed = [isinstance(cell, str) and ("%" in cell or "\uff05" in cell) for cell in cells]
        return any(signed) and np.array(signed)
    if cells.dtype.is_numeric():
        return False
    if cells.dtype != pl.String:
        distinct, positions = distinct_values(cells)
        among = has_percent_sign(distinct)
        return among if isinstance(among, bool) else among[positions]
    found = cells.str.contains("[%\uff05]").fill_null(False)
    return found.any() and found.to_numpy()


def bare_percentages(values: Floats, rule: ColumnRule, rates: Cells | None) -> Array | bool:
    """Tell which numbers without a sign are percentages all the same."""
    if rule.scale_from is None:
        return rule.bare_percent
    if rates is None:
        filled = values[np.isfinite(values)]
        if len(filled) >= _LOANS_TO_SHOW_A_SCALE:
            return bool(np.quantile(filled, 0.9) > _MOST_USUAL_FRACTION)
        return (values > _MOST_USUAL_FRACTION) | rule.bare_percent
    rate = face_values(rates, rule)
    as_percent = (rate >= _LEAST_PERCENT_RATE) | has_percent_sign(rates)
    told = np.where(np.isfinite(rate) & (rate != 0), as_percent, rule.bare_percent)
    return told | (values > _MOST_FRACTION)


def _shifted(values: Floats, factor: float) -> Floats:
    """Move the decimal point, so that 11.22 becomes the very float that 0.1122 is."""
    with np.errstate(over="ignore"):
        return (values * factor).round(12)


def _day(cell: Any, rule: ColumnRule, order: DateOrder | None) -> float:
    text = as_text(cell) or ""
    key = level_key(text)
    if key in BLANKS or key in rule.blanks or dates.is_placeholder(key):
        return BLANK
    date = dates.parse_date(text, order)
    if date is None and (quantity := parse_quantity(text)) is not None and not quantity.unit:
        date = dates.number_as_date(quantity.value)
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
        texts = [(as_text(cell) or "").strip(_PADDING) for cell in cells]
        return pl.Series(
            name, [None if x.lower() in MACHINE_BLANKS else x for x in texts], pl.String
        )
    text = cells.cast(pl.String).str.strip_chars(_PADDING)
    short = (text.str.len_bytes() <= max(map(len, MACHINE_BLANKS))).arg_true()
    blank = text.gather(short).str.to_lowercase().is_in(list(MACHINE_BLANKS))
    return (text.scatter(short.filter(blank), None) if blank.any() else text).alias(name)

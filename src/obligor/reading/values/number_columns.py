"""Reading a column of numbers, and putting percentages and fractions on one scale."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.settings.tape import Unit
from obligor.reading.files.frames import LARGEST_EXACT, as_text
from obligor.reading.rules import ColumnRule
from obligor.reading.values.cells import BLANK, UNREADABLE, Cells, distinct_values, each_cell
from obligor.reading.values.levels import BLANKS, level_key
from obligor.reading.values.numbers import in_unit, parse_quantity

_FLAGS = {"true": 1.0, "false": 0.0}
_GROUPED = r"^[1-9]([0-9]{0,2}(,[0-9]{3})+|[0-9]*)(\.[0-9]+)?$"
# No interest rate is under 1% or over 100%, and hardly a credit line is drawn twice over.
_LEAST_PERCENT_RATE, _MOST_USUAL_FRACTION, _MOST_FRACTION = 1, 2, 10


def scaled_values(cells: Cells, rule: ColumnRule, unit: Unit | None, rates: Cells | None) -> Floats:
    """Return the numbers on the model's scale, given any declared ``unit`` of the bare ones."""
    values, signed = face_values(cells, rule), has_percent_sign(cells)
    if rule.large and unit != "percent":
        return np.where(signed, values, _shifted(values, 100)) if unit else values
    bare = unit == "percent" if unit else bare_percentages(values, rule, rates)
    if signed is False and bare is False:
        return values
    return np.where(signed | bare, _shifted(values, 0.01), values)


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
    values[dressed.to_numpy()] = each_cell(cells.filter(dressed), partial(_number, rule=rule))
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
    if rule.scale_from is None or rates is None:
        return rule.bare_percent
    rate = face_values(rates, rule)
    as_percent = (rate >= _LEAST_PERCENT_RATE) | has_percent_sign(rates)
    told = np.where(np.isfinite(rate) & (rate != 0), as_percent, rule.bare_percent)
    return told | (values > _MOST_FRACTION)


def are_fractions(values: Floats, least: int = 1) -> bool:
    """Tell whether there are at ``least`` so many values, and they have the size of fractions."""
    sizes = values[np.isfinite(values) & (values > 0)]
    return len(sizes) >= least and bool(np.quantile(sizes, 0.9) <= _MOST_USUAL_FRACTION)


def _shifted(values: Floats, factor: float) -> Floats:
    """Move the decimal point, so that 11.22 becomes the very float that 0.1122 is."""
    with np.errstate(over="ignore"):
        return (values * factor).round(12)

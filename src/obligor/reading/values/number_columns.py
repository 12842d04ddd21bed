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
from obligor.reading.values.numbers import RUPIAH, in_unit, parse_quantity
from obligor.reading.values.units import rate_period

_FLAGS = {"true": 1.0, "false": 0.0}
_GROUPED = r"^[1-9]([0-9]{0,2}(,[0-9]{3})+|[0-9]*)(\.[0-9]+)?$"
# No interest rate is under 1%. Hardly a credit line is drawn twice over, and none ten times.
_MIN_PERCENT_RATE, MAX_USUAL_FRACTION, _MAX_FRACTION = 1, 2, 10
# A column shows its unit when it has this many different values, and this share of them agree.
_MIN_VALUES, _MIN_AGREEMENT = 5, 0.85
# LendingClub's percentages have no more decimals than this.
_PERCENT_DECIMALS = 2
# A value has further decimals if it is this far, in last places, from a rounded one.
ROUNDING_ERROR = 1e-6


def scaled_values(
    values: Floats, signed: Array | bool, percent: Array | bool, rule: ColumnRule, unit: Unit | None
) -> Floats:
    """Put face values on the model's scale.

    ``signed`` marks those with a per cent sign, and ``percent`` the other percentages.
    """
    if rule.large and unit != "percent":
        return np.where(signed, values, _shifted(values, 100)) if unit else values
    if signed is False and percent is False:
        return values
    return np.where(signed | percent, _shifted(values, 0.01), values)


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
    formatted = plain.is_null() & cells.is_not_null()
    values = plain.to_numpy(writable=True)
    values[formatted.to_numpy()] = each_cell(cells.filter(formatted), partial(_number, rule=rule))
    return values


def _cast(text: pl.Series, unit: str) -> pl.Series:
    """Read at Polars' speed what is bare, or has only the column's own sign and thousands."""
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count() or unit == RUPIAH:
        return numbers
    bare = text.str.strip_prefix(unit) if unit in ("$", "£") else text.str.strip_suffix(unit)
    bare = bare.str.strip_chars()
    ungrouped = bare.str.replace_all(",", "", literal=True).cast(pl.Float64, strict=False)
    return ungrouped.zip_with(bare.str.contains(_GROUPED).fill_null(False), numbers)


def _number(cell: Any, rule: ColumnRule) -> float:
    if type(cell) is float or (type(cell) is int and abs(cell) < LARGEST_EXACT):
        return cell
    if cell is None:
        return BLANK
    if rule.blanks and level_key(cell) in rule.blanks:
        return BLANK
    quantity = parse_quantity(str(cell), rule.unit)
    if quantity is not None:
        if quantity.unit == "%" and rate_period(str(cell)) not in ("", rule.per):
            return UNREADABLE
        value = in_unit(quantity, rule.unit)
        return UNREADABLE if value is None else value
    key = level_key(cell)
    return BLANK if key in BLANKS else _FLAGS.get(key, UNREADABLE)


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


def unit_shown(bare: Floats) -> Unit | None:
    """Return the unit that a column of shares, such as of credit drawn, is plainly in."""
    sizes = bare[np.isfinite(bare) & (bare > 0)]
    if len(sizes) < _MIN_VALUES or len(np.unique(sizes[:1000])) < _MIN_VALUES:
        return None
    large = np.mean(sizes > MAX_USUAL_FRACTION)
    return "percent" if large >= _MIN_AGREEMENT else "fraction" if large < 0.01 else None


def are_percent_rates(rates: Floats) -> Array:
    """Tell which bare interest rates are percentages."""
    return rates >= _MIN_PERCENT_RATE


def are_percent_shares(shares: Floats, shown: Unit | None) -> Array | bool:
    """Tell which bare shares are percentages, in a column that has ``shown`` a unit or none."""
    return shown == "percent" or shares > (_MAX_FRACTION if shown else MAX_USUAL_FRACTION)


def doubtful_shares(shares: Floats, shown: Unit | None, rule: ColumnRule, rates: Floats) -> Array:
    """Mark the bare shares that could be in either unit, and whose loan suggests the other one.

    ``rates`` are the loans' interest rates where those are bare numbers, and NaN elsewhere.
    """
    known = np.isfinite(rates) & (rates > 0)
    percent_rate = are_percent_rates(rates)
    expected = np.where(known, percent_rate, rule.bare_percent | (shares > MAX_USUAL_FRACTION))
    either = (shares > 0) & (shares <= _MAX_FRACTION)
    percent = are_percent_shares(shares, shown)
    fine = has_more_decimals(np.where(shares < 1e6, np.maximum(shares, 0), 0), _PERCENT_DECIMALS)
    doubtful = either & (expected != percent) & (percent | ~fine)
    if shown is None:
        return doubtful
    # The column has settled it, except for a loan that is written unlike the rest of its file.
    doubtful &= known & (percent_rate != (2 * percent_rate.sum() > known.sum()))
    return doubtful | (either & percent & fine & ~fine[shares > _MAX_FRACTION].any())


def has_more_decimals(values: Any, decimals: int) -> Any:
    """Test a finite number, or an array of them."""
    scaled = values * 10.0**decimals
    return abs(scaled - np.floor(scaled + 0.5)) > ROUNDING_ERROR


def _shifted(values: Floats, factor: float) -> Floats:
    """Move the decimal point, so that 11.22 becomes the very float that 0.1122 is."""
    with np.errstate(over="ignore"):
        return (values * factor).round(12)

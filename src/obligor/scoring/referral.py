"""The typed values for which a loan is referred, because its score cannot be trusted.

The limits are saved with the model, so that Python, SQL and ONNX refer the same loans.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field

from obligor.base.arrays import Array, Floats
from obligor.base.cells import cells_of, columns_of
from obligor.base.record import Record
from obligor.reading.values.number_columns import MAX_USUAL_FRACTION, has_more_decimals
from obligor.stats.samples import fixed_sample

# The largest share of the training tape's loans that one limit may refer, and that all of them may.
MAX_SHARE_EACH, MAX_SHARE = 0.001, 0.003
_MAX_DECIMALS = 3
_SAMPLE_SIZE = 200_000
# A column whose values go beyond this is an amount, which may come in thousands.
_MAX_PERCENTAGE = 500
# Fewer training loans than this do not show what a blank means.
_MIN_BLANKS = 50
# A term this many times longer or shorter than any on the tape is another product.
_TERM_RATIO = 1.1


class WrongUnit(Record):
    """Absolute values strictly between ``low`` and ``high``: rare, but ordinary in another unit.

    With ``decimals``, only values that have more than so many count, as 0.1825 does among 18.25s.
    """

    low: float = 0
    high: float
    decimals: int | None = Field(None, ge=0, le=_MAX_DECIMALS)

    def holds(self, values: Any) -> Any:
        """Test a number or an array of them."""
        inside = (abs(values) > self.low) & (abs(values) < self.high)
        if self.decimals is None or inside is False:
            return inside
        return inside & has_more_decimals(np.where(inside, values, 0), self.decimals)


class NumberLimits(Record):
    """A number is referred if it is under ``low``, over ``high`` or in a wrong unit.

    A special code never is.
    """

    low: float
    high: float
    wrong_units: tuple[WrongUnit, ...] = ()
    codes: tuple[float, ...] = ()

    def refers(self, values: Any) -> Any:
        """Test a number or an array of them."""
        found = (values < self.low) | (values > self.high)
        for wrong in self.wrong_units:
            found = found | wrong.holds(values)
        for code in self.codes:
            found = found & (values != code)
        return found


class Referral(Record):
    """The limits of each numeric input, and what a loan must have filled.

    That is ``min_filled`` of its inputs, and the ``required`` ones, which were hardly ever blank.
    """

    limits: dict[str, NumberLimits]
    min_filled: int
    required: tuple[str, ...] = ()


def filled_counts(inputs: pl.DataFrame) -> Array:
    """Count each loan's inputs that are not blank."""
    counts = np.full(inputs.height, inputs.width)
    for column in columns_of(inputs).values():
        if column.has_nulls():
            counts -= column.is_null().to_numpy()
    return counts


def far_limits(values: Floats) -> tuple[float, float]:
    """Return the values beyond which a number is far outside the range of ``values``."""
    low, high = float(values.min()), float(values.max())
    span = (high - low) or max(abs(high), 1)
    sizes = np.abs(values[values != 0])
    # An amount that was never negative, or never near zero, is far out as soon as it is.
    below = max(low - span, low / 3) if low >= 0 else low - span
    # A few extreme values must not stretch the range over every mistake.
    return below, min(high + span, 10 * float(np.quantile(sizes if len(sizes) else [1], 0.99)))


def fit_referral(
    inputs: pl.DataFrame,
    codes: Mapping[str, tuple[float, ...]],
    blanks: Mapping[str, int],
    term: str | None,
) -> Referral:
    """Set limits that together refer at most ``MAX_SHARE`` of these loans.

    ``codes`` names the numbers, each with its special codes, and ``blanks`` counts those that the
    model was fitted on. Hardly any data is tested first, then the wrong units, the extreme values
    among these loans and the rare blanks, each while the share allows it. A blank that the model
    never saw is referred whatever the share.
    """
    if inputs.height > _SAMPLE_SIZE:
        inputs = inputs[fixed_sample(inputs.height, _SAMPLE_SIZE)]
    referred = np.zeros(inputs.height, bool)

    def admit(marked: Array) -> bool:
        within = np.count_nonzero(referred | marked) <= MAX_SHARE * inputs.height
        referred[marked & within] = True
        return bool(within)

    filled = filled_counts(inputs)
    min_filled = 0
    if inputs.width:
        rarest = int(np.quantile(filled, MAX_SHARE_EACH, method="lower"))
        wanted = max(1, min(rarest, int(np.ceil(np.median(filled) / 2))))
        min_filled = wanted if admit(filled < wanted) else 0

    def values_of(name: str) -> Floats:
        values = cells_of(inputs, name).cast(pl.Float64).to_numpy()
        return np.where(np.isin(values, codes[name]), np.nan, values)

    wrong_units = {}
    for name in codes:
        values = values_of(name)
        candidates = _wrong_units(values, int(MAX_SHARE_EACH * inputs.height))
        wrong_units[name] = tuple(wrong for wrong in candidates if admit(wrong.holds(values)))
    limits = {}
    for name, wrong in wrong_units.items():
        values = values_of(name)
        if len(known := values[np.isfinite(values)]):
            low, high = far_limits(known)
            high = high if admit(values > high) else float(known.max())
            if name == term:
                low = max(low, float(known.min()) / _TERM_RATIO)
                high = min(high, float(known.max()) * _TERM_RATIO)
            limits[name] = NumberLimits(low=low, high=high, wrong_units=wrong, codes=codes[name])
    required = tuple(
        name
        for name in sorted(blanks, key=blanks.__getitem__)
        if not blanks[name]
        or (blanks[name] < _MIN_BLANKS and admit(cells_of(inputs, name).is_null().to_numpy()))
    )
    return Referral(limits=limits, min_filled=min_filled, required=required)


def _wrong_units(values: Floats, allowed: int) -> Iterator[WrongUnit]:
    """Yield where a column's values would lie in another unit, if at most ``allowed`` do lie."""
    sizes = np.sort(np.abs(values[np.isfinite(values) & (values != 0)]))
    if len(sizes) <= allowed:
        return
    median, ninth, top = np.quantile(sizes, [0.5, 0.9, 0.99])
    largest = min(sizes[-1], 2 * top)
    factor = 100 if largest <= _MAX_PERCENTAGE else 1000
    decimals = next(
        (n for n in range(_MAX_DECIMALS + 1) if not has_more_decimals(sizes, n).any()), None
    )
    # Fractions for percentages, or thousands for an amount.
    reach = 1.01 * (largest if factor == 100 else min(largest, 2 * ninth)) / factor
    rare = min(reach, sizes[allowed], 1 if decimals == 0 and factor == 100 else np.inf)
    # A limit must catch most such mistakes. Balances, unlike incomes, are often truly small.
    if median > 1 and (rare * factor >= median if factor == 100 else rare == reach):
        yield WrongUnit(high=rare)
    if median > MAX_USUAL_FRACTION:
        if decimals is not None and factor == 100 and rare < reach:
            yield WrongUnit(high=min(reach, MAX_USUAL_FRACTION), decimals=decimals)
    elif decimals != 0:
        # Percentages for fractions.
        low = max(2 * top, sizes[max(0, np.searchsorted(sizes, 100 * largest) - allowed - 1)])
        if low <= 100 * median:
            yield WrongUnit(low=low, high=101 * largest)

"""What the training loans looked like, so that new ones can be compared with them.

A profile holds ranges, levels and counts by bin, and no row of the tape.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from obligor.base.arrays import Array, Floats
from obligor.base.cells import cells_of, commonest, floats
from obligor.base.record import Record
from obligor.predictors.protocol import Predictor
from obligor.reading.values.cells import each_cell
from obligor.reading.values.number_columns import MAX_USUAL_FRACTION
from obligor.scoring.referral import (
    MAX_SHARE_EACH,
    NumberLimits,
    Referral,
    WrongUnit,
    far_limits,
    fit_referral,
)
from obligor.stats.bands import BLANK, OTHER, bin_positions, cut_labels, cut_points
from obligor.stats.odds import expit
from obligor.stats.rates import effective_count, weights_or_ones
from obligor.stats.samples import fixed_sample

UNSEEN = "(unseen)"

LEVEL_BINS, _NUMBER_BINS = 20, 10
# With more levels than this, new ones are ordinary: they are neither listed nor warned of.
MAX_LEVELS = 2_000
_MIN_LEVEL_SHARE = 0.002
# With more of its loans in new levels, a category changes with time, as campaigns do.
_MAX_NEW_SHARE = 0.1
# One odd loan copied many times is no change of unit.
_MIN_DISTINCT, _PROBE_ROWS = 5, 5_000
_SCORES_SAMPLED, _FEW_OUTPUTS = 500, 0.5


class _Column(Record):
    """``counts`` are the training loans in each bin, the blanks' being the last."""

    counts: tuple[float, ...] = ()

    @property
    def labels(self) -> list[str]:
        """The names of the drift bins."""
        return ["filled", BLANK]

    def bins(self, column: pl.Series) -> Array:
        """Number each loan's drift bin."""
        return column.is_null().to_numpy().astype(np.int64)

    @property
    def filled_share(self) -> float:
        """The share of the training loans that had a value."""
        return 1 - self.counts[-1] / sum(self.counts)

    def unlike_training(self, column: pl.Series) -> Array:
        """Mark the filled values that are far outside the range, or new levels."""
        return np.zeros(len(column), bool)

    @model_validator(mode="after")
    def _check_counts(self) -> Self:
        if self.counts and (len(self.counts) != len(self.labels) or min(self.counts) < 0):
            raise ValueError("a column's counts do not match its bins")
        return self


class TextProfile(_Column):
    """Free text, or a column that was always blank: only whether it is filled."""

    kind: Literal["text"] = "text"


class NumberProfile(_Column):
    """A number's training range and frozen bins.

    A value is *far outside* when it lies beyond ``far_below`` or ``far_above``. Its size is
    *unusual* when it is not zero and lies beyond ``small`` or ``large``: no cause for alarm in one
    loan, but a change of unit when most loans are so.
    """

    kind: Literal["number"] = "number"
    low: float
    high: float
    far_below: float
    far_above: float
    small: float
    large: float
    cuts: tuple[float, ...]
    codes: tuple[float, ...] = ()

    @property
    def labels(self) -> list[str]:
        usual = cut_labels(self.cuts, self.low, self.high)
        codes = [f"code {code:g}" for code in self.codes]
        return ["far below", *usual, "far above", *codes, BLANK]

    def bins(self, column: pl.Series) -> Array:
        values = floats(column)
        bins = bin_positions(self.cuts, values) + 1
        bins[values < self.far_below] = 0
        bins[values > self.far_above] = len(self.cuts) + 2
        for position, code in enumerate(self.codes):
            bins[values == code] = len(self.cuts) + 3 + position
        bins[np.isnan(values)] = len(self.cuts) + 3 + len(self.codes)
        return bins

    @cached_property
    def far(self) -> NumberLimits:
        """The limits of what is far outside."""
        return NumberLimits(low=self.far_below, high=self.far_above, codes=self.codes)

    def unlike_training(self, column: pl.Series) -> Array:
        return self.far.refers(floats(column))

    def is_ordinary(self, value: float) -> bool:
        """Tell whether a value is in the training range, and of a usual size."""
        return self.low <= value <= self.high and self.small <= abs(value) <= self.large

    def count_in_other_unit(self, column: pl.Series) -> int:
        """Count the values that are far outside, or whose size suggests another unit."""
        values = floats(column)
        size = np.abs(values)
        unusual = ((size > 0) & (size < self.small)) | (size > self.large)
        for code in self.codes:
            unusual &= values != code
        varied = any(
            len(np.unique(values[:rows][unusual[:rows]])) >= _MIN_DISTINCT
            for rows in (_PROBE_ROWS, None)
        )
        far = self.far.refers(values)
        return int(np.count_nonzero(far | unusual if varied else far))

    def limits_from_bins(self) -> NumberLimits:
        """Set referral limits from the bins alone, which show less of the tails than the loans."""
        extreme = self.counts[len(self.cuts) + 2] > MAX_SHARE_EACH * sum(self.counts)
        fractions = min(self.high, 2 * self.cuts[-1]) / 100 if self.cuts else 0
        # In a column that stays well clear of zero, any value of a fraction's size is rare.
        rare = self.low >= 0 and 0 < fractions <= min(MAX_USUAL_FRACTION, self.cuts[0] / 20)
        wrong_units = (WrongUnit(high=fractions),) if rare else ()
        high = self.high if extreme else self.far_above
        return self.far.model_copy(update={"high": high, "wrong_units": wrong_units})


class CategoryProfile(_Column):
    """A category's levels, commonest first. It lists all that were seen if ``complete``.

    They are ``stable`` if later training loans had the levels of earlier ones.
    """

    kind: Literal["category"] = "category"
    levels: tuple[str, ...]
    complete: bool = True
    stable: bool = False

    @property
    def labels(self) -> list[str]:
        return [*self.levels[:LEVEL_BINS], OTHER, UNSEEN, BLANK]

    def bins(self, column: pl.Series) -> Array:
        other = min(len(self.levels), LEVEL_BINS)
        own: dict[str | None, int] = {None: other + 2}
        own |= {level: min(place, other) for place, level in enumerate(self.levels)}
        return each_cell(column, lambda level: own.get(level, other + self.complete)).astype(int)

    def unlike_training(self, column: pl.Series) -> Array:
        if not self.complete or set(column.unique(maintain_order=True)) <= self.known | {None}:
            return np.zeros(len(column), bool)
        return each_cell(column, lambda level: level is not None and level not in self.known) > 0

    @cached_property
    def known(self) -> frozenset[str]:
        return frozenset(self.levels)


ColumnProfile = Annotated[
    NumberProfile | CategoryProfile | TextProfile, Field(discriminator="kind")
]


class Profile(Record):
    """The training distribution of each model input, and of the default probability."""

    columns: dict[str, ColumnProfile]
    score: ColumnProfile
    referral: Referral | None = None

    @cached_property
    def referral_limits(self) -> Referral:
        """The saved limits, or for a file of format version 1 those that its bins give."""
        if self.referral is not None:
            return self.referral
        filled = sum(column.filled_share for column in self.columns.values())
        limits = {
            name: column.limits_from_bins() for name, column in _numbers(self.columns).items()
        }
        return Referral(limits=limits, min_filled=int(filled / 8) + (filled >= 1))


def _numbers(columns: Mapping[str, ColumnProfile]) -> dict[str, NumberProfile]:
    return {name: column for name, column in columns.items() if isinstance(column, NumberProfile)}


def fit_profile(
    inputs: pl.DataFrame,
    probability: Floats,
    special_codes: Mapping[str, tuple[float, ...]] | None = None,
    weights: Array | None = None,
    whole_tape: pl.DataFrame | None = None,
    dates: Array | None = None,
    blanks: Mapping[str, int] | None = None,
    term: str | None = None,
) -> Profile:
    """Describe the training loans' model inputs and probabilities.

    The referral limits come from the inputs of the ``whole_tape``, if given: its latest and open
    loans are the most like new ones. They use no outcome, and change no probability. ``blanks``
    counts those that the model was fitted on, in each column where only they show what one means.
    """
    codes = special_codes or {}
    columns = {
        name: profile_column(cells_of(inputs, name), codes.get(name, ()), weights)
        for name in inputs.columns
    }
    for name, column in columns.items():
        if isinstance(column, CategoryProfile) and column.complete:
            cells = cells_of(inputs, name)
            stable = _has_stable_levels(cells, dates) and (
                whole_tape is None
                or column.unlike_training(cells_of(whole_tape, name)).mean() <= _MAX_NEW_SHARE
            )
            columns[name] = column.model_copy(update={"stable": bool(stable)})
    numbers = {name: column.codes for name, column in _numbers(columns).items()}
    if blanks is None:
        blanks = {column.name: column.null_count() for column in inputs}
    blanks = {name: count for name, count in blanks.items() if columns[name].kind != "text"}
    return Profile(
        columns=columns,
        score=profile_column(pl.Series(probability), (), weights),
        referral=fit_referral(inputs if whole_tape is None else whole_tape, numbers, blanks, term),
    )


def _has_stable_levels(cells: pl.Series, dates: Array | None) -> bool:
    """Compare the later half of the loans with the earlier, or without dates two random halves."""
    order = np.random.default_rng(0).permutation(len(cells)) if dates is None else np.argsort(dates)
    earlier, later = (cells.gather(rows).drop_nulls() for rows in np.array_split(order, 2))
    known = later.is_in(earlier.unique().implode()).sum()
    return len(later) - known < _MAX_NEW_SHARE * len(later)


def reference_scores(predictor: Predictor, inputs: pl.DataFrame, out_of_fold: Floats) -> Floats:
    """Return the probabilities that new loans like the training loans should be expected to get.

    Those are the out-of-fold ones, since a flexible model overfits its own training loans. But
    a model with few outputs, such as a tree, has other outputs in every fold: it gives its own.
    """
    sample = predictor.log_odds(inputs[fixed_sample(inputs.height, _SCORES_SAMPLED)])
    few = len(np.unique(sample)) <= len(sample) * _FEW_OUTPUTS
    return expit(predictor.log_odds(inputs)) if few else out_of_fold


def profile_column(
    column: pl.Series, codes: tuple[float, ...] = (), weights: Array | None = None
) -> NumberProfile | CategoryProfile | TextProfile:
    """Describe one column. With weights, counts are scaled to the effective number of loans."""
    weight = weights_or_ones(weights, len(column))
    shape: NumberProfile | CategoryProfile | TextProfile = TextProfile()
    if column.dtype.is_numeric():
        values = column.cast(pl.Float64).to_numpy()
        amounts = np.isfinite(values) & ~np.isin(values, codes)
        if weight[amounts].any():
            shape = _number_profile(values[amounts], weight[amounts], codes)
    elif column.dtype != pl.String:
        totals = commonest(column, weight)
        complete = totals.height <= MAX_LEVELS
        common = totals.filter(pl.col("weight") >= _MIN_LEVEL_SHARE * weight.sum()).head(LEVEL_BINS)
        kept = (totals if complete else common)["level"]
        shape = CategoryProfile(levels=tuple(kept), complete=complete)
    mass = np.bincount(shape.bins(column), weight, len(shape.labels))
    counts = mass / mass.sum() * effective_count(weight)
    return type(shape).model_validate(shape.model_dump() | {"counts": counts.round(6).tolist()})


def _number_profile(values: Floats, weights: Floats, codes: tuple[float, ...]) -> NumberProfile:
    far_below, far_above = far_limits(values)
    sizes = np.abs(values[values != 0])
    tenth, median, ninth = np.quantile(sizes if len(sizes) else [1], [0.1, 0.5, 0.9])
    return NumberProfile(
        low=values.min(),
        high=values.max(),
        far_below=far_below,
        far_above=far_above,
        small=min(median / 10, tenth / 2),
        large=max(median * 10, ninth * 2),
        cuts=tuple(cut_points(values, _NUMBER_BINS, weights)),
        codes=codes,
    )

"""What the training loans looked like, so that new ones can be compared with them.

A profile holds ranges, levels and counts by bin, and no row of the tape.
"""

from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from obligor.base.arrays import Array, Floats
from obligor.base.cells import cells_of, commonest
from obligor.base.record import Record
from obligor.lending.bands import BLANK, OTHER, cut_points
from obligor.models.predictor import Predictor
from obligor.stats.odds import expit
from obligor.stats.rates import effective_count, weights_or_ones
from obligor.stats.samples import fixed_sample

UNSEEN = "(unseen)"
# With more levels than this, new ones are ordinary: they are neither listed nor warned of.
MOST_LEVELS = 2_000

_NUMBER_BINS, _LEVEL_BINS = 10, 20
_LEAST_SHARE = 0.002
_FEW_LOANS = 50
_SCORES_SAMPLED, _FEW_OUTPUTS = 500, 0.5
_SHOWN_CHARACTERS = 40
# One odd loan copied many times is no change of unit.
_LEAST_DISTINCT = 5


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

    def warning(self, value: Any) -> str | None:
        """Say how a value is unlike any in training, in words that follow the column's name."""
        return "is blank, as it never was in training" if self._is_new_blank(value) else None

    def suspects(self, column: pl.Series) -> Array:
        """Mark the loans for which ``warning`` has something to say."""
        return column.is_null().to_numpy() & self._is_new_blank(None)

    def _is_new_blank(self, value: Any) -> bool:
        return value is None and not self.counts[-1]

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
        edges = [f"{cut:.6g}" for cut in self.cuts]
        inner = [f"{low} to {high}" for low, high in pairwise(edges)]
        usual = [f"below {edges[0]}", *inner, f"{edges[-1]} and over"] if edges else ["any value"]
        codes = [f"code {code:g}" for code in self.codes]
        return ["far below", *usual, "far above", *codes, BLANK]

    def bins(self, column: pl.Series) -> Array:
        values = _floats(column)
        bins = np.searchsorted(self.cuts, values, side="right") + 1
        bins[values < self.far_below] = 0
        bins[values > self.far_above] = len(self.cuts) + 2
        for position, code in enumerate(self.codes):
            bins[values == code] = len(self.cuts) + 3 + position
        bins[np.isnan(values)] = len(self.cuts) + 3 + len(self.codes)
        return bins

    def warning(self, value: Any) -> str | None:
        if value is None:
            return super().warning(value)
        if self.far_below <= value <= self.far_above or value in self.codes:
            return None
        usual = f"{self.low:.10g} to {min(self.high, self.far_above):.10g}"
        return f"is {value:.10g}, far outside the training range of {usual}"

    def suspects(self, column: pl.Series) -> Array:
        far = self._far(_floats(column))
        return far | super().suspects(column) if column.null_count() else far

    def misfits(self, column: pl.Series) -> int:
        """Count the values that are far outside, or whose size suggests another unit."""
        values = _floats(column)
        size = np.abs(values)
        unusual = self._uncoded(values, ((size > 0) & (size < self.small)) | (size > self.large))
        varied = len(np.unique(values[unusual])) >= _LEAST_DISTINCT
        return int(np.count_nonzero(self._far(values) | (unusual & varied)))

    def _far(self, values: Floats) -> Array:
        return self._uncoded(values, (values < self.far_below) | (values > self.far_above))

    def _uncoded(self, values: Floats, marked: Array) -> Array:
        return marked & ~np.isin(values, self.codes) if self.codes else marked


class CategoryProfile(_Column):
    """A category's levels, commonest first. It lists all that were seen if ``complete``."""

    kind: Literal["category"] = "category"
    levels: tuple[str, ...]
    complete: bool = True

    @property
    def labels(self) -> list[str]:
        return [*self.levels[:_LEVEL_BINS], OTHER, UNSEEN, BLANK]

    def bins(self, column: pl.Series) -> Array:
        other = min(len(self.levels), _LEVEL_BINS)
        known = column.cast(self._enum, strict=False).to_physical().cast(pl.Int64)
        bins = known.clip(upper_bound=other).fill_null(other + self.complete).to_numpy()
        return np.where(column.is_null().to_numpy(), other + 2, bins)

    def warning(self, value: Any) -> str | None:
        if value is None:
            return super().warning(value)
        if not self.complete or value in self._known:
            return None
        return f"is {value[:_SHOWN_CHARACTERS]!r}, which training never saw"

    def suspects(self, column: pl.Series) -> Array:
        unknown = column.cast(self._enum, strict=False).is_null() & column.is_not_null()
        return (unknown.to_numpy() & self.complete) | super().suspects(column)

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.levels)

    @cached_property
    def _enum(self) -> pl.Enum:
        return pl.Enum(self.levels)


ColumnProfile = Annotated[
    NumberProfile | CategoryProfile | TextProfile, Field(discriminator="kind")
]


class Profile(Record):
    """The training distribution of each model input, and of the default probability."""

    columns: dict[str, ColumnProfile]
    score: ColumnProfile

    def row_warnings(self, inputs: pl.DataFrame) -> pl.Series:
        """Name each loan's values that training never met, or give null if there are none."""
        if inputs.height <= _FEW_LOANS:
            names = inputs.columns
            texts = [self._warnings(dict(zip(names, row, strict=True))) for row in inputs.rows()]
            return pl.Series("warnings", texts, pl.String)
        found: dict[int, str] = {}
        for name, profile in self.columns.items():
            column = cells_of(inputs, name)
            rows = np.flatnonzero(profile.suspects(column))
            values = column.gather(rows).to_list() if len(rows) else []
            worded = {value: f"{name} {profile.warning(value)}" for value in set(values)}
            for row, value in zip(rows.tolist(), values, strict=True):
                found[row] = f"{found[row]}; {worded[value]}" if row in found else worded[value]
        warnings = pl.Series("warnings", dtype=pl.String).clear(inputs.height)
        return warnings.scatter(list(found), list(found.values())) if found else warnings

    def _warnings(self, loan: dict[str, Any]) -> str | None:
        found = [
            f"{name} {warning}"
            for name, profile in self.columns.items()
            if (warning := profile.warning(loan[name]))
        ]
        return "; ".join(found) or None

    def far_outside(self, inputs: pl.DataFrame) -> dict[str, int]:
        """Count, for each number that has any, the values that look to be in another unit.

        Ordinary loans give a few. When most of a column is counted, its unit has changed.
        """
        counts = {
            name: profile.misfits(cells_of(inputs, name))
            for name, profile in self.columns.items()
            if isinstance(profile, NumberProfile)
        }
        return {name: count for name, count in counts.items() if count}


def fit_profile(
    inputs: pl.DataFrame,
    probability: Floats,
    special_codes: Mapping[str, tuple[float, ...]] | None = None,
    weights: Array | None = None,
) -> Profile:
    """Describe the training loans' model inputs and probabilities."""
    codes = special_codes or {}
    return Profile(
        columns={
            name: profile_column(cells_of(inputs, name), codes.get(name, ()), weights)
            for name in inputs.columns
        },
        score=profile_column(pl.Series(probability), (), weights),
    )


def reference_scores(predictor: Predictor, inputs: pl.DataFrame, out_of_fold: Floats) -> Floats:
    """Return the probabilities that new loans like the training loans should be expected to get.

    Those are the out-of-fold ones, since a flexible model flatters its own training loans. But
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
        values = _floats(column)
        amounts = np.isfinite(values) & ~np.isin(values, codes)
        if weight[amounts].any():
            shape = _number_profile(values[amounts], weight[amounts], codes)
    elif column.dtype != pl.String:
        totals = commonest(column, weight)
        complete = totals.height <= MOST_LEVELS
        common = totals.filter(pl.col("weight") >= _LEAST_SHARE * weight.sum()).head(_LEVEL_BINS)
        kept = (totals if complete else common)["level"]
        shape = CategoryProfile(levels=tuple(kept), complete=complete)
    mass = np.bincount(shape.bins(column), weight, len(shape.labels))
    counts = mass / mass.sum() * effective_count(weight)
    return type(shape).model_validate(shape.model_dump() | {"counts": counts.round(6).tolist()})


def _number_profile(values: Floats, weights: Floats, codes: tuple[float, ...]) -> NumberProfile:
    low, high = float(values.min()), float(values.max())
    span = (high - low) or max(abs(high), 1)
    sizes = np.abs(values[values != 0])
    tenth, median, ninth, top = np.quantile(sizes if len(sizes) else [1], [0.1, 0.5, 0.9, 0.99])
    return NumberProfile(
        low=low,
        high=high,
        # An amount that was never negative, or never near zero, is far out as soon as it is.
        far_below=max(low - span, low / 3) if low >= 0 else low - span,
        # A few wild values in training must not stretch the range over every mistake.
        far_above=min(high + span, 10 * top),
        small=min(median / 10, tenth / 2),
        large=max(median * 10, ninth * 2),
        cuts=tuple(cut_points(values, _NUMBER_BINS, weights)),
        codes=codes,
    )


def _floats(column: pl.Series) -> Floats:
    return np.asarray(column.to_numpy(), np.float64)

"""Describing the training loans, for the profile that a model is saved with."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import cells_of, commonest
from obligor.predictors.protocol import Predictor
from obligor.scoring.profile import LEVEL_BINS, CategoryProfile, NumberProfile, Profile, TextProfile
from obligor.stats.bands import cut_points
from obligor.stats.odds import expit
from obligor.stats.rates import effective_count, weights_or_ones
from obligor.stats.samples import fixed_sample

# With more levels than this, new ones are ordinary: they are neither listed nor warned of.
MOST_LEVELS = 2_000
_LEAST_SHARE = 0.002
_SCORES_SAMPLED, _FEW_OUTPUTS = 500, 0.5
_NUMBER_BINS = 10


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
        values = column.cast(pl.Float64).to_numpy()
        amounts = np.isfinite(values) & ~np.isin(values, codes)
        if weight[amounts].any():
            shape = _number_profile(values[amounts], weight[amounts], codes)
    elif column.dtype != pl.String:
        totals = commonest(column, weight)
        complete = totals.height <= MOST_LEVELS
        common = totals.filter(pl.col("weight") >= _LEAST_SHARE * weight.sum()).head(LEVEL_BINS)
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

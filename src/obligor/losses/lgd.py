"""Loss given default: one figure, or a model if that does better on held-out defaults."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.dataset import Dataset
from obligor.base.record import Record
from obligor.features.values import Lookup, Number
from obligor.losses.defaults import MAX_SHARE, Defaults
from obligor.predictors.log_odds_sum import LogOddsSum, Term
from obligor.stats.bands import quantile_bands
from obligor.stats.odds import expit, logit
from obligor.stats.rates import weights_or_ones
from obligor.stats.samples import fixed_sample
from obligor.stats.splits import stratified_folds

_MIN_DEFAULTS, _MIN_TO_MODEL, _MAX_TO_MODEL = 10, 200, 20_000
# Recoveries still to come fall as exp(-(months / scale) ** shape).
_RECOVERY_CURVES = tuple(product((1.5, 2, 3, 4, 6, 8, 10, 12, 15, 18, 24, 30, 36), (1, 2, 4)))
_MAX_UNSEEN_RECOVERY, _RECOVERY_Z = 0.3, 2.5
_BANDS, _MAX_LEVELS, _MAX_TERMS, _FOLDS = 6, 12, 5, 5
# In defaults: the credibility of a band, and the chi-square beyond chance that a term needs.
_BAND_PRIOR, _MIN_GAIN, _MODEL_Z = 10.0, 12.0, 2.0


class LossGivenDefault(Record):
    """The share of its exposure that a default loses in the end.

    Attributes
    ----------
    mean, standard_error, spread
        Weighted by exposure. ``spread`` is the standard deviation between defaults.
    source, defaults
        Where the losses came from, in words, and their number. With None it is an assumption.
    so_far
        The mean as the tape shows it, before the recoveries still to come.
    model, scale, gain
        A loan's own figure is ``scale`` times the logistic of ``model``. ``gain`` is the share of
        the squared error that a model saved on held-out defaults, even if it is not used.
    """

    mean: float
    standard_error: float = 0.0
    spread: float = 0.0
    source: str | None = None
    defaults: int = 0
    so_far: float | None = None
    model: LogOddsSum | None = None
    scale: float = 1.0
    gain: float | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return () if self.model is None else self.model.columns

    def of(self, table: pl.DataFrame) -> Floats:
        """Return each loan's figure, or the mean if the table lacks one of the model's columns."""
        if self.model is None or not set(self.columns) <= set(table.columns):
            return np.full(table.height, self.mean)
        return self.scale * expit(self.model.log_odds(table))


def final_losses(defaults: Defaults) -> tuple[Floats, float]:
    """Return each loss net of the recoveries still to come, and the total's standard error.

    The loss is regressed on the time since default. Its limit is what recent defaults will reach.
    """
    known = np.isfinite(defaults.loss) & (defaults.exposure > 0)
    if known.sum() < _MIN_DEFAULTS:
        return defaults.loss, 0.0
    weights = (weights_or_ones(defaults.loans.sample_weights, len(known)) * defaults.exposure)[
        known
    ]
    share = np.clip(defaults.loss[known] / defaults.exposure[known], -1, MAX_SHARE)
    since, months = defaults.months_since[known], np.nan_to_num(defaults.months_since, nan=1e3)
    excess = share - np.average(share, weights=weights)
    error, to_come, best = np.linalg.norm(weights * excess), np.zeros(len(known)), 0.0
    oldest = 0 if np.isnan(since).all() else np.nanquantile(since, 0.95)
    for scale, shape in _RECOVERY_CURVES:
        if np.exp(-((oldest / scale) ** shape)) > _MAX_UNSEEN_RECOVERY:
            continue
        unrecovered = np.exp(-((months / scale) ** shape))
        mean = np.average(unrecovered[known], weights=weights)
        centred = unrecovered[known] - mean
        variance = weights @ centred**2
        if variance <= 1e-6 * weights.sum():
            continue
        slope = weights @ (centred * excess) / variance
        residual = weights * (excess - slope * centred)
        clear = abs(slope) > _RECOVERY_Z * np.linalg.norm(residual * centred) / variance
        if clear and slope**2 * variance > best:
            best, to_come = slope**2 * variance, slope * unrecovered
            error = np.linalg.norm(residual * (1 - mean * centred * weights.sum() / variance))
    return defaults.loss - to_come * defaults.exposure, float(error)


def fit_lgd(
    defaults: Defaults, features: Sequence[str], assumed: float, seed: int = 0
) -> LossGivenDefault:
    """Measure the loss on past defaults, or take the ``assumed`` figure if there are too few."""
    loss, error = final_losses(defaults)
    rows = np.flatnonzero(np.isfinite(loss) & (defaults.exposure > 0))
    if len(rows) < _MIN_DEFAULTS:
        return LossGivenDefault(mean=assumed)
    loans, exposure = defaults.loans.take(rows), defaults.exposure[rows]
    weights = weights_or_ones(loans.sample_weights, len(rows)) * exposure
    rules = loans.tape.rules.columns
    usable = [
        name
        for name in features
        if rules[name].kind in ("number", "category") and not rules[name].is_age
    ]
    found = lgd_of(Dataset(loans.table.select(usable), loss[rows] / exposure, weights), seed)
    return found.model_copy(
        update={
            "standard_error": float(error / weights.sum()),
            "source": defaults.source,
            "so_far": float(np.average(defaults.loss[rows] / exposure, weights=weights)),
        }
    )


def lgd_of(rows: Dataset, seed: int = 0) -> LossGivenDefault:
    """Fit defaults whose outcomes are shares lost, and whose weights are exposures."""
    mean = max(rows.rate, 0.0)
    rows = replace(rows, outcomes=np.clip(rows.outcomes, -1, MAX_SHARE))
    spread = np.sqrt(np.average((rows.outcomes - rows.rate) ** 2, weights=rows.weights))
    single = LossGivenDefault(mean=mean, spread=spread, defaults=len(rows))
    if len(rows) < _MIN_TO_MODEL or not rows.inputs.width or not 0.01 < rows.rate < 0.99:
        return single
    rows = rows.take(fixed_sample(len(rows), _MAX_TO_MODEL))
    model = _fractional_logit(rows)
    if not model.terms:
        return single
    errors = np.zeros((2, len(rows)))
    for train, test in stratified_folds(np.zeros(len(rows), np.int8), _FOLDS, seed=seed):
        fitted, held_out = rows.take(train), rows.take(test)
        guesses = fitted.rate, expit(_fractional_logit(fitted).log_odds(held_out.inputs))
        errors[:, test] = [held_out.row_weights * (held_out.outcomes - g) ** 2 for g in guesses]
    saved = errors[0] - errors[1]
    single = single.model_copy(update={"gain": float(saved.sum() / errors[0].sum())})
    if saved.mean() <= _MODEL_Z * saved.std() / np.sqrt(len(saved)):
        return single
    scale = mean / np.average(expit(model.log_odds(rows.inputs)), weights=rows.weights)
    return single.model_copy(update={"model": model, "scale": float(scale)})


def _fractional_logit(rows: Dataset) -> LogOddsSum:
    """Add, one Newton step at a time, the column whose bands best explain what is left."""
    weights = rows.row_weights * rows.row_weights.sum() / np.square(rows.row_weights).sum()
    bands = {column.name: _bands(column) for column in rows.inputs}
    model = LogOddsSum(intercept=float(logit(rows.rate)))
    for _ in range(_MAX_TERMS):
        fitted = expit(model.log_odds(rows.inputs))
        residual, variance = weights * (rows.outcomes - fitted), fitted * (1 - fitted)
        noise = max(residual @ (rows.outcomes - fitted) / weights.sum(), 1e-9)
        gains = {}
        for name, band in bands.items():
            squares = np.bincount(band, residual) ** 2 / (np.bincount(band, weights) + _BAND_PRIOR)
            gains[name] = squares.sum() / noise - 1.5 * np.count_nonzero(squares)
        name = max(gains, key=gains.__getitem__)
        if gains[name] < _MIN_GAIN:
            break
        hessian = np.bincount(bands[name], weights * variance) + _BAND_PRIOR * variance.mean()
        steps = np.clip(np.bincount(bands[name], residual) / hessian, -2, 2)
        term = _term(rows.inputs.get_column(name), bands[name], steps)
        model = LogOddsSum(intercept=model.intercept, terms=(*model.terms, term))
    return model


def _bands(column: pl.Series) -> Array:
    """Number the quantile bands or the commonest levels from 1. Blanks and rare levels are 0."""
    if column.dtype.is_numeric():
        values = column.cast(pl.Float64).to_numpy()
        bands, known = np.zeros(len(values), np.int64), ~np.isnan(values)
        if known.any():
            bands[known] = 1 + quantile_bands(values[known], _BANDS)
        return bands
    levels = column.cast(pl.String).alias("level")
    counts = levels.drop_nulls().value_counts().sort("count", "level", descending=True)
    codes = {level: code for code, level in enumerate(counts["level"][:_MAX_LEVELS], 1)}
    return levels.replace_strict(codes, default=0, return_dtype=pl.Int64).to_numpy()


def _term(column: pl.Series, bands: Array, steps: Floats) -> Term:
    filled = np.unique(bands[bands > 0])
    members = [column.filter(bands == band) for band in filled]
    if column.dtype.is_numeric():
        medians = tuple(float(np.median(each.to_numpy())) for each in members)
        value = Number(column=column.name)
        return Term(
            value=value, shape="lines", knots=medians, heights=tuple(steps[filled]), blank=steps[0]
        )
    levels = {str(each[0]): step for each, step in zip(members, steps[filled], strict=True)}
    lookup = Lookup(column=column.name, levels=levels, blank=steps[0], unseen=steps[0])
    return Term(value=lookup, shape="lines", knots=(-2, 2), heights=(-2, 2), blank=0)

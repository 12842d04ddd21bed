"""Choosing, on the training folds, the few summaries of related tables that add something."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError
from obligor.base.progress import notice, stage
from obligor.base.settings import TrainingSettings
from obligor.checks.audit import Audit
from obligor.checks.related import choice_findings
from obligor.loans.book import LoanBook
from obligor.reading.columns import match_names
from obligor.stats.bands import quantile_bands
from obligor.stats.odds import expit
from obligor.stats.rates import weights_or_ones
from obligor.stats.samples import fixed_sample
from obligor.stats.splits import Fold

MAX_SUMMARIES = 20
_MAX_LOANS = 60_000
_BANDS, _MAX_LEVELS = 8, 30
# Each band's effect is shrunk by this much Hessian, and only part of it is taken in a step.
_RIDGE, _LEARNING_RATE = 20.0, 0.35
# The held-out log-likelihood that a new summary must add: in all, and for each loan.
_MIN_GAIN, _MIN_GAIN_PER_LOAN = 3.0, 1e-4
_MAX_STEPS = 120


def choose_summaries(
    train: LoanBook, audit: Audit, folds: Sequence[Fold], settings: TrainingSettings
) -> Audit:
    """Return the audit with only the summaries that earn their place, or that the user names."""
    summaries = train.tape.related.summaries
    named = match_names([*settings.keep, *settings.monotone, *settings.bins], audit.features)
    candidates = [
        name
        for name in audit.features
        if name in summaries and not summaries[name].joined and name not in named.values()
    ]
    if not candidates:
        return audit
    with stage("Choosing summaries"):
        fold_of = np.full(len(train), len(folds))
        for number, fold in reversed(list(enumerate(folds))):
            fold_of[fold.test] = number
        rows = fixed_sample(len(train), _MAX_LOANS)
        sample = train.take(rows)
        inputs = sample.inputs(audit.features)
        bands = {column.name: _bands(column) for column in inputs if column.dtype != pl.String}
        weights = weights_or_ones(sample.weights, len(sample))
        chosen = forward_selection(
            bands, candidates, sample.defaulted, weights / weights.mean(), fold_of[rows]
        )
    unused = [name for name in candidates if name not in chosen]
    features = [name for name in audit.features if name not in unused]
    if not features:
        raise InputError("No summary predicts default, and the tape has no other usable column.")
    findings = choice_findings(train.tape, len(candidates), chosen)
    notice(findings[0].evidence)
    return replace(
        audit,
        features=features,
        findings=[*(each for each in audit.findings if each.column not in unused), *findings],
        strong=[name for name in audit.strong if name not in unused],
        special_codes={n: codes for n, codes in audit.special_codes.items() if n not in unused},
    )


def forward_selection(
    bands: dict[str, Array], candidates: list[str], outcomes: Array, weights: Floats, fold_of: Array
) -> list[str]:
    """Return the candidates that boosting on banded columns takes up, in order.

    Each step fits every column's bands to the residuals of all folds but one, and measures the
    log-likelihood gained on that fold. The other columns are fitted first, so that a candidate
    is credited only with what it adds to them.
    """
    rate = np.average(outcomes, weights=weights)
    log_odds = np.full(len(outcomes), np.log(rate / (1 - rate)))
    width, folds = _MAX_LEVELS + 2, int(fold_of.max()) + 1
    cells = {name: fold_of * width + own for name, own in bands.items()}
    min_gain = max(_MIN_GAIN, _MIN_GAIN_PER_LOAN * len(outcomes))

    def residuals() -> tuple[Floats, Floats]:
        probability = expit(log_odds)
        return weights * (outcomes - probability), weights * probability * (1 - probability)

    def fit(name: str, sums: tuple[Floats, Floats]) -> tuple[float, Floats]:
        gradient, hessian = (
            np.bincount(cells[name], each, folds * width).reshape(folds, width) for each in sums
        )
        held_out = (gradient.sum(0) - gradient) / (hessian.sum(0) - hessian + _RIDGE)
        gain = np.sum(gradient * held_out - hessian * held_out**2 / 2)
        return float(gain), gradient.sum(0) / (hessian.sum(0) + _RIDGE)

    for name in 3 * [name for name in bands if name not in candidates]:
        gain, effects = fit(name, residuals())
        log_odds += (gain > 0) * _LEARNING_RATE * effects[bands[name]]
    chosen: list[str] = []
    for _ in range(_MAX_STEPS):
        sums = residuals()
        fits = {name: fit(name, sums) for name in bands}
        best = max(fits, key=lambda name: fits[name][0])
        if fits[best][0] < min_gain or len(chosen) == MAX_SUMMARIES:
            break
        log_odds += _LEARNING_RATE * fits[best][1][bands[best]]
        if best in candidates and best not in chosen:
            chosen.append(best)
    return chosen


def _bands(column: pl.Series) -> Array:
    """Number a column's quantile bands or its commonest levels."""
    if column.dtype.is_numeric():
        return quantile_bands(column.cast(pl.Float64).to_numpy(), _BANDS)
    text = column.alias("").cast(pl.String).fill_null("").to_numpy()
    _, level, counts = np.unique(text, return_inverse=True, return_counts=True)
    rank = np.argsort(np.argsort(-counts, kind="stable"))
    return np.minimum(rank, _MAX_LEVELS)[level]

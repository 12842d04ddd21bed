"""Sampling, weighting and splitting the loans that an additive model is fitted on."""

from dataclasses import replace

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from obligor.base.arrays import Array, Floats
from obligor.base.dataset import Dataset
from obligor.features.weights import as_loan_counts
from obligor.stats.metrics import log_loss
from obligor.stats.odds import logit
from obligor.stats.splits import Fold, stratified_folds


def base_log_odds(loans: Dataset) -> float:
    """Return the log-odds of the default rate."""
    return float(logit(loans.rate))


def minority_count(loans: Dataset) -> int:
    """Count the loans of the rarer outcome that have weight."""
    return int(np.bincount(loans.outcomes[loans.row_weights > 0], minlength=2).min())


def total_loss(loans: Dataset, log_odds: Floats) -> float:
    """Return the weighted sum of the log losses."""
    total = loans.row_weights.sum()
    return total * log_loss(loans.outcomes, log_odds, loans.weights) if total else 0.0


def inner_folds(loans: Dataset, count: int, seed: int) -> list[Fold]:
    """Return stratified folds. With very few groups there are fewer folds, or none."""
    folds = stratified_folds(loans.outcomes, count, groups=loans.groups, seed=seed)
    return [fold for fold in folds if len(fold.train) and len(fold.test)]


def class_weighted(loans: Dataset, class_weight: str | dict | None, classes: Array) -> Dataset:
    """Apply scikit-learn's ``class_weight``, whose keys are the labels in ``classes``."""
    if class_weight is None:
        return loans
    factors = compute_class_weight(
        class_weight, classes=classes, y=classes[loans.outcomes], sample_weight=loans.weights
    )
    return replace(loans, weights=loans.row_weights * factors[loans.outcomes])


def sample_rows(loans: Dataset, limit: int, seed: int) -> tuple[Array, Floats]:
    """Return the positions of at most ``limit`` loans, and weights that make them stand for all.

    Loans of no weight are dropped, and the rarer outcome is sampled only if it would be over half.
    Heavier loans are likelier to be kept, by priority sampling (Duffield, Lund and Thorup 2007).
    """
    rows, weights = np.flatnonzero(loans.row_weights), loans.row_weights
    if len(rows) <= limit:
        return rows, weights[rows]
    random, sampled = np.random.default_rng(seed), np.zeros(len(loans))
    rare, common = sorted((rows[loans.outcomes[rows] == label] for label in (0, 1)), key=len)
    rare_count = min(len(rare), limit // 2)
    for members, count in ((rare, rare_count), (common, limit - rare_count)):
        priorities = weights[members] / (1 - random.random(len(members)))
        order = np.argsort(-priorities)
        threshold = priorities[order[count]] if count < len(members) else 0
        chosen = members[order[:count]]
        sampled[chosen] = np.maximum(weights[chosen], threshold)
        sampled[chosen] *= weights[members].sum() / (sampled[chosen].sum() or 1)
    rows = np.flatnonzero(sampled)
    return rows, as_loan_counts(loans.outcomes[rows], sampled[rows])


def subsample(loans: Dataset, limit: int | None = None, seed: int = 0) -> Dataset:
    """Return the loans of :func:`sample_rows`, with weights scaled to effective loan counts."""
    rows, weights = sample_rows(loans, limit or len(loans), seed)
    kept = loans if len(rows) == len(loans) else loans.take(rows)
    return replace(kept, weights=as_loan_counts(kept.outcomes, weights))

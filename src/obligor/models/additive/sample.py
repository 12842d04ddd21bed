"""Some of a table's loans, picked by position so that the table is never copied."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.utils.class_weight import compute_class_weight

from obligor.base.arrays import Array, Floats
from obligor.base.dataset import Validation
from obligor.features.inputs import binary_outcome, input_frame
from obligor.features.values import Value, Words
from obligor.features.weights import as_loan_counts
from obligor.stats.metrics import log_loss
from obligor.stats.odds import logit
from obligor.stats.rates import weights_or_ones
from obligor.stats.splits import Fold, stratified_folds


@dataclass(frozen=True)
class Sample:
    """The loans at ``rows`` of ``inputs``. The other arrays have one entry for each of them."""

    inputs: pl.DataFrame
    rows: Array
    outcome: Array
    weights: Floats
    groups: Array | None = None

    @classmethod
    def for_fitting(
        cls, estimator: BaseEstimator, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> Self:
        """Check the arguments of an estimator's ``fit``, and return all its loans."""
        inputs = input_frame(estimator, X, fitting=True)
        outcome, weights = binary_outcome(estimator, inputs, y, sample_weight)
        groups = None if groups is None else np.asarray(groups)
        return cls(inputs, np.arange(inputs.height), outcome, weights, groups)

    @classmethod
    def for_stopping(cls, estimator: BaseEstimator, validation: Validation) -> Self:
        """Return the loans that a pipeline held out for a fitting estimator."""
        X, outcome, weights = validation
        inputs = input_frame(estimator, X, fitting=False)
        weights = weights_or_ones(weights, inputs.height)
        return cls(inputs, np.arange(inputs.height), np.asarray(outcome, np.int8), weights)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def rate(self) -> float:
        return float(np.average(self.outcome, weights=self.weights))

    @property
    def base_log_odds(self) -> float:
        return float(logit(self.rate))

    @property
    def rarer_count(self) -> int:
        return int(np.bincount(self.outcome, minlength=2).min())

    def column(self, name: str) -> pl.Series:
        """Return these loans' cells of one column."""
        return self.inputs[[name]][self.rows].to_series()

    def values(self, value: Value) -> Floats:
        """Return what ``value`` reads off each of these loans."""
        if isinstance(value, Words):
            return value.values(self.column(value.column).to_frame())
        # Reading a whole column of numbers is quicker than asking Polars for some rows of it.
        return value.values(self.inputs)[self.rows]

    def loss(self, log_odds: Floats) -> float:
        """Return the weighted sum of these loans' log losses."""
        total = self.weights.sum()
        return total * log_loss(self.outcome, log_odds, self.weights) if total else 0.0

    def take(self, positions: Array) -> Self:
        """Return the loans at ``positions`` of this sample."""
        return replace(
            self,
            rows=self.rows[positions],
            outcome=self.outcome[positions],
            weights=self.weights[positions],
            groups=None if self.groups is None else self.groups[positions],
        )

    def folds(self, count: int, seed: int) -> list[Fold]:
        """Deal these loans into folds. With very few groups there are fewer folds, or none."""
        folds = stratified_folds(self.outcome, count, groups=self.groups, seed=seed)
        return [fold for fold in folds if len(fold.train) and len(fold.test)]

    def weighed(self) -> Self:
        """Drop the loans of no weight, and scale the rest to the information that they hold."""
        kept = self.take(np.flatnonzero(self.weights))
        return replace(kept, weights=as_loan_counts(kept.outcome, kept.weights))

    def class_weighted(self, class_weight: str | dict | None, classes: Array) -> Self:
        """Apply scikit-learn's ``class_weight``, whose keys are the labels in ``classes``."""
        if class_weight is None:
            return self
        factors = compute_class_weight(
            class_weight, classes=classes, y=classes[self.outcome], sample_weight=self.weights
        )
        return replace(self, weights=self.weights * factors[self.outcome])

    def thinned(self, most: int, seed: int) -> Self:
        """Return at most ``most`` loans, weighted to stand for all. The rarer class goes last."""
        if len(self) <= most:
            return self
        random = np.random.default_rng(seed)
        rare, common = sorted((np.flatnonzero(self.outcome == label) for label in (0, 1)), key=len)
        rare_count = min(len(rare), most // 2)
        weights = np.zeros(len(self))
        for members, count in ((rare, rare_count), (common, most - rare_count)):
            chosen = random.choice(members, count, replace=False)
            weights[chosen] = self.weights[chosen] * len(members) / max(count, 1)
        return replace(self, weights=weights).weighed()

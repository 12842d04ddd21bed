"""Fisher's linear discriminant. scikit-learn's takes no sample weights."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from obligor.models.margin import MarginClassifier, weighted_products
from obligor.predictors.margin import Margin, packed
from obligor.stats.odds import logit

# Directions with less than this share of the largest variance are taken to be collinear.
_MIN_VARIANCE = 1e-10


class LinearDiscriminant(MarginClassifier):
    """Two normal classes with one covariance. Collinear columns share their weight.

    Parameters
    ----------
    shrinkage : float
        How far, from 0 to 1, to pull the covariance towards the same variance in every
        direction. With 0 this is scikit-learn's ``LinearDiscriminantAnalysis``.

    Attributes
    ----------
    coef_ : ndarray of shape (1, columns)
    """

    def __init__(self, shrinkage: Annotated[float, Field(ge=0, le=1)] = 0.0) -> None:
        self.shrinkage = shrinkage

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the class means and their pooled covariance."""
        matrix, outcome, weights = self._training_rows(X, y, sample_weight)
        by_class = np.stack([weights * (1 - outcome), weights * outcome])
        means = by_class @ matrix / by_class.sum(axis=1, keepdims=True)
        residuals = means[outcome]
        residuals -= matrix
        pooled = weighted_products(residuals, weights / weights.sum())
        even = np.diag(pooled).mean() * np.eye(len(pooled))
        covariance = (1 - self.shrinkage) * pooled + self.shrinkage * even
        # As correlations, so that what counts as collinear does not depend on units. The floor
        # keeps rounding error in a constant column from passing for a spread.
        spread = np.sqrt(np.diag(covariance)) + _MIN_VARIANCE**0.5 * np.abs(means).max(axis=0)
        spread[spread == 0] = 1
        correlation = covariance / np.outer(spread, spread)
        inverse = np.linalg.pinv(correlation, _MIN_VARIANCE, hermitian=True)
        direction = inverse @ ((means[1] - means[0]) / spread) / spread
        intercept = logit(np.average(outcome, weights=weights)) - means.mean(axis=0) @ direction
        self.coef_ = direction[None, :]
        self.margin_ = Margin(weights=packed(direction), intercept=intercept)
        return self

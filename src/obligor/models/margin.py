"""The base of the classifiers that fit a margin, and the matrix products that they share."""

from typing import Any

import numpy as np
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from obligor.base.arrays import Array, Floats
from obligor.features.inputs import binary_outcome, check_parameters
from obligor.models.base import LogOddsClassifier
from obligor.predictors.margin import Margin

# Products are taken in blocks of rows, so that a tall matrix is never copied whole.
_ROWS_AT_ONCE = 20_000


class MarginClassifier(LogOddsClassifier):
    """A classifier that takes a prepared matrix, and predicts with the margin that it fitted.

    Attributes
    ----------
    margin_ : Margin
        The whole model.
    """

    margin_: Margin

    def margin(self, X: Any) -> Floats:
        """Return the raw margin, before it is turned into log-odds."""
        check_is_fitted(self, "margin_")
        return self.margin_.margins(self._matrix(X, fitting=False))

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of default."""
        margins = self.margin(X)
        return self.margin_.link.log_odds(margins)

    def as_predictor(self) -> Margin:
        """Return the fitted model as data."""
        return self.margin_

    def _training_rows(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Array, Floats]:
        """Check the input, and return the matrix, the outcome as 0 and 1, and the weights."""
        check_parameters(self)
        matrix = self._matrix(X, fitting=True)
        outcome, weights = binary_outcome(self, matrix, y, sample_weight)
        return matrix, outcome, weights

    def _matrix(self, X: Any, *, fitting: bool) -> Any:
        sparse = "csr" if get_tags(self).input_tags.sparse else False
        return validate_data(self, X, reset=fitting, dtype=np.float64, accept_sparse=sparse)


def weighted_products(matrix: Floats, weights: Floats) -> Floats:
    """Return X' diag(weights) X, for weights that are not negative."""
    total = np.zeros((matrix.shape[1], matrix.shape[1]))
    counted = np.flatnonzero(weights)
    for rows in np.array_split(counted, 1 + len(counted) // _ROWS_AT_ONCE):
        rooted = matrix[rows] * np.sqrt(weights[rows])[:, None]
        total += rooted.T @ rooted
    return total


def row_variances(matrix: Floats, covariance: Floats) -> Floats:
    """Return x' covariance x for each row x."""
    blocks = np.array_split(matrix, 1 + len(matrix) // _ROWS_AT_ONCE)
    return np.concatenate([np.einsum("ij,ij->i", block @ covariance, block) for block in blocks])

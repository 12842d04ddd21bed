"""What the classifiers that fit a margin share."""

from typing import Any

import numpy as np
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from obligor.base.arrays import Array, Floats
from obligor.features.inputs import binary_outcome
from obligor.models.base import LogOddsClassifier
from obligor.predictors.margin import Margin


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

    def _training_rows(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Array, Floats]:
        """Check the input, and return the matrix, the outcome as 0 and 1, and the weights."""
        self._validate_params()
        matrix = self._matrix(X, fitting=True)
        outcome, weights = binary_outcome(self, matrix, y, sample_weight)
        return matrix, outcome, weights

    def _matrix(self, X: Any, *, fitting: bool) -> Any:
        sparse = "csr" if get_tags(self).input_tags.sparse else False
        return validate_data(self, X, reset=fitting, dtype=np.float64, accept_sparse=sparse)

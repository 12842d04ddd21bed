"""What the classifiers that fit a sum in log-odds share."""

from typing import Any

from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from obligor.base.arrays import Floats
from obligor.features.inputs import input_frame, input_names
from obligor.models.base import LogOddsClassifier
from obligor.predictors.log_odds_sum import LogOddsSum
from obligor.predictors.matrix_sum import MatrixSum


class SumClassifier(LogOddsClassifier):
    """A classifier that takes the table as it is, and predicts with the sum that it fitted.

    Attributes
    ----------
    sum_ : LogOddsSum
        The whole model, on the table's own columns.
    """

    sum_: LogOddsSum

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of default."""
        check_is_fitted(self, "sum_")
        return self.sum_.log_odds(input_frame(self, X, fitting=False))

    def as_predictor(self) -> MatrixSum:
        """Return the fitted model as data, for a pipeline that gives it a matrix."""
        return MatrixSum(names=tuple(input_names(self)), total=self.sum_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

"""What the classifiers that fit a sum in log-odds share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from obligor.base.arrays import Floats
from obligor.base.dataset import Dataset, Validation
from obligor.features.directions import Monotone
from obligor.features.inputs import binary_outcome, input_frame, input_names
from obligor.models.additive.fitting.encoding import Encoding
from obligor.models.base import LogOddsClassifier
from obligor.predictors.log_odds_sum import LogOddsSum
from obligor.predictors.matrix_sum import MatrixSum


@dataclass(kw_only=True, eq=False, repr=False)
class SumClassifier(LogOddsClassifier):
    """A classifier that takes the table as it is, and predicts with the sum that it fitted.

    Attributes
    ----------
    sum_ : LogOddsSum
        The whole model, on the table's own columns.
    """

    special_codes: Mapping[str, Sequence[float]] | None = None
    monotone: Monotone | None = None
    text: Sequence[str] = ()
    sum_: LogOddsSum = field(init=False)

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of default."""
        check_is_fitted(self, "sum_")
        return self.sum_.log_odds(input_frame(self, X, fitting=False))

    def as_predictor(self) -> MatrixSum:
        """Return the fitted model as data, for a pipeline that gives it a matrix."""
        return MatrixSum(names=tuple(input_names(self)), total=self.sum_)

    def _dataset(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Dataset:
        """Check the arguments of ``fit``."""
        inputs = input_frame(self, X, fitting=True)
        outcome, weights = binary_outcome(self, inputs, y, sample_weight)
        return Dataset(inputs, outcome, weights, None if groups is None else np.asarray(groups))

    def _encoding(self, seed: int) -> Encoding:
        return Encoding(self.special_codes, self.monotone, self.text, seed)

    def _validation_set(self, validation: Validation) -> Dataset:
        X, outcome, weights = validation
        return Dataset(input_frame(self, X, fitting=False), np.asarray(outcome, np.int8), weights)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

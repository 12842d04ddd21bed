"""What obligor's classifiers share."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from obligor.base.arrays import Array, Floats
from obligor.stats.odds import expit


class LogOddsClassifier(ClassifierMixin, BaseEstimator):
    """A two-class classifier whose ``decision_function`` is the log-odds of default."""

    classes_: Array

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of default."""
        raise NotImplementedError

    def predict_proba(self, X: Any) -> Floats:
        """Return the probabilities of repaying and of default."""
        log_odds = self.decision_function(X)
        return np.column_stack([expit(-log_odds), expit(log_odds)])

    def predict(self, X: Any) -> Array:
        """Return the likelier class."""
        defaults = self.decision_function(X) > 0
        return self.classes_[defaults.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

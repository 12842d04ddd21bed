"""What obligor's transformers share."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted

from obligor.base.arrays import Array
from obligor.features.inputs import checked_names, input_frame
from obligor.features.plan import Plan, TablePlan


class Transformer(TransformerMixin, BaseEstimator):
    """A transformer that says whether it learns from the outcome."""

    _supervised: ClassVar[bool] = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self._supervised:
            tags.target_tags.required = True
            tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags


class TableTransformer(Transformer):
    """A transformer that takes model inputs, blanks and categories included.

    Attributes
    ----------
    plan_ : Plan or TablePlan
        All that it learnt.
    """

    plan_: Plan | TablePlan

    def transform(self, X: Any) -> Any:
        """Apply the plan. A step that gives frames for frames gives arrays for arrays."""
        check_is_fitted(self, "plan_")
        result = self.plan_.apply(input_frame(self, X, fitting=False))
        return result if hasattr(self, "feature_names_in_") else np.asarray(result)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column that ``transform`` gives."""
        check_is_fitted(self, "plan_")
        checked_names(self, input_features)
        return np.array(self.plan_.names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

"""Balancing the training rows. ``RiskPipeline`` corrects the probabilities afterwards."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from pydantic import PositiveInt
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, Tags

from obligor.base.arrays import Array
from obligor.base.dataset import take_rows
from obligor.base.errors import InputError
from obligor.base.settings.preparation import Resampling
from obligor.features.inputs import (
    binary_outcome,
    check_parameters,
    input_frame,
)
from obligor.features.weights import balanced_weights


@dataclass(eq=False, repr=False)
class Resampler(BaseEstimator):
    """Make defaults and good loans about equally common, in a matrix or a table.

    In a matrix, a synthetic loan lies on the line between two real ones. In a table it keeps
    the columns' types: each number is the value seen in training that is nearest to that point,
    and categories, blanks and special codes are those of the nearest real loan of its class.
    So is its weight.

    Parameters
    ----------
    method : str
        ``none``, ``class-weights``, ``undersample``, ``oversample``, ``smote``, ``adasyn``,
        ``borderline-smote``, ``kmeans-smote`` or ``smote-tomek``.
    random_state : int
    neighbours : int
        How many neighbours a synthetic loan's second parent is drawn from.
    special_codes : dict, optional
        For a table's column, the numbers that are labels.

    Attributes
    ----------
    note_ : str
        Says so if the method had nothing to work on and a plainer one took its place.

    Examples
    --------
    >>> X, y = Resampler("undersample").fit_resample(np.eye(5), [0, 0, 0, 1, 1])
    >>> y
    array([0, 0, 1, 1])
    """

    method: Resampling = "smote"
    random_state: int = 0
    _: KW_ONLY
    neighbours: PositiveInt = 5
    special_codes: Mapping[str, Sequence[float]] | None = None

    def fit(self, X: Any, y: Any) -> Self:
        """Check the input. A resampler learns nothing that it keeps."""
        check_parameters(self)
        binary_outcome(self, input_frame(self, X, fitting=True), y, None)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Array]:
        """Return balanced rows and their outcomes, as imbalanced-learn's pipeline expects."""
        if self.method == "class-weights":
            raise InputError("fit_resample cannot return weights. Use resample, or RiskPipeline.")
        return self.resample(X, y)[:2]

    def resample(self, X: Any, y: Any, weights: Any = None) -> tuple[Any, Array, Array | None]:
        """Return balanced rows, their outcomes and their weights."""
        check_parameters(self)
        outcome, checked = binary_outcome(self, X, y, weights)
        self.note_ = ""
        if self.method == "none":
            return X, self.classes_[outcome], weights
        if self.method == "class-weights":
            return X, self.classes_[outcome], balanced_weights(outcome, checked)
        if self.method in ("undersample", "oversample") or np.bincount(outcome).min() < 2:
            parents = self._drawn(outcome)
            rows = take_rows(X, parents)
        else:
            rows, parents = self._synthesised(X, outcome, weighted=weights is not None)
        return rows, self.classes_[outcome[parents]], None if weights is None else checked[parents]

    def _drawn(self, outcome: Array) -> Array:
        from imblearn.over_sampling import RandomOverSampler
        from imblearn.under_sampling import RandomUnderSampler

        kind = RandomUnderSampler if self.method == "undersample" else RandomOverSampler
        positions = np.arange(len(outcome))[:, None]
        return np.sort(
            kind(random_state=self.random_state).fit_resample(positions, outcome)[0][:, 0]
        )

    def _synthesised(self, X: Any, outcome: Array, *, weighted: bool) -> tuple[Any, Array]:
        """Return real and synthetic rows, and for each the real loan that it takes after."""
        from obligor.features import synthetic

        synthetic.check_size(self.method, len(outcome))
        table = input_frame(self, X, fitting=True)
        plan = None
        if hasattr(self, "feature_names_in_") or any(column.has_nulls() for column in table):
            plan = synthetic.search_plan(table, self.special_codes)
        real = plan.matrix(table) if plan else np.asarray(X, np.float64)
        made, self.note_ = synthetic.new_points(
            self.method, real, outcome, self.neighbours, self.random_state
        )
        parents = synthetic.parents_of(made, real, outcome, nearest=weighted or plan is not None)
        points, parents = np.vstack([real, made]), np.append(np.arange(len(real)), parents)
        kept = np.arange(len(points))
        if self.method == "smote-tomek":
            kept = synthetic.without_tomek_links(points, outcome[parents])
        if plan is None:
            return points[kept], parents[kept]
        loans = synthetic.as_loans(made, table[parents[len(real) :]], table, plan)
        return _like(X, table.vstack(loans)[kept]), parents[kept]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags


def _like(original: Any, table: Any) -> Any:
    if isinstance(original, type(table)):
        return table
    return table.to_pandas() if hasattr(original, "iloc") else table.to_numpy()

"""Narrowing a matrix: by a booster's importances, by recursive elimination, or by PCA."""

from typing import Any, Self

import numpy as np
from pydantic import PositiveInt
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.feature_selection import RFE
from sklearn.utils.validation import check_is_fitted, validate_data

from obligor.base.arrays import Array, Floats
from obligor.features.base import Transformer
from obligor.features.inputs import binary_outcome, check_parameters, checked_names
from obligor.features.plan import Positions, Projection


class Narrowing(Transformer):
    """A step that turns a matrix into ``k`` columns, or into fewer if it has fewer."""

    plan_: Positions | Projection

    def transform(self, X: Any) -> Array:
        """Return the narrower matrix."""
        check_is_fitted(self, "plan_")
        return self.plan_.apply(validate_data(self, X, reset=False))

    def as_predictor(self) -> Positions | Projection:
        """Return the fitted step as data."""
        return self.plan_


class Selector(Narrowing):
    """A step that keeps some columns, best first.

    Attributes
    ----------
    positions_ : ndarray
        The kept columns, best first.
    """

    _supervised = True

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the kept columns' names, best first."""
        check_is_fitted(self, "plan_")
        return checked_names(self, input_features)[self.positions_]

    def _checked(self, X: Any, y: Any, sample_weight: Any) -> tuple[Floats, Array, Floats]:
        check_parameters(self)
        matrix = validate_data(self, X, dtype=np.float64)
        return matrix, *binary_outcome(self, matrix, y, sample_weight)

    def _keep(self, positions: Array) -> Self:
        self.positions_ = positions
        self.plan_ = Positions(positions=positions.tolist())
        return self


class ImportanceSelection(Selector):
    """Keep the ``k`` columns that a classifier finds most important.

    Parameters
    ----------
    k : int
    estimator : classifier, optional
        One with ``feature_importances_`` or ``coef_``. A small booster if not given.
    random_state : int
        The seed of that booster.
    """

    def __init__(
        self, k: PositiveInt = 10, *, estimator: Any = None, random_state: int = 0
    ) -> None:
        self.k = k
        self.estimator = estimator
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the columns."""
        matrix, outcome, weights = self._checked(X, y, sample_weight)
        width = matrix.shape[1]
        if width == 1:
            return self._keep(np.arange(1))
        estimator = self.estimator
        if estimator is None:
            estimator = GradientBoostingClassifier(
                max_features="sqrt", random_state=self.random_state
            )
        search = RFE(estimator, n_features_to_select=min(self.k, width), step=self._step(width))
        search.fit(matrix, outcome, **({} if sample_weight is None else {"sample_weight": weights}))
        last = search.estimator_
        importance = last.coef_[0] ** 2 if hasattr(last, "coef_") else last.feature_importances_
        return self._keep(search.get_support(indices=True)[np.argsort(-importance, kind="stable")])

    def _step(self, width: int) -> float:
        """Return how many columns, or what share of them, to drop after each fit."""
        return width


class RecursiveElimination(ImportanceSelection):
    """Drop the least important columns and fit again, until ``k`` are left.

    Parameters
    ----------
    k, estimator, random_state
        As in ``ImportanceSelection``.
    step : int or float
        How many columns, or what share of the first ones, to drop in each round.
    """

    def __init__(
        self,
        k: PositiveInt = 10,
        *,
        estimator: Any = None,
        step: float = 0.2,
        random_state: int = 0,
    ) -> None:
        super().__init__(k, estimator=estimator, random_state=random_state)
        self.step = step

    def _step(self, width: int) -> float:
        return self.step


class PrincipalComponents(ClassNamePrefixFeaturesOutMixin, Narrowing):
    """Keep the first ``k`` principal components, or all of them if there are fewer.

    Attributes
    ----------
    explained_variance_ratio_ : ndarray
        Each component's share of the variance.
    """

    def __init__(self, k: PositiveInt = 10) -> None:
        self.k = k

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components."""
        check_parameters(self)
        matrix = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        self._n_features_out = min(self.k, *matrix.shape)
        found = PCA(self._n_features_out, svd_solver="covariance_eigh").fit(matrix)
        self.explained_variance_ratio_ = found.explained_variance_ratio_
        self.plan_ = Projection(centre=found.mean_.tolist(), axes=found.components_.tolist())
        return self

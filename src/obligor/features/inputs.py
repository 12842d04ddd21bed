"""Checking an estimator's parameters, table, outcomes and weights.

A frame of model inputs has numeric columns, ``Enum`` columns for ordered categories, and
``Categorical`` or ``String`` columns for the others.
"""

from functools import cache
from typing import Any, get_type_hints

import numpy as np
import polars as pl
from pydantic import ConfigDict, TypeAdapter, ValidationError
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import (
    assert_all_finite,
    check_array,
    check_consistent_length,
    column_or_1d,
    validate_data,
)

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError, listing


def check_parameters(estimator: BaseEstimator) -> None:
    """Refuse a parameter that its annotation in ``__init__`` does not allow."""
    for name, validator in _validators(type(estimator).__init__).items():
        value = getattr(estimator, name)
        try:
            validator.validate_python(value.item() if isinstance(value, np.generic) else value)
        except ValidationError as error:
            raise InputError(
                f"{type(estimator).__name__} cannot use {name} = {value!r}. "
                f"{error.errors()[0]['msg']}."
            ) from None


@cache
def _validators(constructor: Any) -> dict[str, TypeAdapter]:
    hints = get_type_hints(constructor, include_extras=True)
    strict = ConfigDict(strict=True, arbitrary_types_allowed=True)
    unchecked = ("return", "random_state", "special_codes")
    return {
        name: TypeAdapter(hint, config=strict)
        for name, hint in hints.items()
        if name not in unchecked
    }


def input_frame(estimator: BaseEstimator, X: Any, *, fitting: bool) -> pl.DataFrame:
    """Return ``X`` as model inputs. Frames are matched by name; arrays get x0, x1 and so on.

    When ``fitting``, this sets ``n_features_in_`` and ``feature_names_in_`` on the estimator.
    """
    frame = _named_frame(X)
    if frame is None:
        matrix = validate_data(
            estimator, X, reset=fitting, dtype=np.float64, ensure_all_finite="allow-nan"
        )
        return pl.from_numpy(matrix, schema=input_names(estimator), orient="row").fill_nan(None)
    if fitting:
        estimator.feature_names_in_ = np.array(frame.columns, dtype=object)
        estimator.n_features_in_ = frame.width
    elif not hasattr(estimator, "feature_names_in_"):
        return input_frame(estimator, frame.to_numpy(), fitting=False)
    names = input_names(estimator)
    present = set(frame.columns)
    if absent := [name for name in names if name not in present]:
        raise InputError(f"The model needs the columns {listing(absent)}. Add them to the table.")
    numeric = pl.selectors.boolean() | pl.selectors.decimal()
    frame = frame[names].with_columns(numeric.cast(pl.Float64))
    return frame.with_columns(pl.selectors.float().fill_nan(None))


def input_names(estimator: BaseEstimator) -> list[str]:
    """Return the names under which a fitted estimator knows its columns."""
    if hasattr(estimator, "feature_names_in_"):
        return list(estimator.feature_names_in_)
    return [f"x{position}" for position in range(estimator.n_features_in_)]


def checked_names(estimator: BaseEstimator, input_features: Any) -> Array:
    """Return the input names for ``get_feature_names_out``, checked against those given."""
    return OneToOneFeatureMixin.get_feature_names_out(estimator, input_features)


def _named_frame(X: Any) -> pl.DataFrame | None:
    if isinstance(X, pl.DataFrame):
        return X
    if not (
        hasattr(X, "iloc") and all(isinstance(name, str) for name in getattr(X, "columns", [0]))
    ):
        return None
    ordered = {
        name: pl.Enum([str(level) for level in dtype.categories])
        for name, dtype in X.dtypes.items()
        if getattr(dtype, "ordered", False)
    }
    return pl.from_pandas(X).with_columns(
        pl.col(name).cast(pl.String).cast(levels) for name, levels in ordered.items()
    )


def binary_outcome(
    estimator: BaseEstimator, X: Any, y: Any, sample_weight: Any
) -> tuple[Array, Floats]:
    """Return the outcome as 0 and 1 with its weights, and set ``classes_`` on the estimator.

    As everywhere in scikit-learn, the class that sorts last is predicted: pass 1 for default.
    """
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None"
        )
    labels = column_or_1d(y, warn=True)
    check_consistent_length(X, labels)
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    if type_of_target(labels) != "binary":
        raise ValueError("Only binary classification is supported: default or not.")
    estimator.classes_, outcome = np.unique(labels, return_inverse=True)
    weights = checked_weights(sample_weight, len(outcome))
    if len(np.unique(outcome[weights > 0])) < 2:
        raise ValueError("The loans hold only one class. A model needs defaults and good loans.")
    return outcome.astype(np.int8), weights


def checked_weights(sample_weight: Any, count: int) -> Floats:
    """Return a weight for each of ``count`` loans: ones if none are given."""
    if sample_weight is None:
        return np.ones(count)
    weights = check_array(
        sample_weight,
        ensure_2d=False,
        dtype=np.float64,
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weights.shape != (count,) or not weights.any():
        raise InputError("sample_weight needs a number for each loan, and not all of them zero.")
    return weights

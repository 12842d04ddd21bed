"""From a fitted pipeline to plain data that scores the same."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from pydantic import ValidationError
from sklearn.pipeline import Pipeline

from obligor.base.errors import InputError
from obligor.features.inputs import input_names
from obligor.features.plan import Plan, Positions, Projection, TablePlan
from obligor.models.additive.base import SumClassifier
from obligor.models.margin_classifier import MarginClassifier
from obligor.models.neural.classifier import NetworkClassifier
from obligor.models.neural.features import NetworkFeatures
from obligor.models.pipeline import RiskPipeline
from obligor.predictors.chain import Chain, Classifier, MatrixStep
from obligor.predictors.log_odds_sum import LogOddsSum
from obligor.predictors.margin import Margin, packed
from obligor.predictors.matrix_sum import MatrixSum
from obligor.predictors.network.trained import SavedNetwork
from obligor.predictors.xgboost_trees import XGBoostTrees
from obligor.stats.odds import expit

# In probability. Members that work in single precision are typically within 1e-6.
TOLERANCE = 1e-4
_CHECKED_LOANS = 2000


def freeze(pipeline: RiskPipeline, inputs: pl.DataFrame) -> LogOddsSum | Chain:
    """Return a fitted pipeline as data, checked against it on some of ``inputs``.

    A sum of the tape's own columns stays a ``LogOddsSum``. Anything else becomes a ``Chain``.
    """
    steps = [inner for _, step in pipeline.steps_ for inner in _flattened(step)]
    tables = []
    while isinstance(getattr(steps[0], "plan_", None), TablePlan):
        tables.append(steps.pop(0).plan_)
    if not isinstance(steps[0], SumClassifier):
        return _checked_chain(pipeline, steps, tables, inputs)
    total = steps[0].sum_
    if any(new.name in total.columns for table in tables for new in table.derived):
        return Chain(tables=tuple(tables), classifier=total, intercept=pipeline.shift_)
    return total.calibrated(pipeline.shift_, 1) if pipeline.shift_ else total


def _flattened(step: Any) -> Iterator[Any]:
    """Yield the estimators that act in predicting, from inside a user's pipeline or search."""
    if isinstance(step, Pipeline):
        for _, inner in step.steps:
            if inner not in (None, "passthrough") and not hasattr(inner, "fit_resample"):
                yield from _flattened(inner)
    elif hasattr(step, "best_estimator_"):
        yield from _flattened(step.best_estimator_)
    else:
        yield step


def _checked_chain(
    pipeline: RiskPipeline, steps: list[Any], tables: list[TablePlan], inputs: pl.DataFrame
) -> Chain:
    plan, name = getattr(steps[0], "plan_", None), type(steps[-1]).__name__
    if not isinstance(plan, Plan):
        raise InputError(
            f"The pipeline of {name} cannot be saved, because {type(steps[0]).__name__} takes "
            "the table itself. Put a Preparer before it."
        )
    members, row = [], np.zeros((1, len(plan.names)))
    for step in steps[1:-1]:
        members.append(_matrix_step(step, row.shape[1]))
        row = members[-1].apply(row)
    classifier = _classifier(steps[-1], row.shape[1])
    try:
        chain = Chain(
            tables=tuple(tables),
            plan=plan,
            steps=tuple(members),
            classifier=classifier,
            intercept=pipeline.shift_,
        )
    except ValidationError as error:
        raise _unfaithful(name, error.errors()[0]["msg"].removeprefix("Value error, ")) from error
    loans = inputs.gather_every(1 + inputs.height // _CHECKED_LOANS)
    gap = np.abs(expit(chain.log_odds(loans)) - pipeline.predict_proba(loans)[:, 1]).max()
    if not gap <= TOLERANCE:
        raise _unfaithful(name, f"its probabilities would be out by up to {gap:.2g}")
    return chain


def _unfaithful(name: str, cause: str) -> InputError:
    return InputError(
        f"{name} cannot be saved without a pickle, which obligor does not store: {cause}. "
        "Choose another champion."
    )


def _matrix_step(step: Any, width: int) -> MatrixStep:
    if isinstance(getattr(step, "plan_", None), Positions | Projection):
        return step.plan_
    if isinstance(step, NetworkFeatures):
        return SavedNetwork.of(step.network_.architecture_, step.network_.weights_)
    from obligor.models.members.from_sklearn import as_onnx

    return as_onnx(step, width, classifies=False)


def _classifier(model: Any, width: int) -> Classifier:
    if isinstance(model, SumClassifier):
        return MatrixSum(names=tuple(input_names(model)), total=model.sum_)
    if isinstance(model, MarginClassifier):
        return model.margin_
    if isinstance(model, NetworkClassifier):
        return SavedNetwork.of(model.architecture_, model.weights_)
    if hasattr(model, "get_booster"):
        booster = model.get_booster()
        best = booster[: model.best_iteration + 1] if hasattr(model, "best_iteration") else booster
        return XGBoostTrees(model_json=bytes(best.save_raw("json")))
    return _scikit_learn_classifier(model, width)


def _scikit_learn_classifier(model: Any, width: int) -> Classifier:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    from obligor.models.members.from_boosting import boosting_as_sum, is_plain_boosting
    from obligor.models.members.from_sklearn import as_onnx

    if is_plain_boosting(model):
        return boosting_as_sum(model)
    if isinstance(model, LinearDiscriminantAnalysis):  # skl2onnx doubles its log-odds
        return Margin(weights=packed(model.coef_[0]), intercept=model.intercept_[0])
    plain = model.as_sklearn() if hasattr(model, "as_sklearn") else model
    return as_onnx(plain, width, classifies=True)

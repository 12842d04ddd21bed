"""From a fitted pipeline to plain data that scores the same."""

from collections.abc import Iterator
from typing import Any, Protocol, runtime_checkable

import numpy as np
import polars as pl
from pydantic import ValidationError
from sklearn.pipeline import Pipeline

from obligor.base.errors import InputError
from obligor.features.base import TableTransformer
from obligor.features.plan import Plan, TablePlan
from obligor.models.additive.base import SumClassifier
from obligor.models.pipeline import RiskPipeline
from obligor.predictors.chain import Chain, Classifier, MatrixStep
from obligor.predictors.log_odds_sum import LogOddsSum
from obligor.stats.odds import expit

# In probability. Members that work in single precision are typically within 1e-6.
TOLERANCE = 1e-4
_CHECKED_LOANS = 2000


@runtime_checkable
class Freezable(Protocol):
    """A fitted estimator that turns itself into data, as each of obligor's own does."""

    def as_predictor(self) -> Any: ...


def freeze(pipeline: RiskPipeline, inputs: pl.DataFrame) -> LogOddsSum | Chain:
    """Return a fitted pipeline as data, checked against it on some of ``inputs``.

    A sum of the tape's own columns stays a ``LogOddsSum``. Anything else becomes a ``Chain``.
    """
    steps = [inner for _, step in pipeline.steps_ for inner in _flattened(step)]
    tables = []
    while isinstance(plan := _table_plan(steps[0]), TablePlan):
        tables.append(plan)
        del steps[0]
    if not isinstance(steps[0], SumClassifier):
        return _checked_chain(pipeline, steps, tables, inputs)
    total = steps[0].sum_
    if any(new.name in total.columns for table in tables for new in table.derived):
        return Chain(tables=tuple(tables), classifier=total, intercept=pipeline.shift_)
    return total.calibrated(pipeline.shift_, 1) if pipeline.shift_ else total


def _table_plan(step: Any) -> Plan | TablePlan | None:
    return step.plan_ if isinstance(step, TableTransformer) else None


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
    plan, name = _table_plan(steps[0]), type(steps[-1]).__name__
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
        raise _unsavable(name, error.errors()[0]["msg"].removeprefix("Value error, ")) from error
    loans = inputs.gather_every(1 + inputs.height // _CHECKED_LOANS)
    gap = np.abs(expit(chain.log_odds(loans)) - pipeline.predict_proba(loans)[:, 1]).max()
    if not gap <= TOLERANCE:
        raise _unsavable(name, f"its probabilities would be out by up to {gap:.2g}")
    return chain


def _unsavable(name: str, cause: str) -> InputError:
    return InputError(
        f"{name} cannot be saved without a pickle, which obligor does not store: {cause}. "
        "Choose another champion."
    )


def _matrix_step(step: Any, width: int) -> MatrixStep:
    if isinstance(step, Freezable):
        return step.as_predictor()
    from obligor.models.converters.onnx import as_onnx

    return as_onnx(step, width, classifies=False)


def _classifier(model: Any, width: int) -> Classifier:
    if isinstance(model, Freezable):
        return model.as_predictor()
    from obligor.models.converters.classifiers import as_predictor

    return as_predictor(model, width)

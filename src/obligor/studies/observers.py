"""What a study notes about each fitted pipeline before the runner throws it away."""

from typing import Any

import polars as pl

from obligor.base.dataset import Dataset
from obligor.features.importance import fitted_importance, permutation_importance
from obligor.models.neural.classifier import NetworkClassifier
from obligor.models.pipeline import RiskPipeline
from obligor.stats.samples import fixed_sample

_MOST_SHUFFLED = 3_000


def training(fitted: RiskPipeline, test: Dataset) -> dict[str, Any]:
    """Note the prior correction, shortcuts taken, tuned values and a network's learning curves."""
    notes = [step.note_ for _, step in fitted.steps_ if getattr(step, "note_", "")]
    observed = {"shift": fitted.shift_, "notes": notes}
    if hasattr(fitted, "best_params_"):
        observed["best"] = fitted.best_params_
    if isinstance(fitted.classifier_, NetworkClassifier):
        observed["history"] = fitted.classifier_.history_.to_dicts()
    return observed


def training_and_importance(fitted: RiskPipeline, test: Dataset) -> dict[str, Any]:
    """Also note each column's importance: a booster's own, and a network's by permutation."""
    observed = training(fitted, test)
    if hasattr(fitted.classifier_, "feature_importances_"):
        table = fitted_importance(fitted.steps_)
    elif isinstance(fitted.classifier_, NetworkClassifier):
        some = test.take(fixed_sample(len(test), _MOST_SHUFFLED))
        table = permutation_importance(fitted, some.inputs, some.outcomes, some.weights, repeats=3)
    else:
        return observed
    by_column = table.group_by("column", maintain_order=True).agg(pl.sum("importance"))
    return observed | {"importance": dict(by_column.iter_rows())}

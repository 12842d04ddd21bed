"""Experiments: the rows, folds and pipelines that a recipe asks ``run_study`` to fit."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from obligor.base.dataset import Dataset
from obligor.evaluation.runner import Observer
from obligor.features.importance import fitted_importance, permutation_importance
from obligor.models.neural.classifier import NetworkClassifier
from obligor.models.pipeline import RiskPipeline
from obligor.stats.samples import fixed_sample
from obligor.stats.splits import Fold
from obligor.studies.setup import Setup

Pipelines = dict[str, RiskPipeline]

_MAX_PERMUTATION_ROWS = 3_000


def record_fit(fitted: RiskPipeline, test: Dataset) -> dict[str, Any]:
    """Record the prior correction, approximations, tuned values and learning curves."""
    notes = [step.note_ for _, step in fitted.steps_ if getattr(step, "note_", "")]
    observed = {"shift": fitted.shift_, "notes": notes}
    if hasattr(fitted, "best_params_"):
        observed["best"] = fitted.best_params_
    if isinstance(fitted.classifier_, NetworkClassifier):
        observed["history"] = fitted.classifier_.history_.to_dicts()
    return observed


def record_fit_and_importance(fitted: RiskPipeline, test: Dataset) -> dict[str, Any]:
    """Also record each column's importance: a booster's own, and a network's by permutation."""
    observed = record_fit(fitted, test)
    if hasattr(fitted.classifier_, "feature_importances_"):
        table = fitted_importance(fitted.steps_)
    elif isinstance(fitted.classifier_, NetworkClassifier):
        some = test.take(fixed_sample(len(test), _MAX_PERMUTATION_ROWS))
        table = permutation_importance(fitted, some.inputs, some.outcomes, some.weights, repeats=3)
    else:
        return observed
    by_column = table.group_by("column", maintain_order=True).agg(pl.sum("importance"))
    return observed | {"importance": dict(by_column.iter_rows())}


@dataclass(frozen=True)
class Experiment:
    """Pipelines to fit on the same rows and folds.

    Attributes
    ----------
    about : str
        A sentence for the report.
    conditions : dict
        For each condition's name, its pipelines by their catalogue names. Steps that they have
        in common are fitted once for each fold.
    correct_prior : bool
        False leaves the probabilities as resampling and class weights made them, as papers do.
    stop_on_test : bool
        Let early stopping, or ``ChosenOnTest``, use the test rows.
    """

    about: str
    rows: Dataset
    folds: Sequence[Fold]
    conditions: Mapping[str, Pipelines]
    correct_prior: bool = True
    stop_on_test: bool = False
    observe: Observer = record_fit


@dataclass(frozen=True)
class Skipped:
    """A condition that this tape cannot support, and why."""

    condition: str
    reason: str


Step = Experiment | Skipped
Recipe = Callable[[Setup], Iterable[Step]]

"""Finished runs, and the estimates that claims and flaws are judged by."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from obligor.base.arrays import Floats
from obligor.base.dataset import Dataset
from obligor.evaluation.comparison import (
    Comparison,
    auc_gain,
    compare,
    fold_rankings,
    held_out_ratio,
)
from obligor.evaluation.runs import ModelRun
from obligor.stats.discrimination import Ranking
from obligor.stats.significance import corrected_mean
from obligor.stats.splits import Fold
from obligor.studies.experiment import Pipelines

Protocol = Literal["published", "sound", "flaw"]

COUNTS = ("tp", "fp", "tn", "fn")


class Interval(NamedTuple):
    """A figure with its 95% interval, whose ends are NaN where there is none."""

    value: float
    low: float
    high: float

    @property
    def half_width(self) -> float:
        return (self.high - self.low) / 2


@dataclass(frozen=True, eq=False)
class Trial:
    """One condition's models on its folds. ``rows`` holds the outcomes and weights only."""

    protocol: Protocol
    condition: str
    about: str
    rows: Dataset
    folds: Sequence[Fold]
    pipelines: Pipelines
    runs: dict[str, ModelRun]
    errors: dict[str, str]

    @cached_property
    def comparison(self) -> Comparison:
        return compare(self.runs, self.rows, self.folds)

    def values(self, model: str, metric: str) -> Floats:
        """Return a model's metric on each fold."""
        by_fold = self.comparison.by_fold
        return by_fold[metric].filter(by_fold["model"] == model).to_numpy()

    def metrics(self, model: str) -> dict[str, float]:
        """Return each metric's mean over the folds, and the confusion counts summed over them."""
        means = self.comparison.table.row(by_predicate=pl.col("model") == model, named=True)
        names = self.comparison.by_fold.drop("model", "fold", "seconds").columns
        totals = {name: float(self.values(model, name).sum()) for name in COUNTS}
        return {name: means[name] for name in names} | totals

    def estimate(self, model: str, metric: str) -> Interval:
        """Return a metric with DeLong's interval for an AUC, and the corrected t's otherwise."""
        if metric == "auc":
            metrics = self.metrics(model)
            ends = (metrics[end] for end in ("auc_low", "auc_high"))
            return Interval(metrics["auc"], *(math.nan if end is None else end for end in ends))
        mean = corrected_mean(self.values(model, metric), held_out_ratio(self.folds))
        floor = -1 if metric in ("kappa", "mcc") else 0
        return Interval(mean.value, *np.clip([mean.low, mean.high], floor, 1).tolist())

    def pooled_ranking(self, model: str) -> Ranking:
        """Return how a model ranked all the loans that it scored."""
        positions, log_odds = self.runs[model].out_of_fold()
        tested = self.rows.take(positions)
        return Ranking(tested.outcomes, log_odds, tested.weights)

    def observed(self, key: str) -> dict[str, Any]:
        """Return what was recorded under ``key`` on the first fold, for each model that has it."""
        first = {model: run.folds[0].observed for model, run in self.runs.items()}
        return {model: noted[key] for model, noted in first.items() if noted.get(key)}

    def scores_same_loans(self, other: "Trial") -> bool:
        return (
            np.array_equal(self.rows.outcomes, other.rows.outcomes)
            and len(self.folds) == len(other.folds)
            and all(map(np.array_equal, *([f.test for f in each.folds] for each in (self, other))))
        )


def difference(first: tuple[Trial, str], second: tuple[Trial, str], metric: str) -> Interval:
    """Return one model's metric less another's, paired if they scored the same loans.

    DeLong's interval covers the sampling of the test loans, and the corrected t interval also that
    of the training loans. A paired AUC takes the wider one.
    """
    (trial, model), (other, rival) = first, second
    if not trial.scores_same_loans(other):
        own, its = trial.estimate(model, metric), other.estimate(rival, metric)
        gap, half_width = own.value - its.value, math.hypot(own.half_width, its.half_width)
        return Interval(gap, gap - half_width, gap + half_width)
    gaps = trial.values(model, metric) - other.values(rival, metric)
    mean = corrected_mean(gaps, held_out_ratio(trial.folds))
    if metric != "auc":
        return Interval(mean.value, mean.low, mean.high)
    gain = auc_gain(
        fold_rankings(trial.runs[model], trial.rows),
        fold_rankings(other.runs[rival], other.rows),
        trial.folds,
    )
    return Interval(
        mean.value, float(np.fmin(mean.low, gain.low)), float(np.fmax(mean.high, gain.high))
    )


@dataclass(frozen=True)
class Trials:
    """Every trial of a study, in the order in which its recipes gave them."""

    all: Sequence[Trial]

    def __iter__(self) -> Iterator[Trial]:
        return (trial for trial in self.all if trial.runs)

    def of(self, protocol: Protocol, *conditions: str) -> list[Trial]:
        """Return those of a protocol that have results: all of them, or the named ones."""
        found = {trial.condition: trial for trial in self if trial.protocol == protocol}
        return [found[name] for name in conditions or found if name in found]

    def for_exhibits(self, *conditions: str) -> list[Trial]:
        """Return the trials for a paper's own exhibits: as published, or sound if only that ran."""
        return self.of("published" if self.of("published") else "sound", *conditions)

    def find(self, protocol: Protocol, condition: str, model: str) -> tuple[Trial, str] | None:
        """Return the trial that holds a model, and the model's name, if it ran."""
        found = (trial for trial in self.of(protocol, condition) if model in trial.runs)
        return next(((trial, model) for trial in found), None)

"""What the fitted models can tell about themselves, for the report."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from obligor.base.dataset import Dataset
from obligor.base.progress import notice
from obligor.evaluation.runs import ModelRun
from obligor.features.values import Number
from obligor.lending.policy import Policy
from obligor.loans.book import LoanBook
from obligor.loans.vintages import vintage_labels
from obligor.models.additive.scorecard.classifier import ScorecardClassifier
from obligor.models.additive.scorecard.points_table import (
    bin_stability,
    coefficients,
    column_summary,
    points_table,
    probability_table,
)
from obligor.models.pipeline import RiskPipeline
from obligor.predictors.log_odds_sum import LogOddsSum
from obligor.predictors.protocol import Predictor


@dataclass(frozen=True)
class FitDetails:
    """Each model's notes, tuned parameters and learning curve, and what a blend is made of."""

    notes: dict[str, list[str]]
    tuned: pl.DataFrame
    learning_curves: pl.DataFrame
    members: pl.DataFrame | None
    ratios: list[str]


@dataclass(frozen=True)
class Scorecard:
    """The scorecard on the training loans.

    Attributes
    ----------
    points, columns, dropped : DataFrame
        A row for each bin, for each of the card's columns, and for each other column.
    scale, grades : DataFrame
        The default probability at round scores, and each grade's range of points.
    cutoff_points : int or None
        The lowest score that is approved.
    from_curves : list of str
        The term's column, if it is in the card only for the length of a loan's life.
    """

    points: pl.DataFrame
    stability: pl.DataFrame | None
    columns: pl.DataFrame
    dropped: pl.DataFrame
    scale: pl.DataFrame
    grades: pl.DataFrame
    cutoff_points: int | None
    from_curves: list[str]

    def details(self) -> dict[str, Any]:
        """Return all but the bins, as ``results.json`` holds it."""
        names = ("columns", "dropped", "scale", "grades")
        tables = {name: getattr(self, name).to_dicts() for name in names}
        return tables | {"cutoff_points": self.cutoff_points}


def observe_fit(pipeline: RiskPipeline, _: Dataset) -> dict[str, Any]:
    """Note, on each fold, what ``fit_details`` needs of a model before it is thrown away."""
    history = getattr(pipeline.classifier_, "history_", None)
    return {
        "notes": [step.note_ for _, step in pipeline.steps_ if getattr(step, "note_", None)],
        "parameters": getattr(pipeline, "best_params_", {}),
        "history": [] if history is None else history.to_dicts(),
    }


def fit_details(runs: Mapping[str, ModelRun], champion: RiskPipeline) -> FitDetails:
    """Gather the folds' notes, and the champion's members. Curves are the first fold's."""
    observed = {
        name: [fold.observed for fold in run.folds] for name, run in runs.items() if run.folds
    }
    tuned = [
        {
            "model": name,
            "fold": number,
            "parameter": key.removeprefix("model__"),
            "value": str(value),
        }
        for name, folds in observed.items()
        for number, fold in enumerate(folds, 1)
        for key, value in fold["parameters"].items()
    ]
    curves = [
        {"model": name, "epoch": epoch["epoch"], "validation_auc": epoch.get("validation_auc")}
        for name, folds in observed.items()
        for epoch in folds[0]["history"]
    ]
    return FitDetails(
        notes={name: folds[0]["notes"] for name, folds in observed.items() if folds[0]["notes"]},
        tuned=pl.DataFrame(tuned),
        learning_curves=pl.DataFrame(curves, infer_schema_length=None),
        members=getattr(champion.classifier_, "members_", None),
        ratios=getattr(champion.classifier_, "ratios_", []),
    )


def describe_scorecard(
    card: Predictor, pipeline: RiskPipeline, loans: LoanBook, policy: Policy
) -> Scorecard | None:
    """Tabulate a scorecard on its training loans, unless other steps stand before it."""
    if not isinstance(card, LogOddsSum):
        return None
    inputs = loans.inputs(card.columns)
    _warn_of_unused_cuts(pipeline.classifier_, loans)
    stability = None
    if loans.dates is not None:
        stability = bin_stability(
            card, inputs, loans.defaulted, vintage_labels(loans.dates), loans.weights
        )
    points = points_table(card, inputs, loans.defaulted, loans.weights)
    columns = column_summary(points, stability)
    scale, grades = policy.scale, policy.grades
    lowest, highest = columns.select("fewest_points", "most_points").sum().row(0)
    floors = [scale.lowest_points_below(edge) for edge in grades.edges]
    return Scorecard(
        points=points,
        stability=stability,
        columns=columns.join(coefficients(card, points, inputs), "column", maintain_order="left"),
        dropped=pipeline.classifier_.dropped_.filter(~pl.col("column").is_in(card.columns)),
        scale=probability_table(scale, lowest, highest),
        grades=pl.DataFrame(
            {
                "grade": grades.names,
                "from_points": [*floors, None],
                "to_points": [None, *(floor - 1 for floor in floors)],
                "probability_below": [*grades.edges, None],
            }
        ),
        cutoff_points=None if policy.cutoff is None else scale.lowest_points_below(policy.cutoff),
        from_curves=[name for name in card.columns if name not in pipeline.classifier_.binnings_],
    )


def _warn_of_unused_cuts(classifier: ScorecardClassifier, loans: LoanBook) -> None:
    """Name the cuts that were set by hand and that divide no loans, or were merged away."""
    for name, manual in classifier.by_hand_.items():
        if not manual.cuts or name in classifier.text:
            continue
        binning = classifier.binnings_[name]
        values = Number(column=name, blank_codes=binning.bins.special_codes).values(
            loans.inputs([name])
        )
        low, high = np.nanmin(values), np.nanmax(values)
        if outside := [cut for cut in manual.cuts if not low < cut <= high]:
            notice("The cuts %s of %r lie outside its values, %g to %g.", outside, name, low, high)
        if merged := sorted(set(manual.cuts) - {*binning.bins.cuts, *outside}):
            notice(
                "The cuts %s of %r were removed, since the loans there go against its %s trend. "
                "To keep them, set no trend and pass --monotone %s=free.",
                *(merged, name, binning.found.trend, name),
            )

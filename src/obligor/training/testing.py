"""The one test of the champion, on loans that nothing was fitted or chosen on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from obligor.base.arrays import Array
from obligor.evaluation.comparison import auc_gain, fold_rankings, mean_over
from obligor.evaluation.runs import FoldResult, ModelRun
from obligor.lending.scored import Scored
from obligor.models.pipeline import Rows
from obligor.stats.calibration import calibration_table
from obligor.stats.discrimination import Estimate, Ranking
from obligor.stats.metrics import measure
from obligor.stats.rates import rates_by
from obligor.stats.splits import Fold
from obligor.tape.loans import vintage_labels


@dataclass(frozen=True)
class Baseline:
    """The lender's own ranking of the test loans, and the champion's ``gain`` in AUC over it."""

    name: str
    auc: Estimate
    gain: Estimate

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "auc": self.auc.value,
            "auc_low": self.auc.low,
            "auc_high": self.auc.high,
            "gain": self.gain.value,
            "gain_low": self.gain.low,
            "gain_high": self.gain.high,
            "p_value": self.gain.p_value,
        }


@dataclass(frozen=True)
class HeldOut:
    """What the test found.

    ``curves`` holds the ROC curve of the champion and of the baseline, ``bands`` the default rate
    by tenth of the score, and ``vintages`` by vintage, out of fold for the training loans.
    """

    metrics: dict[str, float]
    observed_interval: tuple[float, float]
    baseline: Baseline | None
    curves: pl.DataFrame
    bands: pl.DataFrame
    vintages: pl.DataFrame | None


def judge(name: str, train: Scored, test: Scored, lender: tuple[str, Array] | None) -> HeldOut:
    """Measure the champion on the test loans, beside the ``lender``'s named score if given."""
    outcome, weights = test.loans.defaulted, test.loans.weights
    ranking = Ranking(outcome, test.probability, weights)
    curves = [ranking.curve().with_columns(model=pl.lit(name))]
    baseline = None
    if lender is not None:
        theirs = Ranking(outcome, lender[1], weights)
        baseline = Baseline(lender[0], theirs.auc_estimate(), ranking.auc_gain(theirs))
        curve = theirs.curve().with_columns(model=pl.lit(f"lender's {lender[0]}"))
        curves.append(curve)
    counts = {"loans": len(outcome), "defaults": int(outcome.sum())}
    overall = rates_by(pl.zeros(len(outcome), eager=True), outcome, weights=weights)
    return HeldOut(
        metrics=counts | measure(outcome, test.probability, weights),
        observed_interval=overall.select("low", "high").row(0),
        baseline=baseline,
        curves=pl.concat(curves, how="vertical_relaxed"),
        bands=calibration_table(outcome, test.probability, weights),
        vintages=_by_vintage({"training": train, "test": test}),
    )


def baseline_on_folds(
    lender: tuple[str, Array], champion: ModelRun, rows: Rows, folds: Sequence[Fold]
) -> Baseline:
    """Measure the ``lender``'s named score on the training folds, as the models were."""
    name, score = lender
    theirs = fold_rankings(ModelRun([FoldResult(test, score[test]) for _, test in folds]), rows)
    level = mean_over(folds, [ranking.auc_estimate() for ranking in theirs])
    return Baseline(name, level, auc_gain(fold_rankings(champion, rows), theirs, folds))


def _by_vintage(sides: dict[str, Scored]) -> pl.DataFrame | None:
    dates = [side.loans.dates for side in sides.values()]
    if any(each is None for each in dates):
        return None
    # Labelled together, so that both sides have periods of one length.
    labels = vintage_labels(pl.concat(pl.Series(each) for each in dates).to_numpy()).alias(
        "vintage"
    )
    tables, start = [], 0
    for name, side in sides.items():
        loans = side.loans
        own = labels.slice(start, len(loans))
        table = rates_by(own, loans.defaulted, side.probability, loans.weights)
        tables.append(table.with_columns(side=pl.lit(name)))
        start += len(loans)
    return pl.concat(tables).drop_nulls("vintage").sort("vintage", maintain_order=True)

"""How models compare on shared folds, and which of them cannot be told apart."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from obligor.base.dataset import Dataset
from obligor.evaluation.runs import ModelRun
from obligor.stats import significance
from obligor.stats.discrimination import Estimate, Ranking
from obligor.stats.metrics import measure
from obligor.stats.splits import Fold

TIE_LEVEL = 0.05


@dataclass(frozen=True)
class Comparison:
    """The models that ran, best AUC first, and the errors of those that did not.

    ``table`` holds each metric's mean over the folds. ``auc_low`` and ``auc_high`` are DeLong's
    95% interval for that mean. ``p_delong``, ``p_corrected_t`` and ``p_wilcoxon`` test each model
    against the best, with Holm's adjustment, and ``tied`` marks those that DeLong's test cannot
    tell from it. ``by_fold`` holds every metric of every model on every fold.
    """

    table: pl.DataFrame
    by_fold: pl.DataFrame
    friedman_p: float | None
    errors: dict[str, str]


def fold_metrics(runs: Mapping[str, ModelRun], rows: Dataset) -> pl.DataFrame:
    """Return one row of every metric for each model and fold."""
    return pl.DataFrame(
        [
            {"model": name, "fold": number, "seconds": fold.seconds}
            | measure(rows.outcomes[fold.test], fold.probability, _weights(rows, fold.test))
            for name, model_run in runs.items()
            for number, fold in enumerate(model_run.folds)
        ]
    )


def compare(runs: Mapping[str, ModelRun], rows: Dataset, folds: Sequence[Fold]) -> Comparison:
    """Rank the models by mean AUC over the folds, and test each against the best."""
    by_fold = fold_metrics(runs, rows)
    rankings = {name: fold_rankings(run, rows) for name, run in runs.items() if not run.error}
    aucs = {name: np.array([fold.auc for fold in each]) for name, each in rankings.items()}
    best, *others = sorted(aucs, key=lambda name: -aucs[name].mean())

    levels = [mean_over(folds, [r.auc_estimate() for r in rankings[n]]) for n in (best, *others)]
    gaps = [aucs[best] - aucs[name] for name in others]
    p_values = {
        "p_delong": [auc_gain(rankings[best], rankings[name], folds).p_value for name in others],
        "p_corrected_t": [
            significance.corrected_mean(g, held_out_ratio(folds)).p_value for g in gaps
        ],
        "p_wilcoxon": [significance.wilcoxon(gap) for gap in gaps],
    }
    tests = pl.DataFrame(
        {
            "model": [best, *others],
            "auc_low": [max(level.low, 0.0) for level in levels],
            "auc_high": [min(level.high, 1.0) for level in levels],
        }
        | {name: np.r_[np.nan, significance.holm(np.array(p))] for name, p in p_values.items()}
    ).fill_nan(None)
    means = by_fold.group_by("model").agg(
        pl.exclude("fold", "seconds", "auc_low", "auc_high").mean(), pl.col("seconds").sum()
    )
    table = tests.join(means, on="model", maintain_order="left").with_columns(
        tied=pl.col("p_delong").fill_null(1) >= TIE_LEVEL
    )
    scores = np.column_stack(list(aucs.values()))
    friedman_p = significance.friedman(scores)[1] if len(aucs) > 2 and len(folds) > 1 else None
    errors = {name: run.error for name, run in runs.items() if run.error}
    return Comparison(
        table.select("model", "auc", pl.exclude("model", "auc")), by_fold, friedman_p, errors
    )


def pairwise_tests(by_fold: pl.DataFrame, metric: str, folds: Sequence[Fold]) -> pl.DataFrame:
    """Test each pair of models on a metric's fold values.

    ``gap`` is ``first`` less ``second``, with the corrected 95% interval. ``p_holm`` adjusts
    ``p_corrected_t`` for the number of pairs; ``p_independent_t`` and ``p_wilcoxon`` are plain.
    """
    values = {
        name: part[metric].to_numpy()
        for (name,), part in by_fold.group_by("model", maintain_order=True)
    }
    pairs = []
    for first, second in combinations(values, 2):
        gap = significance.corrected_mean(values[first] - values[second], held_out_ratio(folds))
        pairs.append(
            {
                "first": first,
                "second": second,
                "gap": gap.value,
                "low": gap.low,
                "high": gap.high,
                "p_corrected_t": gap.p_value,
                "p_independent_t": significance.independent_t(values[first], values[second]),
                "p_wilcoxon": significance.wilcoxon(values[first] - values[second]),
            }
        )
    adjusted = significance.holm(np.array([pair["p_corrected_t"] for pair in pairs]))
    return pl.DataFrame(pairs).with_columns(p_holm=adjusted)


def held_out_ratio(folds: Sequence[Fold]) -> float:
    """Return the ratio of test to training rows, which the corrected t-test needs."""
    return sum(len(fold.test) for fold in folds) / sum(len(fold.train) for fold in folds)


def auc_gain(first: list[Ranking], second: list[Ranking], folds: Sequence[Fold]) -> Estimate:
    """Return the mean over folds of one model's AUC less another's, with DeLong's paired error."""
    return mean_over(folds, [a.auc_gain(b) for a, b in zip(first, second, strict=True)])


def mean_over(folds: Sequence[Fold], estimates: list[Estimate]) -> Estimate:
    """Average one estimate from each fold."""
    # Repeating the folds scores the same loans again, which must not narrow the interval.
    tested = np.concatenate([fold.test for fold in folds])
    repeats = len(tested) / np.count_nonzero(np.bincount(tested))
    variance = repeats * sum(each.standard_error**2 for each in estimates) / len(estimates) ** 2
    return Estimate(float(np.mean([each.value for each in estimates])), math.sqrt(variance))


def fold_rankings(run: ModelRun, rows: Dataset) -> list[Ranking]:
    """Rank each fold's loans by the model's log-odds."""
    return [
        Ranking(
            rows.outcomes[fold.test],
            fold.log_odds,
            _weights(rows, fold.test),
            clusters=None if rows.clusters is None else rows.clusters[fold.test],
        )
        for fold in run.folds
    ]


def _weights(rows: Dataset, positions: np.ndarray) -> np.ndarray | None:
    return None if rows.weights is None else rows.weights[positions]

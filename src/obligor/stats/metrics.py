"""Every metric of a set of probabilities, under one name each."""

import math

import numpy as np

from obligor.base.arrays import Array
from obligor.stats.discrimination import Ranking
from obligor.stats.odds import logit
from obligor.stats.rates import weights_or_ones

DEFINITIONS = {
    "auc": "chance that a default scores above a good loan, ties counting half",
    "gini": "2 * auc - 1",
    "ks": "widest gap between the two classes' cumulative score distributions",
    "pr_auc": "average precision: the area under the precision-recall steps",
    "brier": "mean of (probability - outcome)^2",
    "log_loss": "mean of -ln(probability given to what happened)",
    "predicted_rate": "mean probability",
    "observed_rate": "share of loans that defaulted",
    "accuracy": "(tp + tn) / all",
    "error": "1 - accuracy",
    "precision": "tp / (tp + fp)",
    "recall": "tp / (tp + fn)",
    "specificity": "tn / (tn + fp)",
    "false_positive_rate": "fp / (tn + fp)",
    "npv": "tn / (tn + fn)",
    "f1": "2 * tp / (2 * tp + fp + fn)",
    "mcc": "(tp * tn - fp * fn) / sqrt((tp + fp)(tp + fn)(tn + fp)(tn + fn))",
    "kappa": "(accuracy - chance accuracy) / (1 - chance accuracy)",
    "g_mean": "sqrt(recall * specificity)",
}


def measure(
    outcome: Array, probability: Array, weights: Array | None = None, threshold: float = 0.5
) -> dict[str, float]:
    """Return every metric in ``DEFINITIONS``, the AUC's 95% interval and the confusion counts.

    A loan counts as a predicted default when its probability is above ``threshold``.
    """
    return probability_metrics(outcome, probability, weights) | decision_metrics(
        outcome, probability > threshold, weights
    )


def probability_metrics(
    outcome: Array, probability: Array, weights: Array | None = None
) -> dict[str, float]:
    """Return the metrics that need no threshold."""
    ranking = Ranking(outcome, probability, weights)
    estimate = ranking.auc_estimate()
    return {
        "auc": ranking.auc,
        "auc_low": float(np.maximum(estimate.low, 0)),
        "auc_high": float(np.minimum(estimate.high, 1)),
        "gini": 2 * ranking.auc - 1,
        "ks": ranking.ks,
        "pr_auc": ranking.average_precision,
        "brier": float(np.average((probability - outcome) ** 2, weights=weights)),
        "log_loss": log_loss(outcome, logit(probability), weights),
        "predicted_rate": float(np.average(probability, weights=weights)),
        "observed_rate": float(np.average(outcome, weights=weights)),
    }


def log_loss(outcome: Array, log_odds: Array, weights: Array | None = None) -> float:
    """Return the mean of -ln(probability given to what happened), from log-odds."""
    # This is logaddexp(0, log_odds), several times faster.
    softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
    return float(np.average(softplus - outcome * log_odds, weights=weights))


def decision_metrics(
    outcome: Array, flagged: Array, weights: Array | None = None
) -> dict[str, float]:
    """Return the confusion counts of the loans ``flagged`` as defaults, and what follows.

    Weights are scaled to a mean of 1, so the counts sum to the number of loans.
    """
    weight = weights_or_ones(weights, len(outcome))
    cells = 2 * np.asarray(outcome, np.int64) + np.asarray(flagged, np.int64)
    tn, fp, fn, tp = np.bincount(cells, weight / weight.mean(), minlength=4).tolist()
    return confusion_metrics(tp=tp, fp=fp, tn=tn, fn=fn)


def confusion_metrics(*, tp: float, fp: float, tn: float, fn: float) -> dict[str, float]:
    """Return the metrics of a confusion matrix. A ratio with nothing below the line is 0."""
    loans = tp + fp + tn + fn
    accuracy, recall, specificity = (tp + tn) / loans, _ratio(tp, tp + fn), _ratio(tn, tn + fp)
    chance = ((tp + fn) * (tp + fp) + (tn + fp) * (tn + fn)) / loans**2
    return {
        "accuracy": accuracy,
        "error": 1 - accuracy,
        "precision": _ratio(tp, tp + fp),
        "recall": recall,
        "specificity": specificity,
        "false_positive_rate": _ratio(fp, tn + fp),
        "npv": _ratio(tn, tn + fn),
        "f1": _ratio(2 * tp, 2 * tp + fp + fn),
        "mcc": _ratio(tp * tn - fp * fn, math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
        "kappa": _ratio(accuracy - chance, 1 - chance),
        "g_mean": math.sqrt(recall * specificity),
        "tp": tp,
        "fp": fp,
        "tn": tn,
        "fn": fn,
    }


def _ratio(above: float, below: float) -> float:
    return above / below if below else 0.0

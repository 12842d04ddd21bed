"""Making a model's probabilities true, from its results on the folds."""

from dataclasses import dataclass

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.base.dataset import Dataset
from obligor.evaluation.runs import ModelRun
from obligor.stats.calibration import shift_to_rate, slope_and_intercept
from obligor.stats.odds import expit

# A model that has learnt nothing is flattened towards the base rate, but never turned over.
LEAST_SLOPE, MOST_SLOPE = 0.01, 5.0


@dataclass(frozen=True)
class Calibration:
    """The straight line in log-odds that makes a model's out-of-fold probabilities true.

    ``probability`` holds those probabilities, for the training loans at ``positions``.
    """

    intercept: float
    slope: float
    positions: Array
    probability: Floats


def calibrate(model_run: ModelRun, rows: Dataset, anchor_rate: float | None) -> Calibration:
    """Fit the line on out-of-fold log-odds, at the loans' own default rate or at the anchor."""
    positions, log_odds = model_run.out_of_fold()
    outcome = rows.outcomes[positions]
    weights = None if rows.weights is None else rows.weights[positions]
    slope = float(
        np.clip(slope_and_intercept(outcome, log_odds, weights)[0], LEAST_SLOPE, MOST_SLOPE)
    )
    rate = anchor_rate or float(np.average(outcome, weights=weights))
    intercept = shift_to_rate(slope * log_odds, rate, weights)
    return Calibration(intercept, slope, positions, expit(intercept + slope * log_odds))

"""Whether probabilities are true, and the straight line in log-odds that makes them so."""

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.stats.bands import quantile_bands
from obligor.stats.metrics import log_loss
from obligor.stats.odds import expit, logit
from obligor.stats.rates import rates_by, weights_or_ones

_MOST_STEPS = 60


def slope_and_intercept(
    outcome: Array, log_odds: Array, weights: Array | None = None
) -> tuple[float, float]:
    """Fit logit P(default) = intercept + slope * log_odds with no penalty (Cox 1958).

    Newton's method on two unknowns, written out because statsmodels takes longer to import
    than a quick run takes to train.
    """
    weight = weights_or_ones(weights, len(outcome))
    design = np.column_stack([log_odds, np.ones(len(outcome))])
    line = np.array([0.0, float(logit(np.average(outcome, weights=weight)))])
    loss = log_loss(outcome, design @ line, weight)
    for _ in range(_MOST_STEPS):
        fitted = expit(design @ line)
        curvature = (design.T * (weight * fitted * (1 - fitted))) @ design
        step = np.linalg.lstsq(curvature, design.T @ (weight * (outcome - fitted)))[0]
        while (trial := log_loss(outcome, design @ (line + step), weight)) > loss + 1e-12:
            step /= 2
        line, loss = line + step, trial
        if np.abs(step).max() < 1e-8:
            break
    return float(line[0]), float(line[1])


def shift_to_rate(log_odds: Array, rate: float, weights: Array | None = None) -> float:
    """Return what to add to ``log_odds`` so that the mean probability is ``rate``.

    With the observed rate, this is the intercept of calibration in the large.
    """
    from scipy.optimize import brentq

    def excess(shift: float) -> float:
        return float(np.average(expit(log_odds + shift), weights=weights)) - goal

    goal = float(expit(logit(rate)))
    reach = float(np.abs(log_odds).max()) + 40
    return float(brentq(excess, -reach, reach))


def calibration_table(
    outcome: Array, probability: Array, weights: Array | None = None, bands: int = 10
) -> pl.DataFrame:
    """Compare predicted and observed rates in bands of equal size, from 1 (safest) up."""
    band = pl.Series("band", quantile_bands(probability, bands, weights) + 1)
    return rates_by(band, outcome, probability, weights)

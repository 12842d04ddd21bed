"""Whether probabilities are true, and the straight line in log-odds that makes them so."""

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.stats.bands import quantile_bands
from obligor.stats.odds import expit, logit
from obligor.stats.rates import rates_by, weights_or_ones

# One over a ridge that is too slight to move the line, but keeps it finite if the classes separate.
_C = 1e9


def slope_and_intercept(
    outcome: Array, log_odds: Array, weights: Array | None = None
) -> tuple[float, float]:
    """Fit logit P(default) = intercept + slope * log_odds (Cox 1958)."""
    from sklearn.linear_model import LogisticRegression

    weight = weights_or_ones(weights, len(outcome))
    rate = np.average(outcome, weights=weight)
    if not (0 < rate < 1 and np.ptp(log_odds[weight > 0])):
        return 0.0, float(logit(rate))
    centre, scale = log_odds.mean(), log_odds.std()
    line = LogisticRegression(C=_C, solver="newton-cholesky", tol=1e-9).fit(
        ((log_odds - centre) / scale)[:, None].astype(float), outcome, weight / weight.mean()
    )
    slope = line.coef_.item() / scale
    return float(slope), float(line.intercept_.item() - slope * centre)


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

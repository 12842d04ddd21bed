"""Stacking: the non-negative member weights of least log loss on validation loans."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from obligor.base.arrays import Array, Floats
from obligor.base.dataset import Dataset
from obligor.models.additive.fitting.sampling import (
    base_log_odds,
    total_loss,
)
from obligor.stats.odds import expit

# A member needs this share of an equal weight.
_MIN_WEIGHT = 0.15
# Weights are drawn towards equal ones, which are all that a small table can justify. The prior is
# Student's t with three degrees of freedom, so that a clear winner can still take nearly all.
_PRIOR_SCALE = 0.12


@dataclass(frozen=True)
class Stack:
    """Log-odds as ``intercept`` plus the weighted sum of the members' log-odds."""

    intercept: float
    weights: Floats

    def log_odds(self, members: Floats) -> Floats:
        """Combine a row of log-odds for each member."""
        return self.intercept + self.weights @ members


def fit_stack(members: Floats, sizes: Floats, loans: Dataset, leaf_cost: float) -> Stack:
    """Weigh ``members``, each a row of held-out log-odds for ``loans``.

    ``sizes`` are their shares of the budget of leaves. The member whose weight is smallest for its
    size is dropped, until one is left, or all have enough weight and fit in the budget together.
    """
    kept = np.ptp(members, axis=1) > 0
    minimums = (_MIN_WEIGHT + leaf_cost * sizes) / max(kept.sum(), 1)
    while True:
        stack = _fit(members, loans, kept)
        kept = stack.weights > 0
        surplus = stack.weights - minimums
        if kept.sum() == 1 or (np.all(surplus[kept] >= 0) and sizes[kept].sum() <= 1):
            return stack
        kept[np.where(kept, surplus, np.inf).argmin()] = False


def _fit(members: Floats, loans: Dataset, kept: Array) -> Stack:
    outcome, weights = loans.outcomes, loans.row_weights
    centres = np.average(members, axis=1, weights=weights)
    design = np.vstack([np.ones(len(loans)), members - centres[:, None]])
    prior_mean = np.r_[base_log_odds(loans), kept / max(kept.sum(), 1)]
    spreads = np.r_[1e4, np.full(len(members), 3 * _PRIOR_SCALE**2)]

    def cost(parameters: Floats) -> tuple[float, Floats]:
        log_odds, deviation = parameters @ design, parameters - prior_mean
        loss = total_loss(loans, log_odds) + 2 * np.log1p(deviation**2 / spreads).sum()
        gradient = design @ (weights * (expit(log_odds) - outcome))
        return loss, gradient + 4 * deviation / (spreads + deviation**2)

    bounds = [(None, None), *((0, None if keep else 0) for keep in kept)]
    parameters = minimize(cost, prior_mean, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7).x
    return Stack(float(parameters[0] - parameters[1:] @ centres), parameters[1:])

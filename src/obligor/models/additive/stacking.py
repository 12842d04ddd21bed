"""The members' weights: those that make held-out loans likeliest, and none below zero."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from obligor.base.arrays import Array, Floats
from obligor.models.additive.sample import Sample
from obligor.stats.odds import expit

# A member must earn this part of an equal weight, and this much more to take all the leaves.
_PRICE_OF_ENTRY, _PRICE_OF_LEAVES = 0.15, 3.5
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


def fit_stack(members: Floats, sizes: Floats, loans: Sample) -> Stack:
    """Weigh ``members``, each a row of held-out log-odds for ``loans``.

    ``sizes`` are their shares of the budget of leaves. The member that least earns its place
    is dropped, until one is left, or all earn theirs and fit in the budget together.
    """
    kept = np.ptp(members, axis=1) > 0
    prices = (_PRICE_OF_ENTRY + _PRICE_OF_LEAVES * sizes) / max(kept.sum(), 1)
    while True:
        stack = _fit(members, loans, kept)
        kept = stack.weights > 0
        surplus = stack.weights - prices
        if kept.sum() == 1 or (np.all(surplus[kept] >= 0) and sizes[kept].sum() <= 1):
            return stack
        kept[np.where(kept, surplus, np.inf).argmin()] = False


def _fit(members: Floats, loans: Sample, kept: Array) -> Stack:
    outcome, weights = loans.outcome, loans.weights
    centres = np.average(members, axis=1, weights=weights)
    design = np.vstack([np.ones(len(loans)), members - centres[:, None]])
    even = np.r_[loans.base_log_odds, kept / max(kept.sum(), 1)]
    spreads = np.r_[1e4, np.full(len(members), 3 * _PRIOR_SCALE**2)]

    def cost(line: Floats) -> tuple[float, Floats]:
        log_odds, away = line @ design, line - even
        loss = loans.loss(log_odds) + 2 * np.log1p(away**2 / spreads).sum()
        slope = design @ (weights * (expit(log_odds) - outcome))
        return loss, slope + 4 * away / (spreads + away**2)

    bounds = [(None, None), *((0, None if keep else 0) for keep in kept)]
    line = minimize(cost, even, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7).x
    return Stack(float(line[0] - line[1:] @ centres), line[1:])

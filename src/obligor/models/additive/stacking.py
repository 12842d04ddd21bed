"""The members' weights: those that make held-out loans likeliest, and none below zero."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from obligor.base.arrays import Array, Floats
from obligor.stats.metrics import log_loss
from obligor.stats.odds import expit, logit

# A member with a smaller share of the weight is not worth its trees.
LEAST_SHARE = 0.05
# The pull towards equal weights, which is all that a small table can justify.
_PULL = 10.0


@dataclass(frozen=True)
class Stack:
    """Log-odds as ``intercept`` plus the weighted sum of the members' log-odds."""

    intercept: float
    weights: Floats

    def log_odds(self, members: Floats) -> Floats:
        """Combine a row of log-odds for each member."""
        return self.intercept + self.weights @ members


def fit_stack(members: Floats, outcome: Array, weights: Floats) -> Stack:
    """Weigh ``members``, each a row of held-out log-odds, dropping those that earn too little."""
    kept = np.ones(len(members), bool)
    while True:
        stack = _fit(members, outcome, weights, kept)
        slight = kept & (stack.weights < LEAST_SHARE * stack.weights.sum())
        if not np.any(stack.weights[slight]):
            return stack
        kept &= ~slight


def _fit(members: Floats, outcome: Array, weights: Floats, kept: Array) -> Stack:
    centres = np.average(members, axis=1, weights=weights)
    design = np.vstack([np.ones(len(outcome)), members - centres[:, None]])
    even = np.r_[logit(np.average(outcome, weights=weights)), kept / kept.sum()]
    pulls = np.r_[0.01, np.full(len(members), _PULL)]

    def cost(line: Floats) -> tuple[float, Floats]:
        log_odds, away = line @ design, line - even
        loss = weights.sum() * log_loss(outcome, log_odds, weights) + pulls @ away**2 / 2
        return loss, design @ (weights * (expit(log_odds) - outcome)) + pulls * away

    bounds = [(None, None), *((0, None if keep else 0) for keep in kept)]
    line = minimize(cost, even, jac=True, method="L-BFGS-B", bounds=bounds).x
    return Stack(float(line[0] - line[1:] @ centres), line[1:])

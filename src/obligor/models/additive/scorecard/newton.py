"""Penalised logistic regression with a floor under each coefficient."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from obligor.base.arrays import Array, Floats
from obligor.stats.metrics import log_loss
from obligor.stats.odds import expit

# A floor that no log-odds reach, so that one solver also serves the coefficients that are free.
NO_FLOOR = -100.0

_MOST_STEPS = 30
# In units of log-likelihood.
_TOLERANCE = 0.05


class Design(Protocol):
    """The loans' features, as the three products that Newton's method needs."""

    def log_odds(self, coefficients: Floats) -> Floats: ...

    def slope(self, errors: Floats) -> Floats: ...

    def curvature(self, variances: Floats) -> Floats: ...


@dataclass(frozen=True)
class Penalty:
    """Coefficients ``c`` cost ``price @ c + c @ ridge @ c / 2``, and stay at or above ``floor``."""

    price: Floats
    ridge: Floats
    floor: Floats


def minimise(
    design: Design, outcome: Array, weights: Floats, penalty: Penalty, start: Floats
) -> tuple[Floats, Floats]:
    """Return the coefficients of least log loss plus penalty, and the curvature of that sum."""
    price, ridge, floor, loans = penalty.price, penalty.ridge, penalty.floor, weights.sum()

    def cost(coefficients: Floats) -> tuple[float, Floats]:
        log_odds = design.log_odds(coefficients)
        paid = (price + ridge @ coefficients / 2) @ coefficients
        return loans * log_loss(outcome, log_odds, weights) + paid, log_odds

    current = np.maximum(start, floor)
    lowest, log_odds = cost(current)
    for _ in range(_MOST_STEPS):
        probability = expit(log_odds)
        slope = design.slope(weights * (probability - outcome)) + price + ridge @ current
        curvature = design.curvature(weights * probability * (1 - probability)) + ridge
        root = cholesky(curvature)
        target = root @ (current - floor) - solve_triangular(root, slope, trans="T")
        step = floor + nnls(root, target)[0] - current
        if -(slope @ step) < _TOLERANCE:
            return current + step, curvature
        while (trial := cost(current + step))[0] > lowest:
            step /= 2
        current, (lowest, log_odds) = current + step, trial
    return current, curvature

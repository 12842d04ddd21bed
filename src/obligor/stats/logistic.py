"""Penalised logistic regression with lower bounds on its coefficients, by Newton's method.

The logistic model, the blend's smooth member and the scorecard all fit with it. No library's
solver takes bounds together with a full penalty matrix.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from obligor.base.arrays import Array, Floats
from obligor.stats.metrics import log_loss
from obligor.stats.odds import expit

_MAX_STEPS = 50
_MAX_HALVINGS = 20
# The ridge is estimated again in this many of the first steps.
_RIDGE_STEPS = 3
# The Hessian is computed again once the loans' variances have moved by this share.
_STALE_SHARE = 0.2
_CHUNK_CELLS = 1_000_000
# Keeps a Hessian that was summed in single precision positive definite.
_JITTER = 1e-5


class Design(Protocol):
    """A design matrix X, as the three products that Newton's method needs."""

    def log_odds(self, coefficients: Floats) -> Floats:
        """Return X @ coefficients."""

    def gradient(self, residuals: Floats) -> Floats:
        """Return X' @ residuals."""

    def hessian(self, variances: Floats) -> Floats:
        """Return X' @ diag(variances) @ X."""


@dataclass(frozen=True)
class DenseDesign:
    """A design in single precision, with a row for each coefficient and a column for each loan."""

    rows: Array

    def log_odds(self, coefficients: Floats) -> Floats:
        return (coefficients.astype(np.float32) @ self.rows).astype(float)

    def gradient(self, residuals: Floats) -> Floats:
        return (self.rows @ residuals.astype(np.float32)).astype(float)

    def hessian(self, variances: Floats) -> Floats:
        roots, count = np.sqrt(variances).astype(np.float32), len(self.rows)
        total, size = np.zeros((count, count)), max(_CHUNK_CELLS // count, count)
        for start in range(0, len(roots), size):
            scaled = self.rows[:, start : start + size] * roots[start : start + size]
            total += scaled @ scaled.T
        return total + np.diag(_JITTER * np.diag(total) + 1e-12)


@dataclass(frozen=True)
class Penalty:
    """Coefficients ``c`` cost ``linear @ c + c @ ridge @ c / 2``, and stay at or above ``lower``.

    A free coefficient has a lower bound of minus infinity.
    """

    ridge: Floats
    lower: Floats
    linear: Floats | float = 0.0

    def cost(self, coefficients: Floats) -> float:
        return float((self.linear + self.ridge @ coefficients / 2) @ coefficients)


def fit_logistic(
    design: Design,
    outcome: Array,
    weights: Floats,
    penalty: Penalty,
    start: Floats,
    tolerance: float = 0.01,
    update_ridge: Callable[[Floats, Floats, Floats], Floats] | None = None,
) -> tuple[Floats, Floats]:
    """Return the coefficients of least summed log loss plus penalty, and that sum's Hessian.

    It stops at a step that gains less than ``tolerance``. ``update_ridge`` is given the ridge,
    the loss's Hessian H, and H times the unpenalised estimate, and returns a better ridge.
    """

    def objective(coefficients: Floats, log_odds: Floats) -> float:
        return weights.sum() * log_loss(outcome, log_odds, weights) + penalty.cost(coefficients)

    coefficients = np.maximum(start, penalty.lower)
    log_odds, last_variances = design.log_odds(coefficients), np.zeros(len(outcome))
    for number in range(_MAX_STEPS):
        probability = expit(log_odds)
        variances = weights * probability * (1 - probability)
        if np.abs(variances - last_variances).sum() >= _STALE_SHARE * variances.sum():
            hessian, last_variances = design.hessian(variances), variances
        gradient = design.gradient(weights * (probability - outcome))
        updating = update_ridge if number < _RIDGE_STEPS else None
        if updating:
            ridge = updating(penalty.ridge, hessian, hessian @ coefficients - gradient)
            penalty = replace(penalty, ridge=ridge)
        gradient = gradient + penalty.linear + penalty.ridge @ coefficients
        step = _bounded_step(hessian + penalty.ridge, gradient, penalty.lower - coefficients)
        change, before = design.log_odds(step), objective(coefficients, log_odds)
        for _ in range(_MAX_HALVINGS):
            if (gain := before - objective(coefficients + step, log_odds + change)) >= 0:
                break
            step, change = step / 2, change / 2
        coefficients, log_odds = coefficients + step, log_odds + change
        if gain < tolerance and not updating:
            break
    return np.maximum(coefficients, penalty.lower), hessian + penalty.ridge


def _bounded_step(hessian: Floats, gradient: Floats, lower: Floats) -> Floats:
    """Minimise the quadratic approximation over steps of at least ``lower``.

    With the free coefficients first, the Cholesky factor's last block involves only the bounded
    ones, which non-negative least squares solves exactly.
    """
    order = np.argsort(np.isfinite(lower), kind="stable")
    free = np.count_nonzero(np.isinf(lower))
    root = cholesky(hessian[np.ix_(order, order)])
    target = solve_triangular(root, -gradient[order], trans="T")
    step = lower[order]
    if free < len(step):
        block = root[free:, free:]
        step[free:] += nnls(block, target[free:] - block @ step[free:], maxiter=30 * len(step))[0]
    rest = target[:free] - root[:free, free:] @ step[free:]
    step[:free] = solve_triangular(root[:free, :free], rest)
    return step[np.argsort(order)]

"""Ridge logistic regression that can learn its own penalties, and hold coefficients to a sign.

No library has both. The penalties maximise the Laplace approximation to the marginal likelihood
by MacKay's (1992) updates, so no loans are held out to choose them.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.optimize import lsq_linear

from obligor.base.arrays import Array, Floats
from obligor.stats.metrics import log_loss
from obligor.stats.odds import expit, logit

_MOST_STEPS = 50
_LEARNING_STEPS = 3
_UPDATES_PER_STEP = 3
_MOST_HALVINGS = 20
_CHUNK_CELLS = 1_000_000
# The curvature is summed again once the loans' variances have moved by this share.
_STALE_SHARE = 0.2
# Keeps a curvature that was summed in single precision positive definite.
_JITTER = 1e-5
# How many coefficients' worth of evidence pull a block to its family, and a family to its start.
_FAMILY_PULL = 2.0
_START_PULL = 1.0


@dataclass(frozen=True)
class Prior:
    """For each coefficient, its penalty (or a first guess at it) and its sign, 0 if free.

    With ``blocks`` the penalties are learnt: one for each block, drawn towards those of the
    other blocks in its family. Both are numbered from 0.
    """

    penalties: Floats
    signs: Array
    blocks: Array | None = None
    families: Array | None = None


def fit_ridge(
    design: Array, outcome: Array, weights: Floats, prior: Prior, tolerance: float
) -> Floats:
    """Return the coefficients that minimise log loss plus half their penalised squares.

    ``design`` has a row for each coefficient, the first all ones for the intercept, which is
    not in ``prior``. Steps end when one gains less than ``tolerance`` for each loan.
    """
    penalties, signs = np.r_[0, prior.penalties], np.r_[0, prior.signs]
    coefficients = np.zeros(len(design))
    coefficients[0] = logit(np.average(outcome, weights=weights))
    log_odds = np.full(len(outcome), coefficients[0])
    summed_at = np.zeros(len(outcome))

    def cost(coefficients: Floats, log_odds: Floats) -> float:
        penalty = penalties @ coefficients**2 / 2
        return log_loss(outcome, log_odds, weights) + penalty / weights.sum()

    for number in range(_MOST_STEPS):
        fitted = expit(log_odds)
        variances = weights * fitted * (1 - fitted)
        if np.abs(variances - summed_at).sum() >= _STALE_SHARE * variances.sum():
            curvature, summed_at = _curvature(design, variances), variances
        slope = design @ (weights * (outcome - fitted)).astype(design.dtype)
        learning = prior.blocks is not None and number < _LEARNING_STEPS
        for _ in range(_UPDATES_PER_STEP * learning):
            penalties = _learnt(penalties, curvature, curvature @ coefficients + slope, prior)
        pull = slope - penalties * coefficients
        step = _newton_step(curvature + np.diag(penalties), pull, coefficients, signs)
        change, before = step.astype(design.dtype) @ design, cost(coefficients, log_odds)
        for _ in range(_MOST_HALVINGS):
            if (gain := before - cost(coefficients + step, log_odds + change)) >= 0:
                break
            step, change = step / 2, change / 2
        coefficients, log_odds = coefficients + step, log_odds + change
        if gain < tolerance and not learning:
            break
    return np.where(signs * coefficients < 0, 0, coefficients)


def _curvature(design: Array, variances: Floats) -> Floats:
    roots = np.sqrt(variances).astype(design.dtype)
    total = np.zeros((len(design), len(design)))
    size = max(_CHUNK_CELLS // len(design), len(design))
    for start in range(0, len(roots), size):
        scaled = design[:, start : start + size] * roots[start : start + size]
        total += scaled @ scaled.T
    return total + np.diag(_JITTER * np.diag(total) + 1e-12)


def _newton_step(curvature: Floats, pull: Floats, coefficients: Floats, signs: Array) -> Floats:
    root = np.linalg.cholesky(curvature)
    target = linalg.solve_triangular(root, pull, lower=True)
    if not signs.any():
        return linalg.solve_triangular(root.T, target)
    least = np.where(signs > 0, -coefficients, -np.inf)
    most = np.where(signs < 0, -coefficients, np.inf)
    return lsq_linear(root.T, target, (least, most), method="bvls").x


def _learnt(penalties: Floats, curvature: Floats, target: Floats, prior: Prior) -> Floats:
    """Set each block's penalty to its degrees of freedom over its sum of squares."""
    assert prior.blocks is not None and prior.families is not None
    inverse_root, _ = linalg.lapack.dtrtri(
        np.linalg.cholesky(curvature + np.diag(penalties)), lower=True
    )
    squares = np.square(inverse_root.T @ (inverse_root @ target))[1:]
    freedom = np.maximum(1 - penalties * np.square(inverse_root).sum(axis=0), 0)[1:]

    def pooled(members: Array, pull: float, towards: Floats) -> Floats:
        total_freedom, total_squares = np.bincount(members, freedom), np.bincount(members, squares)
        return (total_freedom[members] + pull) / (total_squares[members] + pull / towards)

    of_family = pooled(prior.families, _START_PULL, prior.penalties)
    return np.r_[0, pooled(prior.blocks, _FAMILY_PULL, of_family)]

"""The linear support vector machine's weights, by Newton's method (Chapelle 2007).

It minimises what scikit-learn's ``LinearSVC`` does. That one's hinge solver draws on one random
state for the whole process, so its fits in threads cannot be repeated, and its squared-hinge
solver is over ten times slower on a dense matrix.
"""

from typing import Any, Literal

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.sparse.linalg import cg

from obligor.base.arrays import Array, Floats
from obligor.models.margin import weighted_products

Loss = Literal["hinge", "squared_hinge"]

# The hinge's corner is rounded over each of these widths in turn, each fit starting the next.
_CORNERS = (1.0, 0.1, 0.01, 0.001)
_MAX_STEPS = 100
_TOLERANCE = 1e-10


def hinge_weights(matrix: Any, outcome: Array, costs: Floats, loss: Loss) -> Floats:
    """Minimise |w|^2 / 2 + sum(costs * loss(1 - sign * margin)). The intercept comes last."""
    signs = (2.0 * outcome - 1)[:, None]
    if sparse.issparse(matrix):
        signed = sparse.csr_array(sparse.hstack([matrix.multiply(signs), signs]))
    else:
        signed = np.ones((len(matrix), matrix.shape[1] + 1))
        signed[:, :-1] = matrix
        signed *= signs
    weights = np.zeros(signed.shape[1])
    if loss == "squared_hinge":
        return _minimise(signed, 2 * costs, np.inf, weights)
    for corner in _CORNERS:
        weights = _minimise(signed, costs / corner, corner, weights)
    return weights


def _minimise(signed: Any, costs: Floats, corner: float, weights: Floats) -> Floats:
    """Minimise a loss that is quadratic in the slack up to ``corner``, and linear beyond."""
    for _ in range(_MAX_STEPS):
        slack = 1 - signed @ weights
        gradient = weights - (costs * np.clip(slack, 0, corner)) @ signed
        quadratic = (slack > 0) & (slack < corner)
        direction = _newton_direction(signed, costs * quadratic, gradient)
        if -gradient @ direction <= _TOLERANCE * (1 + weights @ weights):
            break
        line = (weights, direction, slack, signed @ direction, costs, corner)
        if _derivative(0, *line) >= 0:
            break
        # The objective is convex, so its slope along the line crosses zero once.
        length = 1 if _derivative(1, *line) <= 0 else brentq(_derivative, 0, 1, line, rtol=1e-3)
        weights = weights + length * direction
    return weights


def _newton_direction(signed: Any, costs: Floats, gradient: Floats) -> Array:
    if sparse.issparse(signed):
        hessian = signed.T @ (signed * costs[:, None])
        return cg(hessian + sparse.eye_array(len(gradient)), -gradient)[0]
    hessian = weighted_products(signed, costs)
    # The slight damping keeps collinear columns of money solvable; it does not move the minimum.
    return np.linalg.solve(hessian + np.diag(1 + 1e-12 * np.diag(hessian)), -gradient)


def _derivative(
    length: float,
    weights: Floats,
    direction: Floats,
    slack: Floats,
    gain: Floats,
    costs: Floats,
    corner: float,
) -> float:
    residuals = costs * np.clip(slack - length * gain, 0, corner)
    return float((weights + length * direction) @ direction - residuals @ gain)

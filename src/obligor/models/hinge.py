"""The linear support vector machine's weights, by Newton's method (Chapelle 2007).

It minimises what liblinear does. liblinear draws on one random state for the whole process, so
its fits in threads cannot be repeated; this has no random part.
"""

from typing import Any, Literal

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.sparse.linalg import cg

from obligor.base.arrays import Array, Floats
from obligor.models.products import weighted_products

Loss = Literal["hinge", "squared_hinge"]

# The hinge's corner is rounded over each of these widths in turn, each fit starting the next.
_CORNERS = (1.0, 0.1, 0.01, 0.001)
_MOST_STEPS = 100
_SETTLED = 1e-10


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


def _minimise(signed: Any, stiffness: Floats, corner: float, weights: Floats) -> Floats:
    """Each loan pulls with ``stiffness`` times its shortfall, counted up to ``corner``."""
    for _ in range(_MOST_STEPS):
        shortfall = 1 - signed @ weights
        gradient = weights - (stiffness * np.clip(shortfall, 0, corner)) @ signed
        curved = (shortfall > 0) & (shortfall < corner)
        direction = _newton_direction(signed, stiffness * curved, gradient)
        if -gradient @ direction <= _SETTLED * (1 + weights @ weights):
            break
        line = (weights, direction, shortfall, signed @ direction, stiffness, corner)
        if _slope(0, *line) >= 0:
            break
        # The objective is convex, so its slope along the line crosses zero once.
        length = 1 if _slope(1, *line) <= 0 else brentq(_slope, 0, 1, line, rtol=1e-3)
        weights = weights + length * direction
    return weights


def _newton_direction(signed: Any, stiffness: Floats, gradient: Floats) -> Array:
    if sparse.issparse(signed):
        curvature = signed.T @ (signed * stiffness[:, None])
        return cg(curvature + sparse.eye_array(len(gradient)), -gradient)[0]
    curvature = weighted_products(signed, stiffness)
    # The slight damping keeps collinear columns of money solvable; it does not move the minimum.
    return np.linalg.solve(curvature + np.diag(1 + 1e-12 * np.diag(curvature)), -gradient)


def _slope(
    length: float,
    weights: Floats,
    direction: Floats,
    shortfall: Floats,
    gain: Floats,
    stiffness: Floats,
    corner: float,
) -> float:
    pull = stiffness * np.clip(shortfall - length * gain, 0, corner)
    return float((weights + length * direction) @ direction - pull @ gain)

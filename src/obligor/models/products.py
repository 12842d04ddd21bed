"""Products of a tall matrix, taken in blocks of rows so that it is never copied whole."""

import numpy as np

from obligor.base.arrays import Floats

_ROWS_AT_ONCE = 20_000


def weighted_products(matrix: Floats, weights: Floats) -> Floats:
    """Return X' diag(weights) X, for weights that are not negative."""
    total = np.zeros((matrix.shape[1], matrix.shape[1]))
    counted = np.flatnonzero(weights)
    for rows in np.array_split(counted, 1 + len(counted) // _ROWS_AT_ONCE):
        rooted = matrix[rows] * np.sqrt(weights[rows])[:, None]
        total += rooted.T @ rooted
    return total


def row_variances(matrix: Floats, covariance: Floats) -> Floats:
    """Return x' covariance x for each row x."""
    blocks = np.array_split(matrix, 1 + len(matrix) // _ROWS_AT_ONCE)
    return np.concatenate([np.einsum("ij,ij->i", block @ covariance, block) for block in blocks])

"""Rescaling sample weights."""

import numpy as np

from obligor.base.arrays import Array, Floats


def as_loan_counts(outcome: Array, weights: Floats) -> Floats:
    """Scale weights to effective loan counts. Equal weights, of any size, become ones.

    The log-likelihood's Hessian then equals its gradient's variance, as for unweighted loans.
    """
    relative = weights / weights.max()
    variance = relative * np.square(outcome - np.average(outcome, weights=relative))
    return relative * (variance.sum() / (relative * variance).sum() if variance.any() else 1.0)


def balanced_weights(outcome: Array, weights: Floats) -> Floats:
    """Return weights of the same total, of which defaults and good loans have half each."""
    return weights * weights.sum() / (2 * np.bincount(outcome, weights)[outcome])

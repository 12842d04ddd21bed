"""Rescaling sample weights."""

import numpy as np

from obligor.base.arrays import Array, Floats


def as_loan_counts(outcome: Array, weights: Floats) -> Floats:
    """Scale weights to the information that they hold. Equal weights, of any size, become ones.

    The likelihood's curvature then equals the variance of its slope, as for loans simply counted.
    """
    relative = weights / weights.max()
    surprise = relative * np.square(outcome - np.average(outcome, weights=relative))
    return relative * (surprise.sum() / (relative * surprise).sum() if surprise.any() else 1.0)


def balanced_weights(outcome: Array, weights: Floats) -> Floats:
    """Return weights of the same total, of which defaults and good loans have half each."""
    return weights * weights.sum() / (2 * np.bincount(outcome, weights)[outcome])

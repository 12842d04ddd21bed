"""Expected maximum profit (Verbraken, Bravo, Weber and Baesens 2014)."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from obligor.base.arrays import Array
from obligor.stats.rates import weights_or_ones

# The paper's figures, kept so that results compare with published ones: the return on a good
# loan, and the chances that a default loses nothing or everything. Other losses are uniform.
RETURN, NO_LOSS, FULL_LOSS = 0.2644, 0.55, 0.10


class MaximumProfit(NamedTuple):
    """The gain over approving everyone, per unit lent, and the share of loans declined for it."""

    emp: float
    declined: float


def expected_maximum_profit(
    defaulted: Array, score: Array, weights: Array | None = None
) -> MaximumProfit:
    """Average, over the loss in a default, the profit of the best cut-off for that loss.

    Isotonic regression pools the loans into the segments of the ROC curve's convex hull. Each
    segment is worth declining from one loss upward, so the integral is exact.
    """
    weight = weights_or_ones(weights, len(score))
    tie = np.unique_inverse(score).inverse_indices
    mass, bads = np.bincount(tie, weight), np.bincount(tie, weight * defaulted)
    mass, bads = mass[mass > 0], bads[mass > 0]
    rate = isotonic_regression(bads / mass, weights=mass).x
    share, rate = mass[rate > 0] / weight.sum(), rate[rate > 0]
    worthwhile = np.maximum(1 - RETURN * (1 - rate) / rate, 0)
    uniform = 1 - NO_LOSS - FULL_LOSS
    return MaximumProfit(
        float(np.sum(share * rate * (FULL_LOSS * worthwhile + uniform * worthwhile**2 / 2))),
        float(np.sum(share * (FULL_LOSS * (worthwhile > 0) + uniform * worthwhile))),
    )

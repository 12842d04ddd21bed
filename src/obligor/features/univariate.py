"""Five measures of how one column differs between good loans and defaults.

Each takes the two classes' values already sorted, which is what makes them quick.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from obligor.base.arrays import Array, Floats

NEIGHBOURS = 3


class RankTests(NamedTuple):
    """Mann-Whitney's U of the defaults, its SD under the null, and Kolmogorov-Smirnov's D."""

    u: float
    deviation: float
    ks: float


def point_biserial(good: Floats, bad: Floats) -> float:
    """Return the correlation of the column with default, or 0 if it is constant."""
    if min(good[0], bad[0]) == max(good[-1], bad[-1]):
        return 0.0
    gap = bad.mean() - good.mean()
    between = gap**2 * len(good) * len(bad) / (len(good) + len(bad))
    within = len(good) * good.var() + len(bad) * bad.var()
    return float(np.sign(gap) * np.sqrt(between / (between + within)))


def rank_tests(good: Floats, bad: Floats) -> RankTests:
    """Compare the two distributions. Ties count half, and lower the SD of U."""
    pooled = np.sort(np.concatenate([good, bad]))
    loans = len(pooled)
    ends = np.append(np.flatnonzero(np.diff(pooled)), loans - 1)
    bad_so_far = np.searchsorted(bad, pooled[ends], side="right")
    good_so_far = ends + 1 - bad_so_far
    bad_here, good_here = np.diff(bad_so_far, prepend=0.0), np.diff(good_so_far, prepend=0.0)
    tied = bad_here + good_here
    untied = loans + 1 - np.sum(tied**3 - tied) / (loans * (loans - 1))
    return RankTests(
        u=float(np.sum(bad_here * (good_so_far - good_here / 2))),
        deviation=float(np.sqrt(len(good) * len(bad) / 12 * max(untied, 0))),
        ks=float(np.abs(bad_so_far / len(bad) - good_so_far / len(good)).max()),
    )


def mutual_information(good: Floats, bad: Floats) -> float:
    """Return Ross's (2014) nearest-neighbour estimate, in nats. Ties must be broken already."""
    if min(len(good), len(bad)) < 2:
        return 0.0
    loans, total = len(good) + len(bad), 0.0
    for own, other in ((good, bad), (bad, good)):
        k = min(NEIGHBOURS, len(own) - 1)
        # The counts are small whole numbers, so digamma is needed once for each that occurs.
        tally = np.bincount(_nearer_than_neighbour(own, other, k))[1:]
        total += len(own) * (digamma(k) - digamma(len(own)))
        total -= np.sum(tally * digamma(np.arange(1, len(tally) + 1)))
    return max(0.0, float(digamma(loans) + total / loans))


def _nearer_than_neighbour(own: Floats, other: Floats, k: int) -> Array:
    """Count, for each of ``own``, the loans nearer than its k-th neighbour there, itself too."""
    padded = np.concatenate([np.full(k, -np.inf), own, np.full(k, np.inf)])
    gaps = [np.abs(padded[start : start + len(own)] - own) for start in range(2 * k + 1)]
    # On a line, a point and its k nearest are a run of k + 1: the one that reaches least far.
    radius = np.min([np.maximum(gaps[start], gaps[start + k]) for start in range(k + 1)], axis=0)
    count = np.sum([gap < radius for gap in gaps], axis=0)
    count += np.searchsorted(other, own + radius) - np.searchsorted(other, own - radius, "right")
    tied = own[radius == 0]
    count[radius == 0] = sum(
        np.searchsorted(values, tied, "right") - np.searchsorted(values, tied)
        for values in (own, other)
    )
    return count

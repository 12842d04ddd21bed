"""Splitting loans into training and test sets.

Everywhere, ``groups`` numbers the loans that belong together, such as one borrower's. No group
is ever on both sides of a fold.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from obligor.base.arrays import Array


class Fold(NamedTuple):
    """Row positions to fit on and to score."""

    train: Array
    test: Array


def stratified_folds(
    outcome: Array, count: int, *, repeats: int = 1, groups: Array | None = None, seed: int = 0
) -> list[Fold]:
    """Deal the loans into ``count`` folds with even default rates, ``repeats`` times over."""
    random = np.random.default_rng(seed)
    folds = []
    for _ in range(repeats):
        place, _, member = _shuffled_groups(outcome, groups, random)
        folds += [_fold((place % count)[member] == number) for number in range(count)]
    return folds


def holdout(
    outcome: Array,
    share: float,
    *,
    groups: Array | None = None,
    seed: int = 0,
    periods: Array | None = None,
) -> Fold:
    """Set aside ``share`` of the defaults and of the other loans at random, in each period."""
    place, has_default, member = _shuffled_groups(outcome, groups, np.random.default_rng(seed))
    order, sizes = np.argsort(place), np.bincount(member)
    # The share is of loans, not of groups. A group too large for the test set trains.
    order = order[sizes[order] <= max(1, share * len(member))]
    share *= len(member) / max(1, sizes[order].sum())
    tested = np.zeros(len(sizes), bool)
    strata = np.zeros(len(sizes), np.int64)
    if periods is not None:
        np.maximum.at(strata, member, 2 * periods)
    strata = (strata + has_default)[order]
    for stratum in (order[strata == each] for each in np.unique(strata)):
        counts = sizes[stratum]
        tested[stratum] = np.cumsum(counts) - counts / 2 < round(share * counts.sum())
    return _fold(tested[member])


def out_of_time(dates: Array, start: np.datetime64, *, groups: Array | None = None) -> Fold:
    """Train on the loans before ``start`` and test on the rest.

    A later loan whose group has an earlier one is on neither side: to test on it would reward
    remembering the borrower, and to train on it would let the future in. Undated loans train.
    """
    later = dates >= start
    tested = later if groups is None else later & ~np.isin(groups, groups[~later])
    return Fold(np.flatnonzero(~later), np.flatnonzero(tested))


def start_of_latest(dates: Array, share: float) -> np.datetime64:
    """Return the date from which about ``share`` of the loans were made. No date is divided."""
    days, counts = np.unique(dates[~np.isnat(dates)], return_counts=True)
    later_share = np.cumsum(counts[::-1])[::-1] / counts.sum()
    return days[1 + np.abs(later_share[1:] - share).argmin()] if len(days) > 1 else days[0]


def rolling_folds(dates: Array, count: int, *, groups: Array | None = None) -> list[Fold]:
    """Test on each of up to ``count`` successive periods, training on all that came before."""
    shares = np.arange(count, 0, -1) / (count + 1)
    starts = sorted({start_of_latest(dates, share) for share in shares})
    folds = []
    for start, end in pairwise([*starts, np.datetime64("9999-12-31")]):
        train, later = out_of_time(dates, start, groups=groups)
        folds.append(Fold(train, later[dates[later] < end]))
    return [fold for fold in folds if len(fold.train) and len(fold.test)]


def _shuffled_groups(
    outcome: Array, groups: Array | None, random: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Queue the groups at random, those with a default last.

    Returns each group's place in the queue, whether it has a default, and each loan's group.
    """
    member = np.arange(len(outcome)) if groups is None else np.unique_inverse(groups)[1]
    has_default = np.bincount(member, outcome) > 0
    shuffled = random.permutation(len(has_default))
    place = np.empty(len(shuffled), np.int64)
    place[shuffled[np.argsort(has_default[shuffled], kind="stable")]] = np.arange(len(shuffled))
    return place, has_default, member


def _fold(tested: Array) -> Fold:
    return Fold(np.flatnonzero(~tested), np.flatnonzero(tested))

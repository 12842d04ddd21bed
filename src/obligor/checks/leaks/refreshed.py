"""A score taken again after the decision: like the first for good loans, far lower for defaults."""

from collections.abc import Iterator

import numpy as np

from obligor.base.arrays import Floats
from obligor.checks.columns import figure, filled, ranks
from obligor.checks.findings import Finding, leak
from obligor.checks.leaks.case import Case

_LEAST_AUC = 0.76
# The share of defaults that must have left the first score's range, if nothing else has leaked.
_OUT_OF_RANGE = 0.35


def refreshed_scores(case: Case) -> Iterator[Finding]:
    """Find a strong score that has a much weaker twin on the same scale."""
    names = case.numbers(case.suspects)
    for later in (name for name in names if case.bins(name).steady_auc >= _LEAST_AUC):
        area = case.bins(later).steady_auc
        for first in names:
            weaker = case.bins(first).steady_auc - 0.5 <= 0.55 * (area - 0.5)
            if weaker and _same_scale(case, first, later) and _has_moved(case, first, later):
                middle = [
                    figure(float(np.nanmedian(case.values[name][case.goods :])))
                    for name in (later, first)
                ]
                yield leak(
                    "refreshed-score",
                    later,
                    f"For good loans it is much like {first!r}. For defaults its median is "
                    f"{middle[0]}, against {middle[1]}. Its AUC is {area:.3f}, against "
                    f"{case.bins(first).steady_auc:.3f}.",
                )
                break


def _same_scale(case: Case, first: str, later: str) -> bool:
    """Say whether, among good loans, two columns look like two readings of one score."""
    readings = [case.values[name][case.few_goods] for name in (first, later)]
    if any(np.isnan(values).mean() > 0.5 for values in readings):
        return False
    middles, spreads = np.transpose([_middle_and_spread(values) for values in readings])
    # Scores sit far from zero. Ratios and counts do not, and are often alike by accident.
    is_score = middles.min() >= max(20, 2.5 * spreads.max())
    alike = np.ptp(middles) <= 0.75 * spreads.max() and spreads.max() < 3 * spreads.min()
    return bool(is_score and alike and ranks(readings[0]) @ ranks(readings[1]) >= 0.25)


def _has_moved(case: Case, first: str, later: str) -> bool:
    before, after = (filled(case.values[name][case.few_defaults]) for name in (first, later))
    if min(len(before), len(after)) < 10:
        return False
    middle, spread = _middle_and_spread(before)
    if abs(np.median(after) - middle) < 0.5 * spread:
        return False
    low, high = np.nanquantile(case.values[first][case.few_goods], [0.01, 0.99])
    return bool(case.leaks) or bool(np.mean((after < low) | (after > high)) >= _OUT_OF_RANGE)


def _middle_and_spread(values: Floats) -> tuple[float, float]:
    low, middle, high = np.quantile(filled(values), [0.25, 0.5, 0.75])
    return middle, high - low

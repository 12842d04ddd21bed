"""A score taken again after the decision: like the first for good loans, far lower for defaults."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from obligor.base.arrays import Floats
from obligor.checks.columns import figure, filled, ranks
from obligor.checks.findings import Finding, leak
from obligor.checks.leaks.case import Case

_LEAST_AUC = 0.76
# The share of defaults that must have left the first score's range, if nothing else has leaked.
_OUT_OF_RANGE = 0.35


class Scale(NamedTuple):
    """A median and an interquartile range."""

    middle: float
    spread: float


def refreshed_scores(case: Case) -> Iterator[Finding]:
    """Find a strong score that has a much weaker twin on the same scale."""
    names = case.numbers(case.suspects)
    strong = [name for name in names if case.bins(name).steady_auc >= _LEAST_AUC]
    scales = _score_scales(case, names) if strong else {}
    for later, first in product([name for name in strong if name in scales], scales):
        weak, area = (case.bins(name).steady_auc for name in (first, later))
        if weak - 0.5 > 0.55 * (area - 0.5) or not _alike(scales[first], scales[later]):
            continue
        before, after = (case.values[name] for name in (first, later))
        related = ranks(before[case.few_goods]) @ ranks(after[case.few_goods]) >= 0.25
        if related and _has_moved(case, before, after):
            was, now = (figure(np.nanmedian(values[case.goods :])) for values in (before, after))
            yield leak(
                "refreshed-score",
                later,
                f"For good loans it is much like {first!r}. For defaults its median is {now}, "
                f"against {was}. Its AUC is {area:.3f}, against {weak:.3f}.",
            )


def _score_scales(case: Case, names: list[str]) -> dict[str, Scale]:
    """Keep what sits far from zero, as scores do. Ratios and counts are often alike by accident."""
    readings = {name: case.values[name][case.few_goods] for name in names}
    scales = {name: _scale(v) for name, v in readings.items() if np.isnan(v).mean() <= 0.5}
    return {name: s for name, s in scales.items() if s.middle >= max(20, 2.5 * s.spread)}


def _alike(first: Scale, second: Scale) -> bool:
    narrow, wide = sorted((first.spread, second.spread))
    return abs(first.middle - second.middle) <= 0.75 * wide and wide < 3 * narrow


def _has_moved(case: Case, first: Floats, later: Floats) -> bool:
    before, after = (filled(values[case.few_defaults]) for values in (first, later))
    if min(len(before), len(after)) < 10:
        return False
    middle, spread = _scale(before)
    if abs(np.median(after) - middle) < 0.5 * spread:
        return False
    low, high = np.nanquantile(first[case.few_goods], [0.01, 0.99])
    return bool(case.leaks) or bool(np.mean((after < low) | (after > high)) >= _OUT_OF_RANGE)


def _scale(values: Floats) -> Scale:
    low, middle, high = np.quantile(filled(values), [0.25, 0.5, 0.75])
    return Scale(middle, high - low)

"""A column that starts as a copy of another and is changed when a loan goes bad."""

from collections.abc import Iterator

import numpy as np

from obligor.checks.findings import Finding, leak
from obligor.checks.leaks.case import Case
from obligor.checks.leaks.names import name_hint
from obligor.checks.leaks.pair_search import guilty_first, measurements, related_pairs

_FEWEST_DEFAULTS, _LEAST_SHARE = 15, 0.1
# How many times more often defaults must differ, with other signs of servicing and without.
_LIFT, _LIFT_ALONE = 5, 100


def revised_copies(case: Case) -> Iterator[Finding]:
    """Find pairs such as the original and the current rate, equal unless a loan was modified."""
    names = [name for name in measurements(case) if _varies_freely(case, name)]
    for places in related_pairs(case, names):
        pair = [names[place] for place in places]
        first, second = (case.values[name] for name in pair)
        if np.mean(first[case.few_goods] == second[case.few_goods]) < 0.7:
            continue
        differs = np.abs(first - second) > 0
        goods, defaults = (int(part.sum()) for part in np.split(differs, [case.goods]))
        lift = defaults / case.defaults * case.goods / (goods + 1)
        needed = _LIFT if case.leaks or any(map(name_hint, pair)) else _LIFT_ALONE
        common = defaults >= max(_FEWEST_DEFAULTS, _LEAST_SHARE * case.defaults)
        if common and lift >= needed and not set(pair) & set(case.leaks):
            revised, original = guilty_first(case, *pair)
            yield leak(
                "revised-copy",
                revised,
                f"It differs from {original!r} on {defaults / case.defaults:.1%} of defaults, "
                f"but on only {goods / case.goods:.1%} of good loans.",
            )


def _varies_freely(case: Case, name: str) -> bool:
    """Rule out counts that are mostly zero: any two of those agree on most good loans."""
    goods = case.bins(name).counts[0]
    return bool(goods.max() < 0.5 * goods.sum())

"""Leaks that show beside a second column: in a ratio, a difference, or a changed copy."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.checks.columns import figure, filled, is_round, ranks
from obligor.checks.findings import Finding, doubt, leak
from obligor.checks.leaks import thresholds as th
from obligor.checks.leaks.bins import Bins, number_bins, ordered_auc
from obligor.checks.leaks.names import name_hint
from obligor.checks.leaks.regions import find_regions
from obligor.checks.leaks.search import LeakSearch

_MAX_EXAMINED = 80
OPERATIONS = ("divided by", "less")
# A ratio says much more than its parts only if they move together, so each column is tried with
# its closest partners alone. The work then grows with the columns, and not with their square.
_PARTNERS, _MIN_CORRELATION = 6, 0.4
_SCREEN_ROWS, _SCREEN_BINS, _SCREEN_AUC = 300, 10, 0.7
_PAIRS_AT_ONCE = 2_000


def leaking_pairs(search: LeakSearch) -> Iterator[Finding]:
    """Find pairs whose ratio or difference predicts far too well, such as paid over lent."""
    examined = 0
    for first, second, operation in _screened_pairs(search, measurements(search)):
        if first in search.leaks or second in search.leaks:
            continue
        if (examined := examined + 1) > _MAX_EXAMINED:
            return
        combined = combine(search.values[first], search.values[second], operation)
        alone = max(search.bins(first).auc, search.bins(second).auc)
        matched = _equal_by_outcome(search, first, second)
        limit = th.MATCHED_PAIR_AUC if matched else th.PAIR_AUC
        if not _evidence(number_bins(combined, search.goods), alone, limit, ""):
            continue
        first, second = _leak_first(search, first, second)
        combined = combine(search.values[first], search.values[second], operation)
        subject = f"This column {operation} {second!r}"
        bins = number_bins(combined, search.goods)
        evidence = _evidence(bins, alone, limit, subject) or _strength(bins, alone, subject)
        if matched and not _evidence(bins, alone, th.PAIR_AUC, subject):
            yield doubt(first, evidence)
        else:
            yield leak("telling-pair", first, evidence)


def _equal_by_outcome(search: LeakSearch, first: str, second: str) -> bool:
    """Say whether two amounts are equal to the cent for one outcome and seldom for the other."""
    equal = (search.values[first] == search.values[second]) & (search.values[first] != 0)
    seldom, often = sorted(part.mean() for part in np.split(equal, [search.goods]))
    return bool(often >= max(0.35, 4 * seldom))


def _evidence(bins: Bins, alone: float, limit: float, subject: str) -> str | None:
    gains = bins.auc >= alone + min(0.08, (1 - alone) / 2)
    if gains and bins.auc >= limit and bins.lower_bound(bins.auc) >= limit - th.PAIR_AUC_MARGIN:
        return _strength(bins, alone, subject)
    for region in find_regions(bins):
        if region.decisive and region.share >= (0.5 if region.risky else 0.3):
            return region.describe(subject)
    return None


def _strength(bins: Bins, alone: float, subject: str) -> str:
    return f"{subject} has an AUC of {bins.auc:.3f}, while neither has more than {alone:.3f} alone."


class _Scale(NamedTuple):
    """A median and an interquartile range."""

    middle: float
    spread: float


def refreshed_scores(search: LeakSearch) -> Iterator[Finding]:
    """Find a strong score that has a much weaker counterpart on the same scale."""
    names = search.numeric
    strong = [name for name in names if search.bins(name).monotonic_auc >= th.REFRESHED_AUC]
    scales = _score_scales(search, names) if strong else {}
    for later, first in product([name for name in strong if name in scales], scales):
        weak, area = (search.bins(name).monotonic_auc for name in (first, later))
        if weak - 0.5 > 0.55 * (area - 0.5) or not _same_scale(scales[first], scales[later]):
            continue
        before, after = (search.values[name] for name in (first, later))
        related = ranks(before[search.good_rows]) @ ranks(after[search.good_rows]) >= 0.25
        if related and _has_moved(search, before, after, named=bool(name_hint(later))):
            was, now = (figure(np.nanmedian(values[search.goods :])) for values in (before, after))
            yield leak(
                "refreshed-score",
                later,
                f"For good loans it is much like {first!r}. For defaults its median is {now}, "
                f"against {was}. Its AUC is {area:.3f}, against {weak:.3f}.",
            )


def _score_scales(search: LeakSearch, names: list[str]) -> dict[str, _Scale]:
    """Keep what sits far from zero, as scores do. Ratios and counts are often alike by accident."""
    readings = {name: search.values[name][search.good_rows] for name in names}
    scales = {name: _scale(v) for name, v in readings.items() if np.isnan(v).mean() <= 0.5}
    return {name: s for name, s in scales.items() if s.middle >= max(20, 2.5 * s.spread)}


def _same_scale(first: _Scale, second: _Scale) -> bool:
    narrow, wide = sorted((first.spread, second.spread))
    return abs(first.middle - second.middle) <= 0.75 * wide and wide < 3 * narrow


def _has_moved(search: LeakSearch, first: Floats, later: Floats, *, named: bool) -> bool:
    before, after = (filled(values[search.default_rows]) for values in (first, later))
    if min(len(before), len(after)) < 10:
        return False
    middle, spread = _scale(before)
    if abs(np.median(after) - middle) < 0.5 * spread:
        return False
    low, high = np.nanquantile(first[search.good_rows], [0.01, 0.99])
    return named or bool(np.mean((after < low) | (after > high)) >= th.REFRESHED_OUT_OF_RANGE)


def _scale(values: Floats) -> _Scale:
    low, middle, high = np.quantile(filled(values), [0.25, 0.5, 0.75])
    return _Scale(middle, high - low)


def revised_copies(search: LeakSearch) -> Iterator[Finding]:
    """Find pairs such as the original and the current rate, equal unless a loan was modified."""
    names = [name for name in measurements(search) if _varies_freely(search, name)]
    for places in _related_pairs(search, names):
        pair = [names[place] for place in places]
        first, second = (search.values[name] for name in pair)
        if np.mean(first[search.good_rows] == second[search.good_rows]) < 0.7:
            continue
        differs = np.abs(first - second) > 0
        goods, defaults = (int(part.sum()) for part in np.split(differs, [search.goods]))
        lift = defaults / search.defaults * search.goods / (goods + 1)
        common = defaults >= max(th.REVISED_MIN_DEFAULTS, th.REVISED_SHARE * search.defaults)
        if common and lift >= th.REVISED_LIFT and not set(pair) & set(search.leaks):
            revised, original = _leak_first(search, *pair)
            evidence = (
                f"It differs from {original!r} on {defaults / search.defaults:.1%} of defaults, "
                f"but on only {goods / search.goods:.1%} of good loans."
            )
            certain = lift >= th.REVISED_LEAK_LIFT or name_hint(revised)
            yield leak("revised-copy", revised, evidence) if certain else doubt(revised, evidence)


def _varies_freely(search: LeakSearch, name: str) -> bool:
    """Rule out counts that are mostly zero: any two of those agree on most good loans."""
    goods = search.bins(name).counts[0]
    return bool(goods.max() < 0.5 * goods.sum())


def measurements(search: LeakSearch) -> list[str]:
    """List the candidates that are numbers with more than a few values."""
    return [name for name in search.numeric if search.bins(name).used.sum() > 5]


def combine(first: Array, second: Array, operation: str) -> Array:
    """Apply one of ``OPERATIONS``."""
    with np.errstate(all="ignore"):
        return first - second if operation == "less" else first / second


def _screened_pairs(search: LeakSearch, names: list[str]) -> list[tuple[str, str, str]]:
    """Screen the pairs on a few hundred loans. The strongest come first."""
    pairs = _related_pairs(search, names)
    if not len(pairs):
        return []
    goods, defaults = min(search.goods, _SCREEN_ROWS), min(search.defaults, _SCREEN_ROWS)
    # Shuffled, so that sorting cannot tell the classes apart among tied values.
    rows = np.random.default_rng(0).permutation(
        np.r_[:goods, search.goods : search.goods + defaults]
    )
    matrix = np.array([search.values[name][rows] for name in names])
    alone = _binned_auc(matrix, rows >= search.goods)
    found = []
    for batch in np.array_split(pairs, 1 + len(pairs) // _PAIRS_AT_ONCE):
        for operation in OPERATIONS:
            combined = combine(matrix[batch[:, 0]], matrix[batch[:, 1]], operation)
            areas = _binned_auc(combined, rows >= search.goods)
            gains = areas >= np.maximum(alone[batch].max(axis=1) + 0.02, _SCREEN_AUC)
            found += [
                (-area, names[first], names[second], operation)
                for area, (first, second) in zip(areas[gains], batch[gains], strict=True)
            ]
    return [pair[1:] for pair in sorted(found)]


def _related_pairs(search: LeakSearch, names: list[str]) -> Array:
    """Return the positions of columns that move together among good loans or among defaults."""
    if len(names) < 2:
        return np.empty((0, 2), int)
    close = np.zeros((len(names), len(names)), bool)
    for rows in (search.good_rows, search.default_rows):
        ranked = search.ranked(names, rows)
        correlation = np.abs(ranked @ ranked.T) - np.eye(len(names))
        closest = np.sort(correlation, axis=1)[:, -_PARTNERS:][:, :1]
        close |= correlation >= np.maximum(closest, _MIN_CORRELATION)
    return np.argwhere(np.triu(close | close.T, k=1))


def _binned_auc(matrix: Floats, defaulted: Array) -> Floats:
    """Return each row's AUC when cut into equal bins, each given its own default rate."""
    size = len(defaulted) // _SCREEN_BINS
    order = np.argsort(matrix, axis=1)[:, : size * _SCREEN_BINS]
    defaults = np.sort(defaulted[order].reshape(len(matrix), _SCREEN_BINS, size).sum(axis=2))
    return ordered_auc(size - defaults, defaults)


def _leak_first(search: LeakSearch, first: str, second: str) -> tuple[str, str]:
    """Put first the column that was derived from the other."""
    swap = _leak_score(search, second, first) > _leak_score(search, first, second)
    return (second, first) if swap else (first, second)


def _leak_score(search: LeakSearch, name: str, other: str) -> float:
    """Weigh the signs that a column is the pair's leak.

    If paid is lent times a share that depends on the outcome, that share moves with paid, even
    among loans of one outcome, and not with lent. The same holds for a difference.
    """
    values, others = search.subsample(name), search.subsample(other)
    dependence = min(
        sum(map(_dependence, search.by_class(values), search.by_class(combined)))
        for combined in (combine(values, others, way) for way in OPERATIONS)
    )
    hints = bool(name_hint(name)) - is_round(values)
    return dependence + 1.5 * search.bins(name).auc + 0.25 * hints


def _dependence(values: Floats, combined: Floats) -> float:
    """Measure how far the level or the spread of ``combined`` follows ``values``."""
    level = ranks(combined)
    return float(max(abs(ranks(values) @ part) for part in (level, ranks(np.abs(level)))))

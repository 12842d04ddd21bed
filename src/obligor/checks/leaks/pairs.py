"""Two columns whose ratio or difference gives the outcome away, such as paid over lent."""

from collections.abc import Iterator

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.checks.columns import ranks
from obligor.checks.findings import Finding, leak
from obligor.checks.leaks.bins import Bins, number_bins, ordered_auc
from obligor.checks.leaks.case import Case
from obligor.checks.leaks.names import name_hint
from obligor.checks.leaks.regions import find_regions

# A ratio says much more than its parts only if they move together, so each column is tried with
# its closest partners alone. The work then grows with the columns, and not with their square.
_PARTNERS, _LEAST_CORRELATION = 6, 0.4
_SCREEN_ROWS, _SCREEN_BINS, _SCREEN_AUC = 300, 10, 0.7
_PAIRS_AT_ONCE, _MOST_EXAMINED = 2_000, 80
_LIMIT, _SURELY_ABOVE = 0.935, 0.87
_OPERATIONS = ("divided by", "less")


def telling_pairs(case: Case) -> Iterator[Finding]:
    """Find such pairs, and blame the one that was worked out from the other."""
    names = [n for n in case.numbers(case.suspects) if case.bins(n).counts.any(axis=0).sum() > 5]
    examined = 0
    for first, second, operation in _promising(case, names):
        if first in case.leaks or second in case.leaks:
            continue
        if (examined := examined + 1) > _MOST_EXAMINED:
            return
        combined = _combine(case.values[first], case.values[second], operation)
        alone = max(case.bins(first).auc, case.bins(second).auc)
        if not _evidence(number_bins(combined, case.goods), alone, ""):
            continue
        if _guilt(case, second, combined) > _guilt(case, first, combined):
            first, second = second, first
        # Worded with the guilty column first, which only turns the same evidence round.
        combined = _combine(case.values[first], case.values[second], operation)
        subject = f"This column {operation} {second!r}"
        bins = number_bins(combined, case.goods)
        evidence = _evidence(bins, alone, subject) or _strength(bins, alone, subject)
        yield leak("telling-pair", first, evidence)


def _combine(first: Array, second: Array, operation: str) -> Array:
    with np.errstate(all="ignore"):
        return first - second if operation == "less" else first / second


def _promising(case: Case, names: list[str]) -> list[tuple[str, str, str]]:
    """Screen the pairs on a few hundred loans. The most telling come first."""
    pairs = _related(case, names)
    if not len(pairs):
        return []
    goods, defaults = min(case.goods, _SCREEN_ROWS), min(case.defaults, _SCREEN_ROWS)
    # Shuffled, so that sorting cannot tell the classes apart among tied values.
    rows = np.random.default_rng(0).permutation(np.r_[:goods, case.goods : case.goods + defaults])
    matrix = np.array([case.values[name][rows] for name in names])
    alone = _rough_auc(matrix, rows >= case.goods)
    found = []
    for batch in np.array_split(pairs, 1 + len(pairs) // _PAIRS_AT_ONCE):
        for operation in _OPERATIONS:
            combined = _combine(matrix[batch[:, 0]], matrix[batch[:, 1]], operation)
            areas = _rough_auc(combined, rows >= case.goods)
            gains = areas >= np.maximum(alone[batch].max(axis=1) + 0.02, _SCREEN_AUC)
            found += [
                (-area, names[first], names[second], operation)
                for area, (first, second) in zip(areas[gains], batch[gains], strict=True)
            ]
    return [pair[1:] for pair in sorted(found)]


def _related(case: Case, names: list[str]) -> Array:
    """Return the positions of columns that move together among good loans or among defaults."""
    if len(names) < 2:
        return np.empty((0, 2), int)
    close = np.zeros((len(names), len(names)), bool)
    for rows in (case.few_goods, case.few_defaults):
        ranked = np.array([ranks(case.values[name][rows]) for name in names])
        correlation = np.abs(ranked @ ranked.T) - np.eye(len(names))
        least = np.sort(correlation, axis=1)[:, -_PARTNERS:][:, :1]
        close |= correlation >= np.maximum(least, _LEAST_CORRELATION)
    return np.argwhere(np.triu(close | close.T, k=1))


def _rough_auc(matrix: Floats, defaulted: Array) -> Floats:
    """Return each row's AUC when cut into equal bins, each given its own default rate."""
    size = len(defaulted) // _SCREEN_BINS
    order = np.argsort(matrix, axis=1)[:, : size * _SCREEN_BINS]
    defaults = np.sort(defaulted[order].reshape(len(matrix), _SCREEN_BINS, size).sum(axis=2))
    return ordered_auc(size - defaults, defaults)


def _evidence(bins: Bins, alone: float, subject: str) -> str | None:
    if bins.auc >= max(_LIMIT, (1 + alone) / 2) and bins.at_least(bins.auc) >= _SURELY_ABOVE:
        return _strength(bins, alone, subject)
    for region in find_regions(bins):
        if region.decisive and region.share >= (0.5 if region.risky else 0.3):
            return region.describe(subject)
    return None


def _strength(bins: Bins, alone: float, subject: str) -> str:
    return f"{subject} has an AUC of {bins.auc:.3f}, while neither has more than {alone:.3f} alone."


def _guilt(case: Case, name: str, combined: Floats) -> float:
    """Weigh the signs that a column is the pair's leak.

    If paid is lent times a share that depends on the outcome, that share moves with paid, even
    among loans of one outcome, and not with lent.
    """
    values = case.values[name]
    moves_with = [
        abs(ranks(values[rows]) @ ranks(combined[rows]))
        for rows in (case.few_goods, case.few_defaults)
    ]
    return float(np.mean(moves_with)) + 1.5 * case.bins(name).auc + 0.2 * bool(name_hint(name))

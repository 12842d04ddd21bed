"""Which pairs of columns are worth examining, and which one of a pair to blame."""

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.checks.columns import is_round, ranks
from obligor.checks.leaks.bins import ordered_auc
from obligor.checks.leaks.case import Case
from obligor.checks.leaks.names import name_hint

OPERATIONS = ("divided by", "less")

# A ratio says much more than its parts only if they move together, so each column is tried with
# its closest partners alone. The work then grows with the columns, and not with their square.
_PARTNERS, _LEAST_CORRELATION = 6, 0.4
_SCREEN_ROWS, _SCREEN_BINS, _SCREEN_AUC = 300, 10, 0.7
_PAIRS_AT_ONCE = 2_000


def measurements(case: Case) -> list[str]:
    """List the suspects that are numbers with more than a few values."""
    names = case.numbers(case.suspects)
    return [name for name in names if case.bins(name).counts.any(axis=0).sum() > 5]


def combine(first: Array, second: Array, operation: str) -> Array:
    """Apply one of ``OPERATIONS``."""
    with np.errstate(all="ignore"):
        return first - second if operation == "less" else first / second


def promising_pairs(case: Case, names: list[str]) -> list[tuple[str, str, str]]:
    """Screen the pairs on a few hundred loans. The most telling come first."""
    pairs = related_pairs(case, names)
    if not len(pairs):
        return []
    goods, defaults = min(case.goods, _SCREEN_ROWS), min(case.defaults, _SCREEN_ROWS)
    # Shuffled, so that sorting cannot tell the classes apart among tied values.
    rows = np.random.default_rng(0).permutation(np.r_[:goods, case.goods : case.goods + defaults])
    matrix = np.array([case.values[name][rows] for name in names])
    alone = _rough_auc(matrix, rows >= case.goods)
    found = []
    for batch in np.array_split(pairs, 1 + len(pairs) // _PAIRS_AT_ONCE):
        for operation in OPERATIONS:
            combined = combine(matrix[batch[:, 0]], matrix[batch[:, 1]], operation)
            areas = _rough_auc(combined, rows >= case.goods)
            gains = areas >= np.maximum(alone[batch].max(axis=1) + 0.02, _SCREEN_AUC)
            found += [
                (-area, names[first], names[second], operation)
                for area, (first, second) in zip(areas[gains], batch[gains], strict=True)
            ]
    return [pair[1:] for pair in sorted(found)]


def related_pairs(case: Case, names: list[str]) -> Array:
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


def guilty_first(case: Case, first: str, second: str) -> tuple[str, str]:
    """Put first the column that was worked out from the other."""
    swap = _guilt(case, second, first) > _guilt(case, first, second)
    return (second, first) if swap else (first, second)


def _guilt(case: Case, name: str, other: str) -> float:
    """Weigh the signs that a column is the pair's leak.

    If paid is lent times a share that depends on the outcome, that share moves with paid, even
    among loans of one outcome, and not with lent. The same holds for a difference.
    """
    values, others = case.few(case.values[name]), case.few(case.values[other])
    dependence = min(
        sum(map(_dependence, case.by_class(values), case.by_class(combine(values, others, way))))
        for way in OPERATIONS
    )
    hints = bool(name_hint(name)) - is_round(values)
    return dependence + 1.5 * case.bins(name).auc + 0.25 * hints


def _dependence(values: Floats, combined: Floats) -> float:
    """Measure how far the level or the spread of ``combined`` follows ``values``."""
    level = ranks(combined)
    return float(max(abs(ranks(values) @ part) for part in (level, ranks(np.abs(level)))))

"""Shallow trees as lookup tables, which give their sum and its exact Shapley values.

Neighbouring leaves are grouped so that a group depends on at most eight splits. A loan's answers
to those splits make one byte, its pattern, and whatever the group gives is tabulated for all 256
patterns, as in Fast TreeSHAP v2 (Yang 2021). The results are LightGBM's own, several times sooner.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from obligor.base.arrays import Array, Floats

# One tree, as the fields of its block in LightGBM's text format.
Tree = dict[str, str]

# LightGBM reads any number this close to zero as zero.
ZERO = float(np.float32(1e-35))

_BITS = 8
_PATTERNS = np.arange(1 << _BITS, dtype=np.uint8)
# The tables' memory grows as the square of the leaves, where few splits share a threshold.
_MAX_LEAVES = 10_000
_LOANS_IN_CACHE, _LOANS_PER_THREAD = 256, 8_192
# The parts of a split's decision type.
_CATEGORICAL, DEFAULT_LEFT, ZERO_IS_MISSING, NAN_IS_MISSING = 1, 2, 4, 8


class _Split(NamedTuple):
    number: int
    feature: int
    threshold: float
    kind: int


class _Step(NamedTuple):
    """One branch on the way to a leaf, and the ``share`` of the split's loans that took it."""

    split: _Split
    left: bool
    share: float


class _Condition(NamedTuple):
    """What a leaf asks of one feature: that ``pattern & mask == bits``."""

    mask: int = 0
    bits: int = 0
    share: float = 1.0


class _Leaf(NamedTuple):
    group: int
    output: float
    conditions: dict[int, _Condition]


def read_trees(model_text: str) -> list[Tree]:
    """Return the trees of a model in LightGBM's text format."""
    blocks = model_text.partition("end of trees")[0].split("\nTree=")[1:]
    return [dict(line.split("=") for line in block.splitlines()[1:] if line) for block in blocks]


class TreeTables:
    """The sum of some trees, for a matrix with a row per feature and a column per loan."""

    def __init__(self, groups: Sequence[Sequence[_Split]], leaves: Sequence[_Leaf]) -> None:
        self._leaves, self._group_count = leaves, len(groups)
        by_feature = defaultdict(list)
        for group, splits in enumerate(groups):
            for bit, split in enumerate(splits):
                by_feature[split.feature].append((group, 1 << bit, split.threshold, split.kind))
        self._bins = {key: _bin_patterns(own, len(groups)) for key, own in by_feature.items()}

    @classmethod
    def of(cls, trees: Sequence[Tree]) -> Self | None:
        """Tabulate the trees, unless they are too deep or too many, linear or categorical."""
        linear = any(tree.get("is_linear") == "1" for tree in trees)
        if linear or not 0 < sum(int(tree["num_leaves"]) for tree in trees) <= _MAX_LEAVES:
            return None
        groups: list[dict[_Split, int]] = []
        leaves = []
        for tree in trees:
            groups.append({})
            for output, path in _paths(tree):
                splits = {step.split for step in path}
                if len(path) > _BITS or any(split.kind & _CATEGORICAL for split in splits):
                    return None
                if len(splits.union(groups[-1])) > _BITS:
                    groups.append({})
                leaves.append(_Leaf(len(groups) - 1, output, _conditions(path, groups[-1])))
        return cls([list(group) for group in groups], leaves)

    def log_odds(self, matrix: Floats) -> Floats:
        """Return each loan's sum of leaves."""
        outputs = self._outputs
        return self._by_loan(matrix, lambda patterns: _sum_of_lookups(outputs, patterns))

    def contributions(self, matrix: Floats) -> Floats:
        """Return a row of Shapley values for each feature, and then a row of the mean sum."""
        tables, mean = self._shapley_tables

        def shares(patterns: Array) -> Floats:
            found = np.zeros((len(matrix) + 1, patterns.shape[1]))
            for feature, (groups, table) in tables.items():
                found[feature] = _sum_of_lookups(table, patterns[groups])
            found[-1] = mean
            return found

        return self._by_loan(matrix, shares)

    def _by_loan(self, matrix: Floats, work: Callable[[Array], Floats]) -> Floats:
        """Give ``work`` a row of patterns for each group, a few loans at a time."""

        def part(first: int) -> Floats:
            values = matrix[:, first : first + _LOANS_PER_THREAD]
            patterns = np.zeros((values.shape[1], self._group_count), np.uint8)
            for feature, (edges, by_bin) in self._bins.items():
                patterns |= by_bin.take(edges.searchsorted(values[feature]), axis=0)
            blocks = np.split(patterns, range(_LOANS_IN_CACHE, len(patterns), _LOANS_IN_CACHE))
            return np.concatenate([work(block.T.copy()) for block in blocks], axis=-1)

        if matrix.shape[1] <= _LOANS_PER_THREAD:
            return part(0)
        from obligor.base.parallel import in_threads

        firsts = range(0, matrix.shape[1], _LOANS_PER_THREAD)
        return np.concatenate(list(in_threads(part, firsts, None)), axis=-1)

    @cached_property
    def _outputs(self) -> Floats:
        """For each group and pattern, the output of the leaf reached, or 0 if it is elsewhere."""
        table = np.zeros((self._group_count, len(_PATTERNS)))
        for group, output, conditions in self._leaves:
            mask = sum(own.mask for own in conditions.values())
            bits = sum(own.bits for own in conditions.values())
            table[group, _PATTERNS & mask == bits] = output
        return table

    @cached_property
    def _shapley_tables(self) -> tuple[dict[int, tuple[Array, Floats]], float]:
        """For each feature, its groups and its value by pattern in each; and the mean sum."""
        by_count, mean = defaultdict(list), 0.0
        for leaf in self._leaves:
            by_count[len(leaf.conditions)].append(leaf)
            mean += leaf.output * np.prod([own.share for own in leaf.conditions.values()])
        by_count.pop(0, None)
        rows: dict[int, dict[int, Floats | float]] = defaultdict(lambda: defaultdict(float))
        for leaves in by_count.values():
            for leaf, values in zip(leaves, _shapley_values(leaves), strict=True):
                for feature, row in zip(leaf.conditions, values, strict=True):
                    rows[feature][leaf.group] += row
        tables = {key: (np.array([*own]), np.array([*own.values()])) for key, own in rows.items()}
        return tables, mean


def tree_field(tree: Tree, field: str, kind: type) -> list:
    """Return one field of a tree, with an entry for each split or leaf."""
    return list(map(kind, tree.get(field, "").split()))


def _paths(tree: Tree) -> Iterator[tuple[float, tuple[_Step, ...]]]:
    """Yield each leaf's output and the way to it, with neighbouring leaves together."""
    read = partial(tree_field, tree)
    fields = read("split_feature", int), read("threshold", float), read("decision_type", int)
    splits = [_Split(number, *own) for number, own in enumerate(zip(*fields, strict=True))]
    left, right = read("left_child", int), read("right_child", int)
    # Leaves are numbered -1, -2, -3, so they are counted from the end.
    outputs = read("leaf_value", float)[::-1]
    loans = read("internal_count", float) + read("leaf_count", float)[::-1]
    stack: list[tuple[int, tuple[_Step, ...]]] = [(0 if splits else -1, ())]
    while stack:
        node, path = stack.pop()
        if node < 0:
            yield outputs[node], path
            continue
        for child in (right[node], left[node]):
            step = _Step(splits[node], child == left[node], loans[child] / (loans[node] or 1))
            stack.append((child, (*path, step)))


def _conditions(path: Sequence[_Step], group: dict[_Split, int]) -> dict[int, _Condition]:
    """Gather a path's steps by feature, and give each new split the group's next bit."""
    found: dict[int, _Condition] = {}
    for split, left, share in path:
        bit = group.setdefault(split, 1 << len(group))
        mask, bits, earlier = found.get(split.feature, (0, 0, 1.0))
        found[split.feature] = _Condition(mask | bit, bits | bit * left, earlier * share)
    return found


def _bin_patterns(splits: Sequence[tuple], group_count: int) -> tuple[Floats, Array]:
    """Return the upper edges of one feature's bins, and the bits that each bin sets in each group.

    A blank sorts after infinity, so it has the last bin.
    """
    groups, bits, thresholds, kinds = map(np.array, zip(*splits, strict=True))
    edges = np.union1d(thresholds, [np.nextafter(-ZERO, -1), ZERO, np.inf])
    values = np.r_[edges, np.nan][:, None]
    blank, zero = np.isnan(values), ~(np.abs(values) > ZERO)
    missing = blank & (kinds & NAN_IS_MISSING > 0) | zero & (kinds & ZERO_IS_MISSING > 0)
    left = np.where(missing, kinds & DEFAULT_LEFT > 0, np.where(zero, 0, values) <= thresholds)
    table = np.zeros((len(values), group_count), np.uint8)
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    table[:, groups[starts]] = np.add.reduceat(left * bits, starts, axis=1)
    return edges, table


def _shapley_values(leaves: Sequence[_Leaf]) -> Floats:
    """Return values by leaf, feature and pattern, for leaves with equally many features.

    With m = 1 where a loan meets a feature's condition, and s that condition's share, the value of
    feature i is output * (m_i - s_i) * the integral from 0 to 1 of the product over the other
    features of (t m + (1 - t) s). Gaussian quadrature is exact for such a polynomial.
    """
    conditions = np.array([[*leaf.conditions.values()] for leaf in leaves])[..., None]
    masks, bits = (conditions[:, :, part].astype(np.uint8) for part in (0, 1))
    shares, places = conditions[:, :, 2], np.arange(conditions.shape[1], dtype=np.uint8)[:, None]
    met = np.arange(1 << len(places)) >> places & 1
    integrals = np.zeros((len(leaves), *met.shape))
    for node, weight in zip(*np.polynomial.legendre.leggauss((len(places) + 1) // 2), strict=True):
        t = (node + 1) / 2
        factors = np.maximum(t * met + (1 - t) * shares, 1e-300)
        integrals += weight / 2 * factors.prod(axis=1, keepdims=True) / factors
    values = np.array([leaf.output for leaf in leaves])[:, None, None] * (met - shares) * integrals
    cases = ((_PATTERNS & masks == bits) << places).sum(axis=1, keepdims=True, dtype=np.intp)
    return np.take_along_axis(values, cases, axis=2)


def _sum_of_lookups(table: Floats, patterns: Array) -> Floats:
    """Add up each row's entry for each loan, in the order of the rows, as LightGBM adds trees."""
    starts = np.arange(0, table.size, len(_PATTERNS))[:, None]
    found = table.take(patterns + starts, mode="wrap")
    # NumPy would add a single column in pairs, which rounds differently.
    return found.sum(axis=0) if patterns.shape[1] > 1 else found.cumsum(axis=0)[-1]

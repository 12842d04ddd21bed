"""A forest that scores a loan by the default rate of the loans most like it.

The trees are randomised k-d trees (Silpa-Anan and Hartley 2008): each node is cut at the mean of
a column, chosen with no regard to outcomes. A library's random trees need a depth of about 40 to
be as local as these are at 12.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.base.dataset import Dataset
from obligor.models.additive.fitting.encoding import Feature
from obligor.models.additive.fitting.sampling import (
    minority_count,
)
from obligor.models.additive.fitting.tree_text import Nodes, Tree, tree_from_nodes
from obligor.models.additive.fitting.trees import MAX_DEPTH

# A tree rarely has more loans than this to a leaf, so enough are grown to use the leaves allowed.
_LOANS_PER_LEAF = 4
# Each node is cut by the best of this many random columns.
_CANDIDATES = 2
_CLIP = 0.002
# A loan this many standard deviations from a cut is safely on the side of its neighbours.
_SAFE_MARGIN = 0.3


class _Nodes(NamedTuple):
    """A row for each tree, in heap order: node i has children 2i + 1 and 2i + 2."""

    loans: Array
    rate: Floats
    is_split: Array
    column: Array
    cut: Floats


def grow_forest(
    loans: Dataset, features: Sequence[Feature], max_leaves: int, seed: int
) -> list[Tree]:
    """Return trees whose sum is the neighbours' excess rate, on a log-odds scale.

    A blank counts as its column's mean. Monotone columns are not used.
    """
    free = np.flatnonzero([not feature.sign for feature in features])
    count = math.ceil(max_leaves * _LOANS_PER_LEAF / len(loans))
    if not (len(free) and count and minority_count(loans)):
        return []
    matrix = np.array(
        [_winsorised(features[number].training_values(loans)) for number in free.tolist()]
    )
    nodes = _grow(matrix, loans, count, np.random.default_rng(seed))
    leaves = nodes.is_split.sum(axis=1) + 1
    kept = np.flatnonzero((leaves > 1) & (np.cumsum(leaves) <= max_leaves))
    rate, means = loans.rate, matrix.mean(axis=1)
    outputs = (nodes.rate - rate) / (rate * (1 - rate) * max(len(kept), 1))
    blanks_left = means[nodes.column] <= nodes.cut
    nodes = nodes._replace(rate=outputs, column=free[nodes.column])
    return [_as_tree(_Nodes(*(part[tree] for part in nodes)), blanks_left[tree]) for tree in kept]


def _winsorised(values: Floats) -> Floats:
    """Clip the tails, so that no outlier sets a column's scale, and fill blanks with the mean."""
    known = values[np.isfinite(values)]
    if not len(known):
        return np.zeros(len(values))
    clipped = values.clip(*np.quantile(known, [_CLIP, 1 - _CLIP], method="nearest"))
    return np.nan_to_num(clipped, nan=np.nanmean(clipped))


def _grow(matrix: Floats, loans: Dataset, count: int, random: np.random.Generator) -> _Nodes:
    """Grow all the trees a level at a time. A node whose loans all ended alike is a leaf."""
    rows = np.tile(np.arange(len(loans)), count)
    node = np.repeat(np.arange(count), len(loans))
    margins = _SAFE_MARGIN * matrix.std(axis=1)
    levels = []
    for depth in range(MAX_DEPTH + 1):
        width = count << depth
        sizes, weights = np.bincount(node, minlength=width), loans.row_weights[rows]
        defaults = np.bincount(node, weights * loans.outcomes[rows], width)
        rate = defaults / np.maximum(np.bincount(node, weights, width), 1e-300)
        mixed = ((rate > 0) & (rate < 1) & (depth < MAX_DEPTH))[node]
        rows, node = rows[mixed], node[mixed]
        columns = random.integers(len(matrix), size=(_CANDIDATES, width))
        tried = [_mean_cuts(matrix[c[node], rows], node, sizes, margins[c]) for c in columns]
        cuts, quality = (np.array(part) for part in zip(*tried, strict=True))
        best = quality.argmax(axis=0), np.arange(width)
        level = _Nodes(sizes, rate, quality[best] > 0, columns[best], cuts[best])
        levels.append([part.reshape(count, -1) for part in level])
        rows, node = rows[level.is_split[node]], node[level.is_split[node]]
        node = 2 * node + (matrix[level.column[node], rows] > level.cut[node])
    return _Nodes(*(np.hstack(parts) for parts in zip(*levels, strict=True)))


def _mean_cuts(values: Floats, node: Array, loans: Array, margins: Floats) -> tuple[Floats, Array]:
    """Return each node's mean, and its quality as a cut: even sides, and few loans close to it."""
    cuts = np.bincount(node, values, len(loans)) / np.maximum(loans, 1)
    offsets = values - cuts[node]
    above = np.bincount(node, offsets > 0, len(loans))
    safety = np.minimum(np.abs(offsets) / np.maximum(margins, 1e-300)[node], 1)
    return cuts, np.bincount(node, safety, len(loans)) * np.sqrt(above * (loans - above))


def _as_tree(level_order: _Nodes, blanks_left: Array) -> Tree:
    """Drop the places in the heap that no loan reaches."""
    loans, outputs, is_split, column, cut = level_order
    used = np.flatnonzero(loans)
    left, right = (np.searchsorted(used, 2 * used + side) for side in (1, 2))
    parts = (column, cut, blanks_left, outputs, loans)
    return tree_from_nodes(Nodes(~is_split[used], left, right, *(part[used] for part in parts)))

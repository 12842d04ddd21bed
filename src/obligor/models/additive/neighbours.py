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
from obligor.models.additive.encoding import Feature
from obligor.models.additive.joining import Tree
from obligor.models.additive.sample import Sample
from obligor.models.additive.trees import MOST_DEPTH

# A tree rarely has more loans than this to a leaf, so enough are grown to use the leaves allowed.
_LOANS_PER_LEAF = 4
# Each node is cut by the best of this many random columns.
_CANDIDATES = 2
_CLIP = 0.002
# A loan this many standard deviations from a cut is safely on the side of its neighbours.
_SAFE_MARGIN = 0.3
# LightGBM's codes for a split that sends blanks left, and right.
_BLANKS_LEFT, _BLANKS_RIGHT = 10, 8


class _Nodes(NamedTuple):
    """A row for each tree, in heap order: node i has children 2i + 1 and 2i + 2."""

    loans: Array
    rate: Floats
    is_split: Array
    column: Array
    cut: Floats


def grow_forest(
    sample: Sample, features: Sequence[Feature], most_leaves: int, seed: int
) -> list[Tree]:
    """Return trees whose sum is the neighbours' excess rate, on a log-odds scale.

    A blank counts as its column's mean. Monotone columns are not used.
    """
    free = np.flatnonzero([not feature.sign for feature in features])
    count = math.ceil(most_leaves * _LOANS_PER_LEAF / len(sample))
    if not (len(free) and count and sample.rarer_count):
        return []
    matrix = np.array(
        [_tamed(features[number].training_values(sample)) for number in free.tolist()]
    )
    nodes = _grow(matrix, sample, count, np.random.default_rng(seed))
    leaves = nodes.is_split.sum(axis=1) + 1
    kept = np.flatnonzero((leaves > 1) & (np.cumsum(leaves) <= most_leaves))
    rate, means = sample.rate, matrix.mean(axis=1)
    outputs = (nodes.rate - rate) / (rate * (1 - rate) * max(len(kept), 1))
    blanks = np.where(means[nodes.column] <= nodes.cut, _BLANKS_LEFT, _BLANKS_RIGHT)
    parts = (nodes.loans, nodes.is_split, free[nodes.column], nodes.cut, blanks, outputs)
    return [_as_lightgbm(*(part[tree] for part in parts)) for tree in kept]


def _tamed(values: Floats) -> Floats:
    """Clip the tails, so that no outlier sets a column's scale, and fill blanks with the mean."""
    known = values[np.isfinite(values)]
    if not len(known):
        return np.zeros(len(values))
    clipped = values.clip(*np.quantile(known, [_CLIP, 1 - _CLIP], method="nearest"))
    return np.nan_to_num(clipped, nan=np.nanmean(clipped))


def _grow(matrix: Floats, sample: Sample, count: int, random: np.random.Generator) -> _Nodes:
    """Grow all the trees a level at a time. A node whose loans all ended alike is a leaf."""
    rows = np.tile(np.arange(len(sample)), count)
    node = np.repeat(np.arange(count), len(sample))
    margins = _SAFE_MARGIN * matrix.std(axis=1)
    levels = []
    for depth in range(MOST_DEPTH + 1):
        width = count << depth
        loans, weights = np.bincount(node, minlength=width), sample.weights[rows]
        defaults = np.bincount(node, weights * sample.outcome[rows], width)
        rate = defaults / np.maximum(np.bincount(node, weights, width), 1e-300)
        mixed = ((rate > 0) & (rate < 1) & (depth < MOST_DEPTH))[node]
        rows, node = rows[mixed], node[mixed]
        columns = random.integers(len(matrix), size=(_CANDIDATES, width))
        tried = [_try(matrix[c[node], rows], node, loans, margins[c]) for c in columns]
        cuts, merits = (np.array(part) for part in zip(*tried, strict=True))
        best = merits.argmax(axis=0), np.arange(width)
        level = _Nodes(loans, rate, merits[best] > 0, columns[best], cuts[best])
        levels.append([part.reshape(count, -1) for part in level])
        rows, node = rows[level.is_split[node]], node[level.is_split[node]]
        node = 2 * node + (matrix[level.column[node], rows] > level.cut[node])
    return _Nodes(*(np.hstack(parts) for parts in zip(*levels, strict=True)))


def _try(values: Floats, node: Array, loans: Array, margins: Floats) -> tuple[Floats, Array]:
    """Return each node's mean, and its merit as a cut: even sides, and few loans close to it."""
    cuts = np.bincount(node, values, len(loans)) / np.maximum(loans, 1)
    offsets = values - cuts[node]
    above = np.bincount(node, offsets > 0, len(loans))
    safety = np.minimum(np.abs(offsets) / np.maximum(margins, 1e-300)[node], 1)
    return cuts, np.bincount(node, safety, len(loans)) * np.sqrt(above * (loans - above))


def _as_lightgbm(
    loans: Array, is_split: Array, column: Array, cut: Floats, blanks: Array, outputs: Floats
) -> Tree:
    splits, leaves = np.flatnonzero(is_split), np.flatnonzero((loans > 0) & ~is_split)
    numbers = np.zeros(len(loans), int)
    numbers[splits], numbers[leaves] = np.arange(len(splits)), ~np.arange(len(leaves))
    fields = {
        "split_feature": column[splits],
        "threshold": cut[splits],
        "decision_type": blanks[splits],
        "left_child": numbers[2 * splits + 1],
        "right_child": numbers[2 * splits + 2],
        "leaf_value": outputs[leaves],
        "leaf_count": loans[leaves],
        "internal_value": outputs[splits],
        "internal_count": loans[splits],
    }
    texts = {name: " ".join(map(repr, values.tolist())) for name, values in fields.items()}
    return {"num_leaves": str(len(leaves)), "num_cat": "0", **texts, "shrinkage": "1"}

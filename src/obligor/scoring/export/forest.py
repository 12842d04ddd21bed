"""LightGBM's trees as plain splits, with its rules for blanks and zeros made explicit."""

import math
import sys
from collections.abc import Sequence

from obligor.features.values import Lookup, Value
from obligor.predictors.log_odds_sum import Trees
from obligor.predictors.tree_tables import (
    DEFAULT_LEFT,
    NAN_IS_MISSING,
    ZERO,
    ZERO_IS_MISSING,
    Tree,
    read_trees,
    tree_field,
)
from obligor.scoring.export.expressions import Expression, Forest, Split, Step, call, case

# From here a threshold is infinite, and parts blanks from all numbers.
_INFINITE = 1e300


def forest_of(trees: Trees, features: Sequence[Expression]) -> list[Expression]:
    """Return what adds up to the trees' log-odds, given an expression for each of their values."""
    count = len(features)
    roots = [_root(tree, trees.weight, count) for tree in read_trees(trees.model_text.decode())]
    splits = [root for root in roots if isinstance(root, Split)]
    leaves: list[Expression] = [root for root in roots if not isinstance(root, Split)]
    if not splits:
        return leaves
    # A split that counts zero as missing reads a second copy of its feature, blank at zero.
    without_zero = [
        Step(case([(call(">", call("abs", feature), ZERO), feature)], None)) for feature in features
    ]
    may_be_blank = [*map(_may_be_blank, trees.values), *[True] * count]
    return [*leaves, Forest([*features, *without_zero], may_be_blank, splits)]


def _root(tree: Tree, weight: float, features: int) -> Split | float:
    """Read a tree from its text, since importing LightGBM takes longer than a whole export."""
    names = "split_feature", "decision_type", "left_child", "right_child"
    feature, kind, left, right = (tree_field(tree, name, int) for name in names)
    thresholds, outputs = (tree_field(tree, name, float) for name in ("threshold", "leaf_value"))

    def read(node: int) -> Split | float:
        if node < 0:
            return weight * outputs[~node]
        threshold = _threshold(thresholds[node])
        has_missing = kind[node] & (ZERO_IS_MISSING | NAN_IS_MISSING)
        return Split(
            feature[node] + features * bool(kind[node] & ZERO_IS_MISSING),
            threshold,
            bool(kind[node] & DEFAULT_LEFT) if has_missing else threshold >= 0,
            read(left[node]),
            read(right[node]),
        )

    return read(0 if feature else -1)


def _threshold(threshold: float) -> float:
    """Move a threshold so that the numbers that count as zero all fall on zero's side."""
    if threshold >= _INFINITE:
        return sys.float_info.max
    if -ZERO <= threshold < ZERO:
        return ZERO if threshold >= 0 else math.nextafter(-ZERO, -1)
    return float(threshold)


def _may_be_blank(value: Value) -> bool:
    return not isinstance(value, Lookup) and getattr(value, "fill", None) is None

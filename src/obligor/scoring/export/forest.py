"""LightGBM's trees as plain splits, with its rules for blanks and zeros made explicit."""

import math
import sys
from collections.abc import Sequence
from typing import Any

from obligor.features.values import Lookup, Value
from obligor.predictors.log_odds_sum import Trees
from obligor.predictors.tree_tables import ZERO
from obligor.scoring.export.expressions import Expression, Forest, Split, Step, call, case

# What it reports for an infinite threshold, which parts blanks from all numbers.
_INFINITE = 1e300


def forest_of(trees: Trees, features: Sequence[Expression]) -> list[Expression]:
    """Return what adds up to the trees' log-odds, given an expression for each of their values."""
    count = len(features)

    def read(node: dict[str, Any]) -> Split | float:
        if "leaf_value" in node:
            return trees.weight * float(node["leaf_value"])
        threshold, missing = _threshold(node["threshold"]), node["missing_type"]
        return Split(
            node["split_feature"] + count * (missing == "Zero"),
            threshold,
            threshold >= 0 if missing == "None" else node["default_left"],
            read(node["left_child"]),
            read(node["right_child"]),
        )

    roots = [read(tree["tree_structure"]) for tree in trees.booster.dump_model()["tree_info"]]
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


def _threshold(threshold: float) -> float:
    """Move a threshold so that the numbers that count as zero all fall on zero's side."""
    if threshold >= _INFINITE:
        return sys.float_info.max
    if -ZERO <= threshold < ZERO:
        return ZERO if threshold >= 0 else math.nextafter(-ZERO, -1)
    return float(threshold)


def _may_be_blank(value: Value) -> bool:
    return not isinstance(value, Lookup) and getattr(value, "fill", None) is None

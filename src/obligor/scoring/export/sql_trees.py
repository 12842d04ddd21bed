"""Trees as short SQL: whole numbers stand in for both the thresholds and the leaves.

Each feature is first ranked among its thresholds, from 1, with 0 for a blank.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from obligor.scoring.export.expressions import Forest, Split

# Leaves count in these parts of one, which moves a sum of 5,000 trees by 2.5e-9 at the very most,
# and a probability by a quarter of that.
LEAF_PARTS = 1e12


@dataclass(frozen=True)
class Ranked:
    """The column that holds a feature's rank, and the highest rank that each threshold admits."""

    column: str
    ranks: dict[float, int]
    may_be_blank: bool


def thresholds_by_feature(forest: Forest) -> dict[int, list[float]]:
    """Return the thresholds of each feature that is split on, in rising order."""
    found = defaultdict(set)
    splits = list(forest.trees)
    for split in splits:
        found[split.feature].add(split.threshold)
        splits += [side for side in (split.left, split.right) if isinstance(side, Split)]
    return {feature: sorted(found[feature]) for feature in sorted(found)}


def tree_sql(node: Split | float, features: Mapping[int, Ranked]) -> tuple[str, int]:
    """Return a tree, and how deep its CASEs nest.

    The deeper side carries on the same CASE, so nesting grows only as the log of the leaves.
    """
    if not isinstance(node, Split):
        return str(round(node * LEAF_PARTS)), 0
    left, right = tree_sql(node.left, features), tree_sql(node.right, features)
    tests_left = left[1] < right[1]
    (then, depth), (rest, rest_depth) = (left, right) if tests_left else (right, left)
    feature = features[node.feature]
    column, rank = feature.column, feature.ranks[node.threshold]
    test = f"{column}<{rank + 1}" if tests_left else f"{column}>{rank}"
    if feature.may_be_blank and not node.blank_goes_left:
        test += f" AND {column}>0" if tests_left else f" OR {column}=0"
    rest = rest.removeprefix("CASE ") if rest_depth else f"ELSE {rest} END"
    return f"CASE WHEN {test} THEN {then} {rest}", max(depth + 1, rest_depth)

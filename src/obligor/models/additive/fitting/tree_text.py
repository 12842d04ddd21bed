"""Trees in LightGBM's text format: reading, writing, scaling and joining them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from lightgbm import Booster

from obligor.base.arrays import Array, Floats
from obligor.features.values import Value
from obligor.predictors.log_odds_sum import Trees
from obligor.predictors.tree_tables import Tree, read_trees

# LightGBM's codes for a numeric split that sends NaN to the right, and to the left.
_BLANKS_RIGHT, _BLANKS_LEFT = 8, 10


class Nodes(NamedTuple):
    """A tree's nodes, root first. Values up to ``threshold`` go left."""

    is_leaf: Array
    left: Array
    right: Array
    feature: Array
    threshold: Floats
    blanks_left: Array
    output: Floats
    loans: Array


def tree_from_nodes(nodes: Nodes) -> Tree:
    """Write a tree as LightGBM does, which numbers splits 0, 1, 2 and leaves -1, -2, -3."""
    leaves = nodes.is_leaf.astype(bool)
    splits = ~leaves
    number = np.where(leaves, -np.cumsum(leaves), np.cumsum(splits) - 1)
    fields = {
        "num_leaves": [leaves.sum()],
        "num_cat": [0],
        "split_feature": nodes.feature[splits],
        "threshold": nodes.threshold[splits],
        "decision_type": np.where(nodes.blanks_left[splits], _BLANKS_LEFT, _BLANKS_RIGHT),
        "left_child": number[nodes.left[splits]],
        "right_child": number[nodes.right[splits]],
        "leaf_value": nodes.output[leaves],
        "leaf_count": nodes.loans[leaves],
        "internal_count": nodes.loans[splits],
    }
    return {name: " ".join(map(str, values)) for name, values in fields.items()}


def trees_of(booster: Booster) -> list[Tree]:
    """Return the trees of a booster that was given its starting log-odds."""
    # A round that finds no split may leave one leaf, which adds nothing to the start.
    return [tree for tree in read_trees(booster.model_to_string()) if leaf_count([tree]) > 1]


def scaled(tree: Tree, weight: float) -> Tree:
    """Return a tree with its outputs multiplied by ``weight``."""
    return tree | {
        field: " ".join(repr(weight * float(output)) for output in tree[field].split())
        for field in ("leaf_value", "internal_value")
        if field in tree
    }


def made_monotone(tree: Tree, signs: Sequence[int]) -> Tree:
    """Raise each leaf's output as far as the features' directions require.

    LightGBM's own constraints are broken in a few trees of a thousand.
    """
    features = list(map(int, tree["split_feature"].split()))
    used = sorted(set(features))
    used_signs = np.array([signs[feature] for feature in used])
    if not used_signs.any():
        return tree
    low, high, blank = _leaf_boxes(tree, list(map(used.index, features)))
    apart = ~(
        (np.maximum(low[:, None], low) < np.minimum(high[:, None], high)) | blank[:, None] & blank
    )
    # [i, j, f]: leaf j lies above leaf i in feature f, and the two meet in every other feature.
    above = (high[:, None] <= low) & (low < high) & (low < high)[:, None]
    above &= apart.sum(axis=2, keepdims=True) == apart
    riskier = above[..., used_signs > 0].any(axis=2) | above[..., used_signs < 0].any(axis=2).T
    outputs = np.array(tree["leaf_value"].split(), float)
    while ((floors := np.where(riskier, outputs[:, None], -np.inf).max(axis=0)) > outputs).any():
        outputs = np.maximum(outputs, floors)
    return tree | {"leaf_value": " ".join(map(repr, outputs.tolist()))}


def _leaf_boxes(tree: Tree, feature: list[int]) -> tuple[Floats, Floats, Array]:
    """Return each leaf's range of each feature, low < x <= high, and whether blanks reach it."""
    fields = ("left_child", "right_child", "decision_type")
    left, right, kinds = (map(int, tree[field].split()) for field in fields)
    splits = zip(feature, map(float, tree["threshold"].split()), kinds, left, right, strict=True)
    # Parents come before their children, and leaves are numbered -1, -2, -3.
    boxes = {0: [(-np.inf, np.inf, True)] * (max(feature) + 1)}
    for node, (column, cut, kind, below, above) in enumerate(splits):
        low, high, blank = boxes[node][column]
        # A feature that had no blanks in training takes one for 0.
        blanks_left = kind == _BLANKS_LEFT if kind >= _BLANKS_RIGHT else cut >= 0
        boxes[below], boxes[above] = boxes[node].copy(), boxes[node].copy()
        boxes[below][column] = low, min(cut, high), blank and blanks_left
        boxes[above][column] = max(cut, low), high, blank and not blanks_left
    leaves = np.array([boxes[-1 - leaf] for leaf in range(len(feature) + 1)])
    return leaves[..., 0], leaves[..., 1], leaves[..., 2] > 0


def leaf_count(trees: Iterable[Tree]) -> int:
    """Return the number of leaves in all."""
    return sum(int(tree["num_leaves"]) for tree in trees)


def joined(trees: Sequence[Tree], values: Sequence[Value]) -> tuple[Trees, ...]:
    """Return the sum of ``trees``, whose features are ``values``, as one model or as none.

    The model reads only the values that it splits on.
    """
    if not trees:
        return ()
    used = sorted({int(feature) for tree in trees for feature in tree["split_feature"].split()})
    renumbered = {str(old): str(new) for new, old in enumerate(used)}
    lines = [
        "tree",
        "version=v4",
        "num_class=1",
        "num_tree_per_iteration=1",
        "label_index=0",
        f"max_feature_idx={len(used) - 1}",
        "objective=binary sigmoid:1",
        "feature_names=" + " ".join(f"x{number}" for number in range(len(used))),
        "feature_infos=" + " ".join(["[-1e300:1e300]"] * len(used)),
        "",
    ]
    for number, tree in enumerate(trees):
        features = " ".join(renumbered[feature] for feature in tree["split_feature"].split())
        fields = tree | {"split_feature": features}
        lines += [f"Tree={number}", *(f"{name}={text}" for name, text in fields.items()), "", ""]
    text = "\n".join([*lines, "end of trees", ""])
    return (Trees(values=tuple(values[number] for number in used), model_text=text.encode()),)

"""Several members as one: a single term for each value, and a single LightGBM model."""

from collections.abc import Iterable, Sequence

import numpy as np
from lightgbm import Booster

from obligor.features.values import Value
from obligor.predictors.log_odds_sum import Term, Trees

# One tree, as the fields of its block in LightGBM's text format.
Tree = dict[str, str]


def merged(terms: Iterable[Term]) -> tuple[Term, ...]:
    """Add up the terms of each value. They share its special codes, and any steps."""
    totals: dict[tuple[str, ...], Term] = {}
    for term in terms:
        key = term.value.columns
        totals[key] = _added(totals[key], term) if key in totals else term
    return tuple(totals.values())


def _added(first: Term, second: Term) -> Term:
    knots = np.union1d(first.knots, second.knots)
    heights = [
        term.heights if term.shape == "steps" else np.interp(knots, term.knots, term.heights)
        for term in (first, second)
    ]
    return first.model_copy(
        update={
            "knots": tuple(knots.tolist()),
            "heights": tuple(np.add(heights[0], heights[1]).tolist()),
            "blank": first.blank + second.blank,
            "special_heights": tuple(
                np.add(first.special_heights, second.special_heights).tolist()
            ),
            "mean": first.mean + second.mean,
        }
    )


def trees_of(booster: Booster) -> list[Tree]:
    """Return the trees of a booster that was given its starting log-odds."""
    blocks = booster.model_to_string().partition("end of trees")[0].split("\nTree=")[1:]
    trees = [dict(line.split("=") for line in block.splitlines()[1:] if line) for block in blocks]
    # A round that finds no split may leave one leaf, which adds nothing to the start.
    return [tree for tree in trees if leaf_count([tree]) > 1]


def scaled(tree: Tree, weight: float) -> Tree:
    """Return a tree with its outputs multiplied by ``weight``."""
    return tree | {
        field: " ".join(repr(weight * float(output)) for output in tree[field].split())
        for field in ("leaf_value", "internal_value")
    }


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

"""Boosted trees from scikit-learn or LightGBM as a sum in log-odds: exact, and with reasons."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier

from obligor.base.arrays import Floats
from obligor.features.values import Number
from obligor.models.additive.fitting.tree_text import Nodes, joined, tree_from_nodes, trees_of
from obligor.predictors.log_odds_sum import LogOddsSum
from obligor.predictors.matrix_sum import MatrixSum
from obligor.stats.odds import logit

Boosting: TypeAlias = LGBMClassifier | GradientBoostingClassifier | HistGradientBoostingClassifier


def is_plain_boosting(model: object) -> bool:
    """Tell whether a model's log-odds are a constant plus trees of numeric splits."""
    if isinstance(model, LGBMClassifier):
        return not model.get_params().get("linear_tree")
    if isinstance(model, GradientBoostingClassifier):
        return model.loss == "log_loss" and model.init in (None, "zero")
    return isinstance(model, HistGradientBoostingClassifier) and model.is_categorical_ is None


def boosting_as_sum(model: Boosting) -> MatrixSum:
    """Rewrite the trees in LightGBM's format."""
    names = tuple(f"x{position}" for position in range(model.n_features_in_))
    if isinstance(model, LGBMClassifier):
        splitting = trees_of(model.booster_)
    else:
        splitting = [tree_from_nodes(nodes) for nodes in _trees(model) if not nodes.is_leaf[0]]
    trees = joined(splitting, [Number(column=name) for name in names])
    zeros = np.zeros((1, len(names)))
    from_trees = MatrixSum(names=names, total=LogOddsSum(intercept=0, trees=trees)).log_odds(zeros)
    (intercept,) = logit(model.predict_proba(zeros)[0][1]) - from_trees
    return MatrixSum(names=names, total=LogOddsSum(intercept=intercept, trees=trees))


def _trees(model: GradientBoostingClassifier | HistGradientBoostingClassifier) -> Iterator[Nodes]:
    if isinstance(model, HistGradientBoostingClassifier):
        fields = "is_leaf left right feature_idx num_threshold missing_go_to_left value count"
        for (predictor,) in model._predictors:
            yield Nodes(*(predictor.nodes[field] for field in fields.split()))
        return
    for (regressor,) in model.estimators_:
        tree = regressor.tree_
        yield Nodes(
            is_leaf=tree.children_left < 0,
            left=tree.children_left,
            right=tree.children_right,
            feature=tree.feature,
            threshold=_for_doubles(tree.threshold),
            blanks_left=tree.missing_go_to_left,
            output=model.learning_rate * tree.value.ravel(),
            loans=tree.n_node_samples,
        )


def _for_doubles(threshold: Floats) -> Floats:
    """Return the greatest doubles that, rounded to single precision, are within ``threshold``."""
    nearest = threshold.astype(np.float32)
    below = np.where(nearest > threshold, np.nextafter(nearest, -np.inf), nearest)
    halfway = (below.astype(np.float64) + np.nextafter(below, np.inf)) / 2
    return np.where(halfway.astype(np.float32) == below, halfway, np.nextafter(halfway, -np.inf))

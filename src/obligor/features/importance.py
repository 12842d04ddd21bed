"""Which of a table's columns a fitted model depends on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.features.plan import Plan, Positions, Projection
from obligor.stats.discrimination import auc


def permutation_importance(
    model: Any,
    inputs: pl.DataFrame,
    outcome: Array,
    weights: Array | None = None,
    *,
    repeats: int = 5,
    seed: int = 0,
) -> pl.DataFrame:
    """Give each ``column`` the AUC that is lost when it is shuffled, with its ``sd`` over repeats.

    Pass held-out loans. A column is shuffled before it is prepared, so all of a category's
    one-hot columns move together. scikit-learn's function cannot take categories in Polars.
    """
    random = np.random.default_rng(seed)

    def score(table: pl.DataFrame) -> float:
        return auc(outcome, model.predict_proba(table)[:, 1], weights)

    whole, rows = score(inputs), []
    for name in inputs.columns:
        shuffles = (inputs[[name]][random.permutation(inputs.height)] for _ in range(repeats))
        losses = [whole - score(inputs.with_columns(shuffled.to_series())) for shuffled in shuffles]
        rows.append((name, float(np.mean(losses)), float(np.std(losses))))
    table = pl.DataFrame(rows, schema=["column", "importance", "sd"], orient="row")
    return table.sort("importance", descending=True, maintain_order=True)


def fitted_importance(steps: Sequence[tuple[str, Any]]) -> pl.DataFrame:
    """List a tree model's own ``importance`` for each ``feature``, with the ``column`` behind it.

    ``steps`` are a pipeline's fitted steps, from a ``Preparer`` on. The importances add up to 1.
    """
    features = pl.DataFrame()
    for _, step in steps[:-1]:
        match plan := getattr(step, "plan_", None):
            case Plan():
                features = pl.DataFrame({"feature": plan.names, "column": plan.sources})
            case Positions():
                features = features[list(plan.positions)]
            case Projection():
                names = list(step.get_feature_names_out())
                features = pl.DataFrame({"feature": names, "column": names})
    importance = np.asarray(steps[-1][1].feature_importances_, np.float64)
    table = features.with_columns(importance=importance / (importance.sum() or 1))
    return table.sort("importance", descending=True, maintain_order=True)

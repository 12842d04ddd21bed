"""An XGBoost model saved in XGBoost's own JSON."""

import json
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from obligor.base.arrays import Floats
from obligor.base.record import Blob, Record
from obligor.predictors.precision import as_singles

_LEAF = -1


class XGBoostTrees(Record):
    """Boosted trees on a matrix. They are checked before XGBoost reads them."""

    kind: Literal["xgboost"] = "xgboost"
    model_json: Blob

    def log_odds(self, matrix: Floats) -> Floats:
        """Return each row's log-odds of default."""
        return self._predict(matrix, output_margin=True)

    def shares(self, matrix: Floats) -> tuple[float, dict[tuple[int, ...], Floats]]:
        """Return the base log-odds, and what each column of the matrix adds to it."""
        *parts, base = self._predict(matrix, pred_contribs=True).T
        return float(base[0]), {(column,): part for column, part in enumerate(parts)}

    def _predict(self, matrix: Floats, **output: bool) -> Floats:
        from xgboost import DMatrix

        booster = _booster(self.model_json, matrix.shape[1])
        rows = DMatrix(as_singles(matrix), nthread=1)
        return np.asarray(booster.predict(rows, validate_features=False, **output), np.float64)


@lru_cache(maxsize=4)
def _booster(model_json: bytes, width: int) -> Any:
    from xgboost import Booster

    _check_trees(json.loads(model_json)["learner"], width)
    return Booster({"nthread": 1}, model_file=bytearray(model_json))


def _check_trees(learner: dict[str, Any], width: int) -> None:
    """XGBoost follows a tree's indices unchecked, so a wrong one would crash the process."""
    if learner["gradient_booster"]["name"] != "gbtree":
        raise ValueError("an XGBoost model must use the booster 'gbtree'")
    sizes, model = learner["learner_model_param"], learner["gradient_booster"]["model"]
    if int(sizes["num_class"]) > 1 or int(sizes["num_target"]) > 1 or any(model["tree_info"]):
        raise ValueError("an XGBoost model has more than one output")
    if int(sizes["num_feature"]) != width:
        raise ValueError("an XGBoost model is not given the columns that it takes")
    for tree in model["trees"]:
        left, right, columns = (
            np.array(tree[key], int) for key in ("left_children", "right_children", "split_indices")
        )
        splits = np.flatnonzero(left != _LEAF)
        children = np.array([left[splits], right[splits]])
        if not (
            len(left) == int(tree["tree_param"]["num_nodes"])
            and ((splits < children) & (children < len(left))).all()
            and len(np.unique(children)) == children.size
            and ((columns[splits] >= 0) & (columns[splits] < width)).all()
        ):
            raise ValueError("an XGBoost tree's branches lead nowhere")

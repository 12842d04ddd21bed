"""Any fitted scikit-learn step as an ONNX graph, by skl2onnx."""

import warnings
from copy import copy
from typing import Any

import numpy as np
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType

from obligor.base.errors import InputError
from obligor.predictors.onnx_graph import OnnxGraph

# Where scikit-learn's estimators keep training rows.
_ROW_ATTRIBUTES = ("support_vectors_", "n_samples_fit_", "X_fit_", "X_train_", "_fit_X")


def as_onnx(step: Any, width: int, *, classifies: bool) -> OnnxGraph:
    """Convert a step on ``width`` columns, in double precision where the operators allow it."""
    failure: Exception | None = None
    for precision in (DoubleTensorType, FloatTensorType):
        try:
            graph = _convert(step, precision([None, width]), classifies)
            # Trees compare in single precision, and their graphs can hold nothing finer.
            if precision is FloatTensorType or not _has_trees(graph):
                member = OnnxGraph(graph=graph.SerializeToString(), holds_rows=_holds_rows(step))
                member.apply(np.zeros((1, width)))  # onnxruntime lacks some operators in double
                return member
        except Exception as error:  # the converters raise many kinds
            failure = error
    raise InputError(
        f"{type(step).__name__} cannot be saved, because skl2onnx cannot convert it and obligor "
        "stores no pickles. Choose another champion, or register a converter with skl2onnx."
    ) from failure


def _convert(step: Any, matrix: Any, classifies: bool) -> Any:
    options = None
    if classifies:
        step = copy(step)
        if "classes_" in vars(step):
            step.classes_ = step.classes_.astype(np.int64)  # ONNX has no narrower labels
        if hasattr(step, "flatten_transform"):
            step.flatten_transform = False  # skl2onnx insists, though no probability depends on it
        options = {id(step): {"zipmap": False}}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about skl2onnx's own use of other libraries
        # Without a name it draws one at random, and equal models would not be equal files.
        return convert_sklearn(step, "member", [("matrix", matrix)], options=options)


def _has_trees(graph: Any) -> bool:
    return any(node.op_type.startswith("TreeEnsemble") for node in graph.graph.node)


def _holds_rows(part: Any) -> bool:
    """Search an estimator, and those fitted inside it, for training rows."""
    if isinstance(part, list | tuple):
        return any(map(_holds_rows, part))
    if not (hasattr(part, "get_params") or hasattr(part, "predict_proba")):
        return False
    inside = vars(part)
    return any(name in inside for name in _ROW_ATTRIBUTES) or _holds_rows(list(inside.values()))

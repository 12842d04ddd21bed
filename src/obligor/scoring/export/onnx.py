"""A model as an ONNX graph, in double precision."""

from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from obligor.base.errors import InputError
from obligor.base.version import __version__
from obligor.scoring.export.arithmetic import Arithmetic
from obligor.scoring.export.describing import column_note, model_notes
from obligor.scoring.export.expressions import (
    Call,
    Case,
    Expression,
    Forest,
    Infinities,
    Input,
    Match,
    Split,
    Step,
    unused_name,
)
from obligor.scoring.model import Model

_ML = "ai.onnx.ml"
_OPSETS, _IR_VERSION = {"": 21, _ML: 5}, 10
_OPERATORS = {
    "-": "Sub",
    "*": "Mul",
    "/": "Div",
    "abs": "Abs",
    "exp": "Exp",
    "floor": "Floor",
    "<": "Less",
    "<=": "LessOrEqual",
    ">": "Greater",
    ">=": "GreaterOrEqual",
    "=": "Equal",
    "is_blank": "IsNaN",
}
_INPUTS = {
    "number": (TensorProto.DOUBLE, "NaN is blank"),
    "date": (TensorProto.DOUBLE, "given as days since 1970-01-01, and NaN is blank"),
    "level": (TensorProto.STRING, "empty text is blank"),
}
_OUTPUTS = {"default_probability": TensorProto.DOUBLE, "points": TensorProto.INT64}


def to_onnx(model: Model) -> bytes:
    """Return a graph with an input for each column, and an output for each score.

    All have one entry for each loan. An output whose name is a column's gets the prefix ``model_``.
    """
    arithmetic = Arithmetic(model, replaces_text=False)
    columns = [source.column for source in arithmetic.inputs]
    if not columns:
        raise InputError("The model reads no column, so an ONNX graph would have no input.")
    graph = _Graph(columns)
    inputs = []
    for source in arithmetic.inputs:
        kind, blank = _INPUTS[source.kind]
        note = f"{column_note(model, source.column)}; {blank}"
        inputs.append(helper.make_tensor_value_info(source.column, kind, ["loans"], note))
    outputs = []
    for score, expression in arithmetic.scores(undecided="").items():
        name = unused_name(score, columns, "model_")
        kind = next(
            (own for start, own in _OUTPUTS.items() if score.startswith(start)), TensorProto.STRING
        )
        graph.output(name, expression)
        outputs.append(helper.make_tensor_value_info(name, kind, ["loans"]))
    proto: ModelProto = helper.make_model(
        helper.make_graph(graph.nodes, model.name, inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="obligor",
        producer_version=__version__,
        doc_string="\n".join(model_notes(model)),
    )
    return proto.SerializeToString()


class _Graph:
    """Renders expressions as nodes. Each method returns the name of the tensor that it makes."""

    def __init__(self, columns: list[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._columns = columns
        self._prefix = "_"
        while any(column.startswith(self._prefix) for column in self._columns):
            self._prefix += "_"
        self._made: dict[Expression, str] = {}

    def output(self, name: str, expression: Expression) -> None:
        """Give an expression's tensor a name, and an entry for each loan even if it is constant."""
        shape = self._node("Shape", self._columns[0])
        self.nodes.append(helper.make_node("Expand", [self._tensor(expression), shape], [name]))

    def _tensor(self, expression: Expression) -> str:
        if expression not in self._made:
            self._made[expression] = self._make(expression)
        return self._made[expression]

    def _make(self, expression: Expression) -> str:
        match expression:
            case Input():
                return self._input(expression)
            case Infinities():
                tests = [self._node("IsInf", column) for column in expression.columns]
                return self._call(
                    "+", [self._node("Cast", test, to=TensorProto.DOUBLE) for test in tests]
                )
            case Step():
                return self._tensor(expression.expression)
            case Call():
                return self._call(expression.operator, list(map(self._tensor, expression.operands)))
            case Case():
                result = self._tensor(expression.otherwise)
                for test, then in reversed(expression.branches):
                    result = self._node("Where", self._tensor(test), self._tensor(then), result)
                return result
            case Match():
                return self._match(expression)
            case Forest():
                return self._forest(expression)
            case str():
                return self._constant(expression, object)
        return self._constant(np.nan if expression is None else expression, np.float64)

    def _input(self, source: Input) -> str:
        cell = source.column
        if source.kind != "level":
            return self._node("Where", self._node("IsInf", cell), self._tensor(None), cell)
        # Splitting no times trims the text. It gives no column at all if every cell is empty.
        trimmed = self._node("StringSplit", cell, maxsplit=0, outputs=2)
        empty = self._node("Expand", self._tensor(""), self._node("Shape", cell))
        padded = self._node("Concat", trimmed, self._as_column(empty), axis=1)
        text = self._node("Gather", padded, self._constant(0, np.int64), axis=1)
        return self._node("StringNormalizer", text, case_change_action="LOWER", locale="C")

    def _call(self, operator: str, operands: list[str]) -> str:
        first, last = operands[0], operands[-1]
        match operator:
            case "+":
                for operand in operands[1:]:
                    first = self._node("Add", first, operand)
                return first
            case "ratio":
                zero = self._node("Equal", last, self._tensor(0.0))
                return self._node("Where", zero, self._tensor(None), self._node("Div", first, last))
            case "whole":
                return self._node("Cast", first, to=TensorProto.INT64)
            case "or_else":
                return self._node("Where", self._node("IsNaN", first), last, first)
        return self._node(_OPERATORS[operator], *operands)

    def _match(self, match: Match) -> str:
        numbers = {"": match.otherwise} | match.numbers
        places = self._node(
            "LabelEncoder",
            self._tensor(match.level),
            domain=_ML,
            keys_strings=list(numbers),
            values_int64s=list(range(len(numbers))),
            default_int64=len(numbers),
        )
        table = self._constant([*numbers.values(), match.otherwise], np.float64)
        return self._node("Gather", table, places)

    def _forest(self, forest: Forest) -> str:
        splits: list[Split] = list(forest.trees)
        leaves: list[float] = []
        children = []
        # Each split's children join the end of the list that is being walked.
        for split in splits:
            for child in (split.left, split.right):
                nodes: list = splits if isinstance(child, Split) else leaves
                children.append((len(nodes), nodes is leaves))
                nodes.append(child)
        places, are_leaves = np.array(children, np.int64).T
        used, features = np.unique([split.feature for split in splits], return_inverse=True)
        columns = [self._as_column(self._tensor(forest.features[feature])) for feature in used]
        total = self._node(
            "TreeEnsemble",
            self._node("Concat", *columns, axis=1),
            domain=_ML,
            n_targets=1,
            tree_roots=list(range(len(forest.trees))),
            nodes_featureids=features.tolist(),
            # Mode 0 takes the true branch where the feature is at most the threshold.
            nodes_modes=numpy_helper.from_array(np.zeros(len(splits), np.uint8)),
            nodes_splits=numpy_helper.from_array(np.array([split.threshold for split in splits])),
            nodes_missing_value_tracks_true=[int(split.blank_goes_left) for split in splits],
            nodes_truenodeids=places[::2].tolist(),
            nodes_trueleafs=are_leaves[::2].tolist(),
            nodes_falsenodeids=places[1::2].tolist(),
            nodes_falseleafs=are_leaves[1::2].tolist(),
            leaf_targetids=[0] * len(leaves),
            leaf_weights=numpy_helper.from_array(np.array(leaves)),
        )
        return self._node("Squeeze", total, self._constant([1], np.int64))

    def _as_column(self, tensor: str) -> str:
        return self._node("Unsqueeze", tensor, self._constant([1], np.int64))

    def _constant(self, value: Any, dtype: type) -> str:
        name = f"{self._prefix}constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.array(value, dtype), name))
        return name

    def _node(self, operator: str, *inputs: str, outputs: int = 1, **attributes: Any) -> str:
        names = [f"{self._prefix}{operator}_{len(self.nodes)}_{place}" for place in range(outputs)]
        self.nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names[0]

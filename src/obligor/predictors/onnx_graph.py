"""A scikit-learn step saved as an ONNX graph."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from obligor.base.arrays import Floats
from obligor.base.record import Blob, Record
from obligor.predictors.precision import as_singles
from obligor.stats.odds import logit

_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")


class OnnxGraph(Record):
    """Takes one matrix. Its last output is a matrix too: features, or the two probabilities.

    ``holds_rows`` is true where training loans are part of the model, as support vectors are.
    """

    kind: Literal["onnx"] = "onnx"
    graph: Blob
    holds_rows: bool = False

    def apply(self, matrix: Floats) -> Floats:
        """Return the graph's last output."""
        session = _session(self.graph)
        (entry,) = session.get_inputs()
        numbers = as_singles(matrix) if entry.type == "tensor(float)" else matrix
        return np.asarray(session.run(None, {entry.name: numbers})[-1], np.float64)

    def log_odds(self, matrix: Floats) -> Floats:
        """Return each row's log-odds of default."""
        return logit(self.apply(matrix)[:, 1])


# Sessions are kept outside the records, which stay plain data that can be copied.
@lru_cache(maxsize=16)
def _session(graph: bytes) -> Any:
    import onnx
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # With more threads, the order in which trees are summed would depend on the batch.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    _check_contents(onnx.load_model_from_string(graph))
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _check_contents(model: Any) -> None:
    """Refuse a graph that could read a file, run without end, or call a foreign operator."""
    for part in _parts(model):
        kind = part.DESCRIPTOR.name
        if kind == "TensorProto" and part.external_data:
            raise ValueError("an ONNX graph refers to another file")
        if kind == "NodeProto" and (part.domain not in _DOMAINS or part.op_type == "Loop"):
            raise ValueError(f"an ONNX graph uses the operator {part.op_type!r}")


def _parts(message: Any) -> Iterator[Any]:
    yield message
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(part)

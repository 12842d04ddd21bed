"""The layers of a network, as data.

Each is written once for NumPy and JAX alike: JAX trains it, and NumPy scores with it in double
precision, so that a loan's score depends on neither its batch nor the device. Arrays hold loans
on the first axis and channels on the last.
"""

import math
from itertools import product
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from obligor.base.arrays import Array
from obligor.base.record import Record

Shape = tuple[int, ...]
Weights = dict[str, Any]
Size = Annotated[int, Field(ge=1, le=100_000)]
Window = Annotated[int, Field(ge=1, le=16)]
Padding = Literal["valid", "same"]
Initialiser = Literal["glorot", "he"]

MAX_STEPS = 120


class _Layer(Record):
    def output_shape(self, shape: Shape) -> Shape:
        """Return one loan's shape after the layer."""
        return shape

    def values_held(self, shape: Shape) -> int:
        """Return the size, for one loan, of the largest array that the layer makes."""
        return math.prod(self.output_shape(shape))

    def weight_shapes(self, shape: Shape) -> dict[str, Shape]:
        return {}

    def initial_weights(
        self, shape: Shape, initialiser: Initialiser, random: np.random.Generator
    ) -> Weights:
        return {
            name: _initial_kernel(size, initialiser, random) if name == "kernel" else np.zeros(size)
            for name, size in self.weight_shapes(shape).items()
        }

    def apply(self, x: Any, weights: Weights) -> Any:
        """Return the layer's output as it is in scoring."""
        return x


class Dense(_Layer):
    kind: Literal["dense"] = "dense"
    units: Size

    def output_shape(self, shape: Shape) -> Shape:
        return (self.units,)

    def weight_shapes(self, shape: Shape) -> dict[str, Shape]:
        (width,) = shape
        return {"kernel": (width, self.units), "bias": (self.units,)}

    def apply(self, x: Any, weights: Weights) -> Any:
        return x @ weights["kernel"] + weights["bias"]


class Convolution(_Layer):
    """A convolution over a sequence or a picture."""

    kind: Literal["convolution"] = "convolution"
    filters: Size
    kernel: Window
    padding: Padding

    def output_shape(self, shape: Shape) -> Shape:
        lost = self.kernel - 1 if self.padding == "valid" else 0
        return (*(side - lost for side in shape[:-1]), self.filters)

    def values_held(self, shape: Shape) -> int:
        patches = math.prod(shape) * self.kernel ** (len(shape) - 1)
        return max(patches, super().values_held(shape))

    def weight_shapes(self, shape: Shape) -> dict[str, Shape]:
        window = (self.kernel,) * (len(shape) - 1)
        return {"kernel": (*window, shape[-1], self.filters), "bias": (self.filters,)}

    def apply(self, x: Any, weights: Weights) -> Any:
        # Shifted slices and one product: inside a compiled loop, XLA's own convolution is
        # ten times slower on a CPU.
        xp = x.__array_namespace__()
        sides = self.output_shape(x.shape[1:])[:-1]
        if self.padding == "same":
            margin = ((self.kernel - 1) // 2, self.kernel // 2)
            x = xp.pad(x, [(0, 0), *[margin] * len(sides), (0, 0)])
        shifts = [[slice(start, start + side) for start in range(self.kernel)] for side in sides]
        patches = xp.concatenate([x[:, *shift] for shift in product(*shifts)], axis=-1)
        kernel = weights["kernel"].reshape(-1, self.filters)
        filtered = patches.reshape(-1, len(kernel)) @ kernel + weights["bias"]
        return filtered.reshape(len(x), *sides, self.filters)


class MaxPool(_Layer):
    kind: Literal["max-pool"] = "max-pool"
    size: Window

    def output_shape(self, shape: Shape) -> Shape:
        return (*(side // self.size for side in shape[:-1]), shape[-1])

    def apply(self, x: Any, weights: Weights) -> Any:
        sides = self.output_shape(x.shape[1:])[:-1]
        whole = x[:, *(slice(side * self.size) for side in sides)]
        windows = whole.reshape(len(x), *(n for side in sides for n in (side, self.size)), -1)
        return windows.max(axis=(2, 4)[: len(sides)])


class Relu(_Layer):
    kind: Literal["relu"] = "relu"

    def apply(self, x: Any, weights: Weights) -> Any:
        return x.__array_namespace__().where(x > 0, x, 0)


class Dropout(_Layer):
    """Acts in training only."""

    kind: Literal["dropout"] = "dropout"
    rate: float = Field(ge=0, lt=1)


class BatchNorm(_Layer):
    """Training puts each batch's own mean and variance in place of the running ones."""

    kind: Literal["batch-norm"] = "batch-norm"

    def weight_shapes(self, shape: Shape) -> dict[str, Shape]:
        return dict.fromkeys(("mean", "variance", "scale", "bias"), shape)

    def initial_weights(
        self, shape: Shape, initialiser: Initialiser, random: np.random.Generator
    ) -> Weights:
        ones = {"variance": np.ones(shape), "scale": np.ones(shape)}
        return super().initial_weights(shape, initialiser, random) | ones

    def apply(self, x: Any, weights: Weights) -> Any:
        standard = (x - weights["mean"]) / (abs(weights["variance"]) + 1e-3) ** 0.5
        return standard * weights["scale"] + weights["bias"]


class Flatten(_Layer):
    kind: Literal["flatten"] = "flatten"

    def output_shape(self, shape: Shape) -> Shape:
        return (math.prod(shape),)

    def apply(self, x: Any, weights: Weights) -> Any:
        return x.reshape(len(x), -1)


class Average(_Layer):
    """Global average pooling."""

    kind: Literal["average"] = "average"

    def output_shape(self, shape: Shape) -> Shape:
        return shape[-1:]

    def apply(self, x: Any, weights: Weights) -> Any:
        return x.reshape(len(x), -1, x.shape[-1]).mean(axis=1)


class Stripes(_Layer):
    """Makes a sequence a square picture, in which value i fills row i."""

    kind: Literal["stripes"] = "stripes"

    def output_shape(self, shape: Shape) -> Shape:
        side, channels = shape
        return (side, side, channels)

    def apply(self, x: Any, weights: Weights) -> Any:
        return x[:, :, None].repeat(x.shape[1], axis=2)


class Lstm(_Layer):
    """Reads a sequence and gives its state after the last step. The gates are in Keras's order."""

    kind: Literal["lstm"] = "lstm"
    units: Size

    def output_shape(self, shape: Shape) -> Shape:
        return (self.units,)

    def weight_shapes(self, shape: Shape) -> dict[str, Shape]:
        steps, width = shape
        if steps > MAX_STEPS:
            raise ValueError(f"an LSTM reads at most {MAX_STEPS} steps")
        gates = 4 * self.units
        return {"kernel": (width, gates), "recurrent": (self.units, gates), "bias": (gates,)}

    def initial_weights(
        self, shape: Shape, initialiser: Initialiser, random: np.random.Generator
    ) -> Weights:
        orthogonal, _ = np.linalg.qr(random.normal(size=(4 * self.units, self.units)))
        remembering = np.repeat([0.0, 1.0, 0.0, 0.0], self.units)
        weights = super().initial_weights(shape, initialiser, random)
        return weights | {"recurrent": orthogonal.T, "bias": remembering}

    def apply(self, x: Any, weights: Weights) -> Any:
        xp = x.__array_namespace__()
        state = cell = xp.zeros((len(x), self.units), x.dtype)
        for step in range(x.shape[1]):
            gates = x[:, step] @ weights["kernel"] + state @ weights["recurrent"] + weights["bias"]
            enter, keep, candidate, reveal = xp.split(gates, 4, axis=1)
            cell = _sigmoid(keep) * cell + _sigmoid(enter) * xp.tanh(candidate)
            state = _sigmoid(reveal) * xp.tanh(cell)
        return state


Layer = Annotated[
    Dense | Convolution | MaxPool | Relu | Dropout | BatchNorm | Flatten | Average | Stripes | Lstm,
    Field(discriminator="kind"),
]


def output_log_odds(outputs: Any) -> Any:
    """Return the log-odds behind one sigmoid unit, or behind a softmax of (repaid, default)."""
    return outputs[:, 0] if outputs.shape[1] == 1 else outputs[:, 1] - outputs[:, 0]


def _sigmoid(x: Any) -> Any:
    return (1 + x.__array_namespace__().tanh(x / 2)) / 2


def _initial_kernel(shape: Shape, initialiser: Initialiser, random: np.random.Generator) -> Array:
    *window, inputs, outputs = shape
    fan = math.prod(window) * (inputs if initialiser == "he" else inputs + outputs)
    limit = math.sqrt(6 / fan)
    return random.uniform(-limit, limit, shape)

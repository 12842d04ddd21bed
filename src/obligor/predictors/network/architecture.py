"""A network without its weights: how a loan's columns are laid out, and the layers after."""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError
from obligor.base.record import Record
from obligor.predictors.network.layers import (
    Initialiser,
    Layer,
    Shape,
    Size,
    Weights,
    output_log_odds,
)

MAX_VALUES = 2_000_000  # for one loan, in any one layer
MAX_WEIGHTS = 50_000_000
ZERO = -1

# Loans are scored in chunks whose widest layer stays in the processor's cache.
_VALUES_AT_ONCE = 250_000


class Layout(Record):
    """Which column of the matrix goes in each place of the input, with ``ZERO`` for padding.

    ``own_scale`` min-max scales each loan by its own least and greatest value.
    """

    columns: tuple[Annotated[int, Field(ge=ZERO)], ...]
    shape: tuple[Size, ...] = Field(min_length=1, max_length=3)
    own_scale: bool = False

    @classmethod
    def in_order(cls, width: int, shape: Shape) -> Self:
        """Fill ``shape`` with the ``width`` columns as they come, then with zeros."""
        if math.prod(shape) > MAX_VALUES:
            raise InputError(
                f"These layers need an input of over {MAX_VALUES:,} values. Use fewer of them."
            )
        padding = [ZERO] * (math.prod(shape) - width)
        return cls(columns=(*range(width), *padding), shape=shape)

    def arrange(self, matrix: Array) -> Array:
        """Return the network's input for each row of ``matrix``."""
        columns = np.array(self.columns)
        x = matrix.take(columns, axis=1)
        x[:, columns == ZERO] = 0
        if self.own_scale:
            x -= x.min(axis=1, keepdims=True)
            span = x.max(axis=1, keepdims=True)
            x /= np.where(span > 0, span, 1)
        return x.reshape(len(x), *self.shape)


class Architecture(Record):
    """``body`` turns a loan into features, and ``head`` turns those into one or two outputs."""

    layout: Layout
    body: tuple[Layer, ...] = Field(max_length=200)
    head: tuple[Layer, ...] = Field(min_length=1, max_length=200)

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if len(self.layout.columns) != math.prod(self.layout.shape):
            raise ValueError("the input's columns do not fill its shape")
        shapes = self.shapes()
        if min(map(min, shapes)) < 1 or self._values_held() > MAX_VALUES:
            raise ValueError(f"each layer must hold 1 to {MAX_VALUES:,} values for a loan")
        if len(shapes[len(self.body)]) != 1 or shapes[-1] not in ((1,), (2,)):
            raise ValueError("a network must give flat features, and one or two outputs")
        if self.weight_count > MAX_WEIGHTS:
            raise ValueError(f"a network may have at most {MAX_WEIGHTS:,} weights")
        return self

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self.body + self.head

    @property
    def feature_count(self) -> int:
        return self.shapes()[len(self.body)][0]

    @property
    def weight_count(self) -> int:
        return sum(math.prod(shape) for layer in self.weight_shapes() for shape in layer.values())

    def shapes(self) -> list[Shape]:
        """Return one loan's shape before each layer, and after the last."""
        shapes = [self.layout.shape]
        for layer in self.layers:
            shapes.append(layer.output_shape(shapes[-1]))
        return shapes

    def weight_shapes(self) -> list[dict[str, Shape]]:
        """Return the shapes of each layer's weights."""
        pairs = zip(self.layers, self.shapes(), strict=False)
        return [layer.weight_shapes(shape) for layer, shape in pairs]

    def initial_weights(
        self, initialiser: Initialiser, random: np.random.Generator
    ) -> list[Weights]:
        """Draw each layer's weights."""
        pairs = zip(self.layers, self.shapes(), strict=False)
        drawn = (layer.initial_weights(shape, initialiser, random) for layer, shape in pairs)
        return [_as_type(weights, np.float32) for weights in drawn]

    def features(self, weights: list[Weights], matrix: Array) -> Floats:
        """Return what the body makes of each row of ``matrix``."""
        return self._run(self.body, weights, matrix)

    def log_odds(self, weights: list[Weights], matrix: Array) -> Floats:
        """Return each row's log-odds of default."""
        return output_log_odds(self._run(self.layers, weights, matrix))

    def _values_held(self) -> int:
        pairs = zip(self.layers, self.shapes(), strict=False)
        return max(len(self.layout.columns), *(layer.values_held(shape) for layer, shape in pairs))

    def _run(self, layers: tuple[Layer, ...], weights: list[Weights], matrix: Array) -> Floats:
        doubles = [_as_type(layer, np.float64) for layer in weights]
        rows = max(1, _VALUES_AT_ONCE // self._values_held())
        outputs = np.empty((len(matrix), *self.shapes()[len(layers)]))
        for start in range(0, len(matrix), rows):
            x = self.layout.arrange(np.asarray(matrix[start : start + rows], np.float64))
            for layer, its_weights in zip(layers, doubles, strict=False):
                x = layer.apply(x, its_weights)
            outputs[start : start + rows] = x
        return outputs


def _as_type(weights: Weights, dtype: type) -> Weights:
    return {name: array.astype(dtype) for name, array in weights.items()}

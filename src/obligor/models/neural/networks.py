"""The five kinds of network. ``NetworkClassifier`` describes their training parameters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from obligor.base.errors import InputError
from obligor.models.neural.classifier import NetworkClassifier
from obligor.predictors.network.architecture import ZERO, Architecture, Layout
from obligor.predictors.network.layers import (
    Average,
    BatchNorm,
    Convolution,
    Dense,
    Dropout,
    Flatten,
    Initialiser,
    Layer,
    Lstm,
    MaxPool,
    Padding,
    Relu,
    Stripes,
)

IMAGE_SIDE = 64

Rates = float | Sequence[float]


@dataclass(kw_only=True, eq=False, repr=False)
class DenseNetwork(NetworkClassifier):
    """Dense ReLU layers. Its features are the last one's output.

    Parameters
    ----------
    widths : sequence of int
    dropout : float or sequence of float
        The rate after every layer, or after each.
    batch_norm : bool
        Normalise before each ReLU.
    softmax : bool
        End in a softmax of two outputs, not in one sigmoid unit.

    Examples
    --------
    >>> DenseNetwork(widths=(64, 32)).architecture(width=10).weight_count
    2817
    """

    widths: Sequence[int] = (64, 32)
    dropout: Rates = 0.2
    batch_norm: bool = False
    softmax: bool = False

    def architecture(self, width: int) -> Architecture:
        return Architecture(
            layout=Layout.in_order(width, (width,)),
            body=_dense_layers(self.widths, self.dropout, batch_norm=self.batch_norm),
            head=(_output(softmax=self.softmax),),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class LstmNetwork(NetworkClassifier):
    """An LSTM that reads a loan as a sequence, and classifies from its last step.

    Parameters
    ----------
    steps : int or sequence of sequences of int
        A number cuts the row into that many equal steps, padded with zeros. For a real
        sequence, give each step's column positions, oldest step first; a column that does not
        change with time may be in every step.
    units : int
    dropout : float
    """

    steps: int | Sequence[Sequence[int]] = 4
    units: int = 64
    dropout: float = 0.3

    def architecture(self, width: int) -> Architecture:
        return Architecture(
            layout=self._layout(width),
            body=(Lstm(units=self.units), *_dropout(self.dropout)),
            head=(_output(softmax=False),),
        )

    def _layout(self, width: int) -> Layout:
        steps = np.array(self.steps, dtype=object)
        if steps.ndim == 0 and isinstance(count := steps.item(), int | np.integer) and count > 0:
            return Layout.in_order(width, (int(count), math.ceil(width / count)))
        if steps.ndim == 2 and set(steps.flat) <= set(range(width)):
            return Layout(columns=tuple(steps.flat), shape=steps.shape)
        raise InputError(
            f"An LSTM cannot read steps = {self.steps!r}. Give a number of steps, or for each "
            f"step as many column positions, from 0 to {width - 1}."
        )


@dataclass(kw_only=True, eq=False, repr=False)
class _ConvolutionalNetwork(NetworkClassifier):
    filters: Sequence[int] = (32, 64)
    kernel: int = 3
    padding: Padding = "same"
    pool: int | Sequence[int] = 2
    dropout: Rates = (0.0, 0.2)
    summary: Literal["flatten", "average"] = "flatten"
    widths: Sequence[int] = (64,)
    dense_dropout: Rates = 0.0
    softmax: bool = True

    def _blocks(self) -> tuple[Layer, ...]:
        """Return the convolutions and their summary, which the last dropout follows."""
        if self.summary not in ("flatten", "average"):
            raise InputError(f"summary is {self.summary!r}. Choose 'flatten' or 'average'.")
        pools = _one_each(self.pool, self.filters, "pool")
        rates = _one_each(self.dropout, self.filters, "dropout")
        layers: list[Layer] = []
        for block, filters in enumerate(self.filters):
            # Pooling ahead of the ReLU gives the same numbers for less work.
            convolution = Convolution(filters=filters, kernel=self.kernel, padding=self.padding)
            layers += [convolution, MaxPool(size=pools[block]), Relu()]
            if block == len(self.filters) - 1:
                layers.append(Flatten() if self.summary == "flatten" else Average())
            layers += _dropout(rates[block])
        return tuple(layers)

    def _least_side(self) -> int:
        """Return the shortest input of which the blocks leave something."""
        side = 1
        for layer in reversed(self._blocks()):
            if isinstance(layer, MaxPool):
                side *= layer.size
            elif isinstance(layer, Convolution) and layer.padding == "valid":
                side += layer.kernel - 1
        return side

    def _head(self) -> tuple[Layer, ...]:
        return (*_dense_layers(self.widths, self.dense_dropout), _output(softmax=self.softmax))


@dataclass(kw_only=True, eq=False, repr=False)
class SequenceNetwork(_ConvolutionalNetwork):
    """A 1-D CNN along the row. Its features are the summary of the last block.

    Parameters
    ----------
    filters : sequence of int
        One block of convolution, ReLU, max-pooling and dropout for each.
    kernel : int
    padding : {"same", "valid"}
    pool : int or sequence of int
        For every block, or for each. 1 does not pool.
    dropout : float or sequence of float
        For every block, or for each. The last block's comes after the summary.
    summary : {"flatten", "average"}
    widths : sequence of int
        The dense ReLU layers after the summary.
    dense_dropout : float or sequence of float
    softmax : bool
        End in a softmax of two outputs, not in one sigmoid unit.

    Examples
    --------
    >>> SequenceNetwork().architecture(width=16).feature_count
    256
    """

    def architecture(self, width: int) -> Architecture:
        layout = Layout.in_order(width, (max(width, self._least_side()), 1))
        return Architecture(layout=layout, body=self._blocks(), head=self._head())


@dataclass(kw_only=True, eq=False, repr=False)
class GridNetwork(_ConvolutionalNetwork):
    """A 2-D CNN on the row padded to a square. Its parameters are ``SequenceNetwork``'s."""

    filters: Sequence[int] = (32,)
    dropout: Rates = 0.0

    def architecture(self, width: int) -> Architecture:
        side = max(math.ceil(math.sqrt(width)), self._least_side())
        layout = Layout.in_order(width, (side, side, 1))
        return Architecture(layout=layout, body=self._blocks(), head=self._head())


@dataclass(kw_only=True, eq=False, repr=False)
class ImageNetwork(_ConvolutionalNetwork):
    """A CNN on the 64x64 image in which column i fills row i, scaled by its own range.

    It takes up to 64 columns in 0..1. Its features are the last dense layer's output, and its
    other parameters are ``SequenceNetwork``'s.

    Parameters
    ----------
    literal : bool
        Train on the whole image. Every column of the image is the same, so by default a 1-D
        network trains on one of them. With ``"valid"`` padding the two can express exactly
        the same functions.
    centred : bool
        Fill the rows from the middle outwards, not from the top. With ``"valid"`` padding few
        paths lead from the top rows to the output, and the best columns would lie there.

    Examples
    --------
    >>> [ImageNetwork(literal=form).architecture(64).weight_count for form in (True, False)]
    [486657, 228417]
    """

    literal: bool = False
    centred: bool = False
    filters: Sequence[int] = (32, 64, 128, 256)
    padding: Padding = "valid"
    dropout: Rates = (0.1, 0.15, 0.2, 0.0)
    summary: Literal["flatten", "average"] = "average"
    widths: Sequence[int] = (256, 128)
    dense_dropout: Rates = (0.4, 0.3)
    softmax: bool = False
    l2: float = 1e-4
    # Glorot's weights fade the signal over six layers, and L2 can then shrink the network to
    # nothing before it learns.
    initialiser: Initialiser = "he"

    def architecture(self, width: int) -> Architecture:
        if width > IMAGE_SIDE:
            raise InputError(
                f"The image has {IMAGE_SIDE} rows, and the matrix has {width} columns. "
                f"Put CompositeRanking({IMAGE_SIDE}) before the network."
            )
        *dense, output = self._head()
        stripes = (Stripes(),) if self.literal else ()
        columns = [*range(width), *[ZERO] * (IMAGE_SIDE - width)]
        if self.centred:
            columns = columns[::2][::-1] + columns[1::2]
        return Architecture(
            layout=Layout(columns=tuple(columns), shape=(IMAGE_SIDE, 1), own_scale=True),
            body=(*stripes, *self._blocks(), *dense),
            head=(output,),
        )

    def folded(self) -> "ImageNetwork":
        """Return the 1-D network that predicts just as this fitted, literal one does."""
        check_is_fitted(self, "weights_")
        if not (self.literal and self.padding == "valid" and self.summary == "average"):
            raise InputError("Only a literal network with 'valid' padding and an average folds.")
        folded = clone(self)
        vars(folded).update(vars(self), literal=False)
        folded.architecture_ = folded.architecture(self.n_features_in_)
        folded.weights_ = [
            weights | {"kernel": weights["kernel"].sum(axis=1, dtype=np.float64)}
            if isinstance(layer, Convolution)
            else weights
            for layer, weights in zip(self.architecture_.layers, self.weights_, strict=True)
            if not isinstance(layer, Stripes)
        ]
        return folded


def _dense_layers(
    widths: Sequence[int], dropout: Rates, *, batch_norm: bool = False
) -> tuple[Layer, ...]:
    norm = [BatchNorm()] if batch_norm else []
    layers: list[Layer] = []
    for position, rate in enumerate(_one_each(dropout, widths, "dropout")):
        layers += [Dense(units=widths[position]), *norm, Relu(), *_dropout(rate)]
    return tuple(layers)


def _dropout(rate: float) -> list[Layer]:
    return [Dropout(rate=rate)] if rate else []


def _output(*, softmax: bool) -> Dense:
    return Dense(units=2 if softmax else 1)


def _one_each(values: Any, sizes: Sequence[int], name: str) -> list[Any]:
    """Return a value for each layer, given one for all or one for each."""
    if np.ndim(sizes) != 1:
        raise InputError(f"The layers' sizes are {sizes!r}. Give a list, such as [64, 32].")
    each = list(values) if np.ndim(values) else [values] * len(sizes)
    if len(each) != len(sizes):
        raise InputError(
            f"{name} has {len(each)} values for {len(sizes)} layers. Give one, or one for each."
        )
    return each

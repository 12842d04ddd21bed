"""Gradient descent in JAX, compiled so that any number of loans reuses one compilation.

The compiled functions take blocks of a fixed number of rows, and a dense network's width is
rounded up with zeros, so the folds of a tape all look alike to the compiler.
"""

import math
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax

from obligor.base.arrays import Array
from obligor.models.neural.schedule import Schedule
from obligor.predictors.network.architecture import Architecture
from obligor.predictors.network.layers import (
    BatchNorm,
    Dense,
    Dropout,
    Layer,
    Weights,
    output_log_odds,
)

_TRAINING_BLOCK = 4096
_SCORING_BLOCK = 128
_WIDTH_STEP = 32
_RUNNING_SHARE = 0.01  # of each batch in batch norm's running statistics

_compiled = partial(jax.jit, compiler_options={"xla_gpu_deterministic_ops": True})


class _Learner(eqx.Module):
    """All that changes from one batch to the next. Only the static fields cause a compilation."""

    layers: tuple[Layer, ...] = eqx.field(static=True)
    optimiser: str = eqx.field(static=True)
    weights: list[Weights]
    moments: Any
    steps: Any


class Descent:
    """A network in training, on whichever device JAX prefers."""

    def __init__(
        self,
        architecture: Architecture,
        weights: list[Weights],
        schedule: Schedule,
        random: np.random.Generator,
    ) -> None:
        self._layout, self._schedule, self._random = architecture.layout, schedule, random
        layers = architecture.layers
        self._spare_width = 0
        if isinstance(layers[0], Dense):
            kernel = weights[0]["kernel"]
            self._spare_width = -len(kernel) % _WIDTH_STEP
            padded = np.pad(kernel, [(0, self._spare_width), (0, 0)])
            weights = [weights[0] | {"kernel": padded}, *weights[1:]]
        shapes = jax.eval_shape(_optimiser(schedule.optimiser, 0, 0, 0).init, weights)
        moments = jax.tree.map(lambda moment: np.zeros(moment.shape, moment.dtype), shapes)
        learner = _Learner(layers, schedule.optimiser, weights, moments, np.int32(0))
        self._learner = jax.device_put(learner)

    @property
    def weights(self) -> list[Weights]:
        """A copy of the weights as they are now."""
        first, *rest = jax.tree.map(np.array, self._learner.weights)
        if self._spare_width:
            first["kernel"] = first["kernel"][: -self._spare_width]
        return [first, *rest]

    def epoch(
        self, matrix: Array, outcome: Array, weights: Array, batch: int, rate: float
    ) -> Array:
        """Learn from every loan once, and return the log-odds that each had on its turn."""
        loans, block = len(matrix), max(1, _TRAINING_BLOCK // batch) * batch
        order = self._random.permutation(loans)
        settings = np.array([rate, self._schedule.momentum, self._schedule.l2], np.float32)
        seen = []
        for start in range(0, loans, block):
            # The last batch is filled with real loans at no weight, which batch norm can bear.
            places = np.arange(start, start + block)
            rows = order[places % loans]
            columns = (self._input(matrix[rows]), outcome[rows], weights[rows] * (places < loans))
            batches = [np.float32(part).reshape(-1, batch, *part.shape[1:]) for part in columns]
            seeds = self._random.integers(2**32, size=block // batch, dtype=np.uint32)
            count = math.ceil(min(block, loans - start) / batch)
            self._learner, log_odds = _train_block(
                self._learner, [*batches, seeds], count, settings
            )
            seen.append(log_odds)
        return np.concatenate(seen, axis=None)[np.argsort(order)]

    def log_odds(self, matrix: Array) -> Array:
        """Score loans with the weights as they are now."""
        loans = len(matrix)
        starts = range(0, loans, _SCORING_BLOCK)
        blocks = (matrix[np.arange(start, start + _SCORING_BLOCK) % loans] for start in starts)
        layers, weights = self._learner.layers, self._learner.weights
        scores = [_score(layers, weights, self._input(block)) for block in blocks]
        return np.concatenate(scores)[:loans]

    def _input(self, matrix: Array) -> Array:
        x = self._layout.arrange(matrix)
        return np.pad(x, [(0, 0), (0, self._spare_width)]) if self._spare_width else x


def _optimiser(name: str, rate: Any, momentum: Any, l2: Any) -> optax.GradientTransformation:
    def hidden_kernels(weights: list[Weights]) -> list[dict[str, bool]]:
        return [
            {key: key == "kernel" and position < len(weights) - 1 for key in layer}
            for position, layer in enumerate(weights)
        ]

    step = optax.adam(rate, eps=1e-7) if name == "adam" else optax.sgd(rate, momentum)
    return optax.chain(optax.add_decayed_weights(2 * l2, hidden_kernels), step)


@partial(_compiled, static_argnames="layers")
def _score(layers: tuple[Layer, ...], weights: list[Weights], x: Any) -> Any:
    for layer, its_weights in zip(layers, weights, strict=True):
        x = layer.apply(x, its_weights)
    return output_log_odds(x)


@_compiled
def _train_block(
    learner: _Learner, batches: list[Any], count: Any, settings: Any
) -> tuple[_Learner, Any]:
    """Take a step on each of the first ``count`` batches."""
    optimiser = _optimiser(learner.optimiser, *settings)

    def step(number: Any, carried: tuple[_Learner, Any]) -> tuple[_Learner, Any]:
        now, seen = carried
        batch = [part[number] for part in batches]
        gradients, (log_odds, statistics) = jax.grad(_loss, has_aux=True)(
            now.weights, now.layers, *batch
        )
        updates, moments = optimiser.update(gradients, now.moments, now.weights)
        share = jnp.maximum(_RUNNING_SHARE, 1 / (now.steps + 1))
        weights = [
            layer | {name: layer[name] + share * (new[name] - layer[name]) for name in new}
            for layer, new in zip(eqx.apply_updates(now.weights, updates), statistics, strict=True)
        ]
        after = _Learner(now.layers, now.optimiser, weights, moments, now.steps + 1)
        return after, seen.at[number].set(log_odds)

    return jax.lax.fori_loop(0, count, step, (learner, jnp.zeros_like(batches[1])))


def _loss(
    weights: list[Weights], layers: tuple[Layer, ...], x: Any, outcome: Any, weight: Any, seed: Any
) -> tuple[Any, tuple[Any, list[Weights]]]:
    """Return a batch's loss, and beside it the log-odds and batch norm's statistics."""
    statistics = []
    for position, (layer, its_weights) in enumerate(zip(layers, weights, strict=True)):
        normed = isinstance(layer, BatchNorm)
        statistics.append({"mean": x.mean(axis=0), "variance": x.var(axis=0)} if normed else {})
        x = layer.apply(x, its_weights | statistics[-1])
        if isinstance(layer, Dropout):
            x = _drop(x, layer.rate, seed + position)
    log_odds = output_log_odds(x)
    loss = jnp.mean(weight * optax.sigmoid_binary_cross_entropy(log_odds, outcome))
    return loss, (log_odds, statistics)


def _drop(x: Any, rate: float, seed: Any) -> Any:
    """Zero a share ``rate`` of ``x`` at random, keeping its mean.

    The noise is a hash of each value's place. On a CPU, ``jax.random`` would take longer to
    compile and to run than the rest of a small network.
    """
    places = jnp.arange(x.size, dtype=jnp.uint32).reshape(x.shape)
    kept = _hashed(places + _hashed(seed)) >= np.uint32(rate * 2**32)
    return jnp.where(kept, x / (1 - rate), 0)


def _hashed(bits: Any) -> Any:
    """Apply the last step of MurmurHash3, after which every bit depends on every other."""
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        bits = (bits ^ (bits >> shift)) * jnp.uint32(factor)
    return bits ^ (bits >> 16)

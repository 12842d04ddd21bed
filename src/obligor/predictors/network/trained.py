"""A trained network, saved. Scoring with it needs no JAX."""

from typing import Literal, Self

import numpy as np

from obligor.base.arrays import Floats
from obligor.base.record import Blob, Record
from obligor.predictors.network.architecture import Architecture
from obligor.predictors.network.layers import Weights


class SavedNetwork(Record):
    """Layers as JSON, and weights as safetensors under names such as ``0.kernel``."""

    kind: Literal["network"] = "network"
    architecture: Architecture
    tensors: Blob

    @classmethod
    def of(cls, architecture: Architecture, weights: list[Weights]) -> Self:
        """Save a network."""
        from safetensors.numpy import save

        # safetensors writes an array's memory as it lies, whatever its strides.
        named = {
            f"{position}.{name}": np.ascontiguousarray(array)
            for position, layer in enumerate(weights)
            for name, array in layer.items()
        }
        return cls(architecture=architecture, tensors=save(named))

    def apply(self, matrix: Floats) -> Floats:
        """Return each row's features."""
        return self.architecture.features(self._weights(), matrix)

    def log_odds(self, matrix: Floats) -> Floats:
        """Return each row's log-odds of default."""
        return self.architecture.log_odds(self._weights(), matrix)

    def _weights(self) -> list[Weights]:
        from safetensors.numpy import load

        named = load(self.tensors)
        expected = self.architecture.weight_shapes()
        weights = [
            {name: named[f"{position}.{name}"] for name in shapes}
            for position, shapes in enumerate(expected)
        ]
        if [{name: layer[name].shape for name in layer} for layer in weights] != expected:
            raise ValueError("a network's weights do not fit its layers")
        return weights

"""Samples that keep a costly measure quick on a large tape."""

import numpy as np

from obligor.base.arrays import Array


def fixed_sample(count: int, most: int) -> Array:
    """Return the positions of up to ``most`` of ``count`` loans, the same on every call."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))

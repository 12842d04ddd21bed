"""What the catalogue knows about a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from obligor.base.settings.running import Effort
from obligor.features.steps import Steps

Sensitivity = Literal["low", "medium", "high"]


@dataclass(frozen=True)
class Traits:
    """How a family of models behaves. The last four say how much each condition hurts it."""

    family: str
    linear: bool
    native_categories: bool
    native_blanks: bool
    needs_scaling: bool
    regularised: bool
    outliers: Sensitivity
    collinearity: Sensitivity
    imbalance: Sensitivity
    small_samples: Sensitivity


@dataclass(frozen=True)
class Entry:
    """A named model.

    ``steps(effort, seed)`` builds its own steps, the last of them named ``model``. They take a
    prepared matrix, or the table itself if ``is_sum``. ``space`` gives tuning the values to try
    for each ``step__parameter``. Heavy libraries are imported inside ``steps``.
    """

    name: str
    summary: str
    traits: Traits
    steps: Callable[[Effort, int], Steps]
    space: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    is_sum: bool = False
    needs_jax: bool = False

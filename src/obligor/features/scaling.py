"""Learning how to fill and to scale one column of numbers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.base.settings.preparation import Imputing, Scaling

# The width of the middle half of a normal distribution, in standard deviations.
_NORMAL_QUARTILE_RANGE = 1.349


@dataclass(frozen=True)
class Distribution:
    """A column's distinct values, rising, and the weight of the loans that hold each."""

    values: Floats
    mass: Array

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> Self:
        """Tally the values that are not blank."""
        known = np.isfinite(values)
        distinct, position = np.unique(values[known], return_inverse=True)
        return cls(distinct, np.bincount(position, weights[known], len(distinct)))

    @property
    def mean(self) -> float:
        return float(np.average(self.values, weights=self.mass))

    @property
    def median(self) -> float:
        return self.quantile(0.5)

    @property
    def mode(self) -> float:
        return float(self.values[self.mass.argmax()])

    @property
    def deviation(self) -> float:
        return float(np.sqrt(np.average((self.values - self.mean) ** 2, weights=self.mass)))

    def quantile(self, share: float) -> float:
        """Return the value with ``share`` of the weight below it, or the midpoint of two such."""
        running = np.cumsum(self.mass)
        goal = share * running[-1]
        lower, upper = np.searchsorted(running, goal), np.searchsorted(running, goal, "right")
        return float(self.values[lower] + self.values[upper]) / 2


def fill_and_scale(
    known: Distribution, blank_mass: float, impute: Imputing, scale: Scaling
) -> dict[str, Any]:
    """Return the fields of a ``Scaled`` block for a column of at least two distinct values."""
    fill = getattr(known, impute)
    low, high = map(float, known.values[[0, -1]])
    match scale:
        case "robust":
            middle = (known.quantile(0.75) - known.quantile(0.25)) / _NORMAL_QUARTILE_RANGE
            spread = middle or known.deviation
            fields = {"centre": known.median, "spread": spread, "bounds": (low, high)}
            return {"fill": fill, "squashed": True, **fields}
        case "standard":
            filled = Distribution(np.append(known.values, fill), np.append(known.mass, blank_mass))
            return {"fill": fill, "centre": filled.mean, "spread": filled.deviation}
        case "min-max":
            return {"fill": fill, "centre": low, "spread": high - low, "bounds": (low, high)}
        case "max":
            return {"fill": fill, "spread": max(-low, high)}
        case "none":
            return {"fill": fill}

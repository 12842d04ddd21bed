"""The one container of inputs with outcomes, from the loan book down to each estimator."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from obligor.base.arrays import Array

Validation = tuple[Any, Array, Array | None]


@dataclass(frozen=True)
class Dataset:
    """Model inputs and a target, one row for each loan.

    Attributes
    ----------
    inputs : frame or matrix
    groups : array or None
        Rows with one label stay on one side of any split.
    validation : tuple or None
        The inputs, outcomes and weights of rows that only early stopping may see.
    clusters : array or None
        Rows with one number have outcomes that are not independent, as one loan's periods do.
    fits : dict
        A cache of what was fitted on exactly these rows: a network, for the hybrids built on it.
    """

    inputs: Any
    outcomes: Array
    weights: Array | None = None
    groups: Array | None = None
    dates: Array | None = None
    validation: Validation | None = None
    clusters: Array | None = None
    fits: dict = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.outcomes)

    @property
    def row_weights(self) -> Array:
        """The weights, or ones if there are none."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def rate(self) -> float:
        """The weighted mean outcome."""
        return float(np.average(self.outcomes, weights=self.weights))

    def take(self, positions: Array) -> "Dataset":
        """Return the rows at ``positions``."""
        weights, groups, dates, clusters = (
            None if values is None else values[positions]
            for values in (self.weights, self.groups, self.dates, self.clusters)
        )
        return replace(
            self,
            inputs=take_rows(self.inputs, positions),
            outcomes=self.outcomes[positions],
            weights=weights,
            groups=groups,
            dates=dates,
            clusters=clusters,
        )


def take_rows(table: Any, positions: Array) -> Any:
    """Return rows of a Polars or pandas frame, a list, or a dense or sparse matrix."""
    if isinstance(table, list):
        return [table[position] for position in positions]
    return getattr(table, "iloc", table)[positions]

"""Loans together with a model's probabilities for them."""

from dataclasses import dataclass

from obligor.base.arrays import Array, Floats
from obligor.loans.book import LoanBook
from obligor.stats.rates import weights_or_ones


@dataclass(frozen=True)
class Scored:
    """Labelled loans, and probabilities from a model that was not fitted on them."""

    loans: LoanBook
    probability: Floats

    @property
    def defaulted(self) -> Array:
        return self.loans.defaulted

    @property
    def weights(self) -> Floats:
        """The sample weights scaled to a mean of 1, so that totals are for this many loans."""
        weights = weights_or_ones(self.loans.weights, len(self.probability))
        return weights / weights.mean()

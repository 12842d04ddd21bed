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

    def independent(self) -> "Scored":
        """Return the rows that tests and intervals may take for independent loans."""
        if self.loans.clusters is None:
            return self
        rows = self.loans.independent_rows()
        return Scored(self.loans.take(rows), self.probability[rows])

    @property
    def defaulted(self) -> Array:
        return self.loans.defaulted

    @property
    def weights(self) -> Floats:
        """The weights of outcomes, for default rates and profits, scaled to a mean of 1."""
        return _mean_of_one(self.loans.weights, len(self.loans))

    @property
    def sample_weights(self) -> Floats:
        """The user's weights, for approval rates and shares, scaled to a mean of 1."""
        return _mean_of_one(self.loans.sample_weights, len(self.loans))


def _mean_of_one(weights: Floats | None, count: int) -> Floats:
    weights = weights_or_ones(weights, count)
    return weights / weights.mean()

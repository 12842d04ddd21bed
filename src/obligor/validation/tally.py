"""Loans with outcomes, one to a row or pooled, so that a streamed tape can be tested too."""

from dataclasses import dataclass, fields

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.stats.discrimination import Estimate, Ranking
from obligor.stats.rates import rates_by, weights_or_ones, wilson


@dataclass(frozen=True)
class Tally:
    """Rows that each stand for some ``loans`` with one outcome and one score.

    ``weight`` sums those loans' sample weights and ``square`` their squares. Tests and
    intervals use both, so that a weight never counts as extra loans.
    """

    defaulted: Array
    score: Floats
    loans: Array
    weight: Floats
    square: Floats

    @classmethod
    def of_loans(cls, defaulted: Array, score: Floats, weights: Array | None = None) -> "Tally":
        """Give each loan a row of its own."""
        weight = weights_or_ones(weights, len(score))
        return cls(np.asarray(defaulted), score, np.ones(len(score), np.int32), weight, weight**2)

    def take(self, rows: Array) -> "Tally":
        """Return the chosen rows."""
        return Tally(*(getattr(self, field.name)[rows] for field in fields(self)))

    def auc(self) -> Estimate:
        """Return the AUC with DeLong's standard error: NaN without both outcomes."""
        pooled = (self.loans, self.square)
        return Ranking(self.defaulted, self.score, self.weight, pooled).auc_estimate()

    def rates(self, groups: pl.Series) -> pl.DataFrame:
        """Tabulate as ``stats.rates.rates_by`` does, with each group's ``effective`` count.

        ``groups`` has no blanks.
        """
        table = rates_by(groups, self.defaulted, self.score, self.weight)
        position = groups.rank("dense").to_numpy().astype(np.int64) - 1
        loans, defaults, weight, square = (
            np.bincount(position, values)
            for values in (self.loans, self.loans * self.defaulted, self.weight, self.square)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            effective = weight**2 / square
            low, high = wilson(table["observed"].to_numpy(), effective)
        return table.with_columns(
            loans=loans.astype(np.int64),
            defaults=defaults.astype(np.int64),
            low=low,
            high=high,
            effective=effective,
        )

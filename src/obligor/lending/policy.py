"""What a lender does with a probability: points, grade, decision and expected loss."""

from functools import lru_cache
from typing import Any, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from obligor.base.arrays import Array, Floats
from obligor.base.record import Record
from obligor.lending.wording import Wording
from obligor.loans.curves import Curves
from obligor.loans.terms import LoanTerms
from obligor.losses.model import LossModel
from obligor.losses.pricing import price_loans
from obligor.stats.bands import bin_positions
from obligor.stats.odds import PointsScale, expit

_DECISIONS = pl.Series("decision", ["approve", "decline"])


class Grades(Record):
    """A master scale, safest first. A probability on an edge takes the riskier grade.

    ``shares`` are the training loans' shares, against which concentration is tested.

    >>> Grades(names=("A", "B"), edges=(0.1,)).of(np.array([0.05, 0.1])).to_list()
    ['A', 'B']
    """

    names: tuple[str, ...] = Field(min_length=1)
    edges: tuple[float, ...]
    shares: tuple[float, ...] = ()

    @model_validator(mode="after")
    def _check_edges(self) -> Self:
        if len(self.edges) != len(self.names) - 1 or np.any(np.diff(self.edges) <= 0):
            raise ValueError("grades need rising edges, one between each two")
        if len(set(self.names)) < len(self.names) or len(self.shares) not in (0, len(self.names)):
            raise ValueError("each grade needs its own name and share")
        return self

    def positions(self, probability: Floats) -> Array:
        """Number each loan's grade from 0, the safest."""
        return bin_positions(self.edges, probability)

    def of(self, probability: Floats) -> pl.Series:
        """Name each loan's grade."""
        return _chosen(_labels(self.names), self.positions(probability))

    def ordered(self, probability: Floats) -> pl.Series:
        """Name each loan's grade, in a series that sorts from the safest."""
        return self.of(probability).cast(pl.Enum(self.names))


class Policy(Record):
    """The lending rules that are saved with a model.

    Attributes
    ----------
    cutoff : float or None
        A loan is approved when its probability is below this. With None there is no decision.
    cutoff_assumptions : tuple of str
        What the cut-off rests on that neither the tape nor the user gave.
    terms : LoanTerms
        How the training tape gave each loan's amount, rate and term.
    loss_share : float
        The share of the amount that a default loses, in a model that has no ``losses``.
    losses : LossModel or None
        Exposure and loss given default.
    """

    scale: PointsScale = PointsScale()
    grades: Grades
    cutoff: float | None = None
    cutoff_assumptions: tuple[str, ...] = ()
    terms: LoanTerms = LoanTerms()
    loss_share: float = 1.0
    losses: LossModel | None = None
    wording: Wording = Wording()

    @model_validator(mode="before")
    @classmethod
    def _from_version_1(cls, saved: Any) -> Any:
        if isinstance(saved, dict) and "amount" in saved:
            saved = dict(saved)
            saved["terms"] = {"amount": saved.pop("amount")}
        return saved

    @property
    def optional_columns(self) -> tuple[str, ...]:
        """The columns that ``decide`` reads if the table has them."""
        if self.terms.amount is None:
            return ()
        if self.losses is None:
            return (self.terms.amount,)
        instalment = filter(None, [self.losses.exposure.instalment])
        return (*self.terms.columns.values(), *instalment, *self.losses.lgd.columns)

    @property
    def lender_view(self) -> tuple[str, ...]:
        """The model's columns that are the lender's own opinion, whose reasons cannot be sent."""
        return self.wording.lender_view

    @property
    def cutoff_note(self) -> str:
        """A sentence to stand beside the cut-off, if that rests on assumptions."""
        if not self.cutoff_assumptions:
            return ""
        return f"The cut-off rests on assumptions: {', '.join(self.cutoff_assumptions)}."

    def with_cutoff(self, cutoff: float) -> "Policy":
        """Return the same rules with another cut-off."""
        return self.model_copy(update={"cutoff": cutoff, "cutoff_assumptions": ()})

    def decide(
        self, log_odds: Floats, table: pl.DataFrame, curves: Curves | None = None
    ) -> pl.DataFrame:
        """Return each loan's probability, points, grade, decision, expected loss and price."""
        probability = expit(log_odds)
        return pl.DataFrame(
            [
                pl.Series("default_probability", probability),
                pl.Series("points", self.scale.points(log_odds)),
                self.grades.of(probability),
                self._decisions(probability),
                *(
                    pl.Series(name, values, nan_to_null=True)
                    for name, values in self._money(probability, table, curves).items()
                ),
            ]
        )

    def _decisions(self, probability: Floats) -> pl.Series:
        if self.cutoff is None:
            return _DECISIONS.clear(len(probability))
        return _chosen(_DECISIONS, (probability >= self.cutoff).astype(np.uint32))

    def _money(
        self, probability: Floats, table: pl.DataFrame, curves: Curves | None
    ) -> dict[str, Floats]:
        if self.terms.amount is None:
            return {"expected_loss": np.full(len(probability), np.nan)}
        if self.losses is not None:
            return price_loans(self.losses, curves, self.terms, probability, table)
        amounts = self.terms.amounts(table) if self.terms.amount in table.columns else np.nan
        return {"expected_loss": probability * self.loss_share * amounts}


@lru_cache(maxsize=16)
def _labels(grades: tuple[str, ...]) -> pl.Series:
    return pl.Series("grade", grades)


def _chosen(labels: pl.Series, positions: Array) -> pl.Series:
    # A slice costs a small fraction of a gather, which matters on the one-loan path.
    return labels.slice(int(positions[0]), 1) if len(positions) == 1 else labels.gather(positions)

"""What scoring needs of a fitted model, whatever it is made of."""

from dataclasses import dataclass
from typing import Protocol, Self

import polars as pl

from obligor.base.arrays import Floats


@dataclass(frozen=True)
class Contributions:
    """Log-odds taken apart: ``base`` plus all ``parts`` is each loan's log-odds.

    A part is keyed by the tape's columns behind it: one, or two for a ratio. It is measured
    from the average training loan, so a positive part is one that raises this loan's risk.
    """

    base: float
    parts: dict[tuple[str, ...], Floats]


class Predictor(Protocol):
    """A fitted model as plain data."""

    @property
    def columns(self) -> tuple[str, ...]:
        """The model inputs that it reads."""

    def log_odds(self, inputs: pl.DataFrame) -> Floats:
        """Return each loan's log-odds of default."""

    def contributions(self, inputs: pl.DataFrame) -> Contributions | None:
        """Return exact contributions, or None for a model that has none."""

    def calibrated(self, intercept: float, slope: float) -> Self:
        """Return the model whose log-odds are ``intercept + slope *`` this one's."""

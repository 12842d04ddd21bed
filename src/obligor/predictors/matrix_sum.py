"""A sum in log-odds that follows matrix steps."""

from typing import Literal

import polars as pl

from obligor.base.arrays import Floats
from obligor.base.record import Record
from obligor.predictors.log_odds_sum import LogOddsSum


class MatrixSum(Record):
    """``total`` knows the matrix's columns as ``names``."""

    kind: Literal["matrix-sum"] = "matrix-sum"
    names: tuple[str, ...]
    total: LogOddsSum

    def log_odds(self, matrix: Floats) -> Floats:
        """Return each row's log-odds of default."""
        return self.total.log_odds(self._frame(matrix))

    def shares(self, matrix: Floats) -> tuple[float, dict[tuple[int, ...], Floats]]:
        """Return the base log-odds, and what each column, or pair of columns, adds to it."""
        found = self.total.contributions(self._frame(matrix))
        parts = {tuple(map(self.names.index, names)): part for names, part in found.parts.items()}
        return found.base, parts

    def _frame(self, matrix: Floats) -> pl.DataFrame:
        return pl.DataFrame(dict(zip(self.names, matrix.T, strict=True)))

"""Variance inflation factors: 1 / (1 - R^2) of each numeric column on the others."""

from typing import Annotated, Any, Self

import numpy as np
import polars as pl
from pydantic import Field

from obligor.base.arrays import Floats
from obligor.features.base import TableTransformer
from obligor.features.inputs import check_parameters, input_frame
from obligor.features.plan import TablePlan

# Makes the matrix invertible. An exactly collinear column then has a VIF near its reciprocal.
_RIDGE = 1e-11
_AS_GOOD_AS_INFINITE = 1e8


def vif_table(inputs: pl.DataFrame) -> pl.DataFrame:
    """Give each numeric ``column`` that varies its ``centred`` and ``uncentred`` VIF.

    The centred one is the usual one. The uncentred one comes from regressions with no intercept,
    so it is also high for a column that is merely far from zero. Blanks count as the mean.

    >>> vif_table(pl.DataFrame({"a": [1, 2, 3], "b": [1, 3, 2]}))["centred"].round(3).to_list()
    [1.333, 1.333]
    """
    numbers = _numbers(inputs)
    table = {"column": pl.Series(numbers.columns, dtype=pl.String)}
    for name, centred in (("centred", True), ("uncentred", False)):
        factors = np.diag(_precision(numbers, centred))
        table[name] = pl.Series(np.where(factors > _AS_GOOD_AS_INFINITE, np.inf, factors))
    return pl.DataFrame(table)


class VifFilter(TableTransformer):
    """Drop a table's numeric column of highest VIF, again and again, until none is above ``most``.

    Parameters
    ----------
    most : float
    centred : bool
        See ``vif_table``.

    Attributes
    ----------
    dropped_ : list of str
        In the order in which they went.
    """

    def __init__(self, most: Annotated[float, Field(gt=1)] = 10.0, *, centred: bool = True) -> None:
        self.most = most
        self.centred = centred

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the columns to drop."""
        check_parameters(self)
        inputs = input_frame(self, X, fitting=True)
        numbers = _numbers(inputs)
        precision = _precision(numbers, self.centred)
        self.dropped_: list[str] = []
        while (factors := np.diag(precision)).max(initial=0) > self.most:
            # Of columns that tie, as two copies do, the later one goes.
            worst = np.flatnonzero(np.isclose(factors, factors.max(), rtol=1e-4))[-1]
            self.dropped_.append(numbers.columns[worst])
            # This is the inverse without that column, whose own row becomes zeros.
            precision = precision - np.outer(precision[worst], precision[worst]) / factors[worst]
        kept = (name for name in inputs.columns if name not in self.dropped_)
        self.plan_ = TablePlan(kept=tuple(kept))
        return self


def _numbers(inputs: pl.DataFrame) -> pl.DataFrame:
    numeric = inputs.select(pl.selectors.numeric().cast(pl.Float64).fill_nan(None))
    varying = [column.name for column in numeric if column.min() != column.max()]
    return numeric[varying].fill_null(strategy="mean")


def _precision(numbers: pl.DataFrame, centred: bool) -> Floats:
    """Return the inverse of the columns' correlations, whose diagonal holds the VIFs."""
    if not numbers.width:
        return np.empty((0, 0))
    matrix = numbers.to_numpy(writable=True)
    if centred:
        matrix -= matrix.mean(axis=0)
    products = matrix.T @ matrix
    lengths = np.sqrt(np.diag(products))
    return np.linalg.inv(products / np.outer(lengths, lengths) + _RIDGE * np.eye(numbers.width))

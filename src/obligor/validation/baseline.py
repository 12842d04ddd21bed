"""The lender's own ranking of its loans: the baseline that a model must beat."""

from collections.abc import Callable

import numpy as np
import polars as pl

from obligor.base.arrays import Floats
from obligor.base.cells import cells_of
from obligor.features.values import Lookup, Number
from obligor.loans.book import LoanBook
from obligor.stats.discrimination import auc
from obligor.stats.rates import rates_by

# A grade with no known order is placed by its default rate, shrunk to the mean by this many loans.
_PRIOR_LOANS = 20


def lender_score(train: LoanBook) -> Callable[[LoanBook], Floats] | None:
    """Return the lender's grade as a score where higher is riskier, or None if there is none.

    Which way the grade runs is learnt from ``train``. A blank or unseen grade ranks in the middle.
    """
    name = train.tape.roles.lender_grade
    if name is None or not cells_of(train.table, name).count():
        return None
    column = cells_of(train.table, name)
    value = Number(column=name) if column.dtype.is_numeric() else _ranks(name, train)
    known = value.values(train.table)
    middle = float(np.nanmedian(known))
    rising = auc(train.defaulted, np.nan_to_num(known, nan=middle), train.weights) >= 0.5

    def score(loans: LoanBook) -> Floats:
        if name not in loans.table.columns:
            return np.zeros(len(loans))
        return np.nan_to_num(value.values(loans.table), nan=middle) * (1 if rising else -1)

    return score


def _ranks(name: str, train: LoanBook) -> Lookup:
    column = cells_of(train.table, name)
    if isinstance(column.dtype, pl.Enum):
        levels = {level: float(rank) for rank, level in enumerate(column.dtype.categories)}
    else:
        grades = column.cast(pl.String).alias("grade")
        rates = rates_by(grades, train.defaulted, weights=train.weights).drop_nulls("grade")
        mean = np.average(train.defaulted, weights=train.weights)
        shrunk = rates["observed"].fill_nan(mean) * rates["loans"] + mean * _PRIOR_LOANS
        levels = dict(zip(rates["grade"], shrunk / (rates["loans"] + _PRIOR_LOANS), strict=True))
    placed = Lookup(column=name, levels=levels, blank=0, unseen=0)
    middle = float(np.median(placed.values(column.drop_nulls().to_frame(name))))
    return Lookup(column=name, levels=levels, blank=middle, unseen=middle)

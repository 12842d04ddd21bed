"""The columns that hold a default's loss and an open loan's balance."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError
from obligor.base.settings import TrainingSettings
from obligor.features.values import Number
from obligor.loans.book import LoanBook
from obligor.loans.vocabulary import likely_column
from obligor.reading.columns import find_column, match_names
from obligor.stats.incidence import DEFAULT, MATURED, PREPAID

# The share of repaid loans on which a loss or a balance may be other than zero.
MAX_ON_REPAID = 0.05


def numbers(table: pl.DataFrame, column: str | None) -> Floats:
    """Return a column's values, or blanks if the table has no such column."""
    if column is None or column not in table.columns:
        return np.full(table.height, np.nan)
    return Number(column=column).values(table)


@dataclass(frozen=True)
class LossColumns:
    """A training tape's columns of losses and balances. Neither may be a model input."""

    loss: str | None
    balance: str | None


def find_loss_columns(loans: LoanBook, settings: TrainingSettings) -> LossColumns:
    """Take ``--loss``, and columns that are named for the role and are empty on repaid loans."""
    table, event = loans.table, loans.histories.event
    kept = match_names(settings.keep, table.columns).values()
    numeric = [name for name, kind in table.schema.items() if kind.is_numeric()]

    def evident(role: str, empty: Array) -> str | None:
        name = likely_column(role, [name for name in numeric if name not in kept])
        filled = np.abs(numbers(table, name)) > 0
        sound = filled.any() and filled[empty].sum() <= MAX_ON_REPAID * empty.sum()
        return name if sound and empty.any() else None

    balance = evident("balance", np.isin(event, (PREPAID, MATURED)))
    if settings.loss is None:
        return LossColumns(evident("loss", event != DEFAULT), balance)
    loss = find_column(settings.loss, table.columns, "--loss")
    if loss in kept:
        raise InputError(f"{loss!r} is a default's loss, so it cannot be a feature (--keep).")
    if loss not in numeric or np.isnan(numbers(table, loss)[event == DEFAULT]).all():
        raise InputError(
            f"The column {loss!r} holds no numbers for the loans that defaulted. "
            "Give --loss one that does."
        )
    return LossColumns(loss, balance)

"""Choosing a table's columns by name."""

from collections.abc import Sequence
from typing import Any, Self

from obligor.base.errors import InputError, suggestion
from obligor.features.base import TableTransformer
from obligor.features.inputs import input_frame
from obligor.features.plan import TablePlan
from obligor.reading.columns import match_names


def named_column(name: str, columns: Sequence[str], setting: str) -> str:
    """Return the table's spelling of a column that ``setting`` names."""
    if found := match_names([name], columns):
        return found[name]
    raise InputError(
        f"{setting} names {name!r}, which is not a column that the model may use. "
        f"{suggestion(name, columns)}"
    )


class ColumnChoice(TableTransformer):
    """Keep the named ``columns`` of a table, in that order. Letter case does not matter."""

    def __init__(self, columns: Sequence[str] = ()) -> None:
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the columns."""
        present = input_frame(self, X, fitting=True).columns
        found = [named_column(name, present, "prepare.columns") for name in self.columns]
        self.plan_ = TablePlan(kept=tuple(dict.fromkeys(found or present)))
        return self

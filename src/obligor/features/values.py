"""The numbers that a saved model reads off a loan.

Each kind turns a frame of model inputs into one float for each loan, with NaN for a blank. They
hold what was learnt and learn nothing, so fitting, scoring and every export share them.
"""

from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import Field

from obligor.base.arrays import Floats
from obligor.base.cells import floats, unnamed
from obligor.base.record import Record
from obligor.reading.values.cells import each_cell

# Below this many loans, a dictionary is quicker than starting a Polars query.
_FEW_LOANS = 200


class Number(Record):
    """A numeric column. ``blank_codes`` count as blanks, and a blank becomes ``fill`` if given.

    A value below ``floor`` is raised to it, which keeps a ratio monotone at zero and below.
    """

    kind: Literal["number"] = "number"
    column: str
    blank_codes: tuple[float, ...] = ()
    fill: float | None = None
    floor: float | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def values(self, inputs: pl.DataFrame) -> Floats:
        values = floats(inputs.get_column(self.column))
        if self.blank_codes:
            values = np.where(np.isin(values, self.blank_codes), np.nan, values)
        values = _filled(values, self.fill)
        return values if self.floor is None else np.maximum(values, self.floor)


class Ratio(Record):
    """One number over another: blank where either is, or where the denominator is zero."""

    kind: Literal["ratio"] = "ratio"
    numerator: Number
    denominator: Number
    fill: float | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.numerator.column, self.denominator.column)

    def values(self, inputs: pl.DataFrame) -> Floats:
        above, below = self.numerator.values(inputs), self.denominator.values(inputs)
        with np.errstate(over="ignore"):
            return _filled(above / np.where(below == 0, np.nan, below), self.fill)


class Lookup(Record):
    """A number for each level of a category, for a blank, and for a level never seen."""

    kind: Literal["lookup"] = "lookup"
    column: str
    levels: dict[str, float]
    blank: float
    unseen: float

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def values(self, inputs: pl.DataFrame) -> Floats:
        column = inputs.get_column(self.column)
        return each_cell(
            column.to_list() if len(column) < _FEW_LOANS else column,
            lambda level: self.blank if level is None else self.levels.get(level, self.unseen),
        )


class Words(Record):
    """The summed weights of the terms in a text column, each counted once."""

    kind: Literal["words"] = "words"
    column: str
    weights: dict[str, float]

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def values(self, inputs: pl.DataFrame) -> Floats:
        text = " " + clean_text(inputs.get_column(self.column)) + " "
        total = np.zeros(len(text))
        for term, weight in self.weights.items():
            total += weight * text.str.contains(f" {term} ", literal=True).to_numpy()
        return total


Value = Annotated[Number | Ratio | Lookup | Words, Field(discriminator="kind")]


def clean_text(text: pl.Series) -> pl.Series:
    """Reduce text to lower-case words with one space between them. Nothing is stemmed."""
    words = unnamed(text).cast(pl.String).fill_null("").str.to_lowercase()
    return words.str.replace_all(r"[^\p{L}\p{N}]+", " ").str.strip_chars()


def _filled(values: Floats, fill: float | None) -> Floats:
    return values if fill is None else np.where(np.isnan(values), fill, values)

"""What the training loans looked like, so that new ones can be compared with them.

A profile holds ranges, levels and counts by bin, and no row of the tape.
"""

from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from obligor.base.arrays import Array, Floats
from obligor.base.cells import cells_of
from obligor.base.record import Record
from obligor.stats.bands import BLANK, OTHER

UNSEEN = "(unseen)"

LEVEL_BINS = 20
_FEW_LOANS = 50
_SHOWN_CHARACTERS = 40
# One odd loan copied many times is no change of unit.
_LEAST_DISTINCT = 5


class _Column(Record):
    """``counts`` are the training loans in each bin, the blanks' being the last."""

    counts: tuple[float, ...] = ()

    @property
    def labels(self) -> list[str]:
        """The names of the drift bins."""
        return ["filled", BLANK]

    def bins(self, column: pl.Series) -> Array:
        """Number each loan's drift bin."""
        return column.is_null().to_numpy().astype(np.int64)

    def warning(self, value: Any) -> str | None:
        """Say how a value is unlike any in training, in words that follow the column's name."""
        return "is blank, as it never was in training" if self._is_new_blank(value) else None

    def suspects(self, column: pl.Series) -> Array:
        """Mark the loans for which ``warning`` has something to say."""
        return column.is_null().to_numpy() & self._is_new_blank(None)

    def _is_new_blank(self, value: Any) -> bool:
        return value is None and not self.counts[-1]

    @model_validator(mode="after")
    def _check_counts(self) -> Self:
        if self.counts and (len(self.counts) != len(self.labels) or min(self.counts) < 0):
            raise ValueError("a column's counts do not match its bins")
        return self


class TextProfile(_Column):
    """Free text, or a column that was always blank: only whether it is filled."""

    kind: Literal["text"] = "text"


class NumberProfile(_Column):
    """A number's training range and frozen bins.

    A value is *far outside* when it lies beyond ``far_below`` or ``far_above``. Its size is
    *unusual* when it is not zero and lies beyond ``small`` or ``large``: no cause for alarm in one
    loan, but a change of unit when most loans are so.
    """

    kind: Literal["number"] = "number"
    low: float
    high: float
    far_below: float
    far_above: float
    small: float
    large: float
    cuts: tuple[float, ...]
    codes: tuple[float, ...] = ()

    @property
    def labels(self) -> list[str]:
        edges = [f"{cut:.6g}" for cut in self.cuts]
        inner = [f"{low} to {high}" for low, high in pairwise(edges)]
        usual = [f"below {edges[0]}", *inner, f"{edges[-1]} and over"] if edges else ["any value"]
        codes = [f"code {code:g}" for code in self.codes]
        return ["far below", *usual, "far above", *codes, BLANK]

    def bins(self, column: pl.Series) -> Array:
        values = _floats(column)
        bins = np.searchsorted(self.cuts, values, side="right") + 1
        bins[values < self.far_below] = 0
        bins[values > self.far_above] = len(self.cuts) + 2
        for position, code in enumerate(self.codes):
            bins[values == code] = len(self.cuts) + 3 + position
        bins[np.isnan(values)] = len(self.cuts) + 3 + len(self.codes)
        return bins

    def warning(self, value: Any) -> str | None:
        if value is None:
            return super().warning(value)
        if self.far_below <= value <= self.far_above or value in self.codes:
            return None
        usual = f"{self.low:.10g} to {min(self.high, self.far_above):.10g}"
        return f"is {value:.10g}, far outside the training range of {usual}"

    def suspects(self, column: pl.Series) -> Array:
        far = self._far(_floats(column))
        return far | super().suspects(column) if column.null_count() else far

    def misfits(self, column: pl.Series) -> int:
        """Count the values that are far outside, or whose size suggests another unit."""
        values = _floats(column)
        size = np.abs(values)
        unusual = self._uncoded(values, ((size > 0) & (size < self.small)) | (size > self.large))
        varied = len(np.unique(values[unusual])) >= _LEAST_DISTINCT
        return int(np.count_nonzero(self._far(values) | (unusual & varied)))

    def _far(self, values: Floats) -> Array:
        return self._uncoded(values, (values < self.far_below) | (values > self.far_above))

    def _uncoded(self, values: Floats, marked: Array) -> Array:
        return marked & ~np.isin(values, self.codes) if self.codes else marked


class CategoryProfile(_Column):
    """A category's levels, commonest first. It lists all that were seen if ``complete``."""

    kind: Literal["category"] = "category"
    levels: tuple[str, ...]
    complete: bool = True

    @property
    def labels(self) -> list[str]:
        return [*self.levels[:LEVEL_BINS], OTHER, UNSEEN, BLANK]

    def bins(self, column: pl.Series) -> Array:
        other = min(len(self.levels), LEVEL_BINS)
        known = column.cast(self._enum, strict=False).to_physical().cast(pl.Int64)
        bins = known.clip(upper_bound=other).fill_null(other + self.complete).to_numpy()
        return np.where(column.is_null().to_numpy(), other + 2, bins)

    def warning(self, value: Any) -> str | None:
        if value is None:
            return super().warning(value)
        if not self.complete or value in self._known:
            return None
        return f"is {value[:_SHOWN_CHARACTERS]!r}, which training never saw"

    def suspects(self, column: pl.Series) -> Array:
        unknown = column.cast(self._enum, strict=False).is_null() & column.is_not_null()
        return (unknown.to_numpy() & self.complete) | super().suspects(column)

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.levels)

    @cached_property
    def _enum(self) -> pl.Enum:
        return pl.Enum(self.levels)


ColumnProfile = Annotated[
    NumberProfile | CategoryProfile | TextProfile, Field(discriminator="kind")
]


class Profile(Record):
    """The training distribution of each model input, and of the default probability."""

    columns: dict[str, ColumnProfile]
    score: ColumnProfile

    def row_warnings(self, inputs: pl.DataFrame) -> pl.Series:
        """Name each loan's values that training never met, or give null if there are none."""
        if inputs.height <= _FEW_LOANS:
            names = inputs.columns
            texts = [self._warnings(dict(zip(names, row, strict=True))) for row in inputs.rows()]
            return pl.Series("warnings", texts, pl.String)
        found: dict[int, str] = {}
        for name, profile in self.columns.items():
            column = cells_of(inputs, name)
            rows = np.flatnonzero(profile.suspects(column))
            values = column.gather(rows).to_list() if len(rows) else []
            worded = {value: f"{name} {profile.warning(value)}" for value in set(values)}
            for row, value in zip(rows.tolist(), values, strict=True):
                found[row] = f"{found[row]}; {worded[value]}" if row in found else worded[value]
        warnings = pl.Series("warnings", dtype=pl.String).clear(inputs.height)
        return warnings.scatter(list(found), list(found.values())) if found else warnings

    def _warnings(self, loan: dict[str, Any]) -> str | None:
        found = [
            f"{name} {warning}"
            for name, profile in self.columns.items()
            if (warning := profile.warning(loan[name]))
        ]
        return "; ".join(found) or None

    def far_outside(self, inputs: pl.DataFrame) -> dict[str, int]:
        """Count, for each number that has any, the values that look to be in another unit.

        Ordinary loans give a few. When most of a column is counted, its unit has changed.
        """
        counts = {
            name: profile.misfits(cells_of(inputs, name))
            for name, profile in self.columns.items()
            if isinstance(profile, NumberProfile)
        }
        return {name: count for name, count in counts.items() if count}


def _floats(column: pl.Series) -> Floats:
    return np.asarray(column.to_numpy(), np.float64)

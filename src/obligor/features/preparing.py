"""From model inputs to a matrix: filtering, imputing, encoding and scaling in one step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

import numpy as np
import polars as pl
from pydantic import Field, PositiveInt

from obligor.base.arrays import Array, Floats
from obligor.base.cells import commonest, unnamed
from obligor.base.errors import InputError
from obligor.base.settings.preparation import CategoryImputing, Encoding, Imputing, Scaling
from obligor.features.base import TableTransformer
from obligor.features.inputs import (
    binary_outcome,
    check_parameters,
    checked_weights,
    input_frame,
)
from obligor.features.plan import MISSING, Block, Marks, OneHot, Plan, Scaled
from obligor.features.scaling import Distribution, fill_and_scale
from obligor.features.text import fit_words
from obligor.features.values import Lookup, Number, Value

MAX_WIDTH = 5_000
MAX_CELLS = 400_000_000


@dataclass(kw_only=True, eq=False, repr=False)
class Preparer(TableTransformer):
    """Turn any table of loans into a matrix of finite numbers.

    A blank is filled as in training, even where training had none. A level that was rare or
    unseen in training has no 1 among the one-hot columns, and as a rank or code it is filled
    like a blank number. A column that never varies is dropped.

    Parameters
    ----------
    impute : {"median", "mean", "mode"}
        What fills a blank number.
    impute_categories : {"missing", "mode"}
        Whether a blank category is a level of its own, or the commonest level.
    blank_indicators : bool
        Add a 0/1 column for each number or rank that has blanks.
    scale : {"robust", "standard", "min-max", "max", "none"}
        ``robust`` is asinh((x - median) / spread), which tames the long tails of money.
        It and ``min-max`` clip to the training range. 0/1 columns made here are never scaled.
    encode : {"one-hot", "codes"}
        ``codes`` numbers a category's levels in alphabetical order.
    ordered_as_ranks : bool
        Give an ``Enum`` column its ranks, and not ``encode``.
    most_levels : int
        Encode only this many of a category's commonest levels.
    most_missing : float
        Drop a column with a larger share of blanks.
    special_codes : dict, optional
        For a column, the numbers that are labels. Each is filled, and marked in a 0/1 column.
    text : sequence of str
        Free text. Each becomes the summed weight of its significant words, which needs ``y``.

    Attributes
    ----------
    source_columns_ : list of str
        The input behind each column of the matrix.
    dropped_ : dict
        Why each unused input was dropped.

    Examples
    --------
    >>> loans = pl.DataFrame({"dti": [10, None, 30], "home": ["own", "rent", "own"]})
    >>> preparer = Preparer(scale="min-max").fit(loans)
    >>> list(preparer.get_feature_names_out())
    ['dti', 'dti=MISSING', 'home=own', 'home=rent']
    >>> preparer.transform(pl.DataFrame({"dti": [15], "home": ["boat"]}))
    array([[0.25, 0.  , 0.  , 0.  ]])
    """

    plan_: Plan = field(init=False)
    impute: Imputing = "median"
    impute_categories: CategoryImputing = "missing"
    blank_indicators: bool = True
    scale: Scaling = "robust"
    encode: Encoding = "one-hot"
    ordered_as_ranks: bool = True
    most_levels: PositiveInt = 30
    most_missing: Annotated[float, Field(ge=0, le=1)] = 1.0
    special_codes: Mapping[str, Sequence[float]] | None = None
    text: Sequence[str] = ()

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn each column's blocks of the matrix."""
        check_parameters(self)
        inputs = input_frame(self, X, fitting=True)
        weights = checked_weights(sample_weight, inputs.height)
        outcome = (
            binary_outcome(self, inputs, y, weights)[0] if self.text else np.zeros(len(weights))
        )
        if not (counted := weights > 0).all():
            inputs, outcome, weights = inputs.filter(counted), outcome[counted], weights[counted]
        blocks: list[Block] = []
        self.dropped_: dict[str, str] = {}
        for column in inputs:
            if np.average(_blanks(column), weights=weights) > self.most_missing:
                self.dropped_[column.name] = "too many blanks"
            elif made := self._blocks(column, outcome, weights):
                blocks += made
            else:
                reason = "no significant word" if column.name in self.text else "constant"
                self.dropped_[column.name] = reason
        self.plan_ = Plan(blocks=tuple(blocks))
        self.source_columns_ = list(self.plan_.sources)
        _check_size(inputs.height, len(self.source_columns_))
        return self

    def _blocks(self, column: pl.Series, outcome: Array, weights: Floats) -> list[Block]:
        if column.name in self.text:
            words = fit_words(column, outcome, weights)
            return [] if words is None else self._scaled(words, column, weights)
        if column.dtype.is_numeric():
            return self._number_blocks(column, weights)
        if column.dtype.is_temporal() or column.dtype.is_nested():
            raise InputError(
                f"Column {column.name!r} holds {column.dtype} values. Turn it into numbers, "
                "such as an age in months, or leave it out."
            )
        if isinstance(column.dtype, pl.Enum) and self.ordered_as_ranks:
            return self._rank_blocks(column, column.dtype.categories.to_list(), weights)
        return self._category_blocks(column, weights)

    def _number_blocks(self, column: pl.Series, weights: Floats) -> list[Block]:
        codes = tuple((self.special_codes or {}).get(column.name, ()))
        raw = Number(column=column.name)
        values = raw.values(column.to_frame())
        marked: list[float | None] = [code for code in codes if _varies(values == code)]
        if self.blank_indicators and _varies(np.isfinite(values)):
            marked.append(None)
        blocks = self._scaled(Number(column=column.name, blank_codes=codes), column, weights)
        return [*blocks, Marks(value=raw, codes=tuple(marked))] if marked else blocks

    def _rank_blocks(self, column: pl.Series, levels: list[str], weights: Floats) -> list[Block]:
        blocks = self._numbered(column, levels, weights, blank=None)
        if self.blank_indicators and _varies(_blanks(column)):
            is_blank = Lookup(column=column.name, levels={}, blank=0, unseen=-1)
            blocks.append(OneHot(value=is_blank, labels=(MISSING,)))
        return blocks

    def _category_blocks(self, column: pl.Series, weights: Floats) -> list[Block]:
        ranked = commonest(column, weights)["level"]
        as_level = column.has_nulls() and self.impute_categories == "missing"
        if len(ranked) + as_level < 2:
            return []
        levels = sorted(ranked.head(self.most_levels))
        blank = len(levels) if as_level else None
        if self.impute_categories == "mode":
            blank = levels.index(ranked[0])
        if self.encode == "codes":
            return self._numbered(column, levels, weights, blank)
        labels = (*levels, MISSING) if as_level else tuple(levels)
        return [OneHot(value=_positions(column.name, levels, blank, -1), labels=labels)]

    def _numbered(
        self, column: pl.Series, levels: list[str], weights: Floats, blank: int | None
    ) -> list[Block]:
        """Number the ``levels``. Any other is filled as a blank number would be."""
        positions = _positions(column.name, levels, blank, -1).values(column.to_frame())
        known = Distribution.of(np.where(positions < 0, np.nan, positions), weights)
        if len(known.values) < 2:
            return []
        lookup = _positions(column.name, levels, blank, getattr(known, self.impute))
        return self._scaled(lookup, column, weights)

    def _scaled(self, value: Value, column: pl.Series, weights: Floats) -> list[Block]:
        values = value.values(column.to_frame())
        known = Distribution.of(values, weights)
        if len(known.values) < 2:
            return []
        blank_mass = weights[~np.isfinite(values)].sum()
        return [Scaled(value=value, **fill_and_scale(known, blank_mass, self.impute, self.scale))]


def _positions(column: str, levels: list[str], blank: int | None, other: float) -> Lookup:
    numbered = {level: float(position) for position, level in enumerate(levels)}
    return Lookup(
        column=column, levels=numbered, blank=other if blank is None else blank, unseen=other
    )


def _blanks(column: pl.Series) -> Array:
    # Polars would take a series' own name, such as ^x$, for a pattern.
    return unnamed(column).is_null().to_numpy()


def _varies(marks: Array) -> bool:
    return bool(marks.any() and not marks.all())


def _check_size(loans: int, width: int) -> None:
    if not width:
        raise InputError(
            f"No column varies over these {loans:,} sample loans, once the mostly blank ones are "
            "dropped. Give the model more columns, or raise most_missing under [prepare]."
        )
    if width > MAX_WIDTH or loans * width > MAX_CELLS:
        raise InputError(
            f"This model's matrix would be {loans:,} loans by {width:,} columns, and the limits "
            f"are {MAX_WIDTH:,} columns and {MAX_CELLS:,} cells. Lower most_levels or set "
            'encode = "codes" under [prepare], or use fewer loans or columns.'
        )

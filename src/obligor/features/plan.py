"""What the fitted transformers learnt, as plain data.

A transformer applies its ``plan_``, and a model file saves that same plan, so the two agree.
Nothing here needs scikit-learn.
"""

from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import Field

from obligor.base.arrays import Array, Floats
from obligor.base.record import Record
from obligor.features.values import Lookup, Number, Value

MISSING = "MISSING"


class Scaled(Record):
    """One value, filled if blank, held between its bounds, and then centred and scaled.

    With ``squashed`` it goes on through asinh, which is straight near zero and a logarithm beyond.
    """

    kind: Literal["scaled"] = "scaled"
    value: Value
    fill: float
    bounds: tuple[float, float] | None = None
    centre: float = 0.0
    spread: float = Field(default=1.0, gt=0)
    squashed: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return (self.value.columns[0],)

    def write(self, inputs: pl.DataFrame, target: Floats) -> None:
        values = self.value.values(inputs)
        values = np.where(np.isfinite(values), values, self.fill)
        if self.bounds:
            values = np.clip(values, *self.bounds)
        values = (values - self.centre) / self.spread
        target[:, 0] = np.arcsinh(values) if self.squashed else values


class Marks(Record):
    """A 0/1 column for each of a number's special ``codes``, where None stands for a blank."""

    kind: Literal["marks"] = "marks"
    value: Number
    codes: tuple[float | None, ...]

    @property
    def names(self) -> tuple[str, ...]:
        labels = (MISSING if code is None else f"{code:.15g}" for code in self.codes)
        return tuple(f"{self.value.column}={label}" for label in labels)

    def write(self, inputs: pl.DataFrame, target: Floats) -> None:
        values = self.value.values(inputs)
        for position, code in enumerate(self.codes):
            target[:, position] = ~np.isfinite(values) if code is None else values == code


class OneHot(Record):
    """A 0/1 column for each label. ``value`` gives the position of the 1, or -1 for none."""

    kind: Literal["one-hot"] = "one-hot"
    value: Lookup
    labels: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{self.value.column}={label}" for label in self.labels)

    def write(self, inputs: pl.DataFrame, target: Floats) -> None:
        target[:] = self.value.values(inputs)[:, None] == np.arange(len(self.labels))


Block = Annotated[Scaled | Marks | OneHot, Field(discriminator="kind")]


class Plan(Record):
    """Model inputs to a matrix, a block of its columns at a time."""

    kind: Literal["matrix"] = "matrix"
    blocks: tuple[Block, ...]

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each column of the matrix."""
        return tuple(name for block in self.blocks for name in block.names)

    @property
    def sources(self) -> tuple[str, ...]:
        """The input behind each column of the matrix."""
        return tuple(block.value.columns[0] for block in self.blocks for _ in block.names)

    @property
    def columns(self) -> tuple[str, ...]:
        """The inputs that it reads."""
        return tuple(dict.fromkeys(self.sources))

    def matrix(self, inputs: pl.DataFrame) -> Floats:
        """Return a row of finite numbers for each loan."""
        edges = np.cumsum([0, *(len(block.names) for block in self.blocks)])
        matrix = np.empty((inputs.height, edges[-1]), order="F")
        for block, start, end in zip(self.blocks, edges[:-1], edges[1:], strict=True):
            block.write(inputs, matrix[:, start:end])
        return matrix

    def apply(self, inputs: pl.DataFrame) -> Floats:
        """Return the matrix, under the name that every plan has."""
        return self.matrix(inputs)


class Derived(Record):
    """A new column: ``constant`` plus weighted ``terms``, over ``denominator + offset`` if given.

    With ``cuts`` it is instead the number of cuts that lie below that result. It is blank where
    one of its values is, or where it would divide by zero.
    """

    name: str
    terms: tuple[tuple[float, Value], ...]
    constant: float = 0.0
    denominator: Number | None = None
    offset: float = 0.0
    cuts: tuple[float, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        above = tuple(column for _, value in self.terms for column in value.columns)
        return above + (self.denominator.columns if self.denominator else ())

    def series(self, inputs: pl.DataFrame) -> pl.Series:
        result = np.full(inputs.height, self.constant)
        for weight, value in self.terms:
            result += weight * value.values(inputs)
        if self.denominator:
            with np.errstate(all="ignore"):
                result /= self.denominator.values(inputs) + self.offset
        known = np.isfinite(result)
        if self.cuts:
            result = np.searchsorted(self.cuts, result, side="left")
        return pl.Series(self.name, np.where(known, result, np.nan), nan_to_null=True)


class TablePlan(Record):
    """Model inputs to model inputs: the ``kept`` columns, and then the ``derived`` ones."""

    kind: Literal["table"] = "table"
    kept: tuple[str, ...]
    derived: tuple[Derived, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return self.kept + tuple(column.name for column in self.derived)

    def needs(self, outputs: Iterable[str]) -> tuple[str, ...]:
        """Return the inputs behind ``outputs``."""
        behind = {column.name: column.columns for column in self.derived}
        return tuple(dict.fromkeys(name for out in outputs for name in behind.get(out, (out,))))

    def apply(self, inputs: pl.DataFrame) -> pl.DataFrame:
        """Return the outputs whose inputs are there. A saved model reads only those it needs."""
        present = set(inputs.columns)
        kept = {name: inputs.get_column(name) for name in self.kept if name in present}
        possible = (new for new in self.derived if present.issuperset(new.columns))
        return pl.DataFrame(kept | {new.name: new.series(inputs) for new in possible})


class Positions(Record):
    """Some of a matrix's columns, in this order."""

    kind: Literal["positions"] = "positions"
    positions: tuple[int, ...]

    def apply(self, matrix: Array) -> Array:
        return matrix[:, list(self.positions)]


class Projection(Record):
    """A matrix's coordinates along ``axes`` that meet at ``centre``."""

    kind: Literal["projection"] = "projection"
    centre: tuple[float, ...]
    axes: tuple[tuple[float, ...], ...]

    def apply(self, matrix: Array) -> Floats:
        return (matrix - np.array(self.centre)) @ np.array(self.axes).T


StepPlan = Annotated[TablePlan | Plan | Positions | Projection, Field(discriminator="kind")]


def needed_columns(
    plans: Sequence[StepPlan], columns: Iterable[str] | None = None
) -> tuple[str, ...]:
    """Return the inputs that ``plans`` read, given the ``columns`` read by a sum after them."""
    needed = tuple(columns or ())
    for plan in reversed(plans):
        if isinstance(plan, Plan):
            needed = plan.columns
        elif isinstance(plan, TablePlan):
            needed = plan.needs(needed)
    return needed

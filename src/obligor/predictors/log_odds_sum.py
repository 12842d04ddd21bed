"""The sum in log-odds: an intercept, a term for each column, and boosted trees."""

from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from obligor.base.arrays import Floats
from obligor.base.record import Blob, Record
from obligor.features.values import Value
from obligor.predictors.protocol import Contributions
from obligor.predictors.tree_tables import TreeTables, read_trees
from obligor.stats.bands import bin_positions
from obligor.stats.odds import PointsScale

if TYPE_CHECKING:
    from lightgbm import Booster

# Starting threads costs more than they save on fewer loans than this.
_LOANS_FOR_THREADS = 200


class Term(Record):
    """Log-odds as a function of one value, looked up in the order blank, special code, shape.

    ``steps`` has one more height than knots, and a value on a knot takes the step above it.
    ``lines`` joins the points (knot, height) and is flat beyond the outer ones.
    ``mean`` is the term's average over the training loans.
    """

    value: Value
    shape: Literal["steps", "lines"]
    knots: tuple[float, ...]
    heights: tuple[float, ...] = Field(min_length=1)
    blank: float
    special_codes: tuple[float, ...] = ()
    special_heights: tuple[float, ...] = ()
    mean: float = 0.0

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if len(self.heights) != len(self.knots) + (self.shape == "steps"):
            raise ValueError("a term's heights do not match its knots")
        if len(self.special_codes) != len(self.special_heights):
            raise ValueError("a term's special heights do not match its codes")
        if np.any(np.diff(self.knots) <= 0):
            raise ValueError("a term's knots must rise")
        return self

    def log_odds(self, values: Floats) -> Floats:
        """Return the term's part of the log-odds for each of its ``values``."""
        if self.shape == "steps":
            part = np.array(self.heights)[bin_positions(self.knots, values)]
        else:
            part = np.interp(values, self.knots, self.heights)
        for code, height in zip(self.special_codes, self.special_heights, strict=True):
            part[values == code] = height
        part[np.isnan(values)] = self.blank
        return part

    def rescaled(self, slope: float, shift: float = 0.0, step: float | None = None) -> Self:
        """Return ``shift + slope *`` this term, rounded to multiples of ``step`` if given."""

        def moved(height: float) -> float:
            exact = shift + slope * height
            return exact if step is None else step * round(exact / step)

        return self.model_copy(
            update={
                "heights": tuple(map(moved, self.heights)),
                "special_heights": tuple(map(moved, self.special_heights)),
                "blank": moved(self.blank),
                "mean": shift + slope * self.mean,
            }
        )


class Trees(Record):
    """``weight`` times the raw score of a LightGBM model whose features are ``values``.

    Every split is numeric: a category enters through a lookup.
    """

    values: tuple[Value, ...]
    model_text: Blob
    weight: float = 1.0

    @cached_property
    def booster(self) -> "Booster":
        from lightgbm import Booster

        return Booster(model_str=self.model_text.decode())

    @cached_property
    def tables(self) -> TreeTables | None:
        """The trees as lookup tables, if they are shallow enough."""
        return TreeTables.of(read_trees(self.model_text.decode()))

    def __getstate__(self) -> dict:
        state = super().__getstate__()
        return state | {"__dict__": {name: getattr(self, name) for name in Trees.model_fields}}

    def predict(self, inputs: pl.DataFrame, *, contributions: bool = False) -> Floats:
        """Return weighted log-odds, or their parts by value with the base in the last column."""
        matrix = np.array([value.values(inputs) for value in self.values])
        if tables := self.tables:
            found = tables.contributions(matrix).T if contributions else tables.log_odds(matrix)
            return self.weight * found
        raw = self.booster.predict(
            matrix.T,
            raw_score=True,
            pred_contrib=contributions,
            num_threads=1 if inputs.height < _LOANS_FOR_THREADS else 0,
        )
        return self.weight * np.asarray(raw)


class LogOddsSum(Record):
    """The form of the automatic champion.

    With ``whole_points`` it is a scorecard: every height is a whole number of points on that
    scale, and a loan's score is their plain sum.
    """

    kind: Literal["sum"] = "sum"
    intercept: float
    terms: tuple[Term, ...] = ()
    trees: tuple[Trees, ...] = ()
    whole_points: PointsScale | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        values = [term.value for term in self.terms]
        values += [value for trees in self.trees for value in trees.values]
        return tuple(dict.fromkeys(column for value in values for column in value.columns))

    def log_odds(self, inputs: pl.DataFrame) -> Floats:
        """Return each loan's log-odds of default."""
        total = np.full(inputs.height, self.intercept)
        for term in self.terms:
            total += term.log_odds(term.value.values(inputs))
        for trees in self.trees:
            total += trees.predict(inputs)
        if self.whole_points is None:
            return total
        # Equal points must give equal log-odds, whichever bins they came from.
        factor = self.whole_points.factor
        return self.intercept - np.rint((self.intercept - total) * factor) / factor

    def contributions(self, inputs: pl.DataFrame) -> Contributions:
        """Take the log-odds apart by column, exactly."""
        base = self.intercept
        parts: dict[tuple[str, ...], Floats] = defaultdict(lambda: np.zeros(inputs.height))
        for term in self.terms:
            base += term.mean
            parts[term.value.columns] += term.log_odds(term.value.values(inputs)) - term.mean
        for trees in self.trees:
            shares = trees.predict(inputs, contributions=True)
            base += float(shares[0, -1])
            for position, value in enumerate(trees.values):
                parts[value.columns] += shares[:, position]
        return Contributions(base, dict(parts))

    def plus(self, step: Term) -> "LogOddsSum":
        """Return the sum with a step function added, merged into any other of the same value."""
        terms = list(self.terms)
        for position, own in enumerate(terms):
            if own.value == step.value and own.shape == "steps":
                knots = np.union1d(own.knots, step.knots)
                starts, codes = np.r_[-np.inf, knots], np.array(own.special_codes, float)
                plain = own.model_copy(update={"special_codes": (), "special_heights": ()})
                merged = {
                    "knots": tuple(knots.tolist()),
                    "heights": tuple((plain.log_odds(starts) + step.log_odds(starts)).tolist()),
                    "special_heights": tuple((own.log_odds(codes) + step.blank).tolist()),
                    "blank": own.blank + step.blank,
                    "mean": own.mean + step.mean,
                }
                terms[position] = own.model_copy(update=merged)
                break
        else:
            terms.append(step)
        return self.model_copy(update={"terms": tuple(terms)})

    def calibrated(self, intercept: float, slope: float) -> "LogOddsSum":
        """Return the sum whose log-odds are ``intercept + slope *`` this one's.

        A scorecard is rounded to whole points again.
        """
        moved = LogOddsSum(
            intercept=intercept + slope * self.intercept,
            terms=tuple(term.rescaled(slope) for term in self.terms),
            trees=tuple(
                trees.model_copy(update={"weight": slope * trees.weight}) for trees in self.trees
            ),
        )
        return moved if self.whole_points is None else moved.in_whole_points(self.whole_points)

    def in_whole_points(self, scale: PointsScale) -> "LogOddsSum":
        """Share the intercept among the terms, and round each bin once to whole points.

        A bin's points are then ``-scale.factor * height``.
        """
        if not self.terms:
            return self.model_copy(update={"whole_points": scale})
        zero_points = scale.offset / scale.factor
        share = (self.intercept - zero_points) / len(self.terms)
        terms = tuple(term.rescaled(1, share, step=1 / scale.factor) for term in self.terms)
        return LogOddsSum(intercept=zero_points, terms=terms, whole_points=scale)

"""Any fitted pipeline as plain data: table steps, a matrix, matrix steps and a classifier."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from obligor.base.arrays import Floats
from obligor.base.record import Record
from obligor.features.plan import Plan, Positions, Projection, TablePlan, needed_columns
from obligor.predictors.log_odds_sum import LogOddsSum
from obligor.predictors.margin import Margin
from obligor.predictors.matrix_sum import MatrixSum
from obligor.predictors.network.trained import SavedNetwork
from obligor.predictors.onnx_graph import OnnxGraph
from obligor.predictors.protocol import Contributions
from obligor.predictors.xgboost_trees import XGBoostTrees

MAX_STEPS = 50

# Loans go through in parts, so that no step's matrix has more cells than this.
_MAX_CELLS = 10_000_000

MatrixStep = Positions | Projection | OnnxGraph | SavedNetwork
Classifier = LogOddsSum | MatrixSum | Margin | OnnxGraph | SavedNetwork | XGBoostTrees


class Chain(Record):
    """A saved model that is not a plain sum of the tape's own columns.

    Its log-odds are ``intercept + slope *`` the classifier's. Only a ``LogOddsSum`` reads the
    table itself, and then there is no ``plan`` and no ``steps``.
    """

    kind: Literal["chain"] = "chain"
    tables: tuple[TablePlan, ...] = Field(default=(), max_length=MAX_STEPS)
    plan: Plan | None = None
    steps: tuple[Annotated[MatrixStep, Field(discriminator="kind")], ...] = Field(
        default=(), max_length=MAX_STEPS
    )
    classifier: Classifier = Field(discriminator="kind")
    intercept: float = 0.0
    slope: float = 1.0

    @model_validator(mode="after")
    def _check_members(self) -> Self:
        """Read every member and pass a row through them, so that a fault shows on loading."""
        if isinstance(self.classifier, LogOddsSum):
            if self.plan or self.steps:
                raise ValueError("a sum on the table cannot follow matrix steps")
            return self
        try:
            log_odds = self.classifier.log_odds(self._trial_rows()[-1])
        except Exception as error:  # each format's library has errors of its own
            raise ValueError(f"its members do not work together: {error}") from None
        if log_odds.shape != (1,) or np.isnan(log_odds).any():
            raise ValueError("its classifier does not give one number for a loan")
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        """The model inputs that it reads."""
        reader: Any = self.plan or self.classifier
        return needed_columns(self.tables, reader.columns)

    @property
    def holds_rows(self) -> bool:
        """Whether prepared rows of the tape are part of it, as a kernel's support vectors are."""
        return any(getattr(part, "holds_rows", False) for part in (*self.steps, self.classifier))

    def log_odds(self, inputs: pl.DataFrame) -> Floats:
        """Return each loan's log-odds of default."""
        parts = [self.classifier.log_odds(prepared) for prepared in self._prepared(inputs)]
        return self.intercept + self.slope * np.concatenate([np.empty(0), *parts])

    def contributions(self, inputs: pl.DataFrame) -> Contributions | None:
        """Take the log-odds apart by the tape's columns, for boosted trees and sums.

        That is possible only where no step has mixed the columns.
        """
        mixed = not all(isinstance(step, Positions) for step in self.steps)
        if mixed or not isinstance(self.classifier, LogOddsSum | MatrixSum | XGBoostTrees):
            return None
        base, start = 0.0, 0
        parts: dict[tuple[str, ...], Floats] = defaultdict(lambda: np.zeros(inputs.height))
        for prepared in self._prepared(inputs):
            base, shares = self._shares(prepared)
            for columns, share in shares:
                behind = tuple(dict.fromkeys(needed_columns(self.tables, columns)))
                parts[behind][start : start + len(share)] += self.slope * share
            start += len(prepared)
        return Contributions(self.intercept + self.slope * base, dict(parts))

    def calibrated(self, intercept: float, slope: float) -> Self:
        """Return the chain whose log-odds are ``intercept + slope *`` this one's."""
        line = {"intercept": intercept + slope * self.intercept, "slope": slope * self.slope}
        return self.model_copy(update=line)

    def _trial_rows(self) -> list[Floats]:
        """Return a row of zeros as it enters each matrix step, and then the classifier."""
        if self.plan is None:
            raise ValueError("there is no plan for the matrix")
        rows = [np.zeros((1, len(self.plan.names)))]
        for step in self.steps:
            rows.append(step.apply(rows[-1]))
        return rows

    @cached_property
    def _loans_at_once(self) -> int:
        widths = [row.size for row in self._trial_rows()] if self.plan else [len(self.columns)]
        return max(1, _MAX_CELLS // max(1, *widths))

    def _prepared(self, inputs: pl.DataFrame) -> Iterator[Any]:
        """Yield the loans, a part at a time, as the classifier takes them."""
        plans = (*self.tables, *([self.plan] if self.plan else []), *self.steps)
        for part in inputs.iter_slices(self._loans_at_once):
            prepared: Any = part
            for plan in plans:
                prepared = plan.apply(prepared)
            yield prepared

    def _shares(self, prepared: Any) -> tuple[float, list[tuple[tuple[str, ...], Floats]]]:
        """Return the classifier's base, and its parts under the names of the last table."""
        classifier: Any = self.classifier
        if self.plan is None:
            found = classifier.contributions(prepared)
            return found.base, list(found.parts.items())
        sources = np.array([self.plan.sources], object)
        for step in self.steps:
            sources = step.apply(sources)
        base, shares = classifier.shares(prepared)
        return base, [(tuple(sources[0, list(at)]), share) for at, share in shares.items()]

"""Deliberate errors of method, so that their effects can be measured."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import clone

from obligor.base.arrays import Floats
from obligor.base.dataset import Dataset
from obligor.evaluation.tuning import Tuned
from obligor.loans import lendingclub, timeline
from obligor.models.entry import Steps
from obligor.models.pipeline import RiskPipeline, SharedSteps
from obligor.stats.discrimination import auc
from obligor.stats.splits import Fold
from obligor.studies.setup import Cohort, Setup, has_enough

_MONTHS_TO_EARLY_EXTRACT = 12


def before_split(steps: Steps, rows: Dataset) -> Dataset:
    """Fit steps on every row, test rows included, and return what comes out of them."""
    for _, step in steps:
        if hasattr(step, "resample"):
            rows = Dataset(*clone(step).resample(rows.inputs, rows.outcomes, rows.weights))
        else:
            rows = replace(rows, inputs=clone(step).fit_transform(rows.inputs, rows.outcomes))
    return rows


def seen_in_training(folds: Sequence[Fold]) -> list[Fold]:
    """Return the same test rows, each among its own training rows."""
    return [Fold(np.union1d(*fold), fold.test) for fold in folds]


def ended_early(setup: Setup) -> Cohort | None:
    """Return only the loans that had closed when the tape was, or might have been, extracted.

    A LendingClub tape whose loans have all ended is cut a year after its last loan was made.
    """
    cohort = setup.closed
    loans, roles = cohort.loans, setup.tape.roles
    if loans.outcome.biased and not setup.censoring:
        return cohort
    last_paid = lendingclub.first_of(["last_pymnt_d"], loans.table.columns)
    to_default = timeline.months_to_default(loans.table, roles)
    if setup.censoring or loans.dates is None or last_paid is None:
        return None
    if loans.table.schema[last_paid] != pl.Date:
        return None
    made = timeline.month_numbers(loans.dates)
    repaid = timeline.month_numbers(loans.table.get_column(last_paid).to_numpy())
    ended = np.where(loans.defaulted == 1, made + to_default, repaid)
    early = np.flatnonzero(ended <= made.max() + _MONTHS_TO_EARLY_EXTRACT)
    return cohort.take(early) if has_enough(loans.defaulted[early]) else None


class HardLabels(RiskPipeline):
    """A pipeline that outputs class labels, so that its AUC is computed from them."""

    def decision_function(self, X: Any) -> Floats:
        return np.where(super().decision_function(X) > 0, 1.0, -1.0)


class ChosenOnTest(Tuned):
    """A search that keeps whichever setting scores best on the test rows.

    Its experiment must set ``stop_on_test``, which is how those rows reach it.
    """

    def fit_rows(self, rows: Dataset, shared: SharedSteps) -> Self:
        if rows.validation is None:
            raise ValueError("ChosenOnTest needs stop_on_test=True")
        X, y, weights = rows.validation
        training, settings = replace(rows, validation=None), self._grid()
        fitted = [self._with(setting).fit_rows(training, shared) for setting in settings]
        best = int(np.argmax([auc(y, each.decision_function(X), weights) for each in fitted]))
        self.best_params_ = settings[best]
        return self.assemble(fitted[best].steps_, fitted[best].shift_)

"""The comparison of models on the training loans, and their final fits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.base.dataset import Dataset
from obligor.base.progress import notice, stage
from obligor.base.settings import TrainingSettings
from obligor.base.settings.preparation import PreparationSettings
from obligor.evaluation.comparison import Comparison, compare
from obligor.evaluation.runner import fit, run
from obligor.evaluation.runs import ModelRun
from obligor.features.directions import Direction
from obligor.features.values import Number
from obligor.features.weights import as_loan_counts
from obligor.lending.scored import Scored
from obligor.loans.book import LoanBook
from obligor.models.directions import Directions
from obligor.models.freezing import freeze
from obligor.models.pipeline import RiskPipeline
from obligor.predictors.chain import Chain
from obligor.predictors.log_odds_sum import LogOddsSum, Term
from obligor.stats.odds import expit
from obligor.stats.splits import Fold
from obligor.training.calibration import Calibration, calibrate, offset_weights
from obligor.training.candidates import ADDITIVE_MODELS, build_candidates, require_savable
from obligor.training.details import observe_fit
from obligor.training.directions import plan_directions


@dataclass(frozen=True)
class Finalist:
    """A model fitted on all the rows, and the calibrated predictor that is made of it.

    ``blanks`` counts, for each of its columns, those in the rows.
    """

    name: str
    pipeline: RiskPipeline
    predictor: LogOddsSum | Chain
    calibration: Calibration
    directions: dict[str, Direction]
    blanks: dict[str, int]

    @property
    def out_of_fold(self) -> Scored:
        """The training loans that the folds scored, with those probabilities."""
        return self.calibration.scored

    def score(self, loans: LoanBook) -> Scored:
        """Score loans that the model has not seen, and judge their maturity by its own curves."""
        probability = expit(self.predictor.log_odds(loans.inputs(self.predictor.columns)))
        curves = self.out_of_fold.loans.curves or loans.curves
        return Scored(replace(loans, curves=curves), probability)


@dataclass(frozen=True)
class Candidates:
    """Models that have been compared on shared folds.

    ``term_effect`` is added to each after fitting: see ``term_offset``.
    """

    pipelines: dict[str, RiskPipeline]
    runs: dict[str, ModelRun]
    comparison: Comparison
    training: LoanBook
    rows: Dataset
    folds: list[Fold]
    term_effect: Term | None
    directions: Directions
    settings: TrainingSettings

    def finalist(self, name: str, rows: Dataset | None = None) -> Finalist:
        """Fit a model on all the training rows, or on other ``rows``, and calibrate it."""
        fitted = self.runs[name].fitted if rows is None else None
        rows = rows or self.rows
        fitted = fitted or fit(self.pipelines[name], rows, self.settings)
        offset = _offset(self.term_effect, self.training)
        calibration = calibrate(self.runs[name], self.training, offset, self.settings.anchor_rate)
        predictor = freeze(fitted, rows.inputs)
        if self.term_effect is not None and isinstance(predictor, LogOddsSum):
            predictor = predictor.plus(self.term_effect.rescaled(1 / calibration.slope))
        constraints = self.directions.by_column if name in ADDITIVE_MODELS else {}
        directions = {
            column: constraints[column] for column in predictor.columns if column in constraints
        }
        predictor = predictor.calibrated(calibration.intercept, calibration.slope)
        blanks = {own: rows.inputs.get_column(own).null_count() for own in predictor.columns}
        return Finalist(name, fitted, predictor, calibration, directions, blanks)


def compare_candidates(
    names: list[str],
    estimators: Mapping[str, Any],
    training: LoanBook,
    features: Sequence[str],
    groups: Array | None,
    folds: list[Fold],
    settings: TrainingSettings,
    label: str = "Comparing models",
) -> Candidates:
    """Compare the catalogue's ``names`` and the user's ``estimators``."""
    term_effect = term_offset(training, features, settings)
    rows = training_rows(training, features, groups, term_effect)
    with stage("Finding directions"):
        directions = plan_directions(rows, training.tape, settings)
    pipelines, errors = build_candidates(names, estimators, settings, directions.by_column)
    runs = run(pipelines, rows, folds, settings, label=label, observe=observe_fit)
    errors |= {name: result.error for name, result in runs.items() if result.error}
    require_savable(errors, runs.keys() - errors.keys(), settings.champion)
    for name, error in errors.items():
        notice("The model %r failed, and is left out of the comparison. %s", name, error)
    comparison = replace(compare(runs, rows, folds), errors=errors)
    return Candidates(
        pipelines, runs, comparison, training, rows, folds, term_effect, directions, settings
    )


def training_rows(
    loans: LoanBook, features: Sequence[str], groups: Array | None, term_effect: Term | None
) -> Dataset:
    """Return the loans as the runner takes them."""
    rows, weights = (
        loans.dataset(features, groups),
        offset_weights(loans, _offset(term_effect, loans)),
    )
    # Other libraries' penalties count a weight as so many loans.
    return replace(
        rows, weights=None if weights is None else as_loan_counts(rows.outcomes, weights)
    )


def term_offset(
    loans: LoanBook, features: Sequence[str], settings: TrainingSettings
) -> Term | None:
    """Return what a longer term adds to the log-odds merely by giving more time to default.

    The curves know this even when a term is too new to have many defaults. A model would shrink it
    away, so on a live book it is an offset, and the model learns only what remains.
    """
    term, curves = loans.tape.terms.term, loans.curves
    if not loans.is_live or curves is None or len(curves.by_term) < 2 or term is None:
        return None
    is_additive = (
        settings.champion in (None, *ADDITIVE_MODELS) and settings.prepare == PreparationSettings()
    )
    if term.column not in features or not is_additive:
        return None
    heights = np.maximum.accumulate(np.log([curve.length_ratio for curve in curves.by_term]))
    return Term(
        value=Number(column=term.column),
        shape="steps",
        knots=tuple(float(f"{edge:.3g}") for edge in curves.term_edges / term.factor),
        heights=tuple(heights),
        blank=heights[curves.commonest],
        mean=np.average(heights, weights=[curve.loans for curve in curves.by_term]),
    )


def _offset(term_effect: Term | None, loans: LoanBook) -> Floats:
    if term_effect is None:
        return np.zeros(len(loans))
    return term_effect.log_odds(term_effect.value.values(loans.table))

"""The comparison of models on the training loans, and their final fits."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from obligor.base.dataset import Dataset
from obligor.base.progress import notice
from obligor.base.settings import TrainingSettings
from obligor.evaluation.comparison import Comparison, compare
from obligor.evaluation.runner import fit, run
from obligor.evaluation.runs import ModelRun
from obligor.lending.scored import Scored
from obligor.loans.book import LoanBook
from obligor.models.freezing import freeze
from obligor.models.pipeline import RiskPipeline
from obligor.predictors.chain import Chain
from obligor.predictors.log_odds_sum import LogOddsSum
from obligor.stats.odds import expit
from obligor.stats.splits import Fold
from obligor.training.calibration import Calibration, calibrate
from obligor.training.candidates import build_candidates, require_savable
from obligor.training.details import observe_fit


@dataclass(frozen=True)
class Finalist:
    """A model fitted on all the rows, and the calibrated predictor that is made of it."""

    name: str
    pipeline: RiskPipeline
    predictor: LogOddsSum | Chain
    calibration: Calibration

    def out_of_fold(self, training: LoanBook) -> Scored:
        """Return the ``training`` loans that the folds scored, with those probabilities."""
        positions = self.calibration.positions
        scored = training if len(positions) == len(training) else training.take(positions)
        return Scored(scored, self.calibration.probability)

    def score(self, loans: LoanBook) -> Scored:
        """Score loans that the model has not seen."""
        return Scored(loans, expit(self.predictor.log_odds(loans.inputs(self.predictor.columns))))


@dataclass(frozen=True)
class Contest:
    """Models that have been compared on shared folds."""

    pipelines: dict[str, RiskPipeline]
    runs: dict[str, ModelRun]
    comparison: Comparison
    rows: Dataset
    folds: list[Fold]
    settings: TrainingSettings

    def finalist(self, name: str, rows: Dataset | None = None) -> Finalist:
        """Fit a model on all the training rows, or on other ``rows``, and calibrate it."""
        fitted = self.runs[name].fitted if rows is None else None
        rows = rows or self.rows
        fitted = fitted or fit(self.pipelines[name], rows, self.settings)
        line = calibrate(self.runs[name], self.rows, self.settings.anchor_rate)
        predictor = freeze(fitted, rows.inputs).calibrated(line.intercept, line.slope)
        return Finalist(name, fitted, predictor, line)


def hold_contest(
    names: list[str],
    own: Mapping[str, Any],
    rows: Dataset,
    folds: list[Fold],
    settings: TrainingSettings,
) -> Contest:
    """Compare the catalogue's ``names`` and the user's ``own`` classifiers."""
    pipelines, errors = build_candidates(names, own, settings)
    runs = run(pipelines, rows, folds, settings, label="Comparing models", observe=observe_fit)
    errors |= {name: result.error for name, result in runs.items() if result.error}
    require_savable(errors, runs.keys() - errors.keys(), settings.champion)
    for name, error in errors.items():
        notice("The model %r failed, and is left out of the comparison. %s", name, error)
    comparison = replace(compare(runs, rows, folds), errors=errors)
    return Contest(pipelines, runs, comparison, rows, folds, settings)

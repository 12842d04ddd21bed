"""The main job, from top to bottom."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl
from threadpoolctl import threadpool_limits

from obligor.base.dataset import Dataset
from obligor.base.parallel import in_background
from obligor.base.progress import stage
from obligor.base.settings import TrainingSettings
from obligor.checks.audit import Audit
from obligor.checks.findings import Finding
from obligor.loans.book import LoanBook
from obligor.loans.moments import MOMENTS
from obligor.losses.fitting import fit_losses
from obligor.models.additive.scorecard.points_table import fitted_bins
from obligor.monitoring.drift import drift_between
from obligor.stats.samples import fixed_sample
from obligor.training.assembly import assemble_model
from obligor.training.candidates import candidate_names, choose_champion
from obligor.training.comparison import Finalist, compare_candidates, training_rows
from obligor.training.details import describe_scorecard, fit_details
from obligor.training.directions import review_directions
from obligor.training.intake import audited_loans, with_column_settings
from obligor.training.result import Training
from obligor.training.rewinding import rewind, rewind_losses
from obligor.training.split import (
    BY_VINTAGE,
    Split,
    all_loans,
    comparison_folds,
    fold_count,
    split_loans,
)
from obligor.training.summaries import choose_summaries
from obligor.training.testing import baseline_on_folds, evaluate_champion, fitted_vintage_curves
from obligor.validation.drift import drift_findings
from obligor.validation.review import review_lending
from obligor.validation.segments import segment_rules

_MAX_DRIFT_LOANS = 100_000


# The job shares out the cores itself, and BLAS's idle threads would spin on them.
@threadpool_limits.wrap(1, "blas")
def train_model(
    source: Any, requested: TrainingSettings, estimators: Mapping[str, Any]
) -> Training:
    """Audit the tape, compare models on its training loans, and test the champion once."""
    names = candidate_names(requested, estimators)
    loans, audit, loss_data = audited_loans(source, requested)
    settings = with_column_settings(requested, loans, audit)
    split = split_loans(loans, audit, settings)

    folds = comparison_folds(split, settings)
    audit = choose_summaries(split.train, audit, folds, settings)
    settings = settings.model_copy(update={"special_codes": audit.special_codes})
    candidates = compare_candidates(
        names, estimators, split.train, audit.features, split.groups, folds, settings
    )
    rows = candidates.rows
    name, choice = choose_champion(candidates.comparison, settings.champion)
    review = partial(review_directions, candidates.directions, name, candidates.runs, rows, folds)
    finish_review = in_background(partial(review, settings), settings.jobs)
    with stage("Fitting the champion"):
        compared = candidates.comparison.table["model"]
        finalists = {
            each: candidates.finalist(each) for each in {name, "scorecard"} & set(compared)
        }

    with stage("Testing it"):
        train, test = finalists[name].out_of_fold, finalists[name].score(split.test)
        held_out = evaluate_champion(name, train, test)
        losses = fit_losses(train.loans, train.probability, audit.features, loss_data, settings)
        model = assemble_model(finalists[name], train, losses, held_out.metrics, settings)
        samples = train.independent(), test.independent()
        lending = review_lending(model.predictor, model.policy, *samples, audit.protected, settings)
        drift, directions = _drift(split, audit), finish_review()

    rewound = None
    if split.kind == BY_VINTAGE:
        with stage("Checking it out of time"):
            rewound = rewind(loans, audit.features, audit.groups, name, estimators, settings)

    loss_backtest = None
    if losses.experience and losses.lgd.source and loans.tape.terms.amount:
        with stage("Back-testing its losses"):
            loss_backtest = rewind_losses(loans, audit, rewound, loss_data, settings)

    if settings.refit:
        with stage("Fitting it again on all loans"):
            whole_book, groups = all_loans(loans, audit, split)
            all_rows = training_rows(whole_book, audit.features, groups, candidates.term_effect)
            finalists[name] = candidates.finalist(name, all_rows)
            model = assemble_model(finalists[name], train, losses, held_out.metrics, settings)

    scorecard = finalists.get("scorecard")
    return Training(
        model=model.model_copy(update={"refitted": settings.refit}),
        settings=_resolved(requested, loans, split, scorecard),
        loans=loans,
        audit=replace(audit, findings=[*audit.findings, *drift]),
        split=split,
        comparison=candidates.comparison,
        fold_baseline=baseline_on_folds(candidates, name, split.train),
        details=fit_details(candidates.runs, finalists[name].pipeline),
        choice=choice,
        directions=directions,
        calibration=finalists[name].calibration,
        test=held_out,
        rewound=rewound,
        loss_backtest=loss_backtest,
        vintage_curves=fitted_vintage_curves(loans, [train, test]),
        lending=lending,
        scorecard=describe_scorecard(
            scorecard.predictor, scorecard.pipeline, split.train, model.policy
        )
        if scorecard
        else None,
        segments=_segments(rows, settings),
    )


def _drift(split: Split, audit: Audit) -> list[Finding]:
    before, after = (
        side.take(fixed_sample(len(side), _MAX_DRIFT_LOANS)).inputs(audit.features)
        for side in (split.train, split.test)
    )
    return drift_findings(drift_between(before, after))


def _segments(rows: Dataset, settings: TrainingSettings) -> pl.DataFrame | None:
    if not MOMENTS[settings.moment].mid_life:
        return None
    return segment_rules(rows.inputs, rows.outcomes, rows.weights, settings.text)


def _resolved(
    requested: TrainingSettings, loans: LoanBook, split: Split, scorecard: Finalist | None
) -> TrainingSettings:
    """Add the inferred outcome, id, folds and bins to the settings that are saved."""
    resolved = loans.outcome.as_options() | {
        "id": loans.tape.roles.id,
        "folds": fold_count(split, requested),
        "bins": fitted_bins(scorecard.pipeline.classifier_) if scorecard else requested.bins,
    }
    return requested.model_copy(update=resolved)

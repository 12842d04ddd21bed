"""The main job, from top to bottom."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from obligor.base.errors import InputError, listing
from obligor.base.progress import notice, stage
from obligor.base.settings import TrainingSettings
from obligor.checks.audit import Audit, audit_loans
from obligor.checks.drift import drift_findings
from obligor.checks.impact import leak_impact
from obligor.lending.baseline import lender_score
from obligor.lending.fitting import fit_policy
from obligor.lending.review import check_lending, review_lending
from obligor.lending.scored import Scored
from obligor.lending.segments import segment_rules
from obligor.models.additive.form import LogOddsSum
from obligor.models.additive.points_table import fitted_bins
from obligor.models.chain import Chain
from obligor.models.pipeline import Rows
from obligor.scoring.model import Model
from obligor.scoring.profile import fit_profile
from obligor.stats.odds import expit
from obligor.stats.rates import weights_or_ones
from obligor.stats.splits import holdout
from obligor.tape.columns import find_column
from obligor.tape.loading import load_tape
from obligor.tape.loans import Loans, label_loans
from obligor.training.candidates import candidate_names, choose_champion
from obligor.training.contest import Contest, Finalist, hold_contest
from obligor.training.details import describe_scorecard, fit_details
from obligor.training.result import Training
from obligor.training.split import (
    LEAST_ON_TAPE,
    Split,
    comparison_folds,
    fold_count,
    require_both_outcomes,
    split_loans,
    stacked,
)
from obligor.training.testing import baseline_on_folds, judge


def train_model(source: Any, settings: TrainingSettings, own: Mapping[str, Any]) -> Training:
    """Audit the tape, compare models on its training loans, and test the champion once."""
    names = candidate_names(settings, own)
    loans, audit = _audited(source, settings)
    split = split_loans(loans, audit, settings)
    rows, folds = _rows(split.train, audit, split.groups), comparison_folds(split, settings)
    asked, settings = settings, _with_tape_facts(settings, loans, audit)
    contest = hold_contest(names, own, rows, folds, settings)
    name, choice = choose_champion(contest.comparison, settings.champion)

    with stage("Fitting the champion"):
        champion = contest.finalist(name, settings.anchor_rate)
        card = champion if name == "scorecard" else _scorecard(contest, settings)

    with stage("Testing it"):
        line, test_inputs = champion.calibration, split.test.inputs(audit.features)
        train = Scored(_at(split.train, line.positions), line.probability)
        test = Scored(split.test, expit(champion.predictor.log_odds(test_inputs)))
        lender, grade = lender_score(split.train), loans.tape.roles.lender_grade or ""
        held_out = judge(name, train, test, lender and (grade, lender(split.test)))
        model = _model(name, champion.predictor, train, held_out.metrics, audit, settings)
        lending = review_lending(
            model.predictor, model.policy, train, test, audit.protected, settings
        )
        audit = replace(audit, findings=[*audit.findings, *drift_findings(rows.X, test_inputs)])
        impact_fold = split.fold or holdout(
            loans.defaulted, settings.test_share, groups=audit.groups
        )
        impact = leak_impact(loans, audit, impact_fold, settings.seed, settings.jobs)

    if settings.refit:
        with stage("Fitting it again on all loans"):
            model, refitted = _refitted(model, contest, loans, audit, split, settings)
            card = refitted if name == "scorecard" else card
    if isinstance(model.predictor, Chain) and model.predictor.holds_rows:
        notice("A kernel SVM keeps training loans in its model file. Guard it as you do the tape.")

    return Training(
        model=model,
        settings=_resolved(asked, loans, split, card),
        loans=loans,
        audit=audit,
        split=split,
        comparison=contest.comparison,
        fold_baseline=lender
        and baseline_on_folds((grade, lender(split.train)), contest.runs[name], rows, folds),
        details=fit_details(contest.runs, champion.pipeline),
        choice=choice,
        calibration=line,
        test=held_out,
        lending=lending,
        scorecard=describe_scorecard(card.predictor, split.train)
        if card and isinstance(card.predictor, LogOddsSum)
        else None,
        leak_impact=impact,
        segments=_segments(rows, loans),
    )


def _audited(source: Any, settings: TrainingSettings) -> tuple[Loans, Audit]:
    with stage("Reading the tape"):
        loans = label_loans(load_tape(source, settings), settings)
    advice = "Give a tape with more loans whose outcome is known."
    require_both_outcomes(loans.defaulted, LEAST_ON_TAPE, "the loans that can be used", advice)
    check_lending(loans, settings)
    if settings.received is not None:
        settings = settings.model_copy(update={"drop": (*settings.drop, settings.received)})
    with stage("Auditing its columns"):
        audit = audit_loans(loans, settings, jobs=settings.jobs)
    if not audit.features:
        raise InputError(
            f"The audit left out every column: {listing(audit.excluded)}. "
            "See why with 'obligor audit', and --keep any that was known at the decision."
        )
    return loans, audit


def _rows(loans: Loans, audit: Audit, groups: Any) -> Rows:
    return Rows(loans.inputs(audit.features), loans.defaulted, loans.weights, groups)


def _at(loans: Loans, positions: Any) -> Loans:
    return loans if len(positions) == len(loans) else loans.take(positions)


def _with_tape_facts(settings: TrainingSettings, loans: Loans, audit: Audit) -> TrainingSettings:
    """Add what the tape and the audit know of the columns, in the tape's own spelling."""
    monotone = {
        find_column(column, audit.features, "--monotone"): trend
        for column, trend in settings.monotone.items()
    }
    text = tuple(column for column in loans.tape.roles.text if column in audit.features)
    facts = {"monotone": monotone, "text": text, "special_codes": audit.special_codes}
    return settings.model_copy(update=facts)


def _scorecard(contest: Contest, settings: TrainingSettings) -> Finalist | None:
    compared = "scorecard" in contest.comparison.table["model"]
    return contest.finalist("scorecard", settings.anchor_rate) if compared else None


def _model(
    name: str,
    predictor: LogOddsSum | Chain,
    train: Scored,
    metrics: dict[str, float],
    audit: Audit,
    settings: TrainingSettings,
) -> Model:
    """Put the predictor together with all that scoring needs around it."""
    tape, inputs = train.loans.tape, train.loans.inputs(predictor.columns)
    policy = fit_policy(train, predictor, inputs, settings)
    rules = tape.rules.select(predictor.columns)
    optional = [column for column in (tape.roles.id, *policy.optional_columns) if column]
    return Model(
        name=name,
        predictor=predictor,
        rules=rules,
        optional_rules=tape.rules.select(
            column for column in optional if column not in rules.columns
        ),
        id=tape.roles.id,
        outcome=train.loans.outcome,
        policy=policy,
        profile=fit_profile(inputs, train.probability, audit.special_codes, train.loans.weights),
        test=metrics,
        simulated=tape.simulated,
    )


def _refitted(
    tested: Model,
    contest: Contest,
    loans: Loans,
    audit: Audit,
    split: Split,
    settings: TrainingSettings,
) -> tuple[Model, Finalist]:
    """Fit the champion on the test loans too. Calibration, grades and cut-off stay as tested."""
    rows = _rows(loans, audit, audit.groups)
    if split.fold is None:
        sides = (split.train, split.test)
        inputs = stacked(*(side.inputs(audit.features) for side in sides))
        weights = np.concatenate([weights_or_ones(side.weights, len(side)) for side in sides])
        outcome = np.concatenate([side.defaulted for side in sides])
        rows = Rows(inputs, outcome, None if loans.weights is None else weights)
    finalist = contest.finalist(tested.name, settings.anchor_rate, rows)
    line = finalist.calibration
    train = Scored(_at(split.train, line.positions), line.probability)
    model = _model(tested.name, finalist.predictor, train, tested.test, audit, settings)
    return model.model_copy(update={"refitted": True}), finalist


def _segments(rows: Rows, loans: Loans) -> pl.DataFrame | None:
    if loans.outcome.moment != "hardship":
        return None
    text = tuple(column for column in loans.tape.roles.text if column in rows.X.columns)
    return segment_rules(rows.X, rows.y, rows.weights, text)


def _resolved(
    settings: TrainingSettings, loans: Loans, split: Split, card: Finalist | None
) -> TrainingSettings:
    """Fill in what the run worked out for itself."""
    roles = loans.tape.roles
    resolved = loans.outcome.as_options() | {
        "date": roles.date,
        "id": roles.id,
        "folds": fold_count(split, settings),
        "bins": fitted_bins(card.pipeline.classifier_) if card else settings.bins,
    }
    return settings.model_copy(update=resolved)

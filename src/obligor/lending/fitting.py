"""Fitting the lending rules that are saved with a model."""

import polars as pl

from obligor.base.settings import TrainingSettings
from obligor.lending.cutoff import choose_cutoff, cutoff_assumptions
from obligor.lending.grades import fit_grades, supplied_grades
from obligor.lending.phrases import fit_wording
from obligor.lending.policy import Policy
from obligor.lending.profit import assumed_losses, loan_money
from obligor.lending.scored import Scored
from obligor.loans.moments import MOMENTS
from obligor.losses.model import LossModel
from obligor.predictors.protocol import Predictor
from obligor.stats.odds import PointsScale


def fit_policy(
    train: Scored,
    predictor: Predictor,
    inputs: pl.DataFrame,
    settings: TrainingSettings,
    losses: LossModel | None = None,
) -> Policy:
    """Fit grades, cut-off and wording on training loans with out-of-fold probabilities.

    ``inputs`` are the model inputs of the training loans.
    """
    if settings.grades:
        grades = supplied_grades(settings.grades, train.probability, train.sample_weights)
    else:
        grades = fit_grades(train.independent(), settings.grade_count)
    losses = losses or assumed_losses(train.loans, settings)
    money = loan_money(train.loans, settings, losses)
    # A loan on a hardship plan is already lent, so its profit cannot choose a cut-off.
    decides = settings.sets_cutoff or not MOMENTS[train.loans.outcome.moment].mid_life
    return Policy(
        scale=PointsScale(
            base_points=settings.base_points, base_odds=settings.base_odds, pdo=settings.pdo
        ),
        grades=grades,
        cutoff=choose_cutoff(train, money, settings) if decides else None,
        cutoff_assumptions=cutoff_assumptions(money, settings) if decides else (),
        terms=train.loans.tape.terms,
        losses=losses,
        wording=fit_wording(predictor, inputs, train.loans, settings),
    )

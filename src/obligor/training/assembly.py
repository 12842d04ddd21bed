"""Putting a finalist together with all that scoring needs around it."""

from obligor.base.progress import notice
from obligor.base.settings import TrainingSettings
from obligor.lending.fitting import fit_policy
from obligor.lending.phrases import centred
from obligor.lending.scored import Scored
from obligor.loans.panel.book import PanelBook
from obligor.losses.model import LossModel
from obligor.predictors.chain import Chain
from obligor.reading.ages import model_inputs
from obligor.scoring.model import Model
from obligor.scoring.profile import fit_profile, reference_scores
from obligor.training.comparison import Finalist


def assemble_model(
    finalist: Finalist,
    train: Scored,
    losses: LossModel,
    test_metrics: dict[str, float],
    settings: TrainingSettings,
) -> Model:
    """Fit the policy and the profile on the ``train`` loans' out-of-fold probabilities."""
    tape, inputs = train.loans.tape, train.loans.inputs(finalist.predictor.columns)
    predictor = centred(finalist.predictor, inputs, train.sample_weights)
    constrained = settings.model_copy(update={"monotone": finalist.directions})
    policy = fit_policy(train, predictor, inputs, constrained, losses)
    scores = reference_scores(predictor, inputs, train.probability)
    codes = dict(settings.special_codes)
    for name, direction in finalist.directions.items():
        codes[name] = tuple(sorted({*codes.get(name, ()), *direction.never_codes}))
    means_never = {name for name, each in finalist.directions.items() if each.blank == "never"}
    rules = tape.rules.select(predictor.columns)
    term = tape.terms.columns.get("term") if train.loans.curves else None
    optional = filter(None, (tape.roles.id, term, *policy.optional_columns))
    if isinstance(predictor, Chain) and predictor.holds_rows:
        notice("A kernel SVM keeps training loans in its model file. Guard it as you do the tape.")
    return Model(
        name=finalist.name,
        predictor=predictor,
        rules=rules,
        optional_rules=tape.rules.select(name for name in optional if name not in rules.columns),
        id=tape.roles.id,
        outcome=train.loans.outcome,
        policy=policy,
        profile=fit_profile(
            inputs,
            scores,
            codes,
            train.loans.sample_weights,
            model_inputs(tape.table, tape.rules, predictor.columns),
            train.loans.dates,
            {name: count for name, count in finalist.blanks.items() if name not in means_never},
            tape.terms.columns.get("term"),
        ),
        test=test_metrics,
        directions=finalist.directions,
        related=tape.related.select(predictor.columns),
        simulated=tape.simulated,
        curves=train.loans.curves,
        panel=train.loans.panel_for(predictor.columns)
        if isinstance(train.loans, PanelBook)
        else None,
    )

"""Which models are compared, and which of them becomes the champion."""

from collections.abc import Collection, Mapping
from typing import Any

from obligor.base.errors import InputError, listing
from obligor.base.progress import notice
from obligor.base.settings import TrainingSettings
from obligor.evaluation.comparison import Comparison
from obligor.evaluation.tuning import Tuned
from obligor.features.directions import Monotone
from obligor.models.catalogue import (
    CATALOGUE,
    build_pipeline,
    find_entry,
    pipeline_around,
)
from obligor.models.pipeline import RiskPipeline

# Without --champion, the champion is a model whose log-odds are a sum of terms or trees. An
# interpretable one, simplest first, is preferred if its AUC is within the tolerance of the best.
INTERPRETABLE_MODELS = ("scorecard", "logistic")
ADDITIVE_MODELS = (*INTERPRETABLE_MODELS, "lightgbm", "blend")
AUC_TOLERANCE = 0.001


def candidate_names(settings: TrainingSettings, estimators: Mapping[str, Any]) -> list[str]:
    """List the catalogue's models to compare: those asked for, and one that can be saved."""
    if clashing := sorted(estimators.keys() & CATALOGUE.keys()):
        raise InputError(f"{clashing[0]!r} names one of obligor's models. Give yours another name.")
    names = [name.lower() for name in settings.models]
    if "all" in names:
        names = list(CATALOGUE)
    if settings.champion is not None and settings.champion not in estimators:
        names.append(settings.champion)
    elif settings.champion is None and not set(names) & set(ADDITIVE_MODELS):
        notice("Adding 'logistic' as the model to save. To save another, name it with --champion.")
        names.append("logistic")
    for name in (*names, *settings.parameters):
        find_entry(name)
    constrained = set(settings.monotone.values()) - {"free"}
    if constrained and settings.champion not in (None, *ADDITIVE_MODELS):
        raise InputError(
            f"{settings.champion!r} cannot be held to --monotone. "
            f"Choose a --champion from {listing(ADDITIVE_MODELS)}."
        )
    return list(dict.fromkeys(names))


def build_candidates(
    names: list[str],
    estimators: Mapping[str, Any],
    settings: TrainingSettings,
    directions: Monotone,
) -> tuple[dict[str, RiskPipeline], dict[str, str]]:
    """Return the pipelines, and why any of ``--models all`` could not be built."""
    pipelines, unavailable = {}, {}
    for name in names:
        try:
            pipelines[name] = _tuned(build_pipeline(name, settings, directions), name, settings)
        except InputError as error:
            if name in (*settings.models, settings.champion, *settings.parameters):
                raise
            unavailable[name] = str(error)
    pipelines |= {
        name: pipeline_around(estimator, settings) for name, estimator in estimators.items()
    }
    return pipelines, unavailable


def _tuned(pipeline: RiskPipeline, name: str, settings: TrainingSettings) -> RiskPipeline:
    fixed = settings.parameters.get(name, {})
    space = {
        key: values
        for key, values in CATALOGUE[name].space.items()
        if key not in fixed and key.removeprefix("model__") not in fixed
    }
    if settings.tune == "none" or not space:
        return pipeline
    return Tuned(
        pipeline.steps,
        space=space,
        method=settings.tune,
        budget=settings.tune_budget,
        random_state=settings.seed,
    )


def require_savable(errors: Mapping[str, str], fitted: Collection[str], asked: str | None) -> None:
    """Stop if every model that could have been saved has failed."""
    savable = [asked] if asked else ADDITIVE_MODELS
    if not any(name in fitted for name in savable):
        name = next(name for name in savable if name in errors)
        raise InputError(
            f"The model {name!r} could not be fitted. {errors[name].rstrip('.')}. "
            "Correct its settings, or choose other --models."
        )


def choose_champion(comparison: Comparison, asked: str | None) -> tuple[str, str]:
    """Return the champion's name, and why it was chosen."""
    if asked:
        return asked, "it was asked for"
    aucs = dict(comparison.table.select("model", "auc").iter_rows())
    eligible = [name for name in ADDITIVE_MODELS if name in aucs]
    best = max(eligible, key=aucs.__getitem__)
    close = [name for name in eligible if aucs[best] - aucs[name] <= AUC_TOLERANCE]
    champion = close[0] if close[0] in INTERPRETABLE_MODELS else best
    if champion != best:
        gap = aucs[best] - aucs[champion]
        return (
            champion,
            f"it is simpler than {best} and gives up only {gap:.4f} of AUC on the folds",
        )
    if aucs[best] < max(aucs.values()):
        return best, "it has the best AUC on the folds among the models with exact reasons and SQL"
    return best, "it has the best AUC on the folds"

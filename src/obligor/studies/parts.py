"""Pipelines and experiments that several recipes share."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from sklearn.preprocessing import FunctionTransformer

from obligor.base.dataset import Dataset
from obligor.base.settings.preparation import Resampling
from obligor.evaluation.tuning import Space, Tuned
from obligor.features.resampling import Resampler
from obligor.models.catalogue import model_steps
from obligor.models.entry import Steps
from obligor.models.pipeline import RiskPipeline
from obligor.stats.splits import out_of_time, start_of_latest
from obligor.studies.experiment import Experiment, Pipelines, Skipped, Step
from obligor.studies.mistakes import ended_early
from obligor.studies.setup import Cohort, Setup, has_enough

# Each is a classifier, or the steps that end in one.
Models = Mapping[str, Any]

LATEST_SHARE = 0.25
NO_DATE = "The tape has no decision date. Name one with --date."
NO_GRADE = "The tape has no lender's grade. Name it with --lender-view."
PLAIN_MODELS = ("logistic", "lightgbm")

Item = TypeVar("Item")


def behind(first: Steps, models: Models, kind: type[RiskPipeline] = RiskPipeline) -> Pipelines:
    """Put each model behind the same first steps."""
    # The runner shares a network between models only if they begin alike.
    first = first or [("as-given", FunctionTransformer())]
    return {name: kind([*first, *as_steps(model)]) for name, model in models.items()}


def as_steps(model: Any) -> Steps:
    return model if isinstance(model, list) else [("model", model)]


def only(models: Mapping[str, Item], names: Iterable[str]) -> dict[str, Item]:
    """Keep some of the models."""
    return {name: models[name] for name in names}


def resampling(method: Resampling, setup: Setup) -> Steps:
    """Return the step that balances the training rows, or none for ``"none"``."""
    return [] if method == "none" else [("resample", Resampler(method, setup.seed))]


def with_grid_search(
    pipelines: Pipelines,
    spaces: Mapping[str, Space],
    setup: Setup,
    *,
    folds: int,
    kind: type[Tuned] = Tuned,
) -> Pipelines:
    """Let each pipeline choose from its grid on inner folds. Quick effort tries two settings."""
    folds, budget = setup.by_effort((folds, None), (2, 2))
    return {
        name: kind(
            pipeline.steps, space=spaces[name], budget=budget, folds=folds, random_state=setup.seed
        )
        for name, pipeline in pipelines.items()
    }


def baselines(setup: Setup) -> Pipelines:
    """Return the catalogue's logistic regression and LightGBM, on the columns as they are."""
    return {
        name: RiskPipeline(model_steps(name, setup.settings.effort, setup.seed))
        for name in PLAIN_MODELS
    }


def out_of_time_test(
    setup: Setup, about: str, pipelines: Pipelines, rows: Dataset | None = None
) -> Step:
    """Describe the condition ``out-of-time``: the latest quarter of the loans is the test."""
    dates, rows = setup.sound.loans.dates, rows or setup.sound.rows()
    if dates is None:
        return Skipped("out-of-time", NO_DATE)
    fold = out_of_time(dates, start_of_latest(dates, LATEST_SHARE), groups=rows.groups)
    if not all(has_enough(rows.outcomes[part]) for part in fold):
        return Skipped("out-of-time", "The earlier or the later loans hold too few defaults.")
    return Experiment(about, rows, [fold], {"out-of-time": pipelines})


def lender_grade_baseline(setup: Setup, folds: int) -> Step:
    """Describe the baseline that every model should beat: the lender's own grade."""
    grade = setup.tape.roles.lender_grade
    if grade is None:
        return Skipped("lender-grade", NO_GRADE)
    rows = setup.sound.rows([grade])
    about = f"The lender's own {grade}, and nothing else."
    model = only(baselines(setup), ["logistic"])
    return Experiment(about, rows, setup.folds(rows, folds), {"lender-grade": model})


def with_leaks(
    setup: Setup, cohort: Cohort, about: str, pipelines: Pipelines, folds: int, **how: Any
) -> Step:
    """Describe ``post-origination-columns``: the leaks that the audit found are inputs too."""
    condition = "post-origination-columns"
    if not cohort.audit.leaks:
        return Skipped(condition, "The audit found no column that was written after the decision.")
    rows = cohort.rows([*cohort.columns, *cohort.audit.leaks])
    return Experiment(about, rows, setup.folds(rows, folds), {condition: pipelines}, **how)


def closed_loans_only(setup: Setup, pipelines: Pipelines, folds: int) -> Step:
    """Describe the flaw ``closed-loans-only``: open loans are dropped from young vintages."""
    cohort = ended_early(setup)
    if cohort is None:
        reason = "It needs a tape that still holds its open loans, or says when each loan ended."
        return Skipped("closed-loans-only", reason)
    rows = cohort.rows()
    about = "Only the loans that had ended by the extract, or by a year after the last was made."
    return Experiment(about, rows, setup.folds(rows, folds), {"closed-loans-only": pipelines})

"""The image study: eight models by three conditions, on five folds."""

from collections.abc import Iterator
from functools import partial

from obligor.loans import lendingclub
from obligor.studies.experiment import Experiment, Pipelines, Skipped, Step
from obligor.studies.image_hybrid.exhibits import exhibits
from obligor.studies.image_hybrid.folding import literal_image
from obligor.studies.image_hybrid.models import CONDITIONS, HYBRIDS, TABULAR, models, preparation
from obligor.studies.image_hybrid.paper import NAMED_LEAKS, PAPER, QUESTIONS
from obligor.studies.mistakes import before_split, seen_in_training
from obligor.studies.paper import REFERENCE
from obligor.studies.parts import (
    NO_GRADE,
    Models,
    baselines,
    behind,
    closed_loans_only,
    lender_grade_baseline,
    only,
    out_of_time_test,
    resampling,
    with_leaks,
)
from obligor.studies.setup import Setup
from obligor.studies.study import Study

FOLDS = 5
FLAW_LOANS, QUICK_FLAW_LOANS, FLAW_FOLDS = 10_000, 1_000, 3
FLAW_MODELS = ("mlp", "forest", "cnn-image", "cnn-image+forest")


def by_condition(setup: Setup, some: Models) -> dict[str, Pipelines]:
    """Prepare, then balance the training rows in each of the paper's three ways."""
    return {
        condition: behind([*preparation(setup), *resampling(method, setup)], some)
        for condition, method in CONDITIONS.items()
    }


def published(setup: Setup) -> Iterator[Step]:
    rows, eight = setup.closed.rows(), models(setup)
    conditions = by_condition(setup, eight)
    as_published = partial(Experiment, correct_prior=False)
    about = "As the paper describes it: preparation and resampling inside each fold."
    yield as_published(about, rows, setup.folds(rows, FOLDS), conditions)

    for name in ("smote", "undersampled"):
        balanced = before_split([*preparation(setup), *resampling(CONDITIONS[name], setup)], rows)
        yield as_published(
            "Inferred from its confusion matrices: all rows are balanced, and then split.",
            balanced,
            setup.folds(balanced, FOLDS),
            {f"{name}-before-split": behind([], eight)},
        )

    about = "Inferred from its scores: columns written after origination are among the inputs."
    yield with_leaks(setup, setup.closed, about, conditions["original"], FOLDS, correct_prior=False)


def sound(setup: Setup) -> Iterator[Step]:
    rows, eight, plain = setup.sound.rows(), models(setup), baselines(setup)
    folds, conditions = setup.folds(rows, FOLDS), by_condition(setup, eight)
    conditions["original"] |= plain
    yield Experiment("Resampling touches the training rows only.", rows, folds, conditions)

    untrained = behind(preparation(setup), only(models(setup, trained=False), HYBRIDS))
    about = "The hybrids' classifiers on the features of a network that was never trained."
    yield Experiment(about, rows, folds, {"untrained-network": untrained})

    about = "Trained on the earlier loans, and tested on the latest quarter of them."
    yield out_of_time_test(setup, about, conditions["original"])
    yield lender_grade_baseline(setup, FOLDS)
    tabular = behind(preparation(setup), only(eight, TABULAR)) | plain
    yield _without_lender_view(setup, "without-lender-view", tabular, FOLDS)


def flaws(setup: Setup) -> Iterator[Step]:
    setup = setup.sample(setup.by_effort(FLAW_LOANS, QUICK_FLAW_LOANS))
    cohort, few = setup.sound, only(models(setup), FLAW_MODELS)
    rows, conditions = cohort.rows(), by_condition(setup, few)
    folds, reference = setup.folds(rows, FLAW_FOLDS), conditions.pop("original")
    references = {REFERENCE: reference} | {
        f"no-flaw-{name}": its for name, its in conditions.items()
    }
    yield Experiment("The sample that flaws are measured against.", rows, folds, references)

    leaks = cohort.audit.leaks
    unnamed = [name for name in leaks if name not in lendingclub.holding(NAMED_LEAKS, leaks)]
    about = "Leaked columns are added."
    yield with_leaks(setup, cohort, about, reference, FLAW_FOLDS)
    if setup.tape.roles.profile and unnamed:
        more = cohort.rows([*cohort.columns, *unnamed])
        yield Experiment(about, more, folds, {"unnamed-leaks": reference})
    else:
        yield Skipped("unnamed-leaks", "It needs LendingClub's post-origination columns.")

    about = "The test rows are also training rows."
    yield Experiment(about, rows, seen_in_training(folds), {"scored-on-training-rows": reference})
    about = "Early stopping watches the test rows."
    stopping = only(reference, ("mlp", "cnn-image", "cnn-image+forest"))
    yield Experiment(about, rows, folds, {"stopped-on-test": stopping}, stop_on_test=True)

    about = "A step is fitted on all rows, ahead of the split."
    ranked = before_split(preparation(setup), rows)
    yield Experiment(about, ranked, folds, {"ranked-before-split": behind([], few)})
    for name in conditions:
        balanced = before_split(resampling(CONDITIONS[name], setup), ranked)
        flawed = {f"{name}-before-split": behind([], few)}
        yield Experiment(about, balanced, setup.folds(balanced, FLAW_FOLDS), flawed)

    yield closed_loans_only(setup, only(reference, ["forest"]), FLAW_FOLDS)
    yield literal_image(setup)
    if setup.tape.roles.lender_view:
        forest = only(reference, ["forest"])
        yield _without_lender_view(setup, "no-flaw-without-lender-view", forest, FLAW_FOLDS)
        yield Experiment("The lender's view is used.", rows, folds, {"lender-view": forest})
    else:
        yield Skipped("lender-view", NO_GRADE)


def _without_lender_view(setup: Setup, condition: str, pipelines: Pipelines, folds: int) -> Step:
    columns = setup.sound.columns
    others = [name for name in columns if name not in setup.tape.roles.lender_view]
    if not 0 < len(others) < len(columns):
        return Skipped(condition, "It needs the lender's own view beside other columns.")
    rows = setup.sound.rows(others)
    about = "Without the lender's own view: its grade, rate, instalment and funded amounts."
    return Experiment(about, rows, setup.folds(rows, folds), {condition: pipelines})


STUDY = Study(
    "image-hybrid", PAPER, published, sound, flaws, exhibits, quick_loans=2_000, questions=QUESTIONS
)

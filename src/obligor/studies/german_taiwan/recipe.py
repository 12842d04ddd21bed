"""The German and Taiwan study: five models, three permutations, with and without SMOTE."""

from collections.abc import Iterator
from functools import partial

from obligor.features.selection import ImportanceSelection, PrincipalComponents
from obligor.models.entry import Steps
from obligor.models.neural.networks import LstmNetwork
from obligor.studies.experiment import (
    Experiment,
    Pipelines,
    Skipped,
    Step,
    record_fit_and_importance,
)
from obligor.studies.german_taiwan.exhibits import exhibits
from obligor.studies.german_taiwan.models import (
    MONTHS,
    PREPARATION,
    SPACES,
    default_models,
    monthly_columns,
    sequence_models,
    tuned_models,
)
from obligor.studies.german_taiwan.paper import GERMAN, PAPER, QUESTIONS, TAIWAN
from obligor.studies.mistakes import HardLabels, before_split, seen_in_training
from obligor.studies.paper import REFERENCE
from obligor.studies.parts import Models, baselines, behind, only, resampling, with_grid_search
from obligor.studies.setup import Setup
from obligor.studies.study import Study

TEST_SHARE, FOLDS, INNER_FOLDS, TOP_PREDICTORS, SPLITS = 0.3, 5, 5, 10, 10
# The paper tunes only on its small data set. Other tapes are tuned on a sample of that size.
SMALL = GERMAN.loans
ABOUT_PCA = "Its reported tuned values: on all columns, and after the PCA that it announces."
ON_TAIWAN = Skipped("tuned, reduced, pca", "The paper runs only the default settings on Taiwan.")


def with_and_without_smote(
    setup: Setup, name: str, first: Steps, models: Models
) -> dict[str, Pipelines]:
    """Return a condition, and the same with SMOTE."""
    with_smote = "smote" if name == "original" else f"{name}-smote"
    balancing = [*first, *resampling("smote", setup)]
    return {name: behind(first, models), with_smote: behind(balancing, models)}


def reduction(setup: Setup) -> Steps:
    return [*PREPARATION, ("select", ImportanceSelection(TOP_PREDICTORS, random_state=setup.seed))]


def searches(setup: Setup, models: Models) -> Iterator[dict[str, Pipelines]]:
    """Yield the second and third permutations: a grid search on all columns, then on the best."""
    for name, first in (("tuned", PREPARATION), ("reduced", reduction(setup))):
        for condition, pipelines in with_and_without_smote(setup, name, first, models).items():
            yield {condition: with_grid_search(pipelines, SPACES, setup, folds=INNER_FOLDS)}


def with_and_without_pca(setup: Setup, models: Models) -> dict[str, Pipelines]:
    """Return the PCA step that the paper announces, and the same models on all columns."""
    components = [*PREPARATION, ("pca", PrincipalComponents(TOP_PREDICTORS))]
    on_columns = {"reported-values": behind(PREPARATION, models)}
    return on_columns | with_and_without_smote(setup, "pca", components, models)


def sequence_networks(setup: Setup) -> dict[str, Pipelines]:
    balancing = [*PREPARATION, *resampling("smote", setup)]
    return {"sequence-networks": behind(balancing, sequence_models(setup))}


def published(setup: Setup) -> Iterator[Step]:
    as_published = partial(Experiment, correct_prior=False)
    rows = setup.closed.rows()
    split, defaults = setup.splits(rows, TEST_SHARE), default_models(setup, exact=True)
    about = "Permutation 1: default settings, on one 70:30 split."
    for condition, pipelines in with_and_without_smote(
        setup, "original", PREPARATION, defaults
    ).items():
        yield as_published(
            about, rows, split, {condition: pipelines}, observe=record_fit_and_importance
        )
    if setup.paper_data is TAIWAN:
        yield ON_TAIWAN
        return

    rows, reported = setup.sample(SMALL).closed.rows(), tuned_models(setup, exact=True)
    split = setup.splits(rows, TEST_SHARE)
    about = "Permutations 2 and 3: a grid search on the training rows, as the paper describes."
    for search in searches(setup, reported):
        yield as_published(about, rows, split, search, observe=record_fit_and_importance)
    yield as_published(ABOUT_PCA, rows, split, with_and_without_pca(setup, reported))
    yield as_published(
        "The LSTM and the 1-D CNN, with SMOTE.", rows, split, sequence_networks(setup)
    )

    about = "Inferred from its scores: its tuned values are fitted on all rows, test rows included."
    tuned = with_and_without_smote(setup, "tuned", PREPARATION, reported)
    seen = {f"{condition}-on-seen-rows": pipelines for condition, pipelines in tuned.items()}
    for pipelines in seen.values():
        pipelines["mlp"] = HardLabels(pipelines["mlp"].steps)
    yield as_published(
        f"{about} The network gives 0/1 decisions.", rows, seen_in_training(split), seen
    )


def sound(setup: Setup) -> Iterator[Step]:
    rows = setup.sound.rows()
    folds = setup.folds(rows, FOLDS, repeats=3 if len(rows) <= 5 * SMALL else 1)
    defaults = with_and_without_smote(setup, "original", PREPARATION, default_models(setup))
    defaults["original"] = baselines(setup) | defaults["original"]
    yield Experiment("Default settings, cross-validated.", rows, folds, defaults)
    about = "The same SVM, with its probabilities left as SMOTE made them, as in the paper."
    uncorrected = {"smote-uncorrected": only(defaults["smote"], ["svm-rbf"])}
    yield Experiment(about, rows, folds, uncorrected, correct_prior=False)

    if months := monthly_columns(setup.sound.columns):
        lstm = LstmNetwork(steps=MONTHS, epochs=setup.by_effort(50, 5), random_state=setup.seed)
        pipelines = behind(PREPARATION, {"lstm": lstm}) | baselines(setup)
        about = "Only the six monthly records, which the LSTM reads oldest first."
        yield Experiment(about, setup.sound.rows(months), folds, {"monthly-sequence": pipelines})
    if setup.paper_data is TAIWAN:
        yield ON_TAIWAN
        return

    rows = setup.sample(SMALL).sound.rows()
    about = "Nested cross-validation: each fold runs its own search, and its own selection."
    for search in searches(setup, tuned_models(setup)):
        yield Experiment(about, rows, setup.folds(rows, FOLDS), search)
    pca = with_and_without_pca(setup, tuned_models(setup))
    yield Experiment(ABOUT_PCA, rows, setup.folds(rows, FOLDS), pca)
    folds = setup.folds(rows, FOLDS, repeats=3)
    yield Experiment("The LSTM and the 1-D CNN, with SMOTE.", rows, folds, sequence_networks(setup))


def flaws(setup: Setup) -> Iterator[Step]:
    rows, reported = setup.sample(SMALL).sound.rows(), tuned_models(setup)
    folds, smote = setup.folds(rows, FOLDS), resampling("smote", setup)
    reference = with_and_without_smote(setup, REFERENCE, PREPARATION, reported)
    reference["no-flaw-reduced"] = behind(reduction(setup), reported)
    yield Experiment("The paper's tuned values, to measure flaws against.", rows, folds, reference)

    about = "The test rows are also training rows."
    seen = {"scored-on-training-rows": reference[REFERENCE]}
    yield Experiment(about, rows, seen_in_training(folds), seen)
    decided = {"auc-from-labels": behind(PREPARATION, only(reported, ["mlp"]), HardLabels)}
    yield Experiment("The AUC is of 0/1 decisions.", rows, folds, decided)

    about = "A step is fitted on all rows, ahead of the split."
    selected = before_split(reduction(setup), rows)
    yield Experiment(about, selected, folds, {"selected-before-split": behind([], reported)})
    balanced = before_split([*PREPARATION, *smote], rows)
    flawed = {"smote-before-split": behind([], reported)}
    yield Experiment(about, balanced, setup.folds(balanced, FOLDS), flawed)

    for name, share in (("one-small-split", TEST_SHARE), ("different-test-sets", 0.2)):
        splits = setup.splits(rows, share, setup.by_effort(SPLITS, 3))
        yield Experiment(
            "One hold-out, drawn again and again.", rows, splits, {name: reference[REFERENCE]}
        )


STUDY = Study("german-taiwan", PAPER, published, sound, flaws, exhibits, questions=QUESTIONS)

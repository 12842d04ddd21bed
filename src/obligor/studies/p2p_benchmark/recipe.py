"""The peer-to-peer benchmark: eight classifiers on ten folds."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from obligor.evaluation.tuning import Space
from obligor.features.preparing import Preparer
from obligor.models.additive.boosting import LightGBMClassifier
from obligor.models.additive.entries import PLAIN_LIGHTGBM, PLAIN_LOGISTIC
from obligor.models.additive.logistic import LogisticClassifier
from obligor.models.discriminant import LinearDiscriminant
from obligor.models.entry import Steps
from obligor.models.neural.networks import DenseNetwork, GridNetwork
from obligor.studies.experiment import Experiment, Pipelines, Skipped, Step
from obligor.studies.mistakes import before_split
from obligor.studies.p2p_benchmark.exhibits import exhibits
from obligor.studies.p2p_benchmark.paper import PAPER, QUESTIONS
from obligor.studies.paper import REFERENCE
from obligor.studies.parts import (
    NO_DATE,
    Models,
    behind,
    closed_loans_only,
    lender_grade_baseline,
    only,
    out_of_time_test,
    resampling,
    with_grid_search,
)
from obligor.studies.setup import Setup
from obligor.studies.study import Study

FOLDS = 10
FLAW_LOANS, FLAW_FOLDS = 20_000, 5
FLAW_MODELS = ("lightgbm", "logistic", "forest")

PREPARATION: Steps = [
    ("prepare", Preparer(impute="mean", blank_indicators=False, scale="min-max", most_missing=0.5))
]
# Every model gets the same budget: four settings, the first of which is the untuned one.
SPACES: dict[str, Space] = {
    "lightgbm": {"model__num_leaves": (31, 4), "model__colsample_bytree": (1.0, 0.3)},
    "cnn-grid": {"model__l2": (0.0, 0.001), "model__dense_dropout": (0.0, 0.5)},
    "logistic": {"model__C": (1.0, 0.03, 0.2, 5.0)},
    "lda": {"model__shrinkage": (0.0, 0.05, 0.2, 0.5)},
    "mlp": {"model__l2": (0.0, 0.001), "model__learning_rate": (0.001, 0.003)},
    "naive-bayes": {"model__var_smoothing": (1e-9, 0.01, 0.1, 1.0)},
    "forest": {"model__min_samples_leaf": (1, 5, 20, 50)},
    "tree": {"model__max_depth": (6, 4), "model__min_samples_leaf": (20, 100)},
}


def models(setup: Setup) -> Models:
    seed, trees = setup.seed, setup.by_effort(100, 20)
    booster = LightGBMClassifier(**PLAIN_LIGHTGBM, random_state=seed)
    training: dict[str, Any] = {
        "batch_size": 128,
        "epochs": setup.by_effort(50, 5),
        "random_state": seed,
    }
    return {
        "lightgbm": booster.set_params(n_estimators=trees),
        "cnn-grid": GridNetwork(**training),
        "logistic": LogisticClassifier(**PLAIN_LOGISTIC),
        "lda": LinearDiscriminant(),
        "mlp": DenseNetwork(softmax=True, **training),
        "naive-bayes": GaussianNB(),
        "forest": RandomForestClassifier(trees, random_state=seed),
        "tree": DecisionTreeClassifier(max_depth=6, min_samples_leaf=20, random_state=seed),
    }


def undersampled(setup: Setup) -> Pipelines:
    """Return the eight models, each balancing its own training rows."""
    return behind([*PREPARATION, *resampling("undersample", setup)], models(setup))


def published(setup: Setup) -> Iterator[Step]:
    rows, eight = setup.closed.rows(), models(setup)
    balanced = before_split([*PREPARATION, *resampling("undersample", setup)], rows)
    about, paper = "The paper's run: all loans are prepared and balanced.", behind([], eight)
    yield Experiment(about, balanced, setup.folds(balanced, FOLDS), {"undersampled": paper})
    about, natural = "For reference: no undersampling.", behind(PREPARATION, eight)
    yield Experiment(about, rows, setup.folds(rows, FOLDS), {"original": natural})


def sound(setup: Setup) -> Iterator[Step]:
    rows, balancing = setup.sound.rows(), undersampled(setup)
    on_folds = partial(Experiment, rows=rows, folds=setup.folds(rows, FOLDS))
    natural = behind(PREPARATION, models(setup))
    yield on_folds("Trained at the natural default rate.", conditions={"original": natural})
    yield on_folds("Only the training rows are balanced.", conditions={"undersampled": balancing})
    about = "Undersampled, and each model chooses among four settings on inner folds."
    yield on_folds(about, conditions={"tuned": with_grid_search(balancing, SPACES, setup, folds=2)})
    about = "Undersampled, trained on the earlier loans, and tested on the latest quarter of them."
    yield out_of_time_test(setup, about, balancing)
    yield lender_grade_baseline(setup, FOLDS)


def flaws(setup: Setup) -> Iterator[Step]:
    rows, balancing = setup.sound.rows(), undersampled(setup)
    folds, reference = setup.folds(rows, FOLDS), only(balancing, FLAW_MODELS)
    # These two are the sound protocol's own fits, so they cost nothing.
    yield Experiment("Our settings, with no search.", rows, folds, {"weak-settings": balancing})
    if setup.sound.loans.dates is None:
        yield Skipped("random-folds", NO_DATE)
    else:
        yield Experiment("Random folds.", rows, folds, {"random-folds": reference})

    setup = setup.sample(FLAW_LOANS)
    rows, few = setup.sound.rows(), only(models(setup), FLAW_MODELS)
    folds = setup.folds(rows, FLAW_FOLDS)
    yield Experiment(
        "The sample that flaws are measured against.", rows, folds, {REFERENCE: reference}
    )
    about = "The same, flagging the loans that the paper's threshold would."
    yield Experiment(about, rows, folds, {"no-flaw-uncorrected": reference}, correct_prior=False)

    balanced = before_split(resampling("undersample", setup), rows)
    flawed = {"balanced-test-folds": behind(PREPARATION, few)}
    yield Experiment("All rows are balanced.", balanced, setup.folds(balanced, FLAW_FOLDS), flawed)
    flawed = {"prepared-before-split": behind(resampling("undersample", setup), few)}
    yield Experiment("All rows are prepared.", before_split(PREPARATION, rows), folds, flawed)
    yield closed_loans_only(setup, reference, FLAW_FOLDS)


STUDY = Study("p2p-benchmark", PAPER, published, sound, flaws, exhibits, questions=QUESTIONS)

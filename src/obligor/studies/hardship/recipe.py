"""The hardship study: screened predictors, job titles, an SVM and four rivals."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from obligor.features.ngrams import NGrams
from obligor.features.preparing import Preparer
from obligor.features.screening import Screening
from obligor.models.additive.entries import PLAIN_LOGISTIC
from obligor.models.additive.logistic import LogisticClassifier
from obligor.models.bayes_point import BayesPointMachine
from obligor.models.entry import Steps
from obligor.models.neural.networks import DenseNetwork
from obligor.models.svm import SupportVectorMachine
from obligor.studies.experiment import Experiment, Pipelines, Skipped, Step
from obligor.studies.hardship import plans
from obligor.studies.hardship.counts import TERM_LEVEL
from obligor.studies.hardship.exhibits import exhibits
from obligor.studies.hardship.paper import PAPER, SVM
from obligor.studies.hardship.plans import predictors, title_column, with_titles
from obligor.studies.mistakes import before_split
from obligor.studies.paper import REFERENCE
from obligor.studies.parts import (
    Models,
    baselines,
    behind,
    on_later_loans,
    only,
)
from obligor.studies.setup import Setup, has_enough
from obligor.studies.study import Study
from obligor.tape import lendingclub

TEST_SHARE, FOLDS = 0.5, 5
SCREEN: Steps = [("screen", Screening())]
PREPARE: Steps = [("prepare", Preparer(blank_indicators=False, scale="standard"))]
NO_TITLES = "The tape has no job titles. Name their column with --text."
NO_PLANS = "It needs LendingClub's hardship plans."


def models(setup: Setup) -> Models:
    seed, folds = setup.seed, setup.either(5, 2)
    return {
        SVM: SupportVectorMachine("linear", folds=folds, random_state=seed),
        "svm-sigmoid": SupportVectorMachine(
            "sigmoid", gamma="auto", folds=folds, random_state=seed
        ),
        "bayes-point": BayesPointMachine(),
        "tree": DecisionTreeClassifier(max_depth=6, min_samples_leaf=10, random_state=seed),
        "logistic": LogisticClassifier(**PLAIN_LOGISTIC),
        "mlp": DenseNetwork(
            widths=(100,), dropout=0, epochs=setup.either(50, 8), random_state=seed
        ),
    }


def svm_behind(steps: Steps, setup: Setup) -> Pipelines:
    return behind(steps, only(models(setup), [SVM]))


def papers_terms(title: str) -> Steps:
    return [("terms", NGrams(title, significant="even", level=TERM_LEVEL))]


def with_words(title: str) -> Steps:
    """Screen and prepare the predictors, and add the title's significant words."""
    preparer = Preparer(blank_indicators=False, scale="standard", text=(title,))
    return [("screen", Screening(text=(title,))), ("prepare", preparer)]


def published(setup: Setup) -> Iterator[Step]:
    cohort, six = setup.closed, behind(PREPARE, models(setup))
    rows = before_split(SCREEN, predictors(setup, cohort, later=True))
    split = setup.splits(rows, TEST_SHARE)
    about = "Columns are screened on all finished loans, which are then split in half."
    yield Experiment(about, rows, split, {"original": six})
    for tenths in setup.either((1, 2, 3, 4, 6, 7, 8, 9), (2, 8)):
        ratio = {f"train-{tenths}0-percent": only(six, [SVM])}
        yield Experiment(
            "The SVM at another ratio.", rows, setup.splits(rows, 1 - tenths / 10), ratio
        )

    older = rows.take(plans.older_plans(cohort))
    if plans.has_plans(setup) and has_enough(older.y):
        about = "The same, without the plans of the last twelve months."
        yield Experiment(about, older, setup.splits(older, TEST_SHARE), {"older-plans": six})

    if (title := title_column(setup)) is None:
        yield Skipped("titles", NO_TITLES)
        return
    titles = cohort.rows([title])
    for n in (1, 2, 3, 4):
        grams = {f"titles-{n}-grams": svm_behind([("terms", NGrams(title, n=n))], setup)}
        yield Experiment("Job titles alone, as a bag of words.", titles, split, grams)

    terms, svm = before_split(papers_terms(title), titles), svm_behind([], setup)
    about = "Only the words that pass the paper's test on all loans."
    yield Experiment(about, terms, split, {"significant-terms": svm})
    having = terms.take(np.flatnonzero(terms.X.sum(axis=1)))
    if has_enough(having.y):
        about = "The other reading: only the loans whose title has such a word."
        yield Experiment(
            about, having, setup.splits(having, TEST_SHARE), {"loans-with-a-term": svm}
        )
    both = replace(terms, X=np.hstack([before_split(PREPARE, rows).X, terms.X.toarray()]))
    about = "Inferred from its AUC: those words together with the other predictors."
    yield Experiment(about, both, split, {"terms-and-predictors": svm})


def sound(setup: Setup) -> Iterator[Step]:
    cohort = setup.sound
    rows = predictors(setup, cohort)
    folds = setup.folds(rows, FOLDS, repeats=2)
    seven = baselines(setup) | behind([*SCREEN, *PREPARE], models(setup))
    about = "What is known when the plan starts, screened inside each fold."
    yield Experiment(about, rows, folds, {"original": seven})
    about = "Trained on the earlier plans or loans, and tested on the latest quarter of them."
    yield on_later_loans(setup, about, seven, rows)

    few = only(seven, [SVM, "logistic", "lightgbm"])
    at_origination = predictors(setup, cohort, without=lendingclub.POST_ORIGINATION)
    if at_origination.X.width < rows.X.width:
        about = "Without the plan's fields, as a model for applicants would have to be."
        yield Experiment(about, at_origination, folds, {"origination-only": few})

    if (title := title_column(setup)) is None:
        yield Skipped("titles", NO_TITLES)
        return
    steps = {
        "titles-1-grams": NGrams(title),
        "titles-2-grams": NGrams(title, n=2),
        "significant-terms": NGrams(title, significant="base-rate", least_loans=10),
    }
    alone = {name: svm_behind([("terms", step)], setup) for name, step in steps.items()}
    about = "Job titles alone. Words are tested inside each fold, against the base rate."
    yield Experiment(about, cohort.rows([title]), folds, alone)
    both = {"terms-and-predictors": svm_behind(with_words(title), setup)}
    about = "The predictors, and the title's significant words."
    yield Experiment(about, with_titles(rows, cohort, title), folds, both)


def flaws(setup: Setup) -> Iterator[Step]:
    cohort, few = setup.sound, only(models(setup), [SVM, "logistic"])
    rows, mended = predictors(setup, cohort), behind([*SCREEN, *PREPARE], few)
    folds = setup.folds(rows, FOLDS, repeats=2)
    yield Experiment("The run that flaws are measured against.", rows, folds, {REFERENCE: mended})
    flawed = {"screened-before-split": behind(PREPARE, few)}
    yield Experiment("All rows screen the columns.", before_split(SCREEN, rows), folds, flawed)

    later, closed = predictors(setup, cohort, later=True), predictors(setup, setup.closed)
    if later.X.width > rows.X.width:
        yield Experiment(
            "Length and deferral are added.", later, folds, {"later-plan-fields": mended}
        )
    else:
        yield Skipped("later-plan-fields", NO_PLANS)
    if setup.closed.loans.outcome.biased and not setup.bias:
        about, flawed = "Only the finished loans.", {"closed-loans-only": mended}
        yield Experiment(about, closed, setup.folds(closed, FOLDS, repeats=2), flawed)
    else:
        yield Skipped("closed-loans-only", "It needs a tape that still holds its open loans.")

    if (title := title_column(setup)) is None:
        for name in ("even-null", "terms-before-split", "predictors-among-titles"):
            yield Skipped(name, NO_TITLES)
        return
    titles, flawed = cohort.rows([title]), {"even-null": svm_behind(papers_terms(title), setup)}
    yield Experiment("Words are tested against 50:50.", titles, folds, flawed)
    flawed = {"predictors-among-titles": svm_behind(with_words(title), setup)}
    yield Experiment("The predictors are added.", with_titles(rows, cohort, title), folds, flawed)

    shuffled = replace(
        titles, X=titles.X[np.random.default_rng(setup.seed).permutation(len(rows.y))]
    )
    about, chosen = "Titles are shuffled among the loans.", papers_terms(title)
    yield Experiment(about, shuffled, folds, {"no-flaw-shuffled": svm_behind(chosen, setup)})
    yield Experiment(
        about, before_split(chosen, shuffled), folds, {"terms-before-split": svm_behind([], setup)}
    )


STUDY = Study("hardship", PAPER, published, sound, flaws, exhibits, plans.read_plans)

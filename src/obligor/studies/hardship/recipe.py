"""The hardship study: screened predictors, job titles, an SVM and four rivals."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from obligor.loans import lendingclub
from obligor.studies.experiment import Experiment, Skipped, Step
from obligor.studies.hardship import plans
from obligor.studies.hardship.exhibits import exhibits
from obligor.studies.hardship.models import (
    PREPARE,
    SCREEN,
    bag_of_words,
    models,
    papers_terms,
    sound_terms,
    title_svm,
    with_words,
)
from obligor.studies.hardship.paper import LINEAR_SVM, PAPER, QUESTIONS, SVM
from obligor.studies.hardship.plans import predictors, title_column, with_titles
from obligor.studies.mistakes import before_split
from obligor.studies.paper import REFERENCE
from obligor.studies.parts import baselines, behind, only, out_of_time_test
from obligor.studies.setup import Setup, has_enough
from obligor.studies.study import Study

TEST_SHARE, FOLDS = 0.5, 5
NO_TITLES = "The tape has no job titles. Name their column with --text."
NO_PLANS = "It needs LendingClub's hardship plans."


def published(setup: Setup) -> Iterator[Step]:
    cohort, six = setup.closed, behind(PREPARE, models(setup))
    rows = before_split(SCREEN, predictors(setup, cohort, later=True))
    split = setup.splits(rows, TEST_SHARE)
    about = "Columns are screened on all finished loans, which are then split in half."
    yield Experiment(about, rows, split, {"original": six})
    for tenths in setup.by_effort((1, 2, 3, 4, 6, 7, 8, 9), (2, 8)):
        ratio = {f"train-{tenths}0-percent": only(six, [SVM])}
        yield Experiment(
            "The SVM at another ratio.", rows, setup.splits(rows, 1 - tenths / 10), ratio
        )

    older = rows.take(plans.older_plans(cohort))
    if plans.has_plans(setup) and has_enough(older.outcomes):
        about = "The same, without the plans of the last twelve months."
        yield Experiment(about, older, setup.splits(older, TEST_SHARE), {"older-plans": six})

    if (title := title_column(setup)) is None:
        yield Skipped("titles", NO_TITLES)
        return
    titles, svm = cohort.rows([title]), title_svm(setup)
    for n in (1, 2, 3, 4):
        grams = {f"titles-{n}-grams": behind(bag_of_words(title, n), svm)}
        yield Experiment("Job titles alone, as a bag of words.", titles, split, grams)

    terms, on_terms = before_split(papers_terms(title), titles), behind([], svm)
    about = "Only the words that pass the paper's test on all loans."
    yield Experiment(about, terms, split, {"significant-terms": on_terms})
    having = terms.take(np.flatnonzero(terms.inputs.sum(axis=1)))
    if has_enough(having.outcomes):
        about = "The other reading: only the loans whose title has such a word."
        its_split = setup.splits(having, TEST_SHARE)
        yield Experiment(about, having, its_split, {"loans-with-a-term": on_terms})
    both = replace(
        terms, inputs=np.hstack([before_split(PREPARE, rows).inputs, terms.inputs.toarray()])
    )
    about = "Inferred from its AUC: those words together with the other predictors."
    yield Experiment(about, both, split, {"terms-and-predictors": on_terms})


def sound(setup: Setup) -> Iterator[Step]:
    cohort, six = setup.sound, models(setup, balanced=True)
    rows, svm = predictors(setup, cohort), title_svm(setup, balanced=True)
    folds = setup.folds(rows, FOLDS, repeats=2)
    seven = baselines(setup) | behind([*SCREEN, *PREPARE], six)
    about = "Only what is known at the start, screened in each fold. The SVMs are balanced."
    yield Experiment(about, rows, folds, {"original": seven})
    about = "Trained on the earlier plans or loans, and tested on the latest quarter of them."
    yield out_of_time_test(setup, about, seven, rows)

    few = only(seven, [LINEAR_SVM, "logistic", "lightgbm"])
    at_origination = predictors(setup, cohort, without=lendingclub.POST_ORIGINATION)
    if at_origination.inputs.width < rows.inputs.width:
        about = "Without the plan's fields, as a model for applicants would have to be."
        yield Experiment(about, at_origination, folds, {"origination-only": few})

    if (title := title_column(setup)) is None:
        yield Skipped("titles", NO_TITLES)
        return
    alone = {f"titles-{n}-grams": behind(bag_of_words(title, n), svm) for n in (1, 2, 3, 4)}
    alone["significant-terms"] = behind(sound_terms(title), svm)
    about = "Job titles alone. Words are tested inside each fold, against the base rate."
    yield Experiment(about, cohort.rows([title]), folds, alone)
    both = {"terms-and-predictors": behind(with_words(title), only(six, [LINEAR_SVM]))}
    about = "The predictors, and the title's significant words."
    yield Experiment(about, with_titles(rows, cohort, title), folds, both)


def flaws(setup: Setup) -> Iterator[Step]:
    cohort, few = setup.sound, only(models(setup, balanced=True), [LINEAR_SVM, "logistic"])
    rows, reference = predictors(setup, cohort), behind([*SCREEN, *PREPARE], few)
    folds = setup.folds(rows, FOLDS, repeats=2)
    yield Experiment(
        "The run that flaws are measured against.", rows, folds, {REFERENCE: reference}
    )
    flawed = {"screened-before-split": behind(PREPARE, few)}
    yield Experiment("All rows screen the columns.", before_split(SCREEN, rows), folds, flawed)

    later = predictors(setup, cohort, later=True)
    if later.inputs.width > rows.inputs.width:
        yield Experiment(
            "Length and deferral are added.", later, folds, {"later-plan-fields": reference}
        )
    else:
        yield Skipped("later-plan-fields", NO_PLANS)
    if (matured := plans.matured(setup)) is None:
        yield Skipped("closed-loans-only", "It needs both matured vintages and open loans.")
    else:
        about = "Default at any time: among matured vintages, and among all finished loans."
        for name, loans in (("no-flaw-matured", matured), ("closed-loans-only", setup.closed)):
            ended = predictors(setup, loans)
            yield Experiment(about, ended, setup.folds(ended, FOLDS, repeats=2), {name: reference})

    if (title := title_column(setup)) is None:
        for name in ("even-null", "terms-before-split", "predictors-among-titles"):
            yield Skipped(name, NO_TITLES)
        return
    titles, svm = cohort.rows([title]), title_svm(setup, balanced=True)
    flawed = {"even-null": behind(papers_terms(title), svm)}
    yield Experiment("Words are tested against 50:50.", titles, folds, flawed)
    flawed = {"predictors-among-titles": behind(with_words(title), only(few, [LINEAR_SVM]))}
    yield Experiment("The predictors are added.", with_titles(rows, cohort, title), folds, flawed)

    shuffled = replace(
        titles, inputs=titles.inputs[np.random.default_rng(setup.seed).permutation(len(rows))]
    )
    about, chosen = "Titles are shuffled among the loans.", papers_terms(title)
    yield Experiment(about, shuffled, folds, {"no-flaw-shuffled": behind(chosen, svm)})
    yield Experiment(
        about, before_split(chosen, shuffled), folds, {"terms-before-split": behind([], svm)}
    )


STUDY = Study(
    "hardship",
    PAPER,
    published,
    sound,
    flaws,
    exhibits,
    plans.read_plans,
    quick_loans=15_000,
    questions=QUESTIONS,
)

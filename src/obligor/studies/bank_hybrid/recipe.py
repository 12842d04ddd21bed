"""The bank study: a 1-D CNN, and three classifiers on its features."""

from collections.abc import Iterator

from obligor.studies.bank_hybrid.exhibits import exhibits
from obligor.studies.bank_hybrid.models import (
    PREPARATION,
    SPACES,
    classifiers,
    early_stopping_network,
    fixed_epoch_network,
    hybrids,
    standardised,
    sweeps,
    without_rare_blanks,
)
from obligor.studies.bank_hybrid.paper import BANK, HEADS, PAPER, QUESTIONS
from obligor.studies.experiment import Experiment, Skipped, Step
from obligor.studies.mistakes import ChosenOnTest, before_split
from obligor.studies.paper import REFERENCE
from obligor.studies.parts import (
    Models,
    baselines,
    behind,
    only,
    resampling,
    with_grid_search,
    with_leaks,
)
from obligor.studies.setup import Setup
from obligor.studies.study import Study

TEST_SHARE, OTHER_TEST_SHARES = 0.2, (0.4, 0.3, 0.1)
FOLDS, INNER_FOLDS, SPLITS = 5, 2, 10
MAX_LOANS_FOR_REPEATS, FLAW_LOANS = 5_000, 2_000


def sound_models(setup: Setup) -> Models:
    """Return the CNN, stopped on held-out loans, and its three hybrids."""
    network = early_stopping_network(setup)
    return {"cnn-1d": network, **hybrids(network, standardised(setup))}


def published(setup: Setup) -> Iterator[Step]:
    # An exact SVM's time grows faster than the square of its rows, so every model gets the same
    # sample, no larger than the paper's data.
    rows = before_split(PREPARATION, without_rare_blanks(setup.sample(BANK.loans).closed.rows()))
    split, network = setup.splits(rows, TEST_SHARE), fixed_epoch_network(setup)
    four = behind([], {"cnn-1d": network, **hybrids(network, classifiers(setup))})
    swept = {name: behind([], hybrids(network, heads)) for name, heads in sweeps(setup).items()}
    about = (
        f"The paper's main run and its sweeps, on at most its {BANK.loans:,} loans: all are "
        "scaled, then split 80:20."
    )
    yield Experiment(about, rows, split, {"original": four} | swept)

    for share in OTHER_TEST_SHARES:
        ratio = {f"split-{100 - share * 100:.0f}-{share * 100:.0f}": four}
        yield Experiment("The main run at another ratio.", rows, setup.splits(rows, share), ratio)

    # The CNN has nothing to choose. Its empty grid keeps the test rows from it: given those as
    # validation rows, it would start from other random weights than in the main run.
    spaces = {"cnn-1d": {}, **SPACES}
    grid = with_grid_search(four, spaces, setup, folds=INNER_FOLDS, kind=ChosenOnTest)
    about = (
        "Inferred from its text: each classifier keeps the setting that is best on the test rows. "
        "The split and the CNN are the main run's."
    )
    yield Experiment(about, rows, split, {"chosen-on-test": grid}, stop_on_test=True)


def sound(setup: Setup) -> Iterator[Step]:
    rows, heads = setup.sound.rows(), standardised(setup)
    folds = setup.folds(rows, FOLDS, repeats=3 if len(rows) <= MAX_LOANS_FOR_REPEATS else 1)
    seven = behind(PREPARATION, {**sound_models(setup), **heads})
    about = (
        "The paper's settings, but the network stops early, and the SVM's inputs are standardised "
        "with gamma to match."
    )
    yield Experiment(about, rows, folds, {"original": seven | baselines(setup)})

    untrained = behind(PREPARATION, hybrids(early_stopping_network(setup), heads, trained=False))
    about = "The classifiers on the features of a network that was never trained."
    yield Experiment(about, rows, folds, {"untrained-network": untrained})

    tuned = seven | with_grid_search(only(seven, SPACES), SPACES, setup, folds=INNER_FOLDS)
    about = "Each classifier chooses its kernel and C, or its criterion and depth, on inner folds."
    yield Experiment(about, rows, folds, {"tuned": tuned})


def flaws(setup: Setup) -> Iterator[Step]:
    setup = setup.sample(setup.by_effort(FLAW_LOANS, FLAW_LOANS // 3))
    cohort, four = setup.sound, sound_models(setup)
    rows, reference = cohort.rows(), behind(PREPARATION, four)
    folds = setup.folds(rows, FOLDS)
    nested = with_grid_search(only(reference, HEADS), SPACES, setup, folds=INNER_FOLDS)
    references = {REFERENCE: reference, "no-flaw-tuned": nested}
    yield Experiment("The sample that flaws are measured against.", rows, folds, references)

    grid = with_grid_search(
        only(reference, HEADS), SPACES, setup, folds=INNER_FOLDS, kind=ChosenOnTest
    )
    about = "The test rows choose each setting."
    yield Experiment(about, rows, folds, {"chosen-on-test": grid}, stop_on_test=True)
    fixed = behind(PREPARATION, {"cnn-1d": fixed_epoch_network(setup)})
    yield Experiment("The network runs all its epochs.", rows, folds, {"fixed-epochs": fixed})
    splits = setup.splits(rows, TEST_SHARE, setup.by_effort(SPLITS, 3))
    yield Experiment("One hold-out, drawn again and again.", rows, splits, {"one-split": reference})

    flawed = {"prepared-before-split": behind([], four)}
    yield Experiment("All rows are scaled.", before_split(PREPARATION, rows), folds, flawed)
    balanced = before_split(resampling("undersample", setup), rows)
    flawed = {"balanced-sample": reference}
    yield Experiment("All rows are balanced.", balanced, setup.folds(balanced, FOLDS), flawed)
    yield with_leaks(setup, cohort, "Leaked columns are added.", reference, FOLDS)

    others = [name for name in cohort.columns if name not in cohort.audit.protected]
    if 0 < len(others) < len(cohort.columns):
        blind = {"no-flaw-without-traits": reference}
        yield Experiment("Without protected traits.", cohort.rows(others), folds, blind)
        yield Experiment("With protected traits.", rows, folds, {"protected-traits": reference})
    else:
        yield Skipped("protected-traits", "No input is a protected trait. --protected names one.")


STUDY = Study("bank-hybrid", PAPER, published, sound, flaws, exhibits, questions=QUESTIONS)

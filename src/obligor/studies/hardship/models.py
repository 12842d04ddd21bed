"""The hardship study's preparation and models."""

from functools import partial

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
from obligor.studies.hardship.counts import DEFAULTED, REPAID, TERM_LEVEL
from obligor.studies.hardship.paper import LINEAR_SVM, SVM
from obligor.studies.parts import Models
from obligor.studies.setup import Setup

SCREEN: Steps = [("screen", Screening())]
PREPARE: Steps = [("prepare", Preparer(blank_indicators=False, scale="standard"))]


def models(setup: Setup, *, balanced: bool = False) -> Models:
    """Return the paper's sigmoid SVM, a linear one, and its four rivals.

    Where defaults are few and hard to tell apart, an SVM approves everyone unless it is
    ``balanced``. Its probabilities are calibrated to the true rate either way.
    """
    seed, folds, epochs = setup.seed, setup.by_effort(5, 2), setup.by_effort(50, 8)
    max_exact = setup.by_effort(REPAID + DEFAULTED, 1_000)
    svm = partial(SupportVectorMachine, balanced=balanced, folds=folds, random_state=seed)
    return {
        # Approximating a sigmoid kernel changes the model, so it is exact up to the paper's size.
        SVM: svm("sigmoid", gamma="auto", folds=2, most_rows=max_exact),
        LINEAR_SVM: svm("linear"),
        "bayes-point": BayesPointMachine(),
        "tree": DecisionTreeClassifier(max_depth=6, min_samples_leaf=10, random_state=seed),
        "logistic": LogisticClassifier(**PLAIN_LOGISTIC),
        "mlp": DenseNetwork(widths=(100,), dropout=0, epochs=epochs, random_state=seed),
    }


def title_svm(setup: Setup, *, balanced: bool = False) -> Models:
    """Return the linear SVM with the squared hinge, which is far quicker on a bag of words."""
    svm = models(setup, balanced=balanced)[LINEAR_SVM]
    return {LINEAR_SVM: svm.set_params(loss="squared_hinge")}


def bag_of_words(title: str, n: int) -> Steps:
    return [("terms", NGrams(title, n=n))]


def papers_terms(title: str) -> Steps:
    """Keep the words that pass the paper's test, against 50:50."""
    return [("terms", NGrams(title, significant="even", level=TERM_LEVEL))]


def sound_terms(title: str) -> Steps:
    """Keep the words that differ from the other loans, with 5% of false discoveries."""
    return [("terms", NGrams(title, significant="base-rate", least_loans=10))]


def with_words(title: str) -> Steps:
    """Screen and prepare the predictors, and add the title's significant words."""
    preparer = Preparer(blank_indicators=False, scale="standard", text=(title,))
    return [("screen", Screening(text=(title,))), ("prepare", preparer)]

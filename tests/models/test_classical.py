from contextlib import suppress
from unittest import SkipTest

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from obligor.base.parallel import in_threads
from obligor.features.preparing import Preparer
from obligor.models.bayes_point import BayesPointMachine
from obligor.models.classical import ENTRIES
from obligor.models.discriminant import LinearDiscriminant
from obligor.models.pipeline import RiskPipeline
from obligor.models.svm import SupportVectorMachine
from obligor.models.tree import SmoothedTree

each_entry = pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)


def expected_failures(estimator):
    reason = {
        SupportVectorMachine: "Copies of a loan fall into different calibration folds.",
        SmoothedTree: "A leaf is smoothed by its number of loans, whatever they weigh.",
    }.get(type(estimator))
    checks = (f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse"))
    return dict.fromkeys(checks, reason) if reason else {}


@parametrize_with_checks(
    [
        LinearDiscriminant(),
        BayesPointMachine(),
        SmoothedTree(),
        SupportVectorMachine("linear", folds=2),
        SupportVectorMachine("rbf", folds=2),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    # Raised by a check of decision_function, which a tree does not have.
    with suppress(SkipTest):
        check(estimator)


@pytest.fixture(scope="module")
def german(data):
    table = pl.read_csv(data / "german" / "credit.csv")
    return table.drop("default"), (table["default"] == "yes").to_numpy()


@pytest.mark.parametrize("scale", ["robust", "none"])
def test_the_discriminant_is_scikit_learns_on_collinear_columns(german, scale):
    X, y = Preparer(scale=scale).fit_transform(german[0]), german[1]
    X = np.column_stack([X, 2 * X[:, 0]])
    peer = LinearDiscriminantAnalysis().fit(X, y).decision_function(X)
    with_constant = np.column_stack([X, np.full(len(y), 0.1)])
    ours = LinearDiscriminant().fit(with_constant, y).decision_function(with_constant)
    assert_allclose(ours, peer, atol=1e-4)


def test_a_pure_leaf_is_not_certain():
    X, y = np.arange(40)[:, None], np.arange(40) >= 30
    tree = SmoothedTree().fit(X, y)
    expected = [0.5 / 32, 10.5 / 12]
    assert_allclose(tree.predict_proba([[0], [39]])[:, 1], expected)
    saved = tree.as_predictor().log_odds(np.array([[0.0], [39.0]]))
    assert_allclose(1 / (1 + np.exp(-saved)), expected, rtol=1e-6)


@each_entry
def test_each_model_ranks_german_credit(german, entry):
    pipeline = RiskPipeline([("prepare", Preparer()), *entry.steps("quick", 0)])
    least = 0.68 if entry.name == "tree" else 0.73
    assert cross_val_score(pipeline, *german, cv=3, scoring="roc_auc").mean() > least


@each_entry
def test_each_model_takes_weights_and_its_tuning_values_and_repeats_in_threads(entry):
    X = np.random.default_rng(0).normal(size=(200, 4))
    y = np.arange(200) % 4 == 0

    def probability(weights):
        pipeline = RiskPipeline(entry.steps("quick", 0))
        pipeline.set_params(**{name: values[0] for name, values in entry.space.items()})
        return pipeline.fit(X, y, weights).predict_proba(X)[:, 1]

    heavy = np.where(y, 3.0, 1.0)
    plain, weighted, again = in_threads(probability, [None, heavy, heavy], 3)
    assert weighted.mean() > plain.mean() + 0.1
    assert_array_equal(weighted, again)

import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose

from obligor.features.inputs import input_frame
from obligor.features.values import Number
from obligor.models.additive.boosting import LightGBMClassifier
from obligor.models.additive.entries import PLAIN_LIGHTGBM
from obligor.models.additive.fitting.tree_text import joined, scaled, trees_of
from obligor.stats.odds import expit


@pytest.fixture(scope="module")
def loans():
    random = np.random.default_rng(0)
    matrix = random.integers(-20, 20, (2000, 4)) / 8
    matrix[:, 1] = 7
    defaulted = random.random(2000) < expit(matrix[:, 0] * matrix[:, 2] + matrix[:, 0] - 1)
    matrix[random.random(2000) < 0.1, 2] = np.nan
    return matrix, defaulted.astype(int)


@pytest.mark.parametrize("class_weight", [None, {0: 1, 1: 4}])
def test_plain_settings_give_lightgbms_own_model(loans, class_weight):
    ours = LightGBMClassifier(**PLAIN_LIGHTGBM, class_weight=class_weight).fit(*loans)
    theirs = lightgbm.LGBMClassifier(
        class_weight=class_weight, importance_type="gain", n_jobs=1, verbosity=-1
    ).fit(*loans)
    expected = theirs.booster_.predict(loans[0], raw_score=True)
    assert_allclose(ours.decision_function(loans[0]), expected, atol=1e-6)
    gains = theirs.feature_importances_
    assert_allclose(ours.feature_importances_, gains / gains.sum(), atol=1e-6)
    assert ours.n_estimators_ == 100


def test_boosting_stops_on_the_validation_loans_that_it_is_given(loans):
    matrix, defaulted = loans
    same, opposite = (
        LightGBMClassifier(n_estimators=60).fit(*loans, validation=(matrix, outcome, None))
        for outcome in (defaulted, 1 - defaulted)
    )
    assert (same.n_estimators_, opposite.n_estimators_) == (60, 10)


def test_joined_boosters_give_the_weighted_sum_of_scores_and_of_contributions(loans):
    matrix, defaulted = loans
    boosters = [
        lightgbm.train(
            {"objective": "binary", "num_leaves": leaves, "num_threads": 1, "verbosity": -1},
            lightgbm.Dataset(matrix, defaulted),
            15,
        )
        for leaves in (4, 20)
    ]
    values = [Number(column=f"x{position}") for position in range(4)]
    weighted = zip(boosters, (0.3, 0.9), strict=True)
    (trees,) = joined([scaled(tree, w) for each, w in weighted for tree in trees_of(each)], values)
    inputs = input_frame(LightGBMClassifier(), matrix, fitting=True)
    first, second = (booster.predict(matrix, pred_contrib=True) for booster in boosters)
    expected = 0.3 * first + 0.9 * second
    assert [value.column for value in trees.values] == ["x0", "x2", "x3"]
    assert_allclose(trees.predict(inputs), expected.sum(axis=1), atol=1e-12)
    assert_allclose(
        trees.predict(inputs, contributions=True), np.delete(expected, 1, 1), atol=1e-12
    )

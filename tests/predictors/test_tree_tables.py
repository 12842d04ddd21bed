import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from obligor.predictors.tree_tables import TreeTables, read_trees


def grown(**settings):
    """Return a booster, and loans with blanks, zeros, infinities and values on its thresholds."""
    random = np.random.default_rng(0)
    matrix = random.normal(size=(1500, 5)).round(1)
    matrix[random.random(1500) < 0.2, 0] = np.nan
    risk = np.isnan(matrix[:, 0]) + matrix[:, 1] * matrix[:, 2] + (matrix[:, 3] == 0)
    defaulted = random.logistic(size=1500) < risk
    common = {"objective": "binary", "num_threads": 1, "verbosity": -1, "max_depth": 8}
    booster = lightgbm.train(common | settings, lightgbm.Dataset(matrix, defaulted), 8)
    trees = read_trees(booster.model_to_string())
    cuts = [float(cut) for tree in trees for cut in tree["threshold"].split()]
    odd = random.choice([*cuts, *[np.nan, 0, 1e-40, -1e-40, np.inf, -np.inf] * 20], (300, 5))
    return booster, TreeTables.of(trees), np.vstack([matrix[:300], odd])


@pytest.mark.parametrize(
    "settings",
    [{}, {"zero_as_missing": True}, {"use_missing": False}, {"min_data_in_leaf": 5000}],
    ids=str,
)
def test_tables_give_lightgbms_scores_and_contributions(settings):
    booster, tables, loans = grown(**settings)
    assert_array_equal(tables.log_odds(loans.T), booster.predict(loans, raw_score=True))
    expected = booster.predict(loans, pred_contrib=True)
    assert_allclose(tables.contributions(loans.T).T, expected, atol=1e-12)


def test_a_loan_scores_the_same_alone_and_among_many():
    _, tables, loans = grown()
    alone = np.concatenate([tables.log_odds(loan[:, None]) for loan in loans])
    assert_array_equal(tables.log_odds(np.tile(loans.T, 30)), np.tile(alone, 30))
    assert tables.log_odds(loans.T[:, :0]).shape == (0,)


def test_deep_and_linear_trees_are_not_tabulated():
    assert grown(linear_tree=True)[1] is None
    assert grown(max_depth=-1, num_leaves=200, min_data_in_leaf=2)[1] is None

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from obligor.base.errors import InputError
from obligor.models.additive.entries import PLAIN_LOGISTIC
from obligor.models.additive.fitting import terms
from obligor.models.additive.logistic import LogisticClassifier
from obligor.stats.odds import expit


def matrix_of(count, effects, seed=0):
    random = np.random.default_rng(seed)
    matrix = random.normal(size=(count, len(effects)))
    return matrix, (random.random(count) < expit(matrix @ effects - 1)).astype(int)


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 1, 1: 3}])
def test_plain_settings_give_scikit_learns_model_even_beyond_the_training_range(class_weight):
    matrix, defaulted = matrix_of(500, [1, -0.5, 0.3, 0])
    matrix = matrix * [1, 1000, 0.01, 5] + [0, 5000, 0, -3]
    ours = LogisticClassifier(**PLAIN_LOGISTIC, class_weight=class_weight).fit(matrix, defaulted)
    theirs = LogisticRegression(solver="newton-cholesky", tol=1e-10, class_weight=class_weight)
    theirs.fit(matrix, defaulted)
    for loans in (matrix, 10 * matrix):
        assert_allclose(ours.decision_function(loans), theirs.decision_function(loans), atol=2e-3)


def test_a_held_sign_gives_the_constrained_optimum():
    matrix, defaulted = matrix_of(500, [1, -0.5, 0.3])
    matrix[:, 2] += matrix[:, 1]

    def cost(line):
        log_odds = line[0] + matrix @ line[1:]
        return np.sum(np.logaddexp(0, log_odds) - defaulted * log_odds) + line[1:] @ line[1:] / 2

    free = (None, None)
    best = minimize(cost, np.zeros(4), bounds=[free, free, (0, None), free]).x
    model = LogisticClassifier(**PLAIN_LOGISTIC, monotone={"x1": "ascending"})
    model.fit(matrix, defaulted)
    assert_allclose(model.decision_function(matrix), best[0] + matrix @ best[1:], atol=2e-3)
    assert model.sum_.columns == ("x0", "x2")


def test_learnt_penalties_beat_a_fixed_one_among_many_useless_columns():
    effects = np.r_[1, -1, np.zeros(60)]
    train, (new, _) = matrix_of(300, effects), matrix_of(1000, effects, seed=1)
    learnt, fixed = (
        np.std(LogisticClassifier(C=C).fit(*train).decision_function(new) - new @ effects)
        for C in (None, 1.0)
    )
    assert learnt < 0.6 * fixed


def test_a_flag_that_is_rarely_set_is_not_clipped_away():
    flag = np.arange(4000) < 30
    defaulted = flag | (np.arange(4000) % 10 == 0)
    model = LogisticClassifier().fit(pl.DataFrame({"flag": flag}), defaulted)
    assert model.predict_proba(pl.DataFrame({"flag": [True]}))[0, 1] > 0.7


def test_a_table_too_large_to_hold_is_sampled_without_bias(monkeypatch):
    matrix, defaulted = matrix_of(20_000, [1, -0.5])
    whole = LogisticClassifier().fit(matrix, defaulted).decision_function(matrix)
    monkeypatch.setattr(terms, "MAX_DESIGN_CELLS", 3 * 8000)
    sampled = LogisticClassifier().fit(matrix, defaulted).decision_function(matrix)
    assert 0 < np.abs(sampled - whole).mean() < 0.05


def test_an_impossible_setting_is_named():
    with pytest.raises(InputError, match="C above 0"):
        LogisticClassifier(C=0).fit(*matrix_of(50, [1]))

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from obligor.models.bayes_point import BIAS_VARIANCE, BayesPointMachine


def test_the_posterior_matches_a_sampled_one_where_its_mode_does_not():
    random = np.random.default_rng(2)
    X = random.normal(size=(15, 2))
    y = X @ [2, -1] + random.normal(size=15) > 0.5
    signed = np.column_stack([X, np.ones(15)]) * np.where(y, 1, -1)[:, None]
    prior = np.array([4, 4, BIAS_VARIANCE])
    # Draws from the prior, weighted by the likelihood, are draws from the posterior.
    draws = random.normal(0, np.sqrt(prior), (400_000, 3))
    likelihood = stats.norm.cdf(draws @ signed.T).prod(axis=1)
    mean = np.average(draws, axis=0, weights=likelihood)
    deviation = np.sqrt(np.diag(np.cov(draws.T, aweights=likelihood)))
    mode = optimize.minimize(
        lambda w: np.sum(w**2 / prior) / 2 - stats.norm.logcdf(signed @ w).sum(), np.zeros(3)
    ).x

    machine = BayesPointMachine(4).fit(X, y)
    assert np.max(np.abs(machine.mean_ - mean) / deviation) < 0.05
    assert np.max(np.abs(mode - mean) / deviation) > 0.25
    assert_allclose(np.sqrt(np.diag(machine.covariance_)), deviation, rtol=0.1)


def test_with_many_loans_it_recovers_the_true_probit():
    random = np.random.default_rng(0)
    X = random.normal(size=(20_000, 3))
    truth = stats.norm.cdf(X @ [0.5, -0.3, 0] - 1.5)
    machine = BayesPointMachine().fit(X, random.random(len(X)) < truth)
    assert_allclose(machine.mean_, [0.5, -0.3, 0, -1.5], atol=0.04)
    assert np.abs(machine.predict_proba(X)[:, 1] - truth).mean() < 0.005
    assert machine.n_iter_ < machine.passes


@pytest.mark.parametrize("unit", [1, 100_000])
def test_separable_and_collinear_columns_give_finite_log_odds(unit):
    x = unit * np.linspace(-1, 1, 200)
    X = np.column_stack([x, x, np.ones(200)])
    machine = BayesPointMachine().fit(X, x > 0)
    assert np.isfinite(machine.decision_function(X)).all()
    assert machine.score(X, x > 0) == 1

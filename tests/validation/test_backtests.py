import numpy as np
import polars as pl
import pytest
from pytest import approx

from obligor.lending.strategies import expected_maximum_profit
from obligor.stats.odds import expit, logit
from obligor.validation.backtests import Tally, auc_deterioration, concentration, run_backtests


def by_name(backtests):
    return {row["test"]: row for row in backtests.tests.iter_rows(named=True)}


@pytest.fixture(scope="module")
def on_set_g(set_g):
    outcome, probability, grades = set_g
    tally = Tally.of_loans(outcome, probability)
    return run_backtests(tally, grades, initial_shares=[300, 300, 200, 200])


def test_jeffreys_by_grade(on_set_g):
    expected = [0.155415, 0.478577, 0.119398, 0.029672]
    assert on_set_g.grades["jeffreys_p"].to_list() == approx(expected, abs=1e-6)
    assert on_set_g.grades["result"].to_list() == ["pass", "pass", "pass", "watch"]


@pytest.mark.parametrize(
    ("test", "value", "p_value"),
    [
        ("hosmer_lemeshow", 6.271678, 0.179757),
        ("spiegelhalter", 2.016399, 0.043758),
        ("concentration", 0.131517, 0.126234),
    ],
)
def test_known_statistics(on_set_g, test, value, p_value):
    row = by_name(on_set_g)[test]
    assert (row["value"], row["p_value"]) == approx((value, p_value), abs=1e-6)


def test_slope_and_both_intercepts_agree_with_statsmodels(on_set_g, set_g):
    import statsmodels.api as sm

    outcome, probability, _ = set_g
    rows = by_name(on_set_g)
    values = [rows[name]["value"] for name in ("slope", "intercept", "level")]
    assert values == approx([1.098760, 0.583964, 0.310453], abs=1e-6)
    fitted = sm.Logit(outcome, sm.add_constant(logit(probability))).fit(disp=0)
    assert (rows["slope"]["low"], rows["slope"]["high"]) == approx(tuple(fitted.conf_int()[1]))


def test_concentration_counts_empty_grades():
    assert concentration([300, 300, 200, 200]).value == approx(0.028292, abs=1e-6)
    assert concentration([10, 0, 0]).value == approx(1)
    assert np.isnan(concentration([5, 5], [9, 1]).p_value)


def test_auc_deterioration(set_a):
    current = Tally.of_loans(*set_a).auc()
    assert current.standard_error**2 == approx(0.01680272)
    assert auc_deterioration(0.9, current)[:2] == approx((0.661247, 0.254227), abs=1e-6)


def test_expected_maximum_profit(set_a, set_g):
    assert expected_maximum_profit(*set_a) == approx((0.08104023, 0.260383), abs=1e-6)
    assert expected_maximum_profit(*set_g[:2]).emp == approx(0.00015276, abs=1e-8)


def test_pooled_rows_test_the_same_as_their_loans(on_set_g):
    loans = np.array([394, 6, 291, 9, 184, 16, 78, 22])
    scores = np.repeat([0.01, 0.03, 0.06, 0.15], 2)
    tally = Tally(np.tile([0, 1], 4), scores, loans, loans * 1.0, loans * 1.0, np.ones(8))
    grades = pl.Series(list("AABBCCDD"), dtype=pl.Enum(list("ABCD")))
    pooled = run_backtests(tally, grades, initial_shares=[300, 300, 200, 200])
    assert pooled.tests["p_value"].to_list() == approx(on_set_g.tests["p_value"].to_list())
    assert pooled.auc.standard_error == approx(on_set_g.auc.standard_error)
    assert pooled.grades["loans"].to_list() == [400, 300, 200, 100]


def test_heavy_weights_add_no_loans(on_set_g, set_g):
    outcome, probability, grades = set_g
    tally = Tally.of_loans(outcome, probability, np.full(len(outcome), 10.0))
    heavy = run_backtests(tally, grades, initial_shares=[300, 300, 200, 200])
    assert heavy.tests["p_value"].to_list() == approx(on_set_g.tests["p_value"].to_list())
    assert heavy.grades["low"].to_list() == approx(on_set_g.grades["low"].to_list())


def test_true_probabilities_pass_on_a_balanced_sample_only_with_its_weights():
    random = np.random.default_rng(1)
    truth = expit(random.normal(-2.5, 1, 40_000))
    outcome = (random.random(len(truth)) < truth).astype(int)
    kept = (outcome == 1) | (random.random(len(truth)) < 0.1)
    outcome, truth = outcome[kept], truth[kept]
    grades = pl.Series(np.where(truth < 0.1, "A", "B")).cast(pl.Enum(["A", "B"]))
    weighted = Tally.of_loans(outcome, truth, np.where(outcome, 1, 10))
    assert run_backtests(weighted, grades).failed == []
    assert "jeffreys" in run_backtests(Tally.of_loans(outcome, truth), grades).failed


@pytest.mark.parametrize("outcome", [[0, 0, 0, 0], [1, 1, 1, 1], [0, 0, 1, 1]])
@pytest.mark.parametrize("probability", [[0.2] * 4, [0, 0.1, 0.9, 1]])
def test_degenerate_loans_are_tested_or_marked_as_not(outcome, probability):
    grades = pl.Series(["A"] * 4, dtype=pl.Enum(["A"]))
    tally = Tally.of_loans(np.array(outcome), np.array(probability, float))
    tests = run_backtests(tally, grades, initial_auc=0.7).tests
    assert (tests["p_value"].is_null() == (tests["result"] == "not tested")).all()

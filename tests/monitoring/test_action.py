import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from obligor.monitoring.action import recommend
from obligor.monitoring.drift import drift_between
from obligor.report.backtests import backtest_sentence
from obligor.report.drift import drift_statuses
from obligor.stats.discrimination import auc
from obligor.validation.backtests import Backtests, Tally, run_backtests


def drift(shift=0.0, scale=1.0, count=2_000):
    random = np.random.default_rng(0)
    before, after = random.normal(50, 10, 5_000), random.normal(50 + shift, 10, count) * scale
    return drift_between(pl.DataFrame({"x": before}), pl.DataFrame({"x": after}))


def backtested(shift=0.0, slope=1.0, spread=1.0, count=20_000):
    """Return back-tests of loans whose true log-odds differ from the model's, and its first AUC."""
    random = np.random.default_rng(1)
    risk, luck = random.normal(size=count), random.random(count)
    predicted = expit(spread * risk - 2)
    initial = auc(luck < expit(risk - 2), predicted)
    tally = Tally.of_loans((luck < expit(slope * risk - 2 + shift)).astype(int), predicted)
    grades = pl.Series(np.where(risk < 0, "A", "B"), dtype=pl.Enum(["A", "B"]))
    return run_backtests(tally, grades, initial_auc=initial), initial


@pytest.mark.parametrize(
    ("change", "action", "ground"),
    [
        ({}, "none", "No back-test fails"),
        ({"shift": 0.5}, "recalibrate", "have defaulted, against"),
        ({"slope": 1.3, "shift": -0.2}, "watch", "own training loans"),
        ({"spread": 1.5}, "recalibrate", "too extreme"),
        ({"slope": 0.4}, "retrain", "AUC has fallen"),
        ({"shift": 0.05, "count": 200_000}, "watch", "are small"),
    ],
)
def test_the_action_follows_what_went_wrong(change, action, ground):
    advice = recommend(drift(), drift(), *backtested(**change))
    assert advice.action == action and ground in " ".join(advice.grounds)


def test_drift_alone_is_watched_and_says_that_outcomes_are_unknown():
    advice = recommend(drift(), drift(shift=10), None, 0.7)
    assert advice.action == "watch"
    assert advice.grounds == ["Inputs have moved: 'x'.", "The outcomes could not be tested."]


def test_a_misread_column_is_corrected_before_the_model_is_blamed():
    advice = recommend(drift(), drift(scale=0.01), *backtested(slope=0.4))
    assert advice.action == "watch" and "Correct 'x'" in advice.grounds[0]


def test_a_large_psi_on_few_loans_is_called_noise_and_not_stable():
    few = drift(count=21)
    assert few.columns["psi"][0] > 0.1 and drift_statuses(few) == {"x": "within noise"}


def test_tests_to_watch_are_named_beside_those_that_fail():
    tests = pl.DataFrame(
        {"test": ["slope", "level"], "p_value": [0.001, 0.03], "result": ["fail", "watch"]}
    )
    assert backtest_sentence(Backtests(None, None, tests)) == (
        "1 of 2 back-tests fails: Calibration slope. To watch: Calibration in the large."
    )


def test_the_largest_change_is_the_largest_part_of_the_psi():
    # (0.10 - 0.01) ln 10 = 0.21 for c, against (0.45 - 0.60) ln 0.75 = 0.04 for a.
    before, after = (
        pl.DataFrame({"x": np.repeat(["a", "b", "c"], counts)}).cast(pl.Categorical)
        for counts in ([600, 390, 10], [450, 450, 100])
    )
    assert drift_between(before, after).columns["largest_change"][0] == "c: 1%, now 10%"

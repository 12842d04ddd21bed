import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import chi2_contingency

from obligor.monitoring.drift import DriftCounter, drift_between
from obligor.report.drift import drift_parts
from obligor.scoring.profile import profile_column
from obligor.validation.drift import drift_findings, same_distribution


def normal(count, seed, mean=50):
    return pl.Series("x", np.random.default_rng(seed).normal(mean, 10, count))


def drift_of(before, after, dates=None, weight=1.0, batch=10**6):
    counter = DriftCounter({"x": profile_column(before)})
    for start in range(0, len(after), batch):
        loans = after.slice(start, batch).to_frame("x")
        days = None if dates is None else dates[start : start + batch]
        counter.add(loans, days, np.full(loans.height, weight))
    return counter.result()


def months(count, each):
    return np.repeat(np.datetime64("2020-01") + np.arange(count), each).astype("datetime64[D]")


def test_an_empty_bin_is_smoothed_by_the_stated_rule_and_noted():
    drift = drift_of(*(pl.Series(np.repeat([1, 2, 3], n)) for n in ([50, 30, 20], [60, 40, 0])))
    assert drift.columns["psi"][0] == pytest.approx(0.777477, abs=1e-6)
    assert "0.5 was added" in drift_parts(drift, "inputs")[0].note


def test_a_column_that_turns_blank_but_keeps_its_shape_is_an_alert():
    after = normal(1_000, 1).scatter(np.arange(900), None)
    row = drift_of(normal(5_000, 0), after).columns.row(0, named=True)
    assert (row["status"], row["blank"]) == ("alert", 900)
    assert row["largest_change"] == "(blank): 0%, now 90%"


def test_values_beyond_the_training_range_are_an_alert():
    after = normal(1_000, 1)
    after = after.scatter((after > 62.8).arg_true(), 400)
    row = drift_of(normal(5_000, 0), after).columns.row(0, named=True)
    assert (row["status"], row["far_outside"]) == ("alert", (after == 400).sum())


def test_unseen_levels_are_counted_in_a_bin_of_their_own():
    before = pl.Series(["car", "home"] * 500, dtype=pl.Categorical)
    after = pl.Series(["car", "home", "boat", None] * 50, dtype=pl.Categorical)
    assert drift_of(before, after).columns["status", "unseen", "blank"].row(0) == ("alert", 50, 50)


def test_rounding_error_moves_no_loan_across_a_cut():
    rates = pl.Series(np.repeat([5.42, 7.9, 11.22, 13.49], 500))
    assert drift_of(rates / 100, (rates / 100).round(4) * (1 + 1e-15)).columns["psi"][0] == 0


@pytest.mark.parametrize("weight", [1.0, 100.0])
def test_small_months_raise_no_alarm_by_chance(weight):
    drift = drift_of(normal(5_000, 0), normal(2_500, 1), months(100, 25), weight)
    assert (drift.by_month["psi"] > 0.25).sum() > 20
    assert set(drift.by_month["status"]) == {"stable"}


def test_drift_in_the_latest_month_is_not_lost_in_the_whole():
    after = pl.concat([normal(4_600, 1), normal(200, 2, mean=60)])
    drift = drift_of(normal(5_000, 0), after, months(24, 200))
    assert (drift.drifted, drift.drifted_lately) == ([], ["x"])
    assert drift.by_month.filter(status="alert")["month"].to_list() == ["2021-12"]


def test_batches_add_up_to_the_whole():
    before, after, dates = normal(500, 0), normal(900, 1, mean=55), months(3, 300)
    assert_frame_equal(
        drift_of(before, after, dates, batch=77).by_month, drift_of(before, after, dates).by_month
    )


def test_the_g_test_agrees_with_scipy():
    counts = np.array([[50.0, 30, 20], [40, 35, 25]])
    expected = chi2_contingency(counts, lambda_="log-likelihood").pvalue
    assert same_distribution(*counts) == pytest.approx(expected)


def test_training_reports_drift_in_values_blanks_and_levels():
    def inputs(seed, shift, blanks, levels):
        kinds = np.random.default_rng(seed).choice(levels, 2_000)
        return pl.DataFrame(
            {
                "steady": normal(2_000, seed),
                "moved": normal(2_000, seed, 50 + shift),
                "emptied": normal(2_000, seed).scatter(np.arange(blanks), None),
                "kind": pl.Series(kinds, dtype=pl.Categorical),
            }
        )

    train = inputs(0, 0, 0, ["a", "b"])
    findings = drift_findings(drift_between(train, inputs(1, 10, 1_800, ["a", "b", "new"])))
    assert [finding.column for finding in findings] == ["emptied", "kind", "moved"]
    assert "(blank): 0%, now 90%" in findings[0].evidence
    assert drift_findings(drift_between(train[:150], inputs(1, 0, 0, ["a", "b"])[:50])) == []

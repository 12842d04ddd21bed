"""A live book's reports say which rates count the defaults so far, and which are projected."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from pytest import approx

import obligor
from obligor.base.exhibits import Table, exhibits_in
from obligor.report.verdict import checks
from obligor.simulation.live_book import simulate_live_book
from obligor.stats.discrimination import Estimate
from obligor.training.testing import Baseline

LIVE = {"target": "status", "date": "opened"}
QUICK = {"models": ["logistic", "scorecard"], "champion": "logistic", "effort": "quick", "jobs": 1}


@pytest.fixture(scope="module")
def live():
    return simulate_live_book(15_000, months=70, drift=0)


@pytest.fixture(scope="module")
def run(live):
    return obligor.train(live.tape, **QUICK, **LIVE)


def check(result, subject):
    return next(each for each in result.document().checks if each.subject == subject)


def test_every_table_of_default_rates_names_its_basis(run):
    rates = {"predicted", "observed", "predicted_rate", "observed_rate", "default_rate"}
    tables = [each for each in exhibits_in(run.document().sections) if isinstance(each, Table)]
    for table in tables:
        assert rates & set(table.frame.columns) <= set(table.headings), table.name
    headings = {table.name: table.headings for table in tables}
    assert headings["grade_backtests"]["predicted"] == "Expected by now"
    assert headings["master_scale"]["predicted"] == "Predicted, lifetime"


def test_a_young_vintage_is_judged_on_its_defaults_so_far(run):
    vintages = run.lending.vintages
    counted = vintages["defaults"] / vintages["loans"]
    assert vintages["observed_so_far"].to_list() == approx(counted.to_list())
    latest = vintages.filter(sample="test").row(-1, named=True)
    assert latest["predicted_so_far"] < latest["observed_so_far_high"] < 0.05
    assert latest["observed_rate_high"] > latest["predicted_rate"]
    assert "observed_rate" not in run.tables["stability"].columns


def test_the_scorecard_shows_the_share_of_loans_and_that_it_is_not_saved(run):
    points = run.tables["scorecard_points"]
    shares = points["loans"] / len(run.split.train)
    assert points["share_of_loans"].to_list() == approx(shares.to_list())
    assert "not the saved model" in run.document().sections[-1].title


@pytest.mark.parametrize(("later_gain", "status"), [(0.05, "pass"), (0.003, "watch")])
def test_a_lead_over_the_lender_must_hold_out_of_time(run, later_gain, status):
    def with_lead(test, gain):
        return replace(test, baseline=Baseline("grade", Estimate(0.6, 0.01), Estimate(gain, 0.01)))

    rewound = replace(run.rewound, test=with_lead(run.rewound.test, later_gain))
    ranking = checks(replace(run, test=with_lead(run.test, 0.05), rewound=rewound))[0]
    assert ranking.status == status and "Out of time" in ranking.text


@pytest.fixture(scope="module")
def no_term(live):
    return obligor.train(live.tape.drop("term_months"), **QUICK, **LIVE)


def test_with_no_term_a_provision_gives_the_age_at_which_it_stops(live, run, no_term):
    provision = obligor.provision(no_term.model, live.tape)
    term = check(provision, "Term")
    age = re.search(r"within (\d+) months", check(no_term, "Forecast").text)[1]
    assert term.status == "watch"
    assert f"up to {age} months" in term.text and "--term" in provision.summary()
    assert "extrapolated" not in provision.assumptions["used"][0]
    assert "--term" not in obligor.provision(run.model, live.tape).summary()


def test_with_no_term_the_forecast_is_only_up_to_the_oldest_age(run, no_term):
    forecast = check(no_term, "Forecast")
    assert forecast.status == "watch"
    assert "the oldest age" in forecast.text and "--term" in forecast.text
    assert "--term" not in check(run, "Forecast").text


def test_validation_says_so_far_and_projects_each_grade(live):
    grade = np.digitize(live.true_probability, [0.1, 0.2])
    tape = live.tape.with_columns(rating=grade)
    result = obligor.validate(tape, scores="rating", higher_is="riskier", **LIVE)
    still_open = (tape["status"] == "Current").mean()
    assert f"{still_open:.0%} of the loans were still open at the extract of 2024-12" in (
        result.summary()
    )
    truth = [live.true_probability[grade == each].mean() for each in range(3)]
    assert result.scores["rating"].projected["observed_rate"].to_list() == approx(truth, rel=0.2)


def test_a_band_of_few_loans_is_listed_but_not_drawn(graded_loans):
    tape = graded_loans.select("income", "debt", "bad").with_columns(
        income=pl.when(pl.int_range(pl.len()) % 200 > 0).then("income")
    )
    tables = obligor.train(tape, target="bad", models="logistic", effort="quick", jobs=1).tables
    assert "(blank)" in tables["effects"]["band"]
    assert "(blank)" not in tables["effect_curves"]["band"]

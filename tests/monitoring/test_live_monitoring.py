import datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx

import obligor
from obligor.simulation.live_book import simulate_live_book

LIVE = {"target": "status", "date": "opened"}


@pytest.fixture(scope="module")
def model():
    tape = simulate_live_book(15_000, months=70, growth=0, drift=0).tape
    return obligor.train(tape, models="logistic", effort="quick", jobs=1, **LIVE).model


@pytest.fixture(scope="module")
def young():
    return simulate_live_book(20_000, seed=1, months=15, growth=0, drift=0)


def test_open_loans_are_judged_over_the_time_that_they_were_watched(model, young):
    result = obligor.monitor(model, young.tape)
    opened = young.tape["opened"].to_numpy().astype("M8[M]")
    age = (np.datetime64("2024-12") - opened).astype(int)
    truth = young.incidence[np.arange(len(age)), age].sum()
    for by in ("vintage", "grade"):
        total = result.so_far.filter(by=by).sum().row(0, named=True)
        assert total["loans"] == 20_000
        assert total["defaults"] == (young.tape["status"] == "Charged Off").sum()
        assert total["expected"] == approx(truth, rel=0.2)
    assert result.backtests.auc.value == approx(model.test["auc"], abs=0.05)


def test_a_vintage_that_defaults_too_fast_fails(model, young):
    worse = young.tape.with_columns(
        bureau_score=pl.col("bureau_score") + 70, interest_rate=pl.col("interest_rate") - 0.03
    )
    assert "calibration" in obligor.monitor(model, worse).alarms


def test_a_three_month_old_vintage_shows_its_arrears(model, young):
    recent = young.tape.filter(pl.col("opened") >= datetime.date(2024, 10, 1))
    late = (pl.col("status") == "Current") & (pl.col("loan_id") % 50 == 0)
    recent = recent.with_columns(
        status=pl.when(late).then(pl.lit("Late (16-30 days)")).otherwise("status")
    )
    result = obligor.monitor(model, recent)
    by_vintage = result.so_far.filter(by="vintage")
    assert by_vintage["defaults"].to_list() == [0, 0, 0]
    assert by_vintage["in_arrears"].sum() == (recent["status"] == "Late (16-30 days)").sum()
    assert "0 have defaulted so far" in result.summary()
    assert "so_far_by_grade" in result.tables


def test_true_probabilities_pass_validation_on_a_live_book():
    book = simulate_live_book(20_000, seed=2, months=70, drift=0)
    tape = book.tape.with_columns(true=book.true_probability, halved=book.true_probability / 2)
    result = obligor.validate(tape, scores=["true", "halved"], higher_is="riskier", **LIVE)
    assert len(result.loans) == 20_000
    assert "jeffreys" not in result.scores["true"].backtests.failed
    assert "jeffreys" in result.scores["halved"].backtests.failed


@pytest.mark.parametrize("kind", [pl.Int8, pl.Boolean])
def test_a_flag_stands_in_for_the_statuses_that_the_model_knew(model, young, kind):
    flagged = young.tape.with_columns(flag=(pl.col("status") == "Charged Off").cast(kind))
    result = obligor.monitor(model, flagged.drop("status"), target="flag")
    assert_frame_equal(result.so_far, obligor.monitor(model, young.tape).so_far)
    undated = obligor.monitor(model, flagged.drop("status", "closed"), target="flag")
    assert undated.backtests is None and "--as-of" in undated.observed.problem


def test_a_tape_of_one_open_status_is_no_flag(model, young):
    tape = young.tape.filter(status="Current").with_columns(status=pl.lit("Performing"))
    assert obligor.monitor(model, tape).observed.open_values == ("Performing",)


def test_a_respelt_flag_keeps_its_sense_where_no_is_a_default(young):
    closed = young.tape.filter(pl.col("status") != "Current").drop("closed")
    tape = closed.with_columns(repaid=pl.col("status") == "Fully Paid").drop("status")
    options = {"target": "repaid", "bad": "0", "models": "logistic", "effort": "quick"}
    model = obligor.train(tape.cast({"repaid": pl.Int8}).drop("opened"), **options).model
    defaults = obligor.monitor(model, tape.drop("opened")).backtests.grades["defaults"].sum()
    assert defaults == tape.height - tape["repaid"].sum()
    for value in ("pending", "-1"):
        unknown = tape.with_columns(repaid=pl.lit(value))
        assert obligor.monitor(model, unknown).observed.open_values == (value,)

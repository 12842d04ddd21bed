"""Calendar years enter as ages, and numeric codes as categories, wherever a model scores."""

import numpy as np
import onnxruntime
import polars as pl
import pytest

import obligor
from obligor.scoring.export.onnx import to_onnx
from obligor.scoring.export.sql import to_sql


@pytest.fixture(scope="module")
def tape():
    random, count = np.random.default_rng(0), 1_500
    # Every day around the turns of four years, one of them a leap year.
    turns = np.array(["2015-01-01", "2016-01-01", "2017-01-01", "2018-01-01"], "datetime64[D]")
    made = pl.Series(random.choice(turns, count) + random.integers(-3, 3, count))
    age, sector = random.integers(0, 12, count), random.choice([11, 23, 42, 54, 72], count)
    risk = 1 / (1 + np.exp(1 + 0.3 * age - 1.5 * (sector == 42)))
    joined = np.where(random.random(count) < 0.05, 9999, made.dt.year().to_numpy() - age)
    return pl.DataFrame(
        {
            "loan_id": [f"{number:05}" for number in range(count)],
            "issue_date": made,
            "year_joined": joined,
            "naics": sector,
            "default": (random.random(count) < risk).astype(int),
        }
    )


@pytest.fixture(scope="module")
def model(tape):
    return obligor.train(tape, target="default", models="scorecard", effort="quick").model


def test_the_same_applicants_score_alike_seven_years_on(tape, model):
    year = pl.col("year_joined")
    later = tape.with_columns(pl.col("issue_date").dt.offset_by("7y"), year + 7 * (year < 9999))
    assert set(model.columns) == {"year_joined", "naics"}
    assert model.predict(later).equals(model.predict(tape))


def test_a_code_has_no_order(tape, model):
    loans = [tape.row(0, named=True) | {"naics": code} for code in (23, 42, 54)]
    below, own, above = model.predict(loans)["default_probability"]
    assert own > 2 * max(below, above)


def test_a_year_of_two_digits_is_referred(tape, model):
    score = model.predict(tape.row(0, named=True) | {"year_joined": 12}).row(0, named=True)
    assert score["decision"] == "refer" and "four digits" in score["warnings"]


def test_sql_agrees(tape, model, engine):
    engine.load(tape, "loans")
    found = engine.query(to_sql(model, dialect=engine.dialect, table="loans")).sort("loan_id")
    assert found["points"].to_list() == model.predict(tape)["points"].to_list()


def test_onnx_agrees(tape, model):
    feed = {
        "issue_date": tape["issue_date"].to_physical().cast(pl.Float64).to_numpy(),
        "year_joined": tape["year_joined"].cast(pl.Float64).to_numpy(),
        "naics": tape["naics"].cast(pl.String).to_numpy(),
    }
    (found,) = onnxruntime.InferenceSession(to_onnx(model)).run(["default_probability"], feed)
    np.testing.assert_allclose(found, model.predict(tape)["default_probability"], atol=1e-12)


def test_without_a_decision_date_a_year_is_left_out_unless_kept(tape):
    undated = tape.drop("issue_date")
    assert obligor.audit(undated, target="default").excluded["year_joined"] == "undated-year"
    assert "year_joined" in obligor.audit(undated, target="default", keep="year_joined").features

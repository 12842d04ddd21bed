"""A model of a panel, from training to scores, exports, monitoring and provisions."""

import asyncio

import duckdb
import httpx
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import obligor
from obligor.base.errors import InputError
from obligor.scoring.service.app import create_app
from obligor.simulation.panel import simulate_panel

OPTIONS = {"period": "month", "default_when": "dpd >= 90", "models": "logistic", "effort": "quick"}
MONTH, DPD = pl.col("month"), pl.col("dpd")


@pytest.fixture(scope="module")
def tape():
    rows, truth = simulate_panel(4000, seed=1)
    return rows.with_columns(truth=truth)


@pytest.fixture(scope="module")
def run(tape, tmp_path_factory):
    out = tmp_path_factory.mktemp("panel")
    result = obligor.train(tape.drop("truth"), loss="loss_amount", out=out, jobs=1, **OPTIONS)
    assert "Roll rates" in (out / "report.html").read_text(encoding="utf-8")
    assert obligor.load(out / "model.obligor").panel == result.model.panel
    return result


@pytest.fixture(scope="module")
def scores(run, tape):
    return run.model.predict(tape, summaries=True)


@pytest.fixture(scope="module")
def today(tape):
    return tape.filter(MONTH.max() == MONTH, pl.col("status") == "Open", DPD < 90)


def post(model, body):
    async def ask():
        transport = httpx.ASGITransport(create_app(model, "0"))
        async with httpx.AsyncClient(transport=transport, base_url="http://test") as client:
            return await client.post("/score", json=body)

    return asyncio.run(ask())


def test_the_sides_share_no_loan_and_no_period_of_outcomes(run):
    train, test = run.split.train, run.split.test
    assert not set(train.table["loan_id"]) & set(test.table["loan_id"])
    assert (train.period + train.histories.watched).max() <= test.period.min()
    assert (train.period + train.histories.months).max() <= test.period.min()


def test_each_open_loan_gets_about_its_true_risk(scores, today):
    assert scores["loan_id"].to_list() == today["loan_id"].to_list()
    predicted, truth = scores["default_probability"].to_numpy(), today["truth"].to_numpy()
    assert predicted.mean() == pytest.approx(truth.mean(), rel=0.2)
    assert np.corrcoef(predicted, truth)[0, 1] > 0.93


def test_a_loan_scores_the_same_alone_and_in_any_order(run, tape, scores):
    shuffled = run.model.predict(tape.sample(fraction=1, shuffle=True, seed=0), summaries=True)
    assert_frame_equal(shuffled.sort("loan_id"), scores)
    alone = run.model.predict(tape.filter(loan_id=scores["loan_id"][0]), summaries=True)
    assert_frame_equal(alone, scores.head(1))


def test_a_book_that_has_aged_is_still_scored(run, tape, today):
    aged = tape.with_columns(pl.col("months_on_book") + 500)
    assert run.model.predict(aged).height == today.height


def test_a_tape_without_the_past_is_refused(run, today):
    with pytest.raises(InputError, match="Give the earlier rows too"):
        run.model.predict(today)


def test_the_service_takes_earlier_rows_or_their_summaries(run, tape, today, scores):
    row = scores["default_probability"].arg_max()
    *history, loan = tape.filter(loan_id=scores["loan_id"][row]).to_dicts()
    summaries = scores.select(list(run.model.derived)).row(row, named=True)
    for body in (loan | {"history": history[::-1]}, loan | summaries):
        answer = post(run.model, body).json()
        assert answer["default_probability"] == pytest.approx(scores["default_probability"][row])
        assert answer["loan_id"] == loan["loan_id"]
    assert "'history'" in post(run.model, loan).text
    defaulted = loan | {"dpd": 120, "history": history}
    assert "already in default" in post(run.model, defaulted).text


def test_sql_agrees_given_the_summaries(run, today, scores, tmp_path):
    today.hstack(scores.select(list(run.model.derived))).write_parquet(tmp_path / "loans.parquet")
    obligor.export(run, out=tmp_path / "model.sql", dialect="duckdb")
    query = (tmp_path / "model.sql").read_text(encoding="utf-8")
    assert "latest row of each loan" in query
    with duckdb.connect() as database:
        database.read_parquet(str(tmp_path / "loans.parquet")).create_view("loans")
        found = database.sql(query).fetchnumpy()["default_probability"]
    np.testing.assert_allclose(found, scores["default_probability"], rtol=1e-6)


def test_monitoring_counts_each_default_once(run, tape, today):
    result = obligor.monitor(run, tape)
    entering = ((DPD >= 90) & (DPD.shift().over("loan_id") < 90)).sum()
    assert result.loans == today.height
    assert 0.6 < result.observed.tally.defaulted.sum() / tape.select(entering).item() <= 1


def test_the_true_risk_passes_validation(tape):
    outcome = {"period": "month", "default_when": "dpd >= 90"}
    result = obligor.validate(tape, scores="truth", higher_is="riskier", **outcome)
    assert len(result.loans) + sum(result.loans.set_aside.values()) == tape.height
    assert not result.scores["truth"].backtests.failed


def test_a_provision_rests_on_the_present_risk(run, tape, scores):
    result = obligor.provision(run, tape)
    loans = result.loans.join(tape.filter(MONTH.max() == MONTH), on="loan_id")
    assert loans["exposure"].to_list() == loans["balance"].to_list()
    assert loans.filter(DPD >= 90)["stage"].unique().to_list() == [3]
    assert loans.filter(DPD.is_between(30, 60))["stage"].unique().to_list() == [2]
    performing = loans.filter(DPD < 90)
    np.testing.assert_allclose(performing["probability_12m"], scores["default_probability"], 1e-6)
    assert 0 < result.provision < result.lifetime_loss < result.exposure


def test_a_loan_in_a_usual_gap_is_still_open(run, tape, today):
    seasoned = tape.filter(pl.len().over("loan_id") > 15)["loan_id"].implode()
    ids = today.filter(pl.col("loan_id").is_in(seasoned))["loan_id"]
    rows_left = MONTH.rank("ordinal", descending=True).over("loan_id")
    missed = pl.col("loan_id").replace_strict({ids[0]: 1, ids[1]: 12}, default=0)
    holes = pl.col("loan_id").is_in(ids[2:30].implode()) & (rows_left == 5)
    gaps = tape.filter(rows_left > missed, ~holes)
    result, whole = obligor.provision(run, gaps), obligor.provision(run, tape)
    last = gaps.sort("month").group_by("loan_id").last()
    owed = dict(last["loan_id", "balance"].rows())
    assert result.loans.filter(loan_id=ids[0])["exposure"].item() == owed[ids[0]]
    assert result.open_loans == whole.open_loans - 1
    assert result.filled_in == {"row": 1}
    assert (1, owed[ids[1]]) in result.omitted.values()
    assert "no mark of closing" in result.summary()
    assert ids[0] in run.model.predict(gaps)["loan_id"]


def test_nothing_after_a_date_changes_its_provision(run, tape):
    rewound = obligor.provision(run, tape, as_of="2022-06-30").loans
    assert_frame_equal(rewound, obligor.provision(run, tape.filter(MONTH <= 202206)).loans)

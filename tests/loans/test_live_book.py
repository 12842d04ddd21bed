import asyncio
import datetime

import duckdb
import httpx
import numpy as np
import onnxruntime
import polars as pl
import pytest
from pytest import approx
from statsmodels.duration.survfunc import CumIncidenceRight

import obligor
from obligor.scoring.service.app import create_app
from obligor.simulation.live_book import simulate_live_book
from obligor.stats.incidence import CENSORED, DEFAULT, MATURED, OPEN, PREPAID

LIVE = {"target": "status", "date": "opened"}
QUICK = {"effort": "quick", "jobs": 1}


@pytest.fixture(scope="module")
def live():
    return simulate_live_book(12_000, seed=3, months=66, growth=0.03)


@pytest.fixture(scope="module")
def run(live):
    return obligor.train(live.tape, models="scorecard", **LIVE, **QUICK)


def test_every_loan_counts_and_the_open_statuses_are_listed(label, live):
    loans = label(live.tape, **LIVE)
    still_open = int((live.tape["status"] == "Current").sum())
    assert (len(loans), loans.set_aside) == (12_000, {})
    assert loans.open_statuses == {"Current": still_open}
    assert f"Current: {still_open:,}" in " ".join(loans.notes)


@pytest.mark.parametrize("options", [{"end_date": "x"}, {"default_date": "x"}, {}])
def test_an_end_date_is_found_under_any_name_or_option(label, live, options):
    loans = label(live.tape.rename({"closed": "x"}), **LIVE, **options)
    assert loans.outcome.end_date == "x"
    assert loans.curves == label(live.tape, **LIVE).curves


def test_a_maturity_date_is_not_an_end_date(label, live):
    due = pl.col("opened").dt.offset_by(pl.format("{}mo", "term_months"))
    failed = pl.when(pl.col("status") == "Charged Off").then("closed")
    loans = label(live.tape.with_columns(end_date=due, failed=failed).drop("closed"), **LIVE)
    assert (loans.outcome.end_date, loans.outcome.default_date) == (None, "failed")
    assert loans.as_of == datetime.date(2024, 12, 31)
    assert not loans.curves.has_prepayment


def test_the_curves_agree_with_aalen_johansen(label):
    tape = simulate_live_book(30_000, months=60, growth=0, drift=0, terms=[36]).tape
    loans = label(tape, **LIVE)
    event, months = loans.histories.event, loans.histories.months
    with np.errstate(all="ignore"):
        reference = CumIncidenceRight(
            months, np.select([event == DEFAULT, event != OPEN], [1, 2], 0)
        )
    [curve] = loans.curves.by_term
    for age in (6, 12, 24, 35):
        at = np.searchsorted(reference.times, age, side="right") - 1
        assert curve.default[age] == approx(reference.cinc[0][at], rel=0.02)
        assert curve.prepaid[age] == approx(reference.cinc[1][at], rel=0.02)


@pytest.mark.parametrize("seasoning", ["level", "hump"])
@pytest.mark.parametrize("months, growth", [(84, 0.01), (48, 0.08)])
def test_the_weighted_rate_is_the_true_lifetime_rate(label, months, growth, seasoning):
    book = simulate_live_book(
        60_000, 1, months=months, growth=growth, drift=0, terms=[36], seasoning=seasoning
    )
    loans = label(book.tape["opened", "term_months", "status", "closed"], **LIVE)
    assert loans.dataset([]).rate == approx(book.true_probability.mean(), rel=0.05)


def test_events_follow_from_the_status_and_the_end_date(label):
    tape = """opened,term,status,closed
2020-01-31,12,Charged Off,2020-07-31
2020-01-31,12,Fully Paid,2020-05-31
2020-01-31,12,Fully Paid,2021-01-31
2020-01-31,12,Refinanced,2020-03-31
2020-01-31,12,Sold,2020-04-30
2020-01-31,12,Sold,
2020-01-31,12,Not funded,
2020-10-31,12,Current,
"""
    options = {"bad": "Charged Off", "good": "Fully Paid", "end_date": "closed"}
    loans = label(tape, strict=False, **LIVE, **options)
    assert loans.histories.event.tolist() == [DEFAULT, PREPAID, MATURED, PREPAID, CENSORED, OPEN]
    assert loans.histories.months.tolist() == [6, 4, 12, 2, 3, 3]
    assert loans.histories.watched.tolist() == [12, 12, 12, 12, 3, 3]
    assert sum(loans.set_aside.values()) == 2
    earlier = label(tape, strict=False, as_of="2020-07-31", **LIVE, **options)
    assert earlier.histories.event.tolist() == [DEFAULT, PREPAID, OPEN, PREPAID, CENSORED]


def test_without_a_term_a_life_is_what_the_tape_has_seen(label):
    loans = label(simulate_live_book(5_000, months=20, growth=0).tape.drop("term_months"), **LIVE)
    assert 17 <= loans.outcome.life <= 19
    assert f"within {loans.outcome.life} months" in loans.outcome.description


def flagged(tape):
    return tape.with_columns(status=(pl.col("status") == "Charged Off").cast(pl.Int8))


@pytest.mark.parametrize("payoffs_dated", [True, False])
def test_a_flag_on_young_loans_means_no_default_so_far(label, live, payoffs_dated):
    tape = flagged(live.tape)
    if not payoffs_dated:
        tape = tape.with_columns(pl.when(pl.col("status") == 1).then("closed"))
    loans = label(tape, **LIVE)
    assert loans.is_live
    assert loans.dataset([]).rate == approx(label(live.tape, **LIVE).dataset([]).rate, rel=0.06)


def test_without_dates_young_flagged_loans_are_left_out_and_the_cost_is_told(label):
    book = simulate_live_book(8_000, months=60, growth=0, drift=0, terms=[36])
    loans = label(flagged(book.tape).drop("closed"), **LIVE)
    assert loans.histories.age.min() >= 24
    assert f"costs {8_000 - len(loans):,} loans" in loans.notes[-1]
    assert "--end-date" in loans.notes[-1]
    closed = flagged(book.tape).filter(pl.col("opened").dt.year() < 2022)
    assert label(closed, **LIVE).outcome.window == "all"


def test_a_live_book_is_tested_on_each_vintage_and_out_of_time(run, live):
    by_year = [
        np.unique_counts(side.dates.astype("M8[Y]")).counts
        for side in (run.split.train, run.split.test)
    ]
    assert by_year[1] / (by_year[0] + by_year[1]) == approx(0.25, abs=0.01)
    assert run.test.metrics["expected_defaults"] == approx(run.test.metrics["defaults"], rel=0.1)
    assert run.rewound.finalist.out_of_fold.loans.dates.max() <= np.datetime64(run.rewound.as_of)
    assert "Out of time" in run.summary()
    probability = run.model.predict(live.tape)["default_probability"].to_numpy()
    assert np.corrcoef(probability, live.true_probability)[0, 1] > 0.85


def test_test_loans_do_not_shape_the_curves(live):
    late = (pl.col("opened") >= datetime.date(2023, 1, 1)) & (pl.col("loan_id") % 2 == 0)
    changed = live.tape.with_columns(
        status=pl.when(late)
        .then(pl.col("status").replace("Charged Off", "Fully Paid"))
        .otherwise("status")
    )
    first, second = (
        obligor.train(tape, models="logistic", test_from="2023-01-01", **LIVE, **QUICK).model
        for tape in (live.tape, changed)
    )
    assert (first.curves, first.predictor) == (second.curves, second.predictor)


def test_probabilities_never_fall_with_time(run, live):
    scores = run.model.predict(live.tape, months=[24, 6, 12, 600])
    names = [f"default_probability_{months}m" for months in (6, 12, 24, 600)]
    assert (np.diff(scores[names].to_numpy(), axis=1) >= 0).all()
    assert scores[names[-1]].to_numpy() == approx(scores["default_probability"].to_numpy())
    assert scores[names[1]].mean() == approx(live.probability_within(12).mean(), rel=0.15)


def test_the_exports_and_the_service_give_the_same_months(run, live, tmp_path):
    odd_terms = pl.Series([36, 60, 46, 47, None, -1, 900] * 3, dtype=pl.Float64)
    loans, name = live.tape.head(21).with_columns(term_months=odd_terms), "default_probability_12m"
    expected = run.model.predict(loans, months=12)[name].to_numpy()
    for file in ("model.sql", "model.onnx"):
        obligor.export(run.model, out=tmp_path / file, months=12)
    assert duckdb.sql((tmp_path / "model.sql").read_text()).pl()[name].to_numpy() == approx(
        expected
    )
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    feed = {
        each.name: loans[each.name].cast(pl.Float64).to_numpy() for each in session.get_inputs()
    }
    assert session.run([name], feed)[0] == approx(expected)
    client = httpx.AsyncClient(
        transport=httpx.ASGITransport(create_app(run.model, "")), base_url="http://localhost"
    )
    answer = asyncio.run(
        client.post("/score?months=12&months=24", json=loans[list(feed)].row(1, named=True))
    )
    assert answer.json()[name] == approx(expected[1])


def test_a_model_without_curves_says_how_to_get_them(run, live):
    with pytest.raises(obligor.InputError, match="--end-date"):
        run.model.model_copy(update={"curves": None}).predict(live.tape.head(), months=12)


@pytest.mark.parametrize("late_by", ["1mo", "12mo", "72y"])
def test_a_few_mistyped_dates_do_not_move_the_extract(label, live, late_by):
    last = pl.col("closed") == datetime.date(2024, 12, 31)
    slipped = pl.when(last & (last.cum_sum() <= 3)).then(pl.col("closed").dt.offset_by(late_by))
    loans = label(live.tape.with_columns(closed=slipped.otherwise("closed")), **LIVE)
    assert loans.as_of == datetime.date(2024, 12, 31)
    assert loans.defaulted.sum() == (live.tape["status"] == "Charged Off").sum()


@pytest.mark.parametrize("as_flag", [True, False])
def test_an_open_loans_scheduled_end_is_not_a_closing(label, live, as_flag):
    due = pl.col("opened") + pl.duration(days=pl.col("term_months") * 30.4)
    tape = live.tape.with_columns(end_date=pl.col("closed").fill_null(due)).drop("closed")
    loans = label(flagged(tape) if as_flag else tape, **LIVE)
    assert loans.as_of == datetime.date(2024, 12, 31)
    assert loans.dataset([]).rate == approx(label(live.tape, **LIVE).dataset([]).rate, rel=0.02)


def test_other_endings_are_listed_and_a_default_among_them_is_refused(label, live):
    def with_status(word):
        some = (pl.col("status") == "Fully Paid") & (pl.col("loan_id") % 2 == 0)
        return live.tape.with_columns(status=pl.when(some).then(pl.lit(word)).otherwise("status"))

    options = LIVE | {"bad": "Charged Off", "good": "Fully Paid"}
    assert "count as repaid (Rolled: " in label(with_status("Rolled"), **options).notes[-1]
    with pytest.raises(obligor.InputError, match="'Defaulted' in 'status' sounds like a default"):
        label(with_status("Defaulted"), **options)


def test_lendingclubs_column_names_do_not_hide_an_end_date(label, live):
    names = {"interest_rate": "int_rate", "bureau_score": "fico_range_low", "amount": "loan_amnt"}
    tape = live.tape.rename(names).with_columns(sub_grade=pl.lit("A1"))
    assert label(tape, **LIVE).outcome.end_date == "closed"


@pytest.mark.parametrize("name, options", [("closed", {}), ("x", {"end_date": "x"})])
def test_end_dates_may_be_a_spreadsheets_counts_of_days(label, live, name, options):
    serial = pl.col("closed").cast(pl.Int32) + 25_569
    tape = live.tape.with_columns(serial).rename({"closed": name})
    assert label(tape, **LIVE, **options).curves == label(live.tape, **LIVE).curves


def test_an_end_date_that_holds_no_dates_is_refused(label, live):
    with pytest.raises(obligor.InputError, match="--end-date"):
        label(live.tape, end_date="inquiries", **LIVE)


def test_a_closed_flag_is_not_a_date(load, live):
    tape = load(live.tape.with_columns(closed=pl.col("closed").is_not_null().cast(pl.Int8)))
    assert tape.rules.columns["closed"].kind == "number"

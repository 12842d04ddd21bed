import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from obligor.base.errors import InputError
from obligor.simulation import book as book_module
from obligor.simulation.book import AS_OF, YOUNG_BOOK_YEARS, book_batches, simulate_book
from obligor.simulation.hardship import WAVE_TYPE
from obligor.simulation.layout import COLUMNS
from obligor.simulation.products import simulate_product
from obligor.simulation.titles import TITLE_EFFECTS

CLOSED = ["Fully Paid", "Charged Off"]


@pytest.fixture(scope="module")
def book():
    return simulate_book(100_000, seed=1)


def months(tape, name):
    dates = ("01-" + tape[name]).str.to_date("%d-%b-%Y")
    return dates.dt.year().cast(pl.Int64) * 12 + dates.dt.month()


def months_to_charge_off(tape, since):
    last = months(tape, "last_pymnt_d").fill_null(months(tape, "issue_d"))
    return (last + 5 - months(tape, since)).to_numpy()


def age(tape, since):
    return (AS_OF.year * 12 + AS_OF.month - months(tape, since)).to_numpy()


def assert_calibrated(happened, probability):
    for part in np.array_split(np.argsort(probability), 5):
        error = np.sqrt(np.sum(probability[part] * (1 - probability[part])))
        assert abs(happened[part].sum() - probability[part].sum()) < 4 * error


def test_the_layout_is_lendingclubs(data):
    header = (data / "lendingclub/raw/percent-strings.csv").read_text().splitlines()[0]
    assert header.split(",") == COLUMNS


def test_cells_are_spelt_as_in_the_raw_export(book):
    tape = book.tape.head(2_000)
    assert tape.columns == [*COLUMNS, "simulated"]
    assert set(tape["term"]) == {" 36 months", " 60 months"}
    assert tape["int_rate"].str.contains(r"^ [ \d]\d\.\d\d%$").all()
    assert tape["issue_d"].str.contains(r"^[A-Z][a-z]{2}-20\d\d$").all()
    assert {"< 1 year", "10+ years", None} <= set(tape["emp_length"])
    assert 650 < len(tape.write_csv()) / len(tape) < 780


def test_a_seed_fixes_the_book():
    assert simulate_book(300, seed=5).tape.equals(simulate_book(300, seed=5).tape)
    assert not simulate_book(300, seed=5).tape.equals(simulate_book(300, seed=6).tape)


def test_batches_hold_the_same_loans(monkeypatch):
    monkeypatch.setattr(book_module, "_BATCH_ROWS", 100)
    batches = list(book_batches(201, seed=3))
    assert [len(batch) for batch in batches] == [100, 100, 1]
    assert pl.concat(batches).equals(simulate_book(201, seed=3).tape)
    assert pl.concat(batches)["id"].is_unique().all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rows": 0}, "at least one loan"),
        ({"rows": 5, "seed": -1}, "negative"),
        ({"rows": 5, "years": 0}, "Choose from 1"),
        ({"rows": 5, "plan_share": 2}, "between 0 and 1"),
    ],
)
def test_impossible_books_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        simulate_book(**arguments)


def test_an_unknown_product_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'cards'"):
        simulate_product("card", 10)


def test_the_truth_ranks_as_well_as_real_loans_allow_and_beats_the_grade(book):
    defaults = book.truth["defaults"]
    best = roc_auc_score(defaults, book.true_probability)
    grade = roc_auc_score(defaults, book.tape["sub_grade"].rank("dense"))
    assert 0.71 < best < 0.73
    assert 0.02 < best - grade < 0.06


def test_the_true_probability_matches_the_charge_offs_of_old_loans(book):
    old = age(book.tape, "issue_d") >= 65
    charged_off = (book.tape["loan_status"] == "Charged Off").to_numpy()
    assert book.tape["loan_status"].filter(old).is_in(CLOSED).all()
    assert old.mean() > 0.55
    assert_calibrated(charged_off[old], book.true_probability[old])


def test_the_truth_for_a_horizon_matches_the_tape(book):
    old = age(book.tape, "issue_d") >= 12
    charged_off = (book.tape["loan_status"] == "Charged Off").to_numpy()
    in_time = charged_off & (months_to_charge_off(book.tape, "issue_d") <= 12)
    assert_calibrated(in_time[old], book.probability_within(12)[old])


def test_the_truth_for_plans_matches_the_tape(book):
    planned = book.tape["hardship_type"].is_not_null().to_numpy()
    assert 0.04 < planned.mean() < 0.06
    assert np.isnan(book.plan_probability(12)[~planned]).all()
    assert_calibrated(book.truth["defaults"].to_numpy()[planned], book.plan_probability()[planned])

    old = planned & (age(book.tape, "hardship_start_date") >= 12)
    charged_off = (book.tape["loan_status"] == "Charged Off").to_numpy()
    in_time = charged_off & (months_to_charge_off(book.tape, "hardship_start_date") <= 12)
    assert_calibrated(in_time[old], book.plan_probability(12)[old])


def test_a_loan_is_late_for_five_months_and_then_charged_off(book):
    waited = age(book.tape, "issue_d") - months_to_charge_off(book.tape, "issue_d") + 5
    status = book.tape["loan_status"].to_numpy()
    assert set(waited[status == "Late (31-120 days)"]) == {1, 2, 3, 4}
    assert waited[status == "Charged Off"].min() == 5
    assert set(waited[status == "Current"]) == {0}


def test_payments_add_up(book):
    tape = book.tape
    parts = ["total_rec_prncp", "total_rec_int", "total_rec_late_fee", "recoveries"]
    np.testing.assert_allclose(tape[parts].sum_horizontal(), tape["total_pymnt"], atol=0.011)
    sound = tape.filter(pl.col("loan_status") != "Charged Off")
    repaid_and_owed = sound["total_rec_prncp"] + sound["out_prncp"]
    np.testing.assert_allclose(repaid_and_owed, sound["funded_amnt"], atol=0.011)
    assert sound["recoveries"].max() == 0
    assert tape["total_rec_int"].min() >= 0


def test_the_late_wave_is_safer_mostly_open_and_flattered_by_its_closed_loans(book):
    plans = book.tape.hstack(book.truth[["defaults"]]).drop_nulls("hardship_type")
    wave = plans.filter(pl.col("hardship_type") == WAVE_TYPE)
    closed = wave.filter(pl.col("loan_status").is_in(CLOSED))
    assert 0.25 < len(wave) / len(plans) < 0.55
    assert len(closed) < 0.45 * len(wave)
    assert wave["defaults"].mean() < 0.6 * plans["defaults"].mean()
    assert closed["defaults"].mean() < 0.8 * wave["defaults"].mean()


def test_planted_title_effects_show_among_plans_and_other_words_do_not(book):
    plans = book.tape.hstack(book.truth[["defaults"]]).drop_nulls("hardship_type")
    titles = plans["emp_title"].str.to_lowercase()

    def log_odds(loans):
        rate = plans["defaults"].filter(loans).mean()
        return np.log(rate / (1 - rate))

    neutral = log_odds(~titles.str.contains_any(list(TITLE_EFFECTS)))
    for word, effect in (TITLE_EFFECTS | {"manager": 0}).items():
        assert log_odds(titles.str.contains(word)) - neutral == pytest.approx(effect, abs=0.5)


def test_on_a_young_book_closed_loans_overstate_the_risk_about_threefold():
    young = simulate_book(30_000, years=YOUNG_BOOK_YEARS)
    status = young.tape["loan_status"]
    closed = status.filter(status.is_in(CLOSED))
    assert 1 - len(closed) / len(status) == pytest.approx(0.7, abs=0.03)
    assert 2.5 < (closed == "Charged Off").mean() / young.probability_within(12).mean() < 3.3

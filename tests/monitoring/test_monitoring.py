import json

import numpy as np
import polars as pl
import pytest
from pytest import approx

import obligor
from obligor.base.settings.tape import OutcomeSettings
from obligor.loans.labelling import loan_book
from obligor.loans.tape import load_tape
from obligor.simulation.book import simulate_book
from obligor.stats.discrimination import Ranking
from obligor.stats.odds import expit

QUICK = {"models": "scorecard", "effort": "quick", "jobs": 1}


def draw(count, seed, shift=0.0, signal=1.0):
    random = np.random.default_rng(seed)
    debt, income = random.uniform(0, 40, count), random.lognormal(10.8, 0.5, count)
    risk = expit(shift - 2 + signal * ((debt - 20) / 12 - np.log(income / 50_000)))
    return pl.DataFrame(
        {
            "issued": np.datetime64("2020-01-01") + random.integers(0, 360, count),
            "debt": debt.round(1),
            "income": income.round(),
            "status": np.where(random.random(count) < risk, "Charged Off", "Fully Paid"),
        }
    )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    obligor.train(draw(20_000, 0), target="status", date="issued", out=folder, **QUICK)
    return folder


@pytest.fixture(scope="module")
def model(run):
    return obligor.load(run / "model.obligor")


def test_more_of_the_same_loans_raise_no_alarm(model):
    result = obligor.monitor(model, draw(2_000, 1), fail_on="any")
    assert (result.alarms, result.failed) == ([], False)
    assert result.inputs.by_month["month"].n_unique() == 12
    assert result.backtests.grades["loans"].sum() == 2_000


@pytest.mark.parametrize(
    ("change", "alarm"), [({"shift": 0.7}, "calibration"), ({"signal": 0.2}, "auc")]
)
def test_a_change_in_outcomes_raises_its_alarm(model, change, alarm):
    tape = draw(2_000, 1, **change)
    assert obligor.monitor(model, tape, fail_on=alarm).failed
    assert not obligor.monitor(model, tape, fail_on="drift").failed


def test_recalibrating_gives_the_factor_on_the_odds(model):
    result = obligor.monitor(model, draw(20_000, 1, shift=0.7))
    advice = result.document().verdict[1]
    assert "--anchor-rate" in advice
    assert float(advice.split()[-1].rstrip(".")) == approx(np.exp(0.7), rel=0.1)
    assert "only for too many defaults" in result.document().sections[0].parts[2].note


def test_a_tape_with_no_outcome_or_date_still_shows_drift(model, run):
    tape = draw(500, 1).select(pl.col("debt") / 2, "income")
    result = obligor.monitor(model, tape, config=run / "obligor.toml")
    assert result.inputs.drifted == ["debt"]
    assert result.backtests is None and "has no column 'status'" in result.summary()
    assert not result.failed


def test_a_tree_does_not_drift_on_its_own_training_loans():
    tape = draw(1_000, 0).drop("issued")
    tree = obligor.train(tape, target="status", **QUICK | {"models": "tree", "champion": "tree"})
    assert obligor.monitor(tree.model, tape).score.columns["psi"][0] < 0.05


def test_a_change_of_unit_is_reported_and_not_refused(model):
    result = obligor.monitor(model, draw(500, 1).with_columns(pl.col("income") / 1_000))
    assert result.inputs.columns["column", "status"].row(0) == ("income", "unit change")
    assert "unit seems to have changed" in result.summary()


@pytest.mark.parametrize("unknown", ["Current", None])
def test_early_defaults_among_open_loans_are_not_back_tested(model, unknown):
    status = pl.when(pl.int_range(pl.len()) % 3 == 0).then("status").otherwise(pl.lit(unknown))
    result = obligor.monitor(model, draw(900, 1).with_columns(status=status), fail_on="any")
    assert result.backtests is None and not result.failed
    assert "no loan's outcome has matured" in result.summary()
    assert ("still open: 'Current'" in result.summary()) == (unknown is not None)


def test_a_tape_stripped_of_its_open_loans_is_tested_only_where_the_term_has_run(model):
    tape = draw(2_000, 1).with_columns(term=pl.int_range(pl.len()) % 2 * 24 + 12)
    result = obligor.monitor(model, tape, as_of="2022-01-31")
    assert result.backtests.grades["loans"].sum() == 1_000


def test_weights_undo_sampling_and_where_picks_loans(model):
    tape = draw(8_000, 2).with_row_index().with_columns(bad=pl.col("status") == "Charged Off")
    sampled = tape.filter(pl.col("bad") | (pl.col("index") % 5 == 0))
    sampled = sampled.with_columns(w=5 - 4 * pl.col("bad"))
    assert "calibration" in obligor.monitor(model, sampled).alarms
    result = obligor.monitor(model, sampled, weight="W", where="index < 4000")
    assert result.alarms == []
    assert result.loans == (sampled["index"] < 4_000).sum()


def test_the_command_writes_its_outputs_and_fails_only_when_asked(run, tmp_path, command):
    draw(500, 1).with_columns(pl.col("debt") / 2).write_csv(tmp_path / "new.csv")
    line = ["monitor", run / "model.obligor", tmp_path / "new.csv", "--out", tmp_path / "out"]
    assert command(*line)[0] == 0
    assert command(*line, "--fail-on", "auc,drift")[0] == 1
    assert command(*line, "--fail-on", "everything")[0] == 2
    saved = json.loads((tmp_path / "out" / "results.json").read_text(encoding="utf-8"))
    assert (saved["drifted"], saved["failed"]) == (["debt"], True)
    assert "Drift of the inputs" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("horizon", [None, 18])
def test_without_curves_only_matured_loans_are_back_tested(horizon, tmp_path):
    kept = "loan_status issue_d last_pymnt_d term sub_grade int_rate annual_inc dti".split()
    old, new = (simulate_book(6_000, seed).tape[kept] for seed in (0, 1))
    model = obligor.train(old, horizon=horizon, **QUICK).model
    for number, part in enumerate(new.iter_slices(2_000)):
        part.write_csv(tmp_path / f"{number}.csv")
    result = obligor.monitor(model.model_copy(update={"curves": None}), tmp_path)

    settings = OutcomeSettings(horizon=horizon)
    loans = loan_book(load_tape(new, settings), settings, matured_only=True)
    probability = model.predict(loans.table)["default_probability"].to_numpy()
    exact = Ranking(loans.defaulted, probability).auc_estimate()
    tested = result.backtests.to_dict()
    assert len(loans) < 5_500
    assert (tested["loans"], tested["defaults"]) == (len(loans), loans.defaulted.sum())
    assert tested["predicted_rate"] == approx(probability.mean())
    assert tested["auc"] == approx(exact.value, abs=3e-4)
    assert result.backtests.auc.standard_error == approx(exact.standard_error, rel=0.01)


def test_declined_applications_do_not_make_a_vintage_immature(model):
    declined = draw(300, 2).with_columns(status=pl.lit("Declined"))
    result = obligor.monitor(model, pl.concat([draw(1_000, 1), declined]))
    assert result.backtests.grades["loans"].sum() == 1_000


def test_young_loans_flagged_good_are_not_back_tested_as_repaid(model):
    young = pl.col("issued") >= pl.date(2020, 9, 1)
    tape = draw(6_000, 1).with_columns(flag=(pl.col("status") == "Charged Off") & ~young)
    result = obligor.monitor(model, tape, target="flag", bad="true", good="false")
    assert 3_000 < result.backtests.grades["loans"].sum() <= tape.filter(~young).height
    assert result.alarms == []


def test_a_model_of_early_lendingclub_loans_names_what_drifted_later(data):
    folder = data / "lendingclub"
    training = obligor.train(
        folder / "loans-2007-2011.csv.gz", unconstrained=True, **QUICK | {"models": "logistic"}
    )
    assert training.lending.basis.realised and training.lending.basis.lender_grade == "sub_grade"
    result = obligor.monitor(training.model, folder / "raw" / "open-loans-2007-2018.csv")
    assert {"dti", "loan_amnt"} <= set(result.inputs.drifted)
    assert "unit change" not in result.inputs.columns["status"]


@pytest.mark.parametrize(
    ("column", "cause"), [("issued", "no decision date"), ("status", "blank outcome")]
)
def test_a_blank_column_is_named_as_the_cause_of_no_back_test(model, column, cause):
    tape = draw(200, 1).with_columns(pl.lit(None, pl.String).alias(column))
    assert cause in obligor.monitor(model, tape).observed.problem


@pytest.mark.parametrize("terms", [("short", "long"), ("3 years", "5 years")])
def test_a_term_that_is_not_in_months_is_read_as_training_read_it(terms):
    tape = draw(2_000, 0)
    risky = (tape["status"] == "Charged Off").to_numpy() ^ (np.arange(2_000) % 3 == 0)
    tape = tape.with_columns(term=np.where(risky, *terms))
    model = obligor.train(tape, target="status", date="issued", keep="term", **QUICK).model
    assert "term" in model.columns
    result = obligor.monitor(model, tape, as_of="2026-01-31")
    assert result.backtests.grades["loans"].sum() == 2_000
    early = obligor.monitor(model, tape, as_of="2021-01-31")
    assert (early.backtests is None) == (terms[0] == "3 years")


def test_defaults_without_dates_stop_a_back_test_that_they_would_flatter():
    failed = pl.when(status="Charged Off").then(pl.col("issued").dt.offset_by("3mo"))
    tape = draw(2_000, 0).with_columns(failed=failed)
    window = {"date": "issued", "default_date": "failed", "horizon": 6, "as_of": "2022-01-31"}
    model = obligor.train(tape, target="status", **window, **QUICK).model
    assert obligor.monitor(model, tape, as_of="2022-01-31").backtests is not None
    half = tape.with_columns(failed=pl.when(pl.int_range(pl.len()) % 2 == 0).then("failed"))
    result = obligor.monitor(model, half, as_of="2022-01-31")
    assert result.backtests is None and "have no default date" in result.summary()

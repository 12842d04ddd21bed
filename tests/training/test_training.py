import json

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import brier_score_loss, roc_auc_score

import obligor
from obligor import InputError
from obligor.scoring.model_file import model_bytes

QUICK = {"target": "status", "effort": "quick"}
PLAIN = {**QUICK, "models": "logistic"}


def test_the_outputs_hold_the_promised_fields_and_account_for_every_row(blend_run):
    result, out = blend_run
    assert {path.name for path in out.iterdir()} == set(result.FILES)
    saved = json.loads((out / "results.json").read_text(), parse_constant=pytest.fail)
    rows, split = saved["audit"]["rows"], saved["split"]
    assert rows["read"] == rows["used"] + sum(rows["set_aside"].values())
    assert rows["used"] == split["train"] + split["test"] + split["neither"]
    assert saved["champion"] == "blend"
    assert saved["test"]["auc_low"] < saved["test"]["auc"] < saved["test"]["auc_high"]
    assert saved["models"].keys() == {"logistic", "scorecard", "lightgbm", "blend"}


def test_the_model_that_was_tested_is_the_one_saved(blend_run, applications):
    result, out = blend_run
    tested = applications[result.split.fold.test]
    probability = obligor.load(out / "model.obligor").predict(tested)["default_probability"]
    defaulted = tested["status"] == "Charged Off"
    assert result.test.metrics["auc"] == pytest.approx(roc_auc_score(defaulted, probability))
    assert result.test.metrics["brier"] == pytest.approx(brier_score_loss(defaulted, probability))
    assert result.test.metrics["auc"] > 0.68


def test_the_same_seed_gives_the_same_file_whatever_the_jobs(applications, blend_run):
    for jobs in (1, 3):
        again = obligor.train(applications, **QUICK, champion="blend", jobs=jobs)
        assert model_bytes(again.model) == (blend_run[1] / "model.obligor").read_bytes()


@pytest.mark.parametrize("options", [{}, {"horizon": 24, "champion": "scorecard"}])
def test_the_settings_file_repeats_the_run(book_csv, tmp_path, options):
    first = obligor.train(book_csv, effort="quick", seed=4, out=tmp_path, **options)
    second = obligor.train(book_csv, config=tmp_path / "obligor.toml")
    assert model_bytes(second.model) == model_bytes(first.model)
    assert second.comparison.table["auc"].equals(first.comparison.table["auc"])


@pytest.mark.parametrize(
    "options", [{}, {"resample": "smote"}, {"tune": "grid", "tune_budget": 2, "models": "lightgbm"}]
)
def test_shuffled_outcomes_leave_nothing_to_learn(applications, options):
    shuffled = applications.with_columns(pl.col("status").shuffle(seed=1))
    result = obligor.train(shuffled, **QUICK, **options)
    assert result.comparison.table["auc"].to_numpy() == pytest.approx(0.5, abs=0.06)
    assert result.test.metrics["auc_low"] < 0.5 < result.test.metrics["auc_high"]


def test_the_test_loans_have_no_say_in_the_model(applications):
    train, test = applications[:1000], applications[1000:]
    other = test.with_columns(pl.col("status").shuffle(seed=0), pl.col("a,b") * 2)
    first, second = (obligor.train(train, **QUICK, test=each).model for each in (test, other))
    assert (first.predictor, first.policy) == (second.predictor, second.policy)


def test_loans_that_are_also_in_the_test_file_do_not_train(applications):
    split = obligor.train(applications[:1100], **PLAIN, test=applications[1000:]).split
    assert (len(split.train), len(split.test), split.neither) == (1000, 500, 100)


def test_a_closed_tape_is_tested_on_its_latest_loans_without_its_leaks(book):
    result = obligor.train(
        book.tape, models="logistic", effort="quick", where="issue_d < '2015-06-01'"
    )
    assert result.split.train.dates.max() < result.split.test.dates.min()
    assert not set(result.model.columns) & set(result.loans.tape.roles.post_origination)
    assert result.test.baseline.name == "sub_grade"
    assert 0.62 < result.test.metrics["auc"] < 0.78
    assert "Simulated" in result.summary()


def test_at_application_the_lenders_view_is_the_baseline_and_no_input(book):
    result = obligor.train(book.tape, models="logistic", effort="quick", moment="application")
    assert not {"grade", "sub_grade", "int_rate", "installment", "funded_amnt"} & set(
        result.audit.features
    )
    assert result.test.baseline.name == "sub_grade"


@pytest.mark.parametrize("options", [{}, {"moment": "application"}])
def test_another_lenders_finest_grade_is_the_baseline(graded_loans, options):
    loans, grade = graded_loans.head(1500), pl.col("own_grade")
    tape = loans.select(
        "income", "debt", "bad", "own_grade", risk_band=grade // 2, bureau_rating="bureau_low"
    ).with_columns(current_rating=grade + 5 * pl.col("bad"))
    result = obligor.train(tape, **PLAIN | {"target": "bad"}, **options)
    tested = tape[result.split.fold.test]
    assert result.test.baseline.name == "own_grade"
    expected = roc_auc_score(tested["bad"], tested["own_grade"])
    assert result.test.baseline.auc.value == pytest.approx(expected)


@pytest.mark.parametrize("resample", ["none", "class-weights", "undersample", "smote"])
def test_probabilities_stay_at_the_natural_rate(applications, resample):
    result = obligor.train(applications, **PLAIN, resample=resample)
    mean = result.model.predict(applications)["default_probability"].mean()
    assert mean == pytest.approx((applications["status"] == "Charged Off").mean(), abs=0.02)


def test_weights_restore_the_rate_of_a_tape_sampled_to_even_odds(applications):
    bad, good = (applications.filter(pl.col("status") == s) for s in ("Charged Off", "Fully Paid"))
    sample = [
        bad.with_columns(w=1.0),
        good.head(bad.height).with_columns(w=good.height / bad.height),
    ]
    model = obligor.train(pl.concat(sample), **QUICK, weight="w").model
    mean = model.predict(applications)["default_probability"].mean()
    assert mean == pytest.approx(bad.height / applications.height, abs=0.03)


@pytest.mark.parametrize("model", ["xgboost", "bayes-point"])
def test_the_size_of_the_weights_changes_nothing(applications, model):
    weights = pl.Series(np.random.default_rng(0).integers(1, 4, applications.height))
    small, large = (
        obligor.train(
            applications.with_columns(w=size * weights),
            **QUICK,
            weight="w",
            models=model,
            champion=model,
        )
        .model.predict(applications)["default_probability"]
        .to_numpy()
        for size in (1, 1024)
    )
    assert small == pytest.approx(large)


def test_an_anchor_sets_the_mean_probability(applications):
    model = obligor.train(applications, **PLAIN, anchor_rate=0.05).model
    assert model.predict(applications)["default_probability"].mean() == pytest.approx(0.05, rel=0.1)


@pytest.mark.parametrize("from_file", [False, True])
def test_a_refit_saves_another_model_and_says_so(applications, from_file):
    tape, test = (applications[:1000], applications[1000:]) if from_file else (applications, None)
    tested, refitted = (
        obligor.train(tape, **PLAIN, test=test, refit=flag) for flag in (False, True)
    )
    assert refitted.test.metrics == tested.test.metrics
    assert refitted.model.predictor != tested.model.predictor
    assert "fitted again" in refitted.summary()


def test_a_users_own_estimator_joins_the_comparison_and_can_be_saved(applications, tmp_path):
    mine = ExtraTreesClassifier(20, min_samples_leaf=20, random_state=0)
    result = obligor.train(
        applications, **PLAIN, estimators={"mine": mine}, champion="mine", out=tmp_path
    )
    assert set(result.comparison.table["model"]) == {"logistic", "mine"}
    scores = obligor.load(tmp_path / "model.obligor").predict(applications, reasons=True)
    assert (
        roc_auc_score(applications["status"] == "Charged Off", scores["default_probability"]) > 0.68
    )


def test_only_a_sum_in_log_odds_becomes_champion_unasked(applications):
    assert obligor.train(applications, **QUICK, models="lda").champion == "logistic"


@pytest.mark.parametrize("validation", ["rolling", "holdout"])
def test_other_kinds_of_fold_calibrate_on_the_loans_they_score(book, validation):
    result = obligor.train(
        book.tape, models="logistic,blend", effort="quick", validation=validation
    )
    assert len(result.calibration.scored.loans) < len(result.split.train)
    assert np.all(result.comparison.table["auc"].to_numpy() > 0.58)


def test_hardship_models_the_plans_and_gives_segment_rules():
    from obligor.simulation.book import simulate_book

    tape = simulate_book(8000, seed=2, plan_share=0.15).tape
    result = obligor.train(tape, moment="hardship", models="logistic", effort="quick")
    assert len(result.loans) <= tape["hardship_start_date"].count()
    assert {"hardship_dpd", "emp_title"} <= set(result.audit.features)
    assert "hardship_status" not in result.audit.features
    assert result.segments["default_rate"].max() > result.segments["default_rate"].min()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "lightbgm"}, "Did you mean 'lightgbm'"),
        ({"parameters": {"logistic": {"depth": 2}}}, "no parameter 'depth'"),
        (
            {"champion": "tree", "parameters": {"tree": {"max_depth": -4}}},
            "'tree' could not be fitted",
        ),
        ({"test_from": "2020-01-01"}, "Name its column with --date"),
        ({"monotone": {"a,b": "descending"}, "champion": "forest"}, "cannot be held to --monotone"),
    ],
)
def test_bad_settings_name_their_fix(applications, options, message):
    with pytest.raises(InputError, match=message):
        obligor.train(applications, **PLAIN | options)

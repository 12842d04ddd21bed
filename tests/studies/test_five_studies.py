"""Each study with short fits: its runs, its checklist of exhibits, and what it must show."""

import json
import re

import jax
import numpy as np
import polars as pl
import pytest

import obligor
from obligor.base.exhibits import Chart, exhibits_in
from obligor.base.settings.study import StudySettings
from obligor.models.catalogue import CATALOGUE
from obligor.simulation.titles import TITLE_EFFECTS
from obligor.studies.german_taiwan.models import monthly_columns
from obligor.studies.study import find_study


@pytest.fixture(scope="module", autouse=True)
def quick_compilation():
    """One epoch is not worth optimising the compiled code for."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)
    jax.clear_caches()


def run(study, tape=None, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("obligor.studies.setup.QUICK_FOLDS", 2)
        result = obligor.study(study, tape, effort="quick", jobs=1, **options)
    assert not any(trial.errors for trial in result.trials.all)
    assert set(result.runs["model"]) <= CATALOGUE.keys()
    assert {"logistic", "lightgbm"} <= set(result.runs.filter(protocol="sound")["model"])
    # Every flaw is measured, or points to an exhibit that exists, or says why not.
    titles = {part.title for part in exhibits_in(result.document().sections)}
    assert set(re.findall('See "(.*?)"\\.', " ".join(result.flaws["worth"]))) <= titles
    if "protocol" not in options:
        assert not result.flaws["worth"].str.contains("both protocols").any()
    return result


def auc(result, protocol, condition, model):
    return result.runs.filter(protocol=protocol, condition=condition, model=model)["auc"].item()


@pytest.fixture(scope="module")
def german(short_study, data, tmp_path_factory):
    # Under another name and in another order, it is still the paper's data.
    out = tmp_path_factory.mktemp("german")
    loans = pl.read_csv(data / "german/credit.csv").reverse()
    study = short_study("german-taiwan", unchanged=["tuned-on-seen-rows"])
    return run(study, loans, target="default", out=out), out


def test_german_credit_is_recognised_and_its_vifs_are_the_papers(german):
    result, _ = german
    assert result.to_dict()["papers_data"] == "German credit"
    vifs = result.tables["vif"]
    assert vifs["uncentred"].round(4).to_list() == vifs["paper"].to_list()
    assert vifs["centred"].round(2).to_list() == [1.86, 1.99, 1.23, 1.08, 1.12, 1.04, 1.03]


def test_auc_099_comes_from_scoring_training_rows(german):
    result, _ = german
    assert auc(result, "published", "tuned-on-seen-rows", "gbm") > 0.95
    assert 0.70 < auc(result, "sound", "tuned", "gbm") < 0.82
    tuned = result.claims.filter(pl.col("paper") > 0.9)
    assert set(tuned["verdict"]) == {"overstated (provisional)"}


def test_the_first_screen_names_the_inferred_flaw_and_the_data_not_run(german):
    result, _ = german
    document = result.document()
    assert "Not run: Taiwan credit cards" in document.cautions[0]
    assert "scored-on-training-rows, which is inferred" in document.verdict[1]
    assert all(line in result.summary() for line in [*document.cautions, *document.verdict])


def test_smote_before_the_split_is_a_general_trap_and_pca_is_run(german):
    result, _ = german
    assert "smote-before-split" in result.tables["traps"]["trap"]
    assert "smote-before-split" not in result.tables["flaws"]["flaw"]
    assert result.tables["metrics_pca"].height == 5
    assert result.claims["sound"].is_not_null().all()


def test_every_exhibit_is_saved_and_the_claims_come_first(german):
    result, out = german
    exhibits = exhibits_in(result.document().sections)
    assert exhibits[0].name == "claims"
    assert {path.stem for path in out.glob("tables/*.csv")} == {part.name for part in exhibits}
    charts = {part.name for part in exhibits if isinstance(part, Chart)}
    assert {path.stem for path in out.glob("figures/*.svg")} == charts
    assert charts >= {"scatter_matrix", "roc_reduced", "importance_tuned", "loss_by_epoch"}
    runs = json.loads((out / "results.json").read_text())["runs"]
    assert {run["protocol"] for run in runs} == {"published", "sound", "flaw"}
    assert all(0 < run["metrics"]["auc"] <= 1 for run in runs)


def test_only_the_papers_own_loans_are_recognised(data):
    def paper_data(loans, target):
        return find_study("german-taiwan").set_up(loans, StudySettings(target=target)).paper_data

    german = pl.read_csv(data / "german/credit.csv")
    assert paper_data(german.with_columns(pl.col("default").shuffle(0)), "default") is None
    assert paper_data(german.drop("checking_balance"), "default") is None
    taiwan = paper_data(data / "taiwan/taiwan.csv", "default_payment_next_month")
    assert taiwan.name == "Taiwan credit cards"


def test_taiwans_months_are_read_oldest_first(data):
    months = monthly_columns(
        pl.read_csv(data / "taiwan/taiwan.csv", n_rows=1, infer_schema=False).columns
    )
    assert months[:3] == ["PAY_6", "BILL_AMT6", "PAY_AMT6"]
    assert months[-3:] == ["PAY_0", "BILL_AMT1", "PAY_AMT1"]


def test_the_image_study_on_a_simulated_book(short_study, small_book):
    result = run(short_study("image-hybrid"), small_book, sample=300)
    main = result.runs.filter(pl.col("condition").is_in(["original", "smote", "undersampled"]))
    assert main.filter(protocol="published").height == 8 * 3
    assert auc(result, "published", "post-origination-columns", "forest") > 0.95
    assert auc(result, "sound", "original", "forest") < 0.8
    assert not result.claims["claim"].str.contains("logistic").any()
    assert result.claims["sound"].is_not_null().all()
    assert result.questions["question"].str.contains("logistic").any()
    basis = dict(result.flaws["flaw", "basis"].rows())
    assert (basis["scored-on-training-rows"], basis["closed-loans-only"]) == ("general", "inferred")
    folding = result.tables["image_folding"].row(0, named=True)
    assert (folding["weights_in_2d"], folding["weights_in_1d"]) == (486_657, 228_417)
    assert folding["largest_log_odds_gap"] < 1e-6
    checklist = """
        themes engineered stages balancing image_counts parameters metric_definitions raw_columns
        chosen_columns statuses amount_by_class risk_bands missing_rates ranking score_densities
        scores_by_test example_features example_images example_largest box_plots correlations
        univariate tabular_metrics tabular_confusion cnn_metrics cnn_confusion cnn_means cnn_pairs
        network pipeline feature_sources
    """
    assert result.tables.keys() >= set(checklist.split())


def test_the_p2p_benchmark_on_a_simulated_book(short_study, small_book):
    result = run(short_study("p2p-benchmark"), small_book, sample=1_000)
    tables = result.tables
    assert tables["metrics"].shape == (8, 11)
    assert tables["pairs"].height == 28 * 9
    assert tables["p_values_kappa"].shape == (7, 8)
    assert tables["revenue"]["gain"][0] == 23_821_260
    loans = result.setup.sound.loans.table
    earned = (loans["total_pymnt"] - loans["funded_amnt"]).mean()
    assert tables["profit"]["approving_all"].to_list() == pytest.approx([earned] * 8, rel=0.01)
    balanced = result.runs.filter(protocol="published", condition="undersampled")
    assert balanced["kappa"].to_list() == pytest.approx(2 * balanced["accuracy"] - 1, abs=0.01)
    assert tables.keys() >= {"ks", "roc", "confusion", "best_models", "default_rate_by_month"}


def test_the_bank_study_finds_nothing_in_shuffled_outcomes_under_awkward_names(short_study):
    random = np.random.default_rng(0)
    columns = {name: random.normal(size=650) for name in ("a,b", "^x$", "*", "column", "value")}
    columns |= {"sex": random.choice(["male", "female"], 650), "bad": random.random(650) < 0.4}
    result = run(short_study("bank-hybrid"), pl.DataFrame(columns), target="bad")
    sound = result.runs.filter(protocol="sound", loans=650)["auc"]
    assert sound.mean() == pytest.approx(0.5, abs=0.03)
    assert result.tables["feature_sources"].height == 6
    assert result.tables["by_group"]["group"].sort().to_list() == ["female", "male"]
    assert result.tables["forest_by_shape"].height == 4
    # Choosing the classifiers' settings on the test rows leaves the CNN as it was.
    main, chosen = (auc(result, "published", c, "cnn-1d") for c in ("original", "chosen-on-test"))
    assert main == chosen
    # As published, no model is fitted on fewer rows than the others.
    assert result.remarks.filter(protocol="published").is_empty()


def test_the_bank_studys_published_runs_are_no_larger_than_the_papers():
    random, study = np.random.default_rng(0), find_study("bank-hybrid")
    loans = pl.DataFrame({"x": random.normal(size=16_000), "bad": random.random(16_000) < 0.2})
    setup = study.set_up(loans, StudySettings(target="bad"))
    assert [len(each.rows) for each in study.published(setup)] == pytest.approx([14_454] * 5, abs=1)


def test_the_hardship_study_shows_censoring_and_the_planted_words(short_study):
    result = run(short_study("hardship"))
    tables = result.tables
    assert result.claims["as_published"][0] == auc(result, "published", "original", "svm-sigmoid")
    assert result.questions["as_published"][0] == auc(result, "published", "original", "svm-linear")
    assert "svm-sigmoid used a kernel approximation" in result.claims["note"][0]
    planted = tables["planted_terms"].filter(pl.col("planted") != 0)
    assert set(planted["term"]) == TITLE_EFFECTS.keys()
    assert planted["found"].to_list() == pytest.approx(planted["planted"].to_list(), abs=0.55)
    assert result.worth.filter(flaw="closed-loans-only")["low"].min() > 0.02
    assert "hardship_length" in tables["plan_fields"]["column"]
    assert not tables["segment_rules"]["rule"].str.contains("hardship_length|deferral").any()
    assert tables.keys() >= {"word_clouds", "by_gram_size", "rivals", "caution_flags", "by_year"}


def test_a_censored_tape_judges_no_claim(short_study, data):
    tape = data / "lendingclub/loans-2018.csv.gz"
    result = run(short_study("hardship"), tape, protocol="sound", sample=2_000)
    assert set(result.claims["verdict"]) == {"not testable: censored"}
    assert result.claims["sound"].is_null().all()
    assert all(run["censored"] for run in result.to_dict()["runs"])
    assert "manager" in result.tables["published_terms"]["term"]

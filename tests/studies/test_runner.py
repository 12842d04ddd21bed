"""The machinery, on a study small enough to check by hand."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import obligor
from obligor.features.preparing import Preparer
from obligor.simulation.book import YOUNG_BOOK_YEARS, simulate_book
from obligor.studies.experiment import Experiment
from obligor.studies.mistakes import ChosenOnTest, before_split, seen_in_training
from obligor.studies.paper import Claim, Flaw, Paper, PaperData
from obligor.studies.parts import behind, resampling, with_grid_search
from obligor.studies.study import Study

PREPARE = [("prepare", Preparer())]
FITS = []


class CountedTree(DecisionTreeClassifier):
    stop_after = None

    def fit(self, X, y, sample_weight=None):
        if len(FITS) == self.stop_after:
            raise KeyboardInterrupt
        FITS.append(len(y))
        return super().fit(X, y, sample_weight)


MODELS = {"logistic": LogisticRegression(), "tree": CountedTree(random_state=0)}


def on_three_folds(setup, cohort, **how):
    rows = cohort.rows()
    balanced = behind([*PREPARE, *resampling("undersample", setup)], MODELS)
    conditions = {"original": behind(PREPARE, MODELS), "undersampled": balanced}
    yield Experiment("Three folds.", rows, setup.folds(rows, 3), conditions, **how)


def flaws(setup):
    rows = setup.sound.rows()
    folds = seen_in_training(setup.folds(rows, 3))
    yield Experiment("Seen rows.", rows, folds, {"seen": behind(PREPARE, MODELS)})


SMALL = Study(
    "small",
    Paper(
        *("A title", "An author.", "", "", ""),
        datasets=[PaperData("theirs", 900, 300, 0.3)],
        claims=[
            Claim("The tree is perfect.", "tree", 1.0),
            Claim("The tree is better.", "tree", 0.2, rivals=["logistic"]),
        ],
        flaws=[Flaw("seen", "inferred", "Rows were seen.", "Hide them.", against="original")],
        figures=[],
    ),
    published=lambda setup: on_three_folds(setup, setup.closed, correct_prior=False),
    sound=lambda setup: on_three_folds(setup, setup.sound),
    flaws=flaws,
    exhibits=lambda setup, trials: [],
)


@pytest.fixture
def loans():
    FITS.clear()
    random, bad = np.random.default_rng(0), np.arange(900) % 3 == 0
    columns = {"dti": random.normal(bad), "age": random.integers(20, 70, 900), "bad": bad}
    return pl.DataFrame(columns | {"noise": random.random(900)})


def metrics(result, protocol, condition, model):
    return result.runs.filter(protocol=protocol, condition=condition, model=model).row(
        0, named=True
    )


def test_verdicts_follow_from_the_figures(loans):
    theirs = obligor.study(SMALL, loans, target="bad")
    assert theirs.claims["verdict"].to_list() == ["overstated", "reversed"]
    other = obligor.study(SMALL, loans.head(899), target="bad")
    assert other.claims["verdict"].to_list() == ["level not testable", "reversed on this tape"]


def test_our_questions_are_answered_apart_from_the_papers_claims(loans):
    question = Claim("Is logistic regression better?", "logistic", None, rivals=["tree"])
    result = obligor.study(replace(SMALL, questions=[question]), loans, target="bad")
    assert [row["answer"] for row in result.to_dict()["questions"]] == ["yes"]
    assert result.claims.height == 2
    assert "the paper's 2 claims" in result.document().verdict[0]


def test_the_claims_name_the_sound_condition_that_judges_them(loans):
    claims = [replace(claim, sound="undersampled") for claim in SMALL.paper.claims]
    study = replace(SMALL, paper=replace(SMALL.paper, claims=claims))
    result = obligor.study(study, loans, target="bad")
    named = 'The sound figures are of the condition "undersampled".'
    assert named in result.document().sections[0].parts[0].note
    assert named in result.summary()


@pytest.mark.parametrize(
    ("protocol", "label"),
    [("both", "Our best sound AUC"), ("published", "Our best AUC as published")],
)
def test_the_first_screen_shows_one_auc(loans, protocol, label):
    headlines = obligor.study(SMALL, loans, target="bad", protocol=protocol).document().headlines
    assert [each.label for each in headlines if "AUC" in each.label] == [label]


def test_a_general_trap_is_never_named_as_the_papers_largest_flaw(loans):
    paper = replace(SMALL.paper, flaws=[replace(SMALL.paper.flaws[0], basis="general")])
    result = obligor.study(replace(SMALL, paper=paper), loans, target="bad")
    assert result.worth["low"].max() > 0
    assert len(result.document().verdict) == 1


def test_a_sample_of_the_papers_data_tests_no_level(loans):
    result = obligor.study(SMALL, loans, target="bad", sample=300)
    assert result.claims["verdict"][0] == "level not testable"
    assert "a random 300 of the 900" in result.summary()


def test_a_simulated_book_gives_no_verdict():
    result = obligor.study(SMALL, effort="quick", sample=400)
    assert set(result.claims["verdict"]) == {"not testable: simulated"}
    assert result.to_dict()["simulated"]
    assert "simulated" in result.document().cautions[0]


def test_a_flaw_is_worth_its_run_less_the_sound_one(loans):
    result = obligor.study(SMALL, loans, target="bad")
    tree = result.worth.filter(model="tree").row(0, named=True)
    assert tree["with"] == 1
    assert tree["worth"] == pytest.approx(1 - metrics(result, "sound", "original", "tree")["auc"])
    assert abs(result.worth.filter(model="logistic")["worth"].item()) < 0.01


def test_only_the_sound_protocol_corrects_for_resampling(loans):
    result = obligor.study(SMALL, loans, target="bad")
    published, sound = (
        metrics(result, p, "undersampled", "logistic") for p in ("published", "sound")
    )
    assert sound["predicted_rate"] == pytest.approx(1 / 3, abs=0.02)
    assert published["predicted_rate"] > 0.43
    assert sound["auc"] == pytest.approx(roc_auc_score(loans["bad"], loans["dti"]), abs=0.02)


def test_studies_use_protected_columns_unless_they_are_dropped(loans):
    assert "age" in obligor.study(SMALL, loans, target="bad").setup.sound.columns
    assert "age" not in obligor.study(SMALL, loans, target="bad", drop="AGE").setup.sound.columns


def test_a_stopped_study_resumes_from_its_finished_folds(loans, tmp_path, monkeypatch):
    whole = obligor.study(SMALL, loans, target="bad", jobs=2)
    # The two protocols share their six fits, and the flaw adds three.
    assert len(FITS) == 9
    FITS.clear()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(CountedTree, "stop_after", 4)
        obligor.study(SMALL, loans, target="bad", jobs=1, out=tmp_path)
    assert not (tmp_path / "results.json").exists()
    resumed = obligor.study(SMALL, loans, target="bad", jobs=1, out=tmp_path)
    assert len(FITS) == 9
    assert resumed.runs.equals(whole.runs)


def test_a_later_run_leaves_none_of_the_earlier_runs_exhibits(loans, tmp_path):
    obligor.study(SMALL, loans, target="bad", out=tmp_path)
    (tmp_path / "tables" / "mine.csv").write_text("kept")
    assert (tmp_path / "tables" / "published_results.csv").exists()
    obligor.study(SMALL, loans, target="bad", out=tmp_path, protocol="sound")
    assert not (tmp_path / "tables" / "published_results.csv").exists()
    assert (tmp_path / "tables" / "mine.csv").exists()
    runs = json.loads((tmp_path / "results.json").read_text())["runs"]
    assert {run["protocol"] for run in runs} == {"sound"}


def test_only_the_published_protocol_drops_open_loans(small_book):
    tape = small_book
    setup = obligor.study(SMALL, tape, horizon=24).setup
    closed = tape["loan_status"].str.contains("Paid|Charged|Default").sum()
    assert len(setup.closed.loans) == closed
    assert not setup.sound.loans.ended.all()


def test_a_young_book_cannot_support_the_sound_protocol(small_book):
    tape = simulate_book(2_500, years=YOUNG_BOOK_YEARS).tape[small_book.columns].drop("simulated")
    result = obligor.study(SMALL, tape)
    assert set(result.runs["protocol"]) == {"published"}
    assert set(result.claims["verdict"]) == {"not testable: censored"}
    assert "cannot support the sound protocol" in result.summary()
    with pytest.raises(obligor.InputError, match="--horizon"):
        obligor.study(SMALL, tape, protocol="sound")


def test_a_failed_model_is_reported_and_the_rest_go_on(loans):
    def sound(setup):
        rows = setup.sound.rows()
        models = MODELS | {"tree": DecisionTreeClassifier(max_depth=-1)}
        yield Experiment("", rows, setup.folds(rows, 3), {"original": behind(PREPARE, models)})

    result = obligor.study(replace(SMALL, sound=sound), loans, target="bad", protocol="sound")
    assert result.runs["model"].to_list() == ["logistic"]
    assert "max_depth" in result.remarks["remark"].item()
    assert set(result.claims["verdict"]) == {"not tested: no sound run"}


def test_mistakes_find_skill_in_noise_and_their_remedies_do_not(loans):
    def sound(setup):
        rows, smote = setup.sound.rows(["noise", "age"]), resampling("smote", setup)
        tree, folds = {"tree": DecisionTreeClassifier(random_state=0)}, setup.folds(rows, 5)
        space = {"tree": {"model__random_state": tuple(range(12)), "model__splitter": ["random"]}}
        picked = with_grid_search(behind(PREPARE, tree), space, setup, folds=2, kind=ChosenOnTest)
        early = before_split([*PREPARE, *smote], rows)
        yield Experiment("", rows, folds, {"corrected": behind([*PREPARE, *smote], tree)})
        yield Experiment("", rows, folds, {"picked": picked}, stop_on_test=True)
        yield Experiment("", early, setup.folds(early, 5), {"early": behind([], tree)})

    result = obligor.study(replace(SMALL, sound=sound), loans, target="bad", protocol="sound")
    corrected, picked, early = result.runs["auc"]
    assert corrected == pytest.approx(0.5, abs=0.04)
    assert min(picked, early) > corrected + 0.02


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [("hardshop", 900, "Did you mean 'hardship'"), (SMALL, 60, "needs 25 defaults")],
)
def test_bad_input_is_refused_with_its_fix(loans, name, rows, message):
    with pytest.raises(obligor.InputError, match=message):
        obligor.study(name, loans.head(rows), target="bad")


def test_a_tape_among_the_exhibits_is_not_overwritten(loans, tmp_path):
    (tmp_path / "tables").mkdir()
    loans.write_csv(tmp_path / "tables" / "claims.csv")
    with pytest.raises(obligor.InputError, match="is an input"):
        obligor.study(SMALL, tmp_path / "tables" / "claims.csv", target="bad", out=tmp_path)

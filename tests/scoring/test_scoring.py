import subprocess
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import obligor
from obligor import InputError

DEBT = "debt/income [%]"


@pytest.fixture(scope="module")
def model(blend_run):
    return obligor.load(blend_run[1] / "model.obligor")


@pytest.fixture(scope="module")
def loans(applications):
    return applications.head(300)


@pytest.fixture(scope="module")
def scores(model, loans):
    return model.predict(loans, reasons=True)


def test_a_row_holds_the_id_unchanged_and_points_fall_as_risk_rises(scores, loans):
    assert scores.columns[:4] == ["loan_id", "default_probability", "points", "grade"]
    assert scores["loan_id"].equals(loans["loan_id"])
    assert scores.sort("default_probability")["points"].is_sorted(descending=True)
    by_status = scores.group_by(loans["status"]).agg(pl.col("default_probability").mean())
    assert by_status.sort("default_probability")["status"].to_list() == [
        "Fully Paid",
        "Charged Off",
    ]


def test_another_cutoff_changes_only_the_decision(model, loans, scores):
    cutoff = scores["default_probability"].median()
    moved = model.predict(loans, reasons=True, cutoff=cutoff)
    assert_frame_equal(moved.drop("decision"), scores.drop("decision"))
    decided = moved.filter(pl.col("decision") != "refer")
    assert (decided["decision"] == "approve").equals(decided["default_probability"] < cutoff)


def test_a_loan_scores_the_same_alone_as_in_a_batch(model, loans, scores):
    for position in range(0, 300, 23):
        for alone in (loans[position], loans.row(position, named=True)):
            assert_frame_equal(
                model.predict(alone, reasons=True), scores[position], check_exact=True
            )


def test_the_order_of_rows_and_columns_does_not_matter(model, loans, scores):
    shuffled = loans.sample(fraction=1, shuffle=True, seed=0)[loans.columns[::-1]]
    assert model.predict(shuffled, reasons=True).sort("loan_id").equals(scores)


def test_every_format_gives_the_same_scores(model, loans, scores, tmp_path):
    loans.write_csv(tmp_path / "loans.csv")
    loans.write_parquet(tmp_path / "loans.parquet")
    loans.write_excel(tmp_path / "loans.xlsx")
    for source in (*tmp_path.iterdir(), loans.to_pandas(), loans.to_dicts()):
        assert_frame_equal(model.predict(source, reasons=True), scores, check_exact=True)


def test_a_new_process_writes_the_same_scores_and_loads_nothing_it_does_not_use(
    applications, loans, tmp_path
):
    result = obligor.train(applications, target="status", models="scorecard", pdo=40, out=tmp_path)
    loans.write_csv(tmp_path / "loans.csv")
    arguments = ["score", "model.obligor", "loans.csv", "--out", "scored.parquet", "--reasons"]
    command = [sys.executable, "-X", "importtime", "-m", "obligor", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert pl.read_parquet(tmp_path / "scored.parquet").equals(
        result.model.predict(loans, reasons=True)
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert not imported & {
        "sklearn",
        "scipy",
        "lightgbm",
        "matplotlib",
        "pandas",
        "jax",
        "onnx",
        "joblib",
    }


def test_only_the_models_columns_are_needed_and_an_absent_one_is_named(model, loans, scores):
    bare = model.predict(loans[list(model.columns)])
    assert bare["default_probability"].equals(scores["default_probability"])
    with pytest.raises(InputError, match="needs the column 'a,b'"):
        model.predict(loans.drop("a,b"))


def test_another_column_can_be_the_id(model, loans):
    scored = model.predict(loans.with_columns(Ref=pl.lit("007")), id="Ref")
    assert scored.row(0)[0] == "007"


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"order": "boat"}, "order is 'boat'"),
        ({"a,b": None}, "a,b is blank"),
        ({"a,b": 1e12}, "far outside"),
        ({"a,b": "12abc"}, "could not read '12abc'"),
    ],
)
def test_an_odd_value_scores_with_a_warning_on_its_row(model, loans, change, warning):
    scored = model.predict([loans.row(0, named=True) | change, loans.row(1, named=True)])
    assert 0 < scored["default_probability"][0] < 1
    assert warning in scored["warnings"][0] and scored["warnings"][1] is None


def test_a_blank_that_training_never_had_is_not_the_safest_value(model, loans):
    loan = loans.row(0, named=True)
    blank, none = model.predict([loan | {DEBT: None}, loan | {DEBT: "0%"}])["default_probability"]
    assert blank > none


def test_a_changed_unit_is_refused_until_it_is_declared(model, loans, scores, tmp_path):
    bare = loans.with_columns(pl.col(DEBT).str.strip_chars("%"))
    with pytest.raises(InputError, match=r"pass unit={'debt/income \[%\]': 'percent'}"):
        obligor.score(model, bare, out=tmp_path / "scored.csv")
    assert not list(tmp_path.iterdir())
    assert model.predict(bare, unit={DEBT: "percent"}, reasons=True).equals(scores)


def test_a_column_that_is_mostly_unreadable_is_refused(model, loans):
    with pytest.raises(InputError, match="'a,b', such as 'high'"):
        model.predict(loans.with_columns(pl.lit("high").alias("a,b")))


def test_a_blank_decision_date_is_named_since_no_age_can_be_counted(book):
    model = obligor.train(book.tape, models="logistic", effort="quick").model
    loan = book.tape.row(0, named=True)
    dated, undated = model.predict([loan, loan | {"issue_d": None}])["warnings"]
    assert dated is None and "issue_d is blank" in undated

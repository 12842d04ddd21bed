"""Reasons on simulated applications with a lender's own headers, read as an applicant would."""

import duckdb
import numpy as np
import polars as pl
import pytest

import obligor
from obligor.lending.labels import known_label, plain_label
from obligor.stats.odds import expit

COUNT = 5000


@pytest.mark.parametrize(
    ("header", "label"),
    [
        ("meses_desde_ultimo_impago", "Time since the last late payment"),
        ("MthsSinceLastArrears", "Time since the last late payment"),
        ("距上次逾期月数", "Time since the last late payment"),
        ("months_loan_duration", "Term of the loan"),
        ("CCJValue", "Amount of court judgments"),
        ("NumCCJs", "Number of court judgments"),
        ("SearchesL6M", "Number of credit inquiries in the last 6 months"),
        ("max_dpd_12m", "Extent of late payments in the last 12 months"),
        ("dias_sin_mora", "Time without late payments"),
        ("Monatseinkommen", "Income"),
        ("coapplicant_income", "Income of the co-applicant"),
        ("sec_app_open_act_il", "Number of active instalment accounts of the co-applicant"),
        ("bankruptcy_score", "Bankruptcy score"),
        ("iva_flag", "IVA"),
        ("HPBalance", "HP balance"),
        ("CASH_PRICE", "Cash price"),
    ],
)
def test_a_known_subject_has_its_own_words_and_a_header_keeps_its_acronyms(header, label):
    assert plain_label(header) == label


def test_a_flag_or_a_category_is_not_called_a_number():
    assert known_label("bankrupt", "flag") == "Bankruptcy on file"
    assert known_label("bankruptcy", "category") == "Record of bankruptcies"


@pytest.fixture(scope="module")
def tape():
    """Risk is highest for small requests, at two years' residence, and below the top scores."""
    random = np.random.default_rng(0)
    score, amount = random.normal(850, 120, COUNT).round(), random.lognormal(8, 0.7, COUNT).round()
    years, vehicle = random.choice([1, 2, 3, 3, 4], COUNT), random.integers(0, 13, COUNT)
    roll, listed = random.random((2, COUNT)) < [[0.4], [0.2]]
    risk = -2.2 + 1.2 * (score < 930) + 0.9 * (amount < 1500) + 0.12 * (vehicle - 6)
    risk += np.choose(years - 1, [-0.9, 0.8, -0.1, -0.1]) - 0.8 * roll + listed
    columns = {
        "DelphiScore": score,
        "amount": amount,
        "years_at_residence": years,
        "VehicleAge": vehicle,
        "OnElectoralRoll": np.where(roll, "Y", "N"),
        "en_asnef": np.where(listed, "Sí", "No"),
    }
    return pl.DataFrame(columns | {"bad": random.random(COUNT) < expit(risk)})


@pytest.fixture(scope="module")
def run(tape):
    options = {"models": "scorecard", "effort": "quick", "jobs": 1, "target_approval": 0.8}
    return obligor.train(tape, target="bad", **options)


def test_each_reason_is_true_of_the_applicant(run, tape):
    said = run.model.predict(tape, reasons=True).select("^reason_._wording$")
    true_of = {
        "Credit bureau score is low": pl.col("DelphiScore") < 855,
        "Time at the present address": pl.col("years_at_residence") == 2,
        "Vehicle age: high": pl.col("VehicleAge") > 6,
        "On electoral roll: no": pl.col("OnElectoralRoll") == "N",
        "Adverse credit entry on file: yes": pl.col("en_asnef") == "Sí",
    }
    assert {"amount", "DelphiScore"} <= set(run.model.columns)
    assert set(said.unpivot()["value"].drop_nulls()) == set(true_of)
    for words, fact in true_of.items():
        told = said.select(pl.any_horizontal(pl.all().eq_missing(words))).to_series()
        assert tape.filter(told).select(fact.all()).item(), words


def test_sql_words_a_yes_or_no_as_python_does(run, tape, tmp_path):
    loans = tape.head(300).with_columns(OnElectoralRoll=pl.Series(["Y", "N", None] * 100))
    obligor.export(run.model, format="sql", dialect="duckdb", out=tmp_path / "model.sql")
    database = duckdb.connect()
    database.register("loans", loans)
    in_sql = database.sql((tmp_path / "model.sql").read_text()).pl()
    expected = run.model.predict(loans, reasons=True).select("^reason_._wording$")
    assert in_sql[expected.columns].rows() == expected.rows()


def test_train_names_the_columns_worded_only_from_their_headers(run):
    (check,) = (check for check in run.document().checks if check.subject == "Wording")
    named = {name for name in run.model.columns if repr(name) in check.text}
    assert named == {"VehicleAge", "OnElectoralRoll"}
    assert "--wording" in run.summary()


def test_train_gives_the_remedy_for_a_branch_and_for_a_foreign_header(tape):
    renamed = tape.rename({"VehicleAge": "Indice zona", "OnElectoralRoll": "Filiale"})
    options = {"models": "logistic", "effort": "quick", "jobs": 1, "target_approval": 0.8}
    checks = obligor.train(renamed, target="bad", **options).document().checks
    (text,) = (check.text for check in checks if check.subject == "Reasons")
    assert "'Filiale' cannot be sent: the lender's own branch" in text
    assert "'Indice zona' cannot be sent: a header that is not plain English" in text

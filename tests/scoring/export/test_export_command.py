"""From a raw tape, through `train`, to exports that are run."""

import json
import re
import tomllib

import duckdb
import fastexcel
import numpy as np
import onnxruntime
import polars as pl
import pytest
import tomli_w

import obligor
from obligor.base.settings.tape import ReadingSettings
from obligor.scoring.export.onnx import to_onnx
from obligor.scoring.export.sql import to_sql


@pytest.fixture(scope="module")
def card_run(book_csv, tmp_path_factory):
    out = tmp_path_factory.mktemp("card")
    obligor.train(book_csv, models="scorecard", base_points=700, base_odds=20, pdo=40, out=out)
    return out


def typed(model, tape):
    return pl.concat(batch.table for batch in model.batches(tape, ReadingSettings()))


def test_a_trained_card_gives_the_same_scores_and_reasons_in_sql(
    card_run, book_csv, command, engine, tmp_path
):
    path, model = tmp_path / "card.sql", obligor.load(card_run / "model.obligor")
    arguments = ("--format", "sql", "--dialect", engine.dialect, "--table", "new loans")
    assert command("export", card_run / "model.obligor", *arguments, "--out", path)[0] == 0
    engine.load(typed(model, book_csv), "new loans")
    found = engine.query(path.read_text(encoding="utf-8")).sort("id")
    expected = model.predict(book_csv, reasons=True).sort("id")
    exact = ["id", "points", "grade", "decision"]
    assert found[exact].rows() == expected[exact].rows()
    odds = 20 * 2 ** ((found["points"].to_numpy() - 700) / 40)
    np.testing.assert_allclose(found["default_probability"], 1 / (1 + odds), atol=1e-12)
    for reason in ("reason_1", "reason_2", "reason_3", "reason_4"):
        named = found[reason].str.extract(r"\((\w+)\)$")
        assert named.to_list() == expected[reason].str.extract(r"\((\w+): ").to_list()


def test_a_trained_blend_gives_the_same_scores_in_onnx(blend_run, applications, command, tmp_path):
    saved, path = blend_run[1] / "model.obligor", tmp_path / "blend.onnx"
    assert command("export", saved, "--out", path)[0] == 0
    model, session = obligor.load(saved), onnxruntime.InferenceSession(path)
    table = typed(model, applications).cast({pl.Categorical: pl.String})
    feed = {source.name: table[source.name].to_numpy() for source in session.get_inputs()}
    (found,) = session.run(["default_probability"], feed)
    np.testing.assert_allclose(
        found, model.predict(applications)["default_probability"], atol=1e-12
    )


def test_the_same_model_gives_the_same_workbook(card_run, command, tmp_path):
    for name in ("first.xlsx", "second.xlsx"):
        assert command("export", card_run / "model.obligor", "--out", tmp_path / name)[0] == 0
    assert fastexcel.read_excel(tmp_path / "first.xlsx").sheet_names[0] == "Points"
    assert (tmp_path / "first.xlsx").read_bytes() == (tmp_path / "second.xlsx").read_bytes()


def test_a_model_that_is_no_sum_is_refused_and_nothing_is_overwritten(
    applications, command, tmp_path
):
    obligor.train(applications, target="status", models="tree", champion="tree", out=tmp_path)
    path = tmp_path / "earlier"
    path.write_text("earlier")
    for kind in ("sql", "onnx"):
        status, _, message = command(
            "export", tmp_path / "model.obligor", "--format", kind, "--out", path
        )
        assert status == 2
        assert "'tree' cannot be written as SQL or ONNX" in message
    assert path.read_text() == "earlier"


def test_a_file_of_no_known_format_is_refused(card_run, command, tmp_path):
    status, _, message = command("export", card_run / "model.obligor", "--out", tmp_path / "a.txt")
    assert status == 2
    assert "--format" in message


def test_the_written_bins_repeat_the_run_until_they_are_edited(card_run, book_csv, tmp_path):
    def out_of_fold_auc(folder):
        return json.loads((folder / "results.json").read_text())["models"]["scorecard"]["auc"]

    obligor.train(book_csv, config=card_run / "obligor.toml", out=tmp_path / "again")
    assert out_of_fold_auc(tmp_path / "again") == out_of_fold_auc(card_run)
    settings = tomllib.loads((card_run / "obligor.toml").read_text(encoding="utf-8"))
    name = next(name for name, entry in settings["bins"].items() if len(entry.get("cuts", ())) > 2)
    cuts = settings["bins"][name]["cuts"] = settings["bins"][name]["cuts"][1:3]
    (tmp_path / "edited.toml").write_text(tomli_w.dumps(settings), encoding="utf-8")
    obligor.train(book_csv, config=tmp_path / "edited.toml", out=tmp_path / "edited")
    terms = obligor.load(tmp_path / "edited" / "model.obligor").predictor.terms
    assert [list(term.knots) for term in terms if term.value.column == name] == [cuts]


@pytest.fixture(scope="module")
def derived(book):
    """A scorecard of derived columns, and loans of which some are in the wrong unit."""
    columns = ["loan_to_income", "risk_band", "fico_avg", "high_dti", "use", "dti", "purpose"]
    prepare = {"engineer": True, "risk_band": True, "ratios": {"use": ["revol_bal", "delinq_2yrs"]}}
    options = {"models": "scorecard", "effort": "quick", "prepare": prepare | {"columns": columns}}
    model = obligor.train(book.tape, **options).model
    loans = typed(model, book.tape.head(400))
    odd = pl.int_range(pl.len()) % 10 == 0
    return model, loans.with_columns(dti=pl.col("dti") / pl.when(odd).then(100).otherwise(1))


def test_derived_columns_and_referrals_are_in_the_sql(derived, engine):
    model, loans = derived
    engine.load(loans)
    found = engine.query(to_sql(model, engine.dialect)).sort("id")
    expected = model.predict(loans, reasons=True).sort("id")
    assert model.predictor.tables and (expected["decision"] == "refer").sum() >= 38
    assert found["points", "decision"].rows() == expected["points", "decision"].rows()
    assert found["reason_1"].is_null().equals(expected["reason_1"].is_null())
    np.testing.assert_allclose(
        found["default_probability"], expected["default_probability"], atol=1e-9
    )


def test_derived_columns_and_referrals_are_in_the_graph(derived):
    model, loans = derived
    session = onnxruntime.InferenceSession(to_onnx(model))
    table = loans.cast({pl.Categorical: pl.String})
    feed = {source.name: table[source.name].to_numpy() for source in session.get_inputs()}
    found = session.run(["points", "decision"], feed)
    assert list(zip(*found, strict=True)) == model.predict(loans)["points", "decision"].rows()


def test_the_workbook_alone_refers_the_loans_that_python_does(derived, tmp_path):
    model, loans = derived
    obligor.export(model, out=tmp_path / "model.xlsx")
    sheet = fastexcel.read_excel(tmp_path / "model.xlsx").load_sheet("Refer").to_polars()
    referred = np.zeros(len(loans), bool)
    for column, test, above, below in sheet.filter(pl.col("column") != "(all)").rows():
        if test == "the value is blank":
            referred |= loans[column].is_null().to_numpy()
            continue
        values = loans[column].to_numpy()
        values = abs(values) if "absolute" in test else values
        met = (values > (-np.inf if above is None else above)) & (
            values < (np.inf if below is None else below)
        )
        if decimals := re.search(r"more than (\d) decimals", test):
            met &= abs(values - values.round(int(decimals[1]))) > 1e-9
        referred |= met
    assert list(referred) == list(model.predict(loans)["decision"] == "refer")


def test_the_sql_runs_on_a_file_with_spaces_in_its_header(applications, tmp_path):
    path = tmp_path / "loans.csv"
    applications.rename({"a,b": "Annual  Income ", "loan_id": " loan_id"}).select(
        " loan_id", "Annual  Income ", "status"
    ).write_csv(path)
    model = obligor.train(path, target="status", models="scorecard", effort="quick").model
    with duckdb.connect() as database:
        database.read_csv(str(path)).create_view("loans")
        points = [row[2] for row in database.sql(to_sql(model)).fetchall()]
    assert points == model.predict(path)["points"].to_list()
    assert 'loan."Annual  Income "' in to_sql(model, "sqlite")

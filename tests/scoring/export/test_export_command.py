"""From a raw tape, through `train`, to exports that are run."""

import json
import tomllib

import fastexcel
import numpy as np
import onnxruntime
import polars as pl
import pytest
import tomli_w

import obligor
from obligor.base.settings.tape import ReadingSettings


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

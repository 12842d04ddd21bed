import zipfile

import fastexcel
import numpy as np
import polars as pl
import pytest

from obligor.features.values import Words
from obligor.predictors.log_odds_sum import LogOddsSum, Term
from obligor.reading.rules import ColumnRule, TapeRules
from obligor.scoring.export.workbook import write_workbook


def sheets_of(model, path):
    write_workbook(model, path)
    book = fastexcel.read_excel(path)
    return {name: book.load_sheet(name).to_polars() for name in book.sheet_names}


def looked_up(rows, value):
    """Find a value's points in the sheet, as a person would."""
    named = {row["bin"]: row["points"] for row in rows}
    if value is None or isinstance(value, str):
        return named.get(value or "(blank)", named.get("(any other)"))
    if f"{value:g} (special)" in named:
        return named[f"{value:g} (special)"]
    return next(row["points"] for row in rows if row["below"] is None or value < row["below"])


def test_the_workbook_alone_gives_pythons_points_grades_and_decisions(kit, tmp_path):
    model = kit.fitted("scorecard")
    sheets = sheets_of(model, tmp_path / "card.xlsx")
    table, inputs, _ = kit.simulated()
    card = sheets["Points"].rows_by_key("column", named=True)
    points = np.array(
        [
            sum(looked_up(rows, loan[name]) for name, rows in card.items())
            for loan in inputs.to_dicts()
        ]
    )
    grades = sheets["Grades"]["grade", "points from"].fill_null(-np.inf).rows()
    expected = kit.python_scores(model, table)
    assert list(points) == expected["points"].to_list()
    assert [next(name for name, least in grades if own >= least) for own in points] == list(
        expected["grade"]
    )
    listed = set(sheets["Reasons"]["code", "wording"].rows())
    assert set(expected["reason_1_code", "reason_1_wording"].drop_nulls().rows()) <= listed
    approved = points >= sheets["Cut-off"]["approve from points"].item()
    decided = (expected["decision"] != "refer").to_numpy()
    assert list(approved[decided]) == list(expected["decision"].filter(decided) == "approve")


def test_a_level_that_looks_like_a_formula_stays_text(kit, tmp_path):
    path = tmp_path / "card.xlsx"
    assert "=1+1" in sheets_of(kit.fitted("scorecard"), path)["Points"]["bin"]
    with zipfile.ZipFile(path) as book:
        assert not any(b"<f" in book.read(name) for name in book.namelist() if "worksheets" in name)


def test_another_model_gets_its_grades_cut_off_and_columns(kit, tmp_path):
    model = kit.fitted("lightgbm")
    sheets = sheets_of(model, tmp_path / "model.xlsx")
    assert list(sheets) == ["Grades", "Cut-off", "Reasons", "Refer", "Columns", "About"]
    assert sheets["Grades"].row(1) == ("fair", 0.1, 0.3, 0.3)
    assert sheets["Cut-off"].to_dicts() == [{"approve below": 0.25}]
    assert sheets["Columns"]["column"].to_list() == list(model.rules.columns)


def test_a_card_with_text_lists_its_words(kit, tmp_path):
    words = Words(column="title", weights={"vet": -0.5})
    term = Term(value=words, shape="steps", knots=[0], heights=[-1, 0], blank=0)
    card = LogOddsSum(intercept=0, terms=[term]).in_whole_points(kit.POLICY.scale)
    model = kit.saved(card, TapeRules(columns={"title": ColumnRule(kind="text")}))
    sheets = sheets_of(model, tmp_path / "card.xlsx")
    assert sheets["Words"].rows() == [("title", "vet", -0.5)]
    assert sheets["Points"].filter(pl.col("bin") == "< 0")["points"].item() == pytest.approx(516)

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from obligor.base.errors import InputError


@pytest.mark.parametrize(
    ("name", "options", "loans", "defaults"),
    [
        ("german/credit.csv", {"target": "default"}, 1000, 300),
        ("german/german.data", {"target": "column_21", "bad": 2}, 1000, 300),
        ("other/hmeq.csv", {"target": "bad"}, 5960, 1189),
        ("other/give-me-some-credit.csv.gz", {"target": "SeriousDlqin2yrs"}, 150_000, 10_026),
        ("lendingclub/raw/percent-strings.csv", {}, 1000, 197),
    ],
)
def test_published_counts(label, data, name, options, loans, defaults):
    found = label(data / name, **options)
    assert (found.rows_read, len(found), found.defaulted.sum()) == (loans, loans, defaults)
    assert not found.tape.notes


def test_the_2007_tape(label, data):
    loans = label(data / "lendingclub/loans-2007-2011.csv.gz")
    assert (len(loans), loans.defaulted.sum(), loans.table.width) == (42_535, 6_431, 151)
    assert (loans.outcome.window, loans.censored) == ("all", None)
    assert len(loans.tape.roles.post_origination) == 38
    assert loans.table["int_rate"].max() < 0.25 < loans.table["revol_util"].median() < 0.6
    assert loans.table["grade"].dtype == pl.Enum(list("ABCDEFG"))


def test_the_2018_tape_is_censored(label, data):
    loans = label(data / "lendingclub/loans-2018.csv.gz")
    assert (len(loans), loans.defaulted.sum()) == (31_766, 8_082)
    assert "ended early" in loans.censored
    assert "last_pymnt_amnt.1" in loans.tape.roles.post_origination
    assert "grade.1" in loans.tape.roles.lender_view


def test_the_taiwan_workbook_is_the_taiwan_csv(load, data):
    text = load(data / "taiwan/taiwan.csv")
    sheet = load(data / "taiwan/taiwan-two-headers.xlsx")
    assert sheet.table.columns[:3] == ["ID", "LIMIT_BAL", "SEX"]
    assert sheet.table.rows() == text.table.rows()


@pytest.mark.parametrize(
    ("name", "loans", "stray", "defaults"),
    [("footer", 998, 2, 164), ("title-line", 198, 0, 30), ("open-loans-2007-2018", 2000, 0, 243)],
)
def test_raw_exports(label, data, name, loans, stray, defaults):
    found = label(data / f"lendingclub/raw/{name}.csv", closed_only=True)
    assert (found.tape.table.height, found.rows_read) == (loans, loans + stray)
    assert found.defaulted.sum() == defaults
    assert found.table["int_rate"].is_between(0.05, 0.31).all()
    assert found.table["revol_util"].max() < 2


def test_a_tape_without_defaults_is_refused(label, data):
    with pytest.raises(InputError, match=r"no defaults.*Issued"):
        label(data / "lendingclub/raw/no-defaults-excel-dates.csv")


def test_training_and_scoring_read_a_tape_alike(load, batch, data):
    path = data / "lendingclub/raw/percent-strings.csv"
    tape = load(path)
    scored = batch(path, tape.rules)
    as_text = pl.selectors.enum().cast(pl.String).cast(pl.Categorical)
    assert not scored.unreadable
    assert_frame_equal(scored.table, tape.table.with_columns(as_text), check_dtypes=False)

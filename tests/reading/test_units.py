"""Numbers with a local unit are numbers, and grades and codes are not."""

# ruff: noqa: RUF001

import tomllib
from importlib.resources import files

import numpy as np
import polars as pl
import pytest

from obligor.reading.values.numbers import parse_quantity
from obligor.reading.values.units import PERIODS

RANDOM = np.random.default_rng(3)
ROUND = (RANDOM.lognormal(4, 0.7, 400).round() * 100).astype(int)
EXACT = RANDOM.lognormal(8.5, 0.7, 400).astype(int)
MONEY = ["Rp {}", "Rs. {}", "Rs.{}", "RM{}", "KSh {}", "R {}", "{} руб.", "{}元", "S/ {}", "Q{}"]
MONEY += ["{} Ft", "रु {}", "{}₫", "TZS {}/-", "CHF {}.-", "{} per month"]


@pytest.mark.parametrize("amounts", [ROUND, EXACT], ids=["round", "exact"])
def test_amounts_that_all_carry_one_word_are_numbers(load, amounts):
    table = load(pl.DataFrame({form: map(form.format, amounts) for form in MONEY})).table
    assert table.to_dict(as_series=False) == dict.fromkeys(MONEY, amounts.tolist())


@pytest.mark.parametrize("form", ["Rp {}", "Rp. {},-", "Gs. {}", "{} руб."])
def test_points_between_thousands_in_training_and_in_scoring(load, batch, form):
    amounts = ROUND * 100
    cells = [form.format(f"{amount:,}".replace(",", ".")) for amount in amounts]
    loans = pl.DataFrame({"x": cells, "ratio": RANDOM.random(400).round(2).astype(str)})
    tape = load(loans)
    assert tape.table["x"].to_list() == amounts.tolist()
    assert batch(loans, tape.rules).table["x"].to_list() == amounts.tolist()
    assert batch({"x": 4_000_000, "ratio": 0.5}, tape.rules).table["x"][0] == 4_000_000
    assert "x" in batch({"x": "KSh 500", "ratio": 0.5}, tape.rules).unreadable


def test_grades_and_codes_stay_labels(load):
    small, large = RANDOM.integers(1, 10, 400), RANDOM.integers(1, 9_999, 60).repeat(7)[:400]
    forms = ["R{}", "Stage {}", "Month {}", "{}A", "P{}00", "A1{}", "v1.{}", "Nr. {}"]
    columns = {form: map(form.format, small) for form in forms}
    columns |= {form: map(form.format, large) for form in ["D{}", "Shop {}", "LN{:06}"]}
    columns["engine"] = RANDOM.choice(["1,6 TDI", "2,0 TSI"], 400)
    columns["product_code"] = map("P{}".format, ROUND)
    tape = load(pl.DataFrame(columns))
    assert {rule.kind for rule in tape.rules.columns.values()} == {"category"}
    assert tape.rules.columns["engine"].levels == ("1,6 TDI", "2,0 TSI")


def test_a_singular_belongs_with_its_plural(load):
    cells = ["1 cuota", "6 cuotas", "12 cuotas"] * 9
    assert load(pl.DataFrame({"x": cells})).table["x"].to_list() == [1, 6, 12] * 9


def test_every_period_of_the_vocabulary_is_a_unit(load, batch):
    paths = [p for p in files("obligor.loans.vocabulary").iterdir() if p.name.endswith(".toml")]
    for path in paths:
        language = tomllib.loads(path.read_text(encoding="utf-8"))
        for period in PERIODS:
            # These name a column, as in "number of days", and never follow a number.
            words = [w for w in language[period].split(", ") if w[-1] not in "数數份限"]
            assert {word: parse_quantity(f"3 {word}") for word in words} == dict.fromkeys(
                words, (3, period)
            )
    rules = load(pl.DataFrame({"x": ["36 Monate", "60 Monate"]})).rules
    loans = [{"x": cell} for cell in ("3 Jahre", "36个月", "36 months", 36, "2 años 12 meses")]
    assert batch(loans, rules).table["x"].to_list() == [36] * 5


def test_full_width_letters_and_a_full_stop_make_no_new_level(load, batch):
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in "Rent")
    tape = load(pl.DataFrame({"x": ["Rent", "Rent", "Rent.", wide, "Own.", "A+", "A"]}))
    assert tape.table["x"].to_list() == ["Rent"] * 4 + ["Own.", "A+", "A"]
    assert batch([{"x": "own"}, {"x": "A\u3002"}], tape.rules).table["x"].to_list() == ["Own.", "A"]
    # Exports list these keys.
    assert {"rent.", wide.lower()} <= tape.rules.columns["x"].lookup.keys()

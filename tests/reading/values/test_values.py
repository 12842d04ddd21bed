import datetime
import math

import polars as pl
import pytest

from obligor.base.errors import InputError
from obligor.reading.ages import model_inputs
from obligor.reading.rules import ColumnRule
from obligor.reading.values.dates import parse_date
from obligor.reading.values.number_columns import face_values
from obligor.reading.values.numbers import in_unit, parse_quantity


def column(load, cells, name="x", **options):
    return load(pl.DataFrame({name: cells}), **options).table[name]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("$60,000.00 ", 60000),
        ("1.234.567,89 €", 1234567.89),
        ("1\u202f234,5", 1234.5),
        ("1'234.50", 1234.5),
        ("12,34,567", 1234567),
        ("0,125", 0.125),
        ("(1,200)", -1200),
        ("$ (35.10)", -35.1),
        ("(4.5%)", -4.5),
        ("-$5", -5),
        ("250-", -250),
        ("\u22127", -7),
        ("+3", 3),
        (".5", 0.5),
        ("1.5E+03", 1500),
        ("USD 12", 12),
        (" $ -  ", 0),
        (" 36 months", 36),
        ("< 1 year", 0),
        ("10+ years", 10),
        ("2yrs 3mon", 27),
    ],
)
def test_dressed_numbers(cell, value):
    assert parse_quantity(cell).value == value


@pytest.mark.parametrize(
    "cell", ["1 - 4 years", "< 7 years", "< 100 DM", "12abc", "1,2,3", "(5", "--5", "1.2.3", "$5%"]
)
def test_ranges_and_junk_are_not_numbers(cell):
    assert parse_quantity(cell) is None


@pytest.mark.parametrize(
    "cell",
    [
        "2019-03-25",
        "2019/3/25",
        "2019-03-25 14:05",
        "2019-03-25T23:59:59.120+09:00",
        "25/03/2019",
        "3/25/2019 2:05:00 PM",
        "25.03.2019",
        "25 MARCH 2019",
        "25-mar-2019",
        "Mar 25, 2019",
        "Monday, 25th of March 2019",
        "25MAR2019:00:00:00",
    ],
)
def test_date_spellings(cell):
    assert parse_date(cell, None) == datetime.date(2019, 3, 25)


@pytest.mark.parametrize("cell", ["Mar-2019", "Mar-19", "19-Mar", "2019-03", "03/2019"])
def test_a_month_is_its_first_day(load, cell):
    assert column(load, [cell])[0] == datetime.date(2019, 3, 1)


@pytest.mark.parametrize("cell", ["2019Q3", "2019-Q3", "Q3 2019"])
def test_a_quarter_is_its_first_day(load, cell):
    assert column(load, [cell])[0] == datetime.date(2019, 7, 1)


@pytest.mark.parametrize("cell", [20190301, 201903, 43525, "43525"])
def test_a_number_is_a_date_only_in_a_column_named_as_one(load, cell):
    assert column(load, [cell], "made", date="made")[0] == datetime.date(2019, 3, 1)
    assert column(load, [cell], "start_date")[0] == datetime.date(2019, 3, 1)
    assert column(load, [cell], "income")[0] == int(cell)


DAYS = [datetime.date(1995, 1, 1) + datetime.timedelta(n) for n in range(0, 1_500, 9)]


@pytest.mark.parametrize("spelling", ["%Y%m%d", "%Y%m", "%m%Y", "%d%m%Y", "%m%d%Y", "%y%m%d"])
def test_dates_as_digits_with_or_without_their_leading_zero(load, batch, spelling):
    cells = [day.strftime(spelling) for day in DAYS]
    days = DAYS if "%d" in spelling else [day.replace(day=1) for day in DAYS]
    for written in (cells, list(map(int, cells))):
        tape = load(pl.DataFrame({"x": written}), date="x")
        assert tape.table["x"].to_list() == days
        assert batch({"x": written[5]}, tape.rules).table.item() == days[5]
    # Only full years are proof enough without a name or an option.
    assert (column(load, cells).dtype == pl.Date) == ("%Y" in spelling)


def test_counts_of_days_too_small_for_excel_are_from_1960(load):
    tape = load(pl.DataFrame({"start_date": [(d - datetime.date(1960, 1, 1)).days for d in DAYS]}))
    assert tape.table["start_date"].to_list() == DAYS
    assert "since 1960" in tape.notes[0]


@pytest.mark.parametrize(
    ("name", "first"), [("x", 200_001), ("x", 12_001), ("x", 20_190_101), ("paid_to_date", 21_000)]
)
def test_serial_numbers_and_amounts_are_not_dates(load, name, first):
    assert column(load, range(first, first + 60), name).dtype.is_integer()


def test_the_century_comes_from_the_loans_own_date(load):
    tape = load(
        "made,first_line,matures,dob\n"
        "Jun-15,Mar-65,Jun-45,01-Jan-44\nJun-15,Mar-69,Jun-20,01-Jan-50\nJun-15,Mar-09,Jun-18,01-Jan-48",
        date="made",
    )
    assert tape.table["first_line"].dt.year().to_list() == [1965, 1969, 2009]
    assert tape.table["matures"].dt.year().to_list() == [2045, 2020, 2018]
    assert tape.table["dob"].dt.year().to_list() == [1944, 1950, 1948]
    assert model_inputs(tape.table, tape.rules, ["first_line", "matures"]).row(0) == (603, -360)


def test_one_telling_date_settles_the_order_of_all(load):
    tape = load("a,b\n01/02/2024,03/04/2024\n05/06/2024,13/04/2024\n")
    assert tape.table["a"][0] == datetime.date(2024, 2, 1)


def test_an_ambiguous_date_order_is_named_with_its_line(load):
    text = "n,made\n1,03/03/2024\n2,01/02/2024\n"
    with pytest.raises(InputError, match=r"line 3: the date '01/02/2024'.*--date-order"):
        load(text)
    assert load(text, date_order="mdy").table["made"][1] == datetime.date(2024, 1, 2)


def test_year_first_dates_show_themselves_by_their_days(load):
    days = [datetime.date(2019, 1, 1) + datetime.timedelta(n) for n in range(0, 700, 9)]
    for spelling in ("%y-%m-%d", "%d-%m-%y"):
        assert column(load, [day.strftime(spelling) for day in days]).to_list() == days


@pytest.mark.parametrize("cells", [["19-03-25", "18-11-14"], ["19-03-01", "18-11-01"]])
def test_a_few_dates_that_could_be_year_first_are_not_guessed_at(load, cells):
    with pytest.raises(InputError, match="--date-order dmy or --date-order ymd"):
        column(load, cells)
    assert column(load, cells, date_order="ymd").dt.year().to_list() == [2019, 2018]


def test_old_dates_beside_them_show_that_the_year_is_first(load):
    made = [day.replace(year=2016).strftime("%y-%m-%d") for day in DAYS]
    born = [f"{50 + n % 40}-03-15" for n in range(len(DAYS))]
    assert set(load(pl.DataFrame({"made": made, "dob": born})).table["made"].dt.year()) == {2016}


def test_dates_in_both_orders_are_refused(load):
    with pytest.raises(InputError, match=r"line 4: the date '02/13/2024'"):
        load("n,made\n1,13/02/2024\n2,14/02/2024\n3,02/13/2024\n")


def test_a_percentage_is_the_same_float_as_its_fraction(load):
    cents = range(1, 4000)
    written = column(load, [f"{cent / 100:.2f}%" for cent in cents])
    assert written.to_list() == [float(f"0.{cent:04}") for cent in cents]


def test_bare_numbers_among_percentages_need_a_unit_unless_they_are_fractions(load):
    assert column(load, ["13.5%", "0.12", "0"]).to_list() == [0.135, 0.12, 0]
    with pytest.raises(InputError, match="--unit x=percent"):
        column(load, ["13.5%", "12"])
    assert column(load, ["13.5%", "12"], unit="X=percent").to_list() == [0.135, 0.12]


def test_years_among_months_are_converted(load):
    assert column(load, ["36 months", "60 months", "2 years"]).to_list() == [36, 60, 24]


def test_codes_keep_their_digits(load):
    tape = load("zip,ref\n02134,12345678901234567\n90210,\n")
    assert tape.table.rows() == [("02134", "12345678901234567"), ("90210", None)]


def test_one_padded_amount_does_not_make_a_column_of_codes(load):
    assert column(load, [*map(str, range(5, 1500, 5)), "050"])[-1] == 50


def test_a_count_is_not_an_identifier_whatever_its_name(load):
    tape = load(pl.DataFrame({"loan_number": [1, 2, 3] * 10, "LoanID": range(30)}))
    assert tape.roles.identifiers == ("LoanID",)


def test_none_and_na_are_levels_in_words_and_blanks_in_numbers(load):
    tape = load("collateral,region,income\nNone,NA,NA\nCar,EU,5\nNULL,,None\n")
    assert tape.table.rows() == [("None", "NA", None), ("Car", "EU", 5), (None, None, None)]


def test_a_stray_word_is_reported_and_leaves_the_column_numeric(load, caplog):
    tape = load("n,income\n1,10\n2,ask Bob\n3,30\n")
    assert tape.table["income"].to_list() == [10, None, 30]
    assert "line 3: 'ask Bob' in 'income' is not a number" in caplog.text
    assert "ask Bob" in tape.notes[0]


def test_a_common_word_among_numbers_is_a_saved_blank(load):
    tape = load(pl.DataFrame({"months_since": ["never"] * 60 + [str(n) for n in range(40)]}))
    assert tape.rules.columns["months_since"].blanks == ("never",)
    assert tape.table["months_since"].null_count() == 60


def test_levels_merge_across_case_and_padding_under_their_commonest_spelling(load):
    assert column(load, ["Rent", " RENT", "Rent ", "own"]).to_list() == ["Rent"] * 3 + ["own"]


def test_repeated_codes_are_a_category_and_unique_ones_are_text(load):
    assert column(load, [f"m{n % 500}" for n in range(1000)]).dtype == pl.Categorical
    assert column(load, [f"m{n}" for n in range(1000)]).dtype == pl.String


def test_whole_numbers_are_narrow_and_nothing_is_lost(load):
    table = load("a,b,c,d\n1.0,128,3000000000,0.1\n-127,1,1,1\n").table
    assert table.dtypes == [pl.Int8, pl.Int16, pl.Int64, pl.Float64]
    assert table.row(0) == (1, 128, 3_000_000_000, 0.1)


@pytest.mark.parametrize("words", [["n.d."], ["k.A.", "unbekannt"], ["н/д"], ["未知"], ["N.D."]])
def test_a_word_for_no_value_leaves_a_few_periods_numbers(load, words):
    tape = load(pl.DataFrame({"x": ["< 1 anno", "1 anno", "2 anni", "10+ anni", *words] * 20}))
    assert tape.table["x"].to_list() == [0, 1, 2, 10, *[None] * len(words)] * 20
    assert tape.rules.columns["x"].unit == "years"


def test_a_word_for_no_value_leaves_a_few_counts_numbers(load):
    assert column(load, ["0", "1", "2", "n.v.t."] * 20).to_list() == [0, 1, 2, None] * 20


@pytest.mark.parametrize(
    "cells",
    [
        ["1 year", "2 years", "3 years", "4 to 9 years"],
        ["1 anno", "2 anni", "3 anni", "meno di sei mesi"],
        ["1 year", "2 years", "3 years", "retired", "student"],
        ["1 year", "2 years", "3 years", "unemployed", "unknown"],
        ["1", "2", "3", "other"],
        ["1", "2", "3", "NR", "SD"],
        ["SD", "ND", "NC"],
        ["GEN-10", "GEN-11", "GEN-12"],
    ],
)
def test_bands_and_levels_among_a_few_numbers_stay_a_category(load, cells):
    assert column(load, cells * 20).to_list() == cells * 20


def test_a_name_gives_a_term_its_unit_and_a_count_none(load):
    tape = load(pl.DataFrame({"Durata (mesi)": ["36", "5 anni"], "inquiries_6_months": [1, 2]}))
    assert [rule.unit for rule in tape.rules.columns.values()] == ["months", ""]
    assert tape.table["Durata (mesi)"].to_list() == [36, 60]


def test_a_saved_unit_that_has_become_standard_is_still_read():
    assert in_unit(parse_quantity("36 maanden", "maanden"), "maanden") == 36


def test_month_names_are_read_in_each_language_unless_they_could_be_two_months():
    august = "17/ago/2010|17 de agosto de 2010|17 août 2010|17 Agustus 2010|2010年8月17日"
    for cell in [*august.split("|"), "17 августа 2010 года"]:
        assert parse_date(cell, None) == datetime.date(2010, 8, 17)
    for cell in ("1. März 2020", "1er mars 2020", "mrt 2020", "1º de março de 2020"):
        assert parse_date(cell, None) == datetime.date(2020, 3, 1)
    assert parse_date("janv. 2019", None) == datetime.date(2019, 1, 1)
    assert {parse_date(cell, None) for cell in ("jui 2019", "Gen 10", "2 out")} == {None}


def test_open_bands_of_periods_are_read_as_their_lower_end():
    over = "over 10 years|10 anos ou mais|10 or more years|plus de 10 ans|10年以上|более 10 лет"
    under = "menos de 1 ano|less than a year|moins d'un an|unter 1 Jahr|不足1年|менее года"
    assert {parse_quantity(cell) for cell in over.split("|")} == {(10, "years")}
    assert {parse_quantity(cell) for cell in under.split("|")} == {(0, "years")}
    assert {parse_quantity(cell) for cell in ("under 5 years", "over 10 km", "over 10")} == {None}


def test_a_saved_rule_keeps_a_band_as_a_blank_and_refuses_a_rate_of_another_period():
    tenure = ColumnRule(kind="number", unit="years", blanks=("over 10 years",))
    assert math.isnan(face_values(["Over 10 years"], tenure)[0])
    rate = ColumnRule(kind="number", unit="%", per="monthly")
    assert list(face_values(["1.5% p.m.", "1.5%", "18% p.a."], rate)) == [1.5, 1.5, math.inf]

import numpy as np
import polars as pl
import pytest
from pytest import approx

from obligor.base.errors import InputError
from obligor.base.settings.tape import OutcomeSettings
from obligor.loans.tape import load_tape

AMOUNTS, RATES, MONTHS = np.array([[5_000, 12_000, 8_000], [0.12, 0.18, 0.15], [36, 60, 36]])


def read(columns, **options):
    tape = load_tape(pl.DataFrame(columns), OutcomeSettings(**options))
    terms, table = tape.terms, tape.table
    return terms.amounts(table), terms.yearly_rates(table), terms.months(table), tape.notes


@pytest.mark.parametrize(
    ("changed", "options"),
    [
        ({}, {}),
        ({"amount": -AMOUNTS}, {}),
        ({"amount": None, "Principal": AMOUNTS}, {}),
        ({"amount": None, "advance": AMOUNTS}, {}),
        ({"amount": None, "principal_advanced": AMOUNTS}, {}),
        ({"amount": None, "Amount Financed": AMOUNTS}, {}),
        (
            {"amount": None, "term": None, "Kreditbetrag": AMOUNTS, "Laufzeit_Jahre": MONTHS / 12},
            {},
        ),
        ({"term": MONTHS / 12}, {}),
        ({"term": [1095, 1825, 1095]}, {}),
        ({"term": [156, 260, 156]}, {}),
        ({"term": ["3 years", "5 years", "3 years"]}, {}),
        ({"term": None, "TenorYrs": MONTHS / 12}, {}),
        ({"term": None, "runs": MONTHS / 12}, {"term": "runs=years"}),
        ({"interest_rate": RATES * 100}, {}),
        ({"interest_rate": RATES * 10_000}, {}),
        ({"interest_rate": RATES * 10_000, "term": MONTHS / 12}, {}),
        ({"interest_rate": None, "monthly_rate": ["1%", "1.5%", "1.25%"]}, {}),
        ({"interest_rate": ["1%", "1.5%", "1.25%"]}, {"rate": "interest_rate=monthly-percent"}),
        ({"interest_rate": ["1,000% a.m.", "1,5% a.m.", "1,25 % ao mês"]}, {}),
        ({"interest_rate": ["12% p.a.", "18% APR", "15%"]}, {}),
        # Instalments from a mortgage calculator.
        ({"interest_rate": RATES * 100 / 12, "instalment": [166.07, 304.72, 277.32]}, {}),
    ],
)
def test_the_same_loans_read_alike_in_any_unit(changed, options):
    columns = {"amount": AMOUNTS, "interest_rate": RATES, "term": MONTHS} | changed
    amounts, rates, months, _ = read({k: v for k, v in columns.items() if v is not None}, **options)
    assert (amounts, rates, months) == (approx(AMOUNTS), approx(RATES), approx(MONTHS, rel=5e-3))


@pytest.mark.parametrize(
    ("rate", "term", "yearly", "months"),
    [
        ([4.5, 5.5], [20, 30], 0.045, 240),
        ([391, 450], [14, 30], 3.91, 0.46),
        ([1.8, 2.1], [240, 360], 0.018, 240),
    ],
)
def test_rate_and_term_settle_each_others_unit(rate, term, yearly, months):
    _, rates, terms, _ = read({"interest_rate": rate, "term": term})
    assert (rates[0], terms[0]) == (approx(yearly), approx(months, abs=0.01))


@pytest.mark.parametrize(
    ("column", "values", "position", "advice"),
    [
        ("amount", [5_000, -12_000, 8_000], 0, "--amount names"),
        ("interest_rate", [1.2, 1.5, 2.0], 1, "--rate 'interest_rate=monthly-percent'"),
        ("term", [1, 2, 3], 2, "--term 'term=years'"),
    ],
)
def test_a_doubtful_column_is_not_used(column, values, position, advice):
    found = read({"amount": AMOUNTS, "interest_rate": RATES, "term": MONTHS} | {column: values})
    assert np.isnan(found[position]).all()
    assert advice in " ".join(found[-1])


def test_a_low_rate_on_a_short_loan_may_be_monthly():
    assert np.isnan(read({"interest_rate": [4, 5], "term": [6, 12]})[1]).all()
    assert read({"interest_rate": [4, 5], "term": [48, 60]})[1] == approx([0.04, 0.05])


def test_a_named_term_that_fits_two_units_is_asked_about():
    with pytest.raises(InputError, match="could be in months or years"):
        read({"runs": [1, 2, 3]}, term="runs")
    assert read({"runs": [1, 2, 3]}, term="runs=months")[2] == approx([1, 2, 3])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"amount": "purpose"}, "Give --amount one that does"),
        ({"term": "n=ages"}, "no unit 'ages'"),
    ],
)
def test_a_wrong_option_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        read({"purpose": ["car", "home"], "n": [1, 2]}, **options)


@pytest.mark.parametrize(
    ("evidence", "monthly"),
    [
        ({"VL_PARCELA": [166.07, 304.72, 277.32]}, True),
        ({"DT_VENCIMENTO": ["2023-01-15", "2025-01-15", "2023-01-15"]}, True),
        # Fortnightly instalments.
        ({"VL_PARCELA": [151.07, 245.08, 246.74]}, False),
        ({}, False),
    ],
)
def test_a_number_of_instalments_is_the_term_if_they_are_monthly(evidence, monthly):
    loans = {"VL_FINANCIADO": AMOUNTS, "TX_JUROS_AM": RATES * 100 / 12, "QT_PARCELAS": MONTHS}
    _, rates, months, notes = read(loans | {"DT_CONTRATACAO": ["2020-01-15"] * 3} | evidence)
    assert rates == approx(RATES)
    assert np.array_equal(months, MONTHS) == monthly
    assert any("is not taken for the term" in note for note in notes) != monthly

"""The lender's own view, under --moment application."""

import numpy as np
import pytest


def test_the_lenders_view_is_found_by_name_letters_and_rank(loans, audited):
    step = np.clip((790 - loans.score + loans.noise(10)) // 30, 0, 5).astype(int)
    rate = 8 + 2 * step + loans.noise(0.2)
    tape = loans.tape(
        x=np.array(list("ABCDEF"))[step],
        y=rate / 2 + loans.noise(0.05),
        tasa_de_interes=rate,
        expected_loss=loans.uniform(0, 1),
        cuota=loans.amount / 30 + loans.noise(),
        bureau_rating=loans.random.choice(list("ABCDE"), loans.count),
        tasa_desempleo=loans.uniform(3, 9),
    ).rename({"score": "fico"})
    audit = audited(tape, moment="application")
    assert audit.features == ["fico", "amount", "bureau_rating", "tasa_desempleo"]
    assert "lender-view" not in audited(tape).excluded.values()


def test_a_lenders_view_that_cannot_be_found_is_asked_for(loans, audited):
    assert "--lender-view" in audited(loans.tape(), moment="application").cautions[0]


@pytest.mark.parametrize(
    "name", "APR_bps rate_bps interest_rate_bps TIN TAE TAEG TAN CET Effektivzins".split()
)
def test_a_rate_is_the_lenders_view_in_any_unit_and_language(loans, audited, name):
    rate = loans.uniform(5, 25) * (100 if name.endswith("bps") else 1)
    tape = loans.tape(**{name: rate.round(2)}, MonthlyInstalment=loans.uniform(50, 500))
    audit = audited(tape, moment="application")
    assert audit.excluded[name] == audit.excluded["MonthlyInstalment"] == "lender-view"
    assert not any("--lender-view" in caution for caution in audit.cautions)


def test_whatever_column_is_read_as_the_rate_is_the_lenders_view(loans, audited):
    tape = loans.tape(x7=loans.uniform(5, 25).round(2))
    assert audited(tape, moment="application", rate="x7").excluded["x7"] == "lender-view"


def test_a_taxpayer_number_is_no_rate(loans, audited):
    numbers = loans.random.choice(10**8, loans.count, replace=False) + 10**8
    assert audited(loans.tape(TIN=numbers)).excluded["TIN"] == "identifier"


@pytest.mark.parametrize(("rate_unit", "term_unit"), [(100, 1), (1, 12), (100 / 12, 1)])
def test_the_instalment_shows_a_rate_and_grade_of_any_name(loans, audited, rate_unit, term_unit):
    step = loans.random.integers(1, 13, loans.count)
    rate, months = 0.05 + step / 80 + loans.noise(0.003), loans.random.choice([36, 60], loans.count)
    instalment = loans.amount * rate / 12 / (1 - (1 + rate / 12) ** -months)
    tape = loans.tape(
        okres=months // term_unit,
        odsetki=(rate * rate_unit).round(4),
        splata=instalment.round(2),
        klasa=[f"CR{each}" for each in step],
        strefa=[f"Z{each}" for each in loans.random.integers(1, 9, loans.count)],
        udzial=loans.uniform(5, 20).round(2),
    ).rename({"amount": "kwota"})
    audit = audited(tape, moment="application")
    assert audit.features == ["score", "kwota", "okres", "strefa", "udzial"]


def test_loans_at_one_rate_make_no_column_the_rate(loans, audited):
    instalment = (loans.amount * 0.01 / (1 - 1.01**-36)).round(2)
    tape = loans.tape(okres=[36] * loans.count, splata=instalment, x=12 + loans.noise(0.05))
    assert "x" in audited(tape, moment="application").features

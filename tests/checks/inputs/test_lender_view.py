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

"""The lender's own view, under --moment application."""

import numpy as np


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

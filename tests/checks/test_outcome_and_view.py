"""Doubts about the outcome, and the lender's own view under --moment application."""

import numpy as np
import pytest

import obligor
from obligor.base.errors import InputError


def severities(audit, code):
    return [finding.severity for finding in audit.findings if finding.code == code]


def test_an_inverted_outcome_stops_training_until_bad_is_given(loans, audited):
    tape = loans.tape(bad=1 - loans.bad)
    with pytest.raises(InputError, match=r"looks inverted.*Give --bad 0"):
        obligor.train(tape, target="bad")
    assert severities(audited(tape, bad="1"), "inverted-outcome") == ["warning"]
    assert severities(audited(tape, bad="0"), "inverted-outcome") == []


def test_one_backward_column_warns_and_two_stop(loans, audited):
    backward = loans.tape(score=1_400 - loans.score).rename({"score": "fico"})
    assert severities(audited(backward), "inverted-outcome") == ["warning"]
    both = backward.with_columns(endeudamiento=loans.score + loans.noise(20))
    assert severities(audited(both), "inverted-outcome") == ["error"]


def test_a_balanced_tape_is_said_to_look_sampled(loans, audited, found):
    tape = loans.tape(w=np.where(loans.bad, 1, 5)).group_by("bad", maintain_order=True).head(300)
    assert all(option in audited(tape).cautions[0] for option in ("--weight", "--anchor-rate"))
    assert not found(audited(tape, weight="w"), "sampled")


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

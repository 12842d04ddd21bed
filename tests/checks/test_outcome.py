"""Doubts about the outcome."""

import numpy as np
import pytest

import obligor
from obligor.base.errors import InputError
from obligor.simulation.live_book import simulate_live_book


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


@pytest.mark.parametrize(
    ("options", "cause"), [({}, "(--date)"), ({"closed_only": True}, "--closed-only was given")]
)
def test_an_audit_of_closed_loans_only_says_why(options, cause):
    tape = simulate_live_book(2_000).tape.drop("opened", "closed")
    findings = obligor.audit(tape, target="status", **options).findings
    assert cause in next(each.evidence for each in findings if each.code == "closed-only")

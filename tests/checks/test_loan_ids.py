"""A number that repeats is not preferred, as the loan's id, to one that does not."""

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("person", "loan", "form"),
    [
        ("cpf", "contrato", "{}"),
        ("nik", "x1", "{}"),
        ("customer_id", "ref", "AB-{}"),
        ("id", "loan_no", "{}"),
    ],
)
def test_the_unique_number_is_the_loans(loans, labelled, person, loan, form):
    people = loans.random.integers(10**9, 10**10, 900)[loans.random.integers(0, 900, loans.count)]
    numbers = [form.format(100_000 + row) for row in range(loans.count)]
    income = loans.random.lognormal(16, 0.5, loans.count).astype(int)
    tape = loans.tape(**{"x0": income, person: people, loan: numbers})
    read = labelled(tape, target="bad").tape
    assert (read.roles.id, read.table[loan].to_list()) == (loan, numbers)
    assert read.roles.borrower == (None if person == "id" else person)


def test_a_national_id_marks_repeat_borrowers(loans, audited, found):
    people = np.char.add("123.456.", loans.random.integers(100, 999, loans.count).astype(str))
    audit = audited(loans.tape(cpf=people, contrato=np.arange(loans.count) + 7))
    assert found(audit, "repeated-borrowers")
    assert not found(audit, "repeated-loans")


def test_an_amount_named_loan_is_no_id(loans, labelled):
    tape = loans.tape(loan=loans.random.lognormal(14, 0.6, loans.count).astype(int))
    assert labelled(tape, target="bad").tape.roles.id is None

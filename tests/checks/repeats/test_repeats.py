import numpy as np
import polars as pl
import pytest
from scipy.sparse.csgraph import connected_components

import obligor
from obligor.checks.repeats.groups import joined
from obligor.checks.repeats.keys import _is_label
from obligor.stats.splits import holdout


def same_group(labels):
    return labels[:, None] == labels


@pytest.mark.parametrize("seed", range(20))
def test_merged_groups_are_the_connected_components(seed):
    random = np.random.default_rng(seed)
    first, second, third = random.integers(0, 400, (3, 120))
    linked = same_group(first) | same_group(second) | same_group(third)
    expected = same_group(connected_components(linked)[1])
    assert (same_group(joined([first, second, third])) == expected).all()
    assert (same_group(joined([joined([first, second]), None, third])) == expected).all()


@pytest.mark.parametrize("position", [0, 1_500, 3_000])
def test_a_duplicate_row_does_not_change_the_size_of_a_split(loans, audited, position):
    tape = loans.tape(
        loan_id=[f"L{number}" for number in range(loans.count)],
        customer_id=[f"C{number}" for number in loans.random.integers(0, 1_500, loans.count)],
    )
    tape = pl.concat([tape[:position], tape[7], tape[position:]])
    groups = audited(tape).groups
    assert len(set(groups)) == tape["customer_id"].n_unique()
    assert len(holdout(tape["bad"].to_numpy(), 0.25, groups=groups).test) == pytest.approx(
        750, abs=8
    )


def borrowers(loans, count):
    """Return each loan's borrower, and that borrower's income and debt ratio."""
    who = loans.random.integers(0, count, loans.count)
    income = np.round(loans.random.lognormal(10.5, 0.6, count))
    return who, {"a": income[who], "b": np.round(loans.random.uniform(0, 40, count), 1)[who]}


@pytest.mark.parametrize("count", [700, 6_000])
@pytest.mark.parametrize("spelling", ["serial", "random", "text"])
def test_repeat_borrowers_are_found_under_any_name(loans, audited, count, spelling):
    who, own = borrowers(loans, count)
    ids = {
        "serial": who + 1,
        "random": loans.random.choice(900_000, count, replace=False)[who] + 100_000,
        "text": [f"K{number}" for number in who],
    }
    audit = audited(loans.tape(**own, x=ids[spelling]))
    assert audit.features == ["score", "amount", "a", "b"]
    assert (audit.keys, audit.unit) == (["x"], "loans")
    assert (same_group(audit.groups) == same_group(who)).all()


def test_a_borrower_whose_figures_move_a_little_is_found(loans, audited):
    who, own = borrowers(loans, 900)
    moved = {name: values * (1 + loans.noise(0.04)) for name, values in own.items()}
    others = {f"c{place}": loans.noise() for place in range(12)}
    assert audited(loans.tape(**moved, **others, x=who)).keys == ["x"]


@pytest.mark.parametrize("count", [40, 500])
def test_a_branch_is_not_a_borrower(loans, audited, count):
    branch = loans.random.integers(0, count, loans.count)
    tape = loans.tape(
        x=[f"B{number}" for number in branch],
        y=[f"R{number % 12}" for number in branch],
        z=[f"S{number % 30}" for number in branch],
        income=np.exp(10 + 0.3 * loans.random.normal(size=count)[branch] + loans.noise(0.5)),
    )
    audit = audited(tape)
    assert audit.groups is None and "x" in audit.features


def test_an_instalment_is_not_a_key(loans, audited):
    amount, rate = (
        1_000 * loans.random.integers(1, 30, loans.count),
        loans.random.integers(5, 30, loans.count) / 1_200,
    )
    payment = np.round(amount * rate / (1 - (1 + rate) ** -36))
    audit = audited(
        loans.tape(score=loans.noise(), amount=amount, x=rate, y=payment, z=36 * payment)
    )
    assert audit.groups is None and "y" in audit.features


@pytest.fixture
def panel(loans):
    """Three hundred loans, each with ten months."""
    loan = np.arange(loans.count) // 10
    return loans.tape(a=loans.noise(), b=loans.noise()).with_columns(
        pl.exclude("a").gather(loan * 10), x=loan + 1, t=np.arange(loans.count) % 10
    )


@pytest.mark.parametrize("name", ["x", "loan_id"])
def test_the_rows_of_a_panel_are_not_called_loans(panel, audited, found, name):
    audit = audited(panel.rename({"x": name}))
    assert (audit.keys, audit.unit) == ([name], "rows")
    assert name not in audit.features
    assert "3,000 rows of 300 loans" in audit.cautions[0]
    assert not found(audit, "repeated-loans")


def test_a_panel_without_an_id_is_still_split_by_loan(panel, audited):
    audit = audited(panel.drop("x"))
    assert {"score", "amount"} <= set(audit.features)
    assert (pl.Series(audit.groups).reshape((300, 10)).arr.n_unique() == 1).all()
    assert len(set(audit.groups)) > 280


def test_a_count_of_the_borrowers_loans_is_not_a_period(loans, audited):
    rows = np.arange(loans.count)
    audit = audited(loans.tape(loan_id=rows, customer_id=rows // 5, sequence=rows % 5))
    assert (audit.keys, audit.unit) == (["customer_id"], "loans")


def test_a_found_borrower_in_the_test_file_is_kept_out_of_training(loans):
    who, own = borrowers(loans, 900)
    tape = loans.tape(**own, x=who)
    options = {"target": "bad", "models": "scorecard", "effort": "quick"}
    split = obligor.train(tape[:2_500], test=tape[2_500:], **options).split
    assert len(split.train) == np.sum(~np.isin(who[:2_500], who[2_500:]))


def test_unread_quantities_are_no_ones_id():
    for cell in ("0,93% a.m. + CDI", "R$ 1.200 fixo", "12,5 pontos"):
        assert not _is_label("x", pl.Series([cell]))
    for cell in ("C10234", "123.456.789-00", "12 Main Street", "a.1@b.com", "12.345.678-K"):
        assert _is_label("x", pl.Series([cell]))

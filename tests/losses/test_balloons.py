"""Balloon and interest-only loans, against schedules that are paid off month by month."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import obligor
from obligor.base.settings import TrainingSettings
from obligor.loans.labelling import loan_book
from obligor.loans.tape import load_tape
from obligor.losses.exposure import Exposure, book_balloon, scheduled_share
from obligor.losses.fitting import fit_losses, loss_data
from obligor.losses.pricing import price_loans
from obligor.simulation.live_book import simulate_live_book

BOOK = simulate_live_book(4000, months=72, growth=0, drift=0, losses=True)
MONTHLY, TERM = pl.col("interest_rate") / 12, pl.col("term_months")
FORTNIGHTLY = pl.col("interest_rate") / 26
EFFECTIVE = (1 + pl.col("interest_rate")) ** (1 / 12) - 1
LEVEL = pl.col("amount") * MONTHLY / (1 - (1 + MONTHLY) ** -TERM)


def with_balloons(*shares):
    """Return the book with instalments, balances and losses of 60% that follow the balloons."""
    tape, balloon = BOOK.tape, np.resize(shares, BOOK.tape.height)
    amount, monthly, term = (tape.select(x).to_numpy()[:, 0] for x in ("amount", MONTHLY, TERM))
    growth = (1 + monthly) ** term
    instalment = amount * (growth - balloon) * monthly / (growth - 1)
    until = pl.col("closed").fill_null(pl.date(2024, 12, 31)) - pl.col("opened")
    age = tape.select((until.dt.total_days() / 30.4375).round()).to_numpy()[:, 0]
    bad, owed = (tape["status"] == "Charged Off").to_numpy(), amount.astype(float)
    for month in range(60):
        pays = month < np.minimum(age - 4 * bad, term - 1)
        owed = np.where(pays, owed * (1 + monthly) - instalment, owed)
    return tape.with_columns(
        instalment=instalment.round(2),
        balance=(owed * (tape["status"] == "Current").to_numpy()).round(2),
        net_loss=pl.Series(np.where(bad, 0.6 * owed, np.nan), nan_to_null=True),
    )


def fitted(tape, **options):
    settings = TrainingSettings(target="status", date="opened", **options)
    loans = loan_book(load_tape(tape, settings), settings)
    probability = np.full(len(loans), 0.1)
    return loans, fit_losses(loans, probability, [], loss_data(loans, settings), settings)


@pytest.mark.parametrize("shares", [(1,), (0.6,), (0, 0.5, 1)])
@pytest.mark.parametrize("absent", ["instalment", "balance"])
def test_either_instalments_or_balances_show_the_balloons(shares, absent):
    losses = fitted(with_balloons(*shares).drop(absent))[1]
    assert losses.exposure.balloon == approx(np.mean(shares), abs=0.03)
    # The months from the last payment to default are an estimate too.
    assert losses.lgd.mean == approx(0.6, abs=0.025)


@pytest.mark.parametrize(
    "instalment",
    [
        LEVEL,
        pl.col("amount") * FORTNIGHTLY / (1 - (1 + FORTNIGHTLY) ** -(TERM * 26 / 12)),
        pl.col("amount") / TERM,
        pl.col("amount").shuffle(0) / 40,
    ],
    ids=["level", "fortnightly", "principal alone", "another debt's"],
)
def test_an_amortising_book_has_none(instalment):
    exposure = fitted(BOOK.tape.with_columns(instalment=instalment))[1].exposure
    assert (exposure.balloon, exposure.instalment) == (0, None)


def test_a_level_payment_at_an_effective_rate_leaves_none():
    tape = BOOK.tape.drop("balance").with_columns(pl.col("interest_rate") + 0.3)
    tape = tape.with_columns(
        instalment=pl.col("amount") * EFFECTIVE / (1 - (1 + EFFECTIVE) ** -TERM)
    )
    assert fitted(tape)[1].exposure.balloon == 0


def test_balances_that_run_down_overrule_the_instalments():
    exposure = fitted(BOOK.tape.with_columns(instalment=0.7 * LEVEL))[1].exposure
    assert (exposure.balloon, exposure.instalment) == (0, None)


@pytest.mark.parametrize("instalment", [LEVEL, pl.col("amount") * (1 / TERM + MONTHLY)])
def test_unearned_interest_in_the_balances_is_no_balloon(instalment):
    age = 12 * (2024 - pl.col("opened").dt.year()) + 12 - pl.col("opened").dt.month()
    gross = (pl.col("balance") > 0) * instalment * (TERM - age).clip(1)
    assert fitted(BOOK.tape.with_columns(balance=gross))[1].exposure.balloon == 0


def test_arrears_are_no_balloon():
    stopped = (pl.col("status") == "Current") & (pl.int_range(pl.len()) % 5 == 0)
    days = (pl.date(2024, 12, 31) - pl.col("opened")).dt.total_days()
    balance = pl.when(stopped).then("amount").otherwise("balance")
    tape = BOOK.tape.with_columns(balance=balance, days_past_due=stopped * days)
    assert fitted(tape)[1].exposure.balloon == 0


def test_a_young_balloon_is_told_from_a_balance_with_unearned_interest():
    rate, term, paid = np.full(18, 0.15), np.full(18, 36.0), np.arange(1, 19)
    net, gross = scheduled_share(rate, term, paid, 0.5), 0.034665 * (term - paid)
    found = [book_balloon(rate, term, paid, share, np.ones(18)) for share in (net, gross)]
    assert found == approx([0.5, 0], abs=0.06)


def test_a_measured_share_is_spread_between_the_loans_with_and_without_balloons():
    half = Exposure(scheduled=True, share=0.75, assumed=False, balloon=0.5)
    assert half.usual_share(np.array([0, 0.5, 1])) == approx([0.5, 0.75, 1])
    whole = half.model_copy(update={"share": 0.9, "balloon": 1.0})
    assert 0 < whole.usual_share(0.0) < whole.usual_share(1.0) == 0.9


@pytest.mark.parametrize("dated", [True, False])
def test_an_interest_only_loan_owes_its_amount_and_earns_on_it(dated):
    tape = with_balloons(0, 1)
    closed = tape.filter(pl.col("status") != "Current").drop("closed", "net_loss")
    loans, losses = fitted(tape if dated else closed, prepayment=0, lgd=0.6)
    new = {"amount": 10_000.0, "interest_rate": 0.12, "term_months": 36}
    table = pl.DataFrame(new | {"instalment": [100.0, 332.14]})
    safe, risky = (
        price_loans(losses, loans.curves, loans.tape.terms, np.full(2, probability), table)
        for probability in (0, 0.1)
    )
    assert safe["expected_profit"] == approx([3600, 36 * 332.1431 - 10_000], abs=0.05)
    assert risky["expected_loss"][0] == approx(600)
    assert risky["expected_loss"][1] < 500


def test_the_saved_model_reads_each_loans_instalment():
    tape = with_balloons(0, 1)
    options = {"models": "logistic", "effort": "quick", "drop": "instalment", "jobs": 1}
    run = obligor.train(tape, target="status", date="opened", **options)
    open_loans = tape.filter(status="Current")
    interest_only = (open_loans["instalment"] < open_loans.select(0.9 * LEVEL)[:, 0]).to_numpy()
    result = obligor.provision(run, open_loans.drop("balance"), as_of="2024-12-31")
    assert result.loans["exposure"].to_list() == approx(open_loans["balance"].to_list(), abs=0.5)
    scores = run.model.predict(open_loans)
    lost = scores["expected_loss"] / scores["default_probability"] / open_loans["amount"]
    assert lost.filter(interest_only).to_numpy() == approx(0.6, abs=0.015)

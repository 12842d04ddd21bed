"""Exposure, loss given default and price, against worked answers and simulated truths."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

from obligor.base.dataset import Dataset
from obligor.base.errors import InputError
from obligor.base.settings import TrainingSettings
from obligor.loans.labelling import loan_book
from obligor.loans.tape import load_tape
from obligor.losses.fitting import fit_losses, loss_data
from obligor.losses.hazards import discount_factors, marginal_defaults
from obligor.losses.lgd import lgd_of
from obligor.losses.pricing import price_loans
from obligor.simulation.live_book import simulate_live_book

BOOK = simulate_live_book(8000, months=80, growth=0, losses=True)


def fitted(tape, probability=None, **options):
    settings = TrainingSettings(target="status", date="opened", **options)
    loans = loan_book(load_tape(tape, settings), settings)
    probability = BOOK.true_probability if probability is None else probability
    return loans, fit_losses(loans, probability, [], loss_data(loans, settings), settings)


def lost_share(losses):
    return losses.lgd.mean * losses.exposure.share


def test_the_worked_expected_credit_loss():
    marginal = marginal_defaults(np.array([[0.02, 0.03, 0.04]]), np.full((1, 3), 0.1))
    assert marginal.sum() == approx(0.077024)
    losses = marginal * 0.6 * [10_000, 7000, 4000] * discount_factors(np.array([0.1]), 3)
    assert (losses[0, 0], losses.sum()) == approx((109.090909, 255.947107))


def test_without_prepayment_defaults_compound():
    marginal = marginal_defaults(np.array([[0.02, 0.03, 0.04]]), np.zeros((1, 3)))
    assert marginal.sum() == approx(0.087424)


def test_a_defaults_loss_is_that_of_the_tape():
    _, losses = fitted(BOOK.tape)
    bad = BOOK.tape.filter(status="Charged Off")
    assert losses.lgd.source == "'net_loss', read as money"
    assert lost_share(losses) == approx(bad["net_loss"].sum() / bad["amount"].sum())


@pytest.mark.parametrize(
    ("scale", "read_as"), [(1, "a share"), (100, "a percentage"), (-1, "a share")]
)
def test_a_loss_may_be_a_share_of_exposure(scale, read_as):
    severity = pl.when(pl.col("status") == "Charged Off").then(0.45 * scale)
    _, losses = fitted(BOOK.tape.with_columns(written=severity), loss="written")
    assert losses.lgd.mean == approx(0.45)
    assert f"read as {read_as} of exposure" in losses.lgd.source


def test_losses_in_another_unit_than_amounts_are_refused():
    with pytest.raises(InputError, match="times the amount lent"):
        fitted(BOOK.tape.with_columns(pl.col("net_loss") * 100))


def test_a_loss_follows_from_the_cash_received():
    monthly, closed, opened = pl.col("interest_rate") / 12, pl.col("closed"), pl.col("opened")
    instalment = pl.col("amount") * monthly / (1 - (1 + monthly) ** -pl.col("term_months"))
    paid = ((closed - opened).dt.total_days() / 30.4375).round() - 4
    owed = instalment * (1 - (1 + monthly) ** (paid - pl.col("term_months"))) / monthly
    tape = BOOK.tape.drop("net_loss").with_columns(cash=paid * instalment + 0.3 * owed)
    assert fitted(tape, received="cash")[1].lgd.mean == approx(0.7, abs=0.01)


def test_without_losses_the_figure_is_an_assumption():
    lgd = fitted(BOOK.tape.drop("net_loss"))[1].lgd
    assert (lgd.mean, lgd.source) == (0.9, None)


def test_unfinished_recoveries_do_not_raise_the_loss():
    slow, final = (simulate_live_book(30_000, losses=True, recovery_months=m) for m in (6, 0))
    lgd, truth = (fitted(book.tape, book.true_probability)[1].lgd for book in (slow, final))
    assert lgd.so_far > truth.mean + 0.1
    assert lgd.mean == approx(truth.mean, abs=0.03)
    assert truth.mean == approx(truth.so_far)


@pytest.mark.parametrize(("effect", "columns"), [(0, set()), (1, {"ltv", "purpose"})])
def test_a_model_of_the_loss_is_used_only_if_it_does_better(effect, columns):
    random = np.random.default_rng(0)
    ltv, noise = random.random((2, 1500))
    purpose = random.choice(["home", "let"], 1500)
    truth = 0.4 + effect * (0.5 * (ltv - 0.5) + 0.15 * (purpose == "let"))
    inputs = pl.DataFrame({"ltv": ltv, "noise": noise, "purpose": purpose})
    lgd = lgd_of(Dataset(inputs, random.beta(4 * truth, 4 - 4 * truth)))
    assert set(lgd.columns) == columns
    assert np.abs(lgd.of(inputs) - truth).mean() < 0.03


def test_early_defaults_owe_more_and_the_expected_loss_follows():
    loans, losses = fitted(BOOK.tape, horizon=12)
    seasoned = loans.histories.age >= 12
    rate = np.full(len(loans), loans.defaulted[seasoned].mean())
    said = price_loans(losses, loans.curves, loans.tape.terms, rate, loans.table)["expected_loss"]
    early = loans.table.filter(loans.defaulted > 0)
    expected_share = said.sum() / (rate @ loans.table["amount"].to_numpy())
    assert expected_share == approx(early["net_loss"].sum() / early["amount"].sum(), rel=0.04)
    assert losses.exposure.share > 0.88


def test_profit_is_nil_at_the_break_even_rate_and_is_the_interest_without_risk():
    loans, losses = fitted(BOOK.tape, funding_cost=0.03, prepayment=0)
    table = pl.DataFrame({"amount": 10_000.0, "interest_rate": 0.12, "term_months": [36, 60]})

    def priced(probability, table, losses=losses):
        return price_loans(losses, loans.curves, loans.tape.terms, np.full(2, probability), table)

    break_even = table.with_columns(interest_rate=priced(0.2, table)["break_even_rate"])
    assert priced(0.2, break_even)["expected_profit"] == approx([0, 0], abs=0.05)
    free = losses.model_copy(update={"funding_cost": 0})
    # The instalments on 10,000 at 12% are 332.14 over 36 months, and 222.44 over 60.
    interest = [36 * 332.1431 - 10_000, 60 * 222.4445 - 10_000]
    assert priced(0, table, free)["expected_profit"] == approx(interest, abs=0.05)

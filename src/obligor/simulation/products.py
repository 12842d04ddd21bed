"""Simulated tapes of other products, with other leaks and with strong but honest columns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.random import Generator

from obligor.base.arrays import Array
from obligor.base.errors import InputError, suggestion
from obligor.simulation.layout import Columns, as_frame, draw, labels, masked
from obligor.stats.odds import expit

TARGET, DATE = "defaulted", "opened"


@dataclass(frozen=True)
class ProductTape:
    """Closed loans with the outcome ``defaulted`` and the decision date ``opened``.

    ``honest`` names the columns known at the decision, and ``leaks`` those written after it.
    """

    tape: pl.DataFrame
    honest: tuple[str, ...]
    leaks: tuple[str, ...]


def simulate_product(product: str, rows: int, seed: int = 0) -> ProductTape:
    """Simulate a tape of ``"cards"``, ``"small-business"`` or ``"mortgages"``.

    >>> simulate_product("cards", 100).leaks[:2]
    ('balance_now', 'score_now')
    """
    if product not in PRODUCTS:
        raise InputError(f"There is no product {product!r}. {suggestion(product, PRODUCTS)}")
    random = np.random.default_rng(seed)
    opened = np.datetime64("2010-01-01") + random.integers(0, 6 * 365, rows)
    defaulted, honest, leaks = PRODUCTS[product](random, opened)
    tape = as_frame({DATE: opened, **honest, **leaks, TARGET: defaulted.astype(np.int8)})
    return ProductTape(tape, tuple(honest), tuple(leaks))


def _cards(random: Generator, opened: Array) -> tuple[Array, Columns, Columns]:
    """Accounts reviewed on their behaviour, which predicts far better than an application."""
    count = len(opened)
    distress = random.normal(size=count)
    score = np.round(690 - 55 * distress + random.normal(0, 20, count))
    limit = np.round(4_000 * random.lognormal(-0.35 * distress, 0.5), -2) + 500
    balance = np.round(limit * expit(distress - 0.6 + random.normal(0, 0.9, count)), 2)
    behind = np.minimum(random.poisson(0.12 * np.exp(1.1 * distress)), 3)
    bad = random.random(count) < expit(-2.9 + 1.45 * distress + 0.7 * behind)
    used_now = np.where(bad, random.uniform(0.95, 1.2, count), random.beta(1.5, 3, count))
    handed_over = bad & (random.random(count) < 0.4)
    honest: Columns = {
        "bureau_score": score,
        "credit_limit": limit,
        "statement_balance": balance,
        "statement_payment": np.round(balance * expit(random.normal(-distress - 1, 1)), 2),
        "days_past_due": 30 * behind,
        "months_since_arrears": np.where(
            random.random(count) < expit(distress - 1), random.integers(0, 60, count), -9
        ),
        "account_age": random.integers(6, 240, count),
        "channel": labels(("branch", "web", "partner"), random.integers(0, 3, count)),
        "card_expiry": _months_later(opened, np.full(count, 36)),
    }
    leaks: Columns = {
        "balance_now": np.round(limit * used_now, 2),
        "score_now": np.round(score - 105 * bad + random.normal(0, 30, count)),
        "agency": labels(("north", "south"), random.integers(0, 2, count), handed_over),
        "agency_calls": masked(handed_over, random.integers(1, 30, count)),
        "last_purchase": _months_later(opened, random.integers(1, np.where(bad, 14, 40))),
    }
    return bad, honest, leaks


def _small_business(random: Generator, opened: Array) -> tuple[Array, Columns, Columns]:
    """Guaranteed loans, where an odd term marks a risky one and accounts predict well."""
    count = len(opened)
    health, odd = random.normal(size=count), random.random(count) < 0.27
    usual_term = np.array([60, 84, 120, 240, 300])[draw(random, (3, 6, 2, 2, 1), count)]
    term = np.where(odd, random.integers(6, 84, count), usual_term)
    amount = np.round(900 * term * random.lognormal(0, 0.7, count), -3) + 5_000
    assets = np.round(amount * random.lognormal(1.2, 0.5, count))
    filed = random.random(count) > expit(-3 - 0.9 * health)
    bad = random.random(count) < expit(-3.9 + 4.2 * odd - 1.1 * health + 1.2 * ~filed)
    lasted = np.where(bad, np.ceil(np.minimum(term, 70) * random.beta(2, 3, count)), term)
    repaid = np.round(amount * lasted / term, 2)
    claimed = bad & (random.random(count) < 0.06)
    honest: Columns = {
        "term": term,
        "amount": amount,
        "guaranteed": amount * random.choice((0.5, 0.75, 0.85), count),
        "total_assets": assets,
        "net_profit": masked(filed, np.round(assets * random.normal(0.04 + 0.05 * health, 0.02))),
        "interest_cover": masked(filed, np.round(random.lognormal(0.8 + 0.6 * health, 0.4), 2)),
        "employees": random.geometric(0.12, count),
        "business_age": random.geometric(0.1, count),
        "sector": labels([f"S{code:03}" for code in range(150)], random.integers(0, 150, count)),
        "matures": _months_later(opened, term),
    }
    leaks: Columns = {
        "written_off_on": _months_later(opened, lasted, bad),
        "written_off": np.round(amount - repaid, 2),
        "principal_repaid": repaid,
        "interest_billed": np.round(amount * lasted * random.uniform(0.004, 0.006, count), 2),
        "legal_costs": claimed * np.round(random.lognormal(7, 1, count), 2),
    }
    return bad, honest, leaks


def _mortgages(random: Generator, opened: Array) -> tuple[Array, Columns, Columns]:
    """Home loans with few defaults, special codes, and dates that the contract fixes."""
    count = len(opened)
    score = np.clip(np.round(random.normal(735, 48, count)), 500, 850)
    value = np.round(260_000 * random.lognormal(0, 0.5, count), -3)
    ltv = np.round(100 * random.beta(8, 3, count))
    amount, term = np.round(value * ltv / 100, -3), np.where(random.random(count) < 0.8, 360, 180)
    rate = np.round(4.5 - (score - 735) / 200 + random.normal(0, 0.4, count), 2)
    bad = random.random(count) < expit(-3.7 - (score - 735) / 38 + (ltv - 73) / 22)
    lasted = np.ceil(np.where(bad, 70, 110) * random.beta(2, 2.5, count))
    sold = bad & (random.random(count) < 0.6)
    modified = random.random(count) < np.where(bad, 0.25, 0.01)
    interest = np.round(amount * rate / 1200 * lasted, 2)
    fees = 45.0 * random.poisson(np.where(bad, 0.9, 0.1))
    principal = np.where(bad, np.round(0.5 * amount * lasted / term, 2), amount)
    honest: Columns = {
        "credit_score": np.where(random.random(count) < 0.004, 9999, score),
        "property_value": value,
        "amount": amount,
        "ltv": ltv,
        "dti": np.where(random.random(count) < 0.03, 999, random.integers(10, 56, count)),
        "note_rate": rate,
        "term": term,
        "insured_share": masked(ltv > 80, 5 * random.integers(2, 7, count)),
        "first_due": _months_later(opened, random.integers(1, 3, count)),
        "matures": _months_later(opened, term + 1),
    }
    leaks: Columns = {
        "ended": _months_later(opened, lasted),
        "ending_code": np.where(bad, np.where(sold, 9, 3), 1),
        "sale_proceeds": masked(sold, np.round(value * random.uniform(0.5, 0.9, count))),
        "modified_on": _months_later(opened, np.ceil(lasted / 2), modified),
        "modified_rate": masked(modified, np.round(rate - random.uniform(0.5, 2, count), 2)),
        "cash_collected": np.round(principal + interest + fees, 2),
        "principal_collected": principal,
        "interest_collected": interest,
        "fees_collected": fees,
    }
    return bad, honest, leaks


def _months_later(dates: Array, months: Array, shown: Array | None = None) -> Array:
    later = dates + np.round(months * 365.25 / 12).astype(int)
    return later if shown is None else np.where(shown, later, np.datetime64("NaT", "D"))


PRODUCTS: dict[str, Callable[[Generator, Array], tuple[Array, Columns, Columns]]] = {
    "cards": _cards,
    "small-business": _small_business,
    "mortgages": _mortgages,
}

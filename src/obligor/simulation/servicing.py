"""How each loan ends, and the columns written after it is made: status, cash, settlements."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from obligor.base.arrays import Array, Floats
from obligor.loans.lendingclub import MONTHS_TO_CHARGE_OFF
from obligor.simulation.applications import Applications
from obligor.simulation.layout import Columns, labels, masked, month_text

_STATUSES = ("Current", "Late (31-120 days)", "Charged Off", "Fully Paid")
_CURRENT, _LATE, _CHARGED_OFF, _PAID = range(4)
_COLLECTION_FEE_SHARE = 0.18
_TERMS = (36, 60)
_MONTHLY_PREPAYMENT = 0.03


@dataclass(frozen=True)
class Outcomes:
    """Each loan's whole life, including the part that lies beyond the extract."""

    defaults: Array
    payments: Array


def draw_outcomes(random: Generator, probability: Floats, term: Array) -> Outcomes:
    """Draw who defaults, and then the number of payments made."""
    defaults, quantile = random.random(len(term)) < probability, random.random(len(term))
    payments = np.zeros(len(term), int)
    for months in _TERMS:
        for bad in (False, True):
            these = (term == months) & (defaults == bad)
            payments[these] = np.searchsorted(_payments_cdf(months, bad), quantile[these])
    return Outcomes(defaults, payments)


def payments_cdf(payments: Array | int, term: Array, *, defaults: bool) -> Floats:
    """Return the chance of making at most this many payments, given how the loan ends."""
    position = np.clip(payments, -1, term) + 1
    chance = np.zeros(len(term))
    for months in _TERMS:
        these = term == months
        chance[these] = np.r_[0, _payments_cdf(months, defaults)][position[these]]
    return chance


def _payments_cdf(term: int, defaults: bool) -> Floats:
    """Return the distribution function of the number of payments, from 0 to ``term``."""
    payments = np.arange(term + 1)
    if not defaults:
        return np.r_[1 - (1 - _MONTHLY_PREPAYMENT) ** payments[:-1], 1]
    # Defaults peak early in the term and then thin out.
    total = np.cumsum((payments + 1) * np.exp(-6.5 * payments / term) * (payments < term))
    return total / total[-1]


def servicing_columns(
    random: Generator, loans: Applications, outcomes: Outcomes, as_of: int
) -> Columns:
    """Return the servicing record as it stands in the month ``as_of``."""
    age = as_of - loans.issued
    status = np.select(
        [
            outcomes.defaults & (age >= outcomes.payments + MONTHS_TO_CHARGE_OFF),
            outcomes.defaults & (age > outcomes.payments),
            ~outcomes.defaults & (age >= outcomes.payments),
        ],
        [_CHARGED_OFF, _LATE, _PAID],
        _CURRENT,
    )
    made = np.minimum(outcomes.payments, age)
    last_payment = loans.issued + made
    return {
        "loan_status": labels(_STATUSES, status),
        "last_pymnt_d": month_text(last_payment, made > 0),
        "next_pymnt_d": month_text(np.full(len(age), as_of + 1), status <= _LATE),
        **_cash(random, loans, status, made),
        **_later_scores(random, loans, status, last_payment, as_of),
        **_settlements(random, status, balance_after(loans, made), last_payment, as_of),
    }


def balance_after(loans: Applications, payments: Array) -> Floats:
    """Return the principal still owed after this many level payments."""
    full = (1 + loans.rate) ** loans.term
    return np.round(loans.amount * (full - (1 + loans.rate) ** payments) / (full - 1), 2)


def _cash(random: Generator, loans: Applications, status: Array, made: Array) -> Columns:
    count, owed = len(made), balance_after(loans, made)
    paid_off, troubled = status == _PAID, np.isin(status, (_LATE, _CHARGED_OFF))
    principal = np.round(loans.amount - owed * ~paid_off, 2)
    interest = np.round(made * loans.instalment - (loans.amount - owed), 2)
    charged = (made > 0) & (random.random(count) < np.where(troubled, 0.14, 0.025))
    fees = np.round(
        charged * np.maximum(15, loans.instalment / 20) * random.geometric(0.6, count), 2
    )
    recovered = (status == _CHARGED_OFF) & (random.random(count) < 0.68)
    recoveries = np.round(recovered * owed * random.beta(1.3, 8, count), 2)
    total = np.round(principal + interest + fees + recoveries, 2)
    outstanding = owed * (status <= _LATE)
    return {
        "out_prncp": outstanding,
        "out_prncp_inv": np.round(outstanding * loans.investors_share, 2),
        "total_pymnt": total,
        "total_pymnt_inv": np.round(total * loans.investors_share, 2),
        "total_rec_prncp": principal,
        "total_rec_int": interest,
        "total_rec_late_fee": fees,
        "recoveries": recoveries,
        "collection_recovery_fee": np.round(_COLLECTION_FEE_SHARE * recoveries, 4),
        "last_pymnt_amnt": np.round((made > 0) * loans.instalment + owed * paid_off, 2),
    }


def _later_scores(
    random: Generator, loans: Applications, status: Array, last_payment: Array, as_of: int
) -> Columns:
    count, troubled = len(status), np.isin(status, (_LATE, _CHARGED_OFF))
    score = np.where(
        troubled, random.normal(565, 50, count), random.normal(loans.fico + 8, 42, count)
    )
    low = np.clip(5 * np.round(score / 5), 495, 845)
    pulled = np.where(status <= _LATE, as_of, last_payment + random.geometric(0.05, count))
    return {
        "last_credit_pull_d": month_text(np.minimum(pulled, as_of)),
        "last_fico_range_high": low + 4,
        "last_fico_range_low": np.where(low < 500, 0.0, low),
    }


def _settlements(
    random: Generator, status: Array, owed: Floats, last_payment: Array, as_of: int
) -> Columns:
    count = len(status)
    agreed = last_payment + MONTHS_TO_CHARGE_OFF + random.integers(0, 9, count)
    settled = (status == _CHARGED_OFF) & (agreed <= as_of) & (random.random(count) < 0.09)
    months, percent = random.integers(1, 25, count), 5.0 * random.integers(8, 14, count)
    progress = np.where(random.random(count) < 0.15, 2, agreed + months <= as_of)
    return {
        "debt_settlement_flag": labels(("N", "Y"), settled),
        "debt_settlement_flag_date": month_text(np.minimum(agreed + months, as_of), settled),
        "settlement_status": labels(("ACTIVE", "COMPLETE", "BROKEN"), progress, settled),
        "settlement_date": month_text(agreed, settled),
        "settlement_amount": masked(settled, np.round(owed * percent / 100, 2)),
        "settlement_percentage": masked(settled, percent),
        "settlement_term": masked(settled, months),
    }

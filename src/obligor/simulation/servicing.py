"""The columns that are written after a loan is made: status, payments and settlements."""

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.simulation.applications import Applications
from obligor.simulation.layout import Columns, month_text, only, spelt
from obligor.simulation.outcomes import MONTHS_TO_CHARGE_OFF, Fates

_STATUSES = ("Current", "Late (31-120 days)", "Charged Off", "Fully Paid")
_CURRENT, _LATE, _CHARGED_OFF, _PAID = range(4)
_COLLECTORS_CUT = 0.18


def servicing_columns(
    random: np.random.Generator, loans: Applications, fates: Fates, as_of: int
) -> Columns:
    """Return the servicing record as it stands in the month ``as_of``."""
    age = as_of - loans.issued
    status = np.select(
        [
            fates.defaults & (age >= fates.payments + MONTHS_TO_CHARGE_OFF),
            fates.defaults & (age > fates.payments),
            ~fates.defaults & (age >= fates.payments),
        ],
        [_CHARGED_OFF, _LATE, _PAID],
        _CURRENT,
    )
    made = np.minimum(fates.payments, age)
    last_payment = loans.issued + made
    return {
        "loan_status": spelt(_STATUSES, status),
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


def _cash(random: np.random.Generator, loans: Applications, status: Array, made: Array) -> Columns:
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
        "collection_recovery_fee": np.round(_COLLECTORS_CUT * recoveries, 4),
        "last_pymnt_amnt": np.round((made > 0) * loans.instalment + owed * paid_off, 2),
    }


def _later_scores(
    random: np.random.Generator, loans: Applications, status: Array, last_payment: Array, as_of: int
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
    random: np.random.Generator, status: Array, owed: Floats, last_payment: Array, as_of: int
) -> Columns:
    count = len(status)
    agreed = last_payment + MONTHS_TO_CHARGE_OFF + random.integers(0, 9, count)
    settled = (status == _CHARGED_OFF) & (agreed <= as_of) & (random.random(count) < 0.09)
    months, percent = random.integers(1, 25, count), 5.0 * random.integers(8, 14, count)
    progress = np.where(random.random(count) < 0.15, 2, agreed + months <= as_of)
    return {
        "debt_settlement_flag": spelt(("N", "Y"), settled),
        "debt_settlement_flag_date": month_text(np.minimum(agreed + months, as_of), settled),
        "settlement_status": spelt(("ACTIVE", "COMPLETE", "BROKEN"), progress, settled),
        "settlement_date": month_text(agreed, settled),
        "settlement_amount": only(settled, np.round(owed * percent / 100, 2)),
        "settlement_percentage": only(settled, percent),
        "settlement_term": only(settled, months),
    }

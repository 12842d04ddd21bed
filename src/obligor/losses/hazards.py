"""Each loan's monthly chances of default and of prepayment, from the model's curves."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from obligor.base.arrays import Array, Floats
from obligor.loans.curves import Curves


def monthly_hazards(
    curves: Curves, log_odds: Floats, term: Floats, age: Array, months: int
) -> tuple[Floats, Floats]:
    """Return, by loan and month after ``age``, the chance of each exit for a loan still open."""
    terms = np.array([[curve.term] for curve in curves.by_term], float)
    ages = np.arange(curves.last_age + months + 1.0)
    start = curves.positions(term), np.minimum(age, curves.last_age)
    ratios, shares = (
        sliding_window_view(table, months + 1, axis=1)[start]
        for table in (curves.odds_ratio(terms, ages), prepaid_shares(curves, terms, ages))
    )
    odds = np.exp(np.clip(log_odds, -30, 30))[:, None] * ratios
    defaulted = odds / (1 + odds)
    prepaid = (1 - curves.default_within(log_odds, term, curves.last_age))[:, None] * shares
    still_open = np.maximum(1 - defaulted[:, :-1] - prepaid[:, :-1], 1e-12)
    return np.diff(defaulted) / still_open, np.diff(prepaid) / still_open


def prepaid_shares(curves: Curves, term: Floats, ages: Array) -> Floats:
    """Return the share that has prepaid by each age, of the loans that never default."""
    return curves.prepaid_within(np.array(-np.inf), term, ages)


def marginal_defaults(default: Floats, prepayment: Floats) -> Floats:
    """Return the chance of default in each period, from hazards by loan and period.

    >>> marginal_defaults(np.array([[0.02, 0.03, 0.04]]), np.full((1, 3), 0.1)).round(6)
    array([[0.02    , 0.0264  , 0.030624]])
    """
    marginal = np.minimum(default, 1)
    marginal[:, 1:] *= np.cumprod(np.maximum(1 - marginal - prepayment, 0)[:, :-1], axis=1)
    return marginal


def discount_factors(rate: Floats, periods: int) -> Floats:
    """Return, by loan and period, the worth today of one unit at that period's end."""
    return np.exp(-np.log1p(rate)[:, None] * np.arange(1, periods + 1))

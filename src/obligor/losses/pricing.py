"""A new loan's expected loss, expected profit and break-even rate."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from obligor.base.arrays import Floats, representative_rows
from obligor.loans.curves import Curves
from obligor.loans.terms import MAX_RATE, LoanTerms
from obligor.losses.exposure import Exposure, scheduled_share
from obligor.losses.hazards import prepaid_shares
from obligor.losses.model import LossModel

# Cash flows are tabulated at rates that are evenly spaced in log(1 + rate).
_STEPS = 400
_STEP = np.log1p(MAX_RATE) / _STEPS
_MIN_RATE, _BREAK_EVEN_STEPS = 1e-6, 5


class Flows(NamedTuple):
    """For each unit lent: what a default owes, and the years of balance that earn interest."""

    owed: Floats
    years_if_repaid: Floats
    years_if_defaulted: Floats


class Pricing:
    """The cash flows of loans with the given terms and balloons, at any rates."""

    def __init__(
        self, losses: LossModel, curves: Curves | None, term: Floats, balloon: Floats | float
    ) -> None:
        self._losses, self._term, self._balloon = losses, term, balloon
        self._tables: Floats | None = None
        if curves is not None and losses.exposure.scheduled and len(term):
            terms, self._rows = np.unique(term, return_inverse=True)
            schedule = curves, losses.exposure, losses.horizon
            self._tables = np.stack([_table(*schedule, each, 0) for each in terms], axis=1)
            if losses.exposure.balloon:
                # The flows of an interest-only loan are the same at any rate.
                flat = np.stack([_table(*schedule, each, 1)[:, 0] for each in terms], axis=1)
                self._interest_only = flat[:, self._rows]

    def flows(self, rate: Floats) -> Flows:
        """Return the flows at these yearly rates."""
        losses, exposure, balloon = self._losses, self._losses.exposure, self._balloon
        if self._tables is None:
            owed = np.full(len(rate), exposure.usual_share(balloon))
            amortised = float(exposure.usual_share(0.0))
            years = _balance_years(rate, self._term, balloon, losses.horizon, amortised)
            return Flows(owed, (1 - (losses.prepayment or 0)) * years[0], years[1])
        place = np.minimum(np.log1p(rate) / _STEP, _STEPS)
        below = np.minimum(place.astype(np.int64), _STEPS - 1)
        low, high = (self._tables[:, self._rows, step] for step in (below, below + 1))
        flows = low + (place - below) * (high - low)
        if exposure.balloon:
            flows += balloon * (self._interest_only - flows)
        owed, to_term, with_prepayment, if_defaulted = flows
        if losses.prepayment is not None:
            with_prepayment = (1 - losses.prepayment) * to_term
        return Flows(owed, with_prepayment, if_defaulted)

    def break_even_rate(self, probability: Floats, lgd: Floats) -> Floats:
        """Return the yearly rate at which interest pays for funding and the expected loss."""
        rate = np.full(len(probability), self._losses.funding_cost)
        for _ in range(_BREAK_EVEN_STEPS):
            flows = self.flows(np.minimum(rate, MAX_RATE))
            years = np.maximum(_expected_years(flows, probability), 1e-9)
            rate = self._losses.funding_cost + probability * lgd * flows.owed / years
        return rate


def price_loans(
    losses: LossModel,
    curves: Curves | None,
    terms: LoanTerms,
    probability: Floats,
    table: pl.DataFrame,
) -> dict[str, Floats]:
    """Return ``expected_loss``, and ``break_even_rate`` and ``expected_profit`` if the model can.

    The last two are blank for a loan that lacks the term or rate that they need.
    """
    exposure, amount, lgd = losses.exposure, terms.amounts(table), losses.lgd.of(table)
    if exposure.term is None:
        return {"expected_loss": probability * lgd * exposure.share * amount}
    rate, term = exposure.plausible(terms.yearly_rates(table)), terms.months(table)
    has_term = 1 if terms.term is None else term / term
    term, usual_rate = exposure.terms(term), exposure.rates(rate)
    balloon = exposure.balloons(terms, table) + np.zeros(len(term))
    # Loans share a few terms and rates, and a scorecard gives few probabilities.
    rows, each = representative_rows(term, balloon, usual_rate)
    shared = Pricing(losses, curves, term[rows], balloon[rows]).flows(usual_rate[rows])
    flows = Flows(*(figure[each] for figure in shared))
    rows, each = representative_rows(term, balloon, probability, lgd)
    pricing = Pricing(losses, curves, term[rows], balloon[rows])
    loss = probability * lgd * flows.owed * amount
    figures = {
        "expected_loss": loss,
        "break_even_rate": has_term * pricing.break_even_rate(probability[rows], lgd[rows])[each],
    }
    if exposure.rate is not None:
        margin = (exposure.rate if terms.rate is None else rate) - losses.funding_cost
        interest = margin * _expected_years(flows, probability) * amount
        figures["expected_profit"] = has_term * (interest - loss)
    return figures


def _expected_years(flows: Flows, probability: Floats) -> Floats:
    """Return the years of balance that a unit lent is expected to earn interest on."""
    return (1 - probability) * flows.years_if_repaid + probability * flows.years_if_defaulted


@lru_cache(maxsize=256)
def _table(
    curves: Curves, exposure: Exposure, horizon: int | None, term: float, balloon: float
) -> Floats:
    """Return by rate: the share owed, and the years to term, with prepayment, and to default."""
    rate, terms = np.expm1(_STEP * np.arange(_STEPS + 1))[:, None], np.array([term])
    paid = np.arange(min(int(np.ceil(term)), horizon or np.inf))
    years = scheduled_share(rate, terms, paid, balloon) * np.minimum(term - paid, 1) / 12
    curve = curves.by_term[curves.positions(terms)[0]]
    timing = np.diff(curve.default)[:horizon] + 1e-12
    timing, age = timing / timing.sum(), np.arange(1, len(timing) + 1)
    earned = np.column_stack([np.zeros(len(rate)), years.cumsum(axis=1)])
    return np.array(
        [
            exposure.share_at_default(rate, terms, age, balloon) @ timing,
            earned[:, -1],
            years @ (1 - prepaid_shares(curves, terms, paid)),
            earned[:, np.clip(age - exposure.missed, 0, len(paid) - 1)] @ timing,
        ]
    )


def _balance_years(
    rate: Floats, term: Floats, balloon: Floats | float, horizon: int | None, owed: float
) -> tuple[Floats, Floats]:
    """Return the years of balance of a unit that runs to term, and of one that stops at ``owed``.

    Loans repay in level monthly instalments, or at once if their term is shorter. Under a horizon
    only that many months count, since later defaults are not counted either.
    """
    monthly = np.clip(rate, _MIN_RATE, 12) / 12
    force = np.log1p(monthly)
    growth = np.expm1(force * term)

    def until(month: Floats) -> Floats:
        principal = np.expm1(force * month) / growth
        instalment = monthly * (1 + 1 / growth)
        amortising = (month * instalment - principal) / monthly
        return ((1 - balloon) * amortising + balloon * month) / 12

    last = term if horizon is None else np.minimum(term, horizon)
    at_default = np.log1p(max(1 - owed, 0) * growth) / force
    if horizon is not None:
        at_default = np.minimum(at_default, horizon / 2)
    return np.where(term < 1, term / 12, until(last)), np.where(term < 1, 0, until(at_default))

"""Choosing the probability below which to lend, on training loans alone."""

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError
from obligor.base.settings.lending import LendingSettings
from obligor.lending.grades import edges_at
from obligor.lending.profit import Money
from obligor.lending.scored import Scored

_DIGITS = 4
# Few candidates for profit, so that the choice cannot chase single loans.
_PROFIT_STEPS, _RATE_STEPS = 100, 1_000


def choose_cutoff(train: Scored, money: Money, settings: LendingSettings) -> float:
    """Return the cut-off that the settings ask for, or else the most profitable one."""
    if settings.cutoff is not None:
        return settings.cutoff
    if settings.target_approval is not None:
        return float(_candidates(train, np.array([settings.target_approval]))[0])
    # Anchored probabilities describe the long run; the outcomes describe only this tape.
    anchored = settings.anchor_rate is not None
    if settings.target_default_rate is not None:
        return _at_default_rate(train, settings.target_default_rate, anchored=anchored)
    if _by_cash_flows(money, settings):
        profit = train.weights * money.profit
    else:
        profit = train.sample_weights * money.expected(train.probability)
    cutoffs = _candidates(train, np.arange(1, _PROFIT_STEPS + 1) / _PROFIT_STEPS)
    return float(cutoffs[_totals_below(cutoffs, train, profit).argmax()])


def cutoff_assumptions(money: Money, settings: LendingSettings) -> tuple[str, ...]:
    """Return what the cut-off rests on that neither the tape nor the user gave."""
    return () if settings.sets_cutoff or _by_cash_flows(money, settings) else money.assumptions


def _by_cash_flows(money: Money, settings: LendingSettings) -> bool:
    return money.realised and settings.anchor_rate is None


def _at_default_rate(train: Scored, target: float, *, anchored: bool) -> float:
    cutoffs = _candidates(train, np.linspace(0.01, 1, _RATE_STEPS))
    weights = train.sample_weights if anchored else train.weights
    defaults = weights * (train.probability if anchored else train.defaulted)
    with np.errstate(invalid="ignore"):
        rates = _totals_below(cutoffs, train, defaults) / _totals_below(cutoffs, train, weights)
    if not np.any(rates <= target):
        raise InputError(
            f"No cut-off gives a default rate of {target:.2%}: the lowest among the training "
            f"loans is {np.nanmin(rates):.2%}. Raise --target-default-rate."
        )
    return float(cutoffs[rates <= target].max())


def _candidates(train: Scored, approval_rates: Floats) -> Floats:
    """Return round cut-offs. One that declines no training loan becomes 1: approve everyone."""
    cutoffs = edges_at(train.probability, approval_rates, train.sample_weights, _DIGITS)
    return np.where(cutoffs > train.probability.max(), 1.0, cutoffs)


def _totals_below(cutoffs: Floats, train: Scored, values: Array) -> Array:
    first_to_approve = np.searchsorted(cutoffs, train.probability, side="right")
    totals = np.bincount(first_to_approve, values, minlength=len(cutoffs))
    return np.cumsum(totals)[: len(cutoffs)]

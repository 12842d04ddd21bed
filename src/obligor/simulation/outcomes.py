"""When each loan makes its last payment, and whether that is a default or a payoff."""

from dataclasses import dataclass

import numpy as np

from obligor.base.arrays import Array, Floats

MONTHS_TO_CHARGE_OFF = 5
_TERMS = (36, 60)
_MONTHLY_PREPAYMENT = 0.03


@dataclass(frozen=True)
class Fates:
    """Each loan's whole life, including the part that lies beyond the extract."""

    defaults: Array
    payments: Array


def draw_fates(random: np.random.Generator, probability: Floats, term: Array) -> Fates:
    """Draw who defaults, and then the number of payments made."""
    defaults, luck = random.random(len(term)) < probability, random.random(len(term))
    payments = np.zeros(len(term), int)
    for months in _TERMS:
        for bad in (False, True):
            these = (term == months) & (defaults == bad)
            payments[these] = np.searchsorted(_stopped_by(months, bad), luck[these])
    return Fates(defaults, payments)


def stopped_within(payments: Array | int, term: Array, *, defaults: bool) -> Floats:
    """Return the chance of making at most this many payments, given how the loan ends."""
    position = np.clip(payments, -1, term) + 1
    chance = np.zeros(len(term))
    for months in _TERMS:
        these = term == months
        chance[these] = np.r_[0, _stopped_by(months, defaults)][position[these]]
    return chance


def _stopped_by(term: int, defaults: bool) -> Floats:
    """Return the distribution function of the number of payments, from 0 to ``term``."""
    payments = np.arange(term + 1)
    if not defaults:
        return np.r_[1 - (1 - _MONTHLY_PREPAYMENT) ** payments[:-1], 1]
    # Defaults peak early in the term and then thin out.
    total = np.cumsum((payments + 1) * np.exp(-6.5 * payments / term) * (payments < term))
    return total / total[-1]

"""The money and the economy of a simulated live book: balances, arrears, losses and the truth."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.random import Generator

from obligor.base.arrays import Array, Floats

# A default is booked this many months after the last payment, so never sooner after the start.
MONTHS_TO_DEFAULT = 3
LGD = 0.6
_HISTORY, _LONG_RUN, _HALF_LIFE = 360, 6.0, 24
# The share of paying loans that are 10 days late, and 40, and will catch up.
_CURES = (0.01, 0.003)


@dataclass(frozen=True)
class Economy:
    """An unemployment rate for each month, the last of which is the extract's."""

    rate: Floats

    @classmethod
    def draw(cls, random: Generator) -> "Economy":
        """Draw cycles that last several years."""
        gap = np.zeros(_HISTORY)
        for month, shock in enumerate(random.normal(0, 0.03, _HISTORY - 2), 2):
            gap[month] = 1.9 * gap[month - 1] - 0.905 * gap[month - 2] + shock
        return cls(np.round(_LONG_RUN + gap - gap.mean(), 2))

    def gap(self, months: Array) -> Floats:
        """Return the rate less its mean, so many months after the extract. It reverts from then."""
        known = self.rate[np.clip(_HISTORY - 1 + months, 0, _HISTORY - 1)] - _LONG_RUN
        return known * 0.5 ** (np.maximum(months, 0) / _HALF_LIFE)

    def table(self, extract: np.datetime64) -> pl.DataFrame:
        dates = (extract + np.arange(1 - _HISTORY, 1)).astype("datetime64[D]")
        return pl.DataFrame({"date": dates, "unemployment": self.rate})


@dataclass(frozen=True)
class Lives:
    """Each loan's whole life: its hazards by age from 1, and how and when it ends."""

    age: Array
    default: Floats
    payoff: Floats
    exit_age: Array
    defaults: Array


def with_money(
    random: Generator, tape: pl.DataFrame, lives: Lives, recovery_months: float, arrears: bool
) -> tuple[pl.DataFrame, Floats, Floats]:
    """Add ``balance`` and ``net_loss``, and with ``arrears`` also ``days_past_due``.

    Also return each open loan's expected loss, and the loss that it goes on to make.
    """
    amount, rate, term = (
        tape[name].to_numpy()[:, None] for name in ("amount", "interest_rate", "term_months")
    )
    growth, ages = 1 + rate / 12, np.arange(1, lives.default.shape[1] + 1)

    def owed(payments: Array) -> Floats:
        paid = np.clip(payments, 0, term)
        return amount * (growth**term - growth**paid) / (growth**term - 1)

    age, is_open = lives.age, lives.exit_age > lives.age
    last_paid = lives.exit_age - MONTHS_TO_DEFAULT
    exposure, lgd = owed(last_paid[:, None])[:, 0], random.beta(5 * LGD, 5 - 5 * LGD, len(age))
    unrecovered = np.exp(-np.maximum(age - lives.exit_age, 0) / max(recovery_months, 1e-9))
    so_far = exposure * (lgd + (1 - lgd) * unrecovered * (recovery_months > 0))

    # With arrears on the tape, a loan that is still paying is known not to default for a while.
    stopped = arrears & lives.defaults & is_open & (last_paid < age)
    ahead = ages > age[:, None]
    soon = arrears & (ages < age[:, None] + MONTHS_TO_DEFAULT)
    leaving = (lives.default + lives.payoff) * ahead
    survival = np.cumprod(np.maximum(1 - leaving, 0), axis=1)
    marginal = lives.default * ahead * np.column_stack([np.ones(len(age)), survival[:, :-1]])
    marginal = marginal * ~soon / (1 - (marginal * soon).sum(axis=1, keepdims=True))
    expected = np.where(stopped, exposure, (marginal * owed(ages - MONTHS_TO_DEFAULT)).sum(axis=1))

    cure = random.choice([10, 40, 0], len(age), p=[*_CURES, 1 - sum(_CURES)])
    days = np.where(stopped, 30 * (age - last_paid) + 10, cure * (age > 1) * arrears) * is_open
    balance = owed((age - days // 30)[:, None])[:, 0] * is_open
    money = {
        "balance": balance.round(2),
        "net_loss": np.where(lives.defaults & ~is_open, so_far.round(2), np.nan),
    } | ({"days_past_due": days} if arrears else {})
    return (
        tape.hstack(pl.DataFrame(money, nan_to_null=True)),
        LGD * expected * is_open,
        lgd * exposure * lives.defaults * is_open,
    )

"""A simulated live book of instalment loans, drawn month by month from known hazards."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.simulation.live_losses import MONTHS_TO_DEFAULT, Economy, Lives, with_money

EXTRACT = np.datetime64("2024-12")

Seasoning = Literal["level", "hump"]


@dataclass(frozen=True)
class LiveBook:
    """A tape as extracted at the end of December 2024, and each loan's true default curve.

    Attributes
    ----------
    tape : polars.DataFrame
        Application columns, ``opened``, ``status``, ``closed``, and the marker ``simulated``.
    incidence : array
        Loans by ages from 0: the chance, on the day a loan is made, of default by that age.
    expected_loss, future_loss : array or None
        With ``losses``: each open loan's true expected loss, and the loss that it goes on to make.
    economy : polars.DataFrame or None
        With ``cycle``: the unemployment rate up to the extract.

    Examples
    --------
    >>> book = simulate_live_book(500)
    >>> bool((book.probability_within(12) < book.true_probability).all())
    True
    """

    tape: pl.DataFrame
    incidence: Floats
    expected_loss: Floats | None = None
    future_loss: Floats | None = None
    economy: pl.DataFrame | None = None

    @property
    def true_probability(self) -> Floats:
        """Each loan's chance of default over its whole life."""
        return self.incidence[:, -1]

    def probability_within(self, months: int) -> Floats:
        """Return each loan's chance of default within ``months``."""
        return self.incidence[:, min(months, self.incidence.shape[1] - 1)]


def simulate_live_book(
    rows: int,
    seed: int = 0,
    *,
    months: int = 48,
    growth: float = 0.05,
    drift: float = 0.1,
    prepayment: float = 0.01,
    terms: Sequence[int] = (36, 60),
    seasoning: Seasoning = "level",
    losses: bool = False,
    recovery_months: float = 0,
    arrears: bool = False,
    cycle: float | None = None,
) -> LiveBook:
    """Simulate a lender's book.

    Parameters
    ----------
    months, growth
        For how long the lender has been lending, and by what share its volume grows each month.
    drift
        The yearly rise in the log hazard of new vintages. Half of it shows in their columns.
    prepayment
        The monthly prepayment rate of a new loan. It triples over the term.
    seasoning
        Whether the default hazard stays level after its first year, or falls away again.
    losses, recovery_months, arrears
        Whether to add balances and losses, the mean time that a recovery takes, and whether the
        tape shows days past due.
    cycle
        The rise in the log hazard for each point of last month's unemployment.
    """
    random = np.random.default_rng(seed)
    volume = (1.0 + growth) ** -np.arange(months)
    age = random.choice(months, rows, p=volume / volume.sum())
    trend = drift * (age.mean() - age) / 12
    score, debt, inquiries = random.normal(size=(3, rows))
    score -= trend / 2 / 0.5
    term = random.choice(terms, rows, p=np.arange(len(terms), 0, -1) / sum(range(len(terms) + 1)))
    inquiries = np.floor(np.exp(0.7 * inquiries))
    risk = -0.5 * score + 0.3 * debt + 0.15 * np.minimum(inquiries, 5) + trend / 2

    ages = np.arange(1, max(terms) + 1)
    shape = np.clip((ages - MONTHS_TO_DEFAULT) / 8, 0, 1)
    if seasoning == "hump":
        shape = shape * 1.4 * np.exp(-np.maximum(ages - 12, 0) / 24)
    # A stream of its own, so that these options leave a seed's other draws as they are.
    extra, economy = np.random.default_rng([seed, 1]), None
    if cycle is not None:
        economy = Economy.draw(extra)
        shape = shape * np.exp(cycle * economy.gap(ages - age[:, None] - 1))
    running = ages <= term[:, None]
    default = np.minimum(0.004 * np.exp(risk[:, None]) * shape, 0.5) * running
    payoff = np.where(
        ages < term[:, None], prepayment * (1 + 2 * ages / term[:, None]), 1 - default
    )
    survival = np.cumprod(1 - default - payoff, axis=1)
    before = np.column_stack([np.ones(rows), survival[:, :-1]])

    exit_age = 1 + (survival > random.random(rows)[:, None]).sum(axis=1)
    at_exit = np.arange(rows), exit_age - 1
    defaults = random.random(rows) * (default + payoff)[at_exit] < default[at_exit]
    ended = exit_age <= age
    tape = pl.DataFrame(
        {
            "loan_id": np.arange(rows) + 100_001,
            "opened": _month_ends(EXTRACT - age),
            "amount": np.round(np.exp(random.normal(9.2, 0.5, rows)), -2),
            "term_months": term,
            "interest_rate": np.round(0.12 - 0.02 * score.clip(-3, 3), 4),
            "bureau_score": np.round(690 + 45 * score).astype(int),
            "debt_to_income": np.round(0.2 * np.exp(0.3 * debt), 3),
            "inquiries": inquiries.astype(int),
            "status": np.select([~ended, defaults], ["Current", "Charged Off"], "Fully Paid"),
            "closed": np.where(ended, _month_ends(EXTRACT - age + exit_age), np.datetime64("NaT")),
            "simulated": True,
        }
    )
    incidence = np.column_stack([np.zeros(rows), np.cumsum(before * default, axis=1)])
    expected = future = None
    if losses:
        lives = Lives(age, default, payoff, exit_age, defaults)
        tape, expected, future = with_money(extra, tape, lives, recovery_months, arrears)
    return LiveBook(tape, incidence, expected, future, economy.table(EXTRACT) if economy else None)


def _month_ends(months: Array) -> Array:
    return (months + 1).astype("datetime64[D]") - 1

"""Simulated loans with their borrowers' other accounts and instalments, past and future."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.loans.tape import SIMULATION_MARKER
from obligor.stats.odds import expit

_FIRST_DECISION, _DECISION_DAYS = np.datetime64("2021-01-01"), 730
_INSTALMENTS, _DAYS_APART = 4, 30
_DAYS_TO_WRITE_OFF = 90


@dataclass(frozen=True)
class History:
    """A tape, its ``related`` tables by name, and each loan's true probability of default.

    Examples
    --------
    >>> history = simulate_history(100)
    >>> history.tape.height, list(history.related)
    (100, ['accounts', 'instalments'])
    """

    tape: pl.DataFrame
    related: dict[str, pl.DataFrame]
    true_probability: Floats


def simulate_history(rows: int, seed: int = 0) -> History:
    """Simulate loans whose risk rests on the debt ratio and on the share of late instalments.

    The tables were extracted long after the decisions, and give the outcome away to a careless
    join: they hold each loan itself, only good borrowers get a later loan, and a borrower who
    defaults stops paying every account that was still open.
    """
    random = np.random.default_rng(seed)
    decided = _FIRST_DECISION + random.integers(0, _DECISION_DAYS, rows)
    debt_ratio, habit = random.beta(2, 5, rows).round(3), random.beta(1, 3, rows)

    # The accounts: each loan itself, then earlier ones, then one later one for each borrower.
    everyone = np.arange(rows)
    earlier = np.repeat(everyone, random.poisson(3.7, rows))
    borrower = np.concatenate([everyone, earlier, everyone])
    offsets = [np.zeros(rows, int), -random.integers(5, 700, len(earlier))]
    opened = decided[borrower] + np.concatenate([*offsets, random.integers(130, 400, rows)])
    amount = 100 * random.integers(4, 60, len(borrower))
    due = opened[:, None] + _DAYS_APART * np.arange(1, _INSTALMENTS + 1)
    is_late = random.random(due.shape) < habit[borrower, None]
    delay = np.where(is_late, random.geometric(0.08, due.shape), -random.integers(0, 4, due.shape))

    was_due = due < decided[borrower, None]
    late, seen = (np.bincount(borrower, x.sum(1), rows) for x in (is_late & was_due, was_due))
    late_share = np.where(seen > 0, late / np.maximum(seen, 1), 0.25)
    probability = expit(-3.3 + 2.5 * debt_ratio + 3.5 * late_share)
    defaulted = random.random(rows) < probability

    paid = due + delay
    unpaid = defaulted[borrower, None] & (paid >= decided[borrower, None])
    written_off = unpaid.any(1)
    closed = np.where(written_off, paid.max(1) + _DAYS_TO_WRITE_OFF, paid.max(1))
    exists = np.ones(len(borrower), bool)
    exists[-rows:] = ~defaulted & (random.random(rows) < 0.6)
    accounts = pl.DataFrame(
        {
            "loan_id": _ids("L", random.permutation(len(borrower))),
            "customer_id": _ids("C", borrower),
            "issue_date": opened,
            "amount": amount,
            "closed_date": closed,
            "status": pl.Series(["repaid", "written off"]).gather(written_off.astype(int)),
        }
    )
    account = np.repeat(np.arange(len(borrower)), _INSTALMENTS)
    instalments = accounts["loan_id", "customer_id"][account].with_columns(
        due_date=due.ravel(),
        amount_due=amount[account] / _INSTALMENTS,
        paid_date=np.where(unpaid, np.datetime64("NaT", "D"), paid).ravel(),
        amount_paid=np.where(unpaid.ravel(), 0, amount[account] / _INSTALMENTS),
    )
    tape = accounts.head(rows)["loan_id", "customer_id", "issue_date", "amount"].with_columns(
        debt_ratio=debt_ratio, defaulted=defaulted.astype(int)
    )
    marker = pl.lit("yes").alias(SIMULATION_MARKER)
    related = {
        "accounts": accounts.filter(exists).sort("issue_date", "loan_id").with_columns(marker),
        "instalments": instalments.filter(exists[account]).with_columns(marker),
    }
    return History(tape.with_columns(marker), related, probability)


def _ids(prefix: str, numbers: Array) -> pl.Series:
    return prefix + pl.Series(numbers).cast(pl.String).str.zfill(7)

"""A servicer's monthly tape with a known truth, and with columns filled in from the future."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.stats.odds import expit

MONTHS, FIRST_MONTH = 48, np.datetime64("2020-01")
TRAPS = ("final_status", "last_month", "worst_dpd", "loss_amount", "dpd_next_month", "bad_in_12m")

# Missed payments at which a loan is in default, and at which it is written off.
_DEFAULT, _WRITTEN_OFF = 3, 6
_TERM, _PREPAYMENT, _MISSING_ROWS, _BATCH = 120, 0.012, 0.01, 20_000


class SimulatedPanel(NamedTuple):
    """The tape, and each row's true chance of reaching 90 days past due within the horizon."""

    tape: pl.DataFrame
    truth: Floats


def panel_batches(loans: int, seed: int) -> Iterator[pl.DataFrame]:
    """Yield the rows of ``loans`` loans, some thousands of loans at a time."""
    for start in range(0, loans, _BATCH):
        yield simulate_panel(min(_BATCH, loans - start), seed, first_id=start).tape


def simulate_panel(loans: int, seed: int, horizon: int = 12, first_id: int = 0) -> SimulatedPanel:
    """Follow loans through a Markov chain of missed payments.

    Each month a loan misses a payment, catches up or stays as it is, by its score, its debt and
    whether it has been late before. A fifth of the loans are older than the tape.
    """
    random = np.random.default_rng([seed, first_id])
    score = np.round(random.normal(700, 45, loans))
    dti = np.round(random.gamma(6, 4, loans), 1)
    risk = (700 - score) / 60 + (dti - 24) / 25
    amount = np.round(random.lognormal(9.6, 0.5, loans), -2)
    opened = random.integers(-MONTHS // 4, MONTHS, loans)
    missed, was_late, is_open = np.zeros(loans, int), np.zeros(loans, bool), np.ones(loans, bool)
    months = []
    for month in range(MONTHS):
        running = is_open & (opened < month) & (month > 0)
        worse, cured = _transitions(risk, missed, was_late)
        draw = random.random(loans)
        prepaid = running & (missed == 0) & (draw > 1 - _PREPAYMENT)
        moved = np.select([draw < worse, draw < worse + cured], [missed + 1, 0], missed)
        missed = np.where(running, moved, missed)
        was_late = was_late | (missed > 0)
        rows = np.flatnonzero(is_open & (opened <= month))
        columns = {"missed": missed[rows], "was_late": was_late[rows], "prepaid": prepaid[rows]}
        months.append(pl.DataFrame({"loan": rows, "month": month, **columns}))
        is_open &= ~prepaid & (missed < _WRITTEN_OFF)
    states = pl.concat(months).sort("loan", "month")
    loan, missed, was_late = (states[name].to_numpy() for name in ("loan", "missed", "was_late"))
    truth = _default_within(risk, horizon)[loan, np.minimum(missed, _DEFAULT), was_late.astype(int)]
    tape = _columns(
        states.with_columns(
            id=loan + first_id + 1,
            score=score[loan],
            dti=dti[loan],
            amount=amount[loan],
            opened=opened[loan],
            severity=random.beta(6, 4, loans)[loan],
        )
    )
    # A gap never hides a loan's last row, or a month that it spent in default.
    lost = (random.random(len(loan)) < _MISSING_ROWS) & (missed == 0) & (np.roll(loan, -1) == loan)
    return SimulatedPanel(tape.filter(~lost), truth[~lost])


def _transitions(risk: Floats, missed: Array | int, was_late: Array | int) -> tuple[Floats, Floats]:
    """Return the chances of missing one more payment, and of catching up on all."""
    worse = np.where(
        missed == 0, expit(-4.6 + risk + 1.2 * was_late), expit(0.3 * (risk + missed - 2))
    )
    return worse, np.where(missed == 0, 0, (1 - worse) * np.where(missed < _DEFAULT, 0.7, 0.35))


def _default_within(risk: Floats, horizon: int) -> Floats:
    """Return the chance of default by loan, missed payments and earlier lateness, by recursion."""
    chance = np.zeros((len(risk), _DEFAULT + 1, 2))
    chance[:, _DEFAULT] = 1
    for _ in range(horizon):
        later = chance.copy()
        for missed in range(_DEFAULT):
            for was_late in (0, 1):
                worse, cured = _transitions(risk, missed, was_late)
                stays = 1 - worse - cured - _PREPAYMENT * (missed == 0)
                chance[:, missed, was_late] = (
                    worse * later[:, missed + 1, 1]
                    + cured * later[:, 0, 1]
                    + stays * later[:, missed, was_late]
                )
    return chance


def _columns(states: pl.DataFrame) -> pl.DataFrame:
    missed, month, prepaid = pl.col("missed"), pl.col("month"), pl.col("prepaid")
    written_off = missed == _WRITTEN_OFF
    status = (
        pl.when(prepaid)
        .then(pl.lit("Paid off"))
        .when(written_off)
        .then(pl.lit("Charged off"))
        .otherwise(pl.lit("Open"))
    )
    paid = month - pl.col("opened") - missed
    balance = pl.when(prepaid).then(0.0).otherwise(pl.col("amount") * (1 - paid / _TERM)).round(2)
    next_default = pl.when(missed >= _DEFAULT).then(month).shift(-1).backward_fill().over("loan")

    def calendar(months: pl.Expr) -> pl.Expr:
        count = months + FIRST_MONTH.astype(int)
        return (1970 + count // 12) * 100 + count % 12 + 1

    return states.select(
        loan_id=pl.format("L{}", pl.col("id").cast(pl.String).str.zfill(7)),
        month=calendar(month),
        months_on_book=month - pl.col("opened"),
        credit_score=pl.col("score").cast(pl.Int32),
        dti="dti",
        loan_amount="amount",
        balance=balance,
        dpd=30 * missed,
        status=status,
        final_status=status.last().over("loan"),
        last_month=calendar(month.max().over("loan")),
        worst_dpd=30 * missed.max().over("loan"),
        loss_amount=pl.when(written_off)
        .then((balance * pl.col("severity")).round(2))
        .max()
        .over("loan"),
        dpd_next_month=(30 * missed).shift(-1).over("loan"),
        bad_in_12m=(next_default - month <= 12).fill_null(False).cast(pl.Int8),
        simulated=pl.lit("yes"),
    )

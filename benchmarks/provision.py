"""Lifetime losses of open loans: LendingClub rewound, simulated books, and a million loans.

``OBLIGOR_DATA`` names the folder of public tapes.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from harness import OBLIGOR, measured, print_table
from rewind import rewind

import obligor
from obligor.base.dataset import Dataset
from obligor.losses.lgd import lgd_of
from obligor.simulation.live_book import simulate_live_book

QUICK = {"models": "logistic", "effort": "quick", "jobs": 1}
SIMULATED = {
    "Steady, half open": {"months": 72, "growth": 0.0, "drift": 0.0},
    "Growing, drifting": {},
    "Falling hazard, slow recoveries": {"seasoning": "hump", "recovery_months": 6},
    "Arrears on the tape": {"months": 60, "growth": 0.02, "arrears": True},
    "Economic cycle": {"months": 96, "growth": 0.01, "cycle": 0.15},
}


def real_books(months: list[str], options: dict[str, object]) -> Iterator[list[str]]:
    """Yield each book's forecasts as a multiple of the loss that followed, and the mean errors."""
    path = Path(os.environ["OBLIGOR_DATA"], "economy", "us-unemployment.csv")
    economy = pl.read_csv(path, infer_schema=False)
    errors = []
    for month in months:
        book, _, future = rewind(month)
        actual = future.join(book.filter(state="Current"), on="id", how="semi")["net_loss"].sum()
        ratios, cells = [], []
        for known in (None, economy.filter(pl.col("DATE") < month)):
            named = {"target": "state", "date": "opened", "end_date": "closed", "loss": "net_loss"}
            model = obligor.train(book, economy=known, **named, **options).model
            result = obligor.provision(model, book)
            ratios.append(result.lifetime_loss / actual)
            low, high = np.array(result.outcome_range) / actual
            cells.append(f"{ratios[-1]:.2f} ({low:.2f} to {high:.2f})")
        errors.append(np.abs(np.array(ratios) - 1))
        [driver] = model.policy.losses.experience.drivers
        yield [month, f"{actual / 1e6:.2f}", *cells, f"{driver.measure}: {driver.verdict}"]
    yield ["Mean error", "", *(f"{error:.1%}" for error in np.mean(errors, axis=0)), ""]


def simulated_books(rows: int, seeds: int) -> Iterator[list[str]]:
    """Yield the errors against the true expected loss, and how often each interval holds."""
    for name, shape in SIMULATED.items():
        errors, covered, in_range = [], 0, 0
        for seed in range(seeds):
            book = simulate_live_book(rows, 100 + seed, losses=True, **shape)
            named = {"target": "status", "date": "opened", "economy": book.economy}
            result = obligor.provision(obligor.train(book.tape, **named, **QUICK), book.tape)
            truth, (low, high) = book.expected_loss.sum(), result.lifetime_loss_interval
            errors.append(result.lifetime_loss / truth - 1)
            covered += low <= truth <= high
            in_range += result.outcome_range[0] <= book.future_loss.sum() <= result.outcome_range[1]
        yield [
            name,
            f"{np.mean(errors):+.1%}",
            f"{np.mean(np.abs(errors)):.1%}",
            f"{np.sqrt(high / low) - 1:.1%}",
            *(f"{count} of {seeds}" for count in (covered, in_range)),
        ]


def timed(rows: int, folder: Path) -> Iterator[list[str]]:
    """Yield the cost of ``score`` and of ``provision`` on a tape of open loans."""
    tape = simulate_live_book(50_000, losses=True).tape
    obligor.train(tape, target="status", date="opened", effort="quick", out=folder / "run")
    running = tape.filter(status="Current").sample(rows, with_replacement=True, seed=0)
    running.with_columns(loan_id=pl.int_range(rows)).write_csv(folder / "open.csv")
    for command, out in (("score", "scored.csv"), ("provision", "provision")):
        files = folder / "run" / "model.obligor", folder / "open.csv"
        usage = measured(*OBLIGOR, command, *files, "--out", folder / out)
        yield [command, f"{usage.seconds:.1f}", f"{usage.gigabytes:.2f}"]


def lgd_gain() -> str:
    """Say what a model of loss given default saves on the public file of defaulted mortgages."""
    defaults = pl.read_csv(Path(os.environ["OBLIGOR_DATA"], "other", "lgd.csv.gz"))
    found = lgd_of(Dataset(defaults["LTV", "purpose1"], defaults["lgd_time"].to_numpy()))
    return f"Loss given default by {found.columns}: {found.gain:.1%} less held-out squared error."


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    books = ["2009-12", "2010-12", "2011-06", "2011-12", "2012-12"]
    parser.add_argument("--months", nargs="*", default=books)
    parser.add_argument("--quick", action="store_true", help="train logistic models only")
    parser.add_argument("--simulated-rows", type=int, default=100_000)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--timed-rows", type=int, default=1_000_000)
    asked = parser.parse_args()
    if asked.months:
        print_table(
            ["Book", "Actual, $M", "Without the economy", "With it", "Unemployment"],
            real_books(asked.months, QUICK if asked.quick else {}),
        )
        print(lgd_gain())
    if asked.seeds:
        print_table(
            ["Book", "Bias", "Mean error", "Half-width", "Truth covered", "Outcome in range"],
            simulated_books(asked.simulated_rows, asked.seeds),
        )
    if asked.timed_rows:
        with tempfile.TemporaryDirectory() as work:
            print_table(
                ["Command", "Seconds", "Memory, GB"],
                timed(asked.timed_rows, Path(work)),
            )

"""Time and peak memory of each command, on simulated tapes from small to LendingClub's full size.

A narrow book of mostly open loans follows, and two odd shapes: 1,000 columns, and a category of
50,000 levels.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from harness import OBLIGOR, measured, print_table

COMMANDS = ("audit", "train", "score", "monitor", "validate", "provision")


class Case(NamedTuple):
    """How to write a tape, the options that name its outcome, and a column to validate."""

    name: str
    write: Callable[[Path], object]
    outcome: tuple[str, ...]
    score: str
    has_open_loans: bool


def write_raw_book(rows: int, tape: Path) -> None:
    """Write a book in LendingClub's 151 columns of raw text."""
    measured(*OBLIGOR, "simulate", "--rows", rows, "--out", tape)


def write_live_book(rows: int, tape: Path) -> None:
    """Write a growing lender's book, with balances and losses."""
    from obligor.simulation.live_book import simulate_live_book

    simulate_live_book(rows, losses=True).tape.write_csv(tape)


def write_odd_shape(rows: int, columns: int, levels: int, tape: Path) -> None:
    """Write numbers, of which ten matter, and one category."""
    random = np.random.default_rng(0)
    numbers, level = random.normal(size=(rows, columns)).round(3), random.integers(0, levels, rows)
    risk = -2 + 0.25 * numbers[:, :10].sum(axis=1) + random.normal(0, 0.5, levels)[level]
    pl.from_numpy(numbers, [f"x{column}" for column in range(columns)]).with_columns(
        merchant="m" + pl.Series(level).cast(pl.String),
        defaulted=(random.logistic(size=rows) < risk).astype(int),
    ).write_csv(tape)


def cases(raw: Sequence[int], live: Sequence[int], odd_shapes: bool) -> Iterator[Case]:
    """Yield the tapes that were asked for."""
    for rows in raw:
        yield Case(f"{rows:,} loans", partial(write_raw_book, rows), (), "sub_grade", True)
    for rows in live:
        outcome = ("--target", "status", "--date", "opened")
        yield Case(
            f"{rows:,}, live", partial(write_live_book, rows), outcome, "debt_to_income", True
        )
    shapes = {
        "20,000 by 1,000 columns": (20_000, 1000, 20),
        "300,000, with 50,000 levels": (300_000, 15, 50_000),
    }
    for name, shape in shapes.items() if odd_shapes else ():
        yield Case(name, partial(write_odd_shape, *shape), ("--target", "defaulted"), "x0", False)


def measure(case: Case, commands: Sequence[str]) -> Iterator[str]:
    """Write a tape, and yield what each command costs on it."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        tape, model = out / "tape.csv", out / "run" / "model.obligor"
        # A command's peak memory starts from this process's, so another one makes the tape.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(case.write, tape).result()
        # The champion is fixed, since a scorecard and a blend score at very different speeds.
        training = ("--effort", "quick", "--champion", "blend", "--out", model.parent)
        scored = ("--scores", case.score, "--higher-is", "riskier")
        arguments = {
            "audit": (tape, *case.outcome),
            "train": (tape, *case.outcome, *training),
            "score": (model, tape, "--out", out / "scored.csv"),
            "monitor": (model, tape, "--out", out / "monitor"),
            "validate": (tape, *case.outcome, *scored, "--out", out / "validate"),
            "provision": (model, tape, "--out", out / "provision"),
        }
        for name in commands:
            if name == "provision" and not case.has_open_loans:
                yield ""
            else:
                usage = measured(*OBLIGOR, name, *arguments[name])
                yield f"{usage.seconds:.1f} s, {usage.gigabytes:.2f} GB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[100_000, 10**6, 2_260_000])
    parser.add_argument("--live-rows", type=int, nargs="*", default=[10**6])
    parser.add_argument("--odd-shapes", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=COMMANDS)
    asked = parser.parse_args()
    chosen = cases(asked.rows, asked.live_rows, asked.odd_shapes)
    print_table(
        ["Tape", *asked.commands], ([case.name, *measure(case, asked.commands)] for case in chosen)
    )

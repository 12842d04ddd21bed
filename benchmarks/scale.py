"""Time and peak memory of each command, on simulated tapes from small to LendingClub's full size.

Two odd shapes follow: 1,000 columns, and a category of 50,000 levels.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from harness import OBLIGOR, Usage, measured, print_table


def commands(tape: Path, outcome: tuple[str, ...], score: str) -> Iterator[tuple[str, Usage]]:
    """Run every command that reads a tape."""
    out = tape.with_suffix("")
    model, scored = out / "model.obligor", ("--scores", score, "--higher-is", "riskier")
    # The champion is fixed, since a scorecard and a blend score at very different speeds.
    for name, arguments in {
        "audit": (tape, *outcome),
        "train": (tape, *outcome, "--effort", "quick", "--champion", "blend", "--out", out),
        "score": (model, tape, "--out", out / "scored.csv"),
        "monitor": (model, tape, "--out", out / "monitor"),
        "validate": (tape, *outcome, *scored, "--out", out / "validate"),
    }.items():
        yield name, measured(*OBLIGOR, name, *arguments)


def book(rows: int, folder: Path) -> dict[str, Usage]:
    """Measure the commands on a book of 151 columns in raw text."""
    tape = folder / f"book-{rows}.csv"
    simulated = measured(*OBLIGOR, "simulate", "--rows", rows, "--out", tape)
    return dict(commands(tape, (), "sub_grade"), simulate=simulated)


def odd_shape(rows: int, columns: int, levels: int, folder: Path) -> dict[str, Usage]:
    """Measure the commands on numbers, of which ten matter, and one category."""
    random = np.random.default_rng(0)
    numbers, level = random.normal(size=(rows, columns)).round(3), random.integers(0, levels, rows)
    risk = -2 + 0.25 * numbers[:, :10].sum(axis=1) + random.normal(0, 0.5, levels)[level]
    tape = folder / f"odd-{columns}.csv"
    pl.from_numpy(numbers, [f"x{column}" for column in range(columns)]).with_columns(
        merchant="m" + pl.Series(level).cast(pl.String),
        defaulted=(random.logistic(size=rows) < risk).astype(int),
    ).write_csv(tape)
    return dict(commands(tape, ("--target", "defaulted"), "x0"))


def measurements(sizes: list[int], folder: Path) -> Iterator[tuple[str, dict[str, Usage]]]:
    """Yield each tape's name and figures."""
    for rows in sizes:
        yield f"{rows:,} loans", book(rows, folder)
    yield "20,000 by 1,000 columns", odd_shape(20_000, 1000, 20, folder)
    yield "300,000, with 50,000 levels", odd_shape(300_000, 15, 50_000, folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[5000, 100_000, 10**6, 2_260_000])
    names = ("simulate", "audit", "train", "score", "monitor", "validate")

    def cell(usage: Usage | None) -> str:
        return "" if usage is None else f"{usage.seconds:.1f} s, {usage.gigabytes:.2f} GB"

    with tempfile.TemporaryDirectory() as scratch:
        found = measurements(parser.parse_args().rows, Path(scratch))
        print_table(
            ["Tape", *names], ([tape, *map(cell, map(each.get, names))] for tape, each in found)
        )

"""Panels: accuracy on the mortgage panel, truth on a simulated one, and memory at scale."""

import argparse
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from harness import OBLIGOR, measured, print_table
from sklearn.metrics import roc_auc_score

import obligor
from obligor.base.settings.tape import ReadingSettings
from obligor.scoring.panel import read_panel
from obligor.simulation.panel import simulate_panel

MORTGAGES = {"period": "time", "target": "default_time", "horizon": 4}


def mortgages(effort: str) -> Iterator[list[str]]:
    """Test on the loans whose id divides by 4, and then as ``train`` does by default."""
    rows = pl.read_csv(
        Path(os.environ["OBLIGOR_DATA"], "mortgage/panel.csv.gz"), infer_schema=False
    )
    tested = pl.col("id").cast(pl.Int64) % 4 == 0
    for name, tape, test in (
        ("Ids that divide by 4, all periods", rows.filter(~tested), rows.filter(tested)),
        ("Other loans, later periods", rows, None),
    ):
        run = obligor.train(tape, test=test, effort=effort, **MORTGAGES)
        found = run.test.metrics
        yield [
            name,
            run.champion,
            f"{found['auc']:.3f} ({found['auc_low']:.3f} to {found['auc_high']:.3f})",
            f"{found['predicted_so_far']:.1%}",
            f"{found['observed_so_far']:.1%}",
        ]
        if test is not None:
            yield [
                "The same, every row counted in full",
                run.champion,
                in_full(run.model, test),
                "",
                "",
            ]


def in_full(model: obligor.Model, rows: pl.DataFrame) -> str:
    """Return the AUC of all rows out of default, with those not watched to the end as good."""
    tape = read_panel(model, rows, ReadingSettings())
    wanted = np.flatnonzero(~tape.states.in_default)
    defaulted = tape.panel.histories(tape.rows, tape.states).defaulted_within(4)[wanted]
    log_odds = model.predictor.log_odds(tape.batch(wanted).table.select(model.columns))
    return f"{roc_auc_score(defaulted, log_odds):.3f}"


def truth(effort: str) -> Iterator[list[str]]:
    """Compare the present risk of another simulated book's open loans with their true risk."""
    options = {"period": "month", "default_when": "dpd >= 90", "effort": effort}
    model = obligor.train(simulate_panel(10_000, seed=1).tape, **options).model
    tape, chance = simulate_panel(20_000, seed=2)
    today = tape.with_columns(truth=chance).filter(pl.col("month") == pl.max("month"))
    scores = model.predict(tape).join(today, on="loan_id")
    means = scores.group_by("dpd").agg(pl.len(), pl.mean("default_probability", "truth"))
    for days, loans, predicted, true in means.sort("dpd").rows():
        yield [str(days), f"{loans:,}", f"{predicted:.1%}", f"{true:.1%}"]


def scale(loans: int, effort: str) -> Iterator[list[str]]:
    """Train on and score a simulated panel, each in a process of its own."""
    with tempfile.TemporaryDirectory() as scratch:
        tape, run, scores = (Path(scratch, name) for name in ("panel.csv", "run", "scores.csv"))
        measured(*OBLIGOR, "simulate", "--kind", "panel", "--rows", loans, "--out", tape)
        count = pl.scan_csv(tape).select(pl.len()).collect().item()
        options = ("--period", "month", "--default-when", "dpd >= 90", "--effort", effort)
        for command in (
            ("train", tape, *options, "--out", run),
            ("score", run / "model.obligor", tape, "--out", scores),
        ):
            usage = measured(*OBLIGOR, *command)
            yield [command[0], f"{count:,}", f"{usage.seconds:.0f}", f"{usage.gigabytes:.2f}"]


if __name__ == "__main__":
    parts = ("mortgages", "truth", "scale")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--loans", type=int, default=44_000)
    asked = parser.parse_args()
    tables = (
        (["Test rows", "Champion", "AUC", "Predicted", "Observed"], mortgages(asked.effort)),
        (["Days past due", "Open loans", "Predicted", "True"], truth(asked.effort)),
        (["Command", "Rows", "Seconds", "GB"], scale(asked.loans, asked.effort)),
    )
    for part, table in zip(parts, tables, strict=True):
        if asked.only in (None, part):
            print_table(*table)

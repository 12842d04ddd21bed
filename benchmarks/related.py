"""Related tables: accuracy on SuperLender, speed against Featuretools, and memory at scale."""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from harness import OBLIGOR, PEERS, measured, peers_python, print_table
from sklearn.model_selection import StratifiedKFold

import obligor
from obligor.base.settings.audit import RelatedAuditSettings
from obligor.loans.related.joining import load_with_related

OUTCOME = {"target": "good_bad_flag", "date": "approveddate"}
PEER_LOANS = 300


def superlender(name: str) -> Path:
    """Return one of the three files."""
    return Path(os.environ["OBLIGOR_DATA"]) / "superlender" / f"{name}.csv.gz"


def accuracy(effort: str) -> Iterator[list[str]]:
    """Train on four folds and test on the fifth. Each run chooses its own summaries."""
    loans = pl.read_csv(superlender("loans"), infer_schema=False)
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(loans, loans[:, -1]))
    for names in ([], ["earlier-loans"], ["earlier-loans", "borrowers"]):
        options = {"related": list(map(superlender, names)), "effort": effort, **OUTCOME}
        runs = [obligor.train(loans[train], test=loans[test], **options) for train, test in folds]
        aucs = [run.test.metrics["auc"] for run in runs]
        yield [", ".join(names) or "none", f"{np.mean(aucs):.4f}", f"{np.std(aucs, ddof=1):.3f}"]


def speed() -> Iterator[list[str]]:
    """Time each tool's features of the earlier loans. Only obligor's time includes reading."""
    settings = RelatedAuditSettings(related=superlender("earlier-loans"), **OUTCOME)
    load_with_related(superlender("loans"), settings)  # imports are not the job
    started = time.process_time()
    tape = load_with_related(superlender("loans"), settings)
    own = (time.process_time() - started) / tape.table.height
    yield ["obligor", str(len(tape.related.summaries)), f"{1000 * own:.3f}", "1"]
    script, folder = PEERS / "featuretools_history.py", superlender("loans").parent
    features, seconds = measured(peers_python(), script, folder, PEER_LOANS).output.split()
    yield ["Featuretools", features, f"{1000 * float(seconds):.1f}", f"{float(seconds) / own:.0f}"]


def scale(sizes: list[int]) -> Iterator[list[str]]:
    """Train and score with a simulated table of about 21 instalments a loan."""
    for loans in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            tape, rows, run = (Path(scratch, name) for name in ("t.csv", "instalments.csv", "run"))
            measured(*OBLIGOR, "simulate", "--kind", "related", "--rows", loans, "--out", tape)
            count = pl.scan_csv(rows).select(pl.len()).collect().item()
            options = ("--target", "defaulted", "--models", "scorecard", "--effort", "quick")
            usages = [
                measured(*OBLIGOR, *arguments, tape, "--related", rows)
                for arguments in (
                    ("train", *options, "--out", run),
                    ("score", "--out", run / "scored.csv", run / "model.obligor"),
                )
            ]
            figures = [f"{each.seconds:.0f} s, {each.gigabytes:.2f} GB" for each in usages]
            yield [f"{loans:,}", f"{count:,}", *figures]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["accuracy", "speed", "scale"])
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--loans", type=int, nargs="*", default=[50_000, 500_000])
    asked = parser.parse_args()
    if asked.only in (None, "accuracy"):
        print_table(["Related tables", "Five-fold AUC", "SD of folds"], accuracy(asked.effort))
    if asked.only in (None, "speed"):
        print_table(["Tool", "Features", "Processor ms a loan", "Times obligor's"], speed())
    if asked.only in (None, "scale"):
        print_table(["Loans", "Related rows", "train", "score"], scale(asked.loans))

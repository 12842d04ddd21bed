"""The image study's sound protocol, against what its literal network alone would take PyTorch.

The study runs in full, at the paper's settings, on LendingClub's 42,535 loans of 2007-2011. One
epoch of the literal 2-D network is then timed, and multiplied by the same folds and epochs.
OBLIGOR_DATA names the folder of public tapes, and OBLIGOR_PEERS the interpreter that has PyTorch.
"""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
from networks import IMAGE, time_pytorch

import obligor
from obligor.base.parallel import core_count
from obligor.studies.trials import Trial

NETWORK = "cnn-image"


def rows_in_an_epoch(trial: Trial, train: np.ndarray) -> int:
    """Return how many rows the network learns from, after validation and resampling."""
    learning = 1 - trial.pipelines[NETWORK].steps[-1][1].validation_share
    counts = learning * np.bincount(trial.rows.outcomes[train])
    balanced = {"smote": 2 * counts.max(), "undersampled": 2 * counts.min()}
    return round(balanced.get(trial.condition, counts.sum()))


def main() -> None:
    if not {"OBLIGOR_DATA", "OBLIGOR_PEERS"} <= os.environ.keys():
        raise SystemExit("Set OBLIGOR_DATA and OBLIGOR_PEERS; see docs/benchmarks.md.")
    tape = Path(os.environ["OBLIGOR_DATA"]) / "lendingclub" / "loans-2007-2011.csv.gz"
    started, used = time.perf_counter(), time.process_time()
    with tempfile.TemporaryDirectory() as out:
        result = obligor.study("image-hybrid", tape, protocol="sound", out=out)
    ours = np.array([time.perf_counter() - started, time.process_time() - used])

    fits = [
        (rows_in_an_epoch(trial, fold.train), len(fitted.observed["history"]))
        for trial in result.trials
        if NETWORK in trial.runs
        for fold, fitted in zip(trial.folds, trial.runs[NETWORK].folds, strict=True)
    ]
    timed_rows = fits[0][0]
    one_epoch = time_pytorch(IMAGE | {"epochs": 1}, timed_rows, image=True)
    theirs = one_epoch / timed_rows * sum(rows * epochs for rows, epochs in fits)

    print(
        f"{len(fits)} networks, {sum(epochs for _, epochs in fits)} epochs in all. One epoch of "
        f"{timed_rows:,} rows took PyTorch {one_epoch[0]:.0f} s on {core_count(None)} cores.\n"
    )
    print("| Time | PyTorch, the network alone, s | obligor, the whole study, s | Ratio |")
    print("|---|---|---|---|")
    for name, peer, own in zip(("On the clock", "Processor"), theirs, ours, strict=True):
        print(f"| {name} | {peer:,.0f} | {own:,.0f} | {peer / own:.1f} |")


if __name__ == "__main__":
    main()

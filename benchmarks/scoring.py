"""One loan and a million through Python, beside optbinning and AutoGluon's default predictor.

A peer that ``accuracy.py`` has fitted in the same ``--work`` folder is not fitted again.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import OBLIGOR, PEERS, measured, peers_python, print_table
from splits import SETS, WORK, Split, write_splits

RIVALS = {"scorecard": "optbinning", "blend": "autogluon-default"}


def race(split: Split, models: Sequence[str], loans: int) -> Iterator[list[str]]:
    """Time each of our models and its rival, fitting a rival only if it is not there yet."""
    for model in models:
        rival = RIVALS[model]
        options = ("--models", model, "--out", split.folder / model)
        measured(*OBLIGOR, "train", *split.train_options(), *options)
        if not (split.folder / f"{rival}.json").exists():
            measured(peers_python(), PEERS / "fit.py", rival, split.folder)
        ours, theirs = (
            json.loads(measured(python, PEERS / "predict.py", name, split.folder, loans).output)
            for python, name in ((OBLIGOR[0], model), (peers_python(), rival))
        )
        one = f"{ours['one'] * 1000:.2f} against {theirs['one'] * 1000:.1f}"
        batch = f"{ours['batch']:.2f} against {theirs['batch']:.2f}"
        ratios = [f"{theirs[size] / ours[size]:.1f}" for size in ("one", "batch")]
        yield [split.dataset, f"{model}, {rival}", one, ratios[0], batch, ratios[1]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=WORK)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--models", nargs="+", choices=RIVALS, default=list(RIVALS))
    parser.add_argument("--loans", type=int, default=1_000_000, help="in the batch")
    asked = parser.parse_args()
    splits = [write_splits(name, "fresh", asked.work.resolve())[0] for name in asked.sets]
    print_table(
        [
            "Set",
            "Model, peer",
            "One loan, ms",
            "Times faster",
            f"{asked.loans:,}, s",
            "Times faster",
        ],
        (row for split in splits for row in race(split, asked.models, asked.loans)),
    )

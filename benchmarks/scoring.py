"""One loan and a million through Python, beside optbinning and AutoGluon's default predictor."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

from harness import OBLIGOR, PEERS, measured, peers_python, print_table
from splits import WORK, Split, write_splits

RIVALS = {"scorecard": "optbinning", "blend": "autogluon-default"}


def race(split: Split) -> Iterator[list[str]]:
    """Time each of our models and its rival, fitting a rival only if it is not there yet."""
    for model, rival in RIVALS.items():
        options = ("--models", model, "--out", split.folder / model)
        measured(*OBLIGOR, "train", *split.train_options(), *options)
        if not (split.folder / f"{rival}.json").exists():
            measured(peers_python(), PEERS / "fit.py", rival, split.folder)
        ours, theirs = (
            json.loads(measured(python, PEERS / "predict.py", name, split.folder).output)
            for python, name in ((OBLIGOR[0], model), (peers_python(), rival))
        )
        one = f"{ours['one'] * 1000:.2f} against {theirs['one'] * 1000:.1f}"
        million = f"{ours['million']:.2f} against {theirs['million']:.2f}"
        ratios = [f"{theirs[size] / ours[size]:.1f}" for size in ("one", "million")]
        yield [split.dataset, f"{model}, {rival}", one, ratios[0], million, ratios[1]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=WORK)
    work = parser.parse_args().work
    splits = [write_splits(name, "fresh", work)[0] for name in ("lendingclub-2007", "taiwan")]
    print_table(
        ["Set", "Model, peer", "One loan, ms", "Times faster", "A million, s", "Times faster"],
        (row for split in splits for row in race(split)),
    )

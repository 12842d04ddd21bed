"""Accuracy and time of ``obligor train`` and the scorecard, beside AutoGluon and optbinning.

All get the same columns, splits and cores. ``OBLIGOR_DATA`` names the folder of public tapes,
and ``OBLIGOR_PEERS`` the Python of an environment made from ``peers/requirements.txt``.
A full run takes about an hour, most of it AutoGluon's. Each result stays in its split's folder
for ``--reuse``, and each fitted peer for ``scoring.py``.
"""

import argparse
import json
import math
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import TypeVar

import numpy as np
import polars as pl
from harness import OBLIGOR, PEERS, measured, peers_python, print_table
from splits import SEEDS, SETS, TARGET, WORK, Split, write_splits

from obligor.base.arrays import Array
from obligor.base.settings.tape import OutcomeSettings
from obligor.loans.labelling import loan_book
from obligor.loans.tape import load_tape
from obligor.models.additive.scorecard.classifier import ScorecardClassifier
from obligor.stats.discrimination import Estimate, Ranking

TRAIN_OPTIONS = {
    "quick": ("--effort", "quick"),
    "default": (),
    "unconstrained": ("--unconstrained",),
    "best": ("--effort", "best", "--unconstrained"),
}
RIVALS = ("autogluon-default", "autogluon-best", "optbinning")
CONTENDERS = (*TRAIN_OPTIONS, "scorecard", *RIVALS)
PAIRS = (
    ("default", "autogluon-default"),
    ("default", "unconstrained"),
    ("best", "autogluon-best"),
    ("quick", "default"),
    ("scorecard", "optbinning"),
)
# Most of this set's loans have near-copies on both sides of a split: see twins.py.
WITH_COPIES = "hmeq"


@dataclass(frozen=True)
class Result:
    """One contender's probabilities for one split's test loans, and its time to fit."""

    outcome: Array
    probability: Array
    seconds: float

    @property
    def ranking(self) -> Ranking:
        return Ranking(self.outcome, self.probability)

    @property
    def auc(self) -> float:
        return self.ranking.auc

    @property
    def brier(self) -> float:
        return float(np.mean((self.probability - self.outcome) ** 2))


# By contender, then by set, then by split.
Results = dict[str, dict[str, list[Result]]]
Figure = TypeVar("Figure")


def result_of(name: str, split: Split, *, reuse: bool) -> Result:
    """Run a contender and save its result, or read the one that is saved."""
    saved = split.folder / f"{name}.json"
    if reuse and not saved.exists():
        raise SystemExit(f"There is no {saved} to reuse. Name {name} in --run first.")
    if not reuse and name in RIVALS:
        measured(peers_python(), PEERS / "fit.py", name, split.folder)
    elif not reuse:
        found, seconds = run_train(name, split) if name in TRAIN_OPTIONS else run_scorecard(split)
        saved.write_text(json.dumps({"probability": found.tolist(), "seconds": seconds}))
    result = json.loads(saved.read_text())
    outcome = pl.read_csv(split.test, columns=[TARGET])[TARGET].to_numpy()
    return Result(outcome, np.array(result["probability"]), result["seconds"])


def run_train(name: str, split: Split) -> tuple[Array, float]:
    """Time the whole ``train`` command, then score the test loans with the model that it saved."""
    out, scores = split.folder / f"obligor-{name}", split.folder / f"obligor-{name}.parquet"
    usage = measured(*OBLIGOR, "train", *split.train_options(), *TRAIN_OPTIONS[name], "--out", out)
    measured(*OBLIGOR, "score", out / "model.obligor", split.test, "--out", scores)
    return pl.read_parquet(scores)["default_probability"].to_numpy(), usage.seconds


def run_scorecard(split: Split) -> tuple[Array, float]:
    """Time the scorecard's fit alone, on a table that is already loaded, as optbinning's is."""
    settings, columns = OutcomeSettings(target=TARGET), split.columns()
    train = loan_book(load_tape(split.train, settings), settings)
    test = loan_book(load_tape(split.test, settings, train.tape.rules), settings)
    inputs = train.inputs(columns)
    started = time.perf_counter()
    scorecard = ScorecardClassifier().fit(inputs, train.defaulted)
    seconds = time.perf_counter() - started
    return scorecard.predict_proba(test.inputs(columns))[:, 1], seconds


def compete(splits: Iterable[Split], run: Sequence[str], reuse: Sequence[str]) -> Results:
    """Run the contenders on every split, one at a time."""
    results: Results = {name: {} for name in CONTENDERS if name in (*run, *reuse)}
    for split in splits:
        for name, by_set in results.items():
            result = result_of(name, split, reuse=name in reuse)
            by_set.setdefault(split.dataset, []).append(result)
            progress = f"{split.folder.name}, {name}: {result.auc:.4f}, {result.seconds:.1f} s"
            print(progress, file=sys.stderr)
    return results


def by_set(results: Results, name: str, figure: str) -> dict[str, float]:
    """Return a contender's figure for each set, averaged over the set's splits."""
    return {key: fmean(getattr(run, figure) for run in runs) for key, runs in results[name].items()}


def with_means(figures: dict[str, Figure], mean: Callable[[list], Figure]) -> dict[str, Figure]:
    """Add the mean of all the sets, and that of the sets without near-copies."""
    others = [figure for key, figure in figures.items() if key != WITH_COPIES]
    means = {"mean": mean([*figures.values()])}
    return figures | means | ({"mean without HMEQ": mean(others)} if others else {})


def gains(results: Results, name: str, rival: str) -> dict[str, Estimate]:
    """Return the paired gain in AUC on each set.

    A set's splits share loans, so their standard errors are averaged and not pooled.
    """
    found = {}
    for key, ours in results[name].items():
        pairs = zip(ours, results[rival][key], strict=True)
        paired = [a.ranking.auc_gain(b.ranking) for a, b in pairs]
        errors = [gain.standard_error for gain in paired]
        found[key] = Estimate(fmean(gain.value for gain in paired), fmean(errors))
    return found


def mean_gain(found: Sequence[Estimate]) -> Estimate:
    """Average the gains of independent sets."""
    error = math.hypot(*(gain.standard_error for gain in found)) / len(found)
    return Estimate(fmean(gain.value for gain in found), error)


def describe(gain: Estimate) -> str:
    """Word a gain with its 95% interval."""
    verdict = "win" if gain.low > 0 else "loss" if gain.high < 0 else "tie"
    return f"{gain.value:+.4f} ({gain.low:+.4f} to {gain.high:+.4f}) {verdict}"


def print_section(title: str, columns: dict[str, dict[str, str]]) -> None:
    """Print a Markdown table under a heading, given its columns by row name."""
    if columns:
        print(f"\n### {title}")
        rows = next(iter(columns.values()))
        cells = ([row, *(column[row] for column in columns.values())] for row in rows)
        print_table(["Set", *columns], cells)


def report(results: Results) -> None:
    """Print the figures, and the differences between the pairs that were run."""

    def worded(figures: dict[str, Figure], word: Callable[[Figure], str]) -> dict[str, str]:
        return {key: word(figure) for key, figure in figures.items()}

    for title, figure in (("Test AUC", "auc"), ("Test Brier score", "brier")):
        figures = {name: with_means(by_set(results, name, figure), fmean) for name in results}
        print_section(title, {name: worded(own, "{:.4f}".format) for name, own in figures.items()})
    seconds = {name: by_set(results, name, "seconds") for name in results}
    seconds = {name: own | {"total": sum(own.values())} for name, own in seconds.items()}
    print_section("Seconds", {name: worded(own, "{:.2f}".format) for name, own in seconds.items()})
    differences, ratios = {}, {}
    for name, rival in PAIRS:
        if name in results and rival in results:
            paired = with_means(gains(results, name, rival), mean_gain)
            differences[f"{name} less {rival}"] = worded(paired, describe)
            ratios[f"{name} over {rival}"] = {
                key: f"{own / seconds[rival][key]:.3f}" for key, own in seconds[name].items()
            }
    print_section("Paired differences in AUC, with 95% intervals", differences)
    print_section("Ratios of time", ratios)


def main() -> None:
    """Write the splits, run the contenders and print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=WORK, metavar="DIR")
    parser.add_argument("--purpose", choices=list(SEEDS), default="fresh")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--splits", type=int, choices=(1, 2, 3), default=3, help="of a small set")
    parser.add_argument("--run", nargs="*", choices=CONTENDERS, default=CONTENDERS)
    parser.add_argument("--reuse", nargs="+", choices=CONTENDERS, default=(), help="saved results")
    options = parser.parse_args()
    splits = [
        split
        for name in options.sets
        for split in write_splits(name, options.purpose, options.work.resolve())[: options.splits]
    ]
    report(compete(splits, options.run, options.reuse))


if __name__ == "__main__":
    main()

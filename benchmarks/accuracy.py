"""Accuracy and time of ``obligor train`` and the scorecard, beside AutoGluon and optbinning.

All get the same columns, splits and cores. ``OBLIGOR_DATA`` names the folder of public tapes,
and ``OBLIGOR_PEERS`` the Python of an environment made from ``peers/requirements.txt``.
A full run takes about an hour, most of it AutoGluon's.
"""

import argparse
import json
import math
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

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

EFFORTS = ("quick", "normal", "best")
RIVALS = ("autogluon-default", "autogluon-best", "optbinning")
PAIRS = (
    ("normal", "autogluon-best"),
    ("best", "autogluon-best"),
    ("quick", "normal"),
    ("scorecard", "optbinning"),
)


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


def run_peer(peer: str, split: Split, reuse: bool) -> tuple[Array, float]:
    """Fit a peer in its own environment, unless its result may be reused."""
    saved = split.folder / f"{peer}.json"
    if not (reuse and saved.exists()):
        measured(peers_python(), PEERS / "fit.py", peer, split.folder)
    result = json.loads(saved.read_text())
    return np.array(result["probability"]), result["seconds"]


def run_train(effort: str, split: Split) -> tuple[Array, float]:
    """Time the whole ``train`` command, then score the test loans with the model that it saved."""
    out, scores = split.folder / f"obligor-{effort}", split.folder / f"obligor-{effort}.parquet"
    seconds = measured(
        *OBLIGOR, "train", *split.train_options(), "--effort", effort, "--out", out
    ).seconds
    measured(*OBLIGOR, "score", out / "model.obligor", split.test, "--out", scores)
    return pl.read_parquet(scores)["default_probability"].to_numpy(), seconds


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


def compete(splits: Iterable[Split], efforts: Sequence[str], reuse_peers: bool) -> Results:
    """Run every contender on every split, one at a time."""
    results: Results = {}
    for split in splits:
        print(split.folder.name, file=sys.stderr)
        outcome = pl.read_csv(split.test, columns=[TARGET])[TARGET].to_numpy()
        runs = {effort: run_train(effort, split) for effort in efforts}
        runs["scorecard"] = run_scorecard(split)
        runs |= {peer: run_peer(peer, split, reuse_peers) for peer in RIVALS}
        for name, run in runs.items():
            by_set = results.setdefault(name, {})
            by_set.setdefault(split.dataset, []).append(Result(outcome, *run))
    return results


def by_set(results: Results, name: str, figure: str) -> list[float]:
    """Return a contender's figure for each set, averaged over the set's splits."""
    return [fmean(getattr(run, figure) for run in runs) for runs in results[name].values()]


def gains(results: Results, name: str, rival: str) -> list[Estimate]:
    """Return the paired gain in AUC on each set, and then their mean.

    A set's splits share loans, so their standard errors are averaged and not pooled.
    """
    found = []
    for ours, theirs in zip(results[name].values(), results[rival].values(), strict=True):
        paired = [a.ranking.auc_gain(b.ranking) for a, b in zip(ours, theirs, strict=True)]
        errors = [gain.standard_error for gain in paired]
        found.append(Estimate(fmean(gain.value for gain in paired), fmean(errors)))
    error = math.hypot(*(gain.standard_error for gain in found)) / len(found)
    return [*found, Estimate(fmean(gain.value for gain in found), error)]


def describe(gain: Estimate) -> str:
    """Word a gain with its 95% interval."""
    verdict = "win" if gain.low > 0 else "loss" if gain.high < 0 else "tie"
    return f"{gain.value:+.4f} ({gain.low:+.4f} to {gain.high:+.4f}) {verdict}"


def targets(results: Results) -> Iterator[tuple[str, str, bool]]:
    """Yield each target that the contenders allow, with its figure and whether it is met."""

    def gap(name: str, rival: str, figure: str) -> float:
        return fmean(by_set(results, name, figure)) - fmean(by_set(results, rival, figure))

    def time_ratio(name: str, rival: str) -> float:
        return sum(by_set(results, name, "seconds")) / sum(by_set(results, rival, "seconds"))

    if "normal" in results:
        auc, brier = (gap("normal", "autogluon-best", figure) for figure in ("auc", "brier"))
        ratio = time_ratio("normal", "autogluon-default")
        yield "normal: mean AUC at or above autogluon-best", f"{auc:+.4f}", auc >= 0
        yield "normal: mean Brier no worse than autogluon-best", f"{brier:+.4f}", brier <= 0
        yield "normal: a quarter of autogluon-default's time", f"{ratio:.2f}", ratio <= 1 / 4
    if "best" in results:
        wins = [gain.value > 0 for gain in gains(results, "best", "autogluon-best")[:-1]]
        longest = max(run.seconds for runs in results["best"].values() for run in runs)
        figure, met = f"{sum(wins)} of {len(wins)}", 6 * sum(wins) >= 5 * len(wins)
        yield "best: above autogluon-best on five sets in six", figure, met
        yield "best: 180 s or less each", f"{longest:.0f} s", longest <= 180
    if {"quick", "normal"} <= results.keys():
        auc, ratio = gap("quick", "normal", "auc"), time_ratio("quick", "normal")
        yield "quick: mean AUC within 0.005 of normal", f"{auc:+.4f}", auc >= -0.005
        yield "quick: a third of normal's time", f"{ratio:.2f}", ratio <= 1 / 3
    auc, ratio = gap("scorecard", "optbinning", "auc"), time_ratio("scorecard", "optbinning")
    yield "scorecard: mean AUC 0.005 above optbinning", f"{auc:+.4f}", auc >= 0.005
    yield "scorecard: a third of optbinning's time", f"{ratio:.2f}", ratio <= 1 / 3


def print_section(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a Markdown table under a heading."""
    print(f"\n### {title}")
    print_table(header, rows)


def report(results: Results) -> None:
    """Print the figures, the paired differences and the targets."""
    sets = list(results["scorecard"])
    for title, figure, last, summary, digits in (
        ("Test AUC", "auc", "mean", fmean, 4),
        ("Test Brier score", "brier", "mean", fmean, 4),
        ("Seconds", "seconds", "total", sum, 2),
    ):
        figures = [by_set(results, name, figure) for name in results]
        cells = [[f"{value:.{digits}f}" for value in (*each, summary(each))] for each in figures]
        print_section(title, ["Set", *results], zip([*sets, last], *cells, strict=True))
    paired = {
        f"{name} less {rival}": map(describe, gains(results, name, rival))
        for name, rival in PAIRS
        if {name, rival} <= results.keys()
    }
    rows = zip([*sets, "mean"], *paired.values(), strict=True)
    print_section("Paired differences in AUC, with 95% intervals", ["Set", *paired], rows)
    verdicts = [
        (text, figure, "met" if met else "NOT MET") for text, figure, met in targets(results)
    ]
    print_section("Targets", ["Target", "Figure", "Verdict"], verdicts)


def main() -> None:
    """Write the splits, run the contenders and print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=WORK, metavar="DIR")
    parser.add_argument("--purpose", choices=list(SEEDS), default="fresh")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--efforts", nargs="+", choices=EFFORTS, default=EFFORTS)
    parser.add_argument(
        "--reuse-peers", action="store_true", help="take PEER.json files already in the folders"
    )
    options = parser.parse_args()
    work = options.work.resolve()
    splits = [split for name in options.sets for split in write_splits(name, options.purpose, work)]
    report(compete(splits, options.efforts, options.reuse_peers))


if __name__ == "__main__":
    main()

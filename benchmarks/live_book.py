"""Training on live books: LendingClub rewound, beside Cox and SurvivalBoost, and simulated ones.

``OBLIGOR_DATA`` names the folder of public tapes, and ``OBLIGOR_PEERS`` the Python of the peers'
environment. SurvivalBoost takes minutes for each book.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from harness import OBLIGOR, PEERS, measured, peers_python, print_table
from rewind import OPTIONS, rewind
from sklearn.metrics import roc_auc_score

import obligor
from obligor.simulation.live_book import simulate_live_book

HORIZONS = (12, 24, 36)
# Months of lending and monthly growth, from a book that is half open to one that is 90% open.
SIMULATED = ((56, 0.0), (60, 0.04), (48, 0.12))


def figures(outcomes: np.ndarray, probabilities: np.ndarray) -> list[str]:
    """Return the AUC, the Brier score and the level at each horizon."""
    pairs = list(zip(outcomes.T, probabilities.T, strict=True))
    return [
        ", ".join(f"{roc_auc_score(seen, said):.3f}" for seen, said in pairs),
        ", ".join(f"{np.mean((seen - said) ** 2):.5f}" for seen, said in pairs),
        ", ".join(f"{said.mean() / seen.mean():.2f}" for seen, said in pairs),
    ]


def real_book(month: str, peers: list[str], folder: Path) -> Iterator[list[str]]:
    """Yield a row for obligor, for the lender's sub-grade and for each peer."""
    book, later, future = rewind(month)
    paths = folder / "book.csv", folder / "later.csv"
    book.write_csv(paths[0])
    later.write_csv(paths[1])
    truth = later.join(future, on="id", maintain_order="left")
    ever = truth["defaulted"].to_numpy()
    within = ever[:, None] & (truth["months"].to_numpy()[:, None] <= HORIZONS)

    usage = measured(*OBLIGOR, "train", paths[0], *OPTIONS, "--out", folder / month)
    scores = obligor.load(folder / month / "model.obligor").predict(paths[1], months=HORIZONS)
    auc, _, level = figures(ever[:, None], scores.select("default_probability").to_numpy())
    by_age = figures(within, scores.select(pl.selectors.matches(r"_\d+m$")).to_numpy())
    yield [month, "obligor", auc, level, *by_age, f"{usage.seconds:.1f}"]
    yield [month, "sub-grade", f"{roc_auc_score(ever, later['sub_grade'].rank()):.3f}", *[""] * 5]
    for peer in peers:
        out = folder / "peer.npy"
        usage = measured(peers_python(), PEERS / "survival.py", peer, *paths, month, out)
        yield [month, peer, "", "", *figures(within, np.load(out)), f"{float(usage.output):.1f}"]


def simulated_books(rows: int) -> Iterator[list[str]]:
    """Yield the mean probability of each book's own loans over the truth."""
    for seasoning in ("level", "hump"):
        for months, growth in SIMULATED:
            book = simulate_live_book(rows, 11, months=months, growth=growth, seasoning=seasoning)
            options = {"target": "status", "date": "opened", "models": "logistic"}
            scores = obligor.train(book.tape, effort="quick", **options).model.predict(
                book.tape, months=HORIZONS
            )
            said = scores.select(pl.selectors.starts_with("default_probability")).mean().row(0)
            truth = [book.true_probability, *map(book.probability_within, HORIZONS)]
            levels = (f"{mean / true.mean():.2f}" for mean, true in zip(said, truth, strict=True))
            yield [seasoning, f"{(book.tape['status'] == 'Current').mean():.0%}", *levels]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--months", nargs="*", default=["2010-12", "2011-06"])
    parser.add_argument("--peers", nargs="*", default=["cox", "survival-boost"])
    parser.add_argument("--simulated-rows", type=int, default=100_000)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        print_table(
            ["Book", "Model", "Lifetime AUC", "Level", "AUC by age", "Brier", "Level", "Seconds"],
            (row for month in asked.months for row in real_book(month, asked.peers, Path(work))),
        )
    if asked.simulated_rows:
        print_table(
            ["Hazard", "Open", "Lifetime", *(f"{months} months" for months in HORIZONS)],
            simulated_books(asked.simulated_rows),
        )

"""What reasons cost: against plain scoring for the scorecard, and LightGBM's call for the blend.

Run as ``python benchmarks/reasons.py [LOANS_FOR_THE_BLEND]``, on simulated loans. LightGBM's
own contributions are slow, so the blend's default is 20,000 loans: the fewer they are, the more
obligor's fixed costs count against it.
"""

import sys
import time
from collections.abc import Callable

import numpy as np
from harness import print_table

import obligor
from obligor.base.settings.tape import ReadingSettings
from obligor.reading.ages import model_inputs
from obligor.simulation.book import simulate_book

TRAINING_LOANS, LOANS = 30_000, 100_000


def best_times(calls: list[Callable[[], object]], repeats: int) -> list[float]:
    """Time the calls in turn, so that a busy spell slows all of them."""
    times = np.empty((repeats, len(calls)))
    for row in times:
        for position, call in enumerate(calls):
            start = time.perf_counter()
            call()
            row[position] = time.perf_counter() - start
    return times.min(axis=0).tolist()


def row(name: str, loans: int, against: str, times: list[float]) -> list[str]:
    base, ours = times
    return [
        name,
        f"{loans:,}",
        against,
        f"{base:.3f}",
        f"{ours:.3f}",
        f"{ours / base:.2f}",
        f"{1000 * ours / loans:.4f}",
    ]


def main(blend_loans: int) -> None:
    book, loans = simulate_book(TRAINING_LOANS).tape, simulate_book(LOANS, seed=1).tape
    card, blend = (obligor.train(book, models=name).model for name in ("scorecard", "blend"))

    own = loans.select(*card.rules.columns)
    card_times = best_times([lambda: card.predict(own), lambda: card.predict(own, reasons=True)], 5)

    few = loans.head(blend_loans).select(*blend.rules.columns)
    matrices = [
        (trees.booster, np.array([value.values(inputs) for value in trees.values]).T)
        for batch in blend.batches(few, ReadingSettings())
        for inputs in [model_inputs(batch.table, blend.rules, blend.columns)]
        for trees in blend.predictor.trees
    ]
    blend_times = best_times(
        [
            lambda: [booster.predict(matrix, pred_contrib=True) for booster, matrix in matrices],
            lambda: blend.predict(few, reasons=True),
        ],
        2,
    )
    print_table(
        ["Model", "Loans", "Against", "Its seconds", "Scoring with reasons", "Ratio", "ms a loan"],
        [
            row("scorecard", LOANS, "plain scoring", card_times),
            row("blend", few.height, "LightGBM's pred_contrib", blend_times),
        ],
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20_000)

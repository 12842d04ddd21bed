"""What the cut-off would have earned on the test loans, beside the alternatives."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.optimize import isotonic_regression

from obligor.base.arrays import Array, Floats
from obligor.lending.profit import Money
from obligor.lending.scored import Scored
from obligor.stats.discrimination import Estimate
from obligor.stats.rates import effective_count, weights_or_ones, wilson

MODEL, GRADE, RANDOM, EVERYONE = "model", "lender's grade", "approve at random", "approve everyone"
BY_PROFIT = "expected profit"
SWAPPED_IN, SWAPPED_OUT = "only the model approves", "only the grade approves"

# The figures of Verbraken, Bravo, Weber and Baesens (2014), so that results compare with published
# ones: a good loan's return, and the chances that a default loses nothing or everything.
RETURN, NO_LOSS, FULL_LOSS = 0.2644, 0.55, 0.10

_APPROVAL_RATES = np.arange(1, 21) / 20


class Queue:
    """Loans in order of a score, safest first, to be approved up to any share of their weight.

    Loans that tie at the boundary are each approved in equal part.

    >>> Queue(np.array([1, 2, 2, 3]), np.ones(4)).approved(0.5)
    array([1. , 0.5, 0.5, 0. ])
    """

    def __init__(self, score: Floats, weights: Floats) -> None:
        tie = np.unique_inverse(score).inverse_indices
        share = np.bincount(tie, weights) / weights.sum()
        self._ahead, self._tied = (np.cumsum(share) - share)[tie], np.maximum(share, 1e-300)[tie]

    def approved(self, share: float) -> Floats:
        """Return the part of each loan that is approved."""
        return np.clip((share - self._ahead) / self._tied, 0, 1).round(9)


@dataclass(frozen=True)
class Strategies:
    """Ways of choosing among the test loans. Totals are for as many loans as were tested.

    Attributes
    ----------
    outcomes : polars.DataFrame
        The model's cut-off, the lender's grade and a random choice at the same approval rate,
        approving everyone, and approving each loan whose expected profit is positive.
        ``gain`` is the model's profit less that row's, with a paired 95%
        interval. The columns of money are blank unless amounts and terms are known.
    swaps : polars.DataFrame or None
        The loans on which the model and the lender's grade disagree.
    trade_off : polars.DataFrame
        The model, the grade and a random choice at each approval rate.
    emp : polars.DataFrame
        Expected maximum profit of the model and the grade.
    """

    outcomes: pl.DataFrame
    swaps: pl.DataFrame | None
    trade_off: pl.DataFrame
    emp: pl.DataFrame

    def best_baseline(self, approval_rate: float | None = None) -> dict[str, Any]:
        """Return the most profitable alternative's row, at the cut-off or at an approval rate."""
        rows = self.outcomes
        if approval_rate is not None:
            rows = self.trade_off.filter(approval_rate=approval_rate)
        # Of equal alternatives the last is taken, which is the simplest.
        others = rows.filter(~pl.col("strategy").is_in([MODEL, BY_PROFIT])).rows(named=True)[::-1]
        return max(others, key=lambda row: round(row["profit"], 2))

    def to_dict(self) -> dict[str, Any]:
        """Return the results as plain data."""
        return {
            name: None if frame is None else frame.to_dicts() for name, frame in vars(self).items()
        }


def compare_strategies(
    test: Scored, money: Money, cutoff: float, grade: Floats | None
) -> Strategies:
    """Apply the cut-off to the test loans. ``grade`` is the lender's score of them, if any."""
    book = _Book(test, money)
    scores = {MODEL: test.probability} | ({} if grade is None else {GRADE: grade})
    # In a random choice all loans tie.
    ranked = scores | {RANDOM: np.zeros(len(test.probability))}
    queues = {name: Queue(score, test.sample_weights) for name, score in ranked.items()}
    approved = (test.probability < cutoff).astype(float)
    share = np.average(approved, weights=test.sample_weights)
    chosen = {name: queue.approved(share) for name, queue in queues.items()} | {MODEL: approved}
    swaps = None
    if grade is not None:
        swapped = chosen[MODEL] - chosen[GRADE]
        sides = {SWAPPED_IN: swapped.clip(min=0), SWAPPED_OUT: (-swapped).clip(min=0)}
        swaps = _frame([{"swap": name} | book.outcome(side) for name, side in sides.items()])
    trade_off = [
        row
        for share in _APPROVAL_RATES
        for row in book.rows({name: queue.approved(share) for name, queue in queues.items()})
    ]
    emp = [
        {"strategy": name} | expected_maximum_profit(test.defaulted, score, book.weights)._asdict()
        for name, score in scores.items()
    ]
    chosen[EVERYONE] = np.ones(len(test.probability))
    if not money.missing:
        chosen[BY_PROFIT] = (money.expected(test.probability) > 0).astype(float)
    return Strategies(
        outcomes=_frame(book.rows(chosen)),
        swaps=swaps,
        trade_off=_frame(trade_off).with_columns(pl.col("approval_rate").round(6)),
        emp=_frame(emp),
    )


class _Book:
    """The test loans, to be totalled under any choice of them."""

    def __init__(self, test: Scored, money: Money) -> None:
        self.weights, self._sample_weights = test.weights, test.sample_weights
        self._defaulted = test.defaulted
        known = 1 if money.known else math.nan
        self._amount, self._profit = known * money.amount, known * money.profit

    def rows(self, chosen: dict[str, Floats]) -> list[dict[str, Any]]:
        own = self._each(chosen[MODEL], self._profit)
        rows = []
        for name, approved in chosen.items():
            gain = own * math.nan if name == MODEL else own - self._each(approved, self._profit)
            rows.append({"strategy": name} | self.outcome(approved) | self._total("gain", gain))
        return rows

    def outcome(self, approved: Floats) -> dict[str, float]:
        weight = self.weights * approved
        lent = float(self.weights @ self._each(approved, self._amount))
        rate = low = high = math.nan
        if weight.any():
            rate = float(np.average(self._defaulted, weights=weight))
            # Parts of tied loans are no more loans than they add up to.
            count = min(effective_count(weight), approved.sum())
            low, high = map(float, wilson(np.array(rate), np.array(count)))
        profit = self._total("profit", self._each(approved, self._profit))
        return {
            "loans": float(approved.sum()),
            "approval_rate": float(np.mean(self._sample_weights * approved)),
            "default_rate": rate,
            "default_rate_low": low,
            "default_rate_high": high,
            "lent": lent,
            **profit,
            "return": profit["profit"] / lent if lent else math.nan,
        }

    def _each(self, approved: Floats, values: Floats) -> Floats:
        """Return the approved loans' values, scaled so that seasoned loans stand for them all."""
        seasoned = self.weights @ approved
        return approved * values * (self._sample_weights @ approved / seasoned if seasoned else 1)

    def _total(self, name: str, each: Floats) -> dict[str, float]:
        mean = np.average(each, weights=self.weights)
        error = np.linalg.norm(self.weights * (each - mean))
        total = Estimate(float(mean * len(each)), float(error))
        return {name: total.value, f"{name}_low": total.low, f"{name}_high": total.high}


class MaximumProfit(NamedTuple):
    """The gain over approving everyone, per unit lent, and the share of loans declined for it."""

    emp: float
    declined: float


def expected_maximum_profit(
    defaulted: Array, score: Array, weights: Array | None = None
) -> MaximumProfit:
    """Average, over the loss in a default, the profit of the best cut-off for that loss.

    Isotonic regression pools the loans into the segments of the ROC curve's convex hull. Each
    segment is worth declining from one loss upward, so the integral is exact.
    """
    weight = weights_or_ones(weights, len(score))
    tie = np.unique_inverse(score).inverse_indices
    mass, bads = np.bincount(tie, weight), np.bincount(tie, weight * defaulted)
    mass, bads = mass[mass > 0], bads[mass > 0]
    rate = isotonic_regression(bads / mass, weights=mass).x
    share, rate = mass[rate > 0] / weight.sum(), rate[rate > 0]
    worthwhile = np.maximum(1 - RETURN * (1 - rate) / rate, 0)
    uniform = 1 - NO_LOSS - FULL_LOSS
    return MaximumProfit(
        float(np.sum(share * rate * (FULL_LOSS * worthwhile + uniform * worthwhile**2 / 2))),
        float(np.sum(share * (FULL_LOSS * (worthwhile > 0) + uniform * worthwhile))),
    )


def _frame(rows: list[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(rows).fill_nan(None)

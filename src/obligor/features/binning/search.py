"""Merging neighbouring pre-bins into the bins of most information, by dynamic programming.

Entry ``[i, j]`` of each square table here is about the bin made of pre-bins ``i`` to ``j - 1``.
"""

from dataclasses import dataclass

import numpy as np

from obligor.base.arrays import Floats
from obligor.base.settings.scorecard import Trend
from obligor.features.binning.bins import Totals


@dataclass(frozen=True)
class MinGain:
    """What a refinement must add: a chi-square, and a share of the column's own information."""

    chi_square: float = 0.0
    share: float = 0.0

    def given(self, information: float) -> float:
        return max(self.chi_square, self.share * information)


@dataclass(frozen=True)
class Limits:
    """The minimum size of a bin, and the gain that a further bin and a turn each need."""

    min_loans: float = 0.0
    bin: MinGain = MinGain()
    turn: MinGain = MinGain()
    max_bins: float = np.inf


def best_partition(
    goods: Floats, bads: Floats, totals: Totals, trend: Trend, limits: Limits
) -> tuple[list[int], Trend]:
    """Return the pre-bins at which a new bin starts, and the trend that risk then follows.

    The answer is exact, unless it has too many bins: the neighbours that differ least are then
    merged. A peak or a valley may come out as a plain rise or fall.

    >>> goods, bads = np.array([90.0, 70, 80, 50]), np.array([10.0, 30, 20, 50])
    >>> best_partition(goods, bads, Totals(290, 110), "ascending", Limits())
    ([1, 3], 'ascending')
    """
    last = len(goods)
    if last < 2:
        return [], trend
    goods, bads = _merged(goods), _merged(bads)
    # Information value times this is close to the chi-square of the bin against the average.
    gain = totals.information(goods, bads) * (totals.goods * totals.bads / totals.loans)
    information = float(np.trace(gain, offset=1))
    allowed = np.triu(goods + bads >= limits.min_loans, k=1)
    allowed[0, last] = True
    gain -= limits.bin.given(information)
    risk = -totals.woe(goods, bads)

    # A peak is a rising run from the left and one from the right that end in the same bin.
    open_gain = np.where(allowed, gain, -np.inf)
    heights = np.array([risk, _mirrored(risk), -risk, -_mirrored(risk)])
    runs = _best_monotone_runs(np.array([open_gain, _mirrored(open_gain)] * 2), heights)
    peaks, valleys = (runs[side] + _mirrored(runs[side + 1]) - gain for side in (0, 2))
    turn = limits.turn.given(information)
    starts, ends = np.indices(gain.shape)
    totals_by_trend: dict[Trend, Floats] = {
        "ascending": np.where(ends == last, peaks, -np.inf),
        "descending": np.where(starts == 0, peaks, -np.inf),
        "peak": peaks - turn,
        "valley": valleys - turn,
    }
    if trend == "auto":
        trend = max(totals_by_trend, key=lambda name: round(totals_by_trend[name].max(), 9))
    start, end = divmod(int(totals_by_trend[trend].argmax()), last + 1)
    side = 2 if trend == "valley" else 0
    left = _borders(runs[side], heights[side], start, end)
    right = _borders(runs[side + 1], heights[side + 1], last - end, last - start)
    edges = np.array(sorted([0, *left, *(last - border for border in right), last]))
    while len(edges) - 1 > limits.max_bins:
        before, cuts, after = edges[:-2], edges[1:-1], edges[2:]
        lost = gain[before, cuts] + gain[cuts, after] - gain[before, after]
        edges = np.delete(edges, 1 + lost.argmin())
    return edges[1:-1].tolist(), trend


def _merged(counts: Floats) -> Floats:
    running = np.concatenate([[0], np.cumsum(counts)])
    return np.maximum(running - running[:, None], 0)


def _mirrored(table: Floats) -> Floats:
    """Return the table as it would be with the pre-bins in reverse order."""
    return table[::-1, ::-1].T


def _best_monotone_runs(gains: Floats, heights: Floats) -> Floats:
    """For stacked tables, return the most gain from bins that rise in height up to each bin."""
    best = gains.copy()
    for start in range(1, gains.shape[1] - 1):
        lower = heights[:, :start, start, None] < heights[:, None, start, start + 1 :]
        earlier = np.where(lower, best[:, :start, start, None], -np.inf)
        best[:, start, start + 1 :] += earlier.max(axis=1)
    return best


def _borders(best: Floats, heights: Floats, start: int, end: int) -> list[int]:
    """Backtrack the best run to the bin from ``start`` to ``end``."""
    borders = []
    while start > 0:
        borders.append(start)
        lower = heights[:start, start] < heights[start, end]
        start, end = int(np.where(lower, best[:start, start], -np.inf).argmax()), start
    return borders

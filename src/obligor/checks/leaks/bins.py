"""A column reduced to counts of good loans and defaults, from which most evidence follows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.base.cells import every_nth
from obligor.checks.columns import figure
from obligor.stats.bands import cut_points
from obligor.stats.discrimination import auc_standard_error

_MAX_QUANTILES = 16
_LOANS_PER_QUANTILE = 15
_CUT_ROWS, _MIN_AMOUNT_BINS = 1_000, 10


@dataclass(frozen=True)
class Bins:
    """Counts by class (good, default), by random half of the loans, and by bin. Blanks come last.

    Numbers have ``cuts``: bin ``2i + 1`` holds the value ``cuts[i]`` itself, and the even bins lie
    between. Categories have ``levels``, one for each bin.
    """

    halves: Array
    cuts: Floats | None = None
    levels: Sequence[str] = ()

    @cached_property
    def counts(self) -> Array:
        return self.halves.sum(axis=1)

    @cached_property
    def monotonic_auc(self) -> float:
        """The AUC of the values in order, either way round, with blanks at either end."""
        if self.cuts is None:
            return self._cross_validated_auc
        areas = (ordered_auc(*self.counts), ordered_auc(*np.roll(self.counts, 1, axis=1)))
        return float(max(max(area, 1 - area) for area in areas))

    @cached_property
    def auc(self) -> float:
        """The column's AUC alone, whatever the shape of its risk."""
        return max(self.monotonic_auc, self._cross_validated_auc)

    @cached_property
    def _cross_validated_auc(self) -> float:
        """The AUC on each half of the loans, with the bins ordered by risk on the other."""
        overall = self.counts[1].sum() / self.counts.sum()
        areas = []
        for half in (0, 1):
            goods, defaults = self.halves[:, half]
            risk = np.unique_inverse((defaults + overall) / (goods + defaults + 1))[1]
            judged = [np.bincount(risk, counts) for counts in self.halves[:, 1 - half]]
            areas.append(ordered_auc(*judged))
        return float(np.mean(areas))

    def lower_bound(self, area: float) -> float:
        """Return an AUC less twice its standard error."""
        return area - 2 * auc_standard_error(area, *sorted(self.counts.sum(axis=1).tolist()))

    @cached_property
    def single(self) -> Array:
        """Whether each bin holds a single value, a level or the blanks."""
        return (np.arange(self.counts.shape[1]) % 2 == 1) | (self.cuts is None)

    @cached_property
    def blank_auc(self) -> float:
        """The AUC of knowing only whether the column is blank."""
        return float(0.5 + np.ptp(self.counts[:, -1] / self.counts.sum(axis=1)) / 2)

    @cached_property
    def used(self) -> Array:
        """Whether each bin holds any loan."""
        return self.counts.sum(axis=0) > 0

    @cached_property
    def are_amounts(self) -> bool:
        """Whether the column has too many different numbers to be a flag or a small count."""
        return self.cuts is not None and int(self.used.sum()) >= _MIN_AMOUNT_BINS

    @cached_property
    def usual(self) -> int:
        """The ``single`` bin with the most loans."""
        return int((self.counts.sum(axis=0) * self.single).argmax())

    @cached_property
    def odds_ratio(self) -> float:
        """The ``min_odds_ratio`` of having the usual value."""
        return min_odds_ratio(self.counts[:, self.usual], self.counts.sum(axis=1))

    def value(self, place: int) -> str:
        """Describe what a ``single`` bin holds."""
        if place == self.counts.shape[1] - 1:
            return "blank"
        return self.levels[place] if self.cuts is None else figure(self.cuts[place // 2])


def min_odds_ratio(marked: Array, totals: Array) -> float:
    """Return the odds ratio between the two classes, either way round, less two standard errors."""
    cells = np.array([marked, totals - marked]) + 0.5
    log_ratio = math.log(cells[0, 0] * cells[1, 1] / (cells[0, 1] * cells[1, 0]))
    return math.exp(abs(log_ratio) - 2 * math.sqrt(np.sum(1 / cells)))


def ordered_auc(goods: Array, defaults: Array) -> Floats:
    """Return the AUC of bins that run from safe to risky along the last axis."""
    outranked = np.cumsum(goods, axis=-1) - goods / 2
    return (defaults * outranked).sum(axis=-1) / (goods.sum(axis=-1) * defaults.sum(axis=-1))


def number_bins(values: Floats, goods: int) -> Bins:
    """Bin numbers, given the good loans first and each class in random order."""
    halves = [np.sort(half) for half in _halves(values, goods)]
    known = [half[: np.searchsorted(half, np.nan)] for half in halves]
    steps = np.clip(min(goods, len(values) - goods) // _LOANS_PER_QUANTILE, 3, _MAX_QUANTILES)
    # Both classes set cuts, so that a region of rare defaults is not lost in a wide bin.
    samples = (part[every_nth(len(part), _CUT_ROWS)] for part in known[::2])
    finite = (part[np.isfinite(part)] for part in samples)
    quantiles = [part[np.searchsorted(part, cut_points(part, steps))] for part in finite]
    cuts = np.unique(
        np.concatenate(quantiles + [part[[0, -1]] for part in known if len(part)] + [[]])
    )
    edges = np.zeros((4, 2 * len(cuts) + 3), np.int64)
    for row, part, half in zip(edges, known, halves, strict=True):
        row[1:-2:2] = np.searchsorted(part, cuts, "left")
        row[2:-2:2] = np.searchsorted(part, cuts, "right")
        row[-2:] = len(part), len(half)
    return Bins(np.diff(edges).reshape(2, 2, -1), cuts=cuts)


def level_bins(codes: Floats, goods: int, levels: Sequence[str]) -> Bins:
    """Bin a category by its levels' positions, given the loans in the same order."""
    places = np.nan_to_num(codes, nan=len(levels)).astype(np.intp)
    counts = [np.bincount(half, minlength=len(levels) + 1) for half in _halves(places, goods)]
    return Bins(np.reshape(counts, (2, 2, -1)), levels=[repr(level) for level in levels])


def _halves(values: Array, goods: int) -> list[Array]:
    return np.split(values, [goods // 2, goods, (goods + len(values)) // 2])

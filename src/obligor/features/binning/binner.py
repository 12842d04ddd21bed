"""Learning one column's bins from the outcomes of the loans."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.settings.scorecard import BinSettings, Trend
from obligor.features.binning.bins import Bins, Totals
from obligor.features.binning.cuts import CANDIDATE_BANDS, readable_cuts
from obligor.features.binning.manual_bins import (
    check_cuts,
    check_manual_bins,
    has_levels,
    levels_and_groups,
)
from obligor.features.binning.search import Limits, MinGain, best_partition
from obligor.features.values import Lookup, Number, Value
from obligor.features.weights import as_loan_counts

MAX_BINS = 8
# Where the first share of the loans has no adverse event, a bin of events needs only the second.
_EVENT_FREE_SHARE, _MIN_EVENT_SHARE = 0.8, 0.002
_EVENT_BIN_GAIN = MinGain(chi_square=4.0, share=0.001)

_BIN_GAIN = MinGain(chi_square=0.3, share=0.001)
_TURN_GAIN = MinGain(chi_square=10.0, share=0.01)
# A cut that was searched for fits noise as well as this many fixed ones would.
_FREEDOM_OF_A_CUT = 2.0

# A level with fewer loans, or a smaller share of them, is scored as any other value.
_MIN_LEVEL_LOANS, _MIN_LEVEL_SHARE = 10, 0.001
_MAX_PRE_GROUPS = 50


@dataclass(frozen=True)
class Binning:
    """A column's fitted bins.

    ``found`` is the cuts or groups and the trend, as they would be set by hand. ``freedom`` is the
    chi-square that these bins would show on the training loans if the column were noise.
    """

    bins: Bins
    woe: Floats
    found: BinSettings
    freedom: float

    @property
    def ordered_bins(self) -> int:
        """How many bins are intervals or groups. The rest hold codes, other levels and blanks."""
        return _ordered_bins(self.found)

    def transform(self, inputs: pl.DataFrame) -> Floats:
        """Return each loan's weight of evidence."""
        return self.woe[self.bins.positions(self.bins.value.values(inputs))]


class Binner:
    """Bins any column of one set of loans. Its methods also return each loan's bin."""

    def __init__(self, outcome: Array, weights: Floats, min_bin_share: float) -> None:
        self.outcome = outcome
        self.weights = as_loan_counts(outcome, weights)
        self.totals = Totals(*np.bincount(outcome, self.weights).tolist())
        least = max(min_bin_share * self.totals.loans, self.totals.credible_loans)
        self.limits = Limits(least, _BIN_GAIN, _TURN_GAIN, MAX_BINS)
        least = min(least, max(_MIN_EVENT_SHARE * self.totals.loans, self.totals.credible_loans))
        self.event_limits = Limits(least, _EVENT_BIN_GAIN, _TURN_GAIN, MAX_BINS)
        self.bands = max(CANDIDATE_BANDS, round(1 / max(min_bin_share, 0.02)))

    def bin_column(
        self, column: pl.Series, settings: BinSettings, special_codes: Sequence[float]
    ) -> tuple[Binning, Array]:
        """Bin a numeric column or a category."""
        check_manual_bins(column, settings)
        if has_levels(column):
            return self._bin_levels(column, settings)
        number = Number(column=column.name)
        return self.bin_numbers(number, number.values(column.to_frame()), settings, special_codes)

    def bin_numbers(
        self,
        value: Value,
        values: Floats,
        settings: BinSettings,
        special_codes: Sequence[float] = (),
    ) -> tuple[Binning, Array]:
        """Bin ``values``. Cuts set by hand are merged only to follow a trend set by hand."""
        codes = tuple(sorted(set(map(float, special_codes))))
        amounts = values[~np.isin(values, codes)] if codes else values
        if (cuts := settings.cuts) is None:
            cuts = readable_cuts(amounts, self.bands)
        else:
            check_cuts(value.columns[0], cuts, amounts)
        fine = Bins(value, cuts, codes)
        positions = fine.positions(values)
        counts = self.count(positions, len(fine))
        by_hand = settings.cuts is not None
        borders, trend = self._merge(counts[: len(cuts) + 1], settings.trend, by_hand=by_hand)
        bins = replace(fine, cuts=tuple(cuts[border - 1] for border in borders))
        merged = _bin_numbers(borders, len(cuts) + 1, own_bins=len(codes) + 1)
        found = BinSettings(cuts=bins.cuts, trend=trend)
        freedom = len(borders) * (_FREEDOM_OF_A_CUT if len(cuts) > len(borders) else 1)
        return self._with_woe(bins, counts, merged, found, freedom), merged[positions]

    def _bin_levels(self, column: pl.Series, settings: BinSettings) -> tuple[Binning, Array]:
        ordered = isinstance(column.dtype, pl.Enum)
        levels, chosen = levels_and_groups(column, settings.groups or ())
        numbering = Lookup(
            column="level",
            levels={level: number for number, level in enumerate(levels)},
            unseen=len(levels),
            blank=len(levels) + 1,
        )
        positions = numbering.values(column.to_frame("level")).astype(np.intp)
        counts = self.count(positions, len(levels) + 2)
        by_hand = settings.groups is not None
        pre_groups = chosen if by_hand else self._pre_groups(counts[:-2], ordered=ordered)
        pre_counts = np.array([counts[group].sum(axis=0) for group in pre_groups]).reshape(-1, 2)
        trend = settings.trend if ordered or by_hand else "ascending"
        borders, trend = self._merge(pre_counts, trend, by_hand=by_hand)

        merged = np.full(len(counts), len(borders) + bool(pre_groups), np.uint16)
        merged[-1] += 1
        for group, number in zip(pre_groups, _bin_numbers(borders, len(pre_groups)), strict=True):
            merged[group] = number
        groups = tuple(
            tuple(levels[level] for level in np.flatnonzero(merged == number))
            for number in range(merged[-2])
        )
        found = BinSettings(groups=groups, trend=trend if ordered else "auto")
        sorted_by_risk = bool(borders) and not (ordered or by_hand)
        freedom = sum(map(len, groups)) - 1 if sorted_by_risk else len(borders) * _FREEDOM_OF_A_CUT
        bins = Bins.of_groups(column.name, groups)
        return self._with_woe(bins, counts, merged, found, freedom), merged[positions]

    def _pre_groups(self, counts: Floats, *, ordered: bool) -> list[Array]:
        """Line the levels up, by risk unless they have an order, in a few dozen groups at most."""
        loans = counts.sum(axis=1)
        line = np.arange(len(counts))
        if not ordered:
            least = min(_MIN_LEVEL_LOANS, self.totals.credible_loans / 2)
            line = np.flatnonzero(loans >= max(least, _MIN_LEVEL_SHARE * self.totals.loans))
            line = line[np.argsort(-self.totals.woe(*counts[line].T), kind="stable")]
        if len(line) <= _MAX_PRE_GROUPS:
            return list(line[:, None])
        running = np.cumsum(loans[line])
        marks = np.linspace(0, running[-1], _MAX_PRE_GROUPS, endpoint=False)
        borders = np.unique(np.searchsorted(running, marks))
        return np.split(line, borders[borders > 0])

    def _merge(self, counts: Floats, trend: Trend, *, by_hand: bool) -> tuple[list[int], Trend]:
        if by_hand and trend == "auto":
            return list(range(1, len(counts))), trend
        limits = Limits() if by_hand else self.limits
        if not by_hand and trend in ("auto", "ascending") and _has_rare_events(counts):
            limits, trend = self.event_limits, "ascending"
        return best_partition(counts[:, 0], counts[:, 1], self.totals, trend, limits)

    def count(self, positions: Array, bins: int) -> Array:
        """Return the goods and the bads in each bin, side by side."""
        return np.bincount(2 * positions + self.outcome, self.weights, 2 * bins).reshape(-1, 2)

    def _with_woe(
        self, bins: Bins, counts: Floats, merged: Array, found: BinSettings, freedom: float
    ) -> Binning:
        goods, bads = np.array([np.bincount(merged, part, len(bins)) for part in counts.T])
        apart = (goods + bads)[_ordered_bins(found) :]
        credibility = np.minimum(apart / self.totals.credible_loans, 1)
        return Binning(bins, self.totals.woe(goods, bads), found, freedom + credibility.sum())


def _has_rare_events(counts: Floats) -> bool:
    """Tell whether the first pre-bin holds most of the loans, and the rest are riskier."""
    if len(counts) < 2 or counts[0].sum() < _EVENT_FREE_SHARE * counts.sum():
        return False
    (goods, bads), (other_goods, other_bads) = counts[0], counts[1:].sum(axis=0)
    return bool(other_bads * goods > bads * other_goods)


def _ordered_bins(found: BinSettings) -> int:
    return len(found.groups or ()) if found.cuts is None else len(found.cuts) + 1


def _bin_numbers(borders: list[int], pre_bins: int, own_bins: int = 0) -> Array:
    """Return the bin that each pre-bin joins, followed by those that are never merged."""
    joined = np.searchsorted(borders, np.arange(pre_bins), side="right")
    return np.concatenate([joined, len(borders) + 1 + np.arange(own_bins)]).astype(np.uint16)

"""A scorecard's candidate columns, and the checks that each must pass before the regression."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import unnamed
from obligor.base.dataset import Dataset
from obligor.features.binning.binner import Binner, Binning
from obligor.features.directions import Direction
from obligor.stats.bands import quantile_bands
from obligor.stats.samples import fixed_sample
from obligor.stats.stability import PSI_ALERT, PSI_WATCH, psi

MIN_IV = 0.02
MAX_CORRELATION = 0.8
_CORRELATION_LOANS = 10_000

_PERIODS, _MIN_PERIOD_LOANS = 3, 200
# A column's evidence has faded in a period if it keeps under this share of its slope, at this z.
_MIN_SLOPE_SHARE, _FADE_Z = 0.2, 3.0


@dataclass(frozen=True)
class Candidate:
    """A binned column with each training loan's bin. A ``required`` one is always chosen."""

    binning: Binning
    positions: Array
    direction: Direction
    iv: float
    required: bool = False

    @classmethod
    def of(
        cls, binned: tuple[Binning, Array], direction: Direction, binner: Binner, required: bool
    ) -> Self:
        """Give the loans that mean "never" one bin, the safest, and a neutral blank no evidence."""
        binning, positions = binned
        woe, never = binning.woe.copy(), never_bins(binning, direction)
        if len(never) > 1:
            positions = np.where(np.isin(positions, never), np.uint16(len(woe) - 1), positions)
        goods, bads = binner.count(positions, len(woe)).T
        woe[never] = max(binner.totals.woe(goods, bads)[-1], woe[binning.ordered_bins - 1])
        if direction.blank == "neutral":
            goods[-1] = bads[-1] = 0
            if goods.any() and bads.any():
                # A shift keeps the bins in order.
                totals = binner.totals
                woe -= np.log(goods.sum() / totals.goods * totals.bads / bads.sum())
            woe[(goods + bads == 0) & (np.arange(len(woe)) >= binning.ordered_bins)] = 0
        iv = float((goods / (goods.sum() or 1) - bads / (bads.sum() or 1)) @ woe)
        return cls(replace(binning, woe=woe), positions, direction, iv, required)

    @property
    def penalty(self) -> float:
        """What each unit of its coefficient costs in log-likelihood."""
        return 0.0 if self.required else self.binning.freedom


def never_bins(binning: Binning, direction: Direction) -> list[int]:
    """Return the bins of the blank and of the codes that mean "never"."""
    if direction.blank != "never":
        return []
    codes = enumerate(binning.bins.special_codes, start=binning.ordered_bins)
    return [place for place, code in codes if code in direction.never_codes] + [-1]


def rejections(candidates: Mapping[str, Candidate], loans: Dataset) -> dict[str, str]:
    """Give the reason for each column that is uninformative, unstable or correlated with a better.

    The most informative column is spared if none would be left.
    """
    information = loans.row_weights.sum() * loans.rate * (1 - loans.rate)

    def rank(name: str) -> tuple[bool, float]:
        own = candidates[name]
        return not own.required, own.binning.freedom - own.iv * information

    ranked = sorted(candidates, key=rank)
    periods, sample = _periods(loans.dates), fixed_sample(len(loans), _CORRELATION_LOANS)
    reasons: dict[str, str] = {}
    kept: dict[str, Floats] = {}
    for name in ranked:
        own = candidates[name]
        if own.iv < MIN_IV and not own.required:
            held = f" when held {own.direction.trend}" if own.direction.sign else ""
            reasons[name] = f"Uninformative: IV under {MIN_IV}{held}"
            continue
        scores = _standard_scores(own, loans.inputs.get_column(name), sample)
        if not own.required and (
            why := _unstable(own, periods, loans) or _correlated(scores, kept)
        ):
            reasons[name] = why
        else:
            kept[name] = scores
    if not kept:
        del reasons[ranked[0]]
    return reasons


def _periods(dates: Array | None) -> list[Array]:
    """Mark the earliest, middle and latest third of the loans, as far as their dates differ."""
    if dates is None:
        return []
    days = (dates - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
    bands = np.where(np.isnan(days), -1, quantile_bands(days, _PERIODS))
    periods = [bands == band for band in range(bands.max() + 1)]
    periods = [period for period in periods if period.sum() >= _MIN_PERIOD_LOANS]
    return periods if len(periods) > 1 else []


def _unstable(candidate: Candidate, periods: list[Array], loans: Dataset) -> str | None:
    if not periods:
        return None
    # Unweighted, since a live book's weights hide its latest vintages.
    bins = len(candidate.binning.woe)
    counts = np.array([np.bincount(candidate.positions[own], minlength=bins) for own in periods])
    if candidate.direction.blank == "neutral":
        counts = counts[counts[:, :-1].sum(axis=1) >= _MIN_PERIOD_LOANS, :-1]
    # A shift that has ended, such as a new product's, does not count against a column.
    still_shifting = len(counts) > 1 and psi(counts[-2], counts[-1]) > PSI_WATCH
    if still_shifting and (shift := psi(counts[:-1].sum(axis=0), counts[-1])) > PSI_ALERT:
        return f"Unstable over vintages: PSI {shift:.2f}"
    scores, variances = np.array([_slope_score(candidate, own, loans) for own in periods]).T
    slopes, slope = scores / variances, scores.sum() / variances.sum()
    faded = (slopes < _MIN_SLOPE_SHARE * slope) & ((slope - slopes) * variances**0.5 > _FADE_Z)
    return "Unstable over vintages: its evidence fades or reverses" if faded.any() else None


def _slope_score(candidate: Candidate, period: Array, loans: Dataset) -> tuple[float, float]:
    """Return the score statistic for a column's evidence within a period, and its variance."""
    woe = candidate.binning.woe
    cells = 2 * candidate.positions[period] + loans.outcomes[period]
    goods, bads = np.bincount(cells, loans.row_weights[period], 2 * len(woe)).reshape(-1, 2).T
    sizes = goods + bads
    rate, risk = bads.sum() / sizes.sum(), np.average(woe, weights=sizes) - woe
    return float(risk @ bads), sizes @ risk**2 * rate * (1 - rate) + 1e-9


def _standard_scores(candidate: Candidate, column: pl.Series, sample: Array) -> Floats:
    """Return a row of evidence and a row of ranks, scaled so that products are correlations."""
    rows = np.zeros((2, len(sample)))
    rows[0] = candidate.binning.woe[candidate.positions[sample]]
    if column.dtype.is_numeric() or column.dtype == pl.Enum:
        ranks = unnamed(column).gather(sample).to_physical().rank()
        rows[1] = ranks.fill_null(strategy="mean").fill_null(0).to_numpy()
    rows -= rows.mean(axis=1, keepdims=True)
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)


def _correlated(scores: Floats, kept: Mapping[str, Floats]) -> str | None:
    correlations = {name: np.abs(np.vecdot(scores, own)).max() for name, own in kept.items()}
    closest = max(correlations, key=correlations.__getitem__, default=None)
    if closest is None or correlations[closest] < MAX_CORRELATION:
        return None
    return f"Correlated with {closest} ({correlations[closest]:.2f})"

"""How well a score ranks loans. The outcome is 1 for default, and a higher score is riskier."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.stats.rates import Z_95, weights_or_ones

CURVE_POINTS = 200


@dataclass(frozen=True)
class Estimate:
    """A figure with its standard error, and the normal 95% interval and test that follow."""

    value: float
    standard_error: float

    @property
    def low(self) -> float:
        return self.value - Z_95 * self.standard_error

    @property
    def high(self) -> float:
        return self.value + Z_95 * self.standard_error

    @property
    def p_value(self) -> float:
        """The two-sided chance of a value this far from zero."""
        if self.standard_error == 0:
            return float(self.value == 0)
        return math.erfc(abs(self.value) / self.standard_error / math.sqrt(2))


class Ranking:
    """Loans sorted once by score, from which AUC, KS and the curves all follow.

    Where a row stands for several loans of one outcome and score, ``pooled`` gives their number
    and the sum of their squared weights, and ``weights`` the sum of their weights. Rows that share
    one of the ``clusters`` are not independent, and the errors allow for that (Obuchowski 1997).

    >>> Ranking(np.array([0, 0, 1, 1]), np.array([0.1, 0.4, 0.35, 0.8])).auc
    0.75
    """

    def __init__(
        self,
        outcome: Array,
        score: Array,
        weights: Array | None = None,
        pooled: tuple[Array, Array] | None = None,
        clusters: Array | None = None,
    ) -> None:
        self._pooled, self._clusters = pooled, clusters
        self._bad = np.asarray(outcome) == 1
        self._weight = weights_or_ones(weights, len(self._bad))
        self._scores, self._tie = np.unique(score, return_inverse=True)
        self._bads = np.bincount(self._tie, self._weight * self._bad)
        self._goods = np.bincount(self._tie, self._weight * ~self._bad)
        # With one class absent there is no ranking to measure, and every figure is NaN.
        with np.errstate(invalid="ignore"):
            self._bad_share = self._bads / self._bads.sum()
            self._good_share = self._goods / self._goods.sum()
        self._goods_below = np.cumsum(self._good_share) - self._good_share / 2
        self.auc = float(np.sum(self._bad_share * self._goods_below))

    @property
    def ks(self) -> float:
        """The widest gap between the two classes' cumulative distributions (Smirnov 1939)."""
        return float(np.abs(np.cumsum(self._bad_share - self._good_share)).max())

    @property
    def average_precision(self) -> float:
        """The area under the precision-recall steps."""
        return float(np.nansum(self._bad_share[::-1] * self._precision()))

    def auc_estimate(self) -> Estimate:
        """Return the AUC with the standard error of DeLong, DeLong and Clarke-Pearson (1988)."""
        return Estimate(self.auc, math.sqrt(np.sum(self._influence**2)))

    def auc_gain(self, other: "Ranking") -> Estimate:
        """Return this AUC less ``other``'s on the same loans, with DeLong's paired error."""
        spread = math.sqrt(np.sum((self._influence - other._influence) ** 2))
        return Estimate(self.auc - other.auc, spread)

    def curve(self, points: int = CURVE_POINTS) -> pl.DataFrame:
        """Return what declining from each ``threshold`` up would catch, riskiest first.

        ``recall`` and ``false_positive_rate`` make the ROC curve, and their ``gap`` the KS chart.
        The widest gap is always among the points kept.
        """
        recall, alarms = np.cumsum(self._bad_share[::-1]), np.cumsum(self._good_share[::-1])
        kept = np.searchsorted(recall + alarms, np.linspace(0, 2, points)).clip(0, len(recall) - 1)
        kept = np.union1d(kept, [np.abs(recall - alarms).argmax()])
        precision = self._precision()
        return pl.DataFrame(
            {
                "threshold": np.r_[self._scores[-1], self._scores[::-1][kept]],
                "false_positive_rate": np.r_[0, alarms[kept]],
                "recall": np.r_[0, recall[kept]],
                "precision": np.r_[precision[0], precision[kept]],
            }
        ).with_columns(gap=pl.col("recall") - pl.col("false_positive_rate"))

    def _precision(self) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.cumsum(self._bads[::-1]) / np.cumsum((self._bads + self._goods)[::-1])

    @cached_property
    def _influence(self) -> Floats:
        """Each loan's influence on the AUC, scaled so that the squares sum to its variance."""
        bads_above = 1 - np.cumsum(self._bad_share) + self._bad_share / 2
        placement = np.where(self._bad, self._goods_below[self._tie], bads_above[self._tie])
        loans, squares = self._pooled or (self._weight > 0, self._weight**2)
        influence = np.sqrt(squares) * (placement - self.auc)
        for members in (self._bad, ~self._bad):
            count = loans[members].sum()
            if count < 2:
                return np.full(len(influence), np.nan)
            influence[members] *= math.sqrt(count / (count - 1)) / self._weight[members].sum()
        if self._clusters is None:
            return influence
        return np.bincount(self._clusters, influence).astype(float)


def auc(outcome: Array, score: Array, weights: Array | None = None) -> float:
    """Return the chance that a default outranks a good loan, ties counting half."""
    return Ranking(outcome, score, weights).auc


def auc_standard_error(area: float, defaults: float, goods: float) -> float:
    """Return the standard error of an AUC from the counts alone (Hanley and McNeil 1982)."""
    variance = area * (1 - area) + (defaults - 1) * (area / (2 - area) - area**2)
    variance += (goods - 1) * (2 * area**2 / (1 + area) - area**2)
    return math.sqrt(max(variance, 0) / (defaults * goods))

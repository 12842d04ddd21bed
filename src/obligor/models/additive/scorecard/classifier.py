"""The scorecard: a short list of binned columns, each bin worth a whole number of points."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import unnamed
from obligor.base.dataset import Dataset
from obligor.base.settings.scorecard import MAX_COLUMNS, MIN_BIN_SHARE, BinSettings
from obligor.features.binning.binner import Binner, Binning
from obligor.features.binning.manual_bins import manual_bins_by_column, with_direction
from obligor.features.directions import Direction, direction_of
from obligor.features.values import Value, Words
from obligor.models.additive.base import SumClassifier
from obligor.models.additive.fitting.encoding import Encoding
from obligor.models.additive.fitting.sampling import (
    subsample,
)
from obligor.models.additive.scorecard.candidates import Candidate, never_bins, rejections
from obligor.models.additive.scorecard.heights import fit_heights
from obligor.models.additive.scorecard.selection import Selection
from obligor.predictors.log_odds_sum import LogOddsSum, Term
from obligor.stats.odds import PointsScale

# Past this many loans the columns are chosen on a sample, and only those are fitted on all.
_MANY_LOANS = 200_000


@dataclass(kw_only=True, eq=False, repr=False)
class ScorecardClassifier(SumClassifier):
    """Optimal bins, a logistic regression on their weights of evidence, and whole points.

    A loan's score is the plain sum of its bins' points, and its probability comes from that score.

    Parameters
    ----------
    base_points, base_odds, pdo : float
        ``base_points`` stand for ``base_odds`` good loans to each bad one, and ``pdo`` more
        points double the odds.
    max_columns : int
        The most columns in the card, unless more than that are set by hand.
    min_bin_share : float
        The least share of the loans in a bin. Blanks and special codes always have their own,
        and rare adverse events may have smaller ones.
    bins : dict, optional
        For each column, ``cuts`` or ``groups`` and a ``trend``. Such a column is always used.
    special_codes : dict, optional
        For each numeric column, the values that are codes and not amounts.
    monotone : dict, optional
        For each column, "ascending" if risk may only rise with it, or "descending".
    text : tuple of str
        Free-text columns. Each is binned by the summed weights of its words.

    Attributes
    ----------
    sum_ : LogOddsSum
        The card.
    binnings_ : dict of Binning
        The bins and weights of evidence of the card's columns, the most influential column first.
    dropped_ : polars.DataFrame
        Each other ``column``, its ``iv``, and the ``reason`` that it is not in the card.

    Examples
    --------
    >>> import polars as pl
    >>> loans = pl.DataFrame({"arrears": [0] * 1010 + [1] * 1020})
    >>> card = ScorecardClassifier().fit(loans, [0] * 1000 + [1] * 10 + [0] * 850 + [1] * 170)
    >>> card.predict_points(pl.DataFrame({"arrears": [0, 1]}))
    array([616, 534])
    """

    base_points: float = 600
    base_odds: float = 50
    pdo: float = 20
    max_columns: int = MAX_COLUMNS
    min_bin_share: float = MIN_BIN_SHARE
    bins: Mapping[str, BinSettings | dict] | None = None

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, dates: Any = None
    ) -> Self:
        """Bin the columns, choose among them, and give each bin its points.

        With each loan's date, a column that is unstable over vintages is left out.
        """
        dates = None if dates is None else np.asarray(dates, "datetime64[D]")
        loans = subsample(replace(self._dataset(X, y, sample_weight, groups), dates=dates))
        self.by_hand_ = manual_bins_by_column(loans.inputs.columns, self.bins)
        part = subsample(loans, _MANY_LOANS // 2) if len(loans) > _MANY_LOANS else loans
        candidates = self._candidates(part, loans.inputs.columns)
        reasons = rejections(candidates, part)
        passed = {name: own for name, own in candidates.items() if name not in reasons}
        fit = Selection(passed, part.outcomes, part.row_weights).best(
            self.max_columns, len(candidates)
        )
        self.dropped_ = self._dropped(candidates, list(fit.coefficients), reasons)
        if part is loans:
            chosen = {name: candidates[name] for name in fit.coefficients}
        else:
            chosen = self._candidates(loans, list(fit.coefficients))
        intercept, heights = fit_heights(chosen, fit, loans.outcomes, loans.row_weights)

        weights = loans.row_weights / loans.row_weights.sum()
        shares = {
            name: np.bincount(chosen[name].positions, weights, len(heights[name]))
            for name in chosen
        }
        for name, own in heights.items():
            own[never_bins(chosen[name].binning, chosen[name].direction)] = own[-1]
            if chosen[name].direction.blank == "neutral":
                own[-1] = np.average(own[:-1], weights=shares[name][:-1] + 1e-12)
        names = sorted(chosen, key=lambda name: -shares[name] @ heights[name] ** 2)
        self.binnings_ = {name: chosen[name].binning for name in names}
        terms = tuple(_term(self.binnings_[name], heights[name], shares[name]) for name in names)
        self.sum_ = LogOddsSum(intercept=intercept, terms=terms).in_whole_points(self._scale())
        return self

    def predict_points(self, X: Any) -> Array:
        """Return each loan's score. More points are safer."""
        return self._scale().points(self.decision_function(X))

    def _scale(self) -> PointsScale:
        return PointsScale(base_points=self.base_points, base_odds=self.base_odds, pdo=self.pdo)

    def _candidates(self, loans: Dataset, columns: list[str]) -> dict[str, Candidate]:
        binner = Binner(loans.outcomes, loans.row_weights, self.min_bin_share)
        return {name: self._candidate(loans, name, binner) for name in columns}

    def _candidate(self, loans: Dataset, name: str, binner: Binner) -> Candidate:
        is_text = name in self.text
        direction = Direction(trend="ascending") if is_text else direction_of(name, self.monotone)
        settings = with_direction(name, self.by_hand_.get(name, BinSettings()), direction)
        if is_text:
            binned = binner.bin_numbers(*_words(loans, name), settings)
        else:
            column = loans.inputs.get_column(name)
            if direction.levels:
                ordered = unnamed(column).cast(pl.Enum(direction.levels), strict=False)
                column = ordered.alias(name)
            codes = (*(self.special_codes or {}).get(name, ()), *direction.never_codes)
            binned = binner.bin_column(column, settings, codes)
        return Candidate.of(binned, direction, binner, required=name in self.by_hand_)

    def _dropped(
        self, candidates: dict[str, Candidate], chosen: list[str], reasons: dict[str, str]
    ) -> pl.DataFrame:
        otherwise = "Adds too little to the card's other columns"
        if len(chosen) >= self.max_columns:
            otherwise = f"Adds less than the {len(chosen)} columns that the card is limited to"
        rows = [
            (name, own.iv, reasons.get(name, otherwise))
            for name, own in candidates.items()
            if name not in chosen
        ]
        table = pl.DataFrame(rows, {"column": str, "iv": float, "reason": str}, orient="row")
        return table.sort("iv", descending=True, maintain_order=True)


def _words(loans: Dataset, name: str) -> tuple[Value, Floats]:
    """Return a text's weighted words, and each loan's sum of the weights learnt without it."""
    for feature in Encoding(text=(name,)).features(replace(loans, inputs=loans.inputs[[name]])):
        return feature.value, feature.training_values(loans)
    return Words(column=name, weights={}), np.zeros(len(loans))


def _term(binning: Binning, heights: Floats, shares: Array) -> Term:
    bins, steps = binning.bins, len(binning.bins.cuts) + 1
    return Term(
        value=bins.value,
        shape="steps",
        knots=bins.cuts,
        heights=tuple(heights[:steps]),
        special_codes=bins.special_codes,
        special_heights=tuple(heights[steps:-1]),
        blank=heights[-1],
        mean=shares @ heights,
    )

"""The scorecard: a short list of binned columns, each bin worth a whole number of points."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.settings.scorecard import MAX_COLUMNS, MIN_BIN_SHARE, BinSettings, Trend
from obligor.features.binning_columns import Binner, Binning, wishes_by_column, with_direction
from obligor.features.inputs import binary_outcome, input_frame
from obligor.features.values import Words
from obligor.models.additive.base import SumClassifier
from obligor.models.additive.form import LogOddsSum, Term
from obligor.models.additive.scorecard_selection import Candidate, Regression, Selection
from obligor.stats.odds import PointsScale
from obligor.stats.splits import stratified_folds

# Past this many loans the columns are chosen on a sample, and only those are fitted on all.
_MANY_LOANS, _SAMPLE_OF_EACH_OUTCOME = 200_000, 50_000
_TEXT_FOLDS = 3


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
        The least share of the loans in a bin. Blanks and special codes always have their own.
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
        The bins and weights of evidence of the card's columns, the weightiest column first.
    coefficients_ : dict of float
        How much each one's evidence counts towards the log-odds of repaying. All are positive.

    Examples
    --------
    >>> loans = pl.DataFrame({"arrears": [0] * 1010 + [1] * 1020})
    >>> card = ScorecardClassifier().fit(loans, [0] * 1000 + [1] * 10 + [0] * 850 + [1] * 170)
    >>> card.predict_points(pl.DataFrame({"arrears": [0, 1]}))
    array([617, 534])
    """

    def __init__(
        self,
        *,
        base_points: float = 600,
        base_odds: float = 50,
        pdo: float = 20,
        max_columns: int = MAX_COLUMNS,
        min_bin_share: float = MIN_BIN_SHARE,
        bins: Mapping[str, BinSettings | dict] | None = None,
        special_codes: Mapping[str, Sequence[float]] | None = None,
        monotone: Mapping[str, Trend] | None = None,
        text: Sequence[str] = (),
    ) -> None:
        self.base_points = base_points
        self.base_odds = base_odds
        self.pdo = pdo
        self.max_columns = max_columns
        self.min_bin_share = min_bin_share
        self.bins = bins
        self.special_codes = special_codes
        self.monotone = monotone
        self.text = text

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Bin the columns, choose among them, and give each bin its points."""
        inputs = input_frame(self, X, fitting=True)
        outcome, weights = binary_outcome(self, inputs, y, sample_weight)
        if not weights.all():
            inputs, outcome, weights = _rows(weights.nonzero()[0], inputs, outcome, weights)
        self.by_hand_ = wishes_by_column(inputs.columns, self.bins)
        if len(outcome) > _MANY_LOANS:
            chosen = self._regress(*_rows(_sample(outcome), inputs, outcome, weights))[1]
            inputs = inputs[list(chosen.coefficients)]
        candidates, fit = self._regress(inputs, outcome, weights)

        shares = {
            name: np.bincount(chosen.positions, weights, len(chosen.binning.woe)) / weights.sum()
            for name, chosen in candidates.items()
        }
        heights = {
            name: -coefficient * candidates[name].binning.woe
            for name, coefficient in fit.coefficients.items()
        }
        names = sorted(heights, key=lambda name: -shares[name] @ heights[name] ** 2)
        self.binnings_ = {name: candidates[name].binning for name in names}
        self.coefficients_ = {name: fit.coefficients[name] for name in names}
        terms = tuple(_term(self.binnings_[name], heights[name], shares[name]) for name in names)
        self.sum_ = LogOddsSum(intercept=fit.intercept, terms=terms).in_whole_points(self._scale())
        return self

    def predict_points(self, X: Any) -> Array:
        """Return each loan's score. More points are safer."""
        return self._scale().points(self.decision_function(X))

    def _scale(self) -> PointsScale:
        return PointsScale(base_points=self.base_points, base_odds=self.base_odds, pdo=self.pdo)

    def _regress(
        self, inputs: pl.DataFrame, outcome: Array, weights: Floats
    ) -> tuple[dict[str, Candidate], Regression]:
        """Return the chosen columns, binned, and the regression on them."""
        binner = Binner(outcome, weights, self.min_bin_share)
        candidates = {column.name: self._candidate(column, binner) for column in inputs}
        fit = Selection(candidates, outcome, binner.weights).best(self.max_columns)
        return {name: candidates[name] for name in fit.coefficients}, fit

    def _candidate(self, column: pl.Series, binner: Binner) -> Candidate:
        name = column.name
        wanted = self.by_hand_.get(name, BinSettings())
        if name in self.text:
            words, values = _held_out_words(column, binner)
            binned = binner.bin_numbers(words, values, with_direction(name, wanted, "ascending"))
        else:
            wanted = with_direction(name, wanted, (self.monotone or {}).get(name))
            binned = binner.bin_column(column, wanted, (self.special_codes or {}).get(name, ()))
        return Candidate(*binned, required=name in self.by_hand_)


def _rows(
    rows: Array, inputs: pl.DataFrame, outcome: Array, weights: Floats
) -> tuple[pl.DataFrame, Array, Floats]:
    return inputs[rows], outcome[rows], weights[rows]


def _sample(outcome: Array) -> Array:
    """Return rows of each outcome. Weights of evidence do not depend on the share of defaults."""
    random = np.random.default_rng(0)
    drawn = [random.permutation(np.flatnonzero(outcome == label)) for label in (0, 1)]
    return np.sort(np.concatenate([rows[:_SAMPLE_OF_EACH_OUTCOME] for rows in drawn]))


def _held_out_words(text: pl.Series, binner: Binner) -> tuple[Words, Floats]:
    """Return the words' weights, and each loan's sum of weights that were learnt without it."""
    from obligor.features.text import fit_words

    outcome, weights = binner.outcome, binner.weights
    values = np.zeros(len(text))
    words = fit_words(text, outcome, weights)
    if words is None:
        return Words(column=text.name, weights={}), values
    for train, test in stratified_folds(outcome, _TEXT_FOLDS):
        if others := fit_words(text[train], outcome[train], weights[train]):
            values[test] = others.values(text[test].to_frame())
    return words, values


def _term(binning: Binning, heights: Floats, shares: Floats) -> Term:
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

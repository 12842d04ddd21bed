"""The search for ratios of two columns that explain what a first model misses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from obligor.base.arrays import Array, Floats
from obligor.base.dataset import Dataset
from obligor.features.values import Number, Ratio
from obligor.models.additive.fitting.encoding import Feature, fill_for, ordinary
from obligor.models.additive.fitting.sampling import (
    sample_rows,
)
from obligor.stats.odds import expit

MAX_RATIOS = 10
MAX_COLUMNS = 100

_MIN_LOANS = 4_000
_BANDS = 10
_MIN_DISTINCT = 20
_LOANS_FOR_CUTS = 500
_SHORT_LIST = 60
# The chi-square that a ratio needs rises with the pairs tried, so that chance passes it in under
# half of all searches. The first model has already fitted two of the bands' degrees of freedom.
_MIN_CHI_SQUARE, _FALSE_POSITIVES, _FREEDOM = 25, 0.5, _BANDS - 2


@dataclass
class _Residuals:
    """Each loan's gradient and Hessian of the log-likelihood under a model."""

    outcome: Array
    weights: Floats
    log_odds: Floats

    def __post_init__(self) -> None:
        fitted = expit(self.log_odds)
        self.gradients = self.weights * (self.outcome - fitted)
        self.hessians = self.weights * fitted * (1 - fitted)
        # Under the model and as observed: the larger is safe where either is too small.
        self.variances = (self.weights * self.hessians + self.gradients**2) / 2

    def chi_square(self, bands: Array) -> float:
        """Return the score statistic for a height in each band: chi-square if there are none."""
        totals = np.bincount(bands, self.gradients)
        return float(np.sum(totals**2 / (np.bincount(bands, self.variances) + 1)))

    def after(self, bands: Array) -> "_Residuals":
        """Return the residuals once each band has a height."""
        heights = np.bincount(bands, self.gradients) / (np.bincount(bands, self.hessians) + 1)
        return _Residuals(self.outcome, self.weights, self.log_odds + heights.clip(-2, 2)[bands])


def find_ratios(
    loans: Dataset, features: Sequence[Feature], log_odds: Floats, max_cells: int, seed: int
) -> list[Feature]:
    """Return the few ratios in whose deciles ``log_odds`` are clearly wrong, the clearest first.

    Every pair of the first suitable ``features`` is tried, on as many loans as ``max_cells``
    allows. Two columns with the same direction are not paired: their ratio would reverse one.
    """
    candidates = _candidates(loans, features)
    numbers = [number for number, _ in candidates]
    if len(numbers) < 2:
        return []
    pairs = math.comb(len(numbers), 2)
    rows, weights = sample_rows(loans, max(max_cells // pairs, _MIN_LOANS), seed)
    residuals = _Residuals(loans.outcomes[rows], weights, log_odds[rows])
    amounts = np.array([number.values(loans.inputs)[rows] for number in numbers])
    threshold = max(chdtri(_FREEDOM, _FALSE_POSITIVES / pairs), _MIN_CHI_SQUARE)
    signs = np.array([sign for _, sign in candidates])
    return [
        _ratio_feature(loans, *candidates[above], *candidates[below])
        for above, below in _best_pairs(amounts, signs, residuals, threshold)
    ]


def _best_pairs(
    amounts: Floats, signs: Array, residuals: _Residuals, threshold: float
) -> list[tuple[int, int]]:
    """Take pairs of rows in turn, each of which must add to those before it."""
    chi_square = {
        (above, below): residuals.chi_square(bands)
        for below in range(1, len(amounts))
        for above, bands in enumerate(_bands(amounts[:below], amounts[below]))
        if signs[above] * signs[below] <= 0
    }
    short_list = {
        (above, below): _bands(amounts[[above]], amounts[below])[0]
        for above, below in sorted(chi_square, key=chi_square.__getitem__, reverse=True)[
            :_SHORT_LIST
        ]
        if chi_square[above, below] > threshold
    }
    pairs: list[tuple[int, int]] = []
    while short_list and len(pairs) < MAX_RATIOS:
        best = max(short_list, key=lambda pair: residuals.chi_square(short_list[pair]))
        bands = short_list.pop(best)
        if residuals.chi_square(bands) <= threshold:
            break
        pairs.append(best)
        residuals = residuals.after(bands)
    return pairs


def _ratio_feature(
    loans: Dataset, above: Number, above_sign: int, below: Number, below_sign: int
) -> Feature:
    """Return a ratio that follows its columns' directions, whatever their values.

    That takes a denominator above zero, and a numerator of zero or more if the denominator has
    a direction.
    """
    sign = above_sign or -below_sign
    if sign:
        values = below.values(loans.inputs)
        positive = values[values > 0]
        below = below.model_copy(update={"floor": float(positive.min()) if len(positive) else 1.0})
    if below_sign:
        above = above.model_copy(update={"floor": 0.0})
    ratio = Ratio(numerator=above, denominator=below)
    return Feature(ratio.model_copy(update={"fill": fill_for(ratio.values(loans.inputs))}), sign)


def _candidates(loans: Dataset, features: Sequence[Feature]) -> list[tuple[Number, int]]:
    """Return the columns that may be in a ratio, with their signs. Better divisors come later."""
    found = []
    for feature in features:
        if feature.blank == "never" or not isinstance(feature.value, Number):
            continue
        number = feature.value.model_copy(update={"blank_codes": feature.special_codes})
        values = number.values(loans.inputs)
        known = values[ordinary(values)]
        if len(np.unique(known[:_MIN_LOANS])) >= _MIN_DISTINCT:
            found.append((np.mean(known > 0), np.median(known), (number, feature.sign)))
        if len(found) == MAX_COLUMNS:
            break
    found.sort(key=lambda candidate: candidate[:2])
    return [candidate for *_, candidate in found]


def _bands(numerators: Array, denominator: Floats) -> Array:
    """Return each loan's decile of each ratio, from 1, or 0 where the ratio is blank.

    Thousands of ratios are binned, so all are cut at once and on a sample.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        ratios = (numerators / np.where(denominator == 0, np.nan, denominator)).astype(np.float32)
    ordered = np.sort(ratios[:, :: 1 + ratios.shape[1] // _LOANS_FOR_CUTS])
    known = np.count_nonzero(~np.isnan(ordered), axis=1)
    cuts = np.take_along_axis(ordered, known[:, None] * np.arange(1, _BANDS) // _BANDS, axis=1)
    bands = (~np.isnan(ratios)).view(np.uint8)
    for cut in cuts.T:
        bands += (ratios > cut[:, None]).view(np.uint8)
    return bands

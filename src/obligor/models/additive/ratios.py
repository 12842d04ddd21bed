"""The search for ratios of two columns that explain what a first model misses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from obligor.base.arrays import Array, Floats
from obligor.features.values import Number, Ratio
from obligor.models.additive.encoding import Feature, fill_for, ordinary
from obligor.models.additive.sample import Sample
from obligor.stats.odds import expit

MOST_RATIOS = 10
MOST_COLUMNS = 100

_LEAST_LOANS = 4_000
_BANDS = 10
_LEAST_DISTINCT = 20
_LOANS_FOR_CUTS = 500
_SHORT_LIST = 60
# The evidence that a ratio needs rises with the pairs tried, so that chance passes it in under
# half of all searches. The first model has already fitted two of the bands' degrees of freedom.
_LEAST_EVIDENCE, _FALSE_ALARMS, _FREEDOM = 25, 0.5, _BANDS - 2


@dataclass
class _Residuals:
    """What a model misses on each loan."""

    outcome: Array
    weights: Floats
    log_odds: Floats

    def __post_init__(self) -> None:
        fitted = expit(self.log_odds)
        self.slopes = self.weights * (self.outcome - fitted)
        self.curvatures = self.weights * fitted * (1 - fitted)
        # Under the model and as observed: the larger is safe where either is too small.
        self.variances = (self.weights * self.curvatures + self.slopes**2) / 2

    def evidence(self, bands: Array) -> float:
        """Return the score statistic for a height in each band: chi-square if there are none."""
        totals = np.bincount(bands, self.slopes)
        return float(np.sum(totals**2 / (np.bincount(bands, self.variances) + 1)))

    def after(self, bands: Array) -> "_Residuals":
        """Return what is still missed once each band has a height."""
        heights = np.bincount(bands, self.slopes) / (np.bincount(bands, self.curvatures) + 1)
        return _Residuals(self.outcome, self.weights, self.log_odds + heights.clip(-2, 2)[bands])


def find_ratios(
    sample: Sample, features: Sequence[Feature], log_odds: Floats, most_cells: int, seed: int
) -> list[Ratio]:
    """Return the few ratios in whose deciles ``log_odds`` are clearly wrong, the clearest first.

    Every pair of the first suitable ``features`` is tried, on as many loans as ``most_cells``
    allows. A monotone column is in no ratio, which could turn its effect around.
    """
    numbers = _candidates(sample, features)
    if len(numbers) < 2:
        return []
    pairs = math.comb(len(numbers), 2)
    searched = sample.thinned(max(most_cells // pairs, _LEAST_LOANS), seed)
    by_row = np.zeros(sample.inputs.height)
    by_row[sample.rows] = log_odds
    residuals = _Residuals(searched.outcome, searched.weights, by_row[searched.rows])
    amounts = np.array([searched.values(number) for number in numbers])
    bar = max(chdtri(_FREEDOM, _FALSE_ALARMS / pairs), _LEAST_EVIDENCE)
    return [
        Ratio(numerator=numbers[above], denominator=numbers[below])
        for above, below in _best_pairs(amounts, residuals, bar)
    ]


def _best_pairs(amounts: Floats, residuals: _Residuals, bar: float) -> list[tuple[int, int]]:
    """Take pairs of rows in turn, each of which must add to those before it."""
    evidence = {
        (above, below): residuals.evidence(bands)
        for below in range(1, len(amounts))
        for above, bands in enumerate(_bands(amounts[:below], amounts[below]))
    }
    short_list = {
        (above, below): _bands(amounts[[above]], amounts[below])[0]
        for above, below in sorted(evidence, key=evidence.__getitem__, reverse=True)[:_SHORT_LIST]
        if evidence[above, below] > bar
    }
    pairs: list[tuple[int, int]] = []
    while short_list and len(pairs) < MOST_RATIOS:
        best = max(short_list, key=lambda pair: residuals.evidence(short_list[pair]))
        bands = short_list.pop(best)
        if residuals.evidence(bands) <= bar:
            break
        pairs.append(best)
        residuals = residuals.after(bands)
    return pairs


def ratio_feature(ratio: Ratio, sample: Sample) -> Feature:
    """Return a ratio as a feature, with the median for a blank if ``sample`` has none."""
    return Feature(ratio.model_copy(update={"fill": fill_for(sample.values(ratio))}))


def _candidates(sample: Sample, features: Sequence[Feature]) -> list[Number]:
    """Return the columns that may be in a ratio. Better divisors come later."""
    found = []
    for feature in features:
        if feature.sign or not isinstance(feature.value, Number):
            continue
        number = feature.value.model_copy(update={"blank_codes": feature.special_codes})
        values = sample.values(number)
        known = values[ordinary(values)]
        if len(np.unique(known[:_LEAST_LOANS])) >= _LEAST_DISTINCT:
            found.append((np.mean(known > 0), np.median(known), number))
        if len(found) == MOST_COLUMNS:
            break
    found.sort(key=lambda candidate: candidate[:2])
    return [number for *_, number in found]


def _bands(numerators: Array, denominator: Floats) -> Array:
    """Return each loan's decile of each ratio, from 1, or 0 where the ratio is blank."""
    with np.errstate(over="ignore", invalid="ignore"):
        ratios = (numerators / np.where(denominator == 0, np.nan, denominator)).astype(np.float32)
    ordered = np.sort(ratios[:, :: 1 + ratios.shape[1] // _LOANS_FOR_CUTS])
    known = np.count_nonzero(~np.isnan(ordered), axis=1)
    cuts = np.take_along_axis(ordered, known[:, None] * np.arange(1, _BANDS) // _BANDS, axis=1)
    bands = (~np.isnan(ratios)).view(np.uint8)
    for cut in cuts.T:
        bands += (ratios > cut[:, None]).view(np.uint8)
    return bands

"""The search for ratios of two columns that explain what a first model misses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from obligor.base.arrays import Array, Floats
from obligor.features.values import Number, Ratio
from obligor.models.additive.encoding import Feature, fill_for, ordinary
from obligor.models.additive.sample import Sample
from obligor.stats.odds import expit

MOST_RATIOS = 8
# The search covers every pair of this many columns, on as many loans as these cells allow.
MOST_COLUMNS = 100
MOST_CELLS = 20_000_000
LEAST_LOANS = 10_000

_BANDS = 10
_LEAST_DISTINCT = 20
_LOANS_FOR_CUTS = 500
_SHORT_LIST = 60
# The chance that a search of pure noise keeps any ratio.
_FALSE_ALARM = 0.01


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


def ratio_name(ratio: Ratio) -> str:
    """Name a ratio by the tape's own columns."""
    return " / ".join(ratio.columns)


def search_sample(sample: Sample, features: Sequence[Feature], seed: int) -> Sample:
    """Return as many of the loans as a search of these features can afford."""
    pairs = min(len(features), MOST_COLUMNS) ** 2 // 2 + 1
    return sample.thinned(max(MOST_CELLS // pairs, LEAST_LOANS), seed)


def find_ratios(sample: Sample, features: Sequence[Feature], log_odds: Floats) -> list[Ratio]:
    """Return the few ratios in whose deciles ``log_odds`` are clearly wrong, the clearest first.

    Each must add to those before it, at a level that allows for the number of pairs tried.
    A monotone column is in no ratio, which could turn its effect around.
    """
    numbers, amounts = _candidates(sample, features)
    if len(numbers) < 2:
        return []
    residuals = _Residuals(sample.outcome, sample.weights, log_odds)
    evidence = {
        (above, below): residuals.evidence(bands)
        for below in range(1, len(numbers))
        for above, bands in enumerate(_bands(amounts[:below], amounts[below]))
    }
    bar = chdtri(_BANDS, _FALSE_ALARM / len(evidence))
    short_list = {
        (above, below): _bands(amounts[[above]], amounts[below])[0]
        for above, below in sorted(evidence, key=evidence.__getitem__, reverse=True)[:_SHORT_LIST]
        if evidence[above, below] > bar
    }
    ratios: list[Ratio] = []
    while short_list and len(ratios) < MOST_RATIOS:
        above, below = max(short_list, key=lambda pair: residuals.evidence(short_list[pair]))
        bands = short_list.pop((above, below))
        if residuals.evidence(bands) <= bar:
            break
        ratios.append(Ratio(numerator=numbers[above], denominator=numbers[below]))
        residuals = residuals.after(bands)
    return ratios


def ratio_feature(ratio: Ratio, sample: Sample) -> Feature:
    """Return a ratio as a feature, with the median for a blank if ``sample`` has none."""
    return Feature(ratio.model_copy(update={"fill": fill_for(sample.values(ratio))}))


def _candidates(sample: Sample, features: Sequence[Feature]) -> tuple[list[Number], Array]:
    """Return the columns that may be in a ratio, with their values. Better divisors come later."""
    found = []
    for feature in features:
        if feature.sign or not isinstance(feature.value, Number):
            continue
        number = feature.value.model_copy(update={"blank_codes": feature.special_codes})
        values = sample.values(number)
        known = values[ordinary(values)]
        if len(np.unique(known[:LEAST_LOANS])) >= _LEAST_DISTINCT:
            found.append((np.mean(known > 0), np.median(known), number, values))
        if len(found) == MOST_COLUMNS:
            break
    found.sort(key=lambda candidate: candidate[:2])
    return [number for *_, number, _ in found], np.array([values for *_, values in found])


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

"""Which of a very wide table's features deserve a term. The trees still see them all."""

from collections.abc import Sequence

import numpy as np

from obligor.models.additive.bases import curve_basis
from obligor.models.additive.encoding import Feature
from obligor.models.additive.sample import Sample

MOST_TERMS = 200

_PIECES = 2
_MOST_LOANS = 50_000


def screened(sample: Sample, features: Sequence[Feature], seed: int) -> list[Feature]:
    """Keep every feature if there is room, and otherwise the clearest of those that beat chance.

    Among n useless features, the largest chi-square is about 2 ln n (Donoho and Johnstone 1994).
    """
    if len(features) <= MOST_TERMS:
        return list(features)
    sample = sample.thinned(_MOST_LOANS, seed)
    evidence = np.array([_evidence(sample, feature) for feature in features])
    best = np.sort(np.argsort(-evidence, kind="stable")[:MOST_TERMS])
    return [features[number] for number in best if evidence[number] > 2 * np.log(len(features))]


def _evidence(sample: Sample, feature: Feature) -> float:
    """Return the largest score statistic of the feature's trend, bend, blank and special codes."""
    values = feature.training_values(sample)
    shapes = curve_basis(feature, values, _PIECES).design(values)
    centred = shapes - (shapes @ sample.weights)[:, None] / sample.weights.sum()
    slopes = sample.weights * (sample.outcome - sample.rate)
    variances = centred**2 @ slopes**2
    return float(np.max((centred @ slopes) ** 2 / np.maximum(variances, 1e-12), initial=0))

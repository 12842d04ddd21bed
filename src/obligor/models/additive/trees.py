"""Growing LightGBM trees on features, while watching loans that are held out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import lightgbm
import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.features.values import Number
from obligor.models.additive.encoding import Feature
from obligor.models.additive.sample import Sample
from obligor.stats.odds import logit

# SQLite fails at 19 nested CASEs.
MOST_DEPTH = 12
# Past this many loans times columns, good loans are sampled to keep memory bounded.
MOST_CELLS = 60_000_000

_QUIET = {"num_threads": 1, "verbosity": -1}
_ALWAYS = _QUIET | {
    "objective": "binary",
    "metric": "None",
    "deterministic": True,
    "force_col_wise": True,
    "histogram_pool_size": 16,
}
_LOANS_FOR_BINS = 50_000


class BinnedLoans:
    """Training loans, and any held out, binned once for every booster that grows on them."""

    def __init__(
        self, features: Sequence[Feature], train: Sample, held: Sample | None, bins: int, seed: int
    ) -> None:
        self.features = [_for_trees(feature) for feature in features]
        self.seed = seed
        params = _QUIET | {
            "max_bin": bins,
            "bin_construct_sample_cnt": _LOANS_FOR_BINS,
            "data_random_seed": seed,
            "feature_pre_filter": False,
        }
        weights = None if np.all(train.weights == 1) else train.weights
        self.train = lightgbm.Dataset(
            self._matrix(train, training=True), train.outcome, weight=weights, params=params
        ).construct()
        self.held = None
        if held is not None:
            matrix = self._matrix(held, training=False)
            self.held = self.train.create_valid(matrix, held.outcome, params=params).construct()

    def booster(self, params: Mapping[str, Any], start: Floats | float) -> lightgbm.Booster:
        """Return a booster with no trees yet, which will add to the log-odds ``start``."""
        # A booster copies the starting log-odds as it is made, so others may then change them.
        self.train.set_init_score(np.full(self.train.num_data(), start))
        signs = [feature.sign for feature in self.features]
        settings = {"max_depth": MOST_DEPTH, "seed": self.seed, **_ALWAYS, **params}
        if any(signs):
            # With path smoothing, LightGBM can accept a split that breaks a constraint.
            settings |= {"monotone_constraints": signs, "path_smooth": 0}
        booster = lightgbm.Booster(settings, self.train)
        return booster if self.held is None else booster.add_valid(self.held, "held")

    def _matrix(self, sample: Sample, *, training: bool) -> Array:
        # LightGBM refuses a matrix with no columns, and grows no tree on a constant one.
        matrix = np.zeros((max(len(self.features), 1), len(sample)), np.float32)
        with np.errstate(over="ignore"):
            for row, feature in zip(matrix, self.features, strict=False):
                row[:] = (
                    feature.training_values(sample) if training else sample.values(feature.value)
                )
        return matrix.T


def grow(booster: lightgbm.Booster, rounds: int) -> None:
    """Boost for ``rounds`` more rounds. One that finds no split adds no tree."""
    # LightGBM keeps its verbosity for each thread, and sets it only as it reads parameters.
    lightgbm.Dataset(np.zeros((1, 1)), params=_QUIET).construct()
    for _ in range(rounds):
        booster.update()


def held_log_odds(booster: lightgbm.Booster) -> Floats:
    """Return what the trees so far add to the log-odds of the held-out loans."""
    found = []

    def keep(probability: Floats, _: lightgbm.Dataset) -> list:
        found.append(logit(probability))
        return []

    # LightGBM keeps these up to date as it grows, but shows them only to a metric.
    booster.eval_valid(keep)
    return found[0]


def _for_trees(feature: Feature) -> Feature:
    """Free a monotone number's special codes from its trend, by giving them the blank's branch."""
    if not (feature.sign and feature.special_codes and isinstance(feature.value, Number)):
        return feature
    blanked = Number(column=feature.value.column, blank_codes=feature.special_codes)
    return replace(feature, value=blanked)

"""Growing LightGBM trees on features, with validation loans for early stopping."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from threading import Lock, local
from typing import Any

import lightgbm
import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.base.dataset import Dataset
from obligor.features.values import Number
from obligor.models.additive.fitting.encoding import Feature
from obligor.models.additive.fitting.tree_text import Tree, made_monotone, trees_of
from obligor.stats.odds import logit

# SQLite fails at 19 nested CASEs.
MAX_DEPTH = 12
# Past this many loans times columns, good loans are sampled to keep memory bounded.
MAX_CELLS = 60_000_000

_QUIET = {"num_threads": 1, "verbosity": -1}
_ALWAYS = _QUIET | {
    "objective": "binary",
    "metric": "None",
    "deterministic": True,
    "force_col_wise": True,
    "histogram_pool_size": 16,
}
_LOANS_FOR_BINS = 50_000
_this_thread = local()


class BinnedLoans:
    """Training loans, and any held out, binned once for every booster that grows on them."""

    def __init__(
        self,
        features: Sequence[Feature],
        train: Dataset,
        held: Dataset | None,
        bins: int,
        seed: int,
    ) -> None:
        self.features = [_for_trees(feature) for feature in features]
        self.seed = seed
        self._lock = Lock()
        params = _QUIET | {
            "max_bin": bins,
            "bin_construct_sample_cnt": _LOANS_FOR_BINS,
            "data_random_seed": seed,
            "feature_pre_filter": False,
        }
        weights = None if np.all(train.row_weights == 1) else train.row_weights
        self.train = lightgbm.Dataset(
            self._matrix(train, training=True), train.outcomes, weight=weights, params=params
        ).construct()
        self.held = None
        if held is not None:
            matrix = self._matrix(held, training=False)
            self.held = self.train.create_valid(matrix, held.outcomes, params=params).construct()

    def booster(self, params: Mapping[str, Any], start: Floats | float) -> lightgbm.Booster:
        """Return a booster with no trees yet, which will add to the log-odds ``start``."""
        signs = [feature.sign for feature in self.features]
        settings = {"max_depth": MAX_DEPTH, "seed": self.seed, **_ALWAYS, **params}
        if any(signs):
            # With path smoothing, LightGBM often breaks a constraint.
            settings |= {
                "monotone_constraints": signs,
                "monotone_constraints_method": "intermediate",
                "path_smooth": 0,
            }
        # A booster copies the starting log-odds as it is made, so others may then change them.
        with self._lock:
            _silence_thread()
            self.train.set_init_score(np.full(self.train.num_data(), start))
            booster = lightgbm.Booster(settings, self.train)
            return booster if self.held is None else booster.add_valid(self.held, "held")

    def trees(self, booster: lightgbm.Booster) -> list[Tree]:
        """Return a booster's trees, each of which keeps every feature's direction."""
        signs = [feature.sign for feature in self.features]
        return [made_monotone(tree, signs) for tree in trees_of(booster)]

    def _matrix(self, loans: Dataset, *, training: bool) -> Array:
        # LightGBM refuses a matrix with no columns, and grows no tree on a constant one.
        matrix = np.zeros((max(len(self.features), 1), len(loans)), np.float32)
        with np.errstate(over="ignore"):
            for row, feature in zip(matrix, self.features, strict=False):
                row[:] = (
                    feature.training_values(loans)
                    if training
                    else feature.value.values(loans.inputs)
                )
        return matrix.T


def grow(booster: lightgbm.Booster, rounds: int) -> None:
    """Boost for ``rounds`` more rounds. One that finds no split adds no tree."""
    if not hasattr(_this_thread, "silenced"):
        _silence_thread()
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


def _silence_thread() -> None:
    """LightGBM keeps its verbosity for each thread, and sets it only as it reads parameters."""
    lightgbm.Dataset(np.zeros((1, 1)), params=_QUIET).construct()
    _this_thread.silenced = True


def _for_trees(feature: Feature) -> Feature:
    """Free a monotone number's special codes from its trend, by giving them the blank's branch."""
    coded = feature.sign and feature.special_codes and feature.blank == "own"
    if not (coded and isinstance(feature.value, Number)):
        return feature
    blanked = Number(column=feature.value.column, blank_codes=feature.special_codes)
    return replace(feature, value=blanked)

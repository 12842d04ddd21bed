"""The blend's members. Each one's log-odds are measured from the training default rate's."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

import numpy as np
from lightgbm import Booster

from obligor.base.arrays import Floats
from obligor.base.dataset import Dataset
from obligor.models.additive.ensemble.components import Components
from obligor.models.additive.ensemble.neighbours import grow_forest
from obligor.models.additive.ensemble.recipe import BoosterSpec, Recipe
from obligor.models.additive.fitting.terms import FittedTerms
from obligor.models.additive.fitting.tree_text import Tree, joined
from obligor.models.additive.fitting.trees import grow, held_log_odds

# Between checkpoints, a booster grows by this share of its rounds so far.
_GROWTH = 0.3


class Checkpoint(NamedTuple):
    """A member's size after some rounds, and its log-odds for the validation loans."""

    rounds: int
    leaves: float
    log_odds: Floats


@dataclass(frozen=True)
class FittedMember:
    """Trees, which add to the terms if there are any."""

    terms: FittedTerms | None = None
    trees: list[Tree] = field(default_factory=list)


class Member(Protocol):
    """One model in the blend."""

    @property
    def name(self) -> str: ...

    def checkpoints(self, fold: Components, held: Dataset) -> Iterator[Checkpoint]:
        """Fit on a fold, yielding each point at which fitting could stop."""

    def fit(self, components: Components, rounds: int) -> FittedMember:
        """Fit as far as the checkpoint that had these ``rounds``."""


def members_of(recipe: Recipe) -> list[Member]:
    """Return the members that a recipe tries."""
    return [
        TermsMember("smooth"),
        *([TermsMember("linear")] if recipe.linear else []),
        *([NeighboursMember(recipe.forest_leaves)] if recipe.forest_leaves else []),
        *map(BoostedMember, recipe.boosters),
    ]


@dataclass(frozen=True)
class TermsMember:
    """One of the two additive fits among the components."""

    name: Literal["smooth", "linear"]

    def checkpoints(self, fold: Components, held: Dataset) -> Iterator[Checkpoint]:
        yield Checkpoint(0, 0, self._terms(fold).log_odds(held) - fold.base_log_odds)

    def fit(self, components: Components, rounds: int) -> FittedMember:
        return FittedMember(self._terms(components))

    def _terms(self, components: Components) -> FittedTerms:
        return components.smooth if self.name == "smooth" else components.linear


@dataclass(frozen=True)
class NeighboursMember:
    """A forest of k-d trees."""

    max_leaves: int
    name: str = "neighbours"

    def checkpoints(self, fold: Components, held: Dataset) -> Iterator[Checkpoint]:
        forest = joined(self.fit(fold, 0).trees, fold.values)
        log_odds = forest[0].predict(held.inputs) if forest else np.zeros(len(held))
        yield Checkpoint(0, self.max_leaves, log_odds)

    def fit(self, components: Components, rounds: int) -> FittedMember:
        train, binned = components.train, components.binned
        assert train is not None
        return FittedMember(trees=grow_forest(train, binned.features, self.max_leaves, binned.seed))


@dataclass(frozen=True)
class BoostedMember:
    """A LightGBM booster."""

    spec: BoosterSpec

    @property
    def name(self) -> str:
        return self.spec.name

    def checkpoints(self, fold: Components, held: Dataset) -> Iterator[Checkpoint]:
        booster, rounds = self._booster(fold), 0
        start = fold.smooth.log_odds(held) - fold.base_log_odds if self.spec.on_smooth else 0.0
        while rounds < self.spec.max_rounds:
            wanted = round(max(_GROWTH * rounds, 1 / self.spec.parameters["learning_rate"]))
            step = min(wanted, self.spec.max_rounds - rounds)
            grow(booster, step)
            rounds += step
            leaves = booster.feature_importance("split").sum() + booster.num_trees()
            yield Checkpoint(rounds, leaves, start + held_log_odds(booster))

    def fit(self, components: Components, rounds: int) -> FittedMember:
        booster = self._booster(components)
        grow(booster, rounds)
        return FittedMember(
            components.smooth if self.spec.on_smooth else None, components.binned.trees(booster)
        )

    def _booster(self, components: Components) -> Booster:
        start = components.smooth_log_odds if self.spec.on_smooth else components.base_log_odds
        return components.binned.booster(self.spec.parameters, start)

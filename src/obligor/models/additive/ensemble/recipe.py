"""What the blend tries, by effort and by the size of the table."""

import math
from dataclasses import dataclass, replace
from typing import Any

from obligor.base.errors import InputError, suggestion
from obligor.base.settings.running import Effort

# A forest within the budget of leaves can single out neighbours among at most this many loans.
SMALL_TABLE = 10_000

# Each tree sees the share of columns below in a table this wide, and fewer in a wider one.
_USUAL_COLUMNS = 50
# The most that a booster's rounds times its rate may come to.
_MAX_ROUNDS_TIMES_RATE = 30
_RATES = {"quick": 0.18, "normal": 0.07, "best": 0.025}
_COMPACT_RATE = 0.12
_FOREST_LEAVES_PER_LOAN = {"quick": 8, "normal": 12, "best": 30}
_BOOSTERS: dict[str, dict[str, Any]] = {
    "deep": {
        "num_leaves": 64,
        "extra_trees": True,
        "feature_fraction": 0.6,
        "min_data_in_leaf": 1,
        "lambda_l2": 0.01,
    },
    "bushy": {
        "num_leaves": 48,
        "feature_fraction": 1.0,
        "feature_fraction_bynode": 0.3,
        "bagging_fraction": 0.6,
        "bagging_freq": 1,
        "min_data_in_leaf": 2,
        "lambda_l2": 0.1,
    },
    "corrector": {"num_leaves": 32, "extra_trees": True, "feature_fraction": 0.6, "lambda_l2": 100},
    "random": {"num_leaves": 32, "extra_trees": True, "feature_fraction": 0.6, "lambda_l2": 30},
    "shrunk": {
        "num_leaves": 32,
        "feature_fraction": 0.7,
        "feature_fraction_bynode": 0.3,
        "min_data_in_leaf": 10,
        "path_smooth": 200,
        "lambda_l2": 10,
    },
    "bagged": {
        "num_leaves": 16,
        "feature_fraction": 0.4,
        "bagging_fraction": 0.5,
        "bagging_freq": 1,
        "min_data_in_leaf": 50,
        "lambda_l2": 10,
    },
    "plain": {"num_leaves": 12, "feature_fraction": 0.4, "lambda_l2": 10},
}
_SHALLOW_BOOSTERS: dict[str, dict[str, Any]] = {
    "shallow": _BOOSTERS["plain"] | {"num_leaves": 10, "max_depth": 5},
    "shallow corrector": _BOOSTERS["corrector"] | {"num_leaves": 16, "max_depth": 6},
    "shallow random": _BOOSTERS["deep"] | {"num_leaves": 16, "max_depth": 6},
}
# The slowest boosters come first, so that the threads finish together.
_ON_SMALL_TABLES = {
    "quick": ("deep", "random"),
    "normal": ("deep", "bushy", "corrector", "random", "plain"),
    "best": tuple(_BOOSTERS),
}
_ON_OTHER_TABLES = {
    "quick": ("corrector", "plain"),
    "normal": ("deep", "corrector", "plain"),
    "best": ("deep", "corrector", "random", "shrunk", "bagged", "plain"),
}
# With these, the SQL of a compact blend of up to about 45 columns fits a BigQuery view.
_COMPACT_LEAVES = {"quick": 2_500, "normal": 4_000, "best": 4_000}


@dataclass(frozen=True)
class BoosterSpec:
    """A booster's settings. One that is ``on_smooth`` starts from the smooth member's log-odds."""

    name: str
    parameters: dict[str, Any]
    max_rounds: int
    on_smooth: bool


@dataclass(frozen=True)
class Recipe:
    """The members, and how much work each fit may do.

    Attributes
    ----------
    leaf_budget : int
        The most leaves in the whole sum, so that it runs as SQL and scores quickly.
    pieces, bins : int
        The most straight pieces in a smooth term, and bins in a column for the boosters.
    search_cells : int
        Pairs of columns times loans that the search for ratios may look at.
    loans_per_default : int
        Good loans beyond this add little, so a large table's are sampled.
    leaf_cost : float
        The further weight, in equal weights, that a member needs to take the whole budget.
    linear : bool
        Whether to try a linear member, which holds up well on later loans.
    forest_leaves : int
        The size of the neighbours member, or 0 to go without.
    """

    leaf_budget: int
    folds: int
    pieces: int
    bins: int
    search_cells: int
    loans_per_default: int
    leaf_cost: float = 3.5
    linear: bool = False
    boosters: tuple[BoosterSpec, ...] = ()
    forest_leaves: int = 0


_EFFORTS = {
    "quick": Recipe(
        25_000, folds=3, pieces=5, bins=63, search_cells=3_000_000, loans_per_default=5
    ),
    "normal": Recipe(
        40_000, folds=5, pieces=10, bins=63, search_cells=20_000_000, loans_per_default=10
    ),
    "best": Recipe(
        120_000, folds=5, pieces=12, bins=127, search_cells=100_000_000, loans_per_default=100
    ),
}


def recipe_for(effort: Effort, loans: int, columns: int, *, compact: bool = False) -> Recipe:
    """Return the recipe for a table of this shape."""
    if effort not in _EFFORTS:
        raise InputError(f"There is no effort {effort!r}. {suggestion(effort, _EFFORTS)}")
    recipe, small = _EFFORTS[effort], loans <= SMALL_TABLE
    rate = _RATES[effort] * _rate_factor(loans)
    names = (_ON_SMALL_TABLES if small else _ON_OTHER_TABLES)[effort]
    if compact:
        names = ("shallow random" if small else "shallow corrector", "shallow")
        recipe, small = replace(recipe, leaf_budget=_COMPACT_LEAVES[effort], leaf_cost=0), False
        # So few rounds must take longer steps.
        rate = max(rate, _COMPACT_RATE * _rate_factor(loans))
    half = recipe.leaf_budget // 2
    return replace(
        recipe,
        linear=effort != "quick",
        boosters=tuple(_booster(name, rate, columns, half) for name in names),
        forest_leaves=min(half, _FOREST_LEAVES_PER_LOAN[effort] * loans) if small else 0,
    )


def _rate_factor(loans: int) -> float:
    """Lower the learning rate on small tables, where rounds are quick and noisy."""
    return 0.5 if loans < 2_000 else 1.0 if loans < 60_000 else 1.5


def _booster(name: str, rate: float, columns: int, max_leaves: int) -> BoosterSpec:
    parameters = (_BOOSTERS | _SHALLOW_BOOSTERS)[name]
    share = parameters["feature_fraction"] * math.sqrt(_USUAL_COLUMNS / columns)
    changes = {"learning_rate": rate, "feature_fraction": min(max(share, 0.1), 0.7)}
    rounds = min(round(_MAX_ROUNDS_TIMES_RATE / rate), max_leaves // parameters["num_leaves"])
    return BoosterSpec(name, parameters | changes, rounds, on_smooth=name.endswith("corrector"))

"""What the blend tries, by effort and by the size of the table."""

from dataclasses import dataclass
from typing import Any

from obligor.base.errors import InputError, suggestion
from obligor.base.settings.running import Effort

# The most leaves in a whole blend, so that it runs as SQL and scores quickly.
LEAF_BUDGET = {"quick": 15_000, "normal": 40_000, "best": 120_000}
# Trees within that budget can single out neighbours only in a table of up to this many loans.
SMALL_TABLE = 10_000
# From this many loans, each round is dear and its gradients are steady, so steps are longer.
LARGE_TABLE = 60_000

_RATES = {"quick": 0.18, "normal": 0.06, "best": 0.025}
_BOOSTERS: dict[str, dict[str, Any]] = {
    "deep": {
        "num_leaves": 64,
        "extra_trees": True,
        "feature_fraction": 0.6,
        "min_data_in_leaf": 1,
        "lambda_l2": 0.01,
    },
    "corrector": {"num_leaves": 32, "extra_trees": True, "feature_fraction": 0.6, "lambda_l2": 100},
    "random": {"num_leaves": 32, "extra_trees": True, "feature_fraction": 0.6, "lambda_l2": 30},
    "shrunk": {
        "num_leaves": 32,
        "feature_fraction_bynode": 0.2,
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
# The dearest boosters come first, so that the threads finish together.
_ON_SMALL_TABLES = {
    "quick": ("random",),
    "normal": ("deep", "corrector", "random", "plain"),
    "best": tuple(_BOOSTERS),
}
_ON_OTHER_TABLES = {
    "quick": ("plain",),
    "normal": ("deep", "corrector", "plain"),
    "best": tuple(_BOOSTERS),
}


@dataclass(frozen=True)
class Member:
    """A booster. One that is ``on_smooth`` starts from the smooth member and corrects it."""

    name: str
    parameters: dict[str, Any]
    most_rounds: int
    on_smooth: bool

    def most_leaves(self, rounds: int) -> int:
        """Return the most leaves that ``rounds`` can grow."""
        return rounds * self.parameters["num_leaves"]


@dataclass(frozen=True)
class Recipe:
    """The members, and how much work each fit may do.

    Attributes
    ----------
    forest_leaves : int
        The size of the neighbours member, or 0 to go without.
    pieces, bins : int
        The most straight pieces in a smooth term, and bins in a column for the boosters.
    search_cells : int
        Pairs of columns times loans that the search for ratios may look at.
    loans_per_default : int
        Good loans beyond this add little, so a large table's are sampled.
    """

    boosters: tuple[Member, ...]
    leaf_budget: int
    forest_leaves: int
    folds: int
    pieces: int
    bins: int
    search_cells: int
    loans_per_default: int


def recipe_for(effort: Effort, loans: int) -> Recipe:
    """Return the recipe for a table of so many loans."""
    if effort not in LEAF_BUDGET:
        raise InputError(f"There is no effort {effort!r}. {suggestion(effort, LEAF_BUDGET)}")
    small, budget = loans <= SMALL_TABLE, LEAF_BUDGET[effort]
    rate = _RATES[effort] * (1.5 if loans >= LARGE_TABLE else 1)
    names = (_ON_SMALL_TABLES if small else _ON_OTHER_TABLES)[effort]
    boosters = tuple(_member(name, rate, budget // 2) for name in names)
    forest = budget // 2 if small else 0
    if effort == "quick":
        return Recipe(boosters, budget, forest, 3, 5, 63, 3_000_000, 4)
    if effort == "normal":
        return Recipe(boosters, budget, forest, 5, 10, 63, 20_000_000, 10)
    return Recipe(boosters, budget, forest, 5, 12, 127, 100_000_000, 100)


def _member(name: str, rate: float, most_leaves: int) -> Member:
    parameters = _BOOSTERS[name] | {"learning_rate": rate}
    rounds = min(round(30 / rate), most_leaves // parameters["num_leaves"])
    return Member(name, parameters, rounds, on_smooth=name == "corrector")

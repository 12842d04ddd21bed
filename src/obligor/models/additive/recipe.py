"""Which boosters the blend tries, by effort and by the size of the table."""

from dataclasses import dataclass
from typing import Any

from obligor.base.settings.running import Effort

# The most leaves in a whole blend, so that it runs as SQL and scores quickly.
LEAF_BUDGET: dict[Effort, int] = {"quick": 15_000, "normal": 40_000, "best": 100_000}


@dataclass(frozen=True)
class Member:
    """A booster. One that is ``on_smooth`` starts from the smooth member and corrects it."""

    name: str
    parameters: dict[str, Any]
    most_rounds: int
    on_smooth: bool = False


def members_for(effort: Effort, loans: int) -> list[Member]:
    """Return the boosters to try on so many loans."""
    rate = {"quick": 0.15, "normal": 0.06, "best": 0.03}[effort]
    common = {"learning_rate": rate, "feature_fraction": 0.4, "lambda_l2": 10}
    corrector = Member("corrector", common | {"num_leaves": 8}, 300, on_smooth=True)
    plain = Member("plain", common | {"num_leaves": 12}, 400)
    deep = common | {"num_leaves": 96, "extra_trees": True, "min_data_in_leaf": 3, "lambda_l2": 1}
    return [Member("deep", deep, 300), corrector, plain]

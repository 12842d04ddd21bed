"""Settings for the expected credit loss of open loans."""

import math
from typing import Annotated, Literal

from pydantic import field_validator

from obligor.base.settings.monitoring import LaterTapeSettings
from obligor.base.settings.option import PAIRS, option

PROVISION = "Provision"

Standard = Literal["ifrs9", "cecl"]


class ProvisionSettings(LaterTapeSettings):
    """What ``provision`` takes. The outcome's columns and values default to the model's own."""

    standard: Standard = option(
        "ifrs9", "Staged and discounted, or every loan's lifetime loss.", group=PROVISION
    )
    balance: str | None = option(
        None, "The principal that each loan owes today.", group=PROVISION, metavar="COL"
    )
    days_past_due: str | None = option(
        None, "How far behind each loan is today.", group=PROVISION, metavar="COL"
    )
    stage: str | None = option(
        None, "Your own stage, 1 to 3, which overrides the rules.", group=PROVISION, metavar="COL"
    )
    stage_ratio: float = option(
        2.0,
        "The rise in remaining risk since origination that means stage 2.",
        group=PROVISION,
        metavar="TIMES",
        gt=1,
    )
    scenario: Annotated[dict[str, float], PAIRS] = option(
        {},
        "A future path of the series given to 'train --economy', and its probability.",
        group=PROVISION,
        metavar="FILE=WEIGHT",
    )
    id: str | None = option(
        None, "The column to copy as the id, if not the model's.", group=PROVISION, metavar="COL"
    )

    @field_validator("scenario", mode="before")
    @classmethod
    def _paths_as_text(cls, given: object) -> object:
        return {str(key): each for key, each in given.items()} if isinstance(given, dict) else given

    @field_validator("scenario")
    @classmethod
    def _check_weights(cls, weights: dict[str, float]) -> dict[str, float]:
        total = sum(weights.values())
        whole = any(math.isclose(total, each, rel_tol=0.011) for each in (1, 100))
        if weights and not (whole and min(weights.values()) >= 0):
            raise ValueError("give each file once, with weights of 0 or more that add up to 1")
        return {name: weight / total for name, weight in weights.items()}

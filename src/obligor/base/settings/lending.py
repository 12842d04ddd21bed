"""Settings for turning a probability into a lending decision."""

from typing import Annotated, Self

from pydantic import field_validator, model_validator

from obligor.base.settings.option import PAIRS, Names, Options, TapeSource, option
from obligor.base.settings.tape import MAX_MONTHS

LENDING, PROFIT = "Lending decision", "Losses and profit"


class ProfitSettings(Options):
    """A loan's cash flows, and what to assume where the tape does not give them."""

    received: str | None = option(
        None, "All cash received, recoveries included.", group=PROFIT, metavar="COL"
    )
    loss: str | None = option(
        None,
        "A default's loss, net of recoveries: money, or a share of exposure.",
        group=PROFIT,
        metavar="COL",
    )
    economy: TapeSource = option(
        None, "Dated economic series, for 'obligor provision'.", group=PROFIT, metavar="FILE"
    )
    lgd: float = option(
        0.9,
        "Share of the balance lost in a default; measured if the tape can show it.",
        group=PROFIT,
        metavar="SHARE",
        ge=0,
        le=1,
    )
    balance_at_default: float = option(
        0.7,
        "Share of the amount still owed at default; measured if the tape can show it.",
        group=PROFIT,
        metavar="SHARE",
        gt=0,
        le=1,
    )
    prepayment: float = option(
        0.15,
        "Share of a good loan's interest lost to early repayment, if there is no curve of it.",
        group=PROFIT,
        metavar="SHARE",
        ge=0,
        le=1,
    )
    funding_cost: float = option(
        0.0, "Yearly cost of the money lent.", group=PROFIT, metavar="RATE", ge=0, lt=1
    )
    assumed_rate: float | None = option(
        None, "Yearly interest where the tape has none.", group=PROFIT, metavar="RATE", ge=0, le=5
    )
    assumed_term: int | None = option(
        None, "Term where the tape has none.", group=PROFIT, metavar="MONTHS", ge=1, le=MAX_MONTHS
    )


class LendingSettings(ProfitSettings):
    """Grades, cut-off, profit and reasons."""

    anchor_rate: float | None = option(
        None, "Calibrate to this long-run default rate.", group=LENDING, metavar="RATE", gt=0, lt=1
    )
    segment: Names = option((), "Split every metric by a column.", group=LENDING, metavar="COL")
    cutoff: float | None = option(
        None,
        "Approve below this probability; the most profitable if not given.",
        group=LENDING,
        metavar="PROBABILITY",
        gt=0,
        le=1,
    )
    target_approval: float | None = option(
        None, "Set the cut-off to approve this share.", group=LENDING, metavar="SHARE", gt=0, le=1
    )
    target_default_rate: float | None = option(
        None,
        "Set the cut-off so that approved loans default at this rate.",
        group=LENDING,
        metavar="RATE",
        gt=0,
        lt=1,
    )
    grade_count: int = option(7, "Most grades to fit.", group=LENDING, metavar="N", ge=2, le=26)
    grades: Annotated[dict[str, float], PAIRS] = option(
        {},
        "Your own master scale: each grade's upper probability, 1 for the last.",
        group=LENDING,
        metavar="NAME=PROBABILITY",
    )
    wording: Annotated[dict[str, str], PAIRS] = option(
        {},
        "A column's words in a reason. Columns with the same words merge.",
        group=LENDING,
        metavar="COL=TEXT",
    )

    @property
    def sets_cutoff(self) -> bool:
        """Whether the user says where the cut-off lies, so that profit need not."""
        return bool(self.cutoff or self.target_approval or self.target_default_rate)

    @field_validator("grades")
    @classmethod
    def _check_scale(cls, grades: dict[str, float]) -> dict[str, float]:
        bounds = sorted(grades.values())
        if bounds and (bounds[0] <= 0 or bounds[-1] != 1 or len(set(bounds)) < len(bounds)):
            raise ValueError("give each grade its own upper probability above 0, and the last 1")
        return grades

    @model_validator(mode="after")
    def _check_one_cutoff(self) -> Self:
        rules = (self.cutoff, self.target_approval, self.target_default_rate)
        if sum(rule is not None for rule in rules) > 1:
            raise ValueError(
                "Give only one of --cutoff, --target-approval and --target-default-rate"
            )
        return self

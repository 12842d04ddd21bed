"""Settings for checking a model on newer loans, and for testing anyone's scores."""

import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from obligor.base.settings.option import COMMAS, PAIRS, Names, TapeSource, option
from obligor.base.settings.related import RelatedSettings
from obligor.base.settings.tape import OutcomeSettings, ReadingSettings

MONITORING, SCORES = "Monitoring", "Scores"

Alarm = Literal["drift", "score-drift", "recent-drift", "calibration", "auc", "any"]
Direction = Literal["riskier", "safer"]
ScoreKind = Literal["probability", "points", "grade"]


def _as_in_training(name: str) -> Any:
    return OutcomeSettings.model_fields[name]


class LaterTapeSettings(RelatedSettings, ReadingSettings):
    """How to read a tape's outcomes for a saved model. They default to the model's own."""

    target: str | None = _as_in_training("target")
    bad: Names = _as_in_training("bad")
    good: Names = _as_in_training("good")
    date: str | None = _as_in_training("date")
    default_date: str | None = _as_in_training("default_date")
    end_date: str | None = _as_in_training("end_date")
    as_of: datetime.date | None = _as_in_training("as_of")
    where: Names = _as_in_training("where")


class MonitorSettings(LaterTapeSettings):
    """What ``monitor`` takes."""

    weight: str | None = _as_in_training("weight")
    fail_on: Annotated[tuple[Alarm, ...], COMMAS] = option(
        (),
        "Exit with status 1 on: drift, score-drift, recent-drift, calibration, auc or any.",
        group=MONITORING,
        metavar="ALARM",
    )


class ValidateSettings(OutcomeSettings):
    """What ``validate`` takes."""

    scores: Names = option(
        (), "A column of probabilities, points or grades.", group=SCORES, metavar="COL"
    )
    higher_is: Annotated[tuple[Direction, ...], COMMAS] = option(
        (),
        "What a higher score means: once for all scores, or once for each.",
        group=SCORES,
        metavar="riskier|safer",
    )
    score_kind: Annotated[dict[str, ScoreKind], PAIRS] = option(
        {},
        "A score's kind: probability, points or grade. Numbers from 0 to 1 count as probabilities.",
        group=SCORES,
        metavar="COL=KIND",
    )
    grade_order: Annotated[tuple[str, ...], COMMAS] = option(
        (), "Grades from the lowest to the highest.", group=SCORES, metavar="A,B,C"
    )
    reference: TapeSource = option(
        None, "An earlier tape, against which to measure drift.", group=SCORES, metavar="TAPE"
    )
    segment: Names = option((), "Split every metric by a column.", group=SCORES, metavar="COL")
    protected: Names = option(
        (), "A protected trait that its name does not give away.", group=SCORES, metavar="COL"
    )
    target_approval: float = option(
        0.8,
        "The share that the fairness screen approves.",
        group=SCORES,
        metavar="SHARE",
        gt=0,
        lt=1,
    )

    @model_validator(mode="after")
    def _check_scores(self) -> Self:
        if not self.scores:
            raise ValueError("Name the column to test with --scores")
        if len(self.higher_is) not in (1, len(self.scores)):
            raise ValueError(
                "Say which way the scores run with --higher-is riskier or --higher-is safer, "
                "once for all of them or once for each. It is never guessed"
            )
        return self

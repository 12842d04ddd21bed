"""Settings for scoring loans with a saved model."""

from typing import Annotated

from pydantic import Field

from obligor.base.settings.option import COMMAS, Options, option
from obligor.base.settings.related import RelatedSettings
from obligor.base.settings.running import MachineSettings
from obligor.base.settings.tape import MAX_MONTHS, ReadingSettings

SCORES, SERVICE = "Scores", "Service"

Months = Annotated[tuple[Annotated[int, Field(ge=1, le=MAX_MONTHS)], ...], COMMAS]


class ScoreSettings(MachineSettings, RelatedSettings, ReadingSettings):
    """What each loan's row holds."""

    reasons: bool = option(False, "Give up to four reasons for each loan's risk.", group=SCORES)
    summaries: bool = option(
        False, "Add the inputs that were worked out, as SQL and ONNX take them.", group=SCORES
    )
    months: Months = option(
        (), "Add the probability of default within N months.", group=SCORES, metavar="N"
    )
    cutoff: float | None = option(
        None,
        "Approve below this probability, in place of the saved cut-off.",
        group=SCORES,
        metavar="PROBABILITY",
        gt=0,
        le=1,
    )
    id: str | None = option(
        None, "The column to copy as the id, if not the model's own.", group=SCORES, metavar="COL"
    )


class ServiceSettings(Options):
    """Where the scoring service listens."""

    host: str = option(
        "127.0.0.1",
        "Any but loopback needs a token in OBLIGOR_TOKEN.",
        group=SERVICE,
        metavar="HOST",
    )
    port: int = option(8000, "The port.", group=SERVICE, metavar="N", ge=0, le=65535)

"""Settings for scoring loans with a saved model."""

from obligor.base.settings.option import Options, option
from obligor.base.settings.running import MachineSettings
from obligor.base.settings.tape import ReadingSettings

SCORES, SERVICE = "Scores", "Service"


class ScoreSettings(MachineSettings, ReadingSettings):
    """What each loan's row holds."""

    reasons: bool = option(False, "Give up to four reasons for each loan's risk.", group=SCORES)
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

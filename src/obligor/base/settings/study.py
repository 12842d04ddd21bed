"""Settings for running a published study."""

from typing import Literal

from obligor.base.settings.audit import AuditSettings
from obligor.base.settings.option import option
from obligor.base.settings.running import RunningSettings

STUDY = "Study"

MIN_LOANS = 200


class StudySettings(RunningSettings, AuditSettings):
    """Which protocol to run, and on how many loans."""

    protocol: Literal["published", "sound", "both"] = option(
        "both", "Which protocol to run; both also measures each flaw.", group=STUDY
    )
    sample: int | None = option(
        None,
        "Study at most this many loans: 200,000 if not given, and fewer at quick effort.",
        group=STUDY,
        metavar="N",
        ge=MIN_LOANS,
    )

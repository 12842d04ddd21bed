"""Settings for turning a probability into a lending decision."""

from obligor.base.settings.option import Names, Options, option

LENDING = "Lending decision"


class LendingSettings(Options):
    """Grades, cut-off, profit and reasons."""

    anchor_rate: float | None = option(
        None, "Calibrate to this long-run default rate.", group=LENDING, metavar="RATE", gt=0, lt=1
    )
    segment: Names = option((), "Split every metric by a column.", group=LENDING, metavar="COL")

"""Settings for the audit."""

from obligor.base.settings.option import Names, TapeSource, option
from obligor.base.settings.related import JoinSettings
from obligor.base.settings.tape import OutcomeSettings

COLUMNS = "Columns"


class AuditSettings(OutcomeSettings):
    """Which columns a model may use."""

    keep: Names = option(
        (),
        "Use a column that the audit would leave out. Takes patterns: 'PMT*'.",
        group=COLUMNS,
        metavar="COL",
    )
    drop: Names = option((), "Leave a column out. Takes patterns.", group=COLUMNS, metavar="COL")
    protected: Names = option(
        (), "A protected trait that its name does not give away.", group=COLUMNS, metavar="COL"
    )
    earlier: TapeSource = option(
        None,
        "An older extract of the same loans, to see what changed.",
        group=COLUMNS,
        metavar="FILE",
    )
    special_codes: dict[str, tuple[float, ...]] = option(
        {}, "For each column, numbers that are codes and not amounts.", group=None
    )


class RelatedAuditSettings(JoinSettings, AuditSettings):
    """Which columns of a tape and of its related tables a model may use."""

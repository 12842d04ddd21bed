"""What a model saves of its related tables: how each joins, is cut in time and is summarised."""

from collections.abc import Collection
from typing import Literal, Self

from pydantic import Field, model_validator

from obligor.base.record import Record
from obligor.reading.rules import TapeRules

Statistic = Literal["count", "only", "last", "mean", "min", "max", "sum", "trend"]
# A trend is the mean of this many latest rows, less the mean of all.
RECENT_ROWS = 3


class Measure(Record):
    """A value of each row, as it stood at the decision.

    Attributes
    ----------
    kind
        ``row`` is 1. ``value`` is ``column``, where ``other`` is ``level`` if that is given.
        ``level`` is 1 where ``column`` is ``level``, and ``open`` where it has no date yet.
        ``age`` is the days from ``column`` to the decision, and ``gap`` those from ``other`` to
        ``column``. ``days_late`` is a gap that runs on while an overdue event has not happened,
        and ``late`` is 1 where that is positive. ``ratio`` is ``column`` over ``other``.
    """

    kind: Literal["row", "value", "level", "open", "age", "gap", "days_late", "late", "ratio"]
    column: str | None = None
    other: str | None = None
    level: str | None = None

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.column, self.other) if name is not None]


class Summary(Record):
    """One model input: a statistic of a measure over a loan's known rows.

    Attributes
    ----------
    label, definition
        The words of a reason, and a sentence from which the summary can be rebuilt.
    rows, days
        If given, only so many latest rows count, or only those of so many latest days.
    against
        A column of the tape, which is divided by the statistic.
    sign
        1 if risk is expected to rise with it, -1 if to fall, and 0 if the data must tell.
    joined
        It is a column of a table with one row per key, and is used like one of the tape's.
    """

    name: str
    label: str
    definition: str
    measure: Measure
    statistic: Statistic
    rows: int | None = None
    days: int | None = None
    against: str | None = None
    sign: Literal[-1, 0, 1] = 0
    unit: str = ""
    joined: bool = False


class Timing(Record):
    """When the cells of a table became known.

    Attributes
    ----------
    date
        The column that dates each row.
    offsets
        For dates that count from the decision, the days that one unit lies after it.
    events, scheduled
        Dates that are known once they have passed, and dates that are known with their row.
    monthly
        Dates that name a month, and so have passed only when it has ended.
    closing, on_closing
        The events that end a row, and the columns that are known only after one of them.
    current
        Columns that are taken as they stand, unless their row has a later event.
    """

    date: str | None = None
    offsets: dict[str, float] = Field(default_factory=dict)
    events: tuple[str, ...] = ()
    scheduled: tuple[str, ...] = ()
    monthly: tuple[str, ...] = ()
    closing: tuple[str, ...] = ()
    on_closing: tuple[str, ...] = ()
    current: tuple[str, ...] = ()

    @property
    def dates(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.date, *self.events, *self.scheduled))))

    @property
    def needs_decision_date(self) -> bool:
        return bool(self.dates) and not self.offsets


class RelatedTable(Record):
    """One related table.

    Attributes
    ----------
    header
        All its columns in training, by which it is known under another file name.
    key, on
        The joining column in the table, and on the tape.
    own
        The loan's id in the table and on the tape. A row in which they agree is no history.
    matched_share
        The share of the training loans that had a known row.
    """

    name: str
    header: tuple[str, ...]
    rules: TapeRules
    key: str
    on: str
    own: tuple[str, str] | None = None
    timing: Timing = Timing()
    summaries: tuple[Summary, ...] = ()
    matched_share: float = 0

    @model_validator(mode="after")
    def _columns_have_rules(self) -> Self:
        if absent := [name for name in self.columns if name not in self.rules.columns]:
            raise ValueError(f"the related table {self.name!r} has no rule for {absent[0]!r}")
        return self

    @property
    def columns(self) -> list[str]:
        """The table's columns that the summaries depend on."""
        timing = self.timing
        measured = [name for summary in self.summaries for name in summary.measure.columns]
        names = [self.key, self.own and self.own[0], timing.date, *measured]
        if not set(measured).isdisjoint(timing.on_closing):
            names += timing.closing
        if not set(measured).isdisjoint(timing.current):
            names += timing.events
        return list(dict.fromkeys(filter(None, names)))

    def tape_columns(self, date: str | None) -> list[str]:
        """Return the tape's columns that the summaries depend on."""
        names = [self.on, self.own and self.own[1], *(each.against for each in self.summaries)]
        return list(filter(None, [*names, date if self.timing.needs_decision_date else None]))

    def is_cut(self, summary: Summary) -> bool:
        """Tell whether dates prove that a summary was known at the decision."""
        current = () if self.timing.offsets else self.timing.current
        return self.timing.date is not None and set(summary.measure.columns).isdisjoint(current)

    def select(self, names: Collection[str]) -> "RelatedTable":
        """Keep the summaries with these names, and the rules that they need."""
        kept = tuple(summary for summary in self.summaries if summary.name in names)
        table = self.model_copy(update={"summaries": kept})
        return table.model_copy(update={"rules": self.rules.select(table.columns)})


class Related(Record):
    """A tape's related tables, and the ``rules`` of the tape's columns that joining them needs."""

    tables: tuple[RelatedTable, ...] = ()
    rules: TapeRules = TapeRules(columns={})

    @property
    def summaries(self) -> dict[str, Summary]:
        return {summary.name: summary for table in self.tables for summary in table.summaries}

    def select(self, names: Collection[str]) -> "Related":
        """Keep what it takes to work out the summaries with these names."""
        tables = tuple(table for each in self.tables if (table := each.select(names)).summaries)
        needed = [name for table in tables for name in table.tape_columns(self.rules.date)]
        return Related(tables=tables, rules=self.rules.select(needed)) if tables else Related()

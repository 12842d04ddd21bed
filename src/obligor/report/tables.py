"""How a table is laid out, so that it fits a printed page and can be read on a phone."""

from dataclasses import dataclass

import polars as pl

from obligor.base.exhibits import Status, Table
from obligor.report.formats import column_format, heading, printed

MAX_ROWS = 400
# Widths in characters: A4 at the printed size of type, and a phone.
PAGE_WIDTH, PHONE_WIDTH = 104, 48
_MAX_UNBROKEN, _PROSE_FROM, _PHRASE_WIDTH, _PROSE_WIDTH, _PADDING = 20, 40, 12, 22, 2
_MAX_KEYS = 3

_RESULT_COLUMNS = ("result", "status", "screen", "verdict")
_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("pass", "stable", "holds"), "pass"),
    **dict.fromkeys(("watch", "below", "warning"), "watch"),
    **dict.fromkeys(("fail", "alert", "unit change", "unreadable", "clearly below"), "fail"),
    **dict.fromkeys(("not tested", "too few", "within noise"), "not run"),
}


@dataclass(frozen=True)
class Column:
    """A column as text. ``kind`` is number, label, phrase, prose or result."""

    heading: str
    cells: list[str]
    kind: str

    @property
    def width(self) -> int:
        """The fewest characters across in which it reads well."""
        wrapped = {"phrase": _PHRASE_WIDTH, "prose": _PROSE_WIDTH}.get(self.kind)
        pieces = " ".join(self.cells).split() if wrapped else self.cells
        longest = max(map(len, [*pieces, *self.heading.split(), ""]))
        return max(min(longest, _PROSE_FROM), wrapped or 0) + _PADDING * (
            1 + (self.kind == "result")
        )

    def status(self, row: int) -> Status | None:
        """Return how a cell is to be marked, if it is the result of a check."""
        return _STATUSES.get(self.cells[row]) if self.kind == "result" else None


@dataclass(frozen=True)
class Block:
    """Columns that fit across a page."""

    columns: list[Column]

    @property
    def on_phone(self) -> str:
        """Whether it fits a phone, scrolls sideways, or stacks each row's cells."""
        if sum(column.width for column in self.columns) <= PHONE_WIDTH:
            return "fits"
        has_text = any(column.kind in ("phrase", "prose") for column in self.columns[1:])
        return "stacks" if has_text or len(self.columns[0].cells) == 1 else "scrolls"


def blocks(table: Table) -> list[Block]:
    """Put the results first, and split a wide table into blocks that repeat each row's keys."""
    frame = table.frame.head(MAX_ROWS)
    columns = [_column(values, table.formats.get(values.name)) for values in frame.get_columns()]
    count = _key_count(frame, columns)
    keys, others = columns[:count], sorted(columns[count:], key=lambda each: each.kind != "result")
    room = PAGE_WIDTH - sum(key.width for key in keys)
    groups: list[list[Column]] = [[]]
    for column in others:
        if groups[-1] and sum(each.width for each in groups[-1]) + column.width > room:
            groups.append([])
        groups[-1].append(column)
    return [Block([*keys, *group]) for group in groups]


def _key_count(frame: pl.DataFrame, columns: list[Column]) -> int:
    """Count the leading columns of labels that it takes to tell the rows apart."""
    count = 1
    while (
        count < min(_MAX_KEYS, frame.width)
        and columns[count].kind in ("label", "phrase")
        and len(set(zip(*(each.cells for each in columns[:count]), strict=True))) < frame.height
    ):
        count += 1
    return count


def _column(values: pl.Series, spec: str | None) -> Column:
    spec = column_format(values, spec)
    cells = [printed(value, spec) for value in values.to_list()]
    longest = max(map(len, cells), default=0)
    if values.dtype.is_numeric():
        kind = "number"
    elif values.name in _RESULT_COLUMNS and longest <= _PROSE_FROM:
        kind = "result"
    else:
        kind = (
            "label" if longest <= _MAX_UNBROKEN else "phrase" if longest <= _PROSE_FROM else "prose"
        )
    return Column(heading(values.name), cells, kind)

"""How a table is laid out, so that it fits a printed page and can be read on a phone."""

import math
import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import polars as pl

from obligor.base.exhibits import Status, Table
from obligor.report.formats import column_format, heading, printed

MAX_ROWS = 400
# Widths are in digits: those that fit across A4 at the printed size of type, and across a phone.
PAGE_WIDTH, PHONE_WIDTH = 100, 44
_PADDING, _GAP, _SIGN = 1.2, 1.6, 3.5
# Longer texts wrap: as a phrase, and then as prose.
_MAX_LABEL, _MAX_PHRASE = 20, 40
_WRAPPED_WIDTHS = {"phrase": 12, "prose": 20}
_MAX_KEYS = 3
# A line may break before an interval, but not within it.
_INTERVAL = re.compile(r"\((\S+) to (\S+)\)$")

_RESULT_COLUMNS = ("result", "status", "screen", "verdict", "answer")
# How each result begins.
_STATUSES: dict[Status, tuple[str, ...]] = {
    "pass": ("pass", "stable", "holds", "yes"),
    "watch": ("watch", "warning", "below", "no clear lead"),
    "fail": (
        *("fail", "alert", "unit change", "unreadable", "clearly below"),
        *("reversed", "overstated", "understated"),
    ),
    "not run": ("not tested", "not run", "too few", "within noise", "level not", "not testable"),
}


@dataclass(frozen=True)
class Column:
    """A column as text. ``kind`` is number, label, phrase or prose."""

    heading: str
    cells: list[str]
    kind: str
    is_result: bool

    @cached_property
    def width(self) -> float:
        """The least width at which it reads well."""
        unbroken = set(self.cells)
        if self.kind == "phrase":
            unbroken = {word for cell in unbroken for word in cell.split(" ")}
        cells = 0 if self.kind == "prose" else max(map(_width, unbroken), default=0)
        cells = max(cells, _WRAPPED_WIDTHS.get(self.kind, 0))
        bold = 1.05 * max(map(_width, self.heading.split()), default=0)
        return max(cells + _SIGN * self.is_result, min(bold, _MAX_LABEL)) + _PADDING

    def status(self, row: int) -> Status | None:
        """Return how a cell is to be marked, if it is the result of a check."""
        found = (
            status for status, starts in _STATUSES.items() if self.cells[row].startswith(starts)
        )
        return next(found, None) if self.is_result else None


def _width(text: str) -> float:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    broad = sum(character.isupper() or character in "mw%" for character in text)
    narrow = sum(character in ".,-() il\N{NO-BREAK SPACE}" for character in text)
    return len(text) + 0.7 * wide + 0.4 * broad - 0.45 * narrow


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
    columns = {each.name: _column(each, table) for each in frame}
    names, count = frame.columns, _key_count(list(columns.values()))
    order = sorted(
        names[count:], key=lambda name: (name not in _RESULT_COLUMNS, name not in table.first)
    )
    keys = [columns[name] for name in names[:count]]
    others = [columns[name] for name in order if any(columns[name].cells)]
    # Text that follows a number is set further off, since the two are aligned towards each other.
    gaps = sum(left.kind == "number" != right.kind for left, right in pairwise([*keys, *others]))
    room = max(PAGE_WIDTH - sum(key.width for key in keys) - _GAP * gaps, 1)
    total = sum(column.width for column in others)
    # Blocks of about equal width, so that no column is left on its own.
    even = total / max(math.ceil(total / room), 1)
    groups: list[list[Column]] = [[]]
    for column in others:
        used = sum(each.width for each in groups[-1])
        if groups[-1] and (used + column.width > room or used >= even):
            groups.append([])
        groups[-1].append(column)
    return [Block([*keys, *group]) for group in groups]


def _key_count(columns: list[Column]) -> int:
    """Count the leading columns of labels that it takes to tell the rows apart."""
    count = 1
    while (
        count < min(_MAX_KEYS, len(columns))
        and columns[count].kind in ("label", "phrase")
        and not columns[count].is_result
        and (columns[count - 1].kind == "number" or _repeats(columns[:count]))
    ):
        count += 1
    return count


def _repeats(columns: list[Column]) -> bool:
    rows = list(zip(*(column.cells for column in columns), strict=True))
    return len(set(rows)) < len(rows)


def _column(values: pl.Series, table: Table) -> Column:
    spec = column_format(values, table.formats.get(values.name))
    cells = [printed(value, spec) for value in values.to_list()]
    cells = [
        _INTERVAL.sub("(\\1\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}\\2)", cell) for cell in cells
    ]
    longest = max(map(len, cells), default=0)
    kind = "label" if longest <= _MAX_LABEL else "phrase" if longest <= _MAX_PHRASE else "prose"
    if values.dtype.is_numeric():
        kind = "number"
    title = table.headings.get(values.name) or heading(values.name)
    return Column(title, cells, kind, values.name in _RESULT_COLUMNS)

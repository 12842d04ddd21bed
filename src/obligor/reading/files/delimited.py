"""Reading CSV and other delimited text, a block at a time."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import polars as pl

from obligor.base.errors import InputError
from obligor.reading.files.blocks import Block
from obligor.reading.files.layout import HEAD_ROWS, Layout, Row, filled, find_layout
from obligor.reading.files.limits import long_cell
from obligor.reading.files.records import Records, read_records, split_rows
from obligor.reading.files.stray import is_stray

# In order of precedence: a file with semicolons may well have a comma on every line.
_SEPARATORS = "\t;|,"
_DECLARED = re.compile(r'"?sep=([\t -~])"?[,;\t]*\n', re.IGNORECASE)


def read_delimited(file: str, texts: Iterator[str], numeric: Collection[str]) -> Iterator[Block]:
    """Yield the blocks of a file, given in pieces of text that each end a line.

    Cells are text. As a short cut, the columns that the caller has put in ``numeric`` by then
    come as floats from each block in which they hold nothing else.
    """
    head = next(texts, "")
    declared = _DECLARED.match(head)
    lines = io.StringIO(head[declared.end() :] if declared else head).readlines()
    separator = declared[1] if declared and declared[1] != '"' else _find_separator(lines)
    rows = _head_rows(file, lines, separator)
    layout = find_layout(file, rows)
    table = _Table(file, separator, layout, _width(layout, rows[len(layout.heading) :]))
    skipped = sum(1 + "".join(row).count("\n") for row in layout.heading)
    body = chain(["".join(lines[skipped:])], texts)
    batches = read_records(file, body, separator, 1 + bool(declared) + skipped)
    # One thread unpacks and cuts the next piece of text while Polars splits this one.
    with ThreadPoolExecutor(1) as pool:
        ahead = pool.submit(next, batches, None)
        while (records := ahead.result()) is not None:
            ahead = pool.submit(next, batches, None)
            yield table.block(records, numeric)


def _head_rows(file: str, lines: list[str], separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    try:
        rows.extend(islice(split_rows(lines, separator), HEAD_ROWS))
    except csv.Error:
        raise long_cell(f"{file}, line {len(rows) + 1}") from None
    return rows


def _find_separator(lines: list[str]) -> str:
    def agreement(separator: str) -> tuple[float, int]:
        """Return the share of rows that have the commonest width above one, and that width."""
        widths: list[int] = []
        with suppress(csv.Error):
            widths.extend(
                len(row) for row in islice(split_rows(lines, separator), HEAD_ROWS) if row
            )
        common = Counter(width for width in widths if width > 1).most_common(1)
        return (common[0][1] / len(widths), common[0][0]) if common else (0, 1)

    found = {separator: agreement(separator) for separator in _SEPARATORS}
    best = max(found, key=lambda separator: found[separator][0])
    share, width = agreement(" ")
    if found[best][0] < 0.5 and (share == 1 or (share > 0.8 and width > 2)):
        return " "
    return best if found[best][0] else ","


def _width(layout: Layout, body: Sequence[Row]) -> int:
    """Return how many fields a loan has. Header and loans may differ in empty ones at the end."""
    named = len(layout.header)
    widths = Counter(len(row) for row in body if len(filled(row)) > 1).most_common(1)
    if not widths:
        return named or max(map(len, body))
    usual, count = widths[0]
    rows = [row for row in (layout.header, *body) if len(row) in (usual, named)]
    spare_is_empty = not any(filled(row[min(usual, named) :]) for row in rows)
    # One loan with a field too many, and a blank last field, looks the same as a spare field.
    agreed = count > 1 or usual < named
    return usual if not named or (agreed and spare_is_empty) else named


@dataclass(frozen=True)
class _Table:
    file: str
    separator: str
    layout: Layout
    width: int

    def block(self, records: Records, numeric: Collection[str]) -> Block:
        # Polars would pad a short row with blanks, so each row's fields were counted.
        regular = records.fields == self.width
        pieces, stray, start = [], [], 0
        for position in np.flatnonzero(~regular).tolist():
            span, line = records.span(position), int(records.lines[position])
            pieces.append(records.data[start : span.start])
            start = span.stop
            if self._holds_something(records.data[span].decode(), line):
                stray.append(line)
        cells = self._cells(b"".join([*pieces, records.data[start:]]), numeric)
        heading = self.layout.heading
        return Block(self.file, cells, records.lines[regular], self.separator, heading, stray)

    def _holds_something(self, record: str, line: int) -> bool:
        """Tell a stray line from an empty one, and refuse a loan with too few or many fields."""
        if not record.strip(f'{self.separator}" \t\n\x1a'):
            return False
        try:
            row = next(split_rows(io.StringIO(record), self.separator))
        except csv.Error:
            raise long_cell(f"{self.file}, line {line}") from None
        if not filled(row) or is_stray(row, self.width, self.layout.heading):
            return bool(filled(row))
        cause = (
            "its fields are shifted. Put quotes round any value that holds the separator"
            if len(row) > self.width
            else "its fields are shifted or the file is cut in mid-row. Complete or remove the row"
        )
        raise InputError(
            f"{self.file}, line {line} has {len(row)} fields where {self.width} are expected, "
            f"so {cause}."
        )

    def _cells(self, data: bytes, numeric: Collection[str]) -> pl.DataFrame:
        names = self.layout.names(self.width)
        types = [pl.Float64 if name in numeric else pl.String for name in names]
        try:
            cells = pl.read_csv(
                data,
                has_header=False,
                separator=self.separator,
                schema={
                    str(position): dtype
                    for position, dtype in enumerate([pl.String] * self.layout.margin + types)
                },
                null_values="" if b'"' in data else None,
                raise_if_empty=False,
            )
        except pl.exceptions.ComputeError:
            if not numeric:
                raise
            return self._cells(data, ())
        if self.layout.margin:
            cells = cells[:, self.layout.margin :]
        cells.columns = names
        return cells

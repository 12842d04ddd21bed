"""Reading CSV and other delimited text, a block at a time."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from statistics import multimode

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.base.errors import InputError
from obligor.reading.files.blocks import Block, Needed, with_blanks
from obligor.reading.files.layout import HEAD_ROWS, Layout, Row, filled, find_layout, is_value
from obligor.reading.files.limits import MAX_CELL_BYTES, long_cell_error
from obligor.reading.files.records import Records, read_records, split_rows
from obligor.reading.files.stray import LABEL_COLUMNS, has_only_loans, is_stray

# In order of precedence: a file with semicolons may well have a comma on every line.
_SEPARATORS = "\t;|,"
_SEP_LINE = re.compile(r'"?sep=([\t -~])"?[,;\t]*\n', re.IGNORECASE)


def read_delimited(
    file: str, texts: Iterator[str], numeric: Collection[str], needed: Needed | None
) -> Iterator[Block]:
    """Yield the blocks of a file, given in pieces of text that each end a line.

    Cells are text. For speed, the columns that are in ``numeric`` when a block is read come as
    floats, unless the block holds other text in them. Those that are not ``needed`` may come blank.
    """
    head = next(texts, "")
    declared = _SEP_LINE.match(head)
    lines = io.StringIO(head[declared.end() :] if declared else head).readlines()
    separator = declared[1] if declared and declared[1] != '"' else _find_separator(lines)
    rows = _head_rows(file, lines, separator)
    layout = find_layout(file, rows)
    table = _Table(file, separator, layout, _width(layout, rows[len(layout.heading) :]))
    skipped = sum(1 + "".join(row).count("\n") for row in layout.heading)
    body = chain(["".join(lines[skipped:])], texts)
    batches = read_records(file, body, separator, 1 + bool(declared) + skipped)
    # A thread decompresses and scans the next chunk while Polars parses this one.
    with ThreadPoolExecutor(1) as pool:
        ahead = pool.submit(next, batches, None)
        while (records := ahead.result()) is not None:
            ahead = pool.submit(next, batches, None)
            block = table.block(records, numeric, needed)
            # After a shifted row, the rest of the file is read only to count the others.
            if not table.shifted:
                yield block
    table.check_shifted()


def _head_rows(file: str, lines: list[str], separator: str) -> list[Row]:
    rows: list[Row] = []
    try:
        rows.extend(islice(split_rows(lines, separator), HEAD_ROWS))
    except csv.Error:
        raise long_cell_error(f"{file}, line {len(rows) + 1}") from None
    return _unwrapped_head(rows, separator)


def _unwrapped(row: Row, separator: str) -> Row:
    """Split a row that a spreadsheet took for one cell, and so saved whole in quotes."""
    if separator == " " or not row or separator not in row[0] or any(row[1:]):
        return row
    inner = next(split_rows([row[0].replace("\n", " ")], separator))
    is_prose = row[0].count(separator) == row[0].count(f"{separator} ")
    return row if is_prose and not any(map(is_value, inner)) else inner


def _unwrapped_head(rows: list[Row], separator: str) -> list[Row]:
    """Unwrap the rows that then have the table's width, and leave titles as they are."""
    inner = [_unwrapped(row, separator) for row in rows]
    # Two fields are too few to tell a wrapped row from a number such as "1,200".
    usual = multimode(len(row) for row in inner if len(row) > 2)
    return [split if len(split) in usual else row for row, split in zip(rows, inner, strict=True)]


def _find_separator(lines: list[str]) -> str:
    def agreement(separator: str) -> tuple[float, int]:
        """Return the share of rows that have the commonest width above one, and that width."""
        rows: list[Row] = []
        with suppress(csv.Error):
            rows.extend(islice(split_rows(lines, separator), HEAD_ROWS))
        widths = [len(row) for row in _unwrapped_head(rows, separator) if row]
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
    # The line and the count of fields of each loan that has too few or too many.
    shifted: list[tuple[int, int]] = field(default_factory=list)

    def block(self, records: Records, numeric: Collection[str], needed: Needed | None) -> Block:
        # Polars would pad a short row with blanks, so each row's fields were counted.
        is_loan = records.fields == self.width
        pieces, stray, start = [], [], 0
        for position in np.union1d(np.flatnonzero(~is_loan), self._padded(records)).tolist():
            span, line = records.span(position), int(records.lines[position])
            row = self._row(records.data[span].decode(), line)
            pieces.append(records.data[start : span.start])
            start = span.stop
            is_loan[position] = len(row) == self.width
            if is_loan[position]:
                quoted = ('"' + cell.replace('"', '""') + '"' for cell in row)
                pieces.append(f"{self.separator.join(quoted)}\n".encode())
            elif filled(row) and is_stray(row, self.width, self.layout.heading):
                stray.append(line)
            elif filled(row):
                self.shifted.append((line, len(row)))
        data, names = b"".join([*pieces, records.data[start:]]), self.layout.names(self.width)

        def parsed(kept: Collection[str]) -> Block:
            cells, heading = self._cells(data, numeric, kept), self.layout.heading
            return Block(self.file, cells, records.lines[is_loan], self.separator, heading, stray)

        # It takes every column to find a cell that is too long, or to judge a suspect row.
        if needed is None or np.diff(records.ends, prepend=0).max() > MAX_CELL_BYTES:
            return parsed(names)
        narrow = parsed({*names[:LABEL_COLUMNS], *needed(names)})
        return narrow if has_only_loans(narrow) else parsed(names)

    def check_shifted(self) -> None:
        """Refuse the loans seen so far that have too few or too many fields."""
        if not self.shifted:
            return
        line, fields = self.shifted[0]
        cause = (
            "its fields are shifted. Put quotes round any value that holds the separator"
            if fields > self.width
            else "its fields are shifted or the file is cut in mid-row. Complete or remove the row"
        )
        raise InputError(
            f"{self.file}, line {line} has {fields} fields where {self.width} are expected, "
            f"so {cause}. Rows with a wrong number of fields: {len(self.shifted):,} in all."
        )

    def _padded(self, records: Records) -> Array:
        """Return the records that are one quoted cell and then empty ones: wrapped, perhaps."""
        ending = re.escape(f'"{self.separator * (self.width - 1)}\n'.encode())
        ends = [found.end() for found in re.finditer(ending, records.data)]
        return np.searchsorted(records.ends, ends)

    def _row(self, record: str, line: int) -> Row:
        if not record.strip(f'{self.separator}" \t\n\x1a'):
            return []
        try:
            row = next(split_rows(io.StringIO(record), self.separator))
        except csv.Error:
            raise long_cell_error(f"{self.file}, line {line}") from None
        inner = _unwrapped(row, self.separator)
        # A wrapped row that is a few fields off is a shifted loan, and must not pass for a note.
        return inner if abs(len(inner) - self.width) <= self.width // 4 else row

    def _cells(self, data: bytes, numeric: Collection[str], kept: Collection[str]) -> pl.DataFrame:
        names, margin = self.layout.names(self.width), self.layout.margin
        places = {margin + place: name for place, name in enumerate(names) if name in kept}
        types = [pl.Float64 if name in numeric else pl.String for name in names]
        try:
            cells = pl.read_csv(
                data,
                has_header=False,
                separator=self.separator,
                schema={
                    str(position): dtype
                    for position, dtype in enumerate([pl.String] * margin + types)
                },
                columns=list(places),
                null_values="" if b'"' in data else None,
                raise_if_empty=False,
            )
        except pl.exceptions.ComputeError:
            if not numeric:
                raise
            return self._cells(data, (), kept)
        return with_blanks(dict(zip(places.values(), cells, strict=True)), names, cells.height)

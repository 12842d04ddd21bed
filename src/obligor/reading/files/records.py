"""Cutting delimited text into whole records, and counting their fields."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from obligor.base.arrays import Array
from obligor.base.errors import InputError
from obligor.reading.files.limits import MAX_ROW_BYTES, long_cell_error

_QUOTE, _NEWLINE = ord('"'), ord("\n")
_REQUOTED_CHARACTERS = 4_000_000


@dataclass(frozen=True)
class Records:
    """Whole, regularly quoted records: where each ends, its first line and its count of fields."""

    data: bytes
    ends: Array
    lines: Array
    fields: Array
    next_line: int

    def span(self, position: int) -> slice:
        return slice(self.ends[position - 1] if position else 0, self.ends[position])


def split_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Split lines into cells as a spreadsheet would, forgiving loose quotation marks."""
    if separator == " ":
        lines = (line.strip(" \n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def read_records(file: str, texts: Iterator[str], separator: str, line: int) -> Iterator[Records]:
    """Yield the records in pieces of text that each end a line. The first is at ``line``."""
    if separator == " ":
        texts = _requoted(file, texts, separator, line)
    pending = b""
    while (text := next(texts, None)) is not None:
        data = pending + text.encode()
        records = _records(data, separator, line)
        if records is None:
            texts = _requoted(file, chain([data.decode()], texts), separator, line)
            pending = b""
            continue
        pending, line = data[len(records.data) :], records.next_line
        if len(pending) > MAX_ROW_BYTES:
            raise long_cell_error(f"{file}, line {line}")
        if records.data:
            yield records
    if pending:
        raise _unclosed_quote_error(file, line)


def _records(data: bytes, separator: str, line: int) -> Records | None:
    """Locate the whole records in ``data``, or return None if its quoting is irregular."""
    codes = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(codes == _QUOTE) if b'"' in data else np.empty(0, np.int64)
    neighbours = np.r_[codes[quotes[::2] - 1], codes[quotes[1::2] + 1]]
    if not np.isin(neighbours, [ord(separator), _NEWLINE, _QUOTE]).all():
        return None
    breaks = np.flatnonzero(codes == _NEWLINE)
    closing = np.flatnonzero(np.searchsorted(quotes, breaks) % 2 == 0)
    ends = breaks[closing] + 1
    before = _count_before(codes == ord(separator), np.r_[ends, quotes])
    at_ends, at_quotes = before[: len(ends)], before[len(ends) :]
    quoted = np.r_[0, np.cumsum(at_quotes[1::2] - at_quotes[:-1:2])]
    separators = at_ends - quoted[np.searchsorted(quotes, ends) // 2]
    lines = line + np.r_[0, closing + 1]
    whole = data[: ends[-1]] if len(ends) else b""
    return Records(whole, ends, lines[:-1], np.diff(separators, prepend=0) + 1, int(lines[-1]))


def _count_before(marks: Array, positions: Array) -> Array:
    """Return ``marks[:position].sum()`` for each position, counting 64 marks at a time."""
    bits = np.packbits(marks, bitorder="little")
    words = np.pad(bits, (0, 8 - len(bits) % 8)).view("<u8")
    totals = np.r_[0, np.cumsum(np.bitwise_count(words), dtype=np.int64)]
    word, bit = np.divmod(positions, 64)
    below = (np.uint64(1) << bit.astype(np.uint64)) - np.uint64(1)
    return totals[word] + np.bitwise_count(words[word] & below)


def _requoted(file: str, texts: Iterator[str], separator: str, line: int) -> Iterator[str]:
    """Write the text again with regular quoting, line for line."""
    ended = False

    def lines() -> Iterator[str]:
        nonlocal ended
        for text in texts:
            yield from io.StringIO(text)
        ended = True

    output = io.StringIO()
    writer = csv.writer(output, delimiter=separator, lineterminator="\n")
    try:
        for row in split_rows(lines(), separator):
            if ended:
                raise _unclosed_quote_error(file, line)
            writer.writerow(row)
            line += 1 + "".join(row).count("\n")
            if output.tell() > _REQUOTED_CHARACTERS:
                yield output.getvalue()
                output.seek(0)
                output.truncate()
    except csv.Error:
        raise long_cell_error(f"{file}, line {line}") from None
    yield output.getvalue()


def _unclosed_quote_error(file: str, line: int) -> InputError:
    return InputError(
        f"{file}, line {line} opens a quotation that is never closed, so the file may be cut "
        "in mid-row. Close the quotation, or export the file again."
    )

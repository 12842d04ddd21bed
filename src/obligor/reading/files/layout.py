"""Where a table starts on a page of cells, and what its columns are called."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from obligor.base.errors import InputError
from obligor.reading.columns import tidy_names
from obligor.reading.files.limits import check_width
from obligor.reading.values.dates import readings
from obligor.reading.values.levels import BLANKS
from obligor.reading.values.numbers import parse_quantity
from obligor.reading.values.units import CURRENCY, PERIODS

Row = Sequence[str]

HEAD_ROWS = 100
_SAMPLE_ROWS = 8
_UNIT = re.compile(rf"(?i)[(\[]?(-|%|{CURRENCY}|{'|'.join(PERIODS)})[)\]]?")


@dataclass(frozen=True)
class Layout:
    """``heading`` is every row above the first loan. ``margin`` counts empty columns at left."""

    heading: Sequence[Row]
    header: Row
    margin: int

    def names(self, width: int) -> list[str]:
        """Name the columns after the margin, for rows of ``width`` cells."""
        return tidy_names([*self.header, *[""] * width][self.margin : width])


def filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def is_value(cell: str) -> bool:
    """Tell whether a cell is a number or a date, and so is unlikely to be a name."""
    return parse_quantity(cell) is not None or bool(readings(cell))


def find_layout(file: str, rows: Sequence[Row]) -> Layout:
    """Find the header among a file's first rows: under any titles, doubled, or absent."""
    check_width(file, max(map(len, rows), default=0))
    counts = [0 if _is_comment(row) else len(filled(row)) for row in rows]
    if not any(counts):
        raise InputError(f"{file} is empty. Give a file that holds a header and loans.")
    top = _first_table_row(rows, counts)
    below = [number for number in range(top + 1, len(rows)) if filled(rows[number])]
    body = [rows[number] for number in below[: _SAMPLE_ROWS + 1]]
    full = [rows[number] for number in [top, *below] if 2 * counts[number] >= counts[top]]
    margin = min(map(_leading_blanks, full))
    if _is_data_row(rows[top], body):
        return Layout(rows[:top], [], margin)
    if body and _is_second_header(body[0], body[1:]):
        return Layout(rows[: below[0] + 1], _merged(*_ranked_headers(rows[top], body[0])), margin)
    # A name in a cell that is merged over two rows sits in the upper one.
    above = rows[top - 1] if top and counts[top - 1] > 1 else []
    return Layout(rows[: top + 1], _merged(rows[top], above), margin)


def _first_table_row(rows: Sequence[Row], counts: list[int]) -> int:
    usual = sorted(count for count in counts if count)
    wide = max(usual[len(usual) * 3 // 4], min(usual[-1], 2))
    top = next(number for number, count in enumerate(counts) if 2 * count > wide)
    # In a narrow table, a title such as "Report date, 2024-01-31" is wide enough to pass.
    for number in range(top + 1, min(top + _SAMPLE_ROWS, len(rows))):
        if counts[number] > max(counts[top:number]) and not any(map(is_value, rows[number])):
            return number if any(map(is_value, rows[top])) else top
    return top


def _is_comment(row: Row) -> bool:
    return bool(row) and row[0].startswith("# ") and 2 * len(filled(row)) <= max(len(row), 2)


def _leading_blanks(row: Row) -> int:
    return next(position for position, cell in enumerate(row) if cell.strip())


def _cells_above_numbers(row: Row, body: Sequence[Row]) -> list[str]:
    """Return the filled cells of ``row`` that stand above columns of numbers or dates."""
    found = []
    for cell, *column in zip_longest(row, *body, fillvalue=""):
        cells = [below for below in column if below.strip().lower() not in BLANKS]
        if cell.strip().lower() not in BLANKS and 2 * sum(map(is_value, cells)) > len(cells):
            found.append(cell)
    return found


def _is_data_row(row: Row, body: Sequence[Row]) -> bool:
    if len(row) > 2 and filled(row) == [str(number) for number in range(len(filled(row)))]:
        return False  # pandas' names for columns that have none
    cells = _cells_above_numbers(row, body) if body else [cell for cell in row if is_value(cell)]
    return bool(cells) and all(map(is_value, cells)) and (bool(body) or 2 * len(cells) > len(row))


def _is_second_header(row: Row, body: Sequence[Row]) -> bool:
    if body and len(filled(row)) > 1 and all(map(_UNIT.fullmatch, filled(row))):
        return True
    # A loan with "unknown" in each of its numbers repeats one word; a header does not.
    return len(set(_cells_above_numbers(row, body))) > 1 and not any(map(is_value, row))


def _ranked_headers(upper: Row, lower: Row) -> tuple[Row, Row]:
    """Put the row of names before one of group headings, units, descriptions or X1, X2."""

    def name_quality(row: Row) -> tuple[int, int]:
        names = {cell for cell in filled(row) if any(map(str.isalnum, cell))}
        stems = {re.sub(r"^(\w{1,8}?)\d+$", r"\1", name) for name in names}
        numbered = len(stems) <= 2 < len(names)
        return 0 if numbered else len(names), -sum(cell.count(" ") for cell in row)

    return (upper, lower) if name_quality(upper) > name_quality(lower) else (lower, upper)


def _merged(names: Row, spare: Row) -> list[str]:
    return [
        name if name.strip() else other
        for name, other in zip(names, [*spare, *[""] * len(names)], strict=False)
    ]

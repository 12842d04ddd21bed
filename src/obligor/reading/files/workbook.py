"""Reading one sheet of a workbook."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from obligor.base.errors import InputError, suggestion
from obligor.base.progress import notice
from obligor.reading.columns import match_names
from obligor.reading.files.blocks import Block
from obligor.reading.files.frames import plain_types
from obligor.reading.files.layout import HEAD_ROWS, find_layout
from obligor.reading.files.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, check_unpacked

_ERROR_CELL = re.compile(rb'<c r="(\w+)"[^>]* t="e"')
_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d+)"')


def read_workbook(file: str, content: bytes, sheet: str | None) -> Iterator[Block]:
    """Yield the named sheet, or the largest visible one, as a single block."""
    import fastexcel

    _check_size(file, content)
    try:
        book = fastexcel.read_excel(content)
        name = _choose_sheet(file, book, sheet)
        head = _load(book, name, skip_rows=0, n_rows=HEAD_ROWS, dtypes="string")
        layout = find_layout(file, [[cell or "" for cell in row] for row in head.iter_rows()])
        first = len(layout.heading)
        cells = _with_all_digits(_load(book, name, skip_rows=first), book, name, first)
        cells = cells[:, layout.margin :]
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{file} is not a readable workbook ({reason}). Save it again.") from None
    _report_errors(file, content, book.sheet_names.index(name))
    if cells.width:
        cells.columns = layout.names(layout.margin + cells.width)
        lines = first + 1 + np.arange(cells.height)
        yield Block(file, plain_types(cells), lines, heading=layout.heading)


def _load(book: Any, name: str, **options: Any) -> pl.DataFrame:
    return book.load_sheet(name, header_row=None, schema_sample_rows=None, **options).to_polars()


def _with_all_digits(cells: pl.DataFrame, book: Any, sheet: str, first: int) -> pl.DataFrame:
    """Restore the decimals past the ninth, which fastexcel drops in a column that has words."""
    cut = {
        column.name: column.str.contains(r"^-?\d+\.\d{8,9}$").fill_null(False)
        for column in cells.select(pl.selectors.string())
    }
    if not any(rows.any() for rows in cut.values()):
        return cells
    numbers = _load(book, sheet, skip_rows=first, dtypes="float")
    return cells.with_columns(
        numbers[name].cast(pl.String).zip_with(rows, cells[name]) for name, rows in cut.items()
    )


def _choose_sheet(file: str, book: Any, sheet: str | None) -> str:
    names: list[str] = book.sheet_names
    if sheet is not None:
        if found := match_names([sheet], names):
            return found[sheet]
        raise InputError(f"{file} has no sheet {sheet!r} (--sheet). {suggestion(sheet, names)}")
    if len(names) == 1:
        return names[0]
    sizes = {}
    for name in names:
        page = book.load_sheet(name, header_row=None, dtypes="string")
        sizes[name] = page.total_height * page.width * (page.visible == "visible")
    largest = max(sizes, key=sizes.__getitem__)
    if sum(map(bool, sizes.values())) > 1:
        notice(f"{file}: read only its largest sheet, {largest!r}. --sheet names another.")
    return largest


def _report_errors(file: str, content: bytes, sheet: int) -> None:
    """Name the cells that hold an error such as #DIV/0!, which fastexcel blanks in silence."""
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(io.BytesIO(content)) as archive:
        page = archive.read(f"xl/worksheets/sheet{sheet + 1}.xml")
        if first := b' t="e"' in page and _ERROR_CELL.search(page):
            count = page.count(b' t="e"')
            notice(
                f"{file}: cell {first[1].decode()} holds an error. Left blank: {count:,} in all."
            )


def _check_size(file: str, content: bytes) -> None:
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        check_unpacked(file, unpacked, len(content), MAX_WORKBOOK_BYTES)
        for name in archive.namelist():
            with archive.open(name) as member:
                extent = _EXTENT.search(member.read(4096))
            if extent and _column_number(extent[1]) * int(extent[2]) > MAX_SHEET_CELLS:
                raise InputError(
                    f"{file} has a sheet that spans more than the limit of {MAX_SHEET_CELLS:,} "
                    "cells. Clear the cells outside the table, or save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((code - ord("A") + 1) * 26**place for place, code in enumerate(reversed(letters)))

"""Any source of loans, as blocks without stray lines and with points for decimal marks."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import polars as pl

from obligor.base.errors import InputError
from obligor.base.progress import notice
from obligor.base.settings.tape import DecimalMark, ReadingSettings
from obligor.reading.files.blocks import Block
from obligor.reading.files.decimals import DecimalMarks
from obligor.reading.files.formats import read_file, tape_files
from obligor.reading.files.frames import frame_blocks, from_pandas, is_pandas
from obligor.reading.files.limits import MOST_CELL_BYTES, long_cell
from obligor.reading.files.stray import stray_note, without_stray_rows


class PandasFrame(Protocol):
    """A pandas frame, told by its attributes since pandas need not be installed."""

    @property
    def iloc(self) -> Any: ...


_Path: TypeAlias = str | os.PathLike[str]
# A file, a folder, several of them, or a frame.
Source: TypeAlias = _Path | Sequence[_Path] | pl.DataFrame | pl.LazyFrame | PandasFrame

FRAME = "the table"


def source_name(source: Source) -> str:
    """Return a short name for a report's title."""
    paths = _paths(source)
    if not paths:
        return FRAME
    first = Path(paths[0]).absolute().name
    return first if len(paths) == 1 else f"{first} and {len(paths) - 1} more"


def source_files(source: Source) -> list[Path]:
    """List the files that a source is read from. A frame has none."""
    return [file for given in _paths(source) for file in tape_files(Path(given).expanduser())]


def _paths(source: Any) -> Sequence[_Path]:
    items = source if isinstance(source, list | tuple) else [source]
    return items if all(isinstance(item, str | os.PathLike) for item in items) else []


def read_blocks(
    source: Source,
    settings: ReadingSettings,
    may_hold_numbers: Callable[[Sequence[str]], Collection[str]],
    *,
    trained_decimal: DecimalMark | None = None,
    quantities: Collection[str] = (),
    keep_frame_rows: bool = False,
) -> Iterator[Block]:
    """Yield the rows of ``source`` in order.

    ``may_hold_numbers`` picks, from a file's columns, those in which to rewrite decimal commas.
    The caller may add columns to ``quantities`` as it goes, once their spelling no longer
    matters. ``keep_frame_rows`` takes each row of a typed table for a loan, even an empty
    one. The rows that are left out are reported once the source has been read.
    """
    loans = empty_rows = 0
    stray: list[str] = []
    numeric: set[str] = set()
    for blocks in _blocks_by_file(source, settings, numeric):
        marks = None
        for block in blocks:
            _check_cell_lengths(block)
            if not (keep_frame_rows and block.typed):
                block = without_stray_rows(block)
            if marks is None:
                marks = DecimalMarks(block, settings.decimal, trained_decimal)
                columns = may_hold_numbers(block.cells.columns)
            loans += block.cells.height
            empty_rows += block.empty_rows
            stray += map(block.place_of_line, block.stray)
            yield marks.with_points(block, columns)
            numeric.clear()
            numeric.update(quantities if marks.all_points else ())
    if not loans:
        raise InputError(f"There are no loans in {source_name(source)}. Give a tape with rows.")
    if stray:
        notice(stray_note(stray))
    if empty_rows:
        notice(f"Rows left out because every cell is blank: {empty_rows:,}.")


def _blocks_by_file(
    source: Source, settings: ReadingSettings, numeric: set[str]
) -> Iterator[Iterator[Block]]:
    if isinstance(source, pl.LazyFrame):
        yield frame_blocks(FRAME, source.collect_batches(lazy=True))
    elif isinstance(source, pl.DataFrame):
        yield frame_blocks(FRAME, [source])
    elif is_pandas(source):
        yield frame_blocks(FRAME, [from_pandas(source)])
    elif files := source_files(source):
        for path in files:
            numeric.clear()
            # The files in an archive may differ in their spelling, so they take no short cut.
            blocks = read_file(path, settings, () if path.suffix.lower() == ".zip" else numeric)
            yield from (group for _, group in groupby(blocks, lambda block: block.file))
    else:
        raise InputError(
            f"A tape cannot be {source!r:.60}. Give a path, a list of paths, or a Polars or "
            "pandas frame."
        )


def _check_cell_lengths(block: Block) -> None:
    longest = block.cells.select(pl.selectors.string().str.len_bytes().max())
    for name, length in zip(longest.columns, longest.row(0) if longest.width else (), strict=True):
        if length and length > MOST_CELL_BYTES:
            row = block.cells.get_column(name).alias("").str.len_bytes().arg_max()
            raise long_cell(block.place(row or 0))

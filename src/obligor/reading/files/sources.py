"""From any source of loans to blocks: finding its files, and reading each in its format."""

import bz2
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path, PurePath
from typing import IO, Any, Protocol, TypeAlias

import polars as pl

from obligor.base.cells import cells_of
from obligor.base.errors import InputError
from obligor.base.progress import notice
from obligor.base.settings.tape import DecimalMark, ReadingSettings
from obligor.reading.columns import tidy_names
from obligor.reading.files.blocks import Block, Needed
from obligor.reading.files.decimals import DecimalMarks
from obligor.reading.files.delimited import read_delimited
from obligor.reading.files.frames import frame_blocks, from_pandas, is_pandas
from obligor.reading.files.limits import (
    MAX_CELL_BYTES,
    MAX_ROW_BYTES,
    MAX_WORKBOOK_BYTES,
    check_unpacked,
    long_cell_error,
)
from obligor.reading.files.statistical import READERS, read_statistical
from obligor.reading.files.stray import stray_note, without_stray_rows
from obligor.reading.files.workbook import read_workbook

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_TYPED = (".parquet", ".pq", *READERS)
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TAPE_SUFFIXES = (".csv", ".tsv", ".zip", *_OPENERS, *_TYPED, *_WORKBOOKS)
_FALLBACK_SUFFIXES = (".txt", ".data", ".dat")
_UNSUPPORTED = (".zst", ".7z", ".rar", ".tar", ".tgz", ".json", ".jsonl", ".pdf")
_CORRUPT = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pl.exceptions.PolarsError)

# The first two blocks are small because all their cells are text.
_FIRST_CHARACTERS, _BLOCK_CHARACTERS = 1_000_000, 16_000_000
_PARQUET_CELLS = 10_000_000


class PandasFrame(Protocol):
    """A pandas frame, told by its attributes since pandas need not be installed."""

    @property
    def iloc(self) -> Any: ...


_Path: TypeAlias = str | os.PathLike[str]
# A file, a folder, several of them, or a frame.
Source: TypeAlias = _Path | Sequence[_Path] | pl.DataFrame | pl.LazyFrame | PandasFrame

FRAME = "the table"


class NoRowsError(InputError):
    """A source has no rows, which for a related table need not be an error."""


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
    scored: Needed | None = None,
) -> Iterator[Block]:
    """Yield the rows of ``source`` in order.

    ``may_hold_numbers`` picks, from a file's columns, those in which to rewrite decimal commas.
    The caller may add columns to ``quantities`` as it goes, once their spelling no longer
    matters. ``scored`` picks the columns that a model reads: the others may then come blank, and
    each row of a typed table is a loan, even an empty one. The rows that are left out are
    reported once the source has been read.
    """
    loans = empty_rows = 0
    stray: list[str] = []
    numeric: set[str] = set()
    for blocks in _blocks_by_file(source, settings, numeric, scored):
        marks = None
        for block in blocks:
            _check_cell_lengths(block)
            if not (scored and block.typed):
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
        raise NoRowsError(f"There are no loans in {source_name(source)}. Give a tape with rows.")
    if stray:
        notice(stray_note(stray))
    if empty_rows:
        notice(f"Rows left out because every cell is blank: {empty_rows:,}.")


def _blocks_by_file(
    source: Source, settings: ReadingSettings, numeric: set[str], needed: Needed | None
) -> Iterator[Iterator[Block]]:
    if isinstance(source, pl.LazyFrame):
        yield frame_blocks(FRAME, source.collect_batches(lazy=True), needed)
    elif isinstance(source, pl.DataFrame):
        yield frame_blocks(FRAME, [source], needed)
    elif is_pandas(source):
        yield frame_blocks(FRAME, [from_pandas(source, needed)], needed)
    elif files := source_files(source):
        for path in files:
            numeric.clear()
            # The files in an archive may differ in their spelling, so all are read as text.
            typed = () if path.suffix.lower() == ".zip" else numeric
            blocks = read_file(path, settings, typed, needed)
            yield from (group for _, group in groupby(blocks, lambda block: block.file))
    else:
        raise InputError(
            f"A tape cannot be {source!r:.60}. Give a path, a list of paths, or a Polars or "
            "pandas frame."
        )


def _check_cell_lengths(block: Block) -> None:
    longest = block.cells.select(
        pl.selectors.string().str.len_bytes().max(),
        pl.selectors.categorical().cat.len_bytes().max(),
    )
    for name, length in zip(longest.columns, longest.row(0) if longest.width else (), strict=True):
        if length and length > MAX_CELL_BYTES:
            row = cells_of(block.cells, name).cast(pl.String).str.len_bytes().arg_max()
            raise long_cell_error(block.place(row or 0))


def tape_files(path: Path) -> list[Path]:
    """Return the file itself, or the tapes in a folder in the order of their names."""
    if not path.is_dir():
        return [path]
    for found in (path.glob("*"), path.rglob("*")):
        names = _tape_names(str(file.relative_to(path)) for file in found if file.is_file())
        if names:
            return [path / name for name in names]
    raise InputError(f"The folder {path} holds no CSV, Parquet or Excel file. Name a tape.")


def _tape_names(names: Iterable[str]) -> list[str]:
    shown = sorted(
        name
        for name in names
        if not any(part.startswith((".", "_", "~$")) for part in PurePath(name).parts)
    )
    tapes = [name for name in shown if name.lower().endswith(_TAPE_SUFFIXES)]
    return tapes or [name for name in shown if name.lower().endswith(_FALLBACK_SUFFIXES)]


def read_file(
    path: Path, settings: ReadingSettings, numeric: Collection[str], needed: Needed | None = None
) -> Iterator[Block]:
    """Yield the blocks of a file, in the format that its name ends in."""
    try:
        with path.open("rb") as stream:
            if (suffix := path.suffix.lower()) in _TYPED:
                yield from _read_typed(str(path), suffix, path, settings, needed)
            elif suffix == ".zip":
                yield from _read_zip(path, settings, numeric, needed)
            else:
                size = path.stat().st_size
                yield from _read_stream(str(path), stream, size, settings, numeric, needed)
    except (*_CORRUPT, OSError) as error:
        if isinstance(error, OSError) and error.filename is not None:
            raise InputError(f"Cannot open {path}: {error.strerror}. Check the path.") from None
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{path} is damaged, cut short, or not what its name says ({reason}). "
            "Export or copy it again."
        ) from None


def _read_zip(
    path: Path, settings: ReadingSettings, numeric: Collection[str], needed: Needed | None
) -> Iterator[Block]:
    packed = path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        names = _tape_names(archive.namelist())
        if not names:
            raise InputError(f"{path} holds no CSV, Parquet or Excel file. Name a tape.")
        check_unpacked(str(path), sum(archive.getinfo(name).file_size for name in names), packed)
        for name in names:
            try:
                stream = archive.open(name)
            except RuntimeError as error:  # a password, or a method that Python lacks
                raise InputError(f"Cannot unpack {path}: {error}. Unpack it first.") from None
            with stream:
                yield from _read_stream(f"{path}/{name}", stream, packed, settings, numeric, needed)


def _read_stream(
    file: str,
    stream: IO[bytes],
    packed: int,
    settings: ReadingSettings,
    numeric: Collection[str],
    needed: Needed | None,
) -> Iterator[Block]:
    name = PurePath(file.lower())
    if name.suffix in _OPENERS:
        stream, name = _OPENERS[name.suffix](stream), name.with_suffix("")
    if name.suffix in (*_UNSUPPORTED, ".zip"):
        raise InputError(f"Cannot read {file}. Unpack it, or save it as CSV, Parquet or xlsx.")
    if name.suffix not in (*_TYPED, *_WORKBOOKS):
        yield from read_delimited(
            file, _decoded_chunks(file, stream, packed, settings.encoding), numeric, needed
        )
        return
    content = bytearray()
    while piece := stream.read(_BLOCK_CHARACTERS):
        content += piece
        check_unpacked(file, len(content), packed, MAX_WORKBOOK_BYTES)
    if name.suffix in _TYPED:
        yield from _read_typed(file, name.suffix, bytes(content), settings, needed)
    else:
        yield from read_workbook(file, bytes(content), settings.sheet)


def _read_typed(
    file: str, suffix: str, source: Path | bytes, settings: ReadingSettings, needed: Needed | None
) -> Iterator[Block]:
    if suffix in READERS:
        return frame_blocks(file, read_statistical(file, suffix, source, settings.encoding), needed)
    scan = pl.scan_parquet(source, glob=False)
    rows = scan.select(pl.len()).collect().item()
    header = scan.collect_schema().names()
    step = _PARQUET_CELLS // max(len(header), 1)
    if needed is not None:
        names = dict(zip(tidy_names(header), header, strict=True))
        unused = names.keys() - set(needed(list(names)))
        scan = scan.with_columns(pl.lit(None).alias(names[name]) for name in unused)
    # By slices, since collect_batches reads ahead and its memory grows with the file.
    slices = (scan.slice(start, step).collect() for start in range(0, rows, step))
    return frame_blocks(file, slices, needed)


def _decoded_chunks(file: str, stream: IO[bytes], packed: int, encoding: str) -> Iterator[str]:
    """Yield the file's text in chunks that each end a line."""
    size, total = _FIRST_CHARACTERS, 0
    try:
        with io.TextIOWrapper(stream, encoding) as reader:
            while text := reader.read(size):
                rest = reader.readline(MAX_ROW_BYTES)
                if "\0" in text:
                    raise InputError(
                        f"{file} holds NUL characters when read as {encoding}. Remove them, or "
                        "name the right encoding with --encoding, such as utf-16-le."
                    )
                if len(rest) == MAX_ROW_BYTES:
                    raise long_cell_error(file)
                text = (text if total else text.removeprefix("\ufeff")) + rest
                size, total = _BLOCK_CHARACTERS if total else size, total + len(text)
                if total > 4 * packed > 0:  # so the file is compressed
                    check_unpacked(file, total, packed)
                yield text if text.endswith("\n") else text + "\n"
    except LookupError:
        raise InputError(
            f"There is no text encoding {encoding!r}. Give --encoding a name such as cp1252."
        ) from None
    except UnicodeError:
        raise InputError(
            f"{file} is not text in the encoding {encoding}. Name the right one with --encoding "
            "(Excel on Windows writes cp1252 or utf-16), or save the file as UTF-8."
        ) from None

"""Finding a tape's files, opening them, and handing each to the reader of its format."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path, PurePath
from typing import IO, Any

import polars as pl

from obligor.base.errors import InputError
from obligor.base.settings.tape import ReadingSettings
from obligor.reading.files.blocks import Block
from obligor.reading.files.delimited import read_delimited
from obligor.reading.files.frames import frame_blocks
from obligor.reading.files.limits import (
    MOST_ROW_BYTES,
    MOST_WORKBOOK_BYTES,
    check_unpacked,
    long_cell,
)
from obligor.reading.files.statistical import READERS, read_statistical
from obligor.reading.files.workbook import read_workbook

_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TAPES = (".csv", ".tsv", ".zip", *_UNPACKERS, *_PARQUET, *_WORKBOOKS, *READERS)
_OTHER_TEXT = (".txt", ".data", ".dat")
_UNSUPPORTED = (".zst", ".7z", ".rar", ".tar", ".tgz", ".json", ".jsonl", ".pdf")
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pl.exceptions.PolarsError)

# The first two blocks are small because all their cells are text.
_FIRST_CHARACTERS, _BLOCK_CHARACTERS = 1_000_000, 16_000_000
_PARQUET_CELLS = 10_000_000


def tape_files(path: Path) -> list[Path]:
    """Return the file itself, or the tapes in a folder in the order of their names."""
    if not path.is_dir():
        return [path]
    for found in (path.glob("*"), path.rglob("*")):
        names = _tapes_among(str(file.relative_to(path)) for file in found if file.is_file())
        if names:
            return [path / name for name in names]
    raise InputError(f"The folder {path} holds no CSV, Parquet or Excel file. Name a tape.")


def _tapes_among(names: Iterable[str]) -> list[str]:
    shown = sorted(
        name
        for name in names
        if not any(part.startswith((".", "_", "~$")) for part in PurePath(name).parts)
    )
    tapes = [name for name in shown if name.lower().endswith(_TAPES)]
    return tapes or [name for name in shown if name.lower().endswith(_OTHER_TEXT)]


def read_file(path: Path, settings: ReadingSettings, numeric: Collection[str]) -> Iterator[Block]:
    """Yield the blocks of a file, in the format that its name ends in."""
    try:
        with path.open("rb") as stream:
            if path.suffix.lower() in _PARQUET:
                yield from _read_parquet(str(path), path)
            elif path.suffix.lower() in READERS:
                frames = read_statistical(str(path), path.suffix.lower(), path, settings.encoding)
                yield from frame_blocks(str(path), frames)
            elif path.suffix.lower() == ".zip":
                yield from _read_zip(path, settings, numeric)
            else:
                yield from _read_stream(str(path), stream, path.stat().st_size, settings, numeric)
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.filename is not None:
            raise InputError(f"Cannot open {path}: {error.strerror}. Check the path.") from None
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{path} is damaged, cut short, or not what its name says ({reason}). "
            "Export or copy it again."
        ) from None


def _read_zip(path: Path, settings: ReadingSettings, numeric: Collection[str]) -> Iterator[Block]:
    packed = path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        names = _tapes_among(archive.namelist())
        if not names:
            raise InputError(f"{path} holds no CSV, Parquet or Excel file. Name a tape.")
        check_unpacked(str(path), sum(archive.getinfo(name).file_size for name in names), packed)
        for name in names:
            try:
                stream = archive.open(name)
            except RuntimeError as error:  # a password, or a method that Python lacks
                raise InputError(f"Cannot unpack {path}: {error}. Unpack it first.") from None
            with stream:
                yield from _read_stream(f"{path}/{name}", stream, packed, settings, numeric)


def _read_stream(
    file: str, stream: IO[bytes], packed: int, settings: ReadingSettings, numeric: Collection[str]
) -> Iterator[Block]:
    name = PurePath(file.lower())
    if name.suffix in _UNPACKERS:
        stream, name = _UNPACKERS[name.suffix](stream), name.with_suffix("")
    if name.suffix in (*_UNSUPPORTED, ".zip"):
        raise InputError(f"Cannot read {file}. Unpack it, or save it as CSV, Parquet or xlsx.")
    if name.suffix not in (*_PARQUET, *_WORKBOOKS, *READERS):
        yield from read_delimited(file, _texts(file, stream, packed, settings.encoding), numeric)
        return
    content = bytearray()
    while piece := stream.read(_BLOCK_CHARACTERS):
        content += piece
        check_unpacked(file, len(content), packed, MOST_WORKBOOK_BYTES)
    if name.suffix in _PARQUET:
        yield from _read_parquet(file, bytes(content))
    elif name.suffix in READERS:
        frames = read_statistical(file, name.suffix, bytes(content), settings.encoding)
        yield from frame_blocks(file, frames)
    else:
        yield from read_workbook(file, bytes(content), settings.sheet)


def _read_parquet(file: str, source: Path | bytes) -> Iterator[Block]:
    scan = pl.scan_parquet(source, glob=False)
    rows = scan.select(pl.len()).collect().item()
    step = _PARQUET_CELLS // max(scan.collect_schema().len(), 1)
    # By slices, since collect_batches reads ahead and its memory grows with the file.
    return frame_blocks(file, (scan.slice(start, step).collect() for start in range(0, rows, step)))


def _texts(file: str, stream: IO[bytes], packed: int, encoding: str) -> Iterator[str]:
    """Yield the file's text in pieces that each end a line."""
    size, total = _FIRST_CHARACTERS, 0
    try:
        with io.TextIOWrapper(stream, encoding) as reader:
            while text := reader.read(size):
                rest = reader.readline(MOST_ROW_BYTES)
                if "\0" in text:
                    raise InputError(
                        f"{file} holds NUL characters when read as {encoding}. Remove them, or "
                        "name the right encoding with --encoding, such as utf-16-le."
                    )
                if len(rest) == MOST_ROW_BYTES:
                    raise long_cell(file)
                text = (text if total else text.removeprefix("\ufeff")) + rest
                size, total = _BLOCK_CHARACTERS if total else size, total + len(text)
                if total > 4 * packed > 0:  # which no plain file does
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

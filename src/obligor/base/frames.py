"""Writing tables to CSV and Parquet, a batch at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from obligor.base.errors import InputError

TABLE_SUFFIXES = (".csv", ".csv.gz", ".parquet")

# A spreadsheet runs a cell that starts like a formula. A plain signed number is not one.
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_SIGNED_NUMBER = r"^\s*[+-]\d+(\.\d+)?%?$"


def check_table_name(path: Path) -> None:
    """Refuse a file name that does not say which format to write."""
    if not path.name.lower().endswith(TABLE_SUFFIXES):
        raise InputError(f"Cannot tell the format of {path}. End it in .csv, .csv.gz or .parquet.")


def write_table(batches: pl.DataFrame | Iterable[pl.DataFrame], path: Path) -> None:
    """Write a frame, or frames of one schema, in the format that ``path`` ends in."""
    check_table_name(path)
    frames = iter([batches] if isinstance(batches, pl.DataFrame) else batches)
    if path.suffix.lower() == ".parquet":
        _write_parquet(frames, path)
        return
    compressed = path.suffix.lower() == ".gz"
    with path.open("wb") as file:
        for position, frame in enumerate(frames):
            escape_formulas(frame).write_csv(
                file,
                include_header=position == 0,
                compression="gzip" if compressed else "uncompressed",
                check_extension=False,
            )


def _write_parquet(frames: Iterator[pl.DataFrame], path: Path) -> None:
    first = next(frames)
    failures: list[BaseException] = []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        # Polars would wrap an error from the batches in one of its own.
        try:
            yield from chain([first], frames)
        except (Exception, KeyboardInterrupt) as error:
            failures.append(error)

    try:
        register_io_source(source, schema=first.schema).sink_parquet(path)
    except pl.exceptions.ComputeError as error:  # How Polars reports a full disk here.
        raise OSError(str(error)) from error
    if failures:
        raise failures[0]


def escape_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before each cell or header that a spreadsheet would run as a formula."""
    text = pl.selectors.string() | pl.selectors.categorical() | pl.selectors.enum()
    headers = pl.select(_escaped(pl.lit(pl.Series(frame.columns, dtype=pl.String)))).to_series()
    cells = frame.with_columns(_escaped(text.cast(pl.String)).name.keep())
    return cells.rename(dict(zip(frame.columns, headers, strict=True)))


def _escaped(text: pl.Expr) -> pl.Expr:
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)
    return pl.when(runs).then("'" + text).otherwise(text)

"""Polars frames, pandas frames and Python values, reduced to text, numbers and dates."""

import datetime
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import polars as pl

from obligor.base.cells import columns_of, unnamed
from obligor.reading.columns import tidy_names
from obligor.reading.files.blocks import Block, Needed, with_blanks
from obligor.reading.files.limits import check_width

# A float holds every whole number up to here. Longer ones are codes.
LARGEST_EXACT = 2**53
_BLOCK_CELLS = 5_000_000
_MIN_REPEATS = 10


def is_pandas(source: object) -> bool:
    return hasattr(source, "iloc") and hasattr(source, "columns")


def frame_blocks(
    file: str, frames: Iterable[pl.DataFrame], needed: Needed | None = None
) -> Iterator[Block]:
    """Yield consecutive frames of one source as blocks of bounded size.

    With ``needed``, the other columns are blank, and categories are not written out as text.
    """
    first = 1
    for frame in frames:
        check_width(file, frame.width)
        names = tidy_names(frame.columns)
        for piece in frame.iter_slices(_BLOCK_CELLS // max(frame.width, 1)):
            columns = dict(zip(names, columns_of(piece).values(), strict=True))
            convert = plain_type if needed is None else _plain_type_or_category
            cells = _converted(columns, convert, needed)
            lines = first + np.arange(piece.height)
            yield Block(file, cells, lines, heading=[frame.columns], typed=True)
            first += piece.height


def _converted(
    columns: Mapping[str, Any], convert: Callable[[Any], pl.Series], needed: Needed | None
) -> pl.DataFrame:
    kept = columns if needed is None else needed(list(columns))
    rows = len(next(iter(columns.values()), []))
    return with_blanks({name: convert(columns[name]) for name in kept}, columns, rows)


def _plain_type_or_category(column: pl.Series) -> pl.Series:
    # Not one with categories of its own, which other columns' could not be joined with.
    is_category = isinstance(column.dtype, pl.Categorical) and column.dtype.categories.is_global()
    return column if is_category else plain_type(column)


def plain_types(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame({name: plain_type(cells) for name, cells in columns_of(frame).items()})


def plain_type(column: pl.Series) -> pl.Series:
    """Return a column as floats, integers, dates, text or ordered levels."""
    dtype = column.dtype
    if dtype in (pl.Float64, pl.String, pl.Date, pl.Enum) or dtype.is_integer():
        return column
    if dtype.is_float():
        # By way of text, so that a 32-bit 0.1 is the 0.1 that a CSV would hold.
        return column.cast(pl.String).cast(pl.Float64)
    if dtype == pl.Datetime:
        moments = unnamed(column).dt.replace_time_zone(None)
        timed = (moments != moments.dt.truncate("1d")).any()
        return moments.dt.to_string("%Y-%m-%d %H:%M:%S") if timed else moments.dt.date()
    if dtype == pl.Duration:
        return unnamed(column).dt.total_days()
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        return from_values(column.to_list())
    return column.cast(pl.String)


def from_values(values: Sequence[Any]) -> pl.Series:
    """Make a column of Python values of any mix of types."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {float, int} and all(abs(value) < LARGEST_EXACT for value in values if value):
        return pl.Series(values, dtype=pl.Float64)
    return pl.Series(
        values if kinds == {str} else list(map(_as_mixed_text, values)), dtype=pl.String
    )


def _as_mixed_text(value: Any) -> str | None:
    # A fourth decimal keeps the float 1.234 from being taken for thousands.
    if isinstance(value, float) and 1 <= abs(value) < 1000 and str(value)[-4:-3] == ".":
        return f"{value}0"
    return as_text(value)


def as_text(value: Any) -> str | None:
    """Write a Python value as a CSV would hold it."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, datetime.date):
        return str(value)[:19].removesuffix(" 00:00:00")
    return str(value).removesuffix(".0")


def from_pandas(frame: Any, needed: Needed | None = None) -> pl.DataFrame:
    """Convert a pandas frame, with a named index as a column. It needs no pyarrow.

    With ``needed``, the other columns are blank, and text that repeats becomes categories.
    """
    frame, names = _with_index_and_names(frame)
    columns = {name: column for name, (_, column) in zip(names, frame.items(), strict=True)}
    return _converted(columns, partial(_from_pandas_column, categories=bool(needed)), needed)


def pandas_lists(frame: Any) -> dict[str, list[Any]]:
    """Return a pandas frame's columns as Python values, which is quicker for a few rows."""
    dtypes = set(frame.dtypes.values)
    if any(dtype.name.lower() in ("float16", "float32") or dtype.kind == "m" for dtype in dtypes):
        return plain_types(from_pandas(frame)).to_dict(as_series=False)
    frame, names = _with_index_and_names(frame)
    return dict(zip(names, frame.to_numpy(object).T.tolist(), strict=True))


def _with_index_and_names(frame: Any) -> tuple[Any, list[str]]:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        import pandas as pd

        # reset_index would warn of fragmentation on a wide frame.
        frame = pd.concat([frame.index.to_frame(index=False), frame.reset_index(drop=True)], axis=1)
    names = frame.columns.tolist()
    return frame, _cached_tidy_names(
        tuple(str(name[-1] if isinstance(name, tuple) else name) for name in names)
    )


# Loans that are scored one by one all have the same header.
_cached_tidy_names = lru_cache(maxsize=8)(tidy_names)


def _from_pandas_column(column: Any, categories: bool) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "mM":
        return pl.Series(column.dt.as_unit("ms").to_numpy())
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    try:
        codes, distinct = column.factorize()
    except TypeError:  # cells such as lists cannot be hashed
        codes, distinct = column.astype(str).factorize()
    values = from_values([*distinct.tolist(), None])
    if categories and values.dtype == pl.String and _MIN_REPEATS * len(values) < len(codes):
        values = values.cast(pl.Categorical)
    cells = values.gather(codes)
    if not getattr(column.dtype, "ordered", False):
        return cells
    levels = from_values(column.dtype.categories.tolist()).cast(pl.String)
    return cells.cast(pl.String).cast(pl.Enum(levels.unique(maintain_order=True)))

"""Reading a column's cells, whatever the column is called."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats

# From this many cells, Polars fills blanks sooner than it converts them.
_MANY_CELLS = 30_000


def unnamed(column: pl.Series) -> pl.Series:
    """Drop a column's name. Polars' methods take one such as ``^x$`` for a pattern, and fail."""
    return column.alias("")


def cells_of(table: pl.DataFrame, name: str) -> pl.Series:
    """Return a table's column, ``unnamed``."""
    return unnamed(table.get_column(name))


def columns_of(table: pl.DataFrame, names: Iterable[str] | None = None) -> dict[str, pl.Series]:
    """Return the cells of the columns ``names``, or of all, by name."""
    return {name: cells_of(table, name) for name in (table.columns if names is None else names)}


def floats(column: pl.Series) -> Floats:
    """Return a numeric column as floats, with NaN for a blank."""
    if len(column) >= _MANY_CELLS and column.has_nulls():
        column = unnamed(column).cast(pl.Float64).fill_null(np.nan)
    return np.asarray(column.to_numpy(), np.float64)


def every_nth(count: int, limit: int) -> slice:
    """Pick at most ``limit`` of ``count`` rows, evenly spread."""
    return slice(None, None, 1 + count // limit)


def commonest(column: pl.Series, weights: Array | None = None) -> pl.DataFrame:
    """Return each ``level`` of a column with its ``weight``, commonest first, without blanks.

    >>> commonest(pl.Series(["rent", "own", None, "rent", "boat"]))["level"].to_list()
    ['rent', 'boat', 'own']
    """
    frame = pl.DataFrame({"level": column}).with_columns(weight=1.0 if weights is None else weights)
    # Rounded, so that the order in which the weights were added cannot break a tie.
    totals = frame.drop_nulls().group_by("level").agg(pl.col("weight").sum().round_sig_figs(10))
    return totals.cast({"level": pl.String}).sort("weight", "level", descending=[True, False])

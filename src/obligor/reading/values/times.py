"""The time of day beside a date, which orders the events of one day."""

import polars as pl

from obligor.reading.files.frames import as_text
from obligor.reading.values.cells import Cells

_CLOCK = r"(?i)(?:t|,? +|:)(\d{1,2}):(\d\d)(?::(\d\d))?(?:[.,]\d+)? ?(?:([ap])\.?m)?"


def time_column(date: str) -> str:
    """Return the name under which the times of a date column are read."""
    return f"{date} (time of day)"


def times_of_day(name: str, cells: Cells) -> pl.Series:
    """Return the seconds since midnight, or 0 for a date without a time.

    >>> times_of_day("paid", ["2024-01-31 00:01:30", "1/31/2024 1:00 PM", "2024-01-31"]).to_list()
    [90, 46800, 0]
    """
    if isinstance(cells, list):
        cells = pl.Series(map(as_text, cells), dtype=pl.String)
    if cells.dtype not in (pl.String, pl.Categorical):
        return pl.zeros(len(cells), pl.Int32, eager=True).alias(time_column(name))
    hour, minute, second = (pl.col(group).cast(pl.Int32).fill_null(0) for group in "123")
    half = pl.col("4").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    seconds = (3600 * hour + 60 * minute + second).clip(0, 86_399).cast(pl.Int32)
    text = cells.alias("cell").to_frame().lazy()
    parts = text.select(pl.col("cell").cast(pl.String).str.extract_groups(_CLOCK)).unnest("cell")
    return parts.select(seconds).collect(engine="streaming").to_series().alias(time_column(name))

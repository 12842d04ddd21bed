"""The rows that meet a SQL condition, for ``--where`` and ``--default-when``."""

import polars as pl

from obligor.base.cells import unnamed
from obligor.base.errors import InputError
from obligor.reading.columns import find_column


def condition_columns(condition: str, option: str) -> list[str]:
    """List the columns that a condition names, as it spells them."""
    try:
        return list(dict.fromkeys(pl.sql_expr(condition).meta.root_names()))
    except pl.exceptions.PolarsError as error:
        raise _unusable(condition, option, str(error)) from None


def rows_meeting(condition: str, table: pl.DataFrame, option: str = "--where") -> pl.Series:
    """Tell which rows of a typed table meet a condition. A blank meets no comparison."""
    try:
        columns = [
            _widened(table.get_column(find_column(name, table.columns, option))).alias(name)
            for name in condition_columns(condition, option)
        ]
        # As a query, so that a text such as '2015-01-01' is compared as a date.
        met = pl.DataFrame(columns).sql(f"SELECT ({condition}\n) FROM self").to_series()
    except pl.exceptions.PolarsError as error:
        raise _unusable(condition, option, str(error)) from None
    if met.dtype != pl.Boolean or len(met) != table.height:
        raise _unusable(condition, option, "it is not true or false for each row")
    return unnamed(met).fill_null(False)


def _widened(column: pl.Series) -> pl.Series:
    """Undo the narrow types, in which sums overflow and unknown levels are errors."""
    if column.dtype.is_numeric():
        return column.cast(pl.Float64)
    return column if column.dtype == pl.Date else column.cast(pl.String)


def _unusable(condition: str, option: str, reason: str) -> InputError:
    reason = reason.partition("\n")[0]
    return InputError(
        f"Cannot apply {option} {condition!r}: {reason}. Write SQL such as "
        "\"term = 36 AND purpose <> 'car'\", with text in single quotes."
    )

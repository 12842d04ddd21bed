"""From a typed table to model inputs: dates and calendar years become ages."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from obligor.reading.rules import FIXED_DATE, TapeRules

DAYS_PER_MONTH = 30.4375
# A year up to the first of these, or from the second, stands for a blank.
UNKNOWN_YEARS = (0, 9999)


def model_inputs(table: pl.DataFrame, rules: TapeRules, columns: Sequence[str]) -> pl.DataFrame:
    """Return ``columns``, with each date as its age at the decision date.

    An age is ``floor(days / 30.4375 + 0.5)`` months. Between firsts of the month that is the
    count of calendar months, and any SQL engine or ONNX runtime can work it out. A calendar
    year's age is the decision's year less that year.
    """
    if list(columns) == table.columns and not any(_is_age(rules, name) for name in columns):
        return table
    return pl.DataFrame(
        [
            _age(table, rules, name) if _is_age(rules, name) else table.get_column(name)
            for name in columns
        ]
    )


def _is_age(rules: TapeRules, name: str) -> bool:
    return name in rules.columns and rules.columns[name].is_age


def _age(table: pl.DataFrame, rules: TapeRules, name: str) -> pl.Series:
    end = (
        np.datetime64(FIXED_DATE) if rules.date is None else table.get_column(rules.date).to_numpy()
    )
    if rules.columns[name].year:
        years = table.get_column(name).cast(pl.Float64).to_numpy()
        known = (years > UNKNOWN_YEARS[0]) & (years < UNKNOWN_YEARS[1])
        now = (end.astype("datetime64[Y]") - np.datetime64("1970")) / np.timedelta64(1, "Y") + 1970
        return pl.Series(name, np.where(known, now - years, np.nan), nan_to_null=True)
    days = (end - table.get_column(name).to_numpy()) / np.timedelta64(1, "D")
    return pl.Series(name, np.floor(days / DAYS_PER_MONTH + 0.5), nan_to_null=True)

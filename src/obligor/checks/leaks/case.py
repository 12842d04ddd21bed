"""What the leak checks share: a sample of the loans, and the columns convicted so far."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import columns_of
from obligor.checks.columns import as_numbers, is_category, is_round, levels_of
from obligor.checks.leaks.bins import Bins, level_bins, number_bins
from obligor.checks.leaks.regions import Region, find_regions

_MOST_ROWS, _MOST_CELLS = 200_000, 25_000_000
# Checks on several columns at once look at this many loans of each class.
_FEW_ROWS = 1_000


class Case:
    """Columns as floats, on loans in a fixed random order with the good ones first.

    Attributes
    ----------
    values : dict
        Each column by ``as_numbers``: a date is the days since the decision.
    leaks : list of str
        The columns known so far to be written after the decision.
    few_goods, few_defaults : slice
        A small sample of each class.
    """

    def __init__(
        self,
        table: pl.DataFrame,
        names: Iterable[str],
        defaulted: Array,
        dates: Array | None,
        leaks: Iterable[str],
    ) -> None:
        self.leaks = list(leaks)
        columns = columns_of(table, [*names, *self.leaks])
        most = min(_MOST_ROWS, _MOST_CELLS // max(len(columns), 1))
        rows = np.random.default_rng(0).permutation(table.height)[:most]
        rows = rows[np.argsort(defaulted[rows], kind="stable")]
        self.defaults = int(defaulted[rows].sum())
        self.goods = len(rows) - self.defaults
        self.dates = None if dates is None else dates[rows]
        self.few_goods = slice(0, min(self.goods, _FEW_ROWS))
        self.few_defaults = slice(self.goods, self.goods + _FEW_ROWS)
        positions = pl.Series(rows)
        self._columns = {name: column.gather(positions) for name, column in columns.items()}
        self.values = {name: as_numbers(c, self.dates) for name, c in self._columns.items()}
        if dates is None:
            # With nothing to count from, a date only says that something happened.
            self.values |= {name: 0 * self.values[name] + 1 for name in self.date_columns(columns)}
        self._bins: dict[str, Bins] = {}
        self._regions: dict[str, list[Region]] = {}

    @property
    def suspects(self) -> list[str]:
        """The columns not yet convicted."""
        return [name for name in self.values if name not in self.leaks]

    def numbers(self, names: Iterable[str]) -> list[str]:
        """Pick the numeric columns out of ``names``."""
        return [name for name in names if self._columns[name].dtype.is_numeric()]

    def sizes(self) -> list[str]:
        """List the suspects that are amounts chosen by a person, such as the sum lent."""
        names = self.numbers(self.suspects)
        return [name for name in names if is_round(self.few(self.values[name]))]

    def date_columns(self, names: Iterable[str]) -> list[str]:
        """Pick the dates out of ``names``."""
        return [name for name in names if self._columns[name].dtype == pl.Date]

    def level_count(self, name: str) -> int:
        """Count a category's levels. Other columns have none."""
        return len(self.bins(name).levels) if is_category(self._columns[name]) else 0

    def subject(self, name: str) -> str:
        """Begin a sentence about a column's values."""
        counted = self.dates is not None and self.date_columns([name])
        return "In days after the decision, it" if counted else "It"

    def few(self, values: Floats) -> Floats:
        """Return the small sample of both classes."""
        return np.r_[values[self.few_goods], values[self.few_defaults]]

    def by_class(self, few: Array) -> list[Array]:
        """Split the small sample into its good loans and its defaults."""
        return np.split(few, [self.few_goods.stop])

    def bins(self, name: str) -> Bins:
        if name not in self._bins:
            column, values = self._columns[name], self.values[name]
            self._bins[name] = (
                level_bins(values, self.goods, levels_of(column))
                if is_category(column)
                else number_bins(values, self.goods)
            )
        return self._bins[name]

    def regions(self, name: str) -> list[Region]:
        if name not in self._regions:
            self._regions[name] = find_regions(self.bins(name))
        return self._regions[name]

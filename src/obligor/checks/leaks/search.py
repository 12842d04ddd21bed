"""What the leak checks share: summaries of each column, and the leaks found so far."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import columns_of
from obligor.base.dataset import Dataset
from obligor.checks.columns import as_numbers, is_category, is_round, levels_of, ranks
from obligor.checks.leaks import thresholds as th
from obligor.checks.leaks.bins import Bins, level_bins, number_bins
from obligor.checks.leaks.outcomes import comparable, ever_defaulted, vintages
from obligor.checks.leaks.regions import Region, find_regions
from obligor.loans.book import LoanBook

_MAX_ROWS, _MAX_CELLS = 200_000, 25_000_000
# Checks on several columns at once look at this many loans of each class.
_SUBSAMPLE_ROWS = 1_000


class LeakSearch:
    """The state of one search for leaks.

    Attributes
    ----------
    sample : Dataset
        The loans examined, in a fixed random order: the ``goods``, the ``defaults``, and last
        those that cannot be compared with the defaults.
    all_values, values : dict
        Each column by ``as_numbers``, for all of the sample and for its first two parts. A date
        is the days since the decision.
    leaks, doubtful
        The columns known so far to be written after the decision, and those that may be.
    contract : dict
        The columns named as the ``amount``, ``rate`` and ``term``.
    good_rows, default_rows : slice
        A subsample of each class.
    """

    def __init__(self, loans: LoanBook, names: Sequence[str], leaks: Sequence[str]) -> None:
        self.leaks, self.doubtful = list(leaks), set[str]()
        self.contract = loans.tape.terms.columns
        inputs = pl.DataFrame(columns_of(loans.table, [*names, *leaks]))
        defaulted = ever_defaulted(loans)
        part = np.where(comparable(loans, defaulted), defaulted, 2)
        count = min(_MAX_ROWS, _MAX_CELLS // inputs.width)
        rows = np.random.default_rng(0).permutation(len(loans))[:count]
        rows = rows[np.argsort(part[rows], kind="stable")]
        self.sample = Dataset(inputs, defaulted, dates=loans.dates).take(rows)
        self.ended = loans.ended[rows]
        self.goods, self.defaults, _ = np.bincount(part[rows], minlength=3).tolist()
        self.good_rows = slice(0, min(self.goods, _SUBSAMPLE_ROWS))
        self.default_rows = slice(self.goods, self.goods + min(self.defaults, _SUBSAMPLE_ROWS))
        self._columns = columns_of(self.sample.inputs)
        values = {name: as_numbers(c, self.sample.dates) for name, c in self._columns.items()}
        if loans.dates is None:
            # With nothing to count from, a date only says that something happened.
            values |= {name: 0 * values[name] + 1 for name in self.date_columns(values)}
        self.all_values = values
        self.values = {name: each[: self.goods + self.defaults] for name, each in values.items()}
        self._examined: Counter[str] = Counter()
        self._bins: dict[str, Bins] = {}
        self._regions: dict[str, list[Region]] = {}

    @property
    def candidates(self) -> list[str]:
        """The columns not found to be leaks so far."""
        return [name for name in self.values if name not in self.leaks]

    @property
    def numeric(self) -> list[str]:
        """The candidates that are numbers."""
        return self.numbers(self.candidates)

    @property
    def has_both_classes(self) -> bool:
        """Whether there are enough good loans and defaults to compare."""
        return min(self.goods, self.defaults) >= th.MIN_PER_CLASS

    @cached_property
    def vintages(self) -> Array:
        """Each loan's vintage. Without dates there is one."""
        dates = self.sample.dates
        return np.zeros(len(self.sample), int) if dates is None else vintages(dates)

    def new_leaks(self, check: str) -> list[str]:
        """Return the leaks found since ``check`` last asked."""
        start, self._examined[check] = self._examined[check], len(self.leaks)
        return self.leaks[start:]

    def numbers(self, names: Iterable[str]) -> list[str]:
        """Pick the numeric columns out of ``names``."""
        return [name for name in names if self._columns[name].dtype.is_numeric()]

    def loan_amounts(self) -> list[str]:
        """List the candidates that are amounts chosen by a person, such as the sum lent."""
        return [name for name in self.numeric if is_round(self.subsample(name))]

    def date_columns(self, names: Iterable[str]) -> list[str]:
        """Pick the dates out of ``names``."""
        return [name for name in names if self._columns[name].dtype == pl.Date]

    def level_count(self, name: str) -> int:
        """Count a category's levels. Other columns have none."""
        return len(self.bins(name).levels) if is_category(self._columns[name]) else 0

    def subject(self, name: str) -> str:
        """Begin a sentence about a column's values."""
        counted = self.sample.dates is not None and self.date_columns([name])
        return "In days after the decision, it" if counted else "It"

    def subsample(self, name: str) -> Floats:
        """Return a column's values for the subsample of both classes."""
        return np.r_[self.values[name][self.good_rows], self.values[name][self.default_rows]]

    def ranked(self, names: Iterable[str], rows: slice) -> Floats:
        """Return a row of ranks for each column, so that a matrix product gives correlations."""
        return np.array([ranks(self.values[name][rows]) for name in names])

    def by_class(self, values: Array) -> list[Array]:
        """Split the subsample into its good loans and its defaults."""
        return np.split(values, [self.good_rows.stop])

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

"""Counting loans into a profile's frozen bins, month by month, to measure their drift."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import cells_of
from obligor.scoring.profile import UNSEEN, ColumnProfile, NumberProfile, profile_column
from obligor.stats.rates import weights_or_ones
from obligor.stats.stability import psi_terms
from obligor.validation.drift import ALARMING, UNIT_CHANGE, UNREADABLE, Drift, measure_drift

_UNDATED = "undated"
_MIN_MISFITS = 15


def drift_between(
    before: pl.DataFrame,
    after: pl.DataFrame,
    weights: tuple[Floats | None, Floats | None] = (None, None),
    dates: Array | None = None,
) -> Drift:
    """Compare two tables of model inputs, in bins of the first. ``dates`` are the second's."""
    counter = DriftCounter(
        {name: profile_column(cells_of(before, name), (), weights[0]) for name in before.columns}
    )
    counter.add(after, dates, weights_or_ones(weights[1], after.height))
    return counter.result()


class DriftCounter:
    """Takes a tape a batch at a time. It keeps counts by month and bin, and no loans."""

    def __init__(self, profiles: Mapping[str, ColumnProfile]) -> None:
        self._profiles = profiles
        self._labels = {name: profile.labels for name, profile in profiles.items()}
        # For each month: its loans, their weight, and their squared weight.
        self._sizes: dict[str, Any] = defaultdict(int)
        # For each month: the loans and the weight in each bin, one column's after another's.
        self._counts: dict[str, Any] = defaultdict(int)
        self._misfits: Counter[str] = Counter()
        self._unreadable: Counter[str] = Counter()

    def add(
        self,
        inputs: pl.DataFrame,
        dates: Array | None,
        weights: Floats,
        unreadable: Mapping[str, int] | None = None,
    ) -> None:
        """Count a batch of loans with their decision dates."""
        names, month = _months(dates, inputs.height)
        sizes = [np.bincount(month, values) for values in (None, weights, weights**2)]
        self._unreadable.update(unreadable)
        tables = [np.empty((2, len(names), 0))]
        for name, profile in self._profiles.items():
            column, width = cells_of(inputs, name), len(profile.counts)
            cell = month * width + profile.bins(column)
            counts = [np.bincount(cell, values, len(names) * width) for values in (None, weights)]
            tables.append(np.reshape(counts, (2, len(names), width)))
            if isinstance(profile, NumberProfile):
                self._misfits[name] += profile.count_in_other_unit(column)
        by_month = np.concatenate(tables, axis=2).swapaxes(0, 1)
        for name, size, count in zip(names, np.transpose(sizes), by_month, strict=True):
            self._sizes[name] += size
            self._counts[name] += count

    def result(self) -> Drift:
        """Measure all that was counted."""
        size = np.sum(list(self._sizes.values()), axis=0)
        totals = self._by_column(np.sum(list(self._counts.values()), axis=0))
        whole = [
            self._with_detail(self._measured(name, counts, size, len(totals)), counts, size)
            for name, counts in totals.items()
        ]
        months = sorted(self._sizes.keys() - {_UNDATED})
        monthly = [
            {"month": month}
            | self._measured(name, counts, self._sizes[month], len(totals) * len(months))
            for month in months
            for name, counts in self._by_column(self._counts[month]).items()
        ]
        bins = [
            {"column": name, "bin": label, "reference": before, "share": after, "loans": int(loans)}
            for name, counts in totals.items()
            for label, before, after, loans in zip(
                self._labels[name], *self._shares(name, counts), counts[0], strict=True
            )
            if before or loans
        ]
        whole.sort(key=lambda row: (row["status"] not in ALARMING, -row["psi"]))
        columns = pl.DataFrame(whole, schema_overrides={"column": pl.String, "status": pl.String})
        return Drift(columns, pl.DataFrame(monthly), pl.DataFrame(bins))

    def _by_column(self, counts: Floats) -> dict[str, Floats]:
        ends = np.cumsum([len(labels) for labels in self._labels.values()], dtype=int)
        return dict(zip(self._labels, np.split(counts, ends, axis=1), strict=False))

    def _measured(self, name: str, counts: Floats, size: Floats, tests: int) -> dict[str, Any]:
        """Compare a column's bins with the reference."""
        loans = size[0]
        reference, labels = np.array(self._profiles[name].counts), self._labels[name]
        far = isinstance(self._profiles[name], NumberProfile)
        return {
            "column": name,
            **measure_drift(reference, _effective(counts, size), loans, tests),
            "loans": int(loans),
            "blank": int(counts[0, -1]),
            "unseen": int(counts[0, -2]) if labels[-2] == UNSEEN else 0,
            "far_outside": int(counts[0, [0, labels.index("far above")]].sum()) if far else 0,
        }

    def _with_detail(self, row: dict[str, Any], counts: Floats, size: Floats) -> dict[str, Any]:
        name = row["column"]
        filled, unreadable = row["loans"] - row["blank"], self._unreadable[name]
        if unreadable > max(filled, _MIN_MISFITS):
            row["status"] = UNREADABLE
        elif self._misfits[name] > max(filled / 2, _MIN_MISFITS):
            row["status"] = UNIT_CHANGE
        before, after = self._shares(name, counts)
        moved = psi_terms(self._profiles[name].counts, _effective(counts, size)).argmax()
        return row | {
            "unreadable": unreadable,
            "empty_bin": bool(np.any((before == 0) != (after == 0))),
            "largest_change": f"{self._labels[name][moved]}: {_percent(before[moved])}, "
            f"now {_percent(after[moved])}",
        }

    def _shares(self, name: str, counts: Floats) -> tuple[Floats, Floats]:
        reference = np.array(self._profiles[name].counts)
        return reference / reference.sum(), counts[1] / counts[1].sum()


def _effective(counts: Floats, size: Floats) -> Floats:
    """Scale each bin's weight to effective loans."""
    _, weight, square = size
    return counts[1] * weight / square


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.01 else f"{share:.0%}"


def _months(dates: Array | None, loans: int) -> tuple[list[str], Array]:
    """Return the batch's months, and each loan's position among them."""
    if dates is None:
        return [_UNDATED], np.zeros(loans, np.int64)
    months, position = np.unique(dates.astype("datetime64[M]").view(np.int64), return_inverse=True)
    known = months.view("datetime64[M]")
    return [_UNDATED if np.isnat(month) else str(month) for month in known], position

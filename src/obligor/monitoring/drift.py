"""Counting loans into a profile's frozen bins, month by month, and judging how far they moved."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import chdtrc, xlogy

from obligor.base.arrays import Array, Floats
from obligor.base.cells import cells_of
from obligor.scoring.profile import UNSEEN, ColumnProfile, NumberProfile
from obligor.stats.stability import PSI_ALERT, PSI_WATCH, psi

# The chance, over all columns (and all months) together, of calling sampling noise drift.
FALSE_ALARMS = 0.01
LEAST_LOANS = 20
UNIT_CHANGE, UNREADABLE = "unit change", "unreadable"
ALARMING = ("alert", UNIT_CHANGE, UNREADABLE)

_UNDATED = "undated"
_LEAST_MISFITS = 15


@dataclass(frozen=True)
class Drift:
    """How far each column has moved from its reference.

    Attributes
    ----------
    columns : polars.DataFrame
        Over the whole tape, worst first. ``status`` is stable, watch, alert, unit change,
        unreadable or too few.
    by_month : polars.DataFrame
        The same for each month of decision. It is empty for an undated tape.
    bins : polars.DataFrame
        Each bin's share of the reference and of the tape.
    """

    columns: pl.DataFrame
    by_month: pl.DataFrame
    bins: pl.DataFrame

    @property
    def drifted(self) -> list[str]:
        """The columns that raise an alarm over the whole tape."""
        return self.columns.filter(pl.col("status").is_in(ALARMING))["column"].to_list()

    @property
    def drifted_lately(self) -> list[str]:
        """The columns that raise one in the latest month with enough loans."""
        if not self.by_month.height:
            return []
        judged = self.by_month.filter(pl.col("status") != "too few")
        latest = judged.filter(month=pl.col("month").max(), status="alert")
        return latest["column"].to_list()

    def to_dict(self) -> dict[str, Any]:
        """Return the results as plain data."""
        frames = {name: frame.to_dicts() for name, frame in vars(self).items()}
        return {"drifted": self.drifted, "drifted_lately": self.drifted_lately, **frames}


class DriftCounter:
    """Takes a tape a batch at a time. It keeps counts by month and bin, and no loans."""

    def __init__(self, profiles: Mapping[str, ColumnProfile]) -> None:
        self._profiles = profiles
        self._labels = {name: profile.labels for name, profile in profiles.items()}
        # For each month: its loans, their weight, and their squared weight.
        self._sizes: dict[str, Any] = defaultdict(int)
        # For each column and month: the loans and the weight in each bin.
        self._counts: dict[str, dict[str, Any]] = {name: defaultdict(int) for name in profiles}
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
        for name, size in zip(names, np.transpose(sizes), strict=True):
            self._sizes[name] += size
        self._unreadable.update(unreadable)
        for name, profile in self._profiles.items():
            column, width = cells_of(inputs, name), len(profile.counts)
            cell = month * width + profile.bins(column)
            counts = [np.bincount(cell, values, len(names) * width) for values in (None, weights)]
            by_month = np.reshape(counts, (2, len(names), width)).swapaxes(0, 1)
            for label, count in zip(names, by_month, strict=True):
                self._counts[name][label] += count
            if isinstance(profile, NumberProfile):
                self._misfits[name] += profile.misfits(column)

    def result(self) -> Drift:
        """Judge all that was counted."""
        size = np.sum(list(self._sizes.values()), axis=0)
        totals = {
            name: np.sum(list(counts.values()), axis=0) for name, counts in self._counts.items()
        }
        level = FALSE_ALARMS / max(len(totals), 1)
        whole = [
            self._with_detail(self._judged(name, counts, size, level), counts)
            for name, counts in totals.items()
        ]
        months = sorted(self._sizes.keys() - {_UNDATED})
        monthly = [
            {"month": month}
            | self._judged(name, counts[month], self._sizes[month], level / len(months))
            for month in months
            for name, counts in self._counts.items()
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

    def _judged(self, name: str, counts: Floats, size: Floats, level: float) -> dict[str, Any]:
        """Compare a column's bins with the reference. Weights are scaled to effective loans."""
        loans, weight, square = size
        reference, labels = np.array(self._profiles[name].counts), self._labels[name]
        current = counts[1] * weight / square
        index, p_value = psi(reference, current), same_distribution(reference, current)
        status = "stable"
        if loans < LEAST_LOANS:
            status = "too few"
        elif p_value < level and index >= PSI_WATCH:
            status = "alert" if index >= PSI_ALERT else "watch"
        far = isinstance(self._profiles[name], NumberProfile)
        return {
            "column": name,
            "status": status,
            "psi": index,
            "p_value": p_value,
            "loans": int(loans),
            "blank": int(counts[0, -1]),
            "unseen": int(counts[0, -2]) if labels[-2] == UNSEEN else 0,
            "far_outside": int(counts[0, [0, labels.index("far above")]].sum()) if far else 0,
        }

    def _with_detail(self, row: dict[str, Any], counts: Floats) -> dict[str, Any]:
        name = row["column"]
        filled, unreadable = row["loans"] - row["blank"], self._unreadable[name]
        if unreadable > max(filled, _LEAST_MISFITS):
            row["status"] = UNREADABLE
        elif self._misfits[name] > max(filled / 2, _LEAST_MISFITS):
            row["status"] = UNIT_CHANGE
        before, after = self._shares(name, counts)
        moved = np.abs(after - before).argmax()
        return row | {
            "unreadable": unreadable,
            "empty_bin": bool(np.any((before == 0) != (after == 0))),
            "largest_change": f"{self._labels[name][moved]}: {before[moved]:.0%}, "
            f"now {after[moved]:.0%}",
        }

    def _shares(self, name: str, counts: Floats) -> tuple[Floats, Floats]:
        reference = np.array(self._profiles[name].counts)
        return reference / reference.sum(), counts[1] / counts[1].sum()


def same_distribution(reference: Floats, current: Floats) -> float:
    """Return the G-test's p-value for two sets of counts having one distribution."""
    counts = np.array([reference, current])
    counts = counts[:, counts.any(axis=0)]
    if counts.shape[1] < 2:
        return 1.0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic = 2 * xlogy(counts, counts / expected).sum()
    return float(chdtrc(counts.shape[1] - 1, max(statistic, 0)))


def _months(dates: Array | None, loans: int) -> tuple[list[str], Array]:
    """Return the batch's months, and each loan's position among them."""
    if dates is None:
        return [_UNDATED], np.zeros(loans, np.int64)
    months, position = np.unique(dates.astype("datetime64[M]").view(np.int64), return_inverse=True)
    known = months.view("datetime64[M]")
    return [_UNDATED if np.isnat(month) else str(month) for month in known], position

"""The one measure of drift: the population stability index, where it is beyond chance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import chdtrc, xlogy

from obligor.base.arrays import Floats
from obligor.checks.findings import Finding, note, warning
from obligor.stats.stability import PSI_ALERT, PSI_WATCH, psi

# The chance, over all columns (and all months) together, of calling sampling noise drift.
FALSE_ALARMS = 0.01
MIN_LOANS = 20
UNIT_CHANGE, UNREADABLE = "unit change", "unreadable"
ALARMING = ("alert", UNIT_CHANGE, UNREADABLE)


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
        return self.having(*ALARMING)

    def having(self, *statuses: str) -> list[str]:
        """Return the columns with one of these statuses over the whole tape."""
        return self.columns.filter(pl.col("status").is_in(statuses))["column"].to_list()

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


def measure_drift(reference: Floats, current: Floats, loans: int, tests: int) -> dict[str, Any]:
    """Return the ``status``, ``psi`` and ``p_value`` of two sets of counts over the same bins.

    The counts are of effective loans. ``tests`` is how many such comparisons are being made.
    """
    index, p_value = psi(reference, current), same_distribution(reference, current)
    status = "stable"
    if loans < MIN_LOANS:
        status = "too few"
    elif p_value < FALSE_ALARMS / tests and index >= PSI_WATCH:
        status = "alert" if index >= PSI_ALERT else "watch"
    return {"status": status, "psi": index, "p_value": p_value}


def same_distribution(reference: Floats, current: Floats) -> float:
    """Return the G-test's p-value for two sets of counts having one distribution."""
    counts = np.array([reference, current])
    counts = counts[:, counts.any(axis=0)]
    if counts.shape[1] < 2:
        return 1.0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic = 2 * xlogy(counts, counts / expected).sum()
    return float(chdtrc(counts.shape[1] - 1, max(statistic, 0)))


def drift_findings(drift: Drift) -> list[Finding]:
    """Report each column that has drifted from the training loans to the test loans."""
    return [
        (note if row["status"] == "watch" else warning)(
            "drift",
            row["column"],
            f"Its population stability index from training to test loans is {row['psi']:.2f}. "
            f"The largest change is in {row['largest_change']}.",
        )
        for row in drift.columns.iter_rows(named=True)
        if row["status"] in ("watch", *ALARMING)
    ]

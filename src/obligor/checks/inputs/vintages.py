"""Columns that the lender began, or stopped, recording part of the way through the tape."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.checks.findings import Finding, note, warning
from obligor.loans.vintages import vintage_labels

_MIN_LOANS, _MIN_SHARE = 20, 0.01
_ABSENT, _PRESENT = 0.02, 0.5


def vintage_findings(columns: Mapping[str, pl.Series], dates: Array | None) -> Iterator[Finding]:
    """Find columns that are blank throughout some vintages and mostly filled in others."""
    with_blanks = {name: column for name, column in columns.items() if column.null_count()}
    if dates is None or not with_blanks:
        return
    dated = ~np.isnat(dates)
    labels = vintage_labels(dates[dated]).cast(pl.String)
    names = labels.unique().sort()
    vintage = labels.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.intp)
    loans = np.bincount(vintage, minlength=len(names))
    judged = loans >= _MIN_LOANS
    for name, column in with_blanks.items():
        share = np.bincount(vintage, column.is_not_null().to_numpy()[dated], len(names)) / loans
        absent, present = judged & (share <= _ABSENT), judged & (share >= _PRESENT)
        if loans[absent].sum() >= _MIN_SHARE * len(vintage) and present.any():
            first, last = names.gather(np.flatnonzero(share > _ABSENT)[[0, -1]])
            evidence = (
                f"It is blank throughout {absent.sum()} of {len(names)} vintages "
                f"({loans[absent].sum():,} loans), and filled between {first} and {last}."
            )
            # A column that has stopped will be blank for every new loan.
            stopped = absent[judged][-1]
            yield (warning if stopped else note)("some-vintages", name, evidence)

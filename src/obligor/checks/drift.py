"""Columns whose distribution differs between the training loans and the test loans."""

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.base.cells import columns_of
from obligor.checks.columns import as_numbers, filled, is_category
from obligor.checks.findings import Finding, note, warning
from obligor.stats.stability import PSI_ALERT, PSI_WATCH, psi

_BINS = 10
_MOST_ROWS = 100_000


def drift_findings(train_inputs: pl.DataFrame, test_inputs: pl.DataFrame) -> list[Finding]:
    """Report each column whose stability index is high, beyond what chance gives. Worst first."""
    if train_inputs.is_empty() or test_inputs.is_empty():
        return [note("not-checked", None, "Drift needs both training loans and test loans.")]
    before, after = (
        columns_of(inputs.gather_every(1 + inputs.height // _MOST_ROWS), train_inputs.columns)
        for inputs in (train_inputs, test_inputs)
    )
    found = []
    for name, column in before.items():
        counts = _counts(column, after[name])
        index = psi(*counts)
        # With no drift the index averages this much, which matters on a small tape.
        noise = (np.count_nonzero(counts.sum(axis=0)) - 1) * np.sum(1 / counts.sum(axis=1))
        if index - 2 * noise >= PSI_WATCH:
            found.append((index, _finding(name, index, counts)))
    return [finding for _, finding in sorted(found, key=lambda pair: -pair[0])]


def _counts(before: pl.Series, after: pl.Series) -> Array:
    """Count both sets of loans in the first one's bins. Blanks come last."""
    if is_category(before):
        tally = before.alias("value").cast(pl.String).drop_nulls().value_counts()
        common = pl.Enum(tally.sort("count", "value", descending=True)["value"].head(_BINS))
        sides = [
            as_numbers(
                side.cast(pl.String).cast(common, strict=False).to_physical().fill_null(_BINS)
            )
            + np.where(side.is_null(), np.nan, 0)
            for side in (before, after)
        ]
        cuts = np.arange(_BINS, dtype=float)
    else:
        sides = [as_numbers(before), as_numbers(after)]
        known = np.sort(filled(sides[0]))
        cuts = known[np.arange(1, _BINS) * len(known) // _BINS] if len(known) else known
    places = [np.where(np.isnan(side), _BINS + 1, np.searchsorted(cuts, side)) for side in sides]
    return np.array([np.bincount(place, minlength=_BINS + 2) for place in places])


def _finding(name: str, index: float, counts: Array) -> Finding:
    evidence = f"Its population stability index from training to test loans is {index:.2f}."
    before, after = counts[:, -1] / counts.sum(axis=1)
    if abs(after - before) >= 0.05:
        evidence += f" It is blank for {before:.0%} of the first and {after:.0%} of the second."
    return (warning if index >= PSI_ALERT else note)("drift", name, evidence)

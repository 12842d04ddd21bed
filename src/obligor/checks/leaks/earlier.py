"""Columns that differ between two extracts of the same loans."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.base.cells import columns_of
from obligor.base.errors import InputError, listing
from obligor.base.settings.audit import AuditSettings
from obligor.checks.columns import as_numbers
from obligor.checks.findings import Finding, leak, note
from obligor.checks.leaks import thresholds as th
from obligor.loans.book import LoanBook
from obligor.loans.related.summaries import key_text
from obligor.loans.tape import load_tape

# Two exports may round a number differently.
_ROUNDING = 1e-4


def compare_extracts(
    loans: LoanBook, names: Sequence[str], identifiers: Sequence[str], settings: AuditSettings
) -> list[Finding]:
    """Match the loans by id with those of ``settings.earlier``, and report what changed."""
    every_row = settings.model_copy(update={"where": ()})
    earlier = load_tape(settings.earlier, every_row, loans.tape.rules).table
    now, then = _matching_rows(loans, earlier, identifiers)
    findings = []
    shared = [name for name in names if name in earlier.columns]
    before = columns_of(earlier, shared)
    for name, column in columns_of(loans.table, shared).items():
        changed, in_use = _changes(column.gather(now), before[name].gather(then))
        evidence = f"It differs from the earlier extract on {changed:,} of {len(now):,} loans."
        if changed >= max(th.CHANGED_SHARE * in_use, min(th.MIN_CHANGES, in_use), 1):
            findings.append(leak("changed", name, evidence))
        elif changed:
            findings.append(note("corrected", name, evidence))
    if absent := [name for name in names if name not in shared]:
        findings.append(note("not-checked", None, f"The earlier extract lacks {listing(absent)}."))
    return findings


def _matching_rows(
    loans: LoanBook, earlier: pl.DataFrame, identifiers: Sequence[str]
) -> tuple[Array, Array]:
    named = loans.tape.roles.id
    keys = [key for key in ([named] if named else identifiers) if key in earlier.columns]
    if not keys:
        raise InputError("--earlier needs a loan identifier that both extracts have. Give --id.")
    key = max(keys, key=lambda name: loans.table.get_column(name).n_unique())
    now, then = (
        key_text(table.get_column(key)).to_frame().with_row_index("row").unique("key", keep="none")
        for table in (loans.table, earlier)
    )
    both = now.join(then, on="key").sort("row")
    if both.is_empty():
        raise InputError(
            f"No value of {key!r} is in both extracts. --earlier takes an older extract of the "
            "same loans; check it, and check --id."
        )
    return both["row"].to_numpy(), both["row_right"].to_numpy()


def _changes(now: pl.Series, then: pl.Series) -> tuple[int, int]:
    """Count the loans that changed, and those on which either value is not the commonest."""
    if now.dtype.is_numeric():
        same = np.isclose(as_numbers(now), as_numbers(then), rtol=_ROUNDING, equal_nan=True)
    else:
        now, then = (side.cast(pl.String).str.to_lowercase() for side in (now, then))
        same = now.eq_missing(then).to_numpy()
    commonest = now.value_counts()["count"].to_numpy().max()
    changed = int((~same).sum())
    return changed, max(len(now) - int(commonest), changed)

"""The order in which the leak checks run. A leak found by one is evidence for the next."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.base.cells import columns_of
from obligor.base.dataset import Dataset
from obligor.checks.findings import LEAK_CODES, Finding, note
from obligor.checks.leaks import thresholds as th
from obligor.checks.leaks.accruals import grows_until_default, grows_until_extract, off_schedule
from obligor.checks.leaks.dates import late_dates
from obligor.checks.leaks.families import filled_with_leaks
from obligor.checks.leaks.pairs import leaking_pairs, refreshed_scores, revised_copies
from obligor.checks.leaks.search import LeakSearch
from obligor.checks.leaks.single_column import (
    named_leaks,
    numeric_leaks,
    outliers,
    penalties,
    single_column_leaks,
    strong_columns,
)
from obligor.checks.leaks.sums import parts_of_leaks
from obligor.loans.book import LoanBook
from obligor.loans.moments import MOMENTS

Check = Callable[[LeakSearch], Iterator[Finding]]

# Numbers go before dates, so that a leaked count of months cannot pass for a loan's term.
_FIRST: tuple[Check, ...] = (
    numeric_leaks,
    late_dates,
    single_column_leaks,
    grows_until_extract,
    leaking_pairs,
    off_schedule,
)
_WITHOUT_OUTCOME: tuple[Check, ...] = (late_dates, grows_until_extract, filled_with_leaks)
_BY_OTHER_LEAKS: tuple[Check, ...] = (
    filled_with_leaks,
    refreshed_scores,
    parts_of_leaks,
    grows_until_default,
    outliers,
    penalties,
    revised_copies,
)


def find_leaks(loans: LoanBook, names: Sequence[str], known: Sequence[str]) -> list[Finding]:
    """Look for leaks among ``names``, with the help of those already ``known``."""
    defaulted = loans.defaulted
    if (dated := loans.tape.roles.default_date) in loans.table.columns:
        known = list(dict.fromkeys([*known, dated]))
        defaulted = _ever_defaulted(loans, loans.table.get_column(dated))
    if not names:
        return []
    inputs = pl.DataFrame(columns_of(loans.table, [*names, *known]))
    search = LeakSearch(Dataset(inputs, defaulted, dates=loans.dates), known)
    findings = list(_not_checked(search, len(loans)))
    if min(search.goods, search.defaults) < th.MIN_PER_CLASS:
        return findings + _run(search, _WITHOUT_OUTCOME)
    findings += _run(search, _FIRST)
    # When a hardship plan starts, arrears and payments so far are known, whatever their names.
    by_name = partial(named_leaks, mid_life=MOMENTS[loans.outcome.moment].mid_life)
    while more := _run(search, [*_BY_OTHER_LEAKS, by_name]):
        findings += more
    return findings + list(strong_columns(search))


def _run(search: LeakSearch, checks: Sequence[Check]) -> list[Finding]:
    findings = []
    for check in checks:
        for finding in check(search):
            if finding.column is not None and finding.column not in search.leaks:
                findings.append(finding)
                if finding.code in LEAK_CODES:
                    search.leaks.append(finding.column)
    return findings


def _ever_defaulted(loans: LoanBook, dated: pl.Series) -> Array:
    """Count defaults beyond the horizon too: leaks follow the event, whenever it came."""
    if loans.outcome.horizon is None:
        return loans.defaulted
    ever = np.maximum(loans.defaulted, dated.alias("date").is_not_null().to_numpy())
    # Some tapes give every loan a date of closing, which then marks nothing.
    return ever if ever.mean() < (1 + loans.defaulted.mean()) / 2 else loans.defaulted


def _not_checked(search: LeakSearch, count: int) -> Iterator[Finding]:
    if search.sample.dates is None:
        yield note(
            "not-checked",
            None,
            "With no decision date, the checks of dates, ages and vintages could not run. "
            "If the tape has one, name it with --date.",
        )
    if min(search.goods, search.defaults) < th.MIN_PER_CLASS:
        yield note(
            "not-checked",
            None,
            f"With {search.defaults:,} defaults and {search.goods:,} good loans, the checks that "
            f"compare the two could not run. They need {th.MIN_PER_CLASS} of each.",
        )
    if len(search.sample) < count:
        yield note(
            "not-checked",
            None,
            f"The search for leaks used a random {len(search.sample):,} of the {count:,} "
            "loans, and its evidence counts those.",
        )

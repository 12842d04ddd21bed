"""The order in which the leak checks run. A column convicted by one is evidence for the next."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.checks.findings import LEAK_CODES, Finding, note
from obligor.checks.leaks.ageing import grows_until_default, grows_until_extract
from obligor.checks.leaks.alone import giveaways, lone_peaks, numeric_giveaways, remarks
from obligor.checks.leaks.case import Case
from obligor.checks.leaks.combined import combined_signs, penalties
from obligor.checks.leaks.dates import late_dates
from obligor.checks.leaks.identities import parts_of_leaks
from obligor.checks.leaks.pairs import telling_pairs
from obligor.checks.leaks.refreshed import refreshed_scores
from obligor.checks.leaks.revised import revised_copies
from obligor.checks.leaks.schedule import off_schedule
from obligor.checks.leaks.together import filled_with_leaks
from obligor.loans.book import LoanBook
from obligor.loans.moments import MOMENTS

Check = Callable[[Case], Iterator[Finding]]

# Numbers go before dates, so that a leaked count of months cannot pass for a loan's term.
_FIRST: tuple[Check, ...] = (
    numeric_giveaways,
    late_dates,
    giveaways,
    grows_until_extract,
    telling_pairs,
    off_schedule,
)
_WITHOUT_OUTCOME: tuple[Check, ...] = (late_dates, grows_until_extract, filled_with_leaks)
_BY_OTHER_LEAKS: tuple[Check, ...] = (
    filled_with_leaks,
    refreshed_scores,
    parts_of_leaks,
    grows_until_default,
    lone_peaks,
    penalties,
    revised_copies,
)
_FEWEST_OF_A_CLASS = 10


def hunt_leaks(loans: LoanBook, names: Sequence[str], known: Sequence[str]) -> list[Finding]:
    """Look for leaks among ``names``, with the help of those already ``known``."""
    witnesses = list(known)
    defaulted = loans.defaulted
    if (dated := _default_dates(loans)) is not None:
        witnesses.append(dated.name)
        defaulted = _ever_defaulted(loans, dated)
    case = Case(loans.table, names, defaulted, loans.dates, dict.fromkeys(witnesses))
    findings = list(_limits(case, len(loans)))
    if min(case.goods, case.defaults) < _FEWEST_OF_A_CLASS:
        return findings + _run(case, _WITHOUT_OUTCOME)
    findings += _run(case, _FIRST)
    # When a hardship plan starts, arrears and payments so far are known, whatever their names.
    by_name = partial(combined_signs, mid_life=MOMENTS[loans.outcome.moment].mid_life)
    while more := _run(case, [*_BY_OTHER_LEAKS, by_name]):
        findings += more
    return findings + list(remarks(case))


def _run(case: Case, checks: Sequence[Check]) -> list[Finding]:
    findings = []
    for check in checks:
        for finding in check(case):
            if finding.column is not None and finding.column not in case.leaks:
                findings.append(finding)
                if finding.code in LEAK_CODES:
                    case.leaks.append(finding.column)
    return findings


def _default_dates(loans: LoanBook) -> pl.Series | None:
    name = loans.tape.roles.default_date
    return loans.table.get_column(name) if name in loans.table.columns else None


def _ever_defaulted(loans: LoanBook, dated: pl.Series) -> Array:
    """Count defaults beyond the horizon too: leaks follow the event, whenever it came."""
    if loans.outcome.horizon is None:
        return loans.defaulted
    ever = np.maximum(loans.defaulted, dated.alias("date").is_not_null().to_numpy())
    # Some tapes give every loan a date of closing, which then marks nothing.
    return ever if ever.mean() < (1 + loans.defaulted.mean()) / 2 else loans.defaulted


def _limits(case: Case, count: int) -> Iterator[Finding]:
    if case.dates is None:
        yield note(
            "not-checked",
            None,
            "With no decision date, the checks of dates, ages and vintages could not run. "
            "If the tape has one, name it with --date.",
        )
    if min(case.goods, case.defaults) < _FEWEST_OF_A_CLASS:
        yield note(
            "not-checked",
            None,
            f"With {case.defaults:,} defaults and {case.goods:,} good loans, the checks that "
            f"compare the two could not run. They need {_FEWEST_OF_A_CLASS} of each.",
        )
    if case.goods + case.defaults < count:
        yield note(
            "not-checked",
            None,
            f"The search for leaks used a random {case.goods + case.defaults:,} of the {count:,} "
            "loans, and its evidence counts those.",
        )

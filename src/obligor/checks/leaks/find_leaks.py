"""The order in which the leak checks run. A leak is evidence for later checks; a doubt is not."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from obligor.checks.findings import DOUBTFUL, LEAK_CODES, Finding, note
from obligor.checks.leaks import thresholds as th
from obligor.checks.leaks.detectors import accruals, dates, families, pairs, single_column, sums
from obligor.checks.leaks.search import LeakSearch
from obligor.loans.book import LoanBook
from obligor.loans.moments import MOMENTS

Check = Callable[[LeakSearch], Iterator[Finding]]

# Numbers go before dates, so that a leaked count of months cannot pass for a loan's term.
_FIRST: tuple[Check, ...] = (
    partial(single_column.single_column_leaks, numbers_only=True),
    dates.late_dates,
    single_column.single_column_leaks,
    accruals.grows_until_extract,
    pairs.leaking_pairs,
    accruals.off_schedule,
    sums.principal_repaid,
)
_BY_OTHER_LEAKS: tuple[Check, ...] = (
    families.filled_with_leaks,
    pairs.refreshed_scores,
    sums.parts_of_leaks,
    accruals.grows_until_default,
    pairs.revised_copies,
)
_WITHOUT_OUTCOME: tuple[Check, ...] = (
    dates.late_dates,
    accruals.grows_until_extract,
    families.filled_with_leaks,
)


def find_leaks(loans: LoanBook, names: Sequence[str], known: Sequence[str]) -> list[Finding]:
    """Look for leaks and doubtful columns among ``names``, helped by the leaks already ``known``.

    A column has one finding: that it is a leak, or else the first doubt, or else a note.
    """
    if not names:
        return []
    events = (loans.tape.roles.default_date, loans.tape.roles.end_date)
    dated = [name for name in loans.table.columns if name in events and name not in known]
    search = LeakSearch(loans, names, [*known, *dated])
    found: dict[str, Finding] = {}

    def run(*checks: Check) -> bool:
        """Record what the checks find, and say whether that includes a leak."""
        before = len(search.leaks)
        for finding in (finding for check in checks for finding in check(search)):
            name = str(finding.column)
            if name in search.leaks:
                continue
            if finding.code in LEAK_CODES:
                search.leaks.append(name)
            elif name in search.doubtful:
                continue
            elif finding.code == DOUBTFUL:
                search.doubtful.add(name)
            elif name in found:
                continue
            found[name] = finding
        return len(search.leaks) > before

    # When a hardship plan starts, arrears and payments so far are known, whatever their names.
    by_name = partial(single_column.named_leaks, mid_life=MOMENTS[loans.outcome.moment].mid_life)
    if not search.has_both_classes:
        run(*_WITHOUT_OUTCOME, families.follow_status)
    else:
        run(*_FIRST, families.follow_status)
        while run(*_BY_OTHER_LEAKS, by_name):
            pass
        run(families.numbered_series, families.fill_with_age, accruals.counts_down)
        run(single_column.outliers, single_column.strong_columns)
    return [*_not_checked(search, len(loans)), *found.values()]


def _not_checked(search: LeakSearch, count: int) -> Iterator[Finding]:
    if search.sample.dates is None:
        yield note(
            "not-checked",
            None,
            "With no decision date, the checks of dates, ages and vintages could not run. "
            "If the tape has one, name it with --date.",
        )
    if not search.has_both_classes:
        yield note(
            "not-checked",
            None,
            f"With {search.defaults:,} defaults and {search.goods:,} good loans, the checks that "
            f"compare the two could not run. They need {th.MIN_PER_CLASS} of each.",
        )
    if (compared := search.goods + search.defaults) < count:
        thinned = ", with fewer of the young and the late ones" * (compared < len(search.sample))
        yield note(
            "sample-searched",
            None,
            f"The search for leaks compared a random {compared:,} of the {count:,} loans{thinned}, "
            "and its evidence counts those.",
        )

"""Leaks in a panel, where today's arrears, balance and payments are known and may be strong."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from obligor.base.arrays import Array
from obligor.checks.findings import DOUBTFUL, LEAK_CODES, Finding, leak, note
from obligor.checks.leaks import thresholds as th
from obligor.checks.leaks.detectors import dates, families, pairs, single_column
from obligor.checks.leaks.search import LeakSearch
from obligor.loans.panel.book import PanelBook
from obligor.loans.panel.states import outcome_columns
from obligor.reading.columns import name_words

_MIN_AMOUNT = 500
_SCHEDULED = {"next", "due", "maturity", "mat", "scheduled", "expected", "reset", "first"}


def layout_findings(loans: PanelBook) -> Iterator[Finding]:
    """Leave out what the order of the rows shows to be unusable."""
    period = loans.panel.calendar.column
    if not loans.panel.calendar.by_age:
        yield note("role", period, "It is the period.")
    for name, evidence in loans.hindsight.items():
        yield leak("hindsight", name, evidence)
    for summary in loans.panel.summaries:
        if summary.kind == "elapsed":
            yield note("role", summary.column, f"It is a period, and enters as {summary.name!r}.")


def panel_leaks(loans: PanelBook, names: Sequence[str], known: Sequence[str]) -> list[Finding]:
    """Judge the fixed columns loan by loan, and all columns among rows with the same arrears."""
    arrears = loans.panel.arrears
    today = [*outcome_columns(loans.outcome, loans.table), arrears and arrears.column]
    names = [name for name in names if name not in (*today, *loans.panel.definitions)]
    fixed = [name for name in names if name in loans.fixed]
    first_rows = np.flatnonzero(np.diff(loans.loan, prepend=-1))
    samples = [(first_rows, fixed, "")] + [
        (one_row_each(loans, loans.state == state), names, " This is among rows of equal arrears.")
        for state in np.unique(loans.state)
    ]
    found: dict[str, Finding] = {}
    for rows, columns, among in samples:
        leaks = [name for name, finding in found.items() if finding.code in LEAK_CODES]
        if columns := [name for name in columns if name not in leaks]:
            search = LeakSearch(loans.take(rows), columns, [] if among else known)
            for finding in _search(search, is_fixed=not among):
                if finding.code in LEAK_CODES or str(finding.column) not in found:
                    said = among * bool(arrears) * (finding.code != "late-date")
                    found[str(finding.column)] = replace(finding, evidence=finding.evidence + said)
    ended = first_rows[loans.ended[first_rows]]
    if (fixed := [name for name in fixed if name not in found]) and len(ended):
        found |= {str(each.column): each for each in _final_outcomes(loans.take(ended), fixed)}
    return list(found.values())


def _final_outcomes(ended: PanelBook, names: list[str]) -> Iterator[Finding]:
    """Find what tells repaid loans from defaults, and is hidden among the open ones.

    Young loans and long terms end mostly in default, so only statuses and amounts are judged.
    """
    search = LeakSearch(ended, names, [])
    if min(search.goods, search.defaults) < th.MIN_PER_CLASS:
        return
    yield from (f for f in single_column.single_column_leaks(search) if f.code == "restates-target")
    large = [n for n in search.numeric if np.median(np.nan_to_num(search.values[n])) > _MIN_AMOUNT]
    if len(large) > 1:
        yield from (
            f for f in pairs.leaking_pairs(LeakSearch(ended, large, [])) if f.code in LEAK_CODES
        )


def one_row_each(loans: PanelBook, marked: Array) -> Array:
    """Pick one of each loan's ``marked`` rows at random, so that no loan counts many times."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(marked))
    return rows[np.unique(loans.loan[rows], return_index=True)[1]]


def orphaned_summaries(loans: PanelBook, reasons: dict[str, Finding]) -> Iterator[Finding]:
    """Leave out the summaries of a column that is itself left out."""
    for summary in loans.panel.summaries:
        reason = reasons.get(summary.column)
        if reason is not None and reason.code not in ("role", "constant"):
            evidence = f"It is worked out from {summary.column!r}, which is left out."
            yield note("from-unused", summary.name, evidence)


def _search(search: LeakSearch, *, is_fixed: bool) -> Iterator[Finding]:
    def recorded(findings: Iterator[Finding]) -> Iterator[Finding]:
        for finding in list(findings):
            if finding.code in LEAK_CODES and finding.column not in search.leaks:
                search.leaks.append(str(finding.column))
                yield finding
            elif finding.code == DOUBTFUL:
                yield finding

    late = dates.late_dates(search)
    yield from recorded(f for f in late if not _SCHEDULED & set(name_words(str(f.column))))
    if min(search.goods, search.defaults) < th.MIN_PER_CLASS:
        return
    yield from recorded(single_column.single_column_leaks(search))
    if is_fixed:
        # What never changes cannot be today's balance or arrears, whatever its name says.
        yield from recorded(families.filled_with_leaks(search))
        yield from recorded(single_column.named_leaks(search, mid_life=False))
        yield from recorded(single_column.outliers(search))

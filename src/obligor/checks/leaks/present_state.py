"""Columns that give a loan's arrears, stage or balance on the day of the extract.

A servicing system resets them when a loan closes, so they may barely predict default, and yet mark
the loans that are still open.
"""

import re
from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from obligor.base.arrays import Floats
from obligor.checks.columns import as_numbers, filled
from obligor.checks.findings import Finding, doubt, leak
from obligor.checks.leaks import thresholds as th
from obligor.checks.leaks.names import name_hint, names_the_past
from obligor.checks.leaks.outcomes import ever_defaulted, vintages
from obligor.loans.arrears import lateness
from obligor.loans.book import LoanBook
from obligor.loans.vocabulary import consists_of, mentions
from obligor.stats.incidence import MATURED, OPEN, PREPAID

_BESIDE = "now? loan? distress_alone? qualifier?"
_ARREARS_NAMES = (
    f"dpd days? -count {_BESIDE}",
    f"arrears|late days|months|weeks number? count? {_BESIDE}",
    f"arrears|late distress_alone|progress {_BESIDE}",
)
# An account's or a card's balance is the borrower's own.
_BALANCE_NAMES = (
    "owed|remaining principal? balance? amount? now? loan? -thing",
    "balance now|principal|loan_alone amount? loan? -thing",
)
_STAGE_NAME = f"distress_alone accounting? digits? {_BESIDE}"
_STAGE = re.compile(r"\D*0?[0-3](\.0)?\D?|poci", re.IGNORECASE)
_STATE_WORDS = ("arrears", "late", "balance", "money", "owed", "principal", "distress_alone")


def present_states(loans: LoanBook, columns: Mapping[str, pl.Series]) -> Iterator[Finding]:
    """Find them by their values where the name is vague, and doubt them where it is plain."""
    terms = loans.tape.terms.columns.values()
    for name, column in columns.items():
        if name in terms or column.dtype == pl.Date:
            continue
        if not (name_hint(name) or mentions(name, *_STATE_WORDS)):
            continue
        if evidence := _reset_on_closing(loans, column) or _runs_down(loans, name, column):
            yield leak("present-state", name, evidence)
        elif state := _named_state(loans, name, column):
            yield doubt(name, f"It is named for a loan's {state} today, and not at the decision.")


def _reset_on_closing(loans: LoanBook, column: pl.Series) -> str | None:
    """Describe a column that open loans have set, and repaid loans of the same vintages do not."""
    event = loans.histories.event
    repaid, running = np.isin(event, (PREPAID, MATURED)), event == OPEN
    if not (repaid.any() and running.any()):
        return None
    values = as_numbers(column)
    distinct, counts = np.unique(values[repaid], return_counts=True)
    is_set = ~np.isnan(values) & (values != distinct[counts.argmax()])
    if column.dtype.is_numeric():
        is_set &= values != 0
    vintage = np.zeros(len(loans), int) if loans.dates is None else vintages(loans.dates)
    rate = np.bincount(vintage, is_set & running) / np.bincount(vintage, running).clip(1)
    expected, seen = rate[vintage[repaid]].sum(), is_set[repaid].sum()
    if expected < th.RESET_MIN_EXPECTED or seen > th.RESET_MAX_SHARE * expected:
        return None
    return (
        f"It is set on {is_set[running].mean():.1%} of open loans and {is_set[repaid].mean():.1%} "
        "of repaid ones, as a loan's arrears, stage or balance is today."
    )


def _runs_down(loans: LoanBook, name: str, column: pl.Series) -> str | None:
    """Describe a balance that lies between nothing and the amount lent, and falls with age."""
    if not mentions(name, "balance", "money", "owed", "principal"):
        return None
    shares, age = _shares_of_amount(loans, column), loans.histories.age
    known = np.isfinite(shares + age)
    if known.sum() < th.BALANCE_MIN_LOANS or not (np.ptp(shares[known]) and np.ptp(age[known])):
        return None
    low, high = np.quantile(shares[known], [0.1, 0.95])
    falls = np.corrcoef(shares[known].clip(max=1), age[known])[0, 1] <= th.BALANCE_AGE_CORRELATION
    if falls and low < 0.7 < high <= th.BALANCE_MAX_SHARE:
        return "As a share of the amount lent, it falls with the loan's age, as its balance does."
    return None


def _named_state(loans: LoanBook, name: str, column: pl.Series) -> str | None:
    if names_the_past(name):
        return None
    if any(consists_of(name, pattern) for pattern in _ARREARS_NAMES):
        return None if _precede_default(loans, column) else "arrears"
    if consists_of(name, _STAGE_NAME):
        levels = column.drop_nulls().unique().cast(pl.String)
        return "stage" if all(map(_STAGE.fullmatch, levels)) else None
    if column.dtype.is_numeric() and any(consists_of(name, each) for each in _BALANCE_NAMES):
        # A balance that often passes the amount lent is that of other debts.
        above = filled(_shares_of_amount(loans, column)) > th.BALANCE_MAX_SHARE
        return None if above.sum() > th.BALANCE_MAX_ABOVE * len(above) else "balance"
    return None


def _precede_default(loans: LoanBook, column: pl.Series) -> bool:
    """Say whether arrears are those of an earlier review, where defaults were only a little late.

    Today a default is 90 days late, or has closed and shows nothing.
    """
    late, bad = np.nan_to_num(lateness(column)), ever_defaulted(loans) > 0
    early = (late > 0) & (late < (3 if late.max() <= th.MAX_MONTHS_LATE else 90))
    if bad.all() or early[bad].sum() < max(th.MIN_PER_CLASS, np.sum(late[bad] > 0) / 2):
        return False
    return bool(early[bad].mean() >= th.EARLY_ARREARS_LIFT * early[~bad].mean() > 0)


def _shares_of_amount(loans: LoanBook, column: pl.Series) -> Floats:
    amounts = loans.tape.terms.amounts(loans.table)
    return np.abs(as_numbers(column)) / np.where(amounts > 0, amounts, np.nan)

"""The lender's own rate, grade and estimates, which do not exist yet on application."""

import re
from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from obligor.base.arrays import Array
from obligor.base.cells import columns_of
from obligor.checks.columns import as_numbers, auc_alone, is_category, levels_of, ranks, sampled
from obligor.checks.findings import Finding, note, warning
from obligor.loans.book import LoanBook
from obligor.loans.vocabulary import consists_of, mentions

_OF_THIS_LOAN = (
    "loan? borrower? granted? origination? percent? basis_points? monthly? yearly? months? years? "
    "digits?"
)
# What the applicant or a bureau supplies is known, however closely the price follows it.
_FROM_OUTSIDE = "external bureau_score income debt_ratio ltv arrears term amount".split()
_LETTER_GRADE = re.compile(r"([A-H])\1{0,2}[1-5+-]?|HR|NC")
_MIN_LETTERS = 4
_MIN_CORRELATION = 0.9
# A ranking that many loans lack would be too easy a baseline.
_MIN_FILLED = 0.8


def lender_view_findings(loans: LoanBook, columns: Mapping[str, pl.Series]) -> Iterator[Finding]:
    """Find them by role or name, by their letters, or by how closely they follow one of those."""
    sample = {name: sampled(column) for name, column in columns.items()}
    defaulted = sampled(pl.Series(loans.defaulted)).to_numpy()
    evidence = dict.fromkeys(loans.tape.roles.lender_view, "The lender sets it")
    rate, rankings = loans.tape.terms.columns.get("rate"), {}
    if rate is not None:
        evidence.setdefault(rate, "It is read as the loan's interest rate, which is set")
    for name, column in sample.items():
        if what := _named_as(name, column):
            evidence.setdefault(name, f"Its name says that it is the lender's {what}, which is set")
        elif _is_grade(name, column, defaulted):
            what = "grade"
            evidence.setdefault(
                name, "Its letters rank risk as a lender's grade does, so it is set"
            )
        # An instalment follows the amount, which the applicant chose.
        if name == rate or (what and what != "instalment"):
            rankings[name] = ranks(as_numbers(column))
    for name, column in sample.items():
        if name in evidence or not column.dtype.is_numeric() or mentions(name, *_FROM_OUTSIDE):
            continue
        own = ranks(as_numbers(column))
        for other, ranking in rankings.items():
            if abs(own @ ranking) >= _MIN_CORRELATION:
                evidence.setdefault(name, f"It ranks loans as {other!r} does, so it too is set")
    for name, text in evidence.items():
        yield note("lender-view", name, f"{text} after the application.")
    if not evidence:
        yield warning(
            "no-lender-view",
            None,
            "No column looks like the lender's own rate, grade or estimate. If the tape has any, "
            "name them with --lender-view.",
        )


def own_ranking(loans: LoanBook, names: Iterable[str]) -> str | None:
    """Return the finest of the lender's grades among ``names``, or else of its estimates."""
    defaulted = sampled(pl.Series(loans.defaulted)).to_numpy()
    found = {}
    for name, cells in columns_of(loans.table, names).items():
        column = sampled(cells)
        what = _named_as(name, column) or ("grade" if _is_grade(name, column, defaulted) else None)
        usable = is_category(column) or column.dtype.is_numeric()
        if what in ("grade", "estimate") and usable and column.count() >= _MIN_FILLED * len(column):
            found[name] = (what == "grade", column.n_unique())
    return max(found, key=found.__getitem__, default=None)


def _named_as(name: str, column: pl.Series) -> str | None:
    if mentions(name, "external", "bureau_score"):
        return None
    if mentions(name, "grade") and not mentions(name, "coded"):
        return "grade"
    if not column.dtype.is_numeric():
        return None
    # A bare "rate" of a period may be the market's.
    if any(consists_of(name, f"{words} {_OF_THIS_LOAN}") for words in ("rate period?", "price")):
        return "rate"
    if consists_of(name, f"instalment amount? {_OF_THIS_LOAN}"):
        return "instalment"
    # "Accounts ever 120 PD" counts arrears.
    counts = mentions(name, "number", "days")
    return "estimate" if mentions(name, "estimate") and not counts else None


def _is_grade(name: str, column: pl.Series, defaulted: Array) -> bool:
    levels = levels_of(column) if is_category(column) else []
    return (
        len({level[:1] for level in levels}) >= _MIN_LETTERS
        and not mentions(name, *_FROM_OUTSIDE)
        and all(map(_LETTER_GRADE.fullmatch, levels))
        and auc_alone(as_numbers(column), defaulted).low > 0.53
    )

"""The lender's own rate, grade and estimates, which do not exist yet on application."""

import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import cells_of, columns_of
from obligor.base.settings.tape import MAX_MONTHS
from obligor.checks.columns import (
    as_numbers,
    auc_alone,
    is_category,
    is_whole,
    levels_of,
    ranks,
    sampled,
)
from obligor.checks.findings import Finding, note, warning
from obligor.loans.book import LoanBook
from obligor.loans.terms import annuity_share
from obligor.loans.vocabulary import consists_of, mentions
from obligor.reading.values.levels import natural_order

_OF_THIS_LOAN = (
    "loan? borrower? granted? origination? percent? basis_points? monthly? yearly? months? years? "
    "digits?"
)
# What the applicant or a bureau supplies is known, however closely the price follows it.
_FROM_OUTSIDE = "external bureau_score income debt_ratio ltv arrears term amount".split()
_LETTER_GRADE = re.compile(r"([A-H])\1{0,2}[1-5+-]?|HR|NC")
_ORDERED_CODE = re.compile(r"(?P<prefix>\D{0,12}?)\d{1,2}|[A-Z]\d?[+-]?")
_OUTLET = "outlet of_outlet? code? number? loan? origination? digits?"
_MIN_LETTERS = 4
_MIN_CORRELATION = 0.9
# A ranking that many loans lack would be too easy a baseline.
_MIN_FILLED = 0.8
# The search for the rate behind an instalment: its size, and how closely and often it must fit.
_SEARCHED_ROWS, _SEARCHED_COLUMNS, _MIN_ROWS = 100, 40, 20
_TOLERANCE, _MIN_FIT = 0.005, 0.8
# To a monthly fraction from a yearly fraction, percentage or basis points, or a monthly percentage.
_RATE_SCALES = np.array([1 / 12, 1 / 1200, 1 / 120_000, 1 / 100])
_MAX_COST, _MAX_MONTHLY_RATE = 6, 0.5


def lender_view_findings(loans: LoanBook, columns: Mapping[str, pl.Series]) -> Iterator[Finding]:
    """Find them by role, name, letters or the instalment, or by how closely they follow those."""
    sample = {name: sampled(column) for name, column in columns.items()}
    defaulted = sampled(pl.Series(loans.defaulted)).to_numpy()
    evidence = dict.fromkeys(loans.tape.roles.lender_view, "The lender sets it")
    rate, rankings = loans.tape.terms.columns.get("rate"), {}
    if rate is not None:
        evidence.setdefault(rate, "It is read as the loan's interest rate, which is set")
    elif found := _annuity(loans.table):
        amount, term, rate, instalment = found
        contract = f"{amount!r} over {term!r} at the rate {rate!r} gives {instalment!r}"
        for name in (rate, instalment):
            evidence.setdefault(name, f"{contract} as the instalment, so the lender sets it")
    if rate is not None:
        # A model may have the grade without the rate.
        rankings[rate] = ranks(as_numbers(sampled(cells_of(loans.table, rate))))
    for name, column in sample.items():
        if what := _named_as(name, column):
            evidence.setdefault(name, f"Its name says that it is the lender's {what}, which is set")
        elif _is_grade(name, column, defaulted):
            what = "grade"
            evidence.setdefault(
                name, "Its letters rank risk as a lender's grade does, so it is set"
            )
        # An instalment follows the amount, which the applicant chose.
        if what and what != "instalment":
            rankings[name] = ranks(as_numbers(column))
    for name, column in sample.items():
        if name in evidence or mentions(name, *_FROM_OUTSIDE):
            continue
        values = as_numbers(column) if column.dtype.is_numeric() else _code_order(name, column)
        if values is None:
            continue
        own = ranks(values)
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


def names_outlet(name: str) -> bool:
    """Say whether a column is the lender's own branch, officer, dealer or channel.

    >>> [names_outlet(name) for name in ("Filiale", "loan_officer_id", "store_cards")]
    [True, True, False]
    """
    return consists_of(name, _OUTLET)


def _annuity(table: pl.DataFrame) -> tuple[str, str, str, str] | None:
    """Find, whatever their names, an amount, a term and a rate that give an instalment."""
    rows = table.gather_every(table.height // _SEARCHED_ROWS + 1)
    numbers = {
        name: values
        for name, column in columns_of(rows).items()
        if column.dtype.is_numeric() and np.mean((values := as_numbers(column)) > 0) >= _MIN_FIT
    }
    names = list(numbers)[:_SEARCHED_COLUMNS]
    if rows.height < _MIN_ROWS or not names:
        return None
    matrix = np.array([np.where(numbers[name] > 0, numbers[name], np.nan) for name in names])
    rates = matrix[:, None] * _RATE_SCALES[:, None]
    rates = np.where(rates <= _MAX_MONTHLY_RATE, rates, np.nan)
    with np.errstate(all="ignore"):
        for term, values in zip(names, matrix, strict=True):
            if np.nanmax(values) > MAX_MONTHS or not is_whole(values):
                continue
            for months in (values, 12 * values):
                shares = annuity_share(rates, months)
                if found := _paid_as(shares, matrix, months):
                    amount, rate, instalment = (names[place] for place in found)
                    return amount, term, rate, instalment
    return None


def _paid_as(shares: Floats, matrix: Floats, months: Floats) -> tuple[int, int, int] | None:
    """Return the places of an amount, a rate and an instalment that is its share of the amount."""
    paid = matrix[None] / matrix[:, None]
    costs = paid * months
    plausible = np.mean((costs > 1 + 2 * _TOLERANCE) & (costs < _MAX_COST), axis=2) >= _MIN_FIT
    for amount, instalment in np.argwhere(plausible):
        # Any column that hardly varies would fit loans that all have one rate.
        typical = np.nanmedian(costs[amount, instalment])
        if np.mean(np.abs(costs[amount, instalment] / typical - 1) < _TOLERANCE) >= _MIN_FIT:
            continue
        fits = np.mean(np.abs(shares / paid[amount, instalment] - 1) < _TOLERANCE, axis=2)
        rate = int(fits.max(axis=1).argmax())
        if fits.max() >= _MIN_FIT and rate not in (amount, instalment):
            return int(amount), rate, int(instalment)
    return None


def _code_order(name: str, column: pl.Series) -> Floats | None:
    """Return each loan's place among codes such as CR1 to CR12, or None for any other column."""
    levels = levels_of(column) if is_category(column) else []
    if len(levels) < _MIN_LETTERS or mentions(name, "coded", "reason"):
        return None
    found = [_ORDERED_CODE.fullmatch(level) for level in levels]
    if None in found or len({each["prefix"] for each in found if each}) > 1:
        return None
    return as_numbers(column.cast(pl.String).cast(pl.Enum(sorted(levels, key=natural_order))))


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

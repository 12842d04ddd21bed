"""Columns that no model should get, whatever the outcome."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import polars as pl

from obligor.checks.columns import is_category
from obligor.checks.findings import Finding, leak, note
from obligor.checks.identifiers import identifier_evidence
from obligor.loans.book import LoanBook

# Two columns are compared in full only if they agree on a spread of about this many rows.
_PROBE_ROWS = 500
_FEWEST_PERIODS = 4


def role_columns(loans: LoanBook, columns: Mapping[str, pl.Series]) -> Iterator[Finding]:
    """Find the columns that frame the problem and are no part of it."""
    roles = loans.tape.roles
    jobs = {
        "the outcome": roles.target,
        "the decision date": roles.date,
        "the loan's identifier": roles.id,
        "the borrower's identifier": roles.borrower,
        "the date of default": roles.default_date,
        "the date on which the loan closed": roles.end_date,
        "the sample weight": roles.weight,
    }
    for job, name in jobs.items():
        if name in columns and name in roles.post_origination:
            yield leak("post-origination", name, f"It is {job}, which comes after the decision.")
        elif name in columns:
            yield note("role", name, f"It is {job}.")
    if loans.dates is not None:
        decided = pl.Series(loans.dates)
        for name, column in columns.items():
            if column.dtype == pl.Date and column.equals(decided):
                yield note("role", name, "It equals the decision date.")
            elif is_category(column) and _names_periods(column, decided):
                yield note("role", name, "It names the decision's period, which never comes again.")


def _names_periods(column: pl.Series, decided: pl.Series) -> bool:
    """Say whether each of several levels has a stretch of time to itself, as "Q3 2007" does."""
    loans = pl.DataFrame({"level": column, "day": decided}).gather_every(1 + len(column) // 20_000)
    spans = loans.group_by("level").agg(first=pl.min("day"), last=pl.max("day")).sort("first")
    several = _FEWEST_PERIODS <= spans.height <= loans.height / 5
    return several and bool((spans["first"][1:] > spans["last"][:-1]).all())


def flat_columns(columns: Mapping[str, pl.Series]) -> Iterator[Finding]:
    """Find empty and constant columns. One value and blanks still tell loans apart."""
    for name, column in columns.items():
        if column.null_count() == len(column):
            yield note("empty", name, "It is blank for every loan.")
        elif (
            not column.null_count()
            and column.head(_PROBE_ROWS).n_unique() == 1 == column.n_unique()
        ):
            yield note("constant", name, f"It is {str(column[0])!r} for every loan.")


def label_columns(loans: LoanBook, columns: Mapping[str, pl.Series]) -> Iterator[Finding]:
    """Find identifiers, and free text that was not asked for."""
    roles = loans.tape.roles
    for name, column in columns.items():
        if name in roles.text:
            continue
        if name in roles.identifiers:
            yield note("identifier", name, "It identifies the loan or its borrower.")
        elif column.dtype == pl.String and _has_spaces(column):
            yield _free_text(name)
        elif evidence := identifier_evidence(name, column, loans.dates):
            yield note("identifier", name, evidence)
        elif column.dtype == pl.String:
            yield _free_text(name)


def duplicate_columns(columns: Mapping[str, pl.Series]) -> Iterator[Finding]:
    """Find each column that equals an earlier one."""
    lookalikes: dict[tuple[object, ...], list[str]] = defaultdict(list)
    for name, column in columns.items():
        probe = _comparable(column.gather_every(1 + len(column) // _PROBE_ROWS))
        earlier = lookalikes[column.null_count(), *probe.to_list()]
        same = (
            other for other in earlier if _comparable(columns[other]).equals(_comparable(column))
        )
        if (original := next(same, None)) is None:
            earlier.append(name)
        else:
            yield note("duplicate", name, f"It equals {original!r} on every loan.")


def undated_columns(loans: LoanBook, columns: Mapping[str, pl.Series]) -> Iterator[Finding]:
    """Find dates that cannot be turned into ages."""
    if loans.dates is None:
        for name, column in columns.items():
            if column.dtype == pl.Date:
                evidence = (
                    "A date enters a model as its age at the decision. Name that with --date."
                )
                yield note("undated", name, evidence)


def _free_text(name: str) -> Finding:
    return note("free-text", name, "Free text is used only when --text names it.")


def _has_spaces(column: pl.Series) -> bool:
    return column.drop_nulls().head(_PROBE_ROWS).str.contains(" ").sum() > _PROBE_ROWS / 50


def _comparable(column: pl.Series) -> pl.Series:
    return column.cast(pl.Float64 if column.dtype.is_numeric() else pl.String)

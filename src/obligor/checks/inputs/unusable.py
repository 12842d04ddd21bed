"""Columns that no model should get, whatever the outcome."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.checks.columns import (
    as_numbers,
    filled,
    is_category,
    is_text_or_category,
    is_whole,
    ranks,
    sampled,
)
from obligor.checks.findings import Finding, leak, note
from obligor.loans.book import LoanBook
from obligor.loans.number_labels import holds_years
from obligor.loans.vocabulary import mentions, names_role

# Two columns are compared in full only if they agree on a spread of about this many rows.
_PROBE_ROWS = 500
_MIN_PERIODS = 4
_MIN_VALUES, _NEARLY_UNIQUE = 20, 0.95
# Enough rows to see whether numbers ever coincide, spread over the whole tape.
_SAMPLE_ROWS = 100_000


def role_columns(loans: LoanBook, columns: Mapping[str, pl.Series]) -> Iterator[Finding]:
    """Find the columns that define the problem, and so are not inputs."""
    roles = loans.tape.roles
    meanings = {
        "the outcome": roles.target,
        "the decision date": roles.date,
        "the loan's identifier": roles.id,
        "the borrower's identifier": roles.borrower,
        "the date of default": roles.default_date,
        "the date on which the loan closed": roles.end_date,
        "the sample weight": roles.weight,
    }
    for meaning, name in meanings.items():
        if name in columns and name in roles.post_origination:
            yield leak(
                "post-origination", name, f"It is {meaning}, which comes after the decision."
            )
        elif name in columns:
            yield note("role", name, f"It is {meaning}.")
    if loans.dates is not None:
        decided = pl.Series(loans.dates)
        for name, column in columns.items():
            if column.dtype == pl.Date and column.equals(decided):
                yield note("role", name, "It equals the decision date.")
            elif is_category(column) and _names_periods(column, decided):
                yield note("role", name, "It names the decision's period, which never comes again.")


def _names_periods(column: pl.Series, decided: pl.Series) -> bool:
    """Say whether each of several levels has a stretch of time to itself, as "Q3 2007" does."""
    loans = pl.DataFrame({"level": sampled(column), "day": sampled(decided)})
    spans = loans.group_by("level").agg(first=pl.min("day"), last=pl.max("day")).sort("first")
    several = _MIN_PERIODS <= spans.height <= loans.height / 5
    return several and bool((spans["first"][1:] > spans["last"][:-1]).all())


def constant_columns(columns: Mapping[str, pl.Series]) -> Iterator[Finding]:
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
        elif not _has_spaces(column) and (why := _identifier_evidence(name, column, loans.dates)):
            yield note("identifier", name, why)
        elif column.dtype == pl.String:
            yield note("free-text", name, "Free text is used only when --text names it.")


def duplicate_columns(columns: Mapping[str, pl.Series]) -> Iterator[Finding]:
    """Find each column that equals an earlier one."""
    by_sample: dict[tuple[object, ...], list[str]] = defaultdict(list)
    for name, column in columns.items():
        probe = _comparable(sampled(column, _PROBE_ROWS))
        earlier = by_sample[column.null_count(), *probe.to_list()]
        same = (
            other for other in earlier if _comparable(columns[other]).equals(_comparable(column))
        )
        if (original := next(same, None)) is None:
            earlier.append(name)
        else:
            yield note("duplicate", name, f"It equals {original!r} on every loan.")


def undated_columns(loans: LoanBook, columns: Mapping[str, pl.Series]) -> Iterator[Finding]:
    """Find dates and calendar years that cannot be turned into ages."""
    if loans.dates is not None:
        return
    remedy = "enters a model as its age at the decision. Name that with --date."
    for name, column in columns.items():
        if column.dtype == pl.Date:
            yield note("undated", name, f"A date {remedy}")
        elif column.dtype.is_numeric() and holds_years(name, _sampled_numbers(column)):
            yield note("undated-year", name, f"A calendar year {remedy}")


def _sampled_numbers(column: pl.Series) -> Floats:
    return as_numbers(sampled(column, _SAMPLE_ROWS))


def _identifier_evidence(name: str, column: pl.Series, dates: Array | None) -> str | None:
    """Say why a column is an identifier. A large category whose levels recur is not one."""
    count = len(column) - column.null_count()
    if count < _MIN_VALUES or column.dtype == pl.Date:
        return None
    if is_text_or_category(column):
        return _label_evidence(name, column, count)
    values = _sampled_numbers(column)
    if not is_whole(values) or (values < 0).any():
        return None
    if _named_as_id(name):
        return _label_evidence(name, column, count)
    return _serial_evidence(values, dates)


def _label_evidence(name: str, column: pl.Series, count: int) -> str | None:
    distinct = column.drop_nulls().n_unique()
    min_share = 0.7 if _named_as_id(name) else _NEARLY_UNIQUE
    if distinct < max(min_share * count, _MIN_VALUES):
        return None
    return f"It has {distinct:,} different values on {count:,} loans."


def _serial_evidence(values: Floats, dates: Array | None) -> str | None:
    """Tell a serial number from an amount that happens never to repeat."""
    known = filled(values)
    distinct = np.unique(known)
    if len(known) < _MIN_VALUES or len(distinct) < _NEARLY_UNIQUE * len(known):
        return None
    opening = "It is a whole number that differs from loan to loan"
    # Measurements packed this closely would coincide about this often.
    expected_ties = np.sum(5 / (distinct[10:] - distinct[:-10]))
    if expected_ties >= 10 + 5 * (len(known) - len(distinct)):
        return f"{opening}, though its values lie too close together for that to be chance."
    if distinct[0] >= 1e5 and distinct[-1] < 1.5 * distinct[0]:
        return f"{opening}, always of about the same size."
    if distinct[0] >= 1e7 and len(f"{distinct[0]:.0f}") == len(f"{distinct[-1]:.0f}"):
        return f"{opening}, always with the same count of digits."
    if dates is not None and ranks(values) @ ranks(_sampled_numbers(pl.Series(dates))) > 0.9:
        return f"{opening} and rises with the decision date."
    return None


def _named_as_id(name: str) -> bool:
    return mentions(name, "id", "national_id") or names_role(name, "id")


def _has_spaces(column: pl.Series) -> bool:
    probe = column.drop_nulls().head(_PROBE_ROWS)
    return column.dtype == pl.String and probe.str.contains(" ").sum() > _PROBE_ROWS / 50


def _comparable(column: pl.Series) -> pl.Series:
    return column.cast(pl.Float64 if column.dtype.is_numeric() else pl.String)

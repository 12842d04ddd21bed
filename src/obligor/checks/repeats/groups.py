"""Rows that must stay on one side of a split: one borrower's, one loan's, and copies."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.base.cells import columns_of
from obligor.base.errors import listing
from obligor.checks.findings import Finding, note, warning
from obligor.checks.repeats.keys import Key, find_key, find_period
from obligor.loans.book import LoanBook
from obligor.loans.vocabulary import mentions, names_role

# Equal rows are copies if chance would give them a match less often than the first of these. Up to
# the second they are copies if the tape has many times more such matches than chance would give.
_MAX_CHANCE, _MAX_LOOSE_CHANCE, _MIN_EXCESS = 1e-5, 0.02, 10
# A loan's id, and then its borrower's.
_MAX_KEYS = 2
_MIN_ROWS = 100


@dataclass(frozen=True)
class Repeats:
    """The columns that say which rows belong together, and the groups that they make.

    Attributes
    ----------
    keys : list of str
        The ids, named or found, of repeat borrowers and of loans with a row per period.
    period : str or None
        On a tape with a row per loan and period, the column that holds the period.
    findings : list of Finding
        One that names a column leaves it out.
    """

    keys: list[str]
    groups: Array | None
    period: str | None
    findings: list[Finding]


def find_repeats(loans: LoanBook, columns: Mapping[str, pl.Series], labels: list[str]) -> Repeats:
    """Group rows by the named ids, then by any of ``columns`` or ``labels`` that acts as one."""
    table, roles = loans.table, loans.tape.roles
    named = {name: same_value(table, name) for name in (roles.id, roles.borrower) if name}
    groupings = {name: groups for name, groups in named.items() if groups is not None}
    if loans.outcome.period is not None:
        return Repeats(list(named), joined(list(named.values())), loans.outcome.period, [])
    findings = []
    for _ in range(_MAX_KEYS):
        key = _next_key(loans, columns, labels, list(groupings.values()))
        if key is None:
            break
        groupings[key.column] = _groups_of(table, key)
        findings.append(_key_finding(key))
    # The finest grouping is the loan's, if any is.
    keys = sorted(groupings, key=lambda name: _repeats(groupings[name]))
    period = find_period(table, keys[0]) if keys else None
    if period and not _rows_are_periods(period, roles.id, keys):
        period = None
    ids = {*named, *(finding.column for finding in findings)}
    for name in keys:
        is_loan = name == keys[0] and (period or (name == roles.id and name != roles.borrower))
        findings.append(_repeat_finding(name, groupings[name], bool(is_loan), period))
        if is_loan and not period:
            ids.discard(name)
    return Repeats(
        [name for name in keys if name in ids], joined(list(groupings.values())), period, findings
    )


def _next_key(
    loans: LoanBook, columns: Mapping[str, pl.Series], labels: list[str], known: list[Array]
) -> Key | None:
    """Search one row of each known group, so that only a wider grouping can show."""
    if len(columns) < 2:
        return None
    first = _row_hashes(list(columns.values())).is_first_distinct().to_numpy(writable=True)
    for groups in known:
        first &= groups == np.arange(len(groups))
    if first.sum() < _MIN_ROWS:
        return None
    return find_key(loans.table, list(columns), labels, loans.defaulted, np.flatnonzero(first))


def _groups_of(table: pl.DataFrame, key: Key) -> Array:
    if key.is_label:
        return _first_equal(table.get_column(key.column))
    # Two loans may share an amount, but hardly another stable column as well.
    second = max(key.stable, key=lambda name: table.get_column(name).n_unique())
    return _first_equal(_row_hashes(list(columns_of(table, [key.column, second]).values())))


def _key_finding(key: Key) -> Finding:
    agree = f"agree on {listing(key.stable, 4)} far beyond chance"
    if key.is_label:
        evidence = f"Rows that share it {agree}, so it identifies a loan or a borrower."
        return note("identifier", key.column, evidence)
    evidence = f"Rows that share {key.column!r} {agree}, but no column identifies them. Add an id."
    return warning("repeated-loans", None, evidence)


def _rows_are_periods(period: str, loan_id: str | None, keys: list[str]) -> bool:
    """Tell a period from a count of the borrower's loans, each with an id of its own."""
    if mentions(period, "period"):
        return True
    own_id = loan_id is not None and loan_id not in keys and names_role(loan_id, "id")
    return not own_id and not mentions(period, "loan")


def _repeat_finding(key: str, groups: Array, is_loan: bool, period: str | None) -> Finding:
    sizes = np.bincount(groups)
    if is_loan and period:
        return warning(
            "panel",
            None,
            f"The tape has a row per loan and period: {len(groups):,} rows of "
            f"{np.count_nonzero(sizes):,} loans ({key!r}), by {period!r}. Counts and rates are of "
            "rows, and each loan's rows stay on one side of every split. To predict default from "
            f"each period on, add --period {shlex.quote(period)}.",
        )
    if is_loan:
        return _repeated_rows(groups, f"another row's {key!r}")
    return note(
        "repeated-borrowers",
        None,
        f"{(sizes > 1).sum():,} borrowers ({key!r}) have more than one loan, "
        f"{sizes[sizes > 1].sum():,} rows in all. Each borrower stays on one side of every split.",
    )


def copy_findings(copied: Array | None) -> Iterator[Finding]:
    """Say how many rows are copies."""
    if copied is not None:
        yield _repeated_rows(copied, "all the features of another row")


def _repeated_rows(groups: Array, what: str) -> Finding:
    return warning(
        "repeated-loans",
        None,
        f"{_repeats(groups):,} rows repeat {what}. They count each time, and stay on one side of "
        "every split. Remove them if they are mistakes.",
    )


def loan_groups(table: pl.DataFrame, features: Sequence[str], *keys: str | None) -> Array | None:
    """Number the loans so that those that belong together share a number, or None if none do.

    >>> loan_groups(pl.DataFrame({"who": ["a", "b", "a", None, None]}), [], "who")
    array([0, 1, 0, 3, 4])
    """
    return joined([copies(table, features), *(same_value(table, key) for key in keys if key)])


def copies(table: pl.DataFrame, features: Sequence[str]) -> Array | None:
    """Point each loan to the first with equal features, where that cannot be coincidence."""
    if not features:
        return None
    columns = list(columns_of(table, features).values())
    rows = _row_hashes(columns)
    duplicated = np.flatnonzero(rows.is_duplicated().to_numpy())
    chance = np.full(len(duplicated), float(table.height))
    for column in columns:
        if (chance < _MAX_CHANCE).all():
            break
        alike = (
            column.to_frame("value").select(pl.len().over("value")).to_series().gather(duplicated)
        )
        chance *= (alike.to_numpy() - 1) / (table.height - 1)
    matched = np.count_nonzero(chance < _MAX_LOOSE_CHANCE) / table.height
    certain = duplicated[chance < np.clip(matched / _MIN_EXCESS, _MAX_CHANCE, _MAX_LOOSE_CHANCE)]
    if not len(certain):
        return None
    first = np.arange(table.height)
    first[certain] = certain[_first_equal(rows.gather(certain))]
    return first


def same_value(table: pl.DataFrame, name: str) -> Array | None:
    """Point each loan to the first with the same value. Blanks match nothing."""
    first = _first_equal(table.get_column(name))
    return first if _repeats(first) else None


def joined(groupings: Sequence[Array | None]) -> Array | None:
    """Merge groupings, each a label for every row: rows that share a label in any are one group."""
    found = [labels for labels in groupings if labels is not None]
    if len(found) < 2:
        return found[0] if found else None

    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(found[0])
    ends = np.concatenate([_first_equal(pl.Series(labels)) for labels in found])
    starts = np.tile(np.arange(count), len(found))
    graph = coo_array((np.ones(len(ends)), (starts, ends)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def _row_hashes(columns: Sequence[pl.Series]) -> pl.Series:
    return pl.DataFrame({str(place): column for place, column in enumerate(columns)}).hash_rows()


def _first_equal(values: pl.Series) -> Array:
    rows = values.alias("value").to_frame().with_row_index("row")
    first = pl.when(pl.col("value").is_null()).then("row").otherwise(pl.min("row").over("value"))
    return rows.select(first).to_series().to_numpy().astype(np.int64)


def _repeats(groups: Array) -> int:
    return len(groups) - int(np.count_nonzero(np.bincount(groups)))

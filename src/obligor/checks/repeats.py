"""Loans that must stay on one side of a split: one borrower's, and copies of one loan."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.base.cells import columns_of
from obligor.checks.findings import Finding, note, warning

# Equal rows are copies if a twin would turn up by luck less often than the first of these. Up to
# the second they are copies if the tape has many times more such twins than luck would give.
_CHANCE, _LOOSE_CHANCE, _EXCESS = 1e-5, 0.02, 10


def loan_groups(table: pl.DataFrame, features: Sequence[str], borrower: str | None) -> Array | None:
    """Number the loans so that those that belong together share a number, or None if none do.

    >>> loan_groups(pl.DataFrame({"who": ["a", "b", "a", None, None]}), [], "who")
    array([0, 1, 0, 3, 4])
    """
    return joined([copies(table, features), same_value(table, borrower)])


def copies(table: pl.DataFrame, features: Sequence[str]) -> Array | None:
    """Point each loan to the first with equal features, where that cannot be coincidence."""
    if not features:
        return None
    columns = list(columns_of(table, features).values())
    rows = pl.DataFrame({str(place): column for place, column in enumerate(columns)}).hash_rows()
    suspects = np.flatnonzero(rows.is_duplicated().to_numpy())
    chance = np.full(len(suspects), float(table.height))
    for column in columns:
        if (chance < _CHANCE).all():
            break
        alike = column.to_frame("value").select(pl.len().over("value")).to_series().gather(suspects)
        chance *= (alike.to_numpy() - 1) / (table.height - 1)
    twins = np.count_nonzero(chance < _LOOSE_CHANCE) / table.height
    certain = suspects[chance < np.clip(twins / _EXCESS, _CHANCE, _LOOSE_CHANCE)]
    if not len(certain):
        return None
    first = np.arange(table.height)
    first[certain] = certain[_first_equal(rows.gather(certain))]
    return first


def same_value(table: pl.DataFrame, name: str | None) -> Array | None:
    """Point each loan to the first with the same value. Blanks match nothing."""
    if name is None:
        return None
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


def repeat_findings(loans: Array | None, borrowers: Array | None) -> Iterator[Finding]:
    """Word how many loans and borrowers recur, given their groups."""
    if loans is not None:
        yield warning(
            "repeated-loans",
            None,
            f"{_repeats(loans):,} rows repeat another row's id or all of its features. They count "
            "each time, and stay on one side of every split. Remove them if they are mistakes.",
        )
    if borrowers is not None:
        sizes = np.bincount(borrowers)
        yield note(
            "repeated-borrowers",
            None,
            f"{(sizes > 1).sum():,} borrowers have more than one loan, {sizes[sizes > 1].sum():,} "
            "loans in all. Each borrower's loans stay on one side of every split.",
        )


def _first_equal(values: pl.Series) -> Array:
    rows = values.alias("value").to_frame().with_row_index("row")
    first = pl.when(pl.col("value").is_null()).then("row").otherwise(pl.min("row").over("value"))
    return rows.select(first).to_series().to_numpy().astype(np.int64)


def _repeats(groups: Array) -> int:
    return len(groups) - int(np.count_nonzero(np.bincount(groups)))

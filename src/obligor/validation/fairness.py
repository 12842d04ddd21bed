"""A screen for unequal treatment of protected groups. It is not a legal verdict."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import cells_of
from obligor.checks.inputs.protected import protected_trait
from obligor.lending.scored import Scored
from obligor.lending.strategies import Queue
from obligor.loans.book import LoanBook
from obligor.stats.bands import banded, grouped
from obligor.stats.rates import Z_95, effective_count, weights_or_ones
from obligor.stats.samples import fixed_sample
from obligor.validation.breakdown import breakdown, members_by_group

FOUR_FIFTHS = 0.8
# A smaller group is shown, but is neither flagged nor made the reference.
MIN_GROUP = 30
# With no cut-off that tells loans apart, the screen approves this share of the safest loans.
SCREEN_APPROVAL = 0.8
# A cut-off that approves nearly everyone can hardly fail the screen, so it runs at these rates too.
OTHER_APPROVALS = (50, 70, 80, 90)

_MAX_GROUPS = 12
# Regulation B treats 62 and over as elderly.
_AGE_CUTS = np.array([25, 35, 45, 62])
_PROXY_SAMPLE, _PROXY_BINS, _PROXIES = 5_000, 10, 3


def trait_groups(loans: LoanBook, trait: str) -> pl.Series:
    """Group loans by a trait: ages in bands, postcodes by their first characters."""
    column = cells_of(loans.table, trait)
    if column.dtype == pl.Date:
        if loans.dates is None:
            return grouped(column.dt.year(), len(_AGE_CUTS) + 1)
        return banded(cells_of(loans.inputs([trait]), trait) // 12, _AGE_CUTS)
    if column.n_unique() <= _MAX_GROUPS:
        return grouped(column, _MAX_GROUPS)
    kind = protected_trait(trait, column)
    if kind == "postcode":
        return grouped(_regions(column), _MAX_GROUPS)
    if not column.dtype.is_numeric():
        return grouped(column, _MAX_GROUPS)
    in_years = kind == "age" and 18 <= np.nanmedian(column.to_numpy()) <= 90
    return banded(column, _AGE_CUTS) if in_years else grouped(column, len(_AGE_CUTS) + 1)


def _regions(postcodes: pl.Series) -> pl.Series:
    """Cut postcodes to the shortest start that tells any of them apart."""
    text = postcodes.cast(pl.String).str.strip_suffix(".0").str.to_uppercase()
    if postcodes.dtype.is_numeric():
        text = text.str.zfill(max(map(len, text.drop_nulls().unique())))
    length = next((n for n in range(1, 8) if text.str.head(n).drop_nulls().n_unique() > 1), 8)
    return "starts with " + text.str.head(length)


def fairness_table(
    traits: Sequence[str],
    loans: LoanBook,
    score: Floats,
    approved: Floats,
    *,
    probabilities: bool = True,
) -> pl.DataFrame:
    """Measure each trait's groups, and compare each approval rate with the highest.

    ``screen`` is "below" for a ratio under four fifths, "clearly below" when its whole interval
    is, "too few" for a small group, and otherwise "pass". ``ratio_at_50``, ``screen_at_50`` and
    so on give the same if that percentage of the loans were approved, safest first.
    """
    weights = Scored(loans, score).sample_weights
    queue, tables = Queue(score, weights), []
    choices = {f"_at_{rate}": queue.approved(rate / 100) for rate in OTHER_APPROVALS}
    for trait in traits:
        groups = trait_groups(loans, trait)
        table = breakdown(groups, loans, score, probabilities=probabilities, approved=approved)
        members = [rows for group, rows in members_by_group(groups) if group in table["group"]]
        table = table.hstack(_ratios(members, approved, weights))
        for suffix, chosen in choices.items():
            ratios = _ratios(members, chosen, weights)
            table = table.hstack(ratios.select(pl.col("ratio", "screen").name.suffix(suffix)))
        tables.append(table.select(pl.lit(trait).alias("trait"), pl.all()))
    return pl.concat(tables, how="vertical_relaxed")


def _ratios(members: list[Array], approved: Floats, weights: Floats) -> pl.DataFrame:
    """Return each group's ratio, with the log-ratio interval of Katz and others (1978)."""
    rate = np.array([np.average(approved[rows], weights=weights[rows]) for rows in members])
    count = np.array([effective_count(weights[rows]) for rows in members])
    large = np.array([len(rows) >= MIN_GROUP for rows in members])
    best = np.lexsort((count, rate, large))[-1]
    # Half a loan on each side keeps the interval finite at rates of 0 and 1.
    smoothed = (rate * count + 0.5) / (count + 1)
    variance = (1 - smoothed) / (smoothed * count)
    margin = np.exp(Z_95 * np.sqrt(variance + variance[best]))
    margin[best] = 1
    reference = rate[best] or np.nan
    ratio = rate / reference
    high = np.where(rate > 0, ratio, smoothed / reference) * margin
    screen = np.select(
        [~large, high < FOUR_FIFTHS, ratio < FOUR_FIFTHS - 1e-12],
        ["too few", "clearly below", "below"],
        "pass",
    )
    columns = {"ratio": ratio, "ratio_low": ratio / margin, "ratio_high": high, "screen": screen}
    return pl.DataFrame(columns).fill_nan(None)


def proxies(loans: LoanBook, traits: Sequence[str], columns: Sequence[str]) -> pl.DataFrame:
    """Return the model's inputs that are the closest proxies for each trait, by Cramér's V.

    V runs from 0, for no link, to 1, where the input gives the group away.
    """
    sample = loans.take(fixed_sample(len(loans), _PROXY_SAMPLE))
    weights = weights_or_ones(sample.sample_weights, len(sample))
    inputs = sample.inputs(columns)
    bins = {name: _codes(grouped(cells_of(inputs, name), _PROXY_BINS)) for name in columns}
    rows = []
    for trait in traits:
        groups = _codes(trait_groups(sample, trait))
        links = [(trait, name, cramers_v(groups, codes, weights)) for name, codes in bins.items()]
        others = [link for link in links if link[1] != trait]
        rows += sorted(others, key=lambda link: -link[2])[:_PROXIES]
    schema = {"trait": pl.String, "column": pl.String, "cramers_v": pl.Float64}
    return pl.DataFrame(rows, schema=schema, orient="row")


def _codes(groups: pl.Series) -> Array:
    return groups.to_physical().to_numpy().astype(np.int64)


def cramers_v(first: Array, second: Array, weights: Floats) -> float:
    """Return Cramér's V of two sets of codes, less what chance would give (Bergsma 2013)."""
    table = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(table, (first, second), weights / weights.sum())
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    free = np.array(table.shape) - 1
    count = effective_count(weights)
    if free.min() == 0 or count <= free.max() + 1:
        return 0.0
    expected = np.outer(table.sum(axis=1), table.sum(axis=0))
    excess = np.sum((table - expected) ** 2 / expected) - free.prod() / (count - 1)
    return float(np.sqrt(np.clip(excess / np.min(free - free**2 / (count - 1)), 0, 1)))

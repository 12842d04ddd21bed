"""Finding, from the data alone, a column that says which rows are one loan's or one borrower's.

Rows that share such a key are alike in other columns. So are rows that share an amount, if other
amounts follow from it, but then rows with the next amount are as alike. Each row is therefore
compared with a row of its own key and with a row of the next key.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import columns_of
from obligor.checks.columns import (
    SAMPLE_ROWS,
    as_numbers,
    is_category,
    is_text_or_category,
    is_whole,
    ranks,
)
from obligor.loans.vocabulary import mentions

_PROBE_ROWS, _TRIPLES = 4_000, 1_000
# With this many columns, comparing each with all the others would take most of the audit.
_WIDE, _SCREEN_COLUMNS = 200, 30
# A key has many values, and none is common: two rows share one at most this often.
_MAX_MATCH_PROBABILITY = 0.02
# A row shares its key with at most this many on average, or with this share of the tape. A
# branch or a dealer has more, and so has a loan with many periods, which its periods show.
_MAX_GROUP_SIZE, _MAX_GROUP_SHARE = 12, 0.002
# A value on this share of the rows stands for "unknown".
_PLACEHOLDER_SHARE = 0.05
# A column is stable if, net, it is nearer within a key this often: a correlation of 0.9 gives 0.6.
_MIN_SIMILARITY, _MIN_Z = 0.6, 5
# A number with this many values is a measurement. Branches share only categories and counts.
_MEASUREMENT_VALUES = 20
_MIN_STABLE_CATEGORIES = 4
_MAX_CORRELATION = 0.5
# A period takes regular steps on this share of a loan's rows.
_MIN_REGULAR = 0.8
# A quantity that was not read as one: a number with %, a currency sign, or decimals and a word.
_QUANTITY = (
    r"^[^\d@]{0,12}(?:\d[\d.,' ]*[%\p{Sc}]|\p{Sc} ?\d[\d.,' ]*(?:$|[ /]))"
    r"|^[-+~<> ]*\d[\d.,]*[.,]\d+ ?\p{L}\D+$"
)
_NOT_KEYS = ("coded", "postcode")
_MEASURES = ("amount", "income", "money", "bureau_score", "instalment", "days", "months")


@dataclass(frozen=True)
class Key:
    """A column whose rows agree on the ``stable`` columns.

    Without ``is_label`` it is a measurement that happens to tell loans apart, on a tape with no id.
    """

    column: str
    stable: list[str]
    is_label: bool


def find_key(
    table: pl.DataFrame, compared: list[str], labels: list[str], outcome: Array, rows: Array
) -> Key | None:
    """Return the column that best groups those ``rows`` which agree on the ``compared`` columns.

    It may be one of those, or of the ``labels`` that no model would get.
    """
    columns = columns_of(table, [*labels, *compared])
    frame = pl.DataFrame({str(i): _as_comparable(columns[name]) for i, name in enumerate(compared)})
    probe = np.random.default_rng(0).permutation(rows)[:_PROBE_ROWS]
    names = np.array(compared)
    categorical = np.array([is_text_or_category(columns[name]) for name in compared])
    varied = np.array([column.n_unique() >= _MEASUREMENT_VALUES for column in frame[probe]])
    measured = varied & ~categorical & [not mentions(name, *_NOT_KEYS, "code") for name in compared]
    step = len(compared) // _SCREEN_COLUMNS if len(compared) >= _WIDE else 1
    screen = frame[frame.columns[::step]].to_numpy() if step > 1 else np.empty((0, 0))
    found = []
    for name, column in columns.items():
        if column.dtype == pl.Date or mentions(name, *_NOT_KEYS):
            continue
        if not _has_rare_values(column[probe]):
            continue
        distinct, triples, size = _triples(column[rows])
        if triples.shape[1] < _MIN_Z**2:
            continue
        is_label = _is_label(name, distinct)
        # A measurement is a key only if half the columns agree, so a few of them can rule it out.
        if not is_label and step > 1:
            few = screen[rows[triples].ravel()].reshape(*triples.shape, -1)
            if np.mean(_similarity(few, categorical[::step]) >= _MIN_SIMILARITY) < 0.2:
                continue
        values = frame[rows[triples].ravel()].to_numpy().reshape(*triples.shape, -1)
        similarity = _similarity(values, categorical) * (names != name)
        stable = similarity >= _MIN_SIMILARITY
        if stable.sum() < (2 if (stable & measured).any() else _MIN_STABLE_CATEGORIES):
            continue
        if not is_label and (size < 2 or 2 * stable.sum() < len(compared) - 1):
            continue
        # A car's model fixes its make and price, and an instalment the amount, rate and term.
        small = size <= max(_MAX_GROUP_SIZE, _MAX_GROUP_SHARE * len(rows))
        enough = stable.sum() >= min(len(compared) / 4, _MIN_STABLE_CATEGORIES)
        enough |= np.sum(stable & measured) >= 2
        own = column.gather(rows[triples[0]])
        is_plain_id = is_label and small and enough
        if (
            (is_plain_id and not _is_derived(own, values[0][:, stable & measured]))
            or _similarity(outcome[rows[triples], None], np.array([True])) >= _MIN_SIMILARITY
            or find_period(table, name)
        ):
            found.append((is_label, similarity.sum(), Key(name, names[stable].tolist(), is_label)))
    return max(found, key=lambda entry: entry[:2])[2] if found else None


def find_period(table: pl.DataFrame, key: str) -> str | None:
    """Return the column that takes regular steps along the rows of each ``key``, if any does."""
    rows = _whole_groups(table.get_column(key))
    sample = table[rows]
    group = sample.get_column(key).rank("dense").to_numpy()
    found = []
    for column in sample:
        if not (column.dtype.is_numeric() or column.dtype == pl.Date) or column.has_nulls():
            continue
        values = column.to_physical().cast(pl.Float64).to_numpy()
        if not is_whole(values) or mentions(column.name, "amount", "money"):
            continue
        if 190_001 <= values.min() <= values.max() <= 210_012:
            values = 12 * (values // 100) + values % 100
        order = np.lexsort((values, group))
        steps = np.diff(values[order])[np.diff(group[order]) == 0]
        if len(steps) < len(rows) / 2 or not (step := np.median(steps)):
            continue
        # Months differ in their days. A row number never comes again, and a period does.
        regular = np.mean(np.abs(steps - step) <= 0.11 * step) >= _MIN_REGULAR
        if regular and len(np.unique(values)) <= len(rows) / 2:
            found.append(column.name)
    return max(found, key=lambda name: mentions(name, "period", "date"), default=None)


def _is_derived(key: pl.Series, measurements: Floats) -> bool:
    """Tell whether a number rises or falls with the stable measurements, all but one at most."""
    if not key.dtype.is_numeric():
        return False
    order = ranks(as_numbers(key))
    related = [abs(float(order @ ranks(values))) >= _MAX_CORRELATION for values in measurements.T]
    return any(related) and related.count(False) < 2


def _has_rare_values(sample: pl.Series) -> bool:
    counts = sample.drop_nulls().unique_counts().to_numpy()
    counts = counts[counts <= _PLACEHOLDER_SHARE * len(sample)]
    return counts.sum() >= len(sample) / 2 and (
        np.sum(counts * (counts - 1.0)) <= _MAX_MATCH_PROBABILITY * counts.sum() ** 2
    )


def _whole_groups(column: pl.Series) -> Array:
    """Return about ``SAMPLE_ROWS`` filled rows: all the rows of some of the values."""
    parts = 1 + len(column) // SAMPLE_ROWS
    text = column.cast(pl.String) if is_category(column) else column
    chosen = text.hash().to_numpy() // 1024 % parts == 0
    return np.flatnonzero(chosen & column.is_not_null().to_numpy())


def _triples(column: pl.Series) -> tuple[pl.Series, Array, float]:
    """Pair rows with one of the same value and one of the next value.

    Returns the distinct values, the triples, and the mean size of a row's group.
    """
    random = np.random.default_rng(0)
    rows = random.permutation(_whole_groups(column))
    sample = column[rows]
    sample = sample if sample.dtype.is_numeric() else sample.cast(pl.String).rank("dense")
    _, group, sizes = np.unique(sample.to_numpy(), return_inverse=True, return_counts=True)
    # NumPy sorts small integers by radix.
    order = np.argsort(group.astype(np.min_scalar_type(len(sizes))), kind="stable")
    rows, group = rows[order], group[order]
    usable = sizes <= _PLACEHOLDER_SHARE * len(column)
    starts = np.cumsum(sizes) - sizes
    paired = np.flatnonzero((np.diff(group) == 0) & usable[group[1:]])
    paired = random.permutation(paired)[:_TRIPLES]
    neighbour = starts[np.where(group[paired] > 0, group[paired] - 1, len(sizes) > 1)]
    size = np.sum(sizes[usable] ** 2.0) / max(1, sizes[usable].sum())
    return column[rows[starts]], rows[np.array([paired, paired + 1, neighbour])], float(size)


def _similarity(values: Floats, categorical: Array) -> Floats:
    """Return, for each column, the net share of triples in which the same key is nearer."""
    own, other = np.abs(values[1] - values[0]), np.abs(values[2] - values[0])
    own, other = (np.where(categorical, np.sign(distance), distance) for distance in (own, other))
    nearer, farther = (own < other).sum(axis=0), (own > other).sum(axis=0)
    decided = np.maximum(nearer + farther, 1)
    clear = (nearer - farther >= _MIN_Z * np.sqrt(decided)) & (decided >= len(own) / 10)
    return clear * (nearer - farther) / decided


def _as_comparable(column: pl.Series) -> pl.Series:
    return column.hash() // 2**40 if column.dtype == pl.String else column.to_physical()


def _is_label(name: str, distinct: pl.Series) -> bool:
    """Tell an id from a measurement, given its distinct values."""
    if is_text_or_category(distinct):
        return 2 * distinct.cast(pl.String).str.contains(_QUANTITY).sum() <= len(distinct)
    values = distinct.cast(pl.Float64).to_numpy()
    if not is_whole(values) or np.mean(values % 5 == 0) > 0.6 or mentions(name, *_MEASURES):
        return False
    # Ids are spread evenly, or all have one size. Measurements thin out towards their extremes.
    low, lower, upper, high = np.quantile(values, [0.02, 0.25, 0.75, 0.98])
    even = upper - lower >= 0.44 * (high - low)
    return bool(
        even or 1e5 <= high < 2 * low or mentions(name, "id", "national_id", "borrower", "person")
    )

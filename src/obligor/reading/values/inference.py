"""Working out a column's parse rule from the training tape."""

from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from obligor.base.errors import InputError, listing
from obligor.base.settings.tape import Unit
from obligor.reading.columns import name_words
from obligor.reading.gathering import CODE
from obligor.reading.rules import ColumnRule
from obligor.reading.values import dates
from obligor.reading.values.levels import (
    BLANKS,
    commonest_spellings,
    level_key,
    means_no_value,
    tidy_level,
    variants,
)
from obligor.reading.values.months import are_labels
from obligor.reading.values.number_columns import MAX_USUAL_FRACTION, face_values, has_percent_sign
from obligor.reading.values.numbers import Quantity, in_unit, parse_quantity, shared_unit
from obligor.reading.values.units import MONTHS_IN

# Each distinct cell, or a sample of them, with the number of cells that it stands for.
CellCounts = dict[str, float]

EMPTY = ColumnRule(kind="number", empty=True)
TEXT = ColumnRule(kind="text")

_SAMPLE_SIZE, _DATE_SAMPLE_SIZE = 2_000, 500
_MAX_LEVELS = 200_000
_FEW_LEVELS = 100
_MIN_REPEATS = 1.1
_PROSE_WORDS = 5
_SHARE_OF_ONE_WIDTH, _MAX_TYPO_SHARE = 0.8, 0.01
_MAX_DIGITS = 15
_MANY_VALUES, _FEW_WORDS = 12, 5
_DATE_WORDS = {"date", "dt", "dte", "dob", "vintage", "yyyymm", "yyyymmdd"}


def infer_rule(
    name: str, cells: pl.Series, unit: Unit | None = None, period: str = ""
) -> ColumnRule:
    """Return the rule for a column, given any declared ``unit`` and known ``period``."""
    if cells.null_count() == len(cells):
        return EMPTY
    if cells.dtype == pl.Date:
        return ColumnRule(kind="date")
    if unit is None and (rule := _digit_date_rule(cells, named=_named_as_date(name))):
        return rule
    if isinstance(cells.dtype, pl.Enum):
        levels = dict.fromkeys(map(tidy_level, cells.dtype.categories))
        return ColumnRule(kind="category", levels=tuple(levels), ordered=True)
    if cells.dtype.is_numeric():
        return _number_rule(name, cells, period or _period_in(name), (), unit)
    counts = _counts(cells)
    sample = _sample(counts)
    if not sample:
        return EMPTY
    written = {cell: parse_quantity(cell) for cell in sample}
    if any(dates.readings(cell) for cell, quantity in written.items() if quantity is None):
        filled = {cell: count for cell, count in sample.items() if not dates.is_placeholder(cell)}
        words = {cell: count for cell, count in filled.items() if not dates.readings(cell)}
        if _few_failures(words, filled) and not are_labels(filled.keys() - words):
            return ColumnRule(kind="date", blanks=_usual_words(words, filled))
    if unit is not None or not _are_codes(counts):
        if None in written.values() and (own := shared_unit(sample)):
            written = {cell: parse_quantity(cell, own) for cell in sample}
        sign = period or _commonest_unit(written, sample) or _period_in(name)
        words = {
            cell: sample[cell]
            for cell, quantity in written.items()
            if quantity is None or in_unit(quantity, sign) is None
        }
        if _few_failures(words, sample) or _stand_for_blanks(words, sample):
            return _number_rule(name, cells, sign, _usual_words(words, sample), unit)
    return TEXT if _is_text(counts, sample) else _category_rule(counts)


def category_rule(cells: pl.Series) -> ColumnRule:
    """Return the rule for a column that is known to be a category."""
    return _category_rule(_counts(cells))


def _category_rule(counts: pl.DataFrame) -> ColumnRule:
    levels = tuple(commonest_spellings(counts.iter_rows()))
    return ColumnRule(kind="category", levels=levels, variants=variants(counts["cell"], levels))


def _counts(cells: pl.Series) -> pl.DataFrame:
    counts = cells.drop_nulls().alias("cell").value_counts()
    return counts.cast({"cell": pl.String}).sort("count", "cell", descending=[True, False])


def _sample(counts: pl.DataFrame) -> CellCounts:
    """Return the commonest cells and an even spread of the others, without blanks."""
    step = max(1, (counts.height - _SAMPLE_SIZE) // _SAMPLE_SIZE)
    rare = counts[_SAMPLE_SIZE::step].with_columns(pl.col("count") * step)
    return {
        cell: count
        for cell, count in [*counts[:_SAMPLE_SIZE].iter_rows(), *rare.iter_rows()]
        if level_key(cell) not in BLANKS
    }


def _are_codes(counts: pl.DataFrame) -> bool:
    """Tell zip codes and account numbers from amounts among which one is typed as 050."""
    lengths = counts["cell"].str.len_bytes().to_numpy()
    coded = counts["cell"].str.contains(CODE).to_numpy()
    shares = counts["count"].to_numpy() / counts["count"].sum()
    one_width = shares[np.isin(lengths, lengths[coded])].sum() > _SHARE_OF_ONE_WIDTH
    return one_width or shares[coded].sum() > _MAX_TYPO_SHARE or any(lengths[coded] > _MAX_DIGITS)


def _few_failures(words: CellCounts, sample: CellCounts) -> bool:
    """Tell whether few enough cells fail to parse for the column to be numbers or dates."""
    cells, failures = sum(sample.values()), sum(words.values())
    values, kinds = len(sample) - len(words), len(set(map(level_key, words)))
    if failures < cells - failures and failures <= max(1, _MAX_TYPO_SHARE * cells):
        return True
    outnumbered = values >= max(_MANY_VALUES, _FEW_WORDS * kinds)
    return outnumbered and (kinds <= _FEW_WORDS or failures <= cells / 10)


def _stand_for_blanks(words: CellCounts, sample: CellCounts) -> bool:
    """Tell whether the words among a few different numbers only say that there is no number."""
    others = {cell: count for cell, count in words.items() if not means_no_value(cell)}
    numbers = {cell: count for cell, count in sample.items() if cell not in words}
    return len(numbers) >= 2 and _few_failures(others, numbers | others)


def _usual_words(words: CellCounts, sample: CellCounts) -> tuple[str, ...]:
    """Return the words that are too common to be typos, such as "never" among months."""
    min_count = max(_FEW_WORDS, _MAX_TYPO_SHARE * sum(sample.values()))
    usual = [
        cell for cell, count in words.items() if count >= min_count and not parse_quantity(cell)
    ]
    return tuple(sorted(set(map(level_key, usual))))


def _commonest_unit(written: dict[str, Quantity | None], sample: CellCounts) -> str:
    units: Counter[str] = Counter()
    for cell, quantity in written.items():
        if quantity is not None and quantity.unit:
            units[quantity.unit] += int(sample[cell])
    return units.most_common(1)[0][0] if units else ""


def _period_in(name: str) -> str:
    """Return the period that a name gives as its unit. "Inquiries in 6 months" gives none."""
    words = [word for last, word in pairwise(["", *name_words(name)]) if not last[-1:].isdigit()]
    return next((period for period in MONTHS_IN if period in words), "")


def _number_rule(
    name: str, cells: pl.Series, sign: str, blanks: tuple[str, ...], unit: Unit | None
) -> ColumnRule:
    rule: dict[str, Any] = {"kind": "number", "unit": sign, "blanks": blanks}
    if unit is not None:
        return ColumnRule(**rule | {"unit": "%", "bare_percent": unit == "percent"})
    if sign == "%":
        _check_one_scale(name, cells, ColumnRule(**rule))
        return ColumnRule(**rule)
    filled = cells.drop_nulls()
    sizes = np.abs(
        face_values(filled.gather_every(len(filled) // _SAMPLE_SIZE + 1), ColumnRule(**rule))
    )
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    if not len(sizes):
        return ColumnRule(**rule)
    median = np.median(sizes)
    return ColumnRule(**rule, large=bool(median > MAX_USUAL_FRACTION), size=float(f"{median:.1g}"))


def _check_one_scale(name: str, cells: pl.Series, rule: ColumnRule) -> None:
    """Refuse bare numbers among percentages unless they are plainly fractions."""
    distinct = cells.unique(maintain_order=True)
    sizes, signed = np.abs(face_values(distinct, rule)), has_percent_sign(distinct)
    usable = np.isfinite(sizes) & (sizes > 0)
    marked, bare = sizes[usable & signed], sizes[usable & np.logical_not(signed)]
    # Halfway, as a ratio, between the size of the percentages and that of their fractions.
    if len(bare) and len(marked) and np.median(bare) > np.median(marked) / 10:
        raise InputError(
            f"The column {name!r} mixes percentages such as {marked[0]:g}% with bare numbers "
            f"such as {bare[0]:g}. Say what those are with --unit {name}=percent or "
            f"--unit {name}=fraction."
        )


def _named_as_date(name: str) -> bool:
    words = name_words(name)
    return not _DATE_WORDS.isdisjoint(words) and "to date" not in " ".join(words)


def _digit_date_rule(cells: pl.Series, *, named: bool) -> ColumnRule | None:
    filled = cells.drop_nulls()
    sample = filled.gather_every(len(filled) // _DATE_SAMPLE_SIZE + 1).unique(maintain_order=True)
    written = sample.cast(pl.String).str.strip_chars().to_list()
    dated = [cell for cell in written if not (cell.lower() in BLANKS or dates.is_placeholder(cell))]
    layout = dates.digit_layout(dated, named=named)
    return None if layout is None else ColumnRule(kind="date", digits=layout)


def _is_text(counts: pl.DataFrame, sample: CellCounts) -> bool:
    if counts.height <= _FEW_LEVELS:
        return False
    words = np.average([len(cell.split()) for cell in sample], weights=list(sample.values()))
    hardly_repeats = counts["count"].to_numpy().mean() < _MIN_REPEATS
    return counts.height > _MAX_LEVELS or hardly_repeats or words > _PROSE_WORDS


def _could_be_date(cell: str) -> bool:
    number = parse_quantity(cell)
    as_number = number is not None and dates.number_as_date(number.value)
    return bool(dates.readings(cell) or as_number or dates.is_placeholder(tidy_level(cell)))


def date_rule(name: str, cells: pl.Series, option: str | None) -> ColumnRule:
    """Return the rule for a column that is known to hold dates, in any spelling."""
    rule = _digit_date_rule(cells, named=True) or infer_rule(name, cells)
    if rule.kind == "date":
        return rule
    sample = _sample(_counts(cells))
    others = [cell for cell in sample if not _could_be_date(cell)]
    if 2 * len(others) <= len(sample):
        return ColumnRule(kind="date")
    if option is None:
        return rule
    raise InputError(
        f"The column {name!r} ({option}) holds {listing(others, 3)}, which are not dates. "
        "Name a column of dates, such as 2024-01-31."
    )

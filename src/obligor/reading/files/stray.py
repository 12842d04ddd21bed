"""Stray lines, which sit among the loans and are not loans: totals, notes and repeated headers."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.base.errors import InputError
from obligor.reading.files.blocks import Block
from obligor.reading.files.layout import Row, filled, is_value
from obligor.reading.values.levels import BLANKS

_TOTAL = r"(grand |sub-? ?)?(totals?|totale|totaal|sum|summe|gesamt)"
_MENTIONS_TOTAL = rf"(?i)^\s*{_TOTAL}\b|\b{_TOTAL}:?\s*$"
_HORIZONTAL_RULE = re.compile(r"[-=_*~`+]{3,}")
LABEL_COLUMNS = 3
_MIN_WIDTH_FOR_NOTES = 4
_MAX_FULL_TOTALS = 2


def is_stray(row: Row, width: int, heading: Sequence[Row]) -> bool:
    """Tell whether a row that holds something is a heading again, a total or a note."""
    cells = filled(row)
    if any(_normalised(cells) == _normalised(filled(above)) for above in heading):
        return True
    label, rest = cells[0].lstrip("\ufeff"), cells[1:]
    if all(_HORIZONTAL_RULE.fullmatch(cell) for cell in cells):
        return True
    if re.search(_MENTIONS_TOTAL, label):
        # "Total Wine" is an employer, unless its row has many gaps and only figures.
        exact = re.fullmatch(f"(?i){_TOTAL}:?", label) is not None
        if exact + (2 * len(cells) <= width) + all(map(_is_number_or_blank, rest)) >= 2:
            return True
    has_words = re.search(r"[^\W\d]{2}", label) is not None and not is_value(label)
    if len(row) >= width:
        alone = not rest and bool(filled(row[:2])) and width >= _MIN_WIDTH_FOR_NOTES
        return has_words and alone and " " in label
    if label.startswith("#") or (has_words and re.search(r":( |$)", label)):
        return 2 * len(cells) <= width or not rest
    prose = " " in label or not re.search(r"\d", label)
    return has_words and prose and 2 * len(cells) <= width and not any(map(is_value, rest))


def _is_number_or_blank(cell: str) -> bool:
    return is_value(cell) or cell.lower() in BLANKS


def _normalised(cells: Row) -> list[str]:
    return [cell.lstrip("\ufeff").strip('"').casefold() for cell in cells]


def without_stray_rows(block: Block) -> Block:
    """Drop the block's empty rows, and drop and record its stray ones."""
    cells = block.cells
    counts = _sparse_counts(cells)
    keep = counts > 0
    stray: list[int] = []
    full_totals: list[int] = []
    suspects = np.flatnonzero(keep & ((counts == 1) | _may_be_stray(block)))
    for position, values in zip(suspects.tolist(), cells[suspects].iter_rows(), strict=True):
        row = ["" if value is None else str(value) for value in values]
        if not filled(row):
            keep[position] = False
        elif is_stray(row, cells.width, block.heading):
            is_total = re.fullmatch(f"(?i){_TOTAL}", filled(row)[0]) is not None
            (full_totals if is_total and all(row) else stray).append(position)
        elif _is_reordered_header(row, block.heading):
            raise InputError(
                f"{block.place(position)} starts a second table with its columns in another "
                "order. Save each table as a file, and give their folder."
            )
    empty_rows = int(np.sum(~keep))
    keep[stray] = False
    if full_totals and _are_totals(full_totals, cells.to_series(), keep):
        stray += full_totals
        keep[full_totals] = False
    if keep.all():
        return block
    lines = sorted(block.stray + block.lines[stray].tolist())
    return replace(
        block, cells=cells.filter(keep), lines=block.lines[keep], stray=lines, empty_rows=empty_rows
    )


def has_only_loans(block: Block) -> bool:
    """Tell whether no row can be stray or empty, given the label columns and any others."""
    return not np.any((_sparse_counts(block.cells) <= 1) | _may_be_stray(block))


def _are_totals(rows: list[int], labels: pl.Series, kept: Array) -> bool:
    """Tell totals from full loans that start with "Total", as a kind of cover may be called."""
    others = labels.gather(np.setdiff1d(np.flatnonzero(kept), rows))
    if len(rows) > _MAX_FULL_TOTALS or len(others) < 2:
        return False
    return rows[-1] == np.flatnonzero(kept)[-1] or 2 * others.n_unique() > len(others)


def stray_note(places: Sequence[str]) -> str:
    return (
        f"Lines left out because they are totals, notes or repeated headers, and not loans: "
        f"{len(places):,}, the first at {places[0]}."
    )


def _sparse_counts(cells: pl.DataFrame) -> Array:
    """Count each row's filled cells, exactly only where they are fewer than two."""
    # Three full columns are enough to clear nearly every row.
    counts = _filled_counts(pl.DataFrame(sorted(cells, key=pl.Series.null_count)[:3]))
    sparse = np.flatnonzero(counts <= 1)
    counts[sparse] = _filled_counts(cells[sparse])
    return counts


def _filled_counts(cells: pl.DataFrame) -> Array:
    if cells.is_empty():
        return np.zeros(cells.height, np.uint32)
    counts = cells.select(pl.sum_horizontal(pl.all().is_not_null()))
    return counts.to_series().to_numpy(writable=True)


def _may_be_stray(block: Block) -> Array:
    leading = block.cells[:, :LABEL_COLUMNS].select(pl.selectors.string())
    if not leading.width:
        return np.zeros(len(block.lines), bool)
    names = ["", *(name for row in block.heading for name in _normalised(filled(row)))]
    label = pl.coalesce(pl.all()).str.strip_chars(' \t\ufeff"').str.to_lowercase()
    suspect = label.is_in(names) | label.str.contains(
        f"{_MENTIONS_TOTAL}|^{_HORIZONTAL_RULE.pattern}$"
    )
    return leading.select(suspect.fill_null(False)).to_series().to_numpy()


def _is_reordered_header(row: Row, heading: Sequence[Row]) -> bool:
    names = set(_normalised(filled(row)))
    return len(names) > 1 and any(names == set(_normalised(filled(above))) for above in heading)

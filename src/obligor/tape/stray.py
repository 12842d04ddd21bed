"""Lines that sit among the loans and are not loans: totals, notes and repeated headers."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.base.errors import InputError
from obligor.tape.blocks import Block
from obligor.tape.layout import Row, filled, is_value
from obligor.tape.levels import BLANKS

_TOTAL = r"(grand |sub-? ?)?(totals?|totale|totaal|sum|summe|gesamt)"
_MENTIONS_TOTAL = rf"(?i)^\s*{_TOTAL}\b|\b{_TOTAL}:?\s*$"
_LABEL_COLUMNS = 3
_LEAST_WIDTH_FOR_NOTES = 4


def is_stray(row: Row, width: int, heading: Sequence[Row]) -> bool:
    """Tell whether a row that holds something is a heading again, a total or a note."""
    cells = filled(row)
    if any(_folded(cells) == _folded(filled(above)) for above in heading):
        return True
    label, rest = cells[0].lstrip("\ufeff"), cells[1:]
    if re.search(_MENTIONS_TOTAL, label) and all(map(_is_figure, rest)):
        # "Total Wine" is an employer, unless its row has gaps.
        return 2 * len(cells) <= width or bool(re.fullmatch(f"(?i){_TOTAL}:?", label))
    worded = re.search(r"[^\W\d]{2}", label) is not None and not is_value(label)
    if len(row) >= width:
        return worded and not rest and " " in label and width >= _LEAST_WIDTH_FOR_NOTES
    if label.startswith("#") or (worded and re.search(r":( |$)", label)):
        return 2 * len(cells) <= width or not rest
    prose = " " in label or not re.search(r"\d", label)
    return worded and prose and 2 * len(cells) <= width and not any(map(is_value, rest))


def _is_figure(cell: str) -> bool:
    return is_value(cell) or cell.lower() in BLANKS


def _folded(cells: Row) -> list[str]:
    return [cell.lstrip("\ufeff").strip('"').casefold() for cell in cells]


def without_stray_rows(block: Block) -> Block:
    """Drop the block's empty rows, and drop and record its stray ones."""
    cells = block.cells
    # Three full columns are enough to clear nearly every row.
    counts = _filled_counts(pl.DataFrame(sorted(cells, key=pl.Series.null_count)[:3]))
    sparse = np.flatnonzero(counts <= 1)
    counts[sparse] = _filled_counts(cells[sparse])
    keep = counts > 0
    stray = list(block.stray)
    suspects = np.flatnonzero(keep & ((counts == 1) | _suspect_label(block)))
    for position, values in zip(suspects, cells[suspects].iter_rows(), strict=True):
        row = ["" if value is None else str(value) for value in values]
        if not filled(row):
            keep[position] = False
        elif is_stray(row, cells.width, block.heading):
            keep[position] = False
            stray.append(int(block.lines[position]))
        elif _is_reordered_header(row, block.heading):
            raise InputError(
                f"{block.place(position)} starts a second table with its columns in another "
                "order. Save each table as a file, and give their folder."
            )
    if keep.all():
        return block
    return replace(block, cells=cells.filter(keep), lines=block.lines[keep], stray=sorted(stray))


def _filled_counts(cells: pl.DataFrame) -> Array:
    if cells.is_empty():
        return np.zeros(cells.height, np.uint32)
    counts = cells.select(pl.sum_horizontal(pl.all().is_not_null()))
    return counts.to_series().to_numpy(writable=True)


def _suspect_label(block: Block) -> Array:
    leading = block.cells[:, :_LABEL_COLUMNS].select(pl.selectors.string())
    if not leading.width:
        return np.zeros(len(block.lines), bool)
    names = ["", *(name for row in block.heading for name in _folded(filled(row)))]
    label = pl.coalesce(pl.all()).str.strip_chars(' \t\ufeff"').str.to_lowercase()
    suspect = label.is_in(names) | label.str.contains(_MENTIONS_TOTAL)
    return leading.select(suspect.fill_null(False)).to_series().to_numpy()


def _is_reordered_header(row: Row, heading: Sequence[Row]) -> bool:
    names = set(_folded(filled(row)))
    return len(names) > 1 and any(names == set(_folded(filled(above))) for above in heading)

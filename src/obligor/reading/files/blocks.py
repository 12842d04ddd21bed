"""Consecutive rows of a file before their values are parsed, and where those rows came from."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import polars as pl

from obligor.base.arrays import Array
from obligor.base.settings.tape import DecimalMark

# Picks, from a source's columns, those that will be used.
Needed: TypeAlias = Callable[[Sequence[str]], Collection[str]]


@dataclass
class Block:
    """Rows of one file.

    Attributes
    ----------
    file
        The file's name in messages.
    cells
        Text, or numbers and dates where the source has such types.
    lines
        Each row's line in a text file, or its number in any other source.
    separator
        A text file's separator.
    heading
        The title and header rows, which merged exports repeat further down.
    stray
        The lines that were dropped because they are not loans.
    decimal
        The decimal mark that the file was found to use.
    typed
        Whether the source is a typed table, and not a page that a person may have laid out.
    empty_rows
        How many rows were dropped because all their cells are blank.
    """

    file: str
    cells: pl.DataFrame
    lines: Array
    separator: str | None = None
    heading: Sequence[Sequence[str]] = ()
    stray: list[int] = field(default_factory=list)
    decimal: DecimalMark | None = None
    typed: bool = False
    empty_rows: int = 0

    def place(self, row: int) -> str:
        return self.place_of_line(self.lines[row])

    def place_of_line(self, line: int) -> str:
        return f"{self.file}, {'line' if self.separator else 'row'} {line}"


def with_blanks(columns: Mapping[str, pl.Series], names: Iterable[str], rows: int) -> pl.DataFrame:
    """Return a table of ``names``, in which those that ``columns`` lacks are blank."""
    blank = pl.Series([None]).new_from_index(0, rows)
    return pl.DataFrame({name: columns.get(name, blank) for name in names})


class Places:
    """Names the file and line of any row of the blocks added so far."""

    def __init__(self) -> None:
        self.rows = 0
        self._starts: list[int] = []
        self._blocks: list[Block] = []

    def add(self, block: Block) -> None:
        self._starts.append(self.rows)
        self._blocks.append(Block(block.file, pl.DataFrame(), block.lines, block.separator))
        self.rows += len(block.lines)

    def __call__(self, row: int) -> str:
        position = bisect_right(self._starts, row) - 1
        return self._blocks[position].place(row - self._starts[position])

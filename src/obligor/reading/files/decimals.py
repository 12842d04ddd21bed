"""Which mark a file puts before its decimals. Only numbers such as 1.234 and 1,234 depend on it."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import polars as pl

from obligor.base.cells import columns_of
from obligor.base.errors import InputError
from obligor.base.progress import notice
from obligor.base.settings.tape import DecimalMark
from obligor.reading.files.blocks import Block
from obligor.reading.values.numbers import CURRENCY

_SAMPLE_ROWS = 2_000
_DRESS = rf"(?:[\s()%+\-\u2212]|{CURRENCY})*"
_LEAD = r"[1-9][0-9]{0,2}"


def _number(digits: str) -> str:
    return rf"(?i)^{_DRESS}(?:{digits}){_DRESS}$"


def _only_with(decimal: str, thousands: str) -> str:
    """Match the numbers that make sense under this decimal mark alone."""
    group = rf"[{thousands}\s'][0-9]{{3}}"
    return _number(
        rf"[0-9]*[{decimal}](?:[0-9]{{1,2}}|[0-9]{{4,}})|(?:0|[0-9]{{4,}})[{decimal}][0-9]+"
        rf"|{_LEAD}(?:{group})+[{decimal}][0-9]+|{_LEAD}(?:[{thousands}][0-9]{{3}}){{2,}}"
    )


_SHOWS_POINT, _SHOWS_COMMA = _only_with(".", ","), _only_with(",", ".")
_FITS_COMMA = _number(rf"(?:[0-9]+|{_LEAD}(?:[.\s'][0-9]{{3}})+)(?:,[0-9]+)?")
_EITHER_MARK = _number(rf"{_LEAD}[.,][0-9]{{3}}")
_ONE_COMMA = _number(rf"{_LEAD},[0-9]{{3}}")


class DecimalMarks:
    """The decimal mark of each column of one file, taken from its first block.

    The option decides, then the column's own numbers, then the other columns', then the
    separator, then the training tape.
    """

    def __init__(self, first: Block, option: DecimalMark | None, trained: DecimalMark | None):
        self._own = {} if option else _marks_shown(first.cells.head(_SAMPLE_ROWS))
        votes = Counter(self._own.values()).most_common(1)
        self._usual = option or (votes[0][0] if votes else None)
        if self._usual is None and first.separator != ",":
            self._usual = trained if first.separator != ";" or trained == "comma" else None
        # Semicolons are the separator of the countries that write decimal commas.
        self._in_doubt = self._usual is None and first.separator == ";"

    @property
    def all_points(self) -> bool:
        return not self._in_doubt and "comma" not in (self._usual, *self._own.values())

    def with_points(self, block: Block, columns: Collection[str]) -> Block:
        """Rewrite the numbers in ``columns`` so that a point is their decimal mark."""
        text = {
            name: cells
            for name, cells in columns_of(block.cells).items()
            if cells.dtype == pl.String and name in columns
        }
        if self._usual is None:
            self._report_doubt(block, text)
        swapped = [
            _swapped(cells).alias(name)
            for name, cells in text.items()
            if self._own.get(name, self._usual) == "comma"
        ]
        cells = block.cells.with_columns(swapped) if swapped else block.cells
        return replace(block, cells=cells, decimal=self._usual)

    def _report_doubt(self, block: Block, text: dict[str, pl.Series]) -> None:
        for name, cells in text.items():
            doubtful = cells.str.contains(_EITHER_MARK if self._in_doubt else _ONE_COMMA)
            if not doubtful.any():
                continue
            row = doubtful.arg_true()[0]
            doubt = f"{block.place(row)}: {cells[row]!r} in {name!r}"
            if self._in_doubt:
                raise InputError(
                    f"{doubt} could hold a decimal mark or a thousands mark, and nothing in the "
                    "file says which. Pass --decimal comma or --decimal point."
                )
            notice(f"{doubt} is read as thousands. If it has decimals, pass --decimal comma.")
            self._usual = "point"
            return


def _marks_shown(sample: pl.DataFrame) -> dict[str, DecimalMark]:
    text = sample.select(pl.selectors.string())
    if not text.width:
        return {}
    # One long column, so that each pattern is compiled once.
    cells = pl.concat(columns_of(text).values())
    points, commas = (
        cells.str.contains(pattern).fill_null(False).to_numpy().reshape(text.width, -1).sum(axis=1)
        for pattern in (_SHOWS_POINT, _SHOWS_COMMA)
    )
    return {
        name: "comma" if comma > point else "point"
        for name, point, comma in zip(text.columns, points, commas, strict=True)
        if point or comma
    }


def _swapped(cells: pl.Series) -> pl.Series:
    swapped = cells.str.replace_many([".", ","], ["", "."])
    return swapped.zip_with(cells.str.contains(_FITS_COMMA).fill_null(False), cells)

"""Which mark a file puts before its decimals. Only numbers such as 1.234 and 1,234 depend on it."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import columns_of
from obligor.base.errors import InputError
from obligor.base.progress import notice
from obligor.base.settings.tape import DecimalMark
from obligor.reading.files.blocks import Block
from obligor.reading.values.numbers import RUPIAH, shared_unit
from obligor.reading.values.units import CURRENCY, WORD, rate_period

_SAMPLE_ROWS, _UNIT_SAMPLE_ROWS = 2_000, 300
# Fewer cells than this do not show a column's mark against the one expected.
_MIN_CELLS = 5
_SIGNS = rf"(?:[\s()%+\-\u2212]|{CURRENCY})*"
_LEAD = r"[1-9][0-9]{0,2}"


def _number(digits: str) -> str:
    return rf"(?i)^{_SIGNS}(?:{digits}){_SIGNS}$"


def _only_with(decimal: str, thousands: str) -> str:
    """Match the numbers that make sense under this decimal mark alone."""
    group = rf"[{thousands}\s'][0-9]{{3}}"
    return _number(
        rf"[0-9]*[{decimal}](?:[0-9]{{1,2}}|[0-9]{{4,}})|(?:0|[0-9]{{4,}})[{decimal}][0-9]+"
        rf"|{_LEAD}(?:{group})+[{decimal}][0-9]+|{_LEAD}(?:[{thousands}][0-9]{{3}}){{2,}}"
    )


# After a dollar or pound sign, a comma before three digits marks thousands.
_DOLLARS = rf"(?i)^[\s(+-]*(?:us)?[$£][\s(-]*{_LEAD},[0-9]{{3}}[\s)-]*$"
_SHOWS_POINT, _SHOWS_COMMA = f"{_only_with('.', ',')}|{_DOLLARS}", _only_with(",", ".")
_FITS_COMMA = _number(rf"(?:[0-9]+|{_LEAD}(?:[.\s'][0-9]{{3}})+)(?:,[0-9]+)?")
_EITHER_MARK = _number(rf"{_LEAD}[.,][0-9]{{3}}")
_WORDED = r"^[^0-9]*\p{L}[^0-9]*[0-9][0-9.,'\s]*$|^[^\p{L}]*[0-9]\s*\p{L}[^0-9]*$"
# The patterns above know these units, and the rupiah's marks are never in doubt.
_KNOWN_UNITS = ("", "$", "£", RUPIAH)
_ONE_COMMA = _number(rf"{_LEAD},[0-9]{{3}}")


class DecimalMarks:
    """The decimal mark of each column of a file that is read whole, taken from its first block.

    The option decides, then the column's own numbers, then the other columns', then the
    separator, then the training tape.
    """

    def __init__(self, first: Block, option: DecimalMark | None, trained: DecimalMark | None):
        sample = columns_of(first.cells.head(_SAMPLE_ROWS).select(pl.selectors.string()))
        self._units = {name: _unit_of(cells) for name, cells in sample.items()}
        self._own = {} if option else _marks_shown(pl.DataFrame(_bare(sample, self._units)))
        votes = Counter(self._own.values()).most_common(1)
        self._usual = option or (votes[0][0] if votes else None)
        # Between commas, one column's 13,5 is too little reason to read another's 15,000 as 15.
        mixed = not option and self._usual == "comma" and first.separator == ","
        if mixed:
            self._usual = None
        if self._usual is None and first.separator != ",":
            self._usual = trained if first.separator != ";" or trained == "comma" else None
        # Semicolons are the separator of the countries that write decimal commas.
        self._in_doubt = mixed or (self._usual is None and first.separator == ";")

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
        bare = _bare(text, self._units)
        if self._usual is None:
            self._report_doubt(block, bare)
        swapped = [
            _swapped(cells, bare[name]).alias(name)
            for name, cells in text.items()
            if self._own.get(name, self._usual) == "comma"
        ]
        cells = block.cells.with_columns(swapped) if swapped else block.cells
        return replace(block, cells=cells, decimal=self._usual)

    def _report_doubt(self, block: Block, text: dict[str, pl.Series]) -> None:
        for name, cells in text.items():
            doubtful = cells.str.contains(_EITHER_MARK if self._in_doubt else _ONE_COMMA)
            if name in self._own or not doubtful.any():
                continue
            row = doubtful.arg_true()[0]
            doubt = f"{block.place(row)}: {cells[row]!r} in {name!r}"
            if self._in_doubt:
                raise InputError(
                    f"{doubt} could hold a decimal mark or a thousands mark, and nothing in its "
                    "column says which. Pass --decimal comma or --decimal point."
                )
            notice(f"{doubt} is read as thousands. If it has decimals, pass --decimal comma.")
            self._usual = "point"
            return


class ColumnMarks:
    """The decimal marks of a file to be scored, in which no column depends on another.

    The option decides, then the column's own numbers, then its ``sizes`` in training, then the
    separator, then the training tape.
    """

    def __init__(
        self,
        separator: str | None,
        option: DecimalMark | None,
        trained: DecimalMark | None,
        sizes: Mapping[str, float | None],
        units: Mapping[str, str],
    ) -> None:
        by_separator: dict[str | None, DecimalMark] = {",": "point", ";": "comma"}
        self._expected = by_separator.get(separator) or trained or "point"
        self._option, self._sizes, self._units = option, sizes, units
        self._settled: dict[str, DecimalMark] = {}

    def with_points(
        self, columns: Mapping[str, pl.Series]
    ) -> tuple[dict[str, pl.Series], dict[str, tuple[Array, Floats]]]:
        """Return the columns of text that had decimal commas, rewritten, and the doubtful cells.

        Those are, for each column, the rows whose mark was assumed, and how many times as large
        each value would be under the other mark.
        """
        columns = {
            name: cells.cast(pl.String)
            for name, cells in columns.items()
            if (self._option or self._settled.get(name)) != "point" and _has_marks(cells)
        }
        bare = _bare(columns, self._units)
        unsettled = {
            name: cells
            for name, cells in bare.items()
            if not (self._option or name in self._settled)
        }
        shown = _marks_shown(pl.DataFrame(unsettled).head(_SAMPLE_ROWS))
        marks, doubts = {}, {}
        for name, cells in unsettled.items():
            if shown.get(name) == self._expected:
                self._settled[name] = self._expected
                continue
            either = cells.str.contains(_EITHER_MARK) & ~cells.str.contains(_DOLLARS)
            ambiguous = cells.filter(either)
            if name in shown and cells.str.contains("[.,]").sum() - len(ambiguous) >= _MIN_CELLS:
                self._settled[name] = shown[name]
                continue
            marks[name] = self._likeliest(name, ambiguous, shown.get(name))
            if len(ambiguous):
                as_decimal = _are_decimals(ambiguous, marks[name])
                doubts[name] = either.arg_true().to_numpy(), np.where(as_decimal, 1000, 0.001)
        marks |= dict.fromkeys(columns, self._option) if self._option else self._settled
        commas = [name for name in columns if marks.get(name) == "comma"]
        return {name: _swapped(columns[name], bare[name]) for name in commas}, doubts

    def _likeliest(self, name: str, ambiguous: pl.Series, shown: DecimalMark | None) -> DecimalMark:
        """Return the mark under which a column's numbers are nearest their size in training."""
        size = self._sizes.get(name)
        enough = len(ambiguous) >= (1 if shown else _MIN_CELLS)
        if size is None or not enough:
            return shown or self._expected
        digits = ambiguous.str.replace_all("[^0-9]", "").cast(pl.Float64).to_numpy()

        def distance(mark: DecimalMark) -> float:
            values = digits / np.where(_are_decimals(ambiguous, mark), 1000, 1)
            return float(np.abs(np.log(values / size)).mean())

        return "comma" if distance("comma") < distance("point") else "point"


def _has_marks(cells: pl.Series) -> bool:
    text = cells if cells.dtype == pl.String else cells.unique(maintain_order=True).cast(pl.String)
    return text.str.contains("[.,][0-9]").any()


def _are_decimals(ambiguous: pl.Series, mark: DecimalMark) -> Array:
    return ambiguous.str.contains("," if mark == "comma" else ".", literal=True).to_numpy()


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


def _unit_of(cells: pl.Series) -> str:
    sample = cells.drop_nulls().head(_UNIT_SAMPLE_ROWS)
    if 2 * sum(bool(rate_period(cell)) for cell in sample if "%" in cell) > len(sample):
        return "%"
    if not sample.str.contains(_WORDED).any():
        return ""
    return shared_unit(Counter(sample))


def _bare(columns: Mapping[str, pl.Series], units: Mapping[str, str]) -> dict[str, pl.Series]:
    """Take the words off the numbers of the columns that have a unit. Levels keep theirs."""
    return {name: _without_words(cells, units.get(name, "")) for name, cells in columns.items()}


def _without_words(cells: pl.Series, unit: str) -> pl.Series:
    if unit == "%":
        return cells.str.replace(r"%[^0-9]+$", "%")
    return cells if unit in _KNOWN_UNITS else cells.str.replace_all(WORD, "")


def _swapped(cells: pl.Series, bare: pl.Series) -> pl.Series:
    swapped = cells.str.replace_all(r"([0-9])\.([0-9])", "${1}${2}").str.replace(",", ".")
    fits = bare.str.contains(_FITS_COMMA) & ~cells.str.contains(_DOLLARS)
    return swapped.zip_with(fits.fill_null(False), cells)

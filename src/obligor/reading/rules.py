"""Parse rules: all that is needed to read another tape as the training tape was read."""

import datetime
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, Self

from pydantic import Field, model_validator

from obligor.base.record import Record
from obligor.base.settings.tape import DateOrder, DecimalMark
from obligor.reading.values.dates import DigitLayout
from obligor.reading.values.levels import level_lookup
from obligor.reading.values.units import RatePeriod

# Stands in for the decision date on a tape that has none.
FIXED_DATE = datetime.date(2030, 1, 1)


class ColumnRule(Record):
    """How one column's cells become values.

    Attributes
    ----------
    kind
        What the column holds.
    blanks
        Words that stood for a blank in training, beyond the usual ones.
    unit
        The sign or word written beside the numbers: ``%``, ``months``, ``$`` and so on.
    per
        The period written after ``%``, as in ``1.5% p.m.``. A cell with another is unreadable.
    bare_percent
        Whether a number without ``%`` is a percentage too, and so is divided by 100.
    large
        Whether the values are too large to be fractions, so that ``13.5%`` belongs with 13.5.
    size
        The median absolute value, roughly. It tells whether a column of ``15.000`` is thousands.
    scale_from
        Set for LendingClub's percentages, which come in three spellings: the interest rate column.
        Its spelling can put this column's unit in doubt, but never changes how it is read.
    digits
        How dates that are bare numbers are laid out, such as ``mmyyyy``.
    years_ahead
        How far after the loan's own date a two-digit year may lie.
    year
        Whether the numbers are calendar years, which a model gets as ages.
    levels
        A category's levels, in their commonest spelling.
    variants
        Their other spellings in training, with full-width letters or a full stop, for exports.
    ordered
        Whether ``levels`` are in a meaningful order.
    empty
        Whether the column was all blank, so that its kind is not really known.
    timed
        Whether a date's time of day is read too, as a further column.
    """

    kind: Literal["number", "date", "category", "text"]
    blanks: tuple[str, ...] = ()
    unit: str = ""
    per: RatePeriod = ""
    bare_percent: bool = False
    large: bool = False
    size: float | None = Field(None, gt=0)
    scale_from: str | None = None
    digits: DigitLayout = ""
    years_ahead: int = Field(50, ge=0, le=99)
    year: bool = False
    levels: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()
    ordered: bool = False
    empty: bool = False
    timed: bool = False

    @property
    def percent(self) -> bool:
        """Whether the values are fractions that people write with ``%``."""
        return self.unit == "%"

    @property
    def is_age(self) -> bool:
        """Whether a model gets the time from the value to the decision, and not the value."""
        return self.kind == "date" or self.year

    @cached_property
    def lookup(self) -> dict[str, str]:
        return level_lookup(self.levels, self.variants)


class TapeRules(Record):
    """The parse rules of a tape.

    Attributes
    ----------
    columns
        Each column's rule.
    date
        The column that ages count to.
    date_order, decimal
        How the training tape wrote ``01/02/2024`` and ``1.234``, if it showed that.
    profile
        The lender whose layout the tape has.
    headers
        A column's name as the training file spelt it, where that differs in its spaces.
    """

    columns: dict[str, ColumnRule]
    date: str | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    profile: Literal["lendingclub"] | None = None
    headers: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _date_is_a_date(self) -> Self:
        rule = None if self.date is None else self.columns.get(self.date)
        if self.date is not None and (rule is None or rule.kind != "date"):
            raise ValueError(f"{self.date!r} is not one of the date columns")
        return self

    def with_times(self, timed: bool = True) -> "TapeRules":
        """Return the rules by which each date's time of day is read too, or is not."""
        columns = {
            name: rule.model_copy(update={"timed": timed}) if rule.kind == "date" else rule
            for name, rule in self.columns.items()
        }
        return self.model_copy(update={"columns": columns})

    def select(self, columns: Iterable[str]) -> "TapeRules":
        """Keep the rules of ``columns``, and of the decision date if an age needs it."""
        kept = {name: self.columns[name] for name in columns}
        date = self.date if any(rule.is_age for rule in kept.values()) else None
        if date is not None:
            kept[date] = self.columns[date]
        headers = {name: header for name, header in self.headers.items() if name in kept}
        return self.model_copy(update={"columns": kept, "date": date, "headers": headers})

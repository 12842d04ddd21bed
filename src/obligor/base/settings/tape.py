"""Settings for reading a tape and for saying what its outcome is."""

import datetime
from typing import Annotated, Literal

from obligor.base.settings.option import PAIRS, Names, Options, option

READING, OUTCOME, TERMS = "Reading the tape", "Outcome", "Loan terms"

# The longest term, horizon or age of a loan.
MAX_MONTHS = 600

Unit = Literal["percent", "fraction"]
DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal["point", "comma"]
Moment = Literal["origination", "application", "hardship"]


class ReadingSettings(Options):
    """How to turn a file into typed columns."""

    encoding: str = option("utf-8", "The file's text encoding.", group=READING, metavar="NAME")
    unit: Annotated[dict[str, Unit], PAIRS] = option(
        {}, "What a column's bare numbers are in.", group=READING, metavar="COL=percent|fraction"
    )
    date_order: DateOrder | None = option(
        None, "How to read a date such as 01/02/2024.", group=READING
    )
    decimal: DecimalMark | None = option(
        None, "The decimal mark, for a number such as 1.234 or 1,234.", group=READING
    )
    sheet: str | None = option(
        None, "The workbook's sheet, if not its largest.", group=READING, metavar="NAME"
    )


class OutcomeSettings(ReadingSettings):
    """Which loans count, and which of them defaulted."""

    target: str | None = option(None, "The outcome column.", group=OUTCOME, metavar="COL")
    bad: Names = option((), "A target value that means default.", group=OUTCOME, metavar="VALUE")
    good: Names = option((), "A target value that means repaid.", group=OUTCOME, metavar="VALUE")
    date: str | None = option(None, "The lending decision's date.", group=OUTCOME, metavar="COL")
    id: str | None = option(None, "The loan's identifier.", group=OUTCOME, metavar="COL")
    borrower: str | None = option(
        None,
        "The borrower's identifier, to keep their loans together.",
        group=OUTCOME,
        metavar="COL",
    )
    default_date: str | None = option(
        None, "The date on which a loan defaulted.", group=OUTCOME, metavar="COL"
    )
    end_date: str | None = option(
        None, "The date on which a loan closed, for whatever reason.", group=OUTCOME, metavar="COL"
    )
    period: str | None = option(
        None, "The period, on a tape with a row per loan and period.", group=OUTCOME, metavar="COL"
    )
    default_when: str | None = option(
        None,
        "With --period, the SQL condition that marks a row as in default.",
        group=OUTCOME,
        metavar="CONDITION",
    )
    horizon: int | None = option(
        None,
        "Count defaults within this many months, or periods.",
        group=OUTCOME,
        metavar="MONTHS",
        ge=1,
        le=MAX_MONTHS,
    )
    as_of: datetime.date | None = option(
        None, "When the tape was extracted, if not its latest event.", group=OUTCOME, metavar="DATE"
    )
    closed_only: bool = option(
        False, "Go on with closed loans alone, and mark the results as biased.", group=OUTCOME
    )
    where: Names = option(
        (), "Use only the rows that meet this SQL condition.", group=OUTCOME, metavar="CONDITION"
    )
    weight: str | None = option(None, "Sample weights.", group=OUTCOME, metavar="COL")
    moment: Moment = option(
        "origination", "When the model is to be used, which sets what it may know.", group=OUTCOME
    )
    lender_view: Names = option(
        (), "The lender's own grade or price: the baseline to beat.", group=OUTCOME, metavar="COL"
    )
    text: Names = option((), "A free-text column to use.", group=OUTCOME, metavar="COL")
    amount: str | None = option(None, "The amount lent.", group=TERMS, metavar="COL")
    rate: str | None = option(
        None,
        "The interest rate. Units: fraction, percent, basis-points, monthly-fraction, "
        "monthly-percent.",
        group=TERMS,
        metavar="COL[=UNIT]",
    )
    term: str | None = option(
        None, "The term. Units: months, years, weeks, days.", group=TERMS, metavar="COL[=UNIT]"
    )

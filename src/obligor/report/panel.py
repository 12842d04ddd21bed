"""The parts of a report that only a panel has: its split, its roll rates and its summaries."""

import polars as pl

from obligor.base.exhibits import Exhibit, Section, Table
from obligor.loans.book import LoanBook
from obligor.loans.panel.book import PanelBook
from obligor.training.split import Split


def panel_split_sentence(split: Split) -> str:
    """Say which rows are on each side, and how the figures allow for one loan's rows."""
    train, test = split.train, split.test
    assert isinstance(train, PanelBook)
    assert isinstance(test, PanelBook)
    calendar, in_time = train.panel.calendar, ""
    if split.kind == "out-of-time":
        in_time = (
            " The training rows are other loans' earlier ones, whose outcomes are watched no "
            f"further than {calendar.label(int(train.period.max()) + 1)}."
        )
    return (
        f"{len(train):,} rows of {train.loan_count:,} loans train the models. The {len(test):,} "
        f"test rows, of {test.loan_count:,} loans, are those of {split.description}; no fitting or "
        f"choice of model saw them.{in_time} One default counts for up to {train.horizon} rows, so "
        "the intervals of the AUC and of the overall rate take each loan as one observation. The "
        f"tables by band, grade and group use rows that are {calendar.span(train.horizon)} apart."
    )


def panel_sections(loans: LoanBook) -> list[Section]:
    """Show the roll rates, if the tape has arrears, and define the summaries."""
    if not isinstance(loans, PanelBook):
        return []
    parts: list[Exhibit | Section] = []
    if (rolls := loans.roll_rates) is not None:
        parts.append(
            Table(
                "roll_rates",
                f"Roll rates: where loans stand one {loans.panel.calendar.noun} later",
                rolls,
                note="Over the whole tape. A row with no row in the next period is not counted.",
                formats=dict.fromkeys(rolls.columns[2:], ".1%"),
            )
        )
    if definitions := loans.panel.definitions:
        frame = pl.DataFrame({"input": definitions.keys(), "definition": definitions.values()})
        table = Table("summaries", "Inputs from a loan's earlier rows", frame)
        parts.append(Section("How the past is summarised", [table], folded=bool(parts)))
    return [Section("Arrears and each loan's past", parts)] if parts else []

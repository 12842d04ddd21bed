"""The hardship study's loans: those that entered a plan, with the paper's 23 predictors."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.base.dataset import Dataset
from obligor.base.settings.study import MIN_LOANS, StudySettings
from obligor.loans import lendingclub, timeline, vintages
from obligor.loans.moments import MOMENTS
from obligor.loans.statuses import OPEN, statuses
from obligor.loans.tape import Tape, load_tape
from obligor.reading.files.sources import Source
from obligor.simulation.book import simulate_book
from obligor.studies.setup import Cohort, Setup, has_enough

CATEGORIES = """
    emp_length deferral_term hardship_reason grade verification_status term hardship_type pub_rec
    purpose
""".split()
NUMBERS = """
    loan_amnt annual_inc installment revol_bal int_rate delinq_2yrs dti fico_range_low
    inq_last_6mths hardship_length hardship_dpd hardship_amount hardship_payoff_balance_amount
    hardship_last_payment_amount
""".split()
PLAN_TYPE = "hardship_type"
LATER_FIELDS = ("hardship_length", "deferral_term")
RECENT_MONTHS = 12

# About as many closed plans as the paper had.
_SIMULATED_LOANS, _QUICK_SIMULATED_LOANS, _PLAN_SHARE = 150_000, 60_000, 0.15
_MAX_PUBLIC_RECORDS = 6


def read_plans(source: Source | None, settings: StudySettings) -> tuple[Tape, StudySettings]:
    """Read a tape as of each plan's start. One with too few plans is read from origination."""
    at_plan = settings.model_copy(update={"moment": "hardship"})
    if source is None:
        loans = _QUICK_SIMULATED_LOANS if settings.effort == "quick" else _SIMULATED_LOANS
        book = simulate_book(loans, settings.seed, plan_share=_PLAN_SHARE)
        return load_tape(book.tape, at_plan), at_plan
    tape = load_tape(source, settings)
    start = lendingclub.first_of(["hardship_start_date"], tape.table.columns)
    has_plans = tape.roles.profile and start and tape.table[start].count() >= MIN_LOANS
    if MOMENTS[settings.moment].mid_life or not has_plans:
        return tape, settings
    del tape  # so that two copies of a large tape are never held at once
    return load_tape(source, at_plan), at_plan


def has_plans(setup: Setup) -> bool:
    return MOMENTS[setup.settings.moment].mid_life


def field(setup: Setup, name: str) -> str | None:
    """Return the tape's spelling of one of LendingClub's columns, if it has any values."""
    table = setup.closed.loans.table
    found = lendingclub.first_of([name], table.columns) if setup.tape.roles.profile else None
    return found if found and table[found].count() else None


def title_column(setup: Setup) -> str | None:
    """Return the column of job titles: the first named by ``--text``, or LendingClub's."""
    found = next(iter(setup.tape.roles.text), None) or field(setup, "emp_title")
    return None if found in setup.dropped else found


def predictors(
    setup: Setup, cohort: Cohort, *, later: bool = False, without: Collection[str] = ()
) -> Dataset:
    """Return the paper's predictors, typed as it types them, or on another tape all columns.

    The plan's type is among them whatever the audit says, since censoring is measured through it.
    Its length and deferral are among them only if ``later``.
    """
    if not setup.tape.roles.profile:
        return cohort.rows()
    extra = (PLAN_TYPE, *(LATER_FIELDS if later else ())) if has_plans(setup) else ()
    named = {name: field(setup, name) for name in (*CATEGORIES, *NUMBERS) if name not in without}
    found = {
        name: column
        for name, column in named.items()
        if column and (column in cohort.columns or (name in extra and column not in setup.dropped))
    }
    rows = cohort.rows(list(found.values()) or None)
    typed = [_typed(name, rows.inputs[column]) for name, column in found.items()]
    return replace(rows, inputs=rows.inputs.with_columns(typed))


def _typed(name: str, column: pl.Series) -> pl.Series:
    if name not in CATEGORIES:
        return column
    if name == "pub_rec" and column.dtype.is_numeric():
        column = column.clip(upper_bound=_MAX_PUBLIC_RECORDS)
    text = column.cast(pl.String)
    return (text.fill_null("not working") if name == "emp_length" else text).cast(pl.Categorical)


def with_titles(rows: Dataset, cohort: Cohort, title: str) -> Dataset:
    """Add the job titles to some of a cohort's columns."""
    return replace(
        rows, inputs=pl.DataFrame(rows.inputs.to_dict() | {title: cohort.loans.table[title]})
    )


def older_plans(cohort: Cohort) -> Array:
    """Return the positions of the plans that began at least a year before the extract."""
    loans = cohort.loans
    if loans.dates is None or loans.as_of is None:
        return np.arange(len(loans))
    return np.flatnonzero(timeline.months_observed(loans.dates, loans.as_of) >= RECENT_MONTHS)


def still_open(setup: Setup) -> Array:
    """Tell which of the tape's rows are loans that have not ended."""
    outcome = setup.closed.loans.outcome
    return statuses(setup.tape.table[outcome.target], outcome) == OPEN


def matured(setup: Setup) -> Cohort | None:
    """Return the finished loans of the matured vintages, if other vintages are open.

    Their outcome is the paper's, default at any time, so only censoring sets them apart from it.
    """
    cohort, date = setup.closed, setup.tape.roles.date
    if date is None or cohort.loans.dates is None or not cohort.loans.outcome.biased:
        return None
    months = timeline.month_numbers(setup.tape.table[date].to_numpy())
    dated = ~np.isnan(months)
    mature = vintages.matured(months[dated], np.zeros(dated.sum()), still_open(setup)[dated])
    last = months[dated][mature].max(initial=-np.inf)
    kept = cohort.take(np.flatnonzero(timeline.month_numbers(cohort.loans.dates) <= last))
    return kept if has_enough(kept.loans.defaulted) else None

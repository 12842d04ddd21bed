"""Working out a panel's layout from the training tape."""

from dataclasses import dataclass, replace

import numpy as np

from obligor.base.arrays import Array
from obligor.base.errors import InputError, listing
from obligor.base.settings.tape import OutcomeSettings
from obligor.loans.outcome import Outcome
from obligor.loans.panel import states
from obligor.loans.panel.definition import Panel
from obligor.loans.panel.hindsight import MAX_VARYING, hindsight_columns
from obligor.loans.panel.history import follows_time, period_stamps, plan_summaries
from obligor.loans.panel.periods import Calendar, find_calendar
from obligor.loans.panel.rows import PanelRows, loan_numbers, ordered_rows
from obligor.loans.tape import Tape
from obligor.loans.terms import LoanTerms, find_terms
from obligor.reading.columns import name_words

_AGE_WORDS = {"age", "mob", "seasoning", "book", "duration", "tenure"}
_NEARLY_ALL, _MIN_LOANS = 0.9, 10
_UNSUITED = ("default_date", "end_date", "closed_only")


@dataclass(frozen=True)
class Layout:
    """A panel's definitions and rows, with what was noticed in finding them."""

    tape: Tape
    panel: Panel
    outcome: Outcome
    rows: PanelRows
    hindsight: dict[str, str]
    fixed: tuple[str, ...]
    notes: list[str]


def find_layout(tape: Tape, settings: OutcomeSettings) -> Layout:
    """Find the loans, their periods, their states, and the summaries to work out."""
    _check_options(settings)
    if tape.related.tables:
        raise InputError(
            "--related is for a tape with one row per loan. Join it to the panel first."
        )
    table, period = tape.table, str(tape.roles.period)
    loan_id = _loan_id(tape, period, settings)
    calendar = find_calendar(table.get_column(period), loan_numbers(table.get_column(loan_id)))
    outcome = states.define_default(table, tape.roles.target, settings)
    in_default, blank = states.default_marks(outcome, table)
    # A flag that is blank on most rows is blank until it is raised.
    outcome = outcome.model_copy(update={"period": period, "good_so_far": bool(blank.mean() > 0.5)})
    rows, unordered = ordered_rows(table, loan_id, calendar, in_default, settings.as_of)
    in_default = in_default[rows.source]
    _check_that_defaults_are_dated(rows, in_default, outcome)

    defining = states.outcome_columns(outcome, table)
    roles = {loan_id, period, tape.roles.weight, *tape.roles.identifiers}
    others = [name for name in table.columns if name not in (*roles, *defining)]
    hindsight = hindsight_columns(rows, calendar, in_default, defining, others)
    honest = [name for name in (*defining, *others) if name not in hindsight]
    fixed = tuple(name for name in others if rows.share_varying(name) <= MAX_VARYING)
    moving = [name for name in honest if rows.share_varying(name) > 0]
    closings = states.find_closings(rows, in_default, outcome, moving)
    arrears = states.find_arrears(rows, in_default, outcome, moving)
    calendar = calendar.model_copy(update={"by_age": bool(_counts_age(rows, calendar))})
    cures = bool(np.any(in_default[:-1] & ~in_default[1:] & ~rows.is_last[:-1]))
    is_open = ~np.any([in_default, *(closing.marks(rows.table) for closing in closings)], axis=0)
    summaries = plan_summaries(
        rows,
        [
            name
            for name in moving
            if name not in defining and rows.table[name].filter(is_open).n_unique() > 1
        ],
        arrears.column if arrears else None,
        outcome.target if cures else None,
        period_stamps(rows, calendar, [name for name in fixed if name in honest]),
    )
    terms = LoanTerms(
        rate=find_terms(rows.table[rows.first], tape.rules, tape.roles, settings)[0].rate
    )
    panel = Panel(
        id=loan_id,
        calendar=calendar,
        rules=tape.rules,
        arrears=arrears,
        closings=closings,
        trending=tuple(name for name in honest if follows_time(rows, name)),
        terms=terms,
        optional_rules=tape.rules.select(
            [*(each.column for each in closings), *terms.columns.values()]
        ),
        summaries=summaries,
    ).for_model([summary.name for summary in summaries], defining)
    tape = replace(tape, set_aside=tape.set_aside | unordered)
    return Layout(tape, panel, outcome, rows, hindsight, fixed, _notes(panel))


def _check_options(settings: OutcomeSettings) -> None:
    given = [f"--{name.replace('_', '-')}" for name in _UNSUITED if getattr(settings, name)]
    given += [f"--moment {settings.moment}"] * (settings.moment != "origination")
    if given:
        raise InputError(
            f"{given[0]} is for a tape with one row per loan. With --period, each row is scored in "
            "its own period, and the later rows date the events. Remove it."
        )


def _loan_id(tape: Tape, period: str, settings: OutcomeSettings) -> str:
    """Return the id that repeats, but hardly ever within a period."""
    table, roles = tape.table, tape.roles
    named = [roles.id] if settings.id else [roles.id, *roles.identifiers, *table.columns[:3]]
    repeating = [
        name
        for name in dict.fromkeys(named)
        if name not in (None, period) and table[name].n_unique() < _NEARLY_ALL * table.height
    ]
    for name in repeating:
        pairs = table.select(name, period).n_unique()
        is_label = name in (roles.id, *roles.identifiers) or not table.schema[name].is_float()
        if settings.id or (is_label and pairs >= _NEARLY_ALL * table.n_unique()):
            return str(name)
    if settings.id:
        raise InputError(
            f"Hardly any value of {roles.id!r} (--id) has more than one row, so the tape is no "
            "panel. Name the loan's id, or remove --period."
        )
    raise InputError(
        f"With --period, name the column that says which loan each row is of, with --id. The tape "
        f"has {listing(table.columns, 12)}."
    )


def _check_that_defaults_are_dated(rows: PanelRows, in_default: Array, outcome: Outcome) -> None:
    rows_in_default = np.bincount(rows.loan, in_default)
    several = (rows_in_default > 0) & (rows.last > rows.first)
    throughout = rows_in_default[several] == (rows.last - rows.first + 1)[several]
    if len(throughout) >= _MIN_LOANS and throughout.mean() >= _NEARLY_ALL:
        raise InputError(
            f"{outcome.target!r} marks every row of a loan that defaults, so it gives the final "
            "outcome and not the period of default. Name a column that changes when the loan "
            'defaults, or give a condition such as --default-when "dpd >= 90".'
        )


def _counts_age(rows: PanelRows, calendar: Calendar) -> bool:
    entered = rows.period[rows.first]
    together = np.mean(entered <= entered.min() + 1) >= _NEARLY_ALL
    named = bool(_AGE_WORDS & set(name_words(calendar.column)))
    # In calendar time, the loans that are still open all end in the last period.
    ends = np.bincount(rows.period[rows.last] - entered.min())
    return calendar.unit == "numbers" and (named or (together and ends[-1] < 2 * np.median(ends)))


def _notes(panel: Panel) -> list[str]:
    notes = []
    if panel.arrears is not None:
        unit = "days" if panel.arrears.days == 1 else "months"
        notes.append(f"Took {panel.arrears.column!r} for today's arrears, in {unit}.")
    signs = [f"{each.column!r} is {each.value or 'filled'}" for each in panel.closings]
    notes.append(
        f"A loan has closed when {' or '.join(signs)}."
        if signs
        else "No column marks payoffs, so a loan whose rows stop early counts as "
        + ("open." if panel.calendar.by_age else "repaid.")
    )
    return notes

"""From a typed tape to a loan book: the outcome's definition, and the rows that count."""

import datetime
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import columns_of
from obligor.base.errors import InputError, listing
from obligor.base.settings.tape import OutcomeSettings
from obligor.loans import timeline
from obligor.loans.book import LoanBook
from obligor.loans.curves import fit_curves
from obligor.loans.events import Histories, at_extract, read_events
from obligor.loans.extract_date import EventDates
from obligor.loans.moments import MOMENTS
from obligor.loans.outcome import Outcome
from obligor.loans.panel.book import panel_book
from obligor.loans.roles import sample_weights
from obligor.loans.statuses import (
    BAD,
    BLANK,
    GOOD,
    NOT_LENT,
    NOT_LENT_REASON,
    OPEN,
    are_flags,
    bad_and_good,
    holds_statuses,
    knows_all,
    statuses,
    was_sold,
)
from obligor.loans.tape import Tape
from obligor.loans.vintages import MAX_OPEN_SHARE, immature_vintages, vintage_curves, vintage_table
from obligor.loans.vocabulary import names_role, status_meaning
from obligor.loans.windows import (
    BLANK_OUTCOME,
    IMMATURE,
    NOT_YET_MADE,
    cost_of_maturity,
    dates_its_defaults,
    select_window,
)
from obligor.reading.values.cells import distinct_values
from obligor.reading.values.levels import tidy_level
from obligor.stats.incidence import CENSORED, DEFAULT
from obligor.stats.rates import weights_or_ones

# Young loans with under this share of older loans' default rate have defaults still to come.
_IMMATURE_RATE = 0.7
_NEARLY_DUE = 0.9
# A loan dated up to this long after an inferred extract is new, and a later one is a slip.
_MAX_MONTHS_AHEAD = 12


@dataclass
class _Ledger:
    """The rows still in use, and why the others are not."""

    rows: Array
    set_aside: dict[str, int] = field(default_factory=dict)

    def drop(self, reason: str, marked: Array) -> None:
        """Set aside the rows in use that are ``marked`` among all the tape's rows."""
        gone = marked[self.rows]
        if gone.any():
            self.set_aside[reason] = self.set_aside.get(reason, 0) + int(gone.sum())
            self.rows = self.rows[~gone]


def loan_book(
    tape: Tape, settings: OutcomeSettings, *, strict: bool = True, matured_only: bool = False
) -> LoanBook:
    """Define the outcome, and keep the loans that can speak for it without bias.

    Unless ``strict``, a tape with too little seen or only one class is not refused: the reason
    comes back in ``problem``. ``matured_only`` keeps only loans whose outcome is final.
    """
    if settings.period is not None:
        return panel_book(tape, settings, strict=strict)
    if settings.default_when is not None:
        raise InputError(
            "--default-when is for a tape with a row per loan and period. Name that column with "
            "--period, or give the outcome with --target."
        )
    outcome = _define(tape, settings)
    target = tape.table.get_column(outcome.target)
    status = statuses(target, outcome)
    term = tape.terms.months(tape.table)
    if MOMENTS[settings.moment].mid_life:
        term = np.full(len(status), np.nan)
    roles = timeline.with_event_dates(tape.table, tape.roles, target, status, term)
    tape = replace(tape, roles=roles)
    outcome = outcome.model_copy(
        update={"default_date": roles.default_date, "end_date": roles.end_date}
    )
    dates = None if roles.date is None else tape.table.get_column(roles.date).to_numpy()
    own_weights = sample_weights(tape.table, roles)
    ledger = _complete_rows(tape, settings, status, dates, own_weights)
    all_histories, outcome, as_of = _histories(tape, settings, outcome, status, term, ledger.rows)
    other_endings = _by_status(target, (status == OPEN) & ~all_histories.unresolved)
    _check_other_endings(outcome, other_endings)
    ledger.drop(
        "sold, with no end date",
        was_sold(target) & (status == OPEN) & (all_histories.event != CENSORED),
    )
    ledger.drop(NOT_YET_MADE, all_histories.not_yet_made)
    _require_loans(tape, ledger)

    known, histories = ledger.rows, all_histories.take(ledger.rows)
    weights = weights_or_ones(own_weights, len(status))[known]
    selection = select_window(histories, weights, settings, matured_only=matured_only)
    outcome = outcome.model_copy(
        update={name: getattr(selection, name) for name in ("window", "horizon", "life")}
    )
    open_statuses = _by_status(target, _marks(histories.unresolved, known, len(status)))
    if not selection.keeps_open:
        for value, marked in open_statuses.items():
            ledger.drop(f"still open ({value})", marked)
    for reason, marked in selection.unused.items():
        ledger.drop(reason, _marks(marked, known, len(status)))

    rows, dated = ledger.rows, dates_its_defaults(histories)
    used = _marks(True, rows, len(status))[known]
    defaulted = histories.defaulted_within(outcome.months)
    problem = _one_class(target[known], defaulted[used], outcome)
    problem = problem if selection.window == "live" and problem else selection.problem or problem
    if problem is not None and (strict or not len(rows)):
        raise InputError(problem)
    censored = None
    if histories.unresolved.mean() <= MAX_OPEN_SHARE and not MOMENTS[settings.moment].mid_life:
        censored = timeline.censoring_evidence(
            tape.table, roles, all_histories.term, status == GOOD, as_of
        )
    unbiased = dated and (selection.window == "live" or not (censored or outcome.biased))
    known_dates = None if dates is None else dates[known]
    loans = LoanBook(
        tape=tape,
        table=tape.table if len(rows) == len(status) else tape.table[rows],
        histories=all_histories.take(rows),
        dates=None if dates is None else dates[rows],
        sample_weights=None if own_weights is None else own_weights[rows],
        outcome=outcome,
        set_aside=ledger.set_aside,
        as_of=as_of,
        vintages=vintage_table(known_dates, histories.unresolved, defaulted, used, weights),
        vintage_curves=_vintage_curves(known_dates, histories, weights) if dated else None,
        curves=fit_curves(histories, weights, outcome.months) if unbiased else None,
        open_statuses={
            value: count
            for value, marked in open_statuses.items()
            if (count := int(marked[rows].sum()))
        },
        censored=censored,
        problem=problem,
    )
    lost = len(known) - len(rows) if IMMATURE in selection.unused and not dated else 0
    return replace(loans, notes=_notes(loans, other_endings, lost))


def _notes(loans: LoanBook, other_endings: dict[str, Array], lost: int) -> tuple[str, ...]:
    outcome, notes = loans.outcome, []
    for name, what in (
        ("default_date", "default date"),
        ("end_date", "date on which a loan closed"),
    ):
        if (column := getattr(outcome, name)) in loans.tape.roles.post_origination:
            notes.append(
                f"Took {column!r} for the {what}. --{name.replace('_', '-')} names another."
            )
    if outcome.good_so_far:
        notes.append(
            f"Young loans carry {listing(outcome.good)} in {outcome.target!r} because they have "
            "had little time to default. They are immature, and count as open, not as repaid."
        )
    if loans.open_statuses:
        counts = "; ".join(f"{value}: {count:,}" for value, count in loans.open_statuses.items())
        notes.append(
            f"Open loans count for as long as they were watched ({counts}), up to the extract of "
            f"{loans.as_of} (--as-of)."
        )
    if other_endings:
        counts = "; ".join(f"{value}: {rows.sum():,}" for value, rows in other_endings.items())
        notes.append(f"Loans with an end date count as repaid ({counts}), unless --bad names them.")
    if lost:
        notes.append(cost_of_maturity(lost))
    return tuple(notes)


def _histories(
    tape: Tape,
    settings: OutcomeSettings,
    outcome: Outcome,
    status: Array,
    term: Floats,
    rows: Array,
) -> tuple[Histories, Outcome, datetime.date | None]:
    """Return every row's history, the outcome with what a flag means, and the extract's date."""
    table, roles = tape.table, tape.roles
    flagged = are_flags(outcome.good)
    all_closed = bool(np.mean(status[rows] == OPEN) <= MAX_OPEN_SHARE)
    events = EventDates(roles, outcome)
    events.add(table, status, term, tape.timeline)
    as_of = settings.as_of or events.extract_date(all_closed=all_closed)
    age = np.full(table.height, np.nan)
    if roles.date is not None and as_of is not None:
        age = timeline.months_observed(table.get_column(roles.date).to_numpy(), as_of)
        if settings.as_of is None:
            age = np.where(age > -_MAX_MONTHS_AHEAD, np.maximum(age, 0), age)

    def read(outcome: Outcome) -> Histories:
        event, months = read_events(table, status, roles, outcome, term)
        return at_extract(
            Histories(event, months, age, term), roles, outcome, rewinds=bool(settings.as_of)
        )

    loans, so_far = read(outcome), outcome.model_copy(update={"good_so_far": True})
    if not flagged or roles.date is None:
        return loans, outcome, as_of
    if dates_its_defaults(loans.take(rows)):
        running = read(so_far)
        if _defaults_are_to_come(running.take(rows)):
            return running, so_far, as_of
        return loans, outcome, as_of
    young = _marks(immature_vintages(age[rows], term[rows], status[rows] == BAD), rows, len(age))
    if not young.any():
        return loans, outcome, as_of
    return replace(loans, event=np.where(young, read(so_far).event, loans.event)), so_far, as_of


def _defaults_are_to_come(loans: Histories) -> bool:
    """Tell whether flagged loans are open, by their end dates or by their few early defaults."""
    if loans.payoffs_dated:
        nearly_due = loans.age >= _NEARLY_DUE * loans.term
        return bool(np.mean(loans.unresolved & ~nearly_due) > MAX_OPEN_SHARE)
    bad = loans.event == DEFAULT
    young = loans.age < np.nanquantile(loans.months[bad], 0.75)
    if young.all() or not young.any():
        return bool(np.mean(loans.age < loans.term) > MAX_OPEN_SHARE)
    return bool(bad[young].mean() < _IMMATURE_RATE * bad[~young].mean())


def _check_other_endings(outcome: Outcome, endings: dict[str, Array]) -> None:
    """Refuse to take for repaid a status that says default."""
    if defaults := [value for value in endings if status_meaning(value) == "default"]:
        raise InputError(
            f"{listing(defaults)} in {outcome.target!r} sounds like a default, and those loans "
            "have ended, but --bad does not name it. Add it to --bad or to --good."
        )


def _by_status(target: pl.Series, marked: Array) -> dict[str, Array]:
    """Divide the ``marked`` rows by their value of the target, commonest first."""
    if target.dtype == pl.Date:
        return {"no default date": marked} if marked.any() else {}
    values, positions = distinct_values(target)
    counts = np.bincount(positions[marked], minlength=len(values))
    found: dict[str, Array] = {}
    for position in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        level = tidy_level(values[position])
        found[level] = found.get(level, False) | (marked & (positions == position))
    return found


def _marks(marked: Array | bool, rows: Array, count: int) -> Array:
    """Turn marks on some ``rows`` into marks on all."""
    everywhere = np.zeros(count, bool)
    everywhere[rows] = marked
    return everywhere


def _vintage_curves(dates: Array | None, loans: Histories, weights: Floats) -> pl.DataFrame | None:
    months = np.where(loans.event == DEFAULT, loans.months, np.nan)
    return None if dates is None else vintage_curves(dates, loans.age, months, weights)


def _define(tape: Tape, settings: OutcomeSettings) -> Outcome:
    roles = tape.roles
    name = roles.target
    # Under another name, a date that stands alone may be that of any closing.
    if (
        settings.target is None
        and roles.default_date
        and (settings.horizon or names_role(roles.default_date, "default_date"))
    ):
        name = name or roles.default_date
    if name is None:
        if settings.target is not None:
            raise InputError(f"{tape.name} has no outcome column {settings.target!r}. Add it.")
        columns = columns_of(tape.table.head(1000))
        worded = [name for name, cells in columns.items() if holds_statuses(name, cells)]
        few = [name for name, cells in columns.items() if cells.n_unique() == 2]
        few = [name for name in few if name not in worded]
        hint = f" These look like statuses: {listing(worded)}." if worded else ""
        hint += f" These have two values: {listing(few)}." if few else ""
        raise InputError(f"Name the column that says which loans defaulted, with --target.{hint}")
    target = tape.table.get_column(name)
    by_profile = roles.profile is not None and name.lower() == "loan_status" and knows_all(target)
    dated_only = name == roles.default_date
    bad, good = ((), ()) if dated_only else bad_and_good(target, settings, by_profile)
    return Outcome(
        target=name,
        bad=bad,
        good=good,
        date=roles.date,
        default_date=roles.default_date,
        moment=settings.moment,
        by_profile=by_profile and not (settings.bad or settings.good),
    )


def _complete_rows(
    tape: Tape,
    settings: OutcomeSettings,
    status: Array,
    dates: Array | None,
    weights: Floats | None,
) -> _Ledger:
    """Start the ledger, without the rows that lack a date, an outcome or any weight."""
    hardship = MOMENTS[settings.moment].mid_life
    if hardship and (dates is None or np.isnat(dates).all()):
        raise InputError(
            f"--moment hardship needs loans that entered a plan, and {tape.name} shows none. "
            "Name the column of plan start dates with --date."
        )
    ledger = _Ledger(np.arange(len(status)), dict(tape.set_aside))
    ledger.drop(NOT_LENT_REASON, status == NOT_LENT)
    if dates is not None:
        ledger.drop(MOMENTS[settings.moment].undated, np.isnat(dates))
    ledger.drop(BLANK_OUTCOME, status == BLANK)
    if weights is not None:
        ledger.drop("zero weight", weights == 0)
    _require_loans(tape, ledger)
    return ledger


def _require_loans(tape: Tape, ledger: _Ledger) -> None:
    if not len(ledger.rows):
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in ledger.set_aside.items())
        raise InputError(f"No loan of {tape.name} can be used ({reasons}). Fill in those columns.")


def _one_class(target: pl.Series, defaulted: Array, outcome: Outcome) -> str | None:
    if 0 < defaulted.sum() < len(defaulted):
        return None
    counts = target.alias("value").value_counts().sort("count", "value", descending=[True, False])
    seen = ", ".join(
        f"{tidy_level(value)}: {count:,}" for value, count in counts.head(8).iter_rows()
    )
    lacking = "good loans" if defaulted.any() else "defaults"
    within = f" within {outcome.horizon} months" if outcome.horizon else ""
    return (
        f"There are no {lacking}{within}, and a model needs both classes ({outcome.target!r} is "
        f"{seen}). Use a tape whose loans have had time to default, or check --target and --bad."
    )

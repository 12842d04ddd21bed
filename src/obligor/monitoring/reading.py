"""Reading a monitored tape: the columns beyond the model's own, and the loans that count."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from obligor.base.arrays import Floats
from obligor.base.cells import cells_of
from obligor.base.errors import InputError
from obligor.base.settings.monitoring import LaterTapeSettings
from obligor.base.settings.tape import OutcomeSettings, ReadingSettings
from obligor.loans import lendingclub
from obligor.loans.arrears import days_past_due_column
from obligor.loans.moments import MOMENTS
from obligor.loans.outcome import Outcome
from obligor.loans.related.scoring import related_batches
from obligor.loans.roles import Roles, completed, named_roles
from obligor.loans.statuses import BAD, GOOD, OPEN, are_flags, bad_and_good, statuses
from obligor.loans.tape import load_tape
from obligor.loans.terms import LoanTerms, Measured
from obligor.loans.vocabulary import consists_of
from obligor.reading.ages import model_inputs
from obligor.reading.columns import find_column, match_names
from obligor.reading.conditions import rows_meeting
from obligor.reading.files.sources import Source, read_blocks
from obligor.reading.rules import ColumnRule, TapeRules
from obligor.reading.values.levels import tidy_level
from obligor.scoring.input_checks import FileCheck
from obligor.scoring.model import Model

_EVENTS = ("issue_d", "last_pymnt_d", "last_credit_pull_d")
_DATE, _MONTHS = ColumnRule(kind="date"), ColumnRule(kind="number", unit="months")


class Reading(NamedTuple):
    """The further columns' rules and roles, and the model's outcome if the tape holds it.

    ``head`` is the tape's first rows, with the model's columns under the model's names.
    """

    rules: TapeRules
    roles: Roles
    outcome: Outcome | None
    terms: LoanTerms
    days_past_due: str | None
    head: pl.DataFrame


def plan_reading(model: Model, source: Source, settings: LaterTapeSettings) -> Reading:
    """Find in the first lines the date, the outcome, the weights and what ``--where`` needs."""
    head = first_rows(source, settings)
    head = head.rename(
        {own: name for name, own in match_names(model.rules.columns, head.columns).items()}
    )
    named = {
        option: find_column(name, head.columns, option)
        for option in ("target", "date", "default_date", "end_date", "weight")
        # A training run's settings file repeats the model's own names, which may be absent.
        if (name := getattr(settings, option, None))
        not in (None, getattr(model.outcome, option, None))
    }
    saved = {
        option: name
        for option in ("target", "date", "default_date", "end_date")
        if (name := getattr(model.outcome, option)) and match_names([name], head.columns)
    }
    options = OutcomeSettings(moment=model.outcome.moment, **(saved | named))
    roles = named_roles(head.columns, options, model.rules)
    conditions = _condition_rules(head, settings)
    terms, saved_rules = model.policy.terms, model.optional_rules.columns | model.rules.columns
    if terms.term is None:
        # It is then known by its name, so any column with no rule may stand as a candidate.
        candidates = dict.fromkeys(head.columns, _MONTHS) | conditions | model.rules.columns
        name = completed(roles, TapeRules(columns=candidates), ()).term
        terms = LoanTerms(term=Measured(column=name, unit="months") if name else None)
    term_rule = saved_rules.get(terms.columns.get("term", ""), _MONTHS)
    days_past_due = days_past_due_column(head.columns)
    events = lendingclub.holding(_EVENTS, head.columns) if roles.profile else ()
    kinds: dict[str | None, ColumnRule] = {
        roles.target: ColumnRule(kind="category"),
        terms.columns.get("term"): term_rule,
        days_past_due: ColumnRule(kind="category"),
        roles.weight: ColumnRule(kind="number"),
        **dict.fromkeys((roles.date, roles.default_date, roles.end_date, *events), _DATE),
    }
    columns = conditions | {name: rule for name, rule in kinds.items() if name is not None}
    outcome = _outcome(model.outcome, roles, settings)
    if outcome is not None and outcome.target != outcome.default_date:
        outcome = _as_coded(outcome, model.outcome, cells_of(head, outcome.target), settings)
    return Reading(TapeRules(columns=columns), roles, outcome, terms, days_past_due, head)


def counted_batches(
    model: Model,
    source: Source,
    settings: LaterTapeSettings,
    reading: Reading,
    gone: Counter[str],
    check: FileCheck | None = None,
) -> Iterator[tuple[pl.DataFrame, Floats, dict[str, int]]]:
    """Yield the loans that count, their weights, and each column's number of unreadable cells."""
    roles = reading.roles
    for batch in related_batches(
        source, model.rules, settings, reading.rules, model.related, settings.related
    ):
        table = batch.table
        if check is not None:
            check.count(batch, model_inputs(table, model.rules, model.columns))
        weights = np.ones(table.height)
        if roles.weight is not None:
            weights = table.get_column(roles.weight).to_numpy()
            if not np.all(weights >= 0):
                raise InputError(
                    f"The column {roles.weight!r} (--weight) is blank or negative for some loans. "
                    "Give every loan a weight of 0 or more."
                )
        tests = {
            f"does not meet {each}": rows_meeting(each, table).to_numpy() for each in settings.where
        }
        if MOMENTS[model.outcome.moment].mid_life and roles.date is not None:
            tests["no hardship plan"] = table.get_column(roles.date).is_not_null().to_numpy()
        kept = np.ones(table.height, bool)
        for reason, passed in (tests | {"zero weight": weights > 0}).items():
            gone[reason] += int(np.sum(kept & ~passed))
            kept &= passed
        if kept.any():
            unreadable = {
                name: cells.filter(kept).count() for name, cells in batch.unreadable.items()
            }
            yield table.filter(kept), weights[kept], unreadable


def first_rows(source: Source, settings: ReadingSettings) -> pl.DataFrame:
    blocks: Any = read_blocks(source, settings, lambda _: ())
    with closing(blocks):
        return next(blocks).cells


def _condition_rules(head: pl.DataFrame, settings: LaterTapeSettings) -> dict[str, ColumnRule]:
    text = " ".join(settings.where).casefold()
    mentioned = [name for name in head.columns if name.casefold() in text]
    if not mentioned:
        return {}
    reading = settings.model_dump(include={"date_order", "decimal"})
    return load_tape(head[mentioned], OutcomeSettings(**reading)).rules.columns


def _outcome(saved: Outcome, roles: Roles, settings: LaterTapeSettings) -> Outcome | None:
    dated_only = saved.target == saved.default_date and settings.target is None
    target = roles.default_date if dated_only else roles.target
    if target is None or not (
        settings.target or dated_only or match_names([saved.target], [target])
    ):
        return None
    return saved.model_copy(
        update={
            "target": target,
            "default_date": roles.default_date,
            "end_date": roles.end_date,
            "bad": settings.bad or saved.bad,
            "good": settings.good or saved.good,
            "by_profile": saved.by_profile and not (settings.bad or settings.good),
        }
    )


def _as_coded(
    outcome: Outcome, saved: Outcome, target: pl.Series, settings: LaterTapeSettings
) -> Outcome:
    """Read a flag where the model had statuses, or the reverse, as training would read it."""
    distinct = target.unique()
    named = saved.model_copy(update={"target": "", "by_profile": False})
    status = statuses(distinct, named)
    values = [tidy_level(value) for value in distinct.filter(status == OPEN)]
    flags = all(consists_of(value, "yes|no") and value[0] != "-" for value in values)
    # Among numbered statuses, a young tape's only value may be 1 and mean that a loan is open.
    numbered = any(value.isdigit() and int(value) > 1 for value in (*saved.bad, *saved.good))
    had_statuses = bool(saved.bad) and not are_flags(saved.good)
    if np.isin(status, (BAD, GOOD)).any() or not values or numbered or (had_statuses and not flags):
        return outcome
    options = OutcomeSettings(bad=settings.bad, good=settings.good, end_date=outcome.end_date)
    seen = pl.Series(outcome.target, [*values, *settings.bad, *settings.good])
    by_value = not (settings.bad or settings.good)
    # The same flag in another spelling keeps its sense, also where "no" is a default.
    no_is_bad = any(consists_of(value, "no") for value in saved.bad)
    if flags and by_value and no_is_bad and match_names([saved.target], [outcome.target]):
        bad = tuple(value for value in values if consists_of(value, "no"))
        good = tuple(value for value in values if value not in bad)
        return outcome.model_copy(update={"bad": bad or saved.bad, "good": good or saved.good})
    bad, good = bad_and_good(seen, options, by_profile=by_value and not flags)
    if not (bad or good):
        return outcome
    return outcome.model_copy(
        update={
            "bad": bad,
            "good": good,
            # The first lines may not show every value.
            "by_profile": by_value,
            "good_so_far": flags and (saved.good_so_far or outcome.end_date is not None),
        }
    )

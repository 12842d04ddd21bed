"""What each column is for."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal

import numpy as np
import polars as pl

from obligor.base.arrays import Floats
from obligor.base.errors import InputError
from obligor.base.progress import notice
from obligor.base.record import Record
from obligor.base.settings.tape import OutcomeSettings
from obligor.loans import lendingclub
from obligor.loans.moments import MOMENTS
from obligor.loans.vocabulary import consists_of, mentions, names_role
from obligor.reading.columns import find_column, is_unnamed, match_names
from obligor.reading.rules import TapeRules
from obligor.reading.values.inference import infer_rule

_MIN_ROWS_FOR_INDEX = 20
_MIN_UNIQUE_SHARE = 0.98
_NOT_A_LOAN_ID = ("borrower", "national_id", "thing", "date", "amount", "money", "income")
_NAMED_ROLES = ("target", "date", "id", "borrower", "default_date", "end_date", "period", "weight")


class Roles(Record):
    """The columns with a part to play, in the tape's own spelling.

    Attributes
    ----------
    date
        The decision's date: the plan's start when the moment is ``hardship``.
    lender_view, lender_grade
        The lender's own opinion of a loan, and the finest of its rankings.
    post_origination
        Columns that the profile, or their being event dates, shows to follow the decision.
    text
        Free text that was asked for.
    amount, rate, term, received
        The sum lent, its yearly rate as a fraction, its term in months, and all cash received.
    """

    profile: Literal["lendingclub"] | None = None
    target: str | None = None
    date: str | None = None
    id: str | None = None
    borrower: str | None = None
    default_date: str | None = None
    end_date: str | None = None
    period: str | None = None
    weight: str | None = None
    lender_view: tuple[str, ...] = ()
    lender_grade: str | None = None
    post_origination: tuple[str, ...] = ()
    identifiers: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    amount: str | None = None
    rate: str | None = None
    term: str | None = None
    received: str | None = None


def is_identifier(column: str, settings: OutcomeSettings) -> bool:
    """Tell from its name alone whether a column's cells must be kept as they are written."""
    named = [name for name in (settings.id, settings.borrower) if name is not None]
    evident = names_role(column, "id") or names_role(column, "borrower")
    return evident or bool(match_names(named, [column]))


def named_roles(
    columns: Collection[str], settings: OutcomeSettings, known: TapeRules | None
) -> Roles:
    """Return the roles that the options and the names of the filled ``columns`` give."""

    def find(option: str, name: str) -> str | None:
        if known is None or match_names([name], columns):
            return find_column(name, columns, option)
        # The options were written for the training tape, and a second tape may hold less.
        if option != "target":
            notice(f"The tape has no column {name!r} (--{option.replace('_', '-')}).")
        return None

    given: dict[str, Any] = {
        option: find(option, name)
        for option in _NAMED_ROLES
        if (name := getattr(settings, option)) is not None
    }
    for option in ("lender_view", "text"):
        if names := getattr(settings, option):
            given[option] = tuple(filter(None, (find(option, name) for name in names)))
    if given.get("lender_view"):
        given["lender_grade"] = given["lender_view"][0]
    if known is not None and known.date in columns:
        given.setdefault("date", known.date)
    if settings.period is not None:
        return Roles(**given)
    if lendingclub.is_lendingclub(columns) or (known is not None and known.profile):
        return _lendingclub_roles(columns, settings, given)
    later = lendingclub.later_columns(columns, settings.moment)
    return Roles(**given, post_origination=tuple(n for n in later if n not in given.values()))


def _lendingclub_roles(
    columns: Collection[str], settings: OutcomeSettings, given: dict[str, Any]
) -> Roles:
    def first(*fields: str) -> str | None:
        return lendingclub.first_of(fields, columns)

    hardship = MOMENTS[settings.moment].mid_life
    roles = {
        "target": first("loan_status"),
        "date": first("hardship_start_date" if hardship else "issue_d"),
        "lender_grade": first(*lendingclub.GRADES, "int_rate"),
        "identifiers": lendingclub.holding(lendingclub.IDENTIFIERS, columns),
        "amount": first("funded_amnt", "loan_amnt", "funded_amnt_inv"),
        "rate": first("int_rate"),
        "term": first("term"),
        "received": first("total_pymnt"),
    } | given
    views = lendingclub.holding(lendingclub.LENDER_VIEW, columns)
    titles = [first("emp_title")] if hardship else []
    later = lendingclub.later_columns(columns, settings.moment)
    roles["lender_view"] = _distinct([*given.get("lender_view", ()), *views])
    roles["text"] = _distinct([*given.get("text", ()), *titles])
    roles["post_origination"] = tuple(name for name in later if name != roles["target"])
    return Roles(profile="lendingclub", **roles)


def evident_date(date_columns: Iterable[str]) -> str | None:
    """Return the decision date, if exactly one date column is named as such."""
    found = _named_like("date", date_columns)
    return found[0] if len(found) == 1 else None


def evident_index(name: str, columns: Mapping[str, pl.Series]) -> bool:
    """Tell whether a column is the first, has no name, and only numbers the rows."""
    first = columns[name]
    if name != next(iter(columns)) or not is_unnamed(name) or not first.dtype.is_integer():
        return False
    if len(first) < _MIN_ROWS_FOR_INDEX or first.has_nulls():
        return False
    if all(map(is_unnamed, columns)):
        return bool((first.cast(pl.Int64).diff() == 1).all())
    return first.n_unique() == len(first)


def with_loan_id(roles: Roles, columns: Mapping[str, pl.Series]) -> Roles:
    """Name the loan's id where names alone would give none, or a number that repeats."""
    if roles.id or roles.period or roles.profile:
        return roles
    free = {name: cells for name, cells in columns.items() if name not in dict(roles).values()}
    named = _named_like("id", free)
    # A loan's own number may repeat, on a tape with a row per period.
    if named and (mentions(named[0], "loan") or _is_unique(free[named[0]])):
        return roles
    found = [name for name in named if _is_unique(free[name])]
    if not named:
        borrowers = filter(None, [roles.borrower, *_named_like("borrower", free)])
        unique = [_is_unique(columns[name]) for name in borrowers]
        found = [name for name in free if consists_of(name, "loan")]
        if unique and not any(unique):
            found += [name for name in free if not mentions(name, *_NOT_A_LOAN_ID)]
        found = [name for name in found if _are_serials(name, free[name])]
    return roles.model_copy(update={"id": next(iter(found), None)})


def _is_unique(cells: pl.Series) -> bool:
    return cells.drop_nulls().n_unique() >= _MIN_UNIQUE_SHARE * len(cells)


def _are_serials(name: str, cells: pl.Series) -> bool:
    """Tell whether each row has its own code, or its own whole number from a narrow range."""
    if len(cells) < _MIN_ROWS_FOR_INDEX or cells.dtype.is_float() or not _is_unique(cells):
        return False
    if cells.dtype.is_integer():
        values = cells.drop_nulls().to_numpy().astype(float)
        return bool(np.ptp(values) < max(2 * len(values), 0.5 * values.min()))
    codes = cells.drop_nulls().cast(pl.String).str.contains(r"^[\w/-]*[0-9][\w/-]*$")
    return codes.all() and infer_rule(name, cells).kind in ("text", "category")


def completed(roles: Roles, rules: TapeRules, identifiers: Iterable[str]) -> Roles:
    """Add the roles that depend on what the columns turned out to hold."""
    columns = {name: rule for name, rule in rules.columns.items() if not rule.empty}
    numbers = [name for name, rule in columns.items() if rule.kind == "number"]
    fractions = [name for name in numbers if not columns[name].large]
    months = [name for name in numbers if columns[name].unit in ("", "months")]
    every = _distinct([roles.id, roles.borrower, *identifiers, *roles.identifiers])
    filled = [name for name in every if name in columns]
    borrowers = _named_like("borrower", filled)
    ids = _named_like("id", filled) or list(filter(is_unnamed, filled)) or borrowers
    found = {
        "date": rules.date,
        "id": roles.id or next(iter(ids), None),
        "borrower": roles.borrower or next(iter(borrowers), None),
        "identifiers": every,
        "lender_grade": roles.lender_grade if roles.lender_grade in columns else None,
        "amount": _usable(roles.amount, "amount", numbers),
        "rate": _usable(roles.rate, "rate", fractions),
        "term": _usable(roles.term, "term", months),
        "received": roles.received if roles.received in numbers else None,
    }
    if roles.weight is not None and roles.weight not in numbers:
        raise InputError(f"The column {roles.weight!r} (--weight) must hold numbers.")
    return roles.model_copy(update=found)


def sample_weights(table: pl.DataFrame, roles: Roles) -> Floats | None:
    """Return the weights of ``--weight``, if it was given."""
    if roles.weight is None:
        return None
    weights = table.get_column(roles.weight).cast(pl.Float64).to_numpy()
    if unusable := int(np.sum(~(weights >= 0))):
        raise InputError(
            f"The column {roles.weight!r} (--weight) is blank or negative for {unusable:,} "
            "loans. Give every loan a weight of 0 or more."
        )
    return weights


def _usable(named: str | None, role: str, candidates: list[str]) -> str | None:
    found = [named] if named in candidates else _named_like(role, candidates)
    return found[0] if len(found) == 1 else None


def _named_like(role: str, columns: Iterable[str]) -> list[str]:
    return [name for name in columns if names_role(name, role)]


def _distinct(names: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name in names if name is not None))

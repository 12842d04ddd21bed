"""The direction of risk that the trade expects of a column, read from its name."""

from collections.abc import Sequence, Set
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from obligor.loans.vocabulary import Term, consists_of, terms

_EVENTS = frozenset({"arrears", "bankruptcies", "inquiries", "default", "adverse_event"})
_BURDENS = frozenset({"debt_ratio", "utilisation", "ltv"})
_LENGTHS = frozenset({"employment_length", "history_length"})
_DRIVERS = _EVENTS | _BURDENS | _LENGTHS | {"bureau_score", "income", "debt"}
_UNITS = frozenset({"days", "months", "years"})
# An income's name may hold only these, since "rent_income" may well be a ratio.
_OF_AN_INCOME = _UNITS | {"income", "measure", "amount", "borrower", "person", "digits"}
# So may a debt's. A mortgage is not among them: those who owe more on one own more.
_OF_A_DEBT = (_OF_AN_INCOME - _UNITS - {"income"}) | {"debt", "of_debt", "balance", "money", "loan"}


class Expected(NamedTuple):
    """A ``sign`` of 1 if risk rises with the column, and -1 if it falls.

    ``since_event`` marks the time since an adverse event, whose blank means "never".
    """

    sign: int
    since_event: bool = False


def expected_sign(name: str, *, is_date: bool = False, is_flag: bool = False) -> Expected | None:
    """Return a column's known sign, or None if its name leaves any doubt. A date is its age.

    >>> [expected_sign(name).sign for name in ("debt_to_income", "income", "pct_tl_nvr_dlq")]
    [1, -1, -1]
    >>> expected_sign("mths_since_last_delinq"), expected_sign("risk_score")
    (Expected(sign=-1, since_event=True), None)
    """
    words = terms(name)
    if not _has(words, _DRIVERS) or _has(words, {"unsigned", "code", "grade"}):
        return None
    if _has(words, _EVENTS):
        return _event_sign(words, is_date, is_flag)
    if is_flag or _has(words, {"not"}):
        return None
    if _has(words, _LENGTHS):
        return Expected(-1)
    if is_date or _has(words, {"since"}):
        return None
    if _has(words, _BURDENS):
        return Expected(1)
    if _has(words, {"bureau_score"}):
        return Expected(-1)
    if _has(words, {"debt"}):
        return Expected(1) if all(word.concepts & _OF_A_DEBT for word in words) else None
    return Expected(-1) if all(word.concepts & _OF_AN_INCOME for word in words) else None


def no_then_yes(column: pl.Series) -> tuple[str, ...]:
    """Return the two levels of a yes-or-no category, or nothing for any other column."""
    if column.dtype not in (pl.String, pl.Categorical) or column.n_unique() > 3:
        return ()
    levels = column.drop_nulls().unique().to_list()
    ordered = [level for word in ("no", "yes") for level in levels if consists_of(level, word)]
    return tuple(ordered) if len(set(ordered)) == len(ordered) == len(levels) == 2 else ()


def _event_sign(words: tuple[Term, ...], is_date: bool, is_flag: bool) -> Expected | None:
    """Tell a count of adverse events from the time since one, and from their absence."""
    first = next(place for place, word in enumerate(words) if word.concepts & _EVENTS)
    before, after = words[:first], words[first + 1 :]
    if is_date or _has(before, {"since"}):
        return None if is_flag else Expected(-1, since_event=True)
    if _has(after, {"since"}):
        # "delinq_months_since" is a time, and "inquiries_since_2020" a count.
        is_time = "since" in after[-1].concepts and not _has(after, {"digits"})
        return Expected(-1, since_event=True) if is_time else None
    if negations := [word for word in before if "not" in word.concepts]:
        if not _has(negations, {"number"}):
            return Expected(-1)
        # "no_of_defaults" is a count; "no_defaults" as a flag and "months_no_arrears" are not.
        return None if is_flag or "not" not in words[0].concepts else Expected(1)
    if _is_time_since_last(before):
        return None if is_flag else Expected(-1, since_event=True)
    if not is_flag and _may_be_time_since(words, first):
        return None
    # "months_current_late" may be the time since, and "arrears_free" their absence.
    if _has(before, _UNITS) and _has(before, {"servicing"}) and not _has(words, {"digits"}):
        return None
    return None if any(word.text == "free" for word in after) else Expected(1)


def _is_time_since_last(before: tuple[Term, ...]) -> bool:
    """Tell "months_last_late" from "last_month_late", "6_months_last_late" and "year_last_late"."""
    for place, (unit, following) in enumerate(pairwise(before)):
        if unit.concepts & _UNITS and following.concepts & {"last", "recent"}:
            one_year = "years" in unit.concepts and not unit.text.endswith("s")
            window = _has(before[:place], {"digits"}) or _has(before[place + 1 :], _UNITS)
            return not (window or one_year or "date" in unit.concepts)
    return False


def _may_be_time_since(words: tuple[Term, ...], event: int) -> bool:
    """Tell whether a name could give the time since an event as well as its extent."""
    # An unknown word after the unit may be an abbreviation of "last".
    if words[0].concepts & _UNITS and any(not word.concepts for word in words[1:event]):
        return True
    last = next((place for place, word in enumerate(words) if "last" in word.concepts), None)
    if last is None or _has(words, {"count", "amount", "balance"}):
        return False
    following = words[last + 1 : last + 2]
    if last < event:
        return not _has(following, _UNITS | {"digits"}) and "dpd" not in words[event].concepts
    return not following and _has(words[:event], _UNITS) and not _has(words, {"digits"})


def may_mislead(name: str) -> bool:
    """Tell whether a name has a unit of time, but does not say that it is a time since."""
    words = terms(name)
    return _has(words, _UNITS) and _has(words, _EVENTS) and not _has(words, {"since"})


def _has(words: Sequence[Term], concepts: Set[str]) -> bool:
    return any(word.concepts & concepts for word in words)

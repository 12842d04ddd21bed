"""Which values of the target mean default, which repaid, and which that the loan is open."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.base.cells import unnamed
from obligor.base.errors import InputError, listing
from obligor.base.progress import notice
from obligor.base.settings.tape import OutcomeSettings
from obligor.loans.lendingclub import POLICY_PREFIX
from obligor.loans.outcome import Outcome
from obligor.loans.vocabulary import consists_of, mentions, status_meaning, terms
from obligor.reading.values.cells import distinct_values
from obligor.reading.values.levels import BLANKS, level_key, tidy_level, with_plain_letters

BAD, GOOD, OPEN, BLANK, NOT_LENT = 1, 0, -1, -2, -3
NOT_LENT_REASON = "declined, withdrawn or cancelled application"

_CODES = {"default": BAD, "repaid": GOOD, "open": OPEN, "sold": OPEN}
_MAX_STATUSES = 100
_GOOD_AND_OTHERS = "--good (the others count as open; --where sets aside any that were never lent)"


def _key(value: object) -> str:
    return with_plain_letters(POLICY_PREFIX.sub("", level_key(value)))


def _flag(key: str) -> int | None:
    """Read 1 or "yes" as a default, and 0 or "no" as a good loan."""
    if len(terms(key)) != 1 or not key.isalnum():
        return None
    return BAD if mentions(key, "yes") else GOOD if mentions(key, "no") else None


def _meaning(key: str) -> int | None:
    flag = _flag(key)
    return _CODES.get(status_meaning(key) or "") if flag is None else flag


def _not_lent(key: str) -> bool:
    """Tell whether an application never became a loan, and so will never have an outcome."""
    return status_meaning(key) in ("declined", "never_funded")


def statuses(target: pl.Series, outcome: Outcome) -> Array:
    """Return BAD, GOOD, OPEN, BLANK or NOT_LENT for each row."""
    if outcome.target == outcome.default_date:
        return np.where(target.is_null(), OPEN, BAD).astype(np.int8)
    named = dict.fromkeys(map(_key, outcome.good), GOOD) | dict.fromkeys(
        map(_key, outcome.bad), BAD
    )

    def status(value: object) -> int:
        key = "" if value is None else _key(value)
        found = named.get(key, _meaning(key) if outcome.by_profile else None)
        if found is not None:
            return found
        return BLANK if key in BLANKS else NOT_LENT if _not_lent(key) else OPEN

    distinct, positions = distinct_values(target)
    return np.array(list(map(status, distinct)), np.int8)[positions]


def still_running(target: pl.Series) -> Array:
    """Mark the loans whose status says that they were running when last seen, or were sold."""
    return _saying(target, "open", "sold")


def was_sold(target: pl.Series) -> Array:
    """Mark the loans whose status says that they went to another owner."""
    return _saying(target, "sold")


def _saying(target: pl.Series, *meanings: str) -> Array:
    if target.dtype == pl.Date:
        return np.zeros(len(target), bool)
    distinct, positions = distinct_values(target)
    keys = ("" if value is None else _key(value) for value in distinct)
    return np.array([status_meaning(key) in meanings for key in keys])[positions]


def are_flags(good: Sequence[str]) -> bool:
    """Tell whether these values say only that a loan has not defaulted, not that it is repaid."""
    return bool(good) and all(
        key.isdigit() or _flag(key) is not None or mentions(key, "good", "performing", "not")
        for key in map(_key, good)
    )


def bad_and_good(
    target: pl.Series, settings: OutcomeSettings, by_profile: bool
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the target's values that mean default and repaid, or ask for them."""
    name, values = target.name, _values(target)
    bad = _declared(settings.bad, values, name, "--bad", needed=True)
    # A young book need not have a repaid loan yet.
    dated = bool(settings.horizon or settings.default_date or settings.end_date)
    good = _declared(settings.good, values, name, "--good", needed=not dated)
    if both := set(map(_key, bad)) & set(map(_key, good)):
        raise InputError(f"{listing(sorted(both))} is both --bad and --good. Choose one.")
    if bad and good:
        return bad, good
    # Beside a single other value, as in "+" and "-", these are the second class.
    blanks = BLANKS - {"-", "none"} if len(values) == 2 else BLANKS
    settled = blanks | set(map(_key, bad + good)) | set(filter(_not_lent, values))
    meanings = {value: _meaning(key) for key, value in values.items() if key not in settled}
    if not by_profile:
        any_open = any(consists_of(value, "open") for value in meanings)
        if (bad or good) and len(meanings) <= 1 and (good or not any_open):
            return bad or tuple(meanings), good or tuple(meanings)
        if bad and len(meanings) > 1:
            unknown = [value for value, status in meanings.items() if status is None]
            raise _ask(name, values, "which mean repaid", _GOOD_AND_OTHERS, unknown)
        meanings = _plain_meanings(name, values, meanings)
    bad = bad or tuple(value for value, status in meanings.items() if status == BAD)
    good = good or tuple(value for value, status in meanings.items() if status == GOOD)
    if bad and meanings and not (good or by_profile or dated or len(values) == 1):
        raise _ask(name, values, "which mean repaid, as an open loan may yet default", "--good")
    return bad, good


def holds_statuses(name: str, column: pl.Series) -> bool:
    """Tell whether a column could be the target, by its name or by a word for default in it."""
    if column.dtype.is_numeric() or not 2 <= column.n_unique() <= _MAX_STATUSES:
        return False
    meanings = (status_meaning(_key(value)) for value in column.drop_nulls().unique())
    return consists_of(name, "status loan now?") or "default" in meanings


def knows_all(target: pl.Series) -> bool:
    """Tell whether the statuses are of the kind that the LendingClub profile understands."""
    meanings = {key: _meaning(key) for key in _values(target) if key not in BLANKS}
    worded = any(status is not None and _flag(key) is None for key, status in meanings.items())
    return worded or None not in meanings.values()


def _plain_meanings(
    name: str, values: dict[str, str], meanings: dict[str, int | None]
) -> dict[str, int | None]:
    """Return the meaning of each value if the values leave no doubt."""
    flags = any(_flag(_key(value)) is not None for value in meanings)
    names_bad = mentions(name, "not", "bad", "default", "late")
    if flags and mentions(name, "good", "repaid", "performing") and not names_bad:
        raise _ask(name, values, "which means default, as its name suggests the reverse", "--bad")
    if not flags and len(meanings) == 2 and set(meanings.values()) == {BAD, None}:
        return {value: status or GOOD for value, status in meanings.items()}
    if None in meanings.values():
        options = "--bad" if len(values) <= 2 else "--bad, and those that mean repaid with --good"
        unknown = [value for value, status in meanings.items() if status is None]
        raise _ask(name, values, "which mean default", options, unknown)
    return meanings


def _values(target: pl.Series) -> dict[str, str]:
    """Return the target's distinct values by key, each in its shortest spelling."""
    distinct = unnamed(target).drop_nulls().unique()
    if len(distinct) > _MAX_STATUSES:
        raise InputError(
            f"The target {target.name!r} has {len(distinct):,} different values. "
            "Give --target a column that says whether each loan defaulted."
        )
    spellings = sorted(map(tidy_level, distinct), key=lambda value: (-len(value), value))
    return dict(sorted({_key(value): value for value in spellings}.items()))


def _declared(
    named: Sequence[str], values: dict[str, str], name: str, option: str, *, needed: bool
) -> tuple[str, ...]:
    absent = [value for value in named if _key(value) not in values]
    if absent:
        problem = f"The target {name!r} has no value {listing(absent)} ({option})."
        known = f"Its values are {listing(values.values(), 20)}."
        if needed and len(absent) == len(named):
            raise InputError(f"{problem} {known} Name one of them.")
        notice(f"{problem} {known}")
    return tuple(values.get(_key(value), value) for value in named)


def _ask(
    name: str, values: dict[str, str], question: str, options: str, unknown: Sequence[str] = ()
) -> InputError:
    which = "any of them" if len(unknown) == len(values) else listing(unknown, 20)
    unread = f"obligor does not recognise {which}. " if unknown else ""
    return InputError(
        f"The target {name!r} has the values {listing(values.values(), 20)}. {unread}"
        f"Say {question}, with {options}."
    )

"""Column names: tidying a header, and matching names however they are typed."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from obligor.base.errors import InputError, suggestion

_PANDAS_UNNAMED = re.compile(r"Unnamed: \d+")
_GIVEN_NAME = re.compile(r"column_\d+")


@lru_cache(maxsize=8192)
def name_key(name: str) -> str:
    """Return what is left of a name without its letter case, padding and kind of gap.

    >>> name_key(" Default payment-next_month ")
    'default_payment_next_month'
    """
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def name_words(name: str) -> list[str]:
    """Split a name into lower-case words.

    >>> name_words("LoanOriginationDate (UTC)")
    ['loan', 'origination', 'date', 'utc']
    """
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def match_names(wanted: Iterable[str], present: Collection[str]) -> dict[str, str]:
    """Pair each wanted name with a different present one. An exact match comes first."""
    names = list(wanted)
    found = {name: name for name in names if name in present}
    if len(found) < len(names):
        free = {name_key(name): name for name in reversed(list(present)) if name not in found}
        for name in names:
            if name not in found and name_key(name) in free:
                found[name] = free.pop(name_key(name))
    return found


def find_column(name: str, columns: Collection[str], option: str) -> str:
    """Return the tape's spelling of a column that the user named with ``option``."""
    if found := match_names([name], columns):
        return found[name]
    flag = option if option.startswith("-") else "--" + option.replace("_", "-")
    raise InputError(f"The tape has no column {name!r} ({flag}). {suggestion(name, columns)}")


def matching_columns(typed: Iterable[str], columns: Collection[str], option: str) -> list[str]:
    """Return the columns that names or patterns stand for. ``*`` is any text, ``?`` one character.

    >>> matching_columns(["pmt*", "Rate"], ["PMT1", "rate", "PMT2", "BAL1"], "--drop")
    ['PMT1', 'PMT2', 'rate']
    """
    found = []
    for name in typed:
        if match_names([name], columns) or not {"*", "?"} & set(name):
            found.append(find_column(name, columns, option))
            continue
        pattern = name_key(name).replace("[", "[[]")
        if not (matched := [each for each in columns if fnmatchcase(name_key(each), pattern)]):
            raise InputError(f"No column matches {name!r} ({option}). Check the pattern.")
        found += matched
    return list(dict.fromkeys(found))


def tidy_names(header: Sequence[str]) -> list[str]:
    """Trim a header's names, name its gaps by position, and number its repeats.

    >>> tidy_names(["", " grade ", "grade"])
    ['column_1', 'grade', 'grade.1']
    """
    trimmed = [" ".join(name.replace("\ufeff", "").split()) for name in header]
    names: dict[str, None] = {}
    for position, name in enumerate(trimmed, 1):
        stem = name if name and not _PANDAS_UNNAMED.fullmatch(name) else f"column_{position}"
        unique, copy = stem, 0
        while unique in names or (unique != name and unique in trimmed):
            copy += 1
            unique = f"{stem}.{copy}"
        names[unique] = None
    return list(names)


def is_unnamed(name: str) -> bool:
    """Tell whether a column got its name from its position."""
    return _GIVEN_NAME.fullmatch(name) is not None

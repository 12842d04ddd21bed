"""What counts as a blank, and as the same level of a category."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping

# What software writes for a missing value. These are blank in any column.
MACHINE_BLANKS = frozenset({"", "null", "nan", "nat", "<na>", "#n/a", "\\n"})
# These are blank only among numbers and dates: `NA` is also a region, `None` a kind of collateral.
BLANKS = MACHINE_BLANKS | {"na", "n/a", "n.a.", "none", "-", "--", "\u2013", "\u2014", "?", "."}

_DECIMAL = re.compile(r"-?\d+\.\d+")
_YES, _NO = ("true", "yes", "y", "1"), ("false", "no", "n", "0")


def tidy_level(cell: object) -> str:
    """Return a cell as the text of a level.

    >>> [tidy_level(cell) for cell in (36.0, "36.0", " Small  business ", "FALSE", False)]
    ['36', '36', 'Small business', 'false', 'false']
    """
    text = " ".join(unicodedata.normalize("NFC", str(cell)).split())
    if _DECIMAL.fullmatch(text):
        return text.rstrip("0").removesuffix(".")
    return text.lower() if text.lower() in ("true", "false") else text


def level_key(cell: object) -> str:
    """Return what all spellings of one level share."""
    return tidy_level(cell).casefold()


def commonest_spellings(counts: Iterable[tuple[str, int]]) -> list[str]:
    """Return one spelling for each level, in alphabetical order and without blanks."""
    spellings: Counter[str] = Counter()
    for cell, count in counts:
        spellings[tidy_level(cell)] += count
    chosen: dict[str, str] = {}
    for spelling in sorted(spellings, key=lambda spelling: (-spellings[spelling], spelling)):
        chosen.setdefault(spelling.casefold(), spelling)
    return [chosen[key] for key in sorted(chosen) if key not in MACHINE_BLANKS]


def level_lookup(levels: Iterable[str]) -> dict[str, str]:
    """Map each key that stands for a level to that level."""
    lookup = {level.casefold(): level for level in levels}
    aliases = {key.lstrip("0") or "0": level for key, level in lookup.items() if key.isdigit()}
    for yes, no in zip(_YES, _NO, strict=True):
        if lookup.keys() == {yes, no}:
            aliases = dict.fromkeys(_YES, lookup[yes]) | dict.fromkeys(_NO, lookup[no])
    return aliases | lookup


def find_level(cell: object, lookup: Mapping[str, str]) -> str | None:
    """Return a cell's level as it was spelt in training. A new level stays as it is written."""
    if cell is None:
        return None
    if isinstance(cell, str) and (known := lookup.get(cell.casefold())):
        return known
    level = tidy_level(cell)
    key = level.casefold()
    return lookup.get(key) or (None if key in BLANKS else level)

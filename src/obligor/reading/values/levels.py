"""What counts as a blank, and as the same level of a category."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping

# What software writes for a missing value. These are blank in any column.
MACHINE_BLANKS = frozenset({"", "null", "nan", "nat", "<na>", "#n/a", "\\n"})
# These are blank only among numbers and dates: `NA` is also a region, `None` a kind of collateral.
BLANKS = MACHINE_BLANKS | {"na", "n/a", "n.a.", "none", "-", "--", "\u2013", "\u2014", "?", "."}
# What people write for no value, in the languages of the vocabulary, without gaps or marks.
_NO_VALUE = frozenset(
    """na nd nc nr ns nk sd si ni sn ka nv nb nvt tbd unk unknown missing notavailable notapplicable
    notknown notprovided notstated nodata undisclosed
    desconocido desconocida sindato sindatos sininformacion nodisponible noaplica noinformado
    desconhecido desconhecida naoinformado naoinformada naodisponivel naoseaplica seminformacao
    inconnu inconnue nonrenseigne nonrenseignee noncommunique nondisponible sansobjet
    unbekannt keineangabe keineangaben ohneangabe nichtbekannt entfallt
    sconosciuto sconosciuta nondisponibile nondichiarato nondichiarata nonindicato nonapplicabile
    onbekend nietbekend nietvantoepassing nietbeschikbaar geenopgave
    tidakada tidakdiketahui tidaktersedia kosong
    нд нетданных неизвестно неуказано неуказан
    未知 不详 不詳 缺失 暂无 未填写""".split()
)

_DECIMAL = re.compile(r"-?\d+\.\d+")
_RUNS = re.compile(r"(\D*)(\d{0,18})")
_GAP = re.compile(r"[ _-]+")
# A hyphen that follows a gap and leads a number is a minus sign, as in "< -5".
_MINUS = re.compile(r"[ _-]-\d")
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
    """Return a level without its padding and letter case."""
    return tidy_level(cell).casefold()


def means_no_value(cell: str) -> bool:
    """Tell whether a cell is some language's way to write that there is no value.

    >>> [means_no_value(cell) for cell in ("n.d.", "k. A.", "Não informado", "never", "SD")]
    [True, True, True, False, False]
    """
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", cell.casefold())))
    # Two bare letters may be a code, as the ratings NR and SD are.
    is_code = cell.isascii() and len(cell.strip()) == 2 and letters not in ("na", "nd")
    return letters in _NO_VALUE and not is_code


def natural_order(level: str) -> list[tuple[str, int, int]]:
    """Return a key that sorts levels by the numbers in them.

    >>> sorted(["10+ anni", "2 anni", "< 1 anno", "1 anno", "n.d."], key=natural_order)
    ['< 1 anno', '1 anno', '2 anni', '10+ anni', 'n.d.']
    """
    # "Under 1" comes before 1, and "over 10" after 10.
    side = level.startswith((">", "≥")) - level.startswith(("<", "≤"))
    parts = _RUNS.findall(level.casefold().lstrip("<>=≤≥ "))
    return [(text, int(digits or -1), side) for text, digits in parts]


def with_plain_letters(key: str) -> str:
    """Write full-width letters as usual ones, and drop a final full stop.

    >>> with_plain_letters("\uff52ent."), with_plain_letters(".")
    ('rent', '.')
    """
    plain = unicodedata.normalize("NFKC", key)
    return plain.rstrip(". \u3002") or plain


def with_plain_gaps(key: str) -> str:
    """Write each run of spaces, hyphens and underscores as one space.

    >>> with_plain_gaps("small_business"), with_plain_gaps("a-")
    ('small business', 'a ')
    """
    return _GAP.sub(" ", key)


def commonest_spellings(counts: Iterable[tuple[str, int]]) -> list[str]:
    """Return one spelling for each level, in alphabetical order and without blanks."""
    spellings: Counter[str] = Counter()
    for cell, count in counts:
        spellings[tidy_level(cell)] += count
    chosen: dict[str, str] = {}
    for spelling in sorted(spellings, key=lambda spelling: (-spellings[spelling], spelling)):
        key = with_plain_letters(spelling.casefold())
        chosen.setdefault(key if _MINUS.search(key) else with_plain_gaps(key), spelling)
    levels = sorted(chosen.values(), key=str.casefold)
    return [level for level in levels if level.casefold() not in MACHINE_BLANKS]


def variants(cells: Iterable[str], levels: Iterable[str]) -> tuple[str, ...]:
    """Return the keys that differ from their level's in more than case and gaps."""
    own = {with_plain_gaps(level.casefold()) for level in levels}
    keys = {level_key(cell) for cell in cells} - MACHINE_BLANKS
    return tuple(sorted(key for key in keys if with_plain_gaps(key) not in own))


def level_lookup(levels: Iterable[str], other_keys: Iterable[str] = ()) -> dict[str, str]:
    """Map each key that stands for a level to that level."""
    lookup = {level.casefold(): level for level in levels}
    aliases = {key.lstrip("0") or "0": level for key, level in lookup.items() if key.isdigit()}
    for yes, no in zip(_YES, _NO, strict=True):
        if lookup.keys() == {yes, no}:
            aliases = dict.fromkeys(_YES, lookup[yes]) | dict.fromkeys(_NO, lookup[no])
    # Of levels that differ only in their gaps, one without a minus sign stands for other spellings.
    keys = sorted(lookup, key=lambda key: _MINUS.search(key) is None)
    loose = {with_plain_gaps(with_plain_letters(key)): lookup[key] for key in keys}
    lookup = loose | {with_plain_gaps(key): lookup[key] for key in keys} | aliases | lookup
    return {key: level for key in other_keys if (level := _known(key, lookup))} | lookup


def _known(key: str, lookup: Mapping[str, str]) -> str | None:
    plain = with_plain_letters(key)
    spellings = (key, with_plain_gaps(key), plain, with_plain_gaps(plain))
    return next(filter(None, map(lookup.get, spellings)), None)


def find_level(cell: object, lookup: Mapping[str, str]) -> str | None:
    """Return a cell's level as it was spelt in training. A new level stays as it is written."""
    if cell is None:
        return None
    if isinstance(cell, str) and (known := lookup.get(cell.casefold())):
        return known
    level = tidy_level(cell)
    key = level.casefold()
    return _known(key, lookup) or (None if key in BLANKS else level)

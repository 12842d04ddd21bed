"""What a column's name or a status means, in ten languages.

The terms are data: one TOML file for each language, with the concepts defined in ``en.toml``.
"""

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from functools import cache, lru_cache
from importlib.resources import files
from itertools import combinations, filterfalse
from typing import NamedTuple

# The names that leave no doubt about a role: alternatives, each a list of concepts in any order.
ROLE_NAMES = {
    "id": ("id", "loan number"),
    "borrower": ("borrower number", "national_id borrower? number?"),
    "date": ("origination date? loan?", "loan date"),
    "end_date": ("closing date? loan?", "repaid date? loan?"),
    "default_date": ("default date? loan?",),
    "amount": ("amount loan? granted?",),
    "rate": ("rate loan? granted? percent?",),
    "term": ("term loan? granted? months?", "duration months loan?"),
}
_RATE_UNITS = "percent? basis_points? monthly? yearly? months? years?"
_TERM_UNITS = "months|years|weeks|days"
# The names that a quantity is likely to have, the likeliest first.
_LIKELY_NAMES = {
    "amount": (
        "amount funding granted? loan?",
        "amount granted loan?",
        "amount loan?",
        "principal amount? granted? loan?",
        "balance granted loan?",
        "loan_alone size|amount?",
        "size granted",
    ),
    "rate": (
        f"rate -apr rate_alone? granted? loan? {_RATE_UNITS}",
        f"rate_alone -pension borrower? loan? {_RATE_UNITS}",
        f"rate granted? loan? {_RATE_UNITS}",
        f"rate_alone borrower? loan? {_RATE_UNITS}",
    ),
    "term": (
        f"term granted? loan? {_TERM_UNITS}?",
        f"duration loan -thing {_TERM_UNITS}?",
        f"duration|maturity {_TERM_UNITS}",
        "duration",
        f"term count loan? {_TERM_UNITS}?",
    ),
    "instalment_count": ("instalment_count",),
    "instalment": ("instalment amount? monthly? months?",),
    "balance": (
        "owed principal? balance? amount? now? loan?",
        "remaining principal|balance amount? now? loan?",
        "balance principal? now? loan?",
    ),
    "loss": ("loss realised? amount? percent? loan?", "written_off realised amount?"),
    "stage": ("stage accounting? digits?",),
    "days_past_due": ("dpd days? now?", "days arrears|late now?"),
}
_STATUSES = {
    "default": ("default", "bad"),
    "open": ("open",),
    "repaid": ("repaid|repaid_status early?", "good", "not default", "not bad"),
}
_OPENINGS = {"late": "open", "sold": "sold", "never_funded": "never_funded", "declined": "declined"}

_CHINESE = "\u3400-\u9fff"
# A Chinese character is a word of its own, so that a term is a run of words in any script.
_WORD = re.compile(rf"[{_CHINESE}]|\d+|[^\W\d_{_CHINESE}]+")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_MAX_TERM_WORDS = 8
# This is only ever a whole name, or it would hide the "instalments paid" in "num instalments paid".
_WHOLE_NAME = frozenset({"instalment_count"})
# In letters: a part of a run-together word, and a part that counts beside an unknown remainder.
_MIN_PART, _MIN_LONE_PART = 3, 6
_MAX_COMPOUND = 40
# A shorter part may end a run-together word if it is one of these, as in "custno" and "termyr".
_SHORT_ENDINGS = {"number", "date", "months", "years", "weeks", "monthly", "yearly", "basis_points"}


class Term(NamedTuple):
    """Words of a text, joined, and their concepts: none if they are unknown, ``digits`` if so."""

    text: str
    concepts: frozenset[str]


def mentions(text: str, *concepts: str) -> bool:
    """Say whether a text has a term of any of the concepts.

    >>> [mentions(name, "income") for name in ("NETINCOME", "Доход", "月收入", "debt_to_income")]
    [True, True, True, False]
    """
    wanted = _checked(concepts)
    return any(term.concepts & wanted for term in terms(text))


def contains(text: str, *concepts: str) -> bool:
    """Say the same, but also of a term that lies within a longer one.

    >>> mentions("last_payment_date", "past_event"), contains("last_payment_date", "past_event")
    (False, True)
    """
    words, wanted = _parts(text), _checked(concepts)
    runs = (words[start:end] for start, end in combinations(range(len(words) + 1), 2))
    return any(term.concepts & wanted for term in map(_look_up, runs) if term)


def consists_of(text: str, pattern: str) -> bool:
    """Say whether a text has each concept of a pattern, and nothing else.

    In a pattern, ``a?`` is optional, ``a|b`` is either, and ``-a`` must be absent.

    >>> [consists_of(name, "amount loan?") for name in ("Kreditbetrag", "monto", "amount_paid")]
    [True, True, False]
    """
    allowed = _checked(tuple(re.findall(r"\w+", pattern)))
    return all(term.concepts & allowed for term in terms(text)) and all(
        mentions(text, *part.lstrip("-").split("|")) != part.startswith("-")
        for part in pattern.split()
        if not part.endswith("?")
    )


def names_role(name: str, role: str) -> bool:
    """Say whether a name leaves no doubt that its column has one of the ``ROLE_NAMES``.

    >>> names_role("fecha_de_desembolso", "date"), names_role("客户编号", "borrower")
    (True, True)
    """
    return any(consists_of(name, pattern) for pattern in ROLE_NAMES[role])


def likely_column(quantity: str, columns: Collection[str]) -> str | None:
    """Return the column whose name is likeliest for a quantity, unless two are equally so.

    >>> likely_column("rate", ["TAEG", "taux_intérêt"]), likely_column("term", ["term", "plazo"])
    ('taux_intérêt', None)
    """
    for pattern in _LIKELY_NAMES[quantity]:
        if found := [name for name in columns if consists_of(name, pattern)]:
            return found[0] if len(found) == 1 else None
    return None


def status_meaning(value: str) -> str | None:
    """Return ``default``, ``repaid``, ``open``, ``sold``, ``never_funded``, ``declined`` or None.

    >>> list(map(status_meaning, ["Castigado", "未违约", "Late (31-120 days)", "not paid"]))
    ['default', 'repaid', 'open', None]
    """
    for meaning, patterns in _STATUSES.items():
        if any(consists_of(value, f"{pattern} loan? borrower?") for pattern in patterns):
            return meaning
    # These may go on, as in "Late (31-120 days)" or "Withdrawn by the broker".
    first = next((term for term in terms(value) if "loan" not in term.concepts), None)
    if first is None or mentions(value, "default", "repaid"):
        return None
    return next((_OPENINGS[each] for each in _OPENINGS if each in first.concepts), None)


@lru_cache(maxsize=16_384)
def terms(text: str) -> tuple[Term, ...]:
    """Split a text into the longest known terms, and the unknown words between them."""
    words = _parts(text)
    found, start = [], 0
    while start < len(words):
        for end in range(min(len(words), start + _MAX_TERM_WORDS), start, -1):
            term = _look_up(words[start:end])
            if term and term.concepts == _WHOLE_NAME and end - start < len(words):
                term = None
            if term:
                break
        found.append(term or Term(words[start], frozenset(["digits"] * words[start].isdigit())))
        start = end
    return tuple(term for term in found if "stop" not in term.concepts)


def _parts(text: str) -> list[str]:
    return [part for word in _words(text) for part in _split_compound(word)]


def _words(text: str) -> list[str]:
    """Split at gaps, digits and changes of case, and drop accents and case."""
    if not text.isascii():
        text = "".join(filterfalse(unicodedata.combining, unicodedata.normalize("NFKD", text)))
    if any(map(str.isupper, text)):
        text = "".join(
            f" {this}" if this.isupper() and (last.islower() or following.islower()) else this
            for last, this, following in zip(f" {text}", text, f"{text[1:]} ", strict=False)
        )
    return _WORD.findall(text.casefold())


def _look_up(words: list[str]) -> Term | None:
    """Return the term that the words spell, with or without the stop words among them."""
    index, _ = _index()
    inner = [word for word in words[1:-1] if "stop" not in index.get(word, ())]
    for key in ("".join(words), "".join([words[0], *inner, *words[1:][-1:]])):
        stems = (f"{key[:size]}*" for size in range(len(key), len(key) - len(words[-1]), -1))
        by_stem = next(filter(None, map(index.get, stems)), frozenset[str]())
        if concepts := by_stem.union(index.get(key, ())):
            return Term(key, concepts)
    return None


def _split_compound(word: str) -> list[str]:
    """Split a run-together word into known ones, or else cut a long known one off either end."""
    index, phrase_words = _index()
    # Splitting a word of a term would hide its phrase.
    if word in index or word in phrase_words or len(word) > _MAX_COMPOUND:
        return [word]
    if parts := _known_parts(word):
        return list(parts)
    for size in range(len(word) - 1, _MIN_LONE_PART - 1, -1):
        # The mark keeps a remainder, such as the "in" of "inactive", from being read as a word.
        if word[:size] in index:
            return [word[:size], f"-{word[size:]}"]
        if word[-size:] in index:
            return [f"{word[:-size]}-", word[-size:]]
    return [word]


@lru_cache(maxsize=16_384)
def _known_parts(word: str, first: bool = True) -> tuple[str, ...]:
    index, _ = _index()
    if word in index and (len(word) >= _MIN_PART or index[word] & _SHORT_ENDINGS):
        return (word,)
    for size in range(len(word) - 1, 1, -1):
        concepts = index.get(word[:size], frozenset())
        usable = not first if "stop" in concepts else size >= _MIN_PART or "id" in concepts
        if concepts and usable and (rest := _known_parts(word[size:], False)):
            return (word[:size], *rest)
    return (word,) if len(word) >= _MIN_PART and _look_up([word]) else ()


def _spellings(listed: str) -> list[str]:
    """Return a concept's terms, and those with an umlaut also without it."""
    plain = listed if listed.isascii() else listed.translate(_UMLAUTS)
    return (listed if plain == listed else f"{listed},{plain}").split(",")


@cache
def _index() -> tuple[dict[str, frozenset[str]], frozenset[str]]:
    """Map each term, as joined words, to its concepts, and collect every term's words."""
    index, seen = defaultdict(set), set()
    for language in _languages():
        stop = _words(language["stop"])
        for concept, listed in language.items():
            for term in _spellings(listed):
                words, stem = _words(term), "*" * term.endswith("*")
                seen.update(words)
                index["".join(words) + stem].add(concept)
                if len(words) > 2:
                    inner = [word for word in words[1:-1] if word not in stop]
                    index["".join([words[0], *inner, words[-1]]) + stem].add(concept)
    return {key: frozenset(concepts) for key, concepts in index.items()}, frozenset(seen)


@cache
def _languages() -> list[dict[str, str]]:
    paths = (path for path in files(__name__).iterdir() if path.name.endswith(".toml"))
    return [tomllib.loads(path.read_text(encoding="utf-8")) for path in paths]


@cache
def _checked(concepts: tuple[str, ...]) -> frozenset[str]:
    if unknown := set(concepts).difference(["digits"], *_languages()):
        raise KeyError(f"The vocabulary has no concept {sorted(unknown)}.")
    return frozenset(concepts)

"""The names of the months, in the languages of the vocabulary of names."""

# ruff: noqa: RUF001

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from functools import cache

_ENGLISH = "january february march april may june july august september october november december"
ENGLISH_MONTHS = {
    spelling: number
    for number, name in enumerate(_ENGLISH.split(), 1)
    for spelling in (name, name[:3])
} | {"sept": 9}

# A line for each month. A name's first three or four letters stand for it too.
_OTHERS = """enero janeiro janvier januar jänner jaenner gennaio januari январь января
febrero fevereiro février februar febbraio februari pebruari февраль февраля
marzo março mars märz maerz mrz maart mrt maret март марта
abril avril aprile апрель апреля
mayo maio mai maggio mei май мая
junio junho juin juni giugno июнь июня
julio julho juillet juli luglio июль июля
agosto août augustus agustus agt ags август августа
septiembre setiembre setembro septembre settembre сентябрь сентября
octubre outubro octobre oktober ottobre октябрь октября
noviembre novembro novembre nopember ноябрь ноября
diciembre dezembro décembre dezember dicembre desember декабрь декабря"""
_LETTERS = r"[^\W\d_]{3,}"
_CHINESE = r"(\d{4}) ?年 ?(\d\d?) ?月(?:份| ?(\d\d?) ?[日号號](?: ?\d\d?[:时時].*)?)?"
# As in "1er mars", "1º de maio de 2019", and the Russian word for the year.
_FILLERS = r"(?<=\b1)(?:er\b|\.?[o°](?= ))|(?<= )del? |(?<=\d) ?(?:г\.?|года)$"


def in_english(text: str) -> str:
    """Rewrite a date in lower case with the month's English name. Other text stays as it is.

    >>> [in_english(text) for text in ("17 de agosto de 2010", "2010年8月", "jui 2019", "gen 10")]
    ['17 august 2010', '2010-8-1', 'jui 2019', 'gen 10']
    """
    if "年" in text and (parts := re.fullmatch(_CHINESE, text)):
        return "-".join(parts.groups("1"))
    plain = _without_accents(text)
    word = re.search(_LETTERS, plain)
    if word is None or word[0] not in _english_names():
        return text
    # Without a full year or a date's marks, "gen 10" and "2 out" are more likely labels.
    if not re.search(r"\d{4}|[-/.]|\d\D+\d", plain):
        return text
    return re.sub(_FILLERS, "", plain.replace(word[0], _english_names()[word[0]], 1))


def are_labels(cells: Collection[str]) -> bool:
    """Tell whether cells are one word and a number, and so no dates though the word is a month.

    >>> are_labels(["GEN-10", "GEN-11"]), are_labels(["gen-10", "feb-10"])
    (True, False)
    """
    found = [re.fullmatch(r"([a-z]+)[-/. ]*\d+", cell.strip().lower()) for cell in cells]
    words = {match[1] for match in found if match}
    return len(cells) > 1 and all(found) and len(words) == 1 and words.isdisjoint(ENGLISH_MONTHS)


def _without_accents(text: str) -> str:
    if text.isascii():
        return text
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))


@cache
def _english_names() -> dict[str, str]:
    """Map each spelling to its month, but for those such as "jui" that could be two months."""
    months = defaultdict(set)
    for english, names in zip(_ENGLISH.split(), _OTHERS.splitlines(), strict=True):
        for name in (english, *_without_accents(names).split()):
            for spelling in (name, name[:3], name[:4]):
                months[spelling].add(english)
    return {spelling: found.pop() for spelling, found in months.items() if len(found) == 1}

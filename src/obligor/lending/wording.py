"""The words of a reason, and which columns make one reason together."""

import re
from collections.abc import Iterable

import polars as pl
from pydantic import Field

from obligor.base.record import Record

# The tape's columns behind one part of the log-odds: one, or more for a ratio or the like.
Key = tuple[str, ...]

_DECIMALS = 4
_DURATION = re.compile(r"(Length|Term|Time|Duration)\b")
_WORD_BREAK = re.compile(r"[_.\s]+|(?<=[a-z])(?=[A-Z\d])")


class Phrase(Record):
    """How to speak of one column.

    Attributes
    ----------
    label : str
        What the column is, in words.
    verbatim : bool
        The label is the user's own, so no adjective is added to it.
    typical : float, str or None
        The training median or commonest level.
    low_is_risky, high_is_risky : bool
        Whether the model sees more risk below and above the typical value.
    codes : tuple of float
        Special codes, which are neither high nor low.
    unit : str
        "%" for a fraction that people write as a percentage, or a word such as "months".
    """

    label: str
    verbatim: bool = False
    typical: float | str | None = None
    low_is_risky: bool = False
    high_is_risky: bool = False
    codes: tuple[float, ...] = ()
    unit: str = ""

    @property
    def adjectives(self) -> tuple[str, str]:
        """The words for a value below and above the typical one."""
        is_time = self.unit in ("days", "months", "years") or _DURATION.match(self.label)
        return ("short", "long") if is_time else ("low", "high")

    def printed(self, cells: pl.Series) -> pl.Series:
        """Write the applicants' values as the tape would."""
        if not cells.dtype.is_numeric():
            return cells.cast(pl.String).fill_null("blank")
        numbers = cells.cast(pl.Float64) * (100 if self.unit == "%" else 1)
        text = numbers.round(_DECIMALS).cast(pl.String).str.strip_suffix(".0")
        if self.unit:
            text += "%" if self.unit == "%" else f" {self.unit}"
        return text.fill_null("blank")


class Wording(Record):
    """All that a saved model needs to word its reasons.

    ``groups`` lists the related columns that make one reason, and ``lender_view`` the columns
    that never make one.
    """

    phrases: dict[str, Phrase] = Field(default_factory=dict)
    groups: tuple[tuple[str, ...], ...] = ()
    lender_view: tuple[str, ...] = ()

    def phrase(self, column: str) -> Phrase:
        """Return a column's phrase, or one made from its name."""
        return self.phrases.get(column) or Phrase(label=plain_label(column))

    def label(self, key: Key) -> str:
        """Return the words with which a reason about these columns starts.

        >>> Wording().label(("loan_amount", "MonthlyIncome"))
        'Loan amount relative to monthly income'
        """
        # The two ends of a range, averaged into one column, share their words.
        first, *others = dict.fromkeys(self.phrase(column).label for column in key)
        return " relative to ".join([first, *map(_in_mid_sentence, others)])

    def factors(self, keys: Iterable[Key]) -> list[tuple[Key, ...]]:
        """Gather the parts of the log-odds into the factors that may be given as reasons.

        >>> wording = Wording(groups=[("low", "high")], lender_view=["grade"])
        >>> wording.factors([("low",), ("grade",), ("debt", "low"), ("high",)])
        [(('low',), ('high',)), (('debt', 'low'),)]
        """
        return self.related(key for key in keys if not set(key) & set(self.lender_view))

    def related(self, keys: Iterable[Key]) -> list[tuple[Key, ...]]:
        """Gather the keys whose columns are related, keeping their order."""
        leader = {column: group[0] for group in self.groups for column in group}
        gathered: dict[frozenset[str], list[Key]] = {}
        for key in keys:
            subject = frozenset(leader.get(column, column) for column in key)
            gathered.setdefault(subject, []).append(key)
        return [tuple(members) for members in gathered.values()]


def plain_label(column: str) -> str:
    """Turn a column's name into words.

    >>> plain_label("NumberOfTimes90DaysLate"), plain_label("BILL_AMT1")
    ('Number of times 90 days late', 'Bill amt1')
    """
    spaced = re.sub(r"(?<=\d)(?=[A-Z][a-z])", " ", _WORD_BREAK.sub(" ", column))
    return spaced.strip().capitalize() or "Unnamed column"


def _in_mid_sentence(label: str) -> str:
    return label if label[:2].isupper() else label[:1].lower() + label[1:]

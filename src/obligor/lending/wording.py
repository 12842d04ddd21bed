"""The words and code of each reason, and which columns make one reason together."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from obligor.base.arrays import Array
from obligor.base.record import Record
from obligor.features.values import Lookup, Number, Ratio
from obligor.lending.labels import plain_label

# The tape's columns behind one part of the log-odds: one, or more for a ratio or the like.
Key = tuple[str, ...]

BLANK_CASE = 3
# Ends a name in --wording that gives the words for a blank, as it ends that reason's code.
FOR_BLANK = ":missing"

_DECIMALS = 4
_DURATION = re.compile(r"(Length|Term|Time|Duration|Delay)\b")
_PLURAL = re.compile(r"(Years|Months|Weeks|Days)\b")
_EVENT = re.compile(r"\w+ since (?:the )?(?:last |latest |(?:most )?recent )?(.+)")
_COUNT = re.compile(r"Number of (.+)")
_EXTENT = re.compile(r"(?:Number|Extent) of (.+)")
_MISSING = "could not be determined"


class Reason(NamedTuple):
    """One thing that can count against a loan.

    ``code`` depends only on the columns' names and on what is adverse, so it outlives a model.
    """

    code: str
    wording: str
    sendable: bool


@dataclass(frozen=True)
class ReasonRule:
    """Which reason a part of the log-odds gives, according to the loan's own ``value``.

    ``reasons`` are for a value below ``limit``, at it, above it, and blank. None marks a good
    sign, which is never a reason. With no ``value``, every loan is at the limit.
    """

    value: Number | Ratio | Lookup | None
    limit: float
    reasons: tuple[Reason | None, Reason | None, Reason | None, Reason | None]

    def speaks(self, positions: Array) -> Array:
        """Mark the loans at ``positions`` that get a reason."""
        return np.array([each is not None for each in self.reasons])[positions]

    def positions(self, inputs: pl.DataFrame) -> Array:
        """Return each loan's position in ``reasons``."""
        if self.value is None:
            return np.ones(inputs.height, np.int8)
        values = self.value.values(inputs)
        sides = (values >= self.limit).astype(np.int8) + (values > self.limit)
        return np.where(np.isnan(values), np.int8(BLANK_CASE), sides)


class Phrase(Record):
    """How to speak of one column.

    Attributes
    ----------
    label : str
        What the column is, in words.
    verbatim : bool
        The label is the user's own, so no adjective is added to it.
    missing : str or None
        The user's own words for a blank. If empty, a blank has only words that name no factor, and
        its reason cannot be sent.
    from_header : bool
        The label is only the column's header, so no sentence is built around it.
    typical : float, str or None
        The training median or commonest level.
    low_is_risky, high_is_risky : bool
        Which values count against a loan. If only one side does, the other is a good sign.
    limit : float or None
        The value that is neither low nor high, if not the typical one.
    codes : tuple of float
        Special codes, which count as blanks.
    unit : str
        "%" for a fraction that people write as a percentage, or a word such as "months".
    scale : {"amount", "flag", "code"}
        Whether a number is a quantity, a no or yes, or is not to be called low or high: it may
        stand for a category, or its risk may turn.
    flag_levels : tuple of str
        The words for no and yes, where a flag is not written as 0 and 1.
    since_event : bool
        The column is the time since an adverse event, so a blank says that there was none. If
        low and high are both risky, what counts is that there was one, up to ``limit`` ago.
    good_levels : tuple of str
        Levels that are a good sign, whatever the model makes of them.
    any_event : bool
        A single adverse event counts against a loan, so its extent is not called high.
    """

    label: str
    verbatim: bool = False
    missing: str | None = None
    from_header: bool = False
    typical: float | str | None = None
    low_is_risky: bool = False
    high_is_risky: bool = False
    limit: float | None = None
    codes: tuple[float, ...] = ()
    unit: str = ""
    scale: Literal["amount", "flag", "code"] = "amount"
    flag_levels: tuple[str, ...] = ()
    since_event: bool = False
    good_levels: tuple[str, ...] = ()
    any_event: bool = False

    @property
    def direction(self) -> int:
        """1 if only high values are risky, -1 if only low ones are, and otherwise 0."""
        return self.high_is_risky - self.low_is_risky

    def statements(self) -> dict[str, str]:
        """Say what is wrong with a ``low`` and with a ``high`` value."""
        if self.scale == "flag":
            return {"low": f"{self.label}: no", "high": f"{self.label}: yes"}
        if self.from_header or _PLURAL.match(self.label):
            return {"low": f"{self.label}: low", "high": f"{self.label}: high"}
        is_time = self.unit in ("days", "months", "years") or _DURATION.match(self.label)
        low, high = ("short", "long") if is_time else ("low", "high")
        said = {"low": f"{self.label} is {low}", "high": f"{self.label} is {high}"}
        pattern = _EXTENT if self.any_event else _COUNT
        if self.limit == 0 and (counted := pattern.fullmatch(self.label)):
            said["high"] = f"One or more {counted[1]} are on file"
        return said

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

    Attributes
    ----------
    groups
        The related columns that make one reason.
    lender_view, unsendable
        The columns whose reasons cannot be sent: the lender's own opinion, and the others.
    ratios, burdens
        The ratios that the model found for itself, and those among them that set a sum against
        the means to pay it. Only a high burden is a reason; the rest counts with the two columns.
    """

    phrases: dict[str, Phrase] = Field(default_factory=dict)
    groups: tuple[tuple[str, ...], ...] = ()
    lender_view: tuple[str, ...] = ()
    unsendable: tuple[str, ...] = ()
    ratios: tuple[Key, ...] = ()
    burdens: tuple[Key, ...] = ()

    def phrase(self, column: str) -> Phrase:
        """Return a column's phrase, or one made from its name."""
        return self.phrases.get(column) or Phrase(label=plain_label(column))

    def label(self, key: Key) -> str:
        """Return the words for these columns.

        >>> Wording().label(("loan_amount", "MonthlyIncome"))
        'Amount requested relative to income'
        """
        first, *others = (self.phrase(column).label for column in self._subjects(key))
        return " relative to ".join([first, *map(_in_mid_sentence, others)])

    def related(self, keys: Iterable[Key]) -> list[tuple[Key, ...]]:
        """Gather the keys whose columns are related into factors, keeping their order.

        >>> Wording(groups=[("low", "high")]).related([("low",), ("debt", "low"), ("high",)])
        [(('low',), ('high',)), (('debt', 'low'),)]
        """
        leader = {column: group[0] for group in self.groups for column in group}
        gathered: dict[frozenset[str], list[Key]] = {}
        for key in keys:
            subject = frozenset(leader.get(column, column) for column in key)
            gathered.setdefault(subject, []).append(key)
        return [tuple(members) for members in gathered.values()]

    def rule(self, key: Key) -> ReasonRule:
        """Return the reasons that a part of the log-odds can give. Python and SQL share this."""
        if key not in self._rules:
            subjects = self._subjects(key)
            rule_of = self._column_rule if len(subjects) == 1 else self._ratio_rule
            silent = key in self.ratios and key not in self.burdens
            self._rules[key] = (
                ReasonRule(None, 0, (None,) * 4) if silent else rule_of(key, subjects)
            )
        return self._rules[key]

    @cached_property
    def _rules(self) -> dict[Key, ReasonRule]:
        return {}

    def _subjects(self, key: Key) -> list[str]:
        """Keep one column for each label: the two ends of a range share their words."""
        return list({self.phrase(column).label: column for column in key}.values())

    def _first_alike(self, column: str) -> str:
        """Return the first in the alphabet of the columns that share this one's words."""
        label = self.phrase(column).label
        return min([column, *(name for name, each in self.phrases.items() if each.label == label)])

    def _reason(self, key: Key, condition: str, wording: str) -> Reason:
        code = "/".join(map(self._first_alike, self._subjects(key)))
        code += f":{condition}" if condition else ""
        return Reason(code, wording, set(key).isdisjoint([*self.lender_view, *self.unsendable]))

    def _column_rule(self, key: Key, subjects: list[str]) -> ReasonRule:
        column, phrase = subjects[0], self.phrase(subjects[0])
        plain = self._reason(key, "", phrase.label)
        subject = "Information for this factor" if phrase.verbatim else phrase.label
        missing = self._reason(key, "missing", phrase.missing or f"{subject} {_MISSING}")
        if phrase.missing == "":
            missing = missing._replace(sendable=False)
        if isinstance(phrase.typical, str) and not phrase.flag_levels:
            good = {phrase.typical: 0.0} | dict.fromkeys(phrase.good_levels, -1.0)
            levels = Lookup(column=column, levels=good, blank=1, unseen=0)
            return ReasonRule(levels, 0, (None, plain, missing, None))
        if phrase.typical is None:
            return ReasonRule(None, 0, (None, plain, None, None))
        value = Number(column=column, blank_codes=phrase.codes)
        if phrase.since_event and phrase.low_is_risky and phrase.high_is_risky:
            found = _EVENT.fullmatch(phrase.label)
            event = found[1] if found else _in_mid_sentence(phrase.label)
            article = "An" if event[0] in "aeiou" else "A"
            exists = self._reason(key, "exists", f"{article} {event} is on file")
            exists = plain if phrase.verbatim else exists
            beyond = exists if phrase.limit is None else None
            return ReasonRule(value, phrase.limit or 0, (exists, exists, beyond, None))
        low, high = (
            plain if phrase.verbatim or phrase.scale == "code" else self._reason(key, side, wording)
            for side, wording in phrase.statements().items()
        )
        sides = _adverse_sides(phrase.direction, low, high)
        if isinstance(phrase.typical, str):
            answers = dict(zip(phrase.flag_levels, (-1.0, 1.0), strict=True))
            flag = Lookup(column=column, levels=answers, blank=0, unseen=0)
            return ReasonRule(flag, 0, (sides[0], missing, sides[2], None))
        if not (phrase.low_is_risky or phrase.high_is_risky or phrase.scale == "flag"):
            sides = plain, plain, plain
        limit = phrase.typical if phrase.limit is None else phrase.limit
        return ReasonRule(value, limit, (*sides, None if phrase.since_event else missing))

    def _ratio_rule(self, key: Key, subjects: list[str]) -> ReasonRule:
        above, below, *others = map(self.phrase, subjects)
        plain = self._reason(key, "", self.label(key))
        top, bottom = above.typical, below.typical
        if others or not (isinstance(top, float) and isinstance(bottom, float) and bottom > 0):
            return ReasonRule(None, 0, (None, plain, None, None))
        against = f"relative to {_in_mid_sentence(below.label)}"
        verb = ":" if above.from_header else " is"
        low, high = (
            plain
            if above.verbatim or below.verbatim
            else self._reason(key, side, f"{above.label}{verb} {side} {against}")
            for side in ("low", "high")
        )
        missing = self._reason(key, "missing", f"{plain.wording} {_MISSING}")
        value = Ratio(
            numerator=Number(column=subjects[0], blank_codes=above.codes),
            denominator=Number(column=subjects[1], blank_codes=below.codes),
        )
        if key in self.burdens:
            return ReasonRule(value, top / bottom, (None, None, high, None))
        sides = _adverse_sides(np.sign(above.direction - below.direction), low, high)
        never = above.since_event or below.since_event
        return ReasonRule(value, top / bottom, (*sides, None if never else missing))


def _adverse_sides(
    direction: int, low: Reason, high: Reason
) -> tuple[Reason | None, Reason | None, Reason | None]:
    return None if direction > 0 else low, None, None if direction < 0 else high


def _in_mid_sentence(label: str) -> str:
    return label if label[:2].isupper() else label[:1].lower() + label[1:]

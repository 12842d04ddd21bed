"""The values that a model reads off a loan, as expressions over the table's typed columns."""

import datetime
import sys
from collections.abc import Sequence
from itertools import product

from obligor.base.errors import InputError
from obligor.features.plan import Derived
from obligor.features.values import Lookup, Number, Ratio, Value
from obligor.reading.ages import DAYS_PER_MONTH, UNKNOWN_YEARS
from obligor.reading.rules import FIXED_DATE, ColumnRule, TapeRules
from obligor.reading.values.levels import BLANKS, with_plain_gaps
from obligor.scoring.export.expressions import Expression, Input, Match, Step, call, case

_EPOCH = datetime.date(1970, 1, 1)
# The gaps of a level are listed in every mixture only up to this many, in up to so many levels.
_MAX_MIXED_GAPS, _MAX_MIXED_LEVELS = 4, 200


class Values:
    """Writes each value once, so that all who read it share one step."""

    def __init__(self, rules: TapeRules, replaces_text: bool) -> None:
        self.rules = rules
        self.inputs = {
            name: Input(name, rule.kind)
            if rule.kind in ("number", "date")
            else Input(name, "level", replaces_text and _gaps_never_matter(rule))
            for name, rule in rules.columns.items()
        }
        self._written: dict[str, Expression] = {}
        self._derived: dict[str, Expression] = {}

    def derive(self, columns: Sequence[Derived]) -> None:
        """Add columns that are worked out from those so far, and may take their names."""
        known = self.inputs.keys() | self._derived.keys()
        added = {new.name: self._formula(new) for new in columns if known.issuperset(new.columns)}
        self._derived, self._written = self._derived | added, {}

    def _formula(self, column: Derived) -> Expression:
        result: Expression = column.constant
        # Added one at a time, as Python adds them, so that a value on a cut falls on the same side.
        for weight, value in column.terms:
            result = call("+", result, call("*", weight, self.of(value)))
        if column.denominator is not None:
            result = call("ratio", result, call("+", self.of(column.denominator), column.offset))
        result = Step(result)
        if column.cuts:
            bands = [(call("<=", result, cut), float(band)) for band, cut in enumerate(column.cuts)]
            result = case([*bands, (call(">", result, column.cuts[-1]), float(len(bands)))], None)
            return Step(result)
        return Step(case([(call("<=", call("abs", result), sys.float_info.max), result)], None))

    def of(self, value: Value) -> Expression:
        """Return the expression for ``value``."""
        key = value.model_dump_json()
        if key not in self._written:
            self._written[key] = self._write(value)
        return self._written[key]

    def is_filled(self, column: str) -> Expression:
        """Return 1 where a model input is not blank, and 0 where it is."""
        if self.inputs[column].kind != "level":
            return case([(call("is_blank", self.of(Number(column=column))), 0)], 1)
        levels = dict.fromkeys(self.rules.columns[column].levels, 1.0)
        filled = Lookup(column=column, levels=levels, blank=0, unseen=1)
        return Match(self.inputs[column], self._numbers(filled), filled.unseen)

    def _write(self, value: Value) -> Expression:
        if isinstance(value, Lookup):
            return Step(Match(self.inputs[value.column], self._numbers(value), value.unseen))
        if isinstance(value, Ratio):
            ratio = call("ratio", self.of(value.numerator), self.of(value.denominator))
            return Step(_filled(ratio, value.fill))
        if not isinstance(value, Number):
            raise InputError(
                f"The model reads the words of {value.column!r}, which SQL and ONNX cannot do. "
                "Train it without --text, or use obligor score or obligor serve."
            )
        if value.floor is not None:
            number = self.of(value.model_copy(update={"floor": None}))
            return Step(case([(call("<", number, value.floor), value.floor)], number))
        if not value.blank_codes and value.fill is None:
            return self._number(value.column)
        number = self.of(Number(column=value.column))
        uncoded = case([(call("=", number, code), None) for code in value.blank_codes], number)
        return Step(_filled(uncoded, value.fill))

    def _number(self, column: str) -> Expression:
        """Return a numeric column, or a date's or year's age as ``reading.ages`` counts it."""
        if column in self._derived:
            return self._derived[column]
        cell = self.inputs[column]
        if not self.rules.columns[column].is_age:
            return cell
        fixed = float((FIXED_DATE - _EPOCH).days)
        decided = fixed if self.rules.date is None else self.inputs[self.rules.date]
        if cell.kind != "date":
            # Counted from the leap year 1968, this is exact from 1901 to 2099.
            year = call("+", call("floor", call("/", call("+", decided, 731.0), 365.25)), 1968.0)
            low, high = map(float, UNKNOWN_YEARS)
            unknown = [(call("<=", cell, low), None), (call("<=", high, cell), None)]
            return Step(case(unknown, call("-", year, cell)))
        days = call("-", decided, cell)
        return Step(call("floor", call("+", call("/", days, DAYS_PER_MONTH), 0.5)))

    def _numbers(self, lookup: Lookup) -> dict[str, float]:
        """Return the number for each lower-case text that does not score as an unseen level."""
        rule = self.rules.columns[lookup.column]
        by_key = {level.casefold(): level for level in lookup.levels} | rule.lookup
        spelt = {text: level for key, level in by_key.items() for text in _spellings(key, level)}
        levels: dict[str, str | None] = {**spelt, **dict.fromkeys(BLANKS), **by_key}
        if self.inputs[lookup.column].plain_gaps:
            levels = {
                with_plain_gaps(text): level for text, level in levels.items() if level is None
            } | {
                with_plain_gaps(text): level for text, level in levels.items() if level is not None
            }
        else:
            mixed = len(rule.levels) <= _MAX_MIXED_LEVELS
            levels = {
                spelling: by_key.get(with_plain_gaps(text), level)
                for text, level in levels.items()
                if level is not None
                for spelling in _gap_spellings(text, mixed=mixed)
            } | levels
        stopped = {f"{text}.": level for text, level in levels.items() if level is not None}
        levels = stopped | levels
        numbers = {
            text: lookup.blank if level is None else lookup.levels.get(level, lookup.unseen)
            for text, level in levels.items()
        }
        return {
            text: number
            for text, number in sorted(numbers.items())
            if number != lookup.unseen and "\0" not in text
        }


def _gaps_never_matter(rule: ColumnRule) -> bool:
    """Tell whether no two levels differ only in their gaps, as "< 5" and "< -5" do."""
    return len({with_plain_gaps(level.casefold()) for level in rule.levels}) == len(rule.levels)


def _gap_spellings(text: str, *, mixed: bool) -> set[str]:
    """List a level with spaces, hyphens and underscores, for a target that cannot replace them.

    >>> sorted(_gap_spellings("a_b", mixed=True))
    ['a - b', 'a b', 'a-b', 'a_b']
    """
    *words, last = with_plain_gaps(text).split(" ")
    spellings = {gap.join([*words, last]) for gap in (" ", "-", "_", " - ")}
    if mixed and len(words) <= _MAX_MIXED_GAPS:
        choices = product(*([word + gap for gap in " -_"] for word in words))
        spellings |= {"".join(start) + last for start in choices}
    return spellings


def _filled(number: Expression, fill: float | None) -> Expression:
    return number if fill is None else call("or_else", number, fill)


def _spellings(key: str, level: str) -> set[str]:
    """Return what else a level may have become once an engine has put it in lower case.

    Some engines lower only ASCII letters, and a database may hold the code 36 as 36.0.

    >>> sorted(_spellings("été", "Été"))
    ['ÉtÉ', 'Été', 'été']
    """
    if key.isascii() and level.isascii():
        return {f"{key}.0"} if key.isdigit() else set()
    cases = {level, level.lower(), level.upper(), level.title(), level.capitalize()}
    return {
        lowered
        for text in cases
        for lowered in (
            text.lower(),
            text.encode().lower().decode(),
            "".join(letter.lower()[0] for letter in text),
        )
    }

"""The values that a model reads off a loan, as expressions over the table's typed columns."""

import datetime

from obligor.base.errors import InputError
from obligor.features.values import Lookup, Number, Ratio, Value
from obligor.reading.ages import DAYS_PER_MONTH
from obligor.reading.rules import FIXED_DATE, TapeRules
from obligor.reading.values.levels import BLANKS
from obligor.scoring.export.expressions import Expression, Input, Match, Step, call, case

_EPOCH = datetime.date(1970, 1, 1)


class Values:
    """Writes each value once, so that all who read it share one step."""

    def __init__(self, rules: TapeRules) -> None:
        self.rules = rules
        self.inputs = {
            name: Input(name, rule.kind if rule.kind in ("number", "date") else "level")
            for name, rule in rules.columns.items()
        }
        self._written: dict[str, Expression] = {}

    def of(self, value: Value) -> Expression:
        """Return the expression for ``value``."""
        key = value.model_dump_json()
        if key not in self._written:
            self._written[key] = self._write(value)
        return self._written[key]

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
        if not value.blank_codes and value.fill is None:
            return self._number(value.column)
        number = self.of(Number(column=value.column))
        uncoded = case([(call("=", number, code), None) for code in value.blank_codes], number)
        return Step(_filled(uncoded, value.fill))

    def _number(self, column: str) -> Expression:
        """Return a numeric column, or a date's age as ``tape.ages`` counts it."""
        cell = self.inputs[column]
        if cell.kind != "date":
            return cell
        fixed = float((FIXED_DATE - _EPOCH).days)
        days = call("-", fixed if self.rules.date is None else self.inputs[self.rules.date], cell)
        return Step(call("floor", call("+", call("/", days, DAYS_PER_MONTH), 0.5)))

    def _numbers(self, lookup: Lookup) -> dict[str, float]:
        """Return the number for each lower-case text that does not score as an unseen level."""
        rule = self.rules.columns[lookup.column]
        levels = {level.casefold(): level for level in lookup.levels} | rule.lookup
        by_key = {key: lookup.levels.get(level, lookup.unseen) for key, level in levels.items()}
        numbers = {
            spelling: by_key[key]
            for key, level in levels.items()
            for spelling in _spellings(key, level)
        }
        numbers |= dict.fromkeys(BLANKS, lookup.blank) | by_key
        return {
            text: number
            for text, number in sorted(numbers.items())
            if number != lookup.unseen and "\0" not in text
        }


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

"""What scoring says of values unlike those of training: on a loan's row, and of a whole file."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from obligor.base.cells import cells_of, floats
from obligor.base.errors import InputError, listing
from obligor.base.interface import or_pass
from obligor.base.progress import notice
from obligor.loans.risk_drivers import expected_sign
from obligor.reading.rules import ColumnRule, TapeRules
from obligor.reading.scoring_input import MIN_FILE_LOANS, Batch
from obligor.reading.values.dates import readings
from obligor.reading.values.parsing import Doubt
from obligor.scoring.profile import CategoryProfile, NumberProfile, Profile
from obligor.scoring.referral import filled_counts
from obligor.stats.bands import plain_digits

# Up to this many loans, testing each value is quicker than calling NumPy for each column.
_FEW_LOANS = 20
_SHOWN_CHARACTERS = 40
# A column that training had this often is refused when a file has it a tenth as often.
_USUALLY_FILLED, _NEARLY_BLANK = 0.5, 0.1
_NEARLY_ALL_UNSEEN = 0.9
_MAX_USUAL_PERCENTAGE = 150
_AS_YEAR = "write the year with four digits"
_AS_ISO_DATE = "write it as YYYY-MM-DD"


class LoanWarning(NamedTuple):
    """One warning about the loan at ``row``, and whether it ``refers`` the loan."""

    row: int
    column: str | None
    text: str
    refers: bool


def loan_warnings(
    profile: Profile, rules: TapeRules, batch: Batch, inputs: pl.DataFrame
) -> list[LoanWarning]:
    """List what is wrong with each loan's values. ``inputs`` are the model's, from ``batch``.

    No text names an option, so every interface gives the same warnings.
    """
    unreadable = list(_unreadable(rules, batch))
    explained = {(warning.row, warning.column) for warning in unreadable}
    undated = list(_undated(profile, rules, batch))
    ages = [name for name, rule in rules.columns.items() if rule.is_age] if undated else []
    explained |= {(warning.row, name) for warning in undated for name in ages if name != rules.date}
    others = [*undated, *_unusual(profile, rules, inputs)]
    return [
        *_nearly_empty(profile, inputs),
        *unreadable,
        *(
            warning
            for doubt in batch.doubts
            for warning in _ambiguous(doubt, profile, rules, batch)
        ),
        *(warning for warning in others if (warning.row, warning.column) not in explained),
    ]


def with_warnings(decided: list[pl.Series], warnings: list[LoanWarning]) -> list[pl.Series]:
    """Add the column of warnings to the policy's columns, and refer the loans that they refer."""
    texts = defaultdict(list)
    for warning in warnings:
        texts[warning.row].append(warning.text)
    cells = pl.Series("warnings", [None], pl.String).new_from_index(0, len(decided[0]))
    if texts:
        cells.scatter(list(texts), ["; ".join(own) for own in texts.values()])
    if referred := sorted({warning.row for warning in warnings if warning.refers}):
        decided = [
            column.clone().scatter(referred, "refer") if column.name == "decision" else column
            for column in decided
        ]
    return [*decided, cells]


def written(value: float, rule: ColumnRule) -> str:
    """Write a number in the unit that the tape shows. A date's number is its age."""
    unit = "months" if rule.kind == "date" else "years" if rule.year else rule.unit
    value = 100 * value if rule.percent else value
    digits = plain_digits(value)
    if rule.percent:
        return f"{digits}%"
    return f"{digits} {unit}" if unit.isalpha() else unit + digits


def training_range(seen: NumberProfile, rule: ColumnRule) -> str:
    """Write a number's range in training, without its extreme values."""
    high = seen.high if seen.high <= seen.far_above else float(f"{seen.far_above:.2g}")
    return f"{written(seen.low, rule)} to {written(high, rule)}"


def unreadable_advice(cell: str, rule: ColumnRule) -> str:
    """Say what to write in place of a cell that could not be read."""
    if rule.kind == "date":
        return f"{_AS_ISO_DATE}{', as its day and month are unclear' if readings(cell) else ''}"
    if rule.year:
        return _AS_YEAR
    return f"write a number{f' in {rule.unit}' if rule.unit else ''}"


def _nearly_empty(profile: Profile, inputs: pl.DataFrame) -> Iterator[LoanWarning]:
    needed = profile.referral_limits.min_filled
    if inputs.height == 1:
        filled = np.array([inputs.width - inputs.row(0).count(None)])
    else:
        filled = filled_counts(inputs)
    for row in np.flatnonzero(filled < needed).tolist():
        text = f"hardly any data ({filled[row]} of {inputs.width} fields filled): fill in the rest"
        yield LoanWarning(row, None, text, True)


def _unreadable(rules: TapeRules, batch: Batch) -> Iterator[LoanWarning]:
    for name, cells in batch.unreadable.items():
        rows, rule = cells.is_not_null().arg_true(), rules.columns.get(name)
        for row, cell in zip(rows, cells.gather(rows), strict=True):
            text = f"{name}: could not read '{cell[:_SHOWN_CHARACTERS]}', so it counts as blank"
            advice = f": {unreadable_advice(cell, rule)}" if rule else ""
            yield LoanWarning(row, name, text + advice, refers=rule is not None)


def _undated(profile: Profile, rules: TapeRules, batch: Batch) -> Iterator[LoanWarning]:
    if rules.date is not None and (dates := cells_of(batch.table, rules.date)).has_nulls():
        refers = any(rules.columns[name].is_age for name in profile.referral_limits.required)
        text = f"{rules.date} is blank, so the other dates count as blank{': fill it in' * refers}"
        for row in dates.is_null().arg_true():
            yield LoanWarning(row, rules.date, text, refers)


def _ambiguous(
    doubt: Doubt, profile: Profile, rules: TapeRules, batch: Batch
) -> Iterator[LoanWarning]:
    """Refer the cells whose spelling has a second reading, if training had such values too."""
    name = doubt.column
    rule, seen = rules.columns.get(name), profile.columns.get(name)
    if rule is None or (doubt.cause == "decimal" and rule.kind != "number"):
        return
    values = cells_of(batch.table, name).gather(doubt.rows)
    for row, value, factor in zip(doubt.rows.tolist(), values, doubt.factors, strict=True):
        if value is None:
            continue
        if doubt.cause == "order":
            text = f"{value}, but its day and month could be swapped: {_AS_ISO_DATE}"
        elif doubt.cause == "unit" or (
            isinstance(seen, NumberProfile) and _may_be(value, factor, seen)
        ):
            other = value * factor
            text = f"{written(value, rule)}, but could mean {written(other, rule)}: "
            if doubt.cause == "unit":
                text += "write it with a % sign"
            else:
                scale = 100 if rule.percent else 1
                small, large = sorted((scale * value, scale * other), key=abs)
                text += f"write {large:.0f}{'%' * rule.percent} or {small:.4f}{'%' * rule.percent}"
        else:
            continue
        yield LoanWarning(row, name, f"{name} is read as {text}", True)


def _may_be(value: float, factor: float, seen: NumberProfile) -> bool:
    # Thousands marks are far commoner than three decimals, so a large reading needs only to fit.
    return (
        seen.low <= value * factor <= seen.high if factor > 1 else seen.is_ordinary(value * factor)
    )


def _unusual(profile: Profile, rules: TapeRules, inputs: pl.DataFrame) -> Iterator[LoanWarning]:
    """Warn of new blanks and levels, and of numbers that are far outside or in a wrong unit."""
    if inputs.height <= _FEW_LOANS:
        names = inputs.columns
        for row, values in enumerate(inputs.rows()):
            for name, value in zip(names, values, strict=True):
                if name in profile.columns and (found := _judged(name, value, profile, rules)):
                    yield LoanWarning(row, name, *found)
        return
    limits, required = profile.referral_limits.limits, profile.referral_limits.required
    for name, seen in profile.columns.items():
        column = cells_of(inputs, name)
        marked = seen.unlike_training(column)
        if name in limits:
            marked |= limits[name].refers(floats(column))
        if column.has_nulls() and (name in required or not seen.counts[-1]):
            marked |= column.is_null().to_numpy()
        rows = np.flatnonzero(marked)
        odd = column.gather(rows).to_list() if len(rows) else []
        judged = {value: _judged(name, value, profile, rules) for value in set(odd)}
        for row, value in zip(rows.tolist(), odd, strict=True):
            if found := judged[value]:
                yield LoanWarning(row, name, *found)


def _judged(name: str, value: Any, profile: Profile, rules: TapeRules) -> tuple[str, bool] | None:
    """Return the warning about one value, if there is one, and whether it refers the loan."""
    seen = profile.columns[name]
    if value is None:
        refers = name in profile.referral_limits.required
        often = "seldom" if seen.counts[-1] else "never"
        text = f"{name} is blank, as it {often} was in training{': fill it in' * refers}"
        return (text, refers) if refers or not seen.counts[-1] else None
    if isinstance(seen, CategoryProfile) and seen.complete and value not in seen.known:
        return f"{name} is {value[:_SHOWN_CHARACTERS]!r}, which training never saw", False
    if not isinstance(seen, NumberProfile):
        return None
    limits = profile.referral_limits.limits.get(name)
    refers = limits is not None and bool(limits.refers(value))
    far = not seen.far_below <= value <= seen.far_above and value not in seen.codes
    if not (refers or far):
        return None
    rule = rules.columns[name]
    usual = training_range(seen, rule)
    finding = f"{'far ' * far}outside the training range of {usual}"
    if not far and limits is not None and limits.low <= value <= limits.high:
        finding = "which is rare in training"
    subject = f"the age of {name}" if rule.is_age else name
    advice = f": {_unit_advice(name, value, seen, rule)}" if refers else ""
    return f"{subject} is {written(value, rule)}, {finding}{advice}", refers


def _unit_advice(name: str, value: float, seen: NumberProfile, rule: ColumnRule) -> str:
    """Say what to write, by the change of unit that brings a value nearest the usual ones."""
    if rule.kind == "date":
        return f"check the date, and {_AS_ISO_DATE}"
    if rule.year:
        return _AS_YEAR
    if (expected := expected_sign(name)) and expected.since_event:
        return "check the value, and leave it blank if it means never"
    middle = math.sqrt(seen.small * seen.large)
    changes: dict[float, str] = {100: "a fraction, write the percentage"}
    if rule.unit in ("months", "years"):
        changes = {12: "in years, write"} if rule.unit == "months" else {1 / 12: "in months, write"}
    elif middle > _MAX_USUAL_PERCENTAGE:
        changes = {1000: "in thousands, write"}
    # Whole numbers are cut at halves.
    elif not rule.large and any(edge % 0.5 for edge in (seen.low, seen.high, *seen.cuts)):
        changes[0.01] = "a percentage, write" + ("" if rule.percent else " the fraction")
    fitting = [factor for factor in changes if value and seen.is_ordinary(value * factor)]
    if not fitting:
        return "check the value and its unit"
    factor = min(fitting, key=lambda factor: abs(math.log(abs(value) * factor / middle)))
    return f"if it is {changes[factor]} {written(value * factor, rule)}"


class FileCheck:
    """Counts, over a whole file, the signs that a column is written anew or has gone missing."""

    def __init__(self, profile: Profile, rules: TapeRules) -> None:
        self._profile, self._rules = profile, rules
        self._loans = 0
        self._filled: Counter[str] = Counter()
        self._other_unit: Counter[str] = Counter()
        self._unreadable: Counter[str] = Counter()
        self._unseen: Counter[str] = Counter()
        self._new_levels: dict[str, set[str]] = {}
        self._ambiguous_marks: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def count(self, batch: Batch, inputs: pl.DataFrame) -> None:
        """Take in one batch."""
        self._loans += inputs.height
        for name, cells in batch.unreadable.items():
            self._unreadable[name] += cells.count()
            self._examples.setdefault(name, cells.drop_nulls()[0])
        if self._loans == 1:  # Too few to refuse, and a single loan is wanted quickly.
            return
        self._filled.update({column.name: column.count() for column in batch.table})
        for name, seen in self._profile.columns.items():
            if isinstance(seen, NumberProfile):
                self._other_unit[name] += seen.count_in_other_unit(cells_of(inputs, name))
            elif isinstance(seen, CategoryProfile) and seen.stable:
                levels = cells_of(inputs, name)
                if len(unseen := levels.filter(seen.unlike_training(levels))):
                    self._unseen[name] += len(unseen)
                    self._new_levels.setdefault(name, set()).update(unseen.unique().sort().head(2))
        for doubt in batch.doubts:
            self._ambiguous_marks[doubt.column] += len(doubt.rows) * (doubt.cause == "decimal")

    def conclude(self) -> None:
        """Refuse a file in which most of a column is misread or missing."""
        for name, count in self._unreadable.items():
            cell = self._examples[name]
            subject = f"{count:,} values of {name!r}, such as {cell!r:.60},"
            if not self._is_most(count, count + self._filled[name]):
                notice("%s could not be read. They count as blank: see the warnings.", subject)
            elif len(orders := readings(cell)) > 1:
                raise InputError(
                    f"{subject} could be in more than one order. Write them as YYYY-MM-DD"
                    f"{or_pass('date_order', *map(str, orders))}."
                )
            else:
                raise InputError(
                    f"{subject} cannot be read as the column was in training. "
                    "Write them as they were then."
                )
        for name, count in self._other_unit.items():
            if self._is_most(count, self._filled[name]):
                raise self._unit_error(name, count)
        for name, count in self._unseen.items():
            filled, new = self._filled[name], self._new_levels[name]
            # One new level throughout is a new branch or product, and no respelling.
            if (
                len(new) > 1
                and self._is_most(count, filled)
                and count >= _NEARLY_ALL_UNSEEN * filled
            ):
                raise InputError(
                    f"{count:,} of {filled:,} values of {name!r}, such as "
                    f"{min(new)!r:.60}, are levels that training never saw, so its "
                    "spelling seems to have changed. Write them as the training tape did "
                    f"({listing(self._rules.columns[name].levels, 3)}), or train a model that "
                    "knows them."
                )
        if self._loans >= MIN_FILE_LOANS:
            self._check_filled()

    def _is_most(self, count: int, values: int) -> bool:
        # A handful of odd values in a column that is nearly always blank proves nothing.
        return self._loans >= MIN_FILE_LOANS and 2 * count > max(values, MIN_FILE_LOANS)

    def _unit_error(self, name: str, count: int) -> InputError:
        if 2 * self._ambiguous_marks[name] > count:
            option = or_pass("decimal", "comma", "point")
        elif self._rules.columns[name].kind == "number":
            option = or_pass("unit", "percent", "fraction", column=name)
        else:
            option = ""
        return InputError(
            f"{count:,} of {self._filled[name]:,} values of {name!r} lie far outside the range "
            "seen in training, so its unit seems to have changed. Write them as the training tape "
            f"did{option}."
        )

    def _check_filled(self) -> None:
        shares = {name: seen.filled_share for name, seen in self._profile.columns.items()}
        if self._rules.date is not None:
            shares[self._rules.date] = 1.0
        for name, share in shares.items():
            if (
                share >= _USUALLY_FILLED
                and self._filled[name] < _NEARLY_BLANK * share * self._loans
            ):
                raise InputError(
                    f"{name!r} is blank for {self._loans - self._filled[name]:,} of "
                    f"{self._loans:,} loans, and was {share:.0%} filled in training. The model "
                    "would take that for a fact about each borrower. Fill the column in, or train "
                    "a model without it."
                )

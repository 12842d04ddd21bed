"""The rules of a whole tape: from the options, the profile, an earlier tape and the cells."""

from collections.abc import Callable, Mapping

import numpy as np
import polars as pl

from obligor.base.errors import InputError
from obligor.base.settings.tape import DecimalMark, OutcomeSettings, Unit
from obligor.loans import lendingclub
from obligor.loans.moments import MOMENTS
from obligor.loans.number_labels import holds_years, names_codes
from obligor.loans.roles import Roles, evident_date, evident_index, is_identifier
from obligor.loans.vocabulary import consists_of, mentions, names_role
from obligor.reading.rules import FIXED_DATE, ColumnRule, TapeRules
from obligor.reading.values.inference import TEXT, category_rule, date_rule, infer_rule
from obligor.reading.values.number_columns import MAX_USUAL_FRACTION, face_values, has_percent_sign
from obligor.reading.values.parsing import Parser, date_order_of
from obligor.reading.values.units import MONTHS_IN, RatePeriod, is_standard, rate_period

_MIN_DAY_COUNT = 10_000
_SAMPLED = 2_000
_MAX_UNDATED_SHARE = 0.01
_MAX_PERIOD_NUMBER = 10_000
_FEW_VALUES, _MAX_CODES = 50, 50_000
# How far ahead a two-digit year may lie: of the loan's date, or for that date of FIXED_DATE.
_AHEAD_OF_BIRTH, _AHEAD_OF_HISTORY, _AHEAD_OF_DECISION = 0, 10, 20


def learn_rules(
    columns: Mapping[str, pl.Series],
    roles: Roles,
    settings: OutcomeSettings,
    units: Mapping[str, Unit],
    known: TapeRules | None,
    decimal: DecimalMark | None,
    place: Callable[[int], str],
) -> TapeRules:
    """Return a rule for every column. One that ``known`` has a rule for keeps it."""
    kept = {
        name: rule
        for name, rule in (known.columns if known else {}).items()
        if not rule.empty and name != roles.target and (rule.kind == "date" or name != roles.date)
    }
    rules = {
        name: kept.get(name) or _rule(name, columns, roles, settings, units.get(name))
        for name in columns
    }
    for name in units:
        if rules[name].kind != "number":
            raise InputError(f"The column {name!r} (--unit) holds no numbers. Name another.")
    dated = [name for name, rule in rules.items() if rule.kind == "date"]
    filled = [
        name
        for name in dated
        if columns[name].null_count() <= _MAX_UNDATED_SHARE * len(columns[name])
    ]
    order = settings.date_order or date_order_of(columns[name] for name in dated)
    # No name makes a column the start of a hardship plan.
    evident = None if MOMENTS[settings.moment].mid_life else evident_date(filled)
    date = roles.date or evident
    if roles.period is not None:
        date = roles.period if roles.period in dated else None
    draft = TapeRules(
        columns=rules,
        date=date,
        date_order=order or (known and known.date_order),
        decimal=decimal,
        profile=roles.profile,
    )
    ahead = {name: _years_ahead(name, columns, draft, place) for name in dated if name not in kept}
    for name, years in ahead.items():
        rules[name] = rules[name].model_copy(update={"years_ahead": years})
    for name, rule in rules.items():
        free = draft.date and name not in (*kept, *units, roles.target) and rule.kind == "number"
        if free and holds_years(name, face_values(_sample(columns[name]), rule)):
            rules[name] = rule.model_copy(update={"year": True, "unit": ""})
    return draft.model_copy(update={"columns": rules})


def _rule(
    name: str,
    columns: Mapping[str, pl.Series],
    roles: Roles,
    settings: OutcomeSettings,
    unit: Unit | None,
) -> ColumnRule:
    cells = columns[name]
    if name == roles.period:
        return _period_rule(name, cells)
    dates = {
        roles.end_date: "--end-date",
        roles.default_date: "--default-date",
        roles.date: "--date",
    }
    if name in dates:
        return date_rule(name, cells, dates[name])
    if cells.null_count() == len(cells):
        return infer_rule(name, cells)
    if name == roles.target:
        # Among 0s and 1s, one "open" is a status and not a slip.
        return infer_rule(name, cells) if cells.dtype.is_numeric() else category_rule(cells)
    if name in (*roles.text, roles.id, roles.borrower):
        return TEXT
    # A "loan number" with few values counts the borrower's loans.
    if is_identifier(name, settings) and cells.n_unique() > min(_FEW_VALUES, len(cells) / 2):
        return TEXT
    if name not in roles.lender_view and evident_index(name, columns):
        return TEXT
    if roles.profile == "lendingclub" and unit is None:
        return _lendingclub_rule(name, columns)
    rule = infer_rule(name, cells, unit, _period_of_term(name))
    if rule.percent and not cells.dtype.is_numeric():
        rule = rule.model_copy(update={"per": _period_of_rate(cells)})
    # A spreadsheet may have turned a column such as "closed" into counts of days.
    if rule.kind == "number" and unit is None and names_role(name, "end_date"):
        days = face_values(_sample(cells.drop_nulls()), rule)
        if np.nanmin(days) >= _MIN_DAY_COUNT and not np.nansum(days % 1):
            return date_rule(name, cells, None)
    if rule.kind == "number" and name != roles.weight and _are_codes(name, cells, rule):
        return category_rule(cells)
    return rule


def _period_of_term(name: str) -> str:
    """Return the unit that a term's name gives in any language, as "Durata (mesi)" does."""
    named = (each for each in MONTHS_IN if consists_of(name, f"term|duration {each} loan?"))
    return next(named, "")


def _period_of_rate(cells: pl.Series) -> RatePeriod:
    """Return the period that most cells give. Rates that give none are yearly by convention."""
    periods = [rate_period(str(cell)) for cell in _sample(cells.drop_nulls())]
    if 2 * periods.count("monthly") > len(periods):
        return "monthly"
    return "yearly" if "yearly" in periods else ""


def _period_rule(name: str, cells: pl.Series) -> ColumnRule:
    """Read small numbers as a count of periods, and anything else as dates."""
    if cells.dtype != pl.Date:
        numbers = _sample(cells).drop_nulls().cast(pl.String).cast(pl.Float64, strict=False)
        if 2 * (numbers.abs() < _MAX_PERIOD_NUMBER).sum() > len(numbers):
            return ColumnRule(kind="number")
    return date_rule(name, cells, "--period")


def _are_codes(name: str, cells: pl.Series, rule: ColumnRule) -> bool:
    if rule.unit and is_standard(rule.unit):
        return False
    if not names_codes(name) or cells.n_unique() > min(_MAX_CODES, len(cells) / 2):
        return False
    values = face_values(_sample(cells), rule)
    return not (values[np.isfinite(values)] % 1).any()


def _sample(cells: pl.Series) -> pl.Series:
    return cells.gather_every(len(cells) // _SAMPLED + 1)


def _lendingclub_rule(name: str, columns: Mapping[str, pl.Series]) -> ColumnRule:
    cells, field = columns[name], lendingclub.field_of(name)
    if field in lendingclub.IDENTIFIERS + lendingclub.FREE_TEXT:
        return TEXT
    if field in lendingclub.DATES:
        return date_rule(name, cells, None)
    if field in lendingclub.GRADES and not cells.dtype.is_numeric():
        return category_rule(cells).model_copy(update={"ordered": True})
    if field not in lendingclub.RATES:
        return infer_rule(name, cells, period=lendingclub.UNITS.get(field, ""))
    rate = lendingclub.first_of(["int_rate"], columns)
    rule = ColumnRule(kind="number", unit="%", scale_from=rate or "int_rate")
    sample = _sample(cells)
    bare = np.where(has_percent_sign(sample), 0, face_values(sample, rule))
    percent = 2 * np.sum(bare > MAX_USUAL_FRACTION) > np.sum(bare > 0)
    return rule.model_copy(update={"bare_percent": bool(percent)})


def _years_ahead(
    name: str, columns: Mapping[str, pl.Series], rules: TapeRules, place: Callable[[int], str]
) -> int:
    """Tell a column of the borrower's history from one such as the maturity date."""
    if name == rules.date:
        return _AHEAD_OF_DECISION
    if mentions(name, "birth"):
        return _AHEAD_OF_BIRTH
    rows = columns[name].is_not_null().arg_true()
    rows = rows.gather_every(len(rows) // _SAMPLED + 1)
    pair = rules.select([name])
    parser = Parser(pair, {}, rules.date_order, lambda row: place(rows[row]))
    own, *decided = (
        parsed.values.to_numpy()
        for parsed in parser.parse(
            {column: columns[column].gather(rows) for column in pair.columns}
        )
    )
    decision = decided[0] if decided else np.datetime64(FIXED_DATE)
    past = np.sum(own < decision) > np.sum(own >= decision)
    return _AHEAD_OF_HISTORY if past else rules.columns[name].years_ahead

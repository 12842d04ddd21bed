"""Each loan's amount, yearly rate and term in months, whatever units the tape keeps them in.

A column's unit is the one that the user, its cells or its name state. Otherwise it is the only
unit in which the loans are plausible. A column that fits no unit, or several, is not used.
"""

from itertools import product
from typing import Literal, get_args

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError, listing
from obligor.base.record import Record
from obligor.base.settings.tape import MAX_MONTHS, OutcomeSettings
from obligor.loans.roles import Roles
from obligor.loans.vocabulary import likely_column, mentions
from obligor.reading.ages import DAYS_PER_MONTH
from obligor.reading.columns import find_column, match_names
from obligor.reading.rules import TapeRules

Period = Literal["months", "years", "weeks", "days"]
RateUnit = Literal["fraction", "percent", "basis-points", "monthly-fraction", "monthly-percent"]

_FACTORS = {
    "months": 1,
    "years": 12,
    "weeks": 7 / DAYS_PER_MONTH,
    "days": 1 / DAYS_PER_MONTH,
    "fraction": 1,
    "percent": 1e-2,
    "basis-points": 1e-4,
    "monthly-fraction": 12,
    "monthly-percent": 0.12,
}
_UNITS = {"rate": get_args(RateUnit), "term": get_args(Period)}

MAX_RATE = 15.0
# Few lenders charge less a year on short loans, or on any but mortgages. Less may be monthly.
_MIN_SHORT_RATE, _MAX_SHORT_MONTHS = 0.08, 12
_MIN_USUAL_RATE, _MIN_MORTGAGE_MONTHS = 0.025, 120
# The yearly rate times the term in years, from a short cheap loan to a long costly mortgage.
_MIN_LIFETIME_INTEREST, _MAX_LIFETIME_INTEREST = 0.005, 5.0
_MIN_SHARE, _INSTALMENT_TOLERANCE = 0.9, 0.05
# How nearly the instalments, or the dates, must fit a count of instalments for those to be monthly.
_MONTHLY_TOLERANCE, _DATE_TOLERANCE = 0.02, 0.1


class Measured(Record):
    """A column of rates or terms, and the unit of its parsed values."""

    column: str
    unit: RateUnit | Period

    @property
    def factor(self) -> float:
        """What one of the column's units is as a yearly fraction, or in months."""
        return float(_FACTORS[self.unit])

    def values(self, table: pl.DataFrame) -> Floats:
        """Return yearly fractions, or months."""
        return _numbers(table, self.column) * self.factor


class LoanTerms(Record):
    """Where a tape gives each loan's amount, rate and term.

    Each method returns NaN for a loan whose value is blank or impossible, and for every loan if
    the column is unknown or not in the table.

    >>> terms = LoanTerms(term=Measured(column="tenor", unit="years"))
    >>> terms.months(pl.DataFrame({"tenor": [3, -1]}))
    array([36., nan])
    """

    amount: str | None = None
    rate: Measured | None = None
    term: Measured | None = None

    @property
    def columns(self) -> dict[str, str]:
        """The column of each of ``amount``, ``rate`` and ``term`` that is known."""
        rate, term = (each.column if each else None for each in (self.rate, self.term))
        found = {"amount": self.amount, "rate": rate, "term": term}
        return {role: name for role, name in found.items() if name is not None}

    def amounts(self, table: pl.DataFrame) -> Floats:
        """Return the sums lent. A ledger writes them as negative, so the sign is dropped."""
        return np.abs(_numbers(table, self.amount))

    def yearly_rates(self, table: pl.DataFrame) -> Floats:
        """Return the nominal yearly interest rates, as fractions."""
        rates = _values(self.rate, table)
        return np.where((rates >= 0) & (rates <= MAX_RATE), rates, np.nan)

    def months(self, table: pl.DataFrame) -> Floats:
        """Return the terms in months, which need not be whole."""
        months = _values(self.term, table)
        return np.where((months > 0) & (months <= MAX_MONTHS), months, np.nan)


def find_terms(
    table: pl.DataFrame, rules: TapeRules, roles: Roles, settings: OutcomeSettings
) -> tuple[LoanTerms, list[str]]:
    """Find the three columns and their units. Also return what a user should know of them."""
    numeric = [name for name, dtype in table.schema.items() if dtype.is_numeric()]
    numeric = [name for name in numeric if name != roles.target and table[name].count()]
    given = {role: _given(role, settings, table, numeric) for role in ("amount", "rate", "term")}
    columns = {
        role: name or getattr(roles, role) or likely_column(role, numeric)
        for role, (name, _) in given.items()
    }
    notes = []
    amount = columns["amount"]
    if amount and not given["amount"][0] and not _are_amounts(_numbers(table, amount)):
        notes.append(
            f"{amount!r} is not taken for the amount lent: its values have mixed signs, or none "
            "is above 1. --amount names the column to use."
        )
        amount = None
    options = {
        role: _readings(role, name, given[role][1], table, rules)
        for role in _UNITS
        if (name := columns[role])
    }
    instalment = likely_column("instalment", numeric)
    if not columns["term"] and (count := likely_column("instalment_count", numeric)):
        term = Measured(column=count, unit="months")
        loans = [LoanTerms(amount=amount, rate=rate, term=term) for rate in options.get("rate", ())]
        if any(_repays_monthly(each, table, instalment) for each in loans) or _ends_after(
            term.values(table), table, rules.date
        ):
            columns["term"], options["term"] = count, [term]
        else:
            notes.append(
                f"{count!r} is not taken for the term: nothing shows that the instalments are "
                f"monthly. If they are, pass --term '{count}=months'."
            )
    pairs = product(*([*options.get(role, ())] or [None] for role in _UNITS))
    candidates = [LoanTerms(amount=amount, rate=rate, term=term) for rate, term in pairs]
    candidates = _plausible(candidates, table, instalment)
    found = {}
    for role in options:
        name = str(columns[role])
        units = [each.unit for terms in candidates if (each := getattr(terms, role))]
        unit, note = _settle(role, name, list(dict.fromkeys(units)), named=bool(given[role][0]))
        if unit is not None:
            found[role] = Measured.model_validate({"column": name, "unit": unit})
        rule = rules.columns[name]
        if note and not given[role][1] and unit != rule.unit and not rule.per:
            notes.append(note)
    return LoanTerms(amount=amount, **found), notes


def _given(
    role: str, settings: OutcomeSettings, table: pl.DataFrame, numeric: list[str]
) -> tuple[str | None, str | None]:
    """Return the column and the unit that an option such as ``--term tenor=years`` gives."""
    typed, unit = getattr(settings, role), None
    if typed is None:
        return None, None
    if role in _UNITS and "=" in typed and not match_names([typed], table.columns):
        typed, unit = typed.rsplit("=", 1)
        if unit not in _UNITS[role]:
            raise InputError(f"--{role} has no unit {unit!r}. Give {listing(_UNITS[role])}.")
    name = find_column(typed, table.columns, f"--{role}")
    if name not in numeric:
        raise InputError(f"The column {name!r} holds no numbers. Give --{role} one that does.")
    return name, unit


def _are_amounts(values: Floats) -> bool:
    signs = np.sign(values[np.abs(values) > 0])
    return bool(np.nanmax(np.abs(values)) > 1 and abs(signs.mean()) >= _MIN_SHARE)


def _readings(
    role: str, name: str, given: str | None, table: pl.DataFrame, rules: TapeRules
) -> list[Measured]:
    """List the units that a column could be in, judged by itself."""
    values, written = _numbers(table, name), rules.columns[name].unit
    values = values[values > 0]
    if role == "rate" and rules.columns[name].percent:
        # The reader has divided these by 100 already.
        given = given and given.replace("percent", "fraction")
    if given is not None:
        units = [given]
    elif not len(values):
        units = []
    elif role == "rate" and (per := rules.columns[name].per):
        units = ["monthly-fraction" if per == "monthly" else "fraction"]
    elif role == "rate":
        units = _rate_units(float(np.median(values)), name, signed=written == "%")
    elif written in _UNITS["term"]:
        units = [written]
    else:
        named = [unit for unit in _UNITS["term"] if mentions(name, unit)]
        units = named or _customary_periods(values)
    return [Measured.model_validate({"column": name, "unit": unit}) for unit in units]


def _rate_units(median: float, name: str, *, signed: bool) -> list[str]:
    if mentions(name, "basis_points") and not signed:
        return ["basis-points"]
    # "Rente" is the rate in Dutch, but a pension in German.
    if median > 100 and mentions(name, "pension"):
        return []
    scales = ["fraction"] if signed or median <= 1 else []
    scales += ["percent"] if not signed and median > 0.6 else []
    if mentions(name, "monthly", "months"):
        return [f"monthly-{scale}" for scale in scales if median * _FACTORS[scale] <= 0.6]
    units = [scale for scale in scales if median * _FACTORS[scale] <= MAX_RATE]
    if not mentions(name, "yearly", "years"):
        units += [f"monthly-{each}" for each in scales if median * _FACTORS[each] < _MIN_SHORT_RATE]
    if not signed and 100 <= median <= 10_000:
        units.append("basis-points")
    return units


def _customary_periods(terms: Floats) -> list[str]:
    """List the units in which lenders write such terms: 36 months, 5 years, 26 weeks, 14 days."""
    longest = np.quantile(terms, 0.99, method="higher")
    customary: dict[str, Array] = {
        "months": ((terms % 12 == 0) & (terms <= MAX_MONTHS)) | np.isin(terms, (6, 9, 18)),
        # Terms of 1 to 4 alone are as usual in months as in years.
        "years": np.isin(terms, (1, 2, 3, 4, 5, 7, *range(10, 41, 5))) & (longest >= 5),
        "weeks": (terms % 13 == 0) & (terms <= 520),
        "days": (terms % 7 == 0) | (terms % 15 == 0) | (terms % 365 == 0) | (terms > MAX_MONTHS),
    }
    shares = {unit: fits.mean() for unit, fits in customary.items()}
    if (best := max(shares.values())) >= _MIN_SHARE:
        return [unit for unit, share in shares.items() if share >= best - 0.005]
    if longest < 12:
        return ["months", "years"]
    return ["months"] if np.median(terms) <= 360 else ["days"]


def _plausible(
    candidates: list[LoanTerms], table: pl.DataFrame, instalment: str | None
) -> list[LoanTerms]:
    """Keep the readings that give the tape's instalments, or else a usual sum of interest."""
    if len(candidates) == 1:
        return candidates
    due = np.abs(_numbers(table, instalment))
    exact, usual = [], []
    for terms in candidates:
        rate, months = terms.yearly_rates(table), terms.months(table)
        if _instalment_error(terms, table, due) < _INSTALMENT_TOLERANCE:
            exact.append(terms)
        monthly = terms.rate is not None and terms.rate.unit.startswith("monthly")
        interest = _median(rate * months / 12)
        if not (
            interest < _MIN_LIFETIME_INTEREST
            or interest > _MAX_LIFETIME_INTEREST
            or (monthly and _median(rate) / 12 >= _min_yearly_rate(_median(months)))
        ):
            usual.append(terms)
    kept = exact or usual or candidates
    # Terms such as 60 and 360 are far more often months than days.
    if any(terms.term and terms.term.unit == "months" for terms in kept):
        return [terms for terms in kept if terms.term and terms.term.unit != "days"]
    return kept


def _repays_monthly(terms: LoanTerms, table: pl.DataFrame, instalment: str | None) -> bool:
    """Tell whether the instalments are an annuity's at 12 a year, better than at any other."""
    due = np.abs(_numbers(table, instalment))
    monthly, *others = (_instalment_error(terms, table, due, n) for n in (12, 52, 26, 24, 4))
    return monthly < min(_MONTHLY_TOLERANCE, *others)


def _instalment_error(
    terms: LoanTerms, table: pl.DataFrame, due: Floats, per_year: int = 12
) -> float:
    """Return the median relative gap between the instalments ``due`` and the terms' annuity."""
    rate = terms.yearly_rates(table) / per_year
    with np.errstate(all="ignore"):
        annuity = terms.amounts(table) * annuity_share(rate, terms.months(table))
        return _median(np.abs(annuity / due - 1))


def annuity_share(rate: Floats, payments: Floats) -> Floats:
    """Return the level payment as a share of the amount, at this ``rate`` for each period.

    >>> float(annuity_share(np.array(0.01), np.array(36.0)).round(4))
    0.0332
    """
    return rate / (1 - (1 + rate) ** -payments)


def _ends_after(months: Floats, table: pl.DataFrame, start: str | None) -> bool:
    """Tell whether some date, such as the maturity, usually lies that long after the decision."""
    if start is None:
        return False
    for end in table.select(pl.selectors.date()):
        days = (end - table[start]).dt.total_days().to_numpy()
        with np.errstate(all="ignore"):
            if _median(np.abs(days / DAYS_PER_MONTH / months - 1)) < _DATE_TOLERANCE:
                return True
    return False


def _min_yearly_rate(months: float) -> float:
    if months >= _MIN_MORTGAGE_MONTHS:
        return 0.0
    return _MIN_SHORT_RATE if months <= _MAX_SHORT_MONTHS else _MIN_USUAL_RATE


def _settle(role: str, name: str, units: list[str], *, named: bool) -> tuple[str | None, str]:
    """Return a column's unit, or None if it is in doubt, and a note if either is unexpected."""
    what = {"rate": "interest rate", "term": "term"}[role]
    # Rates are yearly by convention. No convention says whether a term of 3 is months or years.
    if len(units) == 1 or (named and units and role == "rate"):
        expected = units[0] in ("months", "fraction", "percent") and (len(units) == 1 or not named)
        note = f"The {what} in {name!r} is read as {units[0]}. --{role} COL=UNIT says otherwise."
        return units[0], "" if expected else note
    doubt = f"it could be in {' or '.join(units)}" if units else "its values fit no usual unit"
    example = f"--{role} '{name}={(units or _UNITS[role])[-1]}'"
    if named and units:
        raise InputError(
            f"The term in {name!r} is unclear: {doubt}. Give its unit, as in {example}."
        )
    return None, f"{name!r} is not taken for the {what}: {doubt}. Give its unit, as in {example}."


def _numbers(table: pl.DataFrame, column: str | None) -> Floats:
    if column is None or column not in table.columns:
        return np.full(table.height, np.nan)
    return np.asarray(table.get_column(column).to_numpy(), np.float64)


def _values(measured: Measured | None, table: pl.DataFrame) -> Floats:
    return _numbers(table, None) if measured is None else measured.values(table)


def _median(values: Floats) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else np.nan

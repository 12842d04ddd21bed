"""New columns from old: ratios, flags and a risk band."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from obligor.base.errors import InputError
from obligor.features.base import TableTransformer
from obligor.features.columns import named_column
from obligor.features.inputs import input_frame
from obligor.features.plan import Derived, TablePlan
from obligor.features.values import Lookup, Number, Value

BANDS = ("Low", "Medium", "High")


class Recipe(NamedTuple):
    """A weighted sum of LendingClub's columns: ``over`` another plus one, or ``above`` a limit."""

    formula: str
    source: str
    terms: dict[str, float]
    over: str | None = None
    above: float | None = None


def _share(column: str, over: str, source: str, times: int = 1) -> Recipe:
    factor = f"{times} * " if times != 1 else ""
    return Recipe(f"{factor}{column} / ({over} + 1)", source, {column: times}, over=over)


def _flag(column: str, above: float = 0) -> Recipe:
    return Recipe(f"{column} > {above}", "obligor", {column: 1}, above=above)


# The image study names twelve features and defines few. ``source`` says whose each one is.
RECIPES = {
    "loan_to_income": _share("loan_amnt", "annual_inc", "paper"),
    "installment_to_income": _share("installment", "annual_inc", "paper", times=12),
    "fico_avg": Recipe(
        "(fico_range_low + fico_range_high) / 2",
        "paper",
        {"fico_range_low": 0.5, "fico_range_high": 0.5},
    ),
    "credit_history_months": Recipe(
        "months from earliest_cr_line to issue_d", "paper", {"earliest_cr_line": 1}
    ),
    "revolving_to_income": _share("revol_bal", "annual_inc", "obligor"),
    "open_account_share": _share("open_acc", "total_acc", "obligor"),
    "has_delinquency": _flag("delinq_2yrs"),
    "has_public_record": _flag("pub_rec"),
    "has_bankruptcy": _flag("pub_rec_bankruptcies"),
    "has_recent_inquiry": _flag("inq_last_6mths"),
    "high_utilisation": _flag("revol_util", 75),
    "high_dti": _flag("dti", 30),
}
_RISK_TERMS = {
    "dti": 0.5,
    "fico_range_low": -0.05,
    "fico_range_high": -0.05,
    "delinq_2yrs": 5,
    "int_rate": 0.3,
}
_RISK_CONSTANT = 0.1 * 850
_RISK_FORMULA = (
    "thirds of 10 * grade + 0.5 * dti + 0.1 * (850 - fico_avg) + 5 * delinq_2yrs + 0.3 * int_rate"
)
# The formulas take these in percent, and a tape may hold them as fractions.
_PERCENTAGES = ("dti", "int_rate", "revol_util")


@dataclass(kw_only=True, eq=False, repr=False)
class EngineeredFeatures(TableTransformer):
    """Add ratios and flags to a table. Each is blank where a column behind it is.

    Parameters
    ----------
    lendingclub : bool
        Add those of the ``RECIPES`` whose columns the table has.
    risk_band : bool
        Add ``risk_band``, from 0 (low) to 2 (high), if the table has its columns.
    ratios : dict, optional
        A numerator and a denominator for each new column.
    flags : dict, optional
        For each new column, a column and the threshold above which it is 1.

    Attributes
    ----------
    table_ : polars.DataFrame
        Each ``feature``'s ``formula`` and ``source``, and whether it was ``made``.
    note_ : str
        Which features were skipped, or empty.

    Examples
    --------
    >>> loans = pl.DataFrame({"debt": [5, 30], "income": [50, 0]})
    >>> step = EngineeredFeatures(ratios={"burden": ("debt", "income")})
    >>> step.fit_transform(loans)["burden"].to_list()
    [0.1, None]
    """

    lendingclub: bool = True
    risk_band: bool = False
    ratios: Mapping[str, tuple[str, str]] | None = None
    flags: Mapping[str, tuple[str, float]] | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find which features the table allows, and the edges of the risk bands."""
        inputs = input_frame(self, X, fitting=True)
        offered = [
            (name, recipe.formula, recipe.source, _from_recipe(name, recipe, inputs))
            for name, recipe in (RECIPES.items() if self.lendingclub else ())
        ]
        if self.risk_band:
            offered.append(("risk_band", _RISK_FORMULA, "paper", _risk_band(inputs)))
        made = {name: new for name, _, _, new in offered if new and name not in inputs.schema}
        self.table_ = pl.DataFrame(
            [(name, formula, source, name in made) for name, formula, source, _ in offered],
            schema={"feature": str, "formula": str, "source": str, "made": bool},
            orient="row",
        )
        skipped = ", ".join(name for name, *_ in offered if name not in made)
        self.note_ = skipped and f"could not make {skipped} from this tape's columns"
        # A date reaches a model as its age in months, so that feature only renames its column.
        history = made.get("credit_history_months")
        kept = tuple(name for name in inputs.columns if not history or name not in history.columns)
        self.plan_ = TablePlan(kept=kept, derived=(*made.values(), *self._own(inputs)))
        if repeated := [name for name in self.plan_.names if self.plan_.names.count(name) > 1]:
            raise InputError(f"There is already a column {repeated[0]!r}. Rename the new one.")
        return self

    def _own(self, inputs: pl.DataFrame) -> list[Derived]:
        def number(name: str, option: str) -> Number:
            column = named_column(name, inputs.columns, option)
            if not inputs.schema[column].is_numeric():
                raise InputError(f"{option} needs numbers, and {column!r} is not. Choose another.")
            return Number(column=column)

        ratios = [
            Derived(
                name=name,
                terms=((1, number(above, "prepare.ratios")),),
                denominator=number(below, "prepare.ratios"),
            )
            for name, (above, below) in (self.ratios or {}).items()
        ]
        flags = [
            Derived(name=name, terms=((1, number(column, "prepare.flags")),), cuts=(threshold,))
            for name, (column, threshold) in (self.flags or {}).items()
        ]
        return ratios + flags


def risk_bands(inputs: pl.DataFrame) -> pl.Series | None:
    """Put each loan in a Low, Medium or High third, or return None without the columns for it."""
    band = _risk_band(inputs)
    if band is None:
        return None
    return pl.Series(band.name, BANDS, pl.Enum(BANDS)).gather(band.series(inputs).cast(pl.Int8))


def _from_recipe(name: str, recipe: Recipe, inputs: pl.DataFrame) -> Derived | None:
    found = _numbers(inputs, [*recipe.terms, *filter(None, [recipe.over])])
    if found is None:
        return None
    terms = tuple((times, Number(column=found[key].name)) for key, times in recipe.terms.items())
    if recipe.over:
        below = Number(column=found[recipe.over].name)
        return Derived(name=name, terms=terms, denominator=below, offset=1)
    cuts = () if recipe.above is None else (recipe.above / _to_percent(*found.values()),)
    return Derived(name=name, terms=terms, cuts=cuts)


def _risk_band(inputs: pl.DataFrame) -> Derived | None:
    found = _numbers(inputs, list(_RISK_TERMS))
    grade = next((column for column in inputs if column.name.lower() == "grade"), None)
    if found is None or grade is None:
        return None
    codes = {letter: float(code) for code, letter in enumerate("ABCDEFG")}
    usual = grade.cast(pl.String).replace_strict(codes, default=None).median()
    if usual is None:
        return None
    terms: list[tuple[float, Value]] = [
        (10, Lookup(column=grade.name, levels=codes, blank=usual, unseen=usual))
    ]
    terms += [
        (_RISK_TERMS[key] * _to_percent(column), Number(column=column.name, fill=column.median()))
        for key, column in found.items()
    ]
    score = Derived(name="risk_band", terms=tuple(terms), constant=_RISK_CONSTANT)
    cuts = np.percentile(score.series(inputs).drop_nulls(), [33, 67])
    return score.model_copy(update={"cuts": tuple(cuts.tolist())})


def _numbers(inputs: pl.DataFrame, names: list[str]) -> dict[str, pl.Series] | None:
    """Find LendingClub's columns in any letter case, or return None if one has no numbers."""
    usable = {
        column.name.lower(): column
        for column in inputs
        if column.dtype.is_numeric() and column.count()
    }
    return {name: usable[name] for name in names} if usable.keys() >= set(names) else None


def _to_percent(column: pl.Series) -> int:
    """Return the factor that puts a column in the unit that the formulas take."""
    is_fraction = column.name.lower() in _PERCENTAGES and np.nanquantile(column, 0.9) <= 1.5
    return 100 if is_fraction else 1

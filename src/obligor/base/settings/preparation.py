"""Settings for how columns are prepared for a model."""

from typing import Literal

from obligor.base.settings.option import Names, Options, option

Resampling = Literal[
    "none",
    "class-weights",
    "undersample",
    "oversample",
    "smote",
    "adasyn",
    "borderline-smote",
    "kmeans-smote",
    "smote-tomek",
]
Imputing = Literal["median", "mean", "mode"]
CategoryImputing = Literal["missing", "mode"]
Scaling = Literal["robust", "standard", "min-max", "max", "none"]
Encoding = Literal["one-hot", "codes"]
TTest = Literal["pooled", "welch"]


class PreparationSettings(Options):
    """The ``[prepare]`` table of the settings file."""

    # These change the table, ahead of every model.
    engineer: bool = option(False, "Add ratios and flags of LendingClub's columns.", group=None)
    risk_band: bool = option(False, "Add a risk band from LendingClub's columns.", group=None)
    ratios: dict[str, tuple[str, str]] = option(
        {}, "New columns, each from a numerator and a denominator.", group=None
    )
    flags: dict[str, tuple[str, float]] = option(
        {}, "New columns, each 1 where a column is above a threshold.", group=None
    )
    columns: Names = option((), "Use only these columns, in this order.", group=None)
    screen: float | None = option(
        None, "Keep columns whose chi-square or t-test has p below this.", group=None, gt=0, le=1
    )
    t_test: TTest = option("pooled", "The t-test that screening uses.", group=None)
    most_vif: float | None = option(
        None, "Drop numeric columns until no VIF is above this.", group=None, gt=1
    )
    centred_vif: bool = option(True, "Give the VIF's regressions an intercept.", group=None)

    # These build the matrix, for the models that take one.
    impute: Imputing = option("median", "What fills a blank number.", group=None)
    impute_categories: CategoryImputing = option(
        "missing", "Whether a blank category is a level, or the commonest one.", group=None
    )
    blank_indicators: bool = option(True, "Add a 0/1 column for a number's blanks.", group=None)
    scale: Scaling = option("robust", "How numbers are scaled.", group=None)
    encode: Encoding = option("one-hot", "How categories become numbers.", group=None)
    ordered_as_ranks: bool = option(True, "Give ordered categories their rank.", group=None)
    most_levels: int = option(30, "Keep this many of a category's levels.", group=None, ge=1)
    most_missing: float = option(
        1.0, "Drop columns with a larger share of blanks.", group=None, ge=0, le=1
    )
    select: Literal["none", "composite", "importance", "elimination", "pca"] = option(
        "none", "How the matrix is narrowed.", group=None
    )
    select_count: int = option(64, "Columns or components to narrow it to.", group=None, ge=1)

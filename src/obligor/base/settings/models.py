"""Settings for which models are compared, and on which loans."""

import datetime
from typing import Annotated, Any, Literal

from obligor.base.settings.option import COMMAS, PAIRS, TapeSource, option
from obligor.base.settings.preparation import PreparationSettings, Resampling
from obligor.base.settings.running import RunningSettings
from obligor.base.settings.scorecard import ScorecardSettings

MODELS, TESTING = "Models", "Test loans and folds"

DEFAULT_MODELS = ("logistic", "scorecard", "lightgbm", "blend")


class ModelSettings(ScorecardSettings, RunningSettings):
    """The models, and the loans that judge them."""

    models: Annotated[tuple[str, ...], COMMAS] = option(
        DEFAULT_MODELS, "Models to compare; see 'obligor models'.", group=MODELS, metavar="A,B|all"
    )
    champion: str | None = option(
        None, "Save this model, whichever compares best.", group=MODELS, metavar="NAME"
    )
    resample: Resampling = option(
        "none", "Balance the training rows; probabilities are corrected.", group=MODELS
    )
    tune: Literal["none", "grid", "bayes"] = option(
        "none", "Search each model's parameters inside each fold.", group=MODELS
    )
    tune_budget: int = option(
        12, "Settings to try for each model.", group=MODELS, metavar="N", ge=1, le=10_000
    )
    monotone: Annotated[dict[str, Literal["ascending", "descending", "free"]], PAIRS] = option(
        {},
        "Make risk only rise or only fall with a column, or free it to do either.",
        group=MODELS,
        metavar="COL=ascending|descending|free",
    )
    unconstrained: bool = option(
        False, "Do not hold effects to their expected directions.", group=MODELS
    )
    refit: bool = option(False, "After the test, fit the champion again on all rows.", group=MODELS)
    parameters: dict[str, dict[str, Any]] = option(
        {}, "For each model, parameters of its classifier.", group=None
    )
    prepare: PreparationSettings = option(
        PreparationSettings(), "Imputing, scaling, encoding and selection.", group=None
    )

    test: TapeSource = option(None, "Test on this tape.", group=TESTING, metavar="FILE")
    test_from: datetime.date | None = option(
        None, "Test on the loans from this date on.", group=TESTING, metavar="DATE"
    )
    test_share: float = option(
        0.25,
        "Otherwise, the share of loans to test on.",
        group=TESTING,
        metavar="SHARE",
        gt=0,
        lt=1,
    )
    validation: Literal["stratified", "rolling", "holdout"] = option(
        "stratified", "How the training loans are split to compare models.", group=TESTING
    )
    folds: int | None = option(
        None,
        "Number of folds; set by effort and size if not given.",
        group=TESTING,
        metavar="N",
        ge=2,
        le=100,
    )
    repeats: int = option(1, "Times to repeat the folds.", group=TESTING, metavar="N", ge=1, le=100)

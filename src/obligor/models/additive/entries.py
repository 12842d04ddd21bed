"""The catalogue's entries for the models that are sums in log-odds."""

from dataclasses import replace
from typing import Any

from obligor.base.settings.running import Effort
from obligor.models.entry import Entry, Steps, Traits

# The parameters that make each model what scikit-learn or LightGBM fits by default.
PLAIN_LOGISTIC: dict[str, Any] = {"C": 1.0, "clip": 0.0, "standardise": False}
PLAIN_LIGHTGBM: dict[str, Any] = {
    "n_estimators": 100,
    "learning_rate": 0.1,
    "num_leaves": 31,
    "max_depth": -1,
    "min_child_samples": 20,
    "reg_lambda": 0.0,
    "colsample_bytree": 1.0,
    "max_bin": 255,
    "validation_share": 0.0,
}

_LINEAR = Traits(
    family="linear",
    linear=True,
    native_categories=True,
    native_blanks=True,
    needs_scaling=False,
    regularised=True,
    outliers="low",
    collinearity="medium",
    imbalance="low",
    small_samples="low",
)
_BOOSTED = replace(
    _LINEAR, family="boosting", linear=False, collinearity="low", small_samples="medium"
)


def _logistic(effort: Effort, seed: int) -> Steps:
    from obligor.models.additive.logistic import LogisticClassifier

    return [("model", LogisticClassifier(random_state=seed))]


def _scorecard(effort: Effort, seed: int) -> Steps:
    from obligor.models.additive.scorecard.classifier import ScorecardClassifier

    return [("model", ScorecardClassifier())]


def _lightgbm(effort: Effort, seed: int) -> Steps:
    from obligor.models.additive.boosting import LightGBMClassifier

    rate = {"quick": 0.2, "normal": 0.12, "best": 0.04}[effort]
    return [("model", LightGBMClassifier(learning_rate=rate, random_state=seed))]


def _blend(effort: Effort, seed: int) -> Steps:
    from obligor.models.additive.blend import BlendClassifier

    return [("model", BlendClassifier(effort=effort, random_state=seed))]


ENTRIES = (
    Entry(
        "logistic",
        "Logistic regression on clipped numbers, levels and blanks.",
        _LINEAR,
        _logistic,
        space={"model__C": (0.001, 0.01, 0.1, 1.0), "model__clip": (0.001, 0.01, 0.05)},
        is_sum=True,
    ),
    Entry(
        "scorecard",
        "Whole points for the bins of a short list of columns.",
        replace(_LINEAR, family="scorecard", linear=False),
        _scorecard,
        is_sum=True,
    ),
    Entry(
        "lightgbm",
        "One LightGBM booster, stopped on held-out loans.",
        _BOOSTED,
        _lightgbm,
        space={
            "model__num_leaves": (4, 12, 31, 63),
            "model__learning_rate": (0.03, 0.08),
            "model__min_child_samples": (5, 20, 100),
            "model__reg_lambda": (1.0, 10.0, 100.0),
            "model__colsample_bytree": (0.2, 0.4, 0.8),
        },
        is_sum=True,
    ),
    Entry(
        "blend",
        "A smooth additive model and several boosters, with discovered ratios.",
        replace(_BOOSTED, family="blend", small_samples="low"),
        _blend,
        is_sum=True,
    ),
)

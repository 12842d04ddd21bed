"""The German and Taiwan study's preparation, models and grids."""

import re
from collections.abc import Sequence
from typing import Any

from sklearn.ensemble import GradientBoostingClassifier
from xgboost import XGBClassifier

from obligor.features.preparing import Preparer
from obligor.models.additive.boosting import LightGBMClassifier
from obligor.models.additive.entries import PLAIN_LIGHTGBM
from obligor.models.entry import Steps
from obligor.models.neural.networks import DenseNetwork, LstmNetwork, SequenceNetwork
from obligor.models.svm import SupportVectorMachine
from obligor.studies.parts import Models
from obligor.studies.setup import Setup

PREPARATION: Steps = [
    ("prepare", Preparer(blank_indicators=False, scale="standard", ordered_as_ranks=False))
]
SPACES: dict[str, dict[str, tuple[Any, ...]]] = {
    "svm-rbf": {
        "model__kernel": ("linear", "rbf", "poly"),
        "model__C": (0.1, 1.0),
        "model__gamma": (0.1, "scale"),
    },
    "gbm": {"model__learning_rate": (0.05, 0.1), "model__max_depth": (3, 5)},
    "xgboost": {"model__learning_rate": (0.05, 0.1), "model__max_depth": (3, 7)},
    "lightgbm": {"model__learning_rate": (0.01, 0.05), "model__max_depth": (3, 10)},
    "mlp": {"model__dropout": (0.2, 0.5), "model__learning_rate": (0.001, 0.01)},
}
MONTHS = 6

# The paper's Taiwan training rows, after SMOTE, are within this.
_MAX_EXACT_SVM_ROWS = 35_000


def default_models(setup: Setup, *, exact: bool = False) -> Models:
    """Return the five models at their libraries' defaults.

    Unless ``exact``, the SVM's kernel is approximated on a large tape and its margin calibrated.
    """
    seed, trees = setup.seed, setup.by_effort(100, 40)
    booster = LightGBMClassifier(**PLAIN_LIGHTGBM, random_state=seed)
    svm = SupportVectorMachine(folds=setup.by_effort(5, 2), random_state=seed)
    if exact:
        svm.set_params(calibration="none", large="sample", most_rows=_MAX_EXACT_SVM_ROWS)
    network = DenseNetwork(
        widths=(64,),
        dropout=0.5,
        batch_norm=True,
        initialiser="he",
        l2=0.001,
        optimiser="sgd",
        **_training(setup),
    )
    return {
        "svm-rbf": svm,
        "gbm": GradientBoostingClassifier(n_estimators=trees, random_state=seed),
        "xgboost": XGBClassifier(n_estimators=trees, n_jobs=1, random_state=seed),
        "lightgbm": booster.set_params(n_estimators=trees),
        "mlp": network,
    }


def tuned_models(setup: Setup, *, exact: bool = False) -> Models:
    """Return the five models at the tuned values that the paper reports."""
    models = default_models(setup, exact=exact)
    reported: dict[str, dict[str, Any]] = {
        "svm-rbf": {"kernel": "poly", "gamma": 0.1},
        "gbm": {"max_depth": 5},
        "xgboost": {"learning_rate": 0.05, "max_depth": 7, "colsample_bytree": 0.6},
        "lightgbm": {
            "learning_rate": 0.01,
            "max_depth": 10,
            "n_estimators": setup.by_effort(500, 50),
        },
        "mlp": {"dropout": 0.2},
    }
    return {name: model.set_params(**reported[name]) for name, model in models.items()}


def sequence_models(setup: Setup) -> Models:
    """Return the LSTM and the 1-D CNN."""
    convolutional = SequenceNetwork(
        filters=(64, 32),
        padding="valid",
        pool=(2, 1),
        dropout=(0.3, 0.2),
        summary="average",
        widths=(),
        softmax=False,
        **_training(setup),
    )
    return {"lstm": LstmNetwork(l2=0.01, **_training(setup)), "cnn-1d": convolutional}


def _training(setup: Setup) -> dict[str, Any]:
    schedule = {"epochs": setup.by_effort(50, 25), "batch_size": 16, "patience": None}
    return schedule | {"validation_share": 0.2, "random_state": setup.seed}


def monthly_columns(columns: Sequence[str]) -> list[str]:
    """Return Taiwan's status, bill and payment for each month, oldest first, if all are there."""
    # UCI numbers the latest status 0, and the latest bill and payment 1.
    by_key = {re.sub("^pay_0$", "pay_1", name.lower()): name for name in columns}
    stems = ("pay_", "bill_amt", "pay_amt")
    wanted = [f"{stem}{month}" for month in range(MONTHS, 0, -1) for stem in stems]
    return [by_key[key] for key in wanted] if by_key.keys() >= set(wanted) else []

"""The catalogue's entries for the classical models, all of which take a prepared matrix."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from obligor.base.settings.running import Effort
from obligor.models.entry import Entry, Steps, Traits

if TYPE_CHECKING:
    from obligor.models.svm import KernelName

# A booster's trees and learning rate.
_BOOSTING = {"quick": (100, 0.1), "normal": (250, 0.05), "best": (600, 0.025)}


def _naive_bayes(effort: Effort, seed: int) -> Steps:
    from sklearn.naive_bayes import GaussianNB

    # Without ample smoothing, a rare level's tiny variance outweighs every other column.
    return [("model", GaussianNB(var_smoothing=0.1))]


def _lda(effort: Effort, seed: int) -> Steps:
    from obligor.models.discriminant import LinearDiscriminant

    return [("model", LinearDiscriminant(shrinkage=0.05))]


def _tree(effort: Effort, seed: int) -> Steps:
    from obligor.models.tree import SmoothedTree

    return [("model", SmoothedTree(max_depth=6, min_samples_leaf=20, random_state=seed))]


def _forest(effort: Effort, seed: int) -> Steps:
    from sklearn.ensemble import RandomForestClassifier

    trees = {"quick": 60, "normal": 200, "best": 500}[effort]
    forest = RandomForestClassifier(trees, max_depth=14, min_samples_leaf=5, random_state=seed)
    return [("model", forest)]


def _gbm(effort: Effort, seed: int) -> Steps:
    from sklearn.ensemble import GradientBoostingClassifier

    trees, rate = _BOOSTING[effort]
    booster = GradientBoostingClassifier(
        n_estimators=trees,
        learning_rate=rate,
        min_samples_leaf=10,
        max_features="sqrt",
        random_state=seed,
    )
    return [("model", booster)]


def _xgboost(effort: Effort, seed: int) -> Steps:
    from xgboost import XGBClassifier

    trees, rate = _BOOSTING[effort]
    booster = XGBClassifier(
        n_estimators=trees,
        learning_rate=rate,
        max_depth=4,
        min_child_weight=5,
        reg_lambda=10,
        n_jobs=1,
        random_state=seed,
    )
    return [("model", booster)]


def _svm(kernel: "KernelName", shape: dict[str, float | str], effort: Effort, seed: int) -> Steps:
    from obligor.models.svm import SupportVectorMachine

    # When defaults are few and hard to tell apart, the best unbalanced hinge approves everyone.
    machine = SupportVectorMachine(
        kernel,
        balanced=True,
        loss="squared_hinge",
        folds=3 if effort == "quick" else 5,
        landmarks={"quick": 200, "normal": 400, "best": 800}[effort],
        random_state=seed,
    )
    return [("model", machine.set_params(**shape))]


def _bayes_point(effort: Effort, seed: int) -> Steps:
    from obligor.models.bayes_point import BayesPointMachine

    return [("model", BayesPointMachine(prior_variance=0.1))]


_LINEAR = Traits(
    family="linear",
    linear=True,
    native_categories=False,
    native_blanks=False,
    needs_scaling=True,
    regularised=True,
    outliers="medium",
    collinearity="low",
    imbalance="low",
    small_samples="low",
)
_TREES = replace(_LINEAR, linear=False, needs_scaling=False, outliers="low", small_samples="medium")
_BOOSTER = replace(_TREES, family="boosting", imbalance="medium")
_KERNEL = replace(_LINEAR, family="support vectors", linear=False, imbalance="high")


def _entry(
    name: str, summary: str, traits: Traits, steps: Callable[[Effort, int], Steps], **space: tuple
) -> Entry:
    tried = {f"model__{parameter}": values for parameter, values in space.items()}
    return Entry(name, summary, traits, steps, tried)


ENTRIES = (
    _entry(
        "naive-bayes",
        "Gaussian naive Bayes: each column is independent evidence.",
        replace(_LINEAR, family="Bayesian", linear=False, outliers="high", collinearity="high"),
        _naive_bayes,
        var_smoothing=(0.001, 0.01, 0.03, 0.1, 0.3, 1.0),
    ),
    _entry(
        "lda",
        "Fisher's linear discriminant.",
        replace(_LINEAR, outliers="high", collinearity="medium"),
        _lda,
        shrinkage=(0.0, 0.01, 0.05, 0.15, 0.3, 0.6),
    ),
    _entry(
        "tree",
        "One decision tree.",
        replace(_TREES, family="tree", regularised=False, imbalance="high", small_samples="high"),
        _tree,
        max_depth=(4, 5, 6, 9),
        min_samples_leaf=(10, 20, 100),
        criterion=("gini", "entropy"),
    ),
    _entry(
        "forest",
        "A random forest.",
        replace(_TREES, family="bagging", regularised=False, imbalance="medium"),
        _forest,
        max_depth=(5, 8, 14, 20),
        min_samples_leaf=(1, 5, 25),
        criterion=("gini", "entropy"),
    ),
    _entry(
        "gbm",
        "scikit-learn's gradient boosting.",
        replace(_BOOSTER, regularised=False),
        _gbm,
        learning_rate=(0.02, 0.05, 0.1),
        max_depth=(2, 3, 5, 7),
    ),
    _entry(
        "xgboost",
        "XGBoost's gradient boosting.",
        replace(_BOOSTER, native_blanks=True),
        _xgboost,
        learning_rate=(0.02, 0.05, 0.1),
        max_depth=(2, 4, 7),
        min_child_weight=(1, 5, 25),
    ),
    _entry(
        "svm-linear",
        "A linear support vector machine, calibrated.",
        replace(_KERNEL, linear=True),
        partial(_svm, "linear", {"C": 0.01}),
        C=(0.001, 0.003, 0.01, 0.03, 0.1, 1.0),
    ),
    _entry(
        "svm-rbf",
        "A support vector machine with a Gaussian kernel, calibrated.",
        _KERNEL,
        partial(_svm, "rbf", {}),
        C=(0.1, 0.3, 1.0, 10.0),
        gamma=("scale", "auto", 0.1),
    ),
    _entry(
        "svm-poly",
        "A support vector machine with a cubic kernel, calibrated.",
        replace(_KERNEL, outliers="high"),
        partial(_svm, "poly", {"C": 0.1, "coef0": 1.0}),
        C=(0.01, 0.1, 1.0),
        degree=(2, 3),
        gamma=("scale", "auto"),
    ),
    _entry(
        "svm-sigmoid",
        "A support vector machine with a sigmoid kernel, calibrated.",
        _KERNEL,
        partial(_svm, "sigmoid", {"gamma": "auto"}),
        C=(0.1, 0.3, 1.0, 3.0),
        gamma=("auto", 0.003, 0.03),
    ),
    _entry(
        "bayes-point",
        "A Bayes point machine: linear probit by expectation propagation.",
        replace(_LINEAR, family="Bayesian"),
        _bayes_point,
        prior_variance=(0.003, 0.01, 0.03, 0.1, 0.3, 1.0),
    ),
)

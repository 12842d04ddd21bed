"""The one pipeline type: transformers, perhaps a resampler, and a classifier."""

from dataclasses import replace
from typing import Any, Self

import joblib
import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from obligor.base.arrays import Floats
from obligor.base.dataset import Dataset
from obligor.base.errors import InputError
from obligor.features.inputs import binary_outcome
from obligor.models.base import LogOddsClassifier
from obligor.stats.calibration import shift_to_rate
from obligor.stats.odds import logit
from obligor.stats.splits import holdout

_ROWS_FOR_SHIFT = 20_000


# Fitted first parts and the rows that came out of them, keyed by the steps so far.
SharedSteps = dict[str, tuple[BaseEstimator, Dataset]]


class RiskPipeline(LogOddsClassifier):
    """Steps that are fitted on training rows alone, ending in a classifier.

    Unlike scikit-learn's pipeline, it carries sample weights through every step, keeps a
    resampler away from the rows that are scored or that stop a network, and corrects the
    probabilities for it.

    Parameters
    ----------
    steps : list of (name, estimator)
        A step with ``fit_resample`` acts only in fitting. Each step is given whichever of
        ``sample_weight``, ``groups``, ``dates``, ``validation`` and ``fits`` its ``fit`` names.
    correct_prior : bool
        Undo what resampling and ``class_weight="balanced"`` do to the level of the probabilities.

    Attributes
    ----------
    steps_ : list of (name, estimator)
        The fitted steps that act in predicting.
    shift_ : float
        The correction that is added to the classifier's log-odds.
    """

    def __init__(self, steps: list[tuple[str, Any]], *, correct_prior: bool = True) -> None:
        self.steps = steps
        self.correct_prior = correct_prior

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, with each step's as ``step__parameter`` when ``deep``."""
        params = super().get_params(deep=False)
        for name, step in self.steps if deep else ():
            params |= {f"{name}__{key}": value for key, value in step.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, with each step's as ``step__parameter``."""
        super().set_params(**{key: value for key, value in params.items() if "__" not in key})
        for key, value in params.items():
            name, nested, parameter = key.partition("__")
            if nested:
                dict(self.steps)[name].set_params(**{parameter: value})
        return self

    @property
    def classifier_(self) -> Any:
        """The fitted last step."""
        return self.steps_[-1][1]

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit each step on what the one before it gives."""
        outcome, weights = binary_outcome(self, X, y, sample_weight)
        classes = self.classes_
        self.fit_rows(Dataset(X, outcome, None if sample_weight is None else weights, groups), {})
        self.classes_ = classes
        return self

    def fit_rows(self, rows: Dataset, shared: SharedSteps) -> Self:
        """Fit on ``rows``, taking from ``shared`` the first steps that another pipeline fitted."""
        real, fitted = rows, []
        for position, (name, step) in enumerate(self.steps[:-1]):
            key = self.key_through(position)
            if key not in shared:
                shared[key] = self._fit_step(position, rows)
            done, rows = shared[key]
            if not _resamples(step):
                fitted.append((name, done))
        name, classifier = self.steps[-1]
        classifier = clone(classifier)
        classifier.fit(rows.inputs, rows.outcomes, **_fit_arguments(classifier, rows, weighs=True))
        self.assemble([*fitted, (name, classifier)])
        balanced = getattr(classifier, "class_weight", None) == "balanced"
        if self.correct_prior and (balanced or len(self.steps_) < len(self.steps)):
            self.shift_ = self._shift_to_rate_of(real)
        return self

    def assemble(self, fitted: list[tuple[str, Any]], shift: float = 0.0) -> Self:
        """Become the pipeline of these fitted steps."""
        self.steps_, self.shift_, self.classes_ = fitted, shift, np.array([0, 1])
        for attribute in ("n_features_in_", "feature_names_in_"):
            if hasattr(fitted[0][1], attribute):
                setattr(self, attribute, getattr(fitted[0][1], attribute))
        return self

    def key_through(self, position: int) -> str:
        """Identify the steps up to and including ``position``."""
        return joblib.hash(
            [
                (clone(step), self._validation_share(index))
                for index, (_, step) in enumerate(self.steps[: position + 1])
            ],
            hash_name="sha1",
        )

    def prepare(self, X: Any) -> Any:
        """Return ``X`` as the classifier sees it."""
        check_is_fitted(self, "steps_")
        for _, step in self.steps_[:-1]:
            X = step.transform(X)
        return X

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of default."""
        prepared = self.prepare(X)
        if isinstance(self.classifier_, LogOddsClassifier):
            return self.classifier_.decision_function(prepared) + self.shift_
        return logit(self.classifier_.predict_proba(prepared)[:, 1]) + self.shift_

    def _fit_step(self, position: int, rows: Dataset) -> tuple[BaseEstimator, Dataset]:
        step = clone(self.steps[position][1])
        if not _resamples(step):
            arguments = _fit_arguments(step, rows, weighs=False)
            X = step.fit_transform(rows.inputs, rows.outcomes, **arguments)
            validation = rows.validation and (
                step.transform(rows.validation[0]),
                *rows.validation[1:],
            )
            return step, replace(rows, inputs=X, validation=validation)
        if (share := self._validation_share(position)) and rows.validation is None:
            fold = holdout(rows.outcomes, share, groups=rows.groups)
            held = rows.take(fold.test)
            rows = replace(
                rows.take(fold.train), validation=(held.inputs, held.outcomes, held.weights)
            )
        X, y, weights = step.resample(rows.inputs, rows.outcomes, rows.weights)
        return step, Dataset(X, y, weights, validation=rows.validation)

    def _shift_to_rate_of(self, real: Dataset) -> float:
        """Return the shift that makes the mean probability of the ``real`` rows their own rate.

        The textbook shift, the difference between the two rates' log-odds, suits only a
        logistic model. After SMOTE it can leave a booster's probabilities at a third of the truth.
        """
        if len(real) > _ROWS_FOR_SHIFT:
            real = real.take(holdout(real.outcomes, _ROWS_FOR_SHIFT / len(real)).test)
        return shift_to_rate(self.decision_function(real.inputs), real.rate, real.weights)

    def _validation_share(self, position: int) -> float:
        """Return the share of rows that a resampler here must first set aside for later steps."""
        if not _resamples(self.steps[position][1]):
            return 0.0
        later = (step for _, step in self.steps[position + 1 :])
        return max((getattr(step, "validation_share", 0.0) for step in later), default=0.0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.steps[0][1]).input_tags
        return tags


def _resamples(step: Any) -> bool:
    return hasattr(step, "fit_resample")


def _fit_arguments(step: Any, rows: Dataset, *, weighs: bool) -> dict[str, Any]:
    offered = {
        "sample_weight": rows.weights,
        "groups": rows.groups,
        "dates": rows.dates,
        "validation": rows.validation,
        "fits": rows.fits,
    }
    if weighs and rows.weights is not None and not has_fit_parameter(step, "sample_weight"):
        raise InputError(
            f"{type(step).__name__} cannot take sample weights. Run it without --weight and "
            "without class weights."
        )
    return {
        name: value
        for name, value in offered.items()
        if value is not None and has_fit_parameter(step, name)
    }

"""What every network shares: its training parameters, and scikit-learn's interface."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import joblib
import numpy as np
from pydantic import ValidationError
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted, validate_data

from obligor.base.arrays import Array, Floats
from obligor.base.dataset import Dataset, Validation
from obligor.base.errors import InputError
from obligor.features.inputs import binary_outcome
from obligor.models.base import LogOddsClassifier
from obligor.models.neural.schedule import Schedule
from obligor.models.neural.training import train
from obligor.predictors.network.architecture import Architecture
from obligor.predictors.network.layers import Initialiser
from obligor.predictors.network.trained import SavedNetwork
from obligor.stats.splits import holdout


# As dataclasses, the networks inherit parameters and still have the signatures that
# scikit-learn reads.
@dataclass(kw_only=True, eq=False, repr=False)
class NetworkClassifier(LogOddsClassifier):
    """A neural network on a scaled matrix without blanks.

    Parameters
    ----------
    optimiser : {"adam", "sgd"}
    learning_rate : float
    momentum : float
        For ``"sgd"`` only.
    l2 : float
        The loss gains ``l2`` times the sum of the hidden layers' squared kernels, as in Keras.
    epochs : int
        The most passes over the loans. With 0 the network stays as it was drawn.
    batch_size : int or None
        None chooses 32, 128 or 512 by the number of loans.
    class_weight : "balanced" or None
        ``"balanced"`` weighs each default by good loans over defaults.
    validation_share : float
        The stratified share of loans held out for validation, unless ``fit`` is given some.
    monitor : {"auc", "loss"}
        The validation figure that ``patience`` and ``halve_after`` follow.
    patience : int or None
        Stop after this many epochs without a gain, and go back to the best. None runs every
        epoch and keeps the last.
    halve_after : int or None
        Halve the rate after this many epochs without a gain, down to 1e-6.
    initialiser : {"glorot", "he"}
        Both are uniform.
    random_state : int or None

    Attributes
    ----------
    architecture_ : Architecture
    weights_ : list of dict
        Each layer's arrays.
    best_epoch_ : int
        The epoch whose weights were kept.
    history_ : polars.DataFrame
        By ``epoch``: ``learning_rate``, and the ``loss``, ``accuracy`` and ``auc`` of ``train_``
        (as each batch was seen, with dropout on) and of ``validation_``.
    """

    optimiser: Literal["adam", "sgd"] = "adam"
    learning_rate: float = 1e-3
    momentum: float = 0.9
    l2: float = 0.0
    epochs: int = 50
    batch_size: int | None = None
    class_weight: Literal["balanced"] | None = None
    validation_share: float = 0.1
    monitor: Literal["auc", "loss"] = "loss"
    patience: int | None = 10
    halve_after: int | None = None
    initialiser: Initialiser = "glorot"
    random_state: int | None = 0

    def architecture(self, width: int) -> Architecture:
        """Return the network for a matrix of ``width`` columns."""
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        validation: Validation | None = None,
        fits: dict | None = None,
    ) -> Self:
        """Train the network.

        ``validation`` is ``(X, y, weights or None)``. Without it, loans are set aside with each
        of ``groups`` on one side. ``fits`` is where ``RiskPipeline`` keeps what was fitted on
        these very rows, so that a network and its hybrids train once between them.
        """
        outcome, weights = binary_outcome(self, X, y, sample_weight)
        loans = Dataset(validate_data(self, X, dtype=np.float32), outcome, weights)
        architecture, schedule = self.checked_parameters(self.n_features_in_)
        fits, key = {} if fits is None else fits, joblib.hash(clone(self))
        if key not in fits:
            random = np.random.default_rng(self.random_state)
            training, held = self._split(loans, groups, validation, random)
            fits[key] = train(architecture, schedule, training, held, random)
        self.architecture_ = architecture
        self.weights_, self.best_epoch_, self.history_ = fits[key]
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of default."""
        matrix = self._matrix(X)
        return self.architecture_.log_odds(self.weights_, matrix)

    def features(self, X: Any) -> Floats:
        """Return the output of the network's feature layer, with dropout off."""
        matrix = self._matrix(X)
        return self.architecture_.features(self.weights_, matrix)

    def as_predictor(self) -> SavedNetwork:
        """Return the fitted network as data."""
        return SavedNetwork.of(self.architecture_, self.weights_)

    def checked_parameters(self, width: int) -> tuple[Architecture, Schedule]:
        """Return what the parameters describe, or say which of them is wrong."""
        try:
            schedule = Schedule(**{name: getattr(self, name) for name in Schedule.model_fields})
            return self.architecture(width), schedule
        except ValidationError as error:
            first = error.errors()[0]
            subject = f"{first['loc'][0]} = {first['input']!r}" if first["loc"] else "these layers"
            raise InputError(
                f"{type(self).__name__} cannot use {subject}. {first['msg']}."
            ) from None

    def _matrix(self, X: Any) -> Array:
        check_is_fitted(self, "weights_")
        return validate_data(self, X, reset=False)

    def _split(
        self,
        loans: Dataset,
        groups: Any,
        validation: Validation | None,
        random: np.random.Generator,
    ) -> tuple[Dataset, Dataset | None]:
        """Return the loans to train on, and validation loans if both classes can be spared."""
        counted = np.flatnonzero(loans.row_weights)
        if validation is not None:
            X, y, weights = validation
            matrix = validate_data(self, X, reset=False, dtype=np.float32)
            outcome = (np.asarray(y) == self.classes_[1]).astype(np.int8)
            training = loans.take(counted)
            held = Dataset(matrix, outcome, weights)
        else:
            fold = holdout(
                loans.outcomes[counted],
                self.validation_share,
                groups=None if groups is None else np.asarray(groups)[counted],
                seed=int(random.integers(2**31)),
            )
            training, held = loans.take(counted[fold.train]), loans.take(counted[fold.test])
        if _has_both_classes(training) and _has_both_classes(held):
            return training, held
        return loans.take(counted), None


def _has_both_classes(loans: Dataset) -> bool:
    return len(np.unique(loans.outcomes[loans.row_weights > 0])) == 2

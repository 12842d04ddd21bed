"""The transformer under every hybrid: a network's features, for any classifier."""

from typing import Any, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from obligor.base.arrays import Floats
from obligor.base.dataset import Validation
from obligor.base.errors import InputError
from obligor.features.base import Transformer
from obligor.models.neural.classifier import NetworkClassifier
from obligor.predictors.network.trained import SavedNetwork

MAX_FEATURE_VALUES = 200_000_000


class NetworkFeatures(ClassNamePrefixFeaturesOutMixin, Transformer):
    """Train a network end to end, then give the output of its feature layer.

    Parameters
    ----------
    network : NetworkClassifier
    trained : bool
        False leaves the weights as they were drawn, which shows what the training adds.

    Attributes
    ----------
    network_ : NetworkClassifier
        The fitted network, with its own head and its ``history_``.
    """

    _supervised = True

    def __init__(self, network: NetworkClassifier, *, trained: bool = True) -> None:
        self.network = network
        self.trained = trained

    @property
    def validation_share(self) -> float:
        """The share of rows that a resampler must set aside for the network."""
        return self.network.validation_share

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        validation: Validation | None = None,
        fits: dict | None = None,
    ) -> Self:
        """Fit the network; the arguments are those of its own ``fit``."""
        loans = len(validate_data(self, X, y, dtype="numeric")[0])
        network = clone(self.network) if self.trained else clone(self.network).set_params(epochs=0)
        architecture, _ = network.checked_parameters(self.n_features_in_)
        self._n_features_out = architecture.feature_count
        if loans * self._n_features_out > MAX_FEATURE_VALUES:
            raise InputError(
                f"The network gives {self._n_features_out:,} features for each of {loans:,} "
                f"loans, and a hybrid holds at most {MAX_FEATURE_VALUES:,} values. "
                "Use fewer loans or columns."
            )
        self.network_ = network.fit(X, y, sample_weight, groups, validation, fits)
        return self

    def transform(self, X: Any) -> Floats:
        """Return each loan's features."""
        check_is_fitted(self, "network_")
        return self.network_.features(X)

    def as_predictor(self) -> SavedNetwork:
        """Return the fitted network as data."""
        return self.network_.as_predictor()

"""A decision tree that never claims certainty."""

from typing import Any, Self

from sklearn.tree import DecisionTreeClassifier

from obligor.predictors.onnx_graph import OnnxGraph

# Each leaf is shrunk as if it also held this many average loans.
PRIOR_LOANS = 2


class SmoothedTree(DecisionTreeClassifier):
    """scikit-learn's tree, whose leaves are drawn slightly towards the overall default rate.

    A leaf of thirty good loans would otherwise give a probability of exactly zero.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree, and then smooth its leaves."""
        super().fit(X, y, sample_weight, check_input)
        shares, loans = self.tree_.value, self.tree_.n_node_samples[:, None, None]
        shares[:] = (loans * shares + PRIOR_LOANS * shares[0]) / (loans + PRIOR_LOANS)
        return self

    def as_predictor(self) -> OnnxGraph:
        """Return the fitted tree as data."""
        from obligor.models.converters.onnx import as_onnx

        # skl2onnx knows only scikit-learn's own class.
        plain = DecisionTreeClassifier()
        vars(plain).update(vars(self))
        return as_onnx(plain, self.n_features_in_, classifies=True)

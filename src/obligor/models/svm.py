"""Support vector machines with calibrated probabilities."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from sklearn.isotonic import IsotonicRegression
from sklearn.svm import SVC
from sklearn.utils import Tags

from obligor.base.arrays import Array, Floats
from obligor.features.weights import balanced_weights
from obligor.models.hinge import Loss, hinge_weights
from obligor.models.margin import MarginClassifier
from obligor.predictors.margin import Kernel, Link, Margin, packed, unpacked
from obligor.stats.calibration import slope_and_intercept
from obligor.stats.odds import logit
from obligor.stats.splits import stratified_folds

KernelName = Literal["linear", "rbf", "poly", "sigmoid"]
Calibration = Literal["platt", "isotonic", "none"]
Large = Literal["approximate", "sample", "exact"]

# An approximation holds a number for each loan and landmark, so it learns from no more loans.
MAX_APPROXIMATED = 100_000


@dataclass(eq=False, repr=False)
class SupportVectorMachine(MarginClassifier):
    """A support vector machine whose margin is calibrated on inner folds.

    Parameters
    ----------
    kernel : {"linear", "rbf", "poly", "sigmoid"}
    C, gamma, degree, coef0
        As in scikit-learn's ``SVC``.
    loss : {"hinge", "squared_hinge"}
        The loss of a linear or approximated machine. An exact kernel always uses the hinge.
    balanced : bool
        Give both classes the same weight in the margin. Calibration still uses the true rate.
    calibration : {"platt", "isotonic", "none"}
        With ``none``, the margin itself serves as the log-odds.
    folds : int
        Inner folds for calibration.
    most_rows : int
        The most loans for an exact kernel, whose time grows with their square.
    large : {"approximate", "sample", "exact"}
        What a kernel does with more: Nystroem's approximation, an exact fit to a sample of
        ``most_rows``, or an exact fit to all.
    landmarks : int
        The loans from which the approximation is built.
    random_state : int

    Attributes
    ----------
    note_ : str
        Which shortcut was taken, or empty.

    Examples
    --------
    >>> X, y = np.arange(40.0)[:, None], np.arange(40) >= 20
    >>> SupportVectorMachine("rbf").fit(X, y).predict([[3], [35]])
    array([False,  True])
    """

    kernel: KernelName = "rbf"
    _: KW_ONLY
    C: PositiveFloat = 1.0
    gamma: PositiveFloat | Literal["scale", "auto"] = "scale"
    degree: PositiveInt = 3
    coef0: float = 0.0
    loss: Loss = "hinge"
    balanced: bool = False
    calibration: Calibration = "platt"
    folds: Annotated[int, Field(ge=2)] = 5
    most_rows: Annotated[int, Field(ge=2)] = 3_000
    large: Large = "approximate"
    landmarks: PositiveInt = 300
    random_state: int = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the margin and its calibration. No group is on both sides of an inner fold."""
        matrix, outcome, weights = self._training_rows(X, y, sample_weight)
        loans = int(np.count_nonzero(weights))
        is_large = self.kernel != "linear" and self.large != "exact" and loans > self.most_rows
        approximate = is_large and self.large == "approximate"
        most = loans if not is_large else MAX_APPROXIMATED if approximate else self.most_rows
        rows = self._sample(outcome, weights, most)
        if len(rows) < len(outcome):
            matrix, outcome, weights = matrix[rows], outcome[rows], weights[rows]
            groups = None if groups is None else np.asarray(groups)[rows]
        kernel = self._kernel(matrix)
        if approximate and kernel:
            self.margin_ = self._approximated(kernel, matrix, outcome, weights, groups)
        else:
            self.margin_ = self._calibrated(kernel, matrix, outcome, weights, groups)
        self.note_ = self._note(approximate, len(rows), loans)
        return self

    def _sample(self, outcome: Array, weights: Floats, most: int) -> Array:
        """Return about ``most`` of the loans that have weight, at their default rate."""
        random, share = np.random.default_rng(self.random_state), most / np.count_nonzero(weights)
        classes = (np.flatnonzero((outcome == label) & (weights > 0)) for label in (0, 1))
        kept = [random.permutation(rows)[: max(1, round(share * len(rows)))] for rows in classes]
        return np.sort(np.concatenate(kept))

    def _kernel(self, matrix: Floats) -> Kernel | None:
        if self.kernel == "linear":
            return None
        gamma = self.gamma
        if isinstance(gamma, str):
            variance = matrix.var() if gamma == "scale" else 1
            gamma = 1 / (matrix.shape[1] * (variance or 1))
        return Kernel(name=self.kernel, gamma=gamma, degree=self.degree, coef0=self.coef0)

    def _approximated(
        self, kernel: Kernel, matrix: Floats, outcome: Array, weights: Floats, groups: Any
    ) -> Margin:
        """Fit a linear machine to features whose products are nearly the kernel's values."""
        random = np.random.default_rng(self.random_state)
        centres = matrix[random.permutation(len(matrix))[: self.landmarks]]
        # A sigmoid kernel can have negative eigenvalues, whose size alone is used.
        values, vectors = np.linalg.eigh(kernel.between(centres, centres))
        useful = np.abs(values) > 1e-10 * np.abs(values).max()
        basis = vectors[:, useful] / np.sqrt(np.abs(values[useful]))
        features = kernel.between(matrix, centres) @ basis
        linear = self._calibrated(None, features, outcome, weights, groups)
        return Margin(
            weights=packed(basis @ unpacked(linear.weights)),
            intercept=linear.intercept,
            kernel=kernel,
            centres=packed(centres),
            link=linear.link,
        )

    def _calibrated(
        self, kernel: Kernel | None, matrix: Any, outcome: Array, weights: Floats, groups: Any
    ) -> Margin:
        whole = self._solve(kernel, matrix, outcome, weights)
        if self.calibration == "none":
            return whole
        margins = whole.margins(matrix)
        groups = None if groups is None else np.asarray(groups)
        for train, test in stratified_folds(
            outcome, self.folds, groups=groups, seed=self.random_state
        ):
            # With a handful of loans a fold may lack a class, and keeps the whole fit's margins.
            if len(test) and 0 < outcome[train].sum() < len(train):
                inner_weights = weights.copy()
                inner_weights[test] = 0
                inner = self._solve(kernel, matrix, outcome, inner_weights)
                margins[test] = inner.margins(matrix[test])
        fit_link = _platt if self.calibration == "platt" else _isotonic
        return whole.model_copy(update={"link": fit_link(margins, outcome, weights)})

    def _solve(self, kernel: Kernel | None, matrix: Any, outcome: Array, weights: Floats) -> Margin:
        if self.balanced:
            weights = balanced_weights(outcome, weights)
        if kernel is None:
            found = hinge_weights(matrix, outcome, self.C * weights, self.loss)
            return Margin(weights=packed(found[:-1]), intercept=found[-1])
        # libsvm uses its shared random state only for probabilities, which are not asked of it.
        shape = kernel.model_dump(exclude={"name"})
        exact = SVC(kernel=kernel.name, C=self.C, random_state=0, **shape)
        counted = weights > 0
        exact.fit(matrix[counted], outcome[counted], sample_weight=weights[counted])
        return Margin(
            weights=packed(exact.dual_coef_[0]),
            intercept=exact.intercept_[0],
            kernel=kernel,
            centres=packed(exact.support_vectors_),
        )

    def _note(self, approximate: bool, used: int, loans: int) -> str:
        shortcuts = []
        if approximate:
            landmarks = min(self.landmarks, used)
            shortcuts.append(f"a kernel approximation (Nystroem, {landmarks:,} landmarks)")
        if used < loans:
            shortcuts.append(f"a sample of {used:,} loans")
        reason = f"as there were more than {self.most_rows:,} loans"
        return f"used {' and '.join(shortcuts)}, {reason}" if shortcuts else ""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.kernel == "linear"
        return tags


def _platt(margins: Floats, outcome: Array, weights: Floats) -> Link:
    """Fit Platt's (1999) line, whose softened targets keep it finite when classes separate."""
    good, bad = np.bincount(outcome)
    targets = np.where(outcome, (bad + 1) / (bad + 2), 1 / (good + 2))
    # A soft target is a default and a good loan that share the weight.
    shared = np.r_[weights * targets, weights * (1 - targets)]
    labels = np.repeat([1, 0], len(margins))
    slope, intercept = slope_and_intercept(labels, np.tile(margins, 2), shared)
    if slope <= 0:
        # The folds found nothing in the margin. Give the base rate, without reversing the order.
        slope = 1e-6 / (margins.std() or 1)
        intercept = float(logit(np.average(targets, weights=weights)))
    return Link(intercept=intercept, slope=slope)


def _isotonic(margins: Floats, outcome: Array, weights: Floats) -> Link:
    least = 1 / (len(outcome) + 2)
    steps = IsotonicRegression(y_min=least, y_max=1 - least).fit(margins, outcome, weights)
    return Link(
        name="isotonic",
        knots=steps.X_thresholds_.tolist(),
        probabilities=steps.y_thresholds_.tolist(),
    )

"""A fitted linear or kernel model as plain data. Nothing here needs scikit-learn."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from obligor.base.arrays import Array, Floats
from obligor.base.record import Blob, Record
from obligor.stats.odds import logit

# Loans are scored in parts, so that their kernel values never number more than this.
_MAX_CELLS = 4_000_000
_DOUBLES = "<f8"


def packed(values: Array) -> bytes:
    """Return an array as a margin holds it."""
    return np.asarray(values, _DOUBLES).tobytes()


def unpacked(content: bytes) -> Floats:
    """Return the numbers that were packed, in one row."""
    return np.frombuffer(content, _DOUBLES)


class Kernel(Record):
    """A similarity between loans, with scikit-learn's names and formulas."""

    name: Literal["rbf", "poly", "sigmoid"]
    gamma: float
    degree: int = 3
    coef0: float = 0.0

    def between(self, matrix: Floats, centres: Floats) -> Floats:
        """Return the similarity of each row of ``matrix`` to each of the ``centres``."""
        products = matrix @ centres.T
        if self.name == "rbf":
            distances = (matrix**2).sum(axis=1)[:, None] - 2 * products + (centres**2).sum(axis=1)
            return np.exp(-self.gamma * np.maximum(distances, 0))
        inner = self.gamma * products + self.coef0
        return np.tanh(inner) if self.name == "sigmoid" else inner**self.degree


class Link(Record):
    """From a margin to log-odds.

    ``intercept + slope * margin`` is the log-odds under ``logit`` and a normal deviate under
    ``probit``. Under ``isotonic`` the probability joins the points (knot, probability).
    """

    name: Literal["logit", "probit", "isotonic"] = "logit"
    intercept: float = 0.0
    slope: float = 1.0
    knots: tuple[float, ...] = ()
    probabilities: tuple[float, ...] = ()

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        needs_knots = self.name == "isotonic"
        if len(self.knots) != len(self.probabilities) or needs_knots != bool(self.knots):
            raise ValueError("a link's probabilities do not match its knots")
        return self

    def log_odds(self, margins: Floats) -> Floats:
        if self.name == "isotonic":
            return logit(np.interp(margins, self.knots, self.probabilities))
        line = self.intercept + self.slope * margins
        if self.name == "logit":
            return line
        from scipy.special import log_ndtr

        return log_ndtr(line) - log_ndtr(-line)


class Margin(Record):
    """A weighted sum of a matrix's columns, or of its kernel values to some training loans."""

    kind: Literal["margin"] = "margin"
    weights: Blob
    intercept: float
    kernel: Kernel | None = None
    centres: Blob | None = None
    link: Link = Link()

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if (self.kernel is None) != (self.centres is None):
            raise ValueError("a margin needs both a kernel and its centres, or neither")
        if not len(unpacked(self.weights)) or len(self.centres or b"") % len(self.weights):
            raise ValueError("a margin's weights do not match its centres")
        return self

    @property
    def width(self) -> int:
        """The number of columns that it takes."""
        count = len(unpacked(self.weights))
        return count if self.centres is None else len(unpacked(self.centres)) // count

    @property
    def holds_rows(self) -> bool:
        """Whether prepared rows of the tape are part of it."""
        return self.centres is not None

    def margins(self, matrix: Any) -> Floats:
        """Return each loan's margin, which rises with risk."""
        weights = unpacked(self.weights)
        if self.kernel is None or self.centres is None:
            return matrix @ weights + self.intercept
        centres = unpacked(self.centres).reshape(len(weights), -1)
        parts = np.array_split(matrix, 1 + len(matrix) * len(weights) // _MAX_CELLS)
        sums = [self.kernel.between(part, centres) @ weights for part in parts]
        return np.concatenate(sums) + self.intercept

    def log_odds(self, matrix: Any) -> Floats:
        """Return each loan's log-odds of default."""
        return self.link.log_odds(self.margins(matrix))

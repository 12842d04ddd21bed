"""Spline and indicator bases: the shapes that one feature's term is a weighted sum of."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.base.dataset import Dataset
from obligor.features.values import Lookup
from obligor.models.additive.fitting.encoding import Feature, ordinary
from obligor.predictors.log_odds_sum import Term

Family = Literal["trend", "bend", "rise", "level", "flag"]

# The share of loans in each tail beyond which a line is usually held flat.
CLIP = 0.01

# An unclipped line runs this many training ranges past each end.
_EXTRAPOLATION = 1_000
# Each further bend is expected to be smaller, by this power of its number.
_BEND_DECAY = 2
# Knots are placed from at most about this many loans.
_LOANS_FOR_KNOTS = 20_000


@dataclass(frozen=True)
class Basis:
    """A term as a weighted sum of fixed shapes.

    ``heights`` has a row for each coefficient. Its columns are the knots, the feature's special
    codes, and the blank. ``families`` says what kind of shape each row is.
    """

    feature: Feature
    knots: Floats
    heights: Floats
    families: tuple[Family, ...]

    @property
    def lower_bounds(self) -> list[float]:
        """A monotone feature's shapes already run its way, so none may have a negative weight."""
        return [0 if self.feature.sign and kind != "flag" else -np.inf for kind in self.families]

    def design(self, values: Floats) -> Array:
        """Return each shape's height at each value, in single precision."""
        place = np.interp(values, self.knots, np.arange(len(self.knots)))
        for number, code in enumerate(self.feature.special_codes):
            place[values == code] = len(self.knots) + number
        place[np.isnan(values)] = self.heights.shape[1] - 1
        below = place.astype(np.intp)
        heights = self.heights.astype(np.float32)
        rises = np.diff(heights, append=np.float32(0))
        beyond = (place - below).astype(np.float32)
        design = rises.take(below, axis=1, mode="clip")
        design *= beyond
        design += heights.take(below, axis=1, mode="clip")
        return design

    def term(self, coefficients: Floats, mean: float) -> Term:
        """Return the term with these weights on the shapes."""
        *heights, blank = (coefficients @ self.heights).tolist()
        stepped = "level" in self.families
        return Term(
            value=self.feature.value,
            shape="steps" if stepped else "lines",
            knots=tuple((self.knots[1:] - 0.5 if stepped else self.knots).tolist()),
            heights=tuple(heights[: len(self.knots)]),
            blank=blank,
            special_codes=self.feature.special_codes,
            special_heights=tuple(heights[len(self.knots) :]),
            mean=mean,
        )


def level_basis(levels: Lookup, loans: Dataset) -> Basis:
    """Give each level that has loans a height of its own. Any other level has the average."""
    numbers = np.arange(levels.unseen + 1)
    seen = np.isin(numbers, levels.values(loans.inputs))
    heights = np.eye(len(numbers), len(numbers) + 1)[seen]
    return Basis(Feature(levels), numbers, heights, _repeated("level", len(heights)))


def line_basis(feature: Feature, values: Floats, clip: float, standardise: bool) -> Basis:
    """Return one straight line, flat beyond the quantiles ``clip`` and ``1 - clip``."""
    amounts = values[ordinary(values, feature.special_codes)]
    knots = np.unique(_clip_bounds(amounts, clip)) if len(amounts) else np.zeros(1)
    if len(knots) == 1:
        return _with_flags(feature, values, knots, np.zeros((0, 1)), ())
    scale = np.clip(amounts, *knots).std() if standardise else 1.0
    line = _with_flags(feature, values, knots, knots[None] / scale, ("trend",))
    return line if clip else _extended(line)


def curve_basis(feature: Feature, values: Floats, pieces: int) -> Basis:
    """Return a curve of straight ``pieces``: a trend in rank, and ever finer bends around it.

    A monotone curve has, in place of bends, a rise over each piece, all of one sign.
    """
    knots = _knots(values[ordinary(values, feature.special_codes)], pieces)
    count = len(knots) - 1
    along, waves = np.linspace(0, 1, count + 1), np.arange(1, count)[:, None]
    if not count:
        return _with_flags(feature, values, knots, np.zeros((0, 1)), ())
    if feature.sign:
        shapes = np.vstack([along, np.triu(np.ones((count, count + 1)), 1) / np.sqrt(count)])
        return _with_flags(feature, values, knots, shapes, ("trend", *_repeated("rise", count)))
    shapes = np.vstack([along, np.sin(np.pi * waves * along) / waves**_BEND_DECAY])
    return _with_flags(feature, values, knots, shapes, ("trend", *_repeated("bend", count - 1)))


def _repeated(family: Family, count: int) -> tuple[Family, ...]:
    return (family,) * count


def _clip_bounds(amounts: Floats, clip: float) -> Floats:
    """Return the quantiles to clip at, unless they would flatten a column that is rarely set."""
    ends = np.quantile(amounts, [clip, 1 - clip], method="nearest")
    return ends if ends[0] < ends[1] else np.array([amounts.min(), amounts.max()])


def _knots(amounts: Floats, pieces: int) -> Floats:
    """Place knots at quantiles, closer in the tails. A very common value does not take them all."""
    if not len(amounts):
        return np.zeros(1)
    distinct, counts = np.unique_counts(amounts[:: 1 + len(amounts) // _LOANS_FOR_KNOTS])
    order = np.argsort(distinct)
    reached = np.cumsum(np.sqrt(counts[order]))
    shares = 0.5 - 0.495 * np.cos(np.linspace(0, np.pi, pieces + 1))
    knots = distinct[order][np.searchsorted(reached, shares * reached[-1])]
    return np.union1d(knots, [amounts.min(), amounts.max()] if len(distinct) <= 2 else [])


def _with_flags(
    feature: Feature, values: Floats, knots: Floats, shapes: Floats, families: tuple[Family, ...]
) -> Basis:
    """Add a shape for each special code and for the blank, where training has them.

    Every other shape is zero there and at the median, so each departs from the median loan.
    """
    amounts = values[ordinary(values, feature.special_codes)]
    median = np.median(amounts) if len(amounts) else 0.0
    at_median = np.array([np.interp(median, knots, shape) for shape in shapes])
    seen = [*(np.any(values == code) for code in feature.special_codes), np.isnan(values).any()]
    flags = np.eye(len(seen), len(knots) + len(seen), len(knots))[seen]
    curves = np.pad((feature.sign or 1) * (shapes - at_median[:, None]), ((0, 0), (0, len(seen))))
    return Basis(
        feature, knots, np.vstack([curves, flags]), families + _repeated("flag", len(flags))
    )


def _extended(line: Basis) -> Basis:
    """Carry a line on, far past its two knots."""

    def stretched(ends: Floats) -> Floats:
        low, high = ends[..., :1], ends[..., 1:2]
        reach = _EXTRAPOLATION * (high - low)
        return np.concatenate([low - reach, low, high, high + reach, ends[..., 2:]], axis=-1)

    return Basis(line.feature, stretched(line.knots), stretched(line.heights), line.families)

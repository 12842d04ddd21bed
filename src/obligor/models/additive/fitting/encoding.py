"""Encoding each column as one numeric feature, learnt from the training loans."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.dataset import Dataset
from obligor.base.errors import InputError
from obligor.features.directions import Direction, Monotone, direction_of
from obligor.features.values import Lookup, Number, Value, Words
from obligor.models.additive.fitting.sampling import (
    inner_folds,
    minority_count,
)
from obligor.stats.odds import logit

# A level has a number of its own if it is among the commonest and has this many loans.
MAX_LEVELS = 2_000
MIN_LEVEL_LOANS = 5

# So few levels can be put in order of risk on the very loans that then train the model.
_FEW_LEVELS = 8
_CROSS_FITTING_FOLDS = 5
_TEXT_FOLDS = 3
_PRIOR_LOANS = (10.0, 1_000.0)


@dataclass(frozen=True)
class Feature:
    """A value, and how a model may use it.

    Attributes
    ----------
    sign : int
        1 if risk may only rise with the value, -1 if it may only fall, otherwise 0.
    special_codes : tuple of float
        Values that stand for something other than an amount.
    blank : str
        What a blank number means, as in ``Direction``.
    levels : Lookup or None
        For a nominal column, its levels numbered from 0, then the blank, then all others.
    fit_on : array or None
        What to train on in the value's place. For a value learnt from outcomes, that is each
        loan's value as learnt without that loan.
    """

    value: Value
    sign: int = 0
    special_codes: tuple[float, ...] = ()
    blank: str = "own"
    levels: Lookup | None = None
    fit_on: Floats | None = None

    def training_values(self, loans: Dataset) -> Floats:
        """Return the numbers to fit on, for the loans that the value was learnt from."""
        return self.value.values(loans.inputs) if self.fit_on is None else self.fit_on


@dataclass(frozen=True)
class Encoding:
    """What a classifier was told of the columns. Names that the table lacks are ignored."""

    special_codes: Mapping[str, Sequence[float]] | None = None
    monotone: Monotone | None = None
    text: Sequence[str] = ()
    seed: int = 0

    def features(self, loans: Dataset) -> list[Feature]:
        """Learn a feature from each column that varies."""
        found = (self._feature(loans, *column) for column in loans.inputs.schema.items())
        return [feature for feature in found if feature is not None]

    def _feature(self, loans: Dataset, name: str, dtype: pl.DataType) -> Feature | None:
        direction = direction_of(name, self.monotone)
        if name not in self.text and dtype.is_numeric():
            return _number(loans, name, direction, (self.special_codes or {}).get(name, ()))
        if name not in self.text and isinstance(dtype, pl.Enum):
            return _rank(loans, name, direction, dtype.categories.to_list())
        if direction.levels:
            return _rank(loans, name, direction, direction.levels)
        if direction.sign:
            raise InputError(
                f"Risk cannot be monotone in {name!r}, whose values have no order. "
                "Name only numbers and ordered grades in --monotone."
            )
        if name in self.text:
            return _words(loans, name, self.seed)
        return _category(loans, name, direction, self.seed)


def ordinary(values: Floats, special_codes: Sequence[float] = ()) -> Array:
    """Mark the values that are amounts: finite, and not special codes."""
    finite = np.isfinite(values)
    return finite & ~np.isin(values, special_codes) if special_codes else finite


def fill_for(values: Floats, special_codes: Sequence[float] = ()) -> float | None:
    """Return the median if training shows no blank to learn from, and otherwise None."""
    amounts = values[ordinary(values, special_codes)]
    return None if np.isnan(values).any() or not len(amounts) else float(np.median(amounts))


def _number(
    loans: Dataset, name: str, direction: Direction, codes: Sequence[float]
) -> Feature | None:
    values = Number(column=name).values(loans.inputs)
    if np.all(values == values[0]) or np.isnan(values).all():
        return None
    amounts = values[ordinary(values, codes)]
    own_codes = tuple(sorted(set(map(float, codes)) - set(direction.never_codes)))
    if direction.blank == "never":
        # Far past every recorded value, so that the trend makes it the safest.
        never = 2 * float(amounts.max(initial=0)) + 1
        number = Number(column=name, blank_codes=direction.never_codes, fill=never)
    else:
        fill = fill_for(amounts if direction.blank == "neutral" else values, codes)
        number = Number(column=name, fill=fill)
    # A neutral blank stays blank in fitting, or old vintages' risk would pass to the median.
    unfilled = values if direction.blank == "neutral" else None
    return Feature(number, direction.sign, own_codes, direction.blank, fit_on=unfilled)


def _rank(loans: Dataset, name: str, direction: Direction, levels: Sequence[str]) -> Feature | None:
    """Number ordered levels by rank. A blank is -1, and a level never seen is the median."""
    ranks = {level: float(rank) for rank, level in enumerate(levels)}
    lookup = Lookup(column=name, levels=ranks, blank=-1, unseen=-1)
    values = lookup.values(loans.inputs)
    if np.all(values == values[0]):
        return None
    median = float(np.median(values[values >= 0]))
    filled = lookup.model_copy(update={"unseen": median, "blank": median})
    if values.min() >= 0:
        return Feature(filled, direction.sign)
    if direction.blank == "neutral":
        return Feature(filled, direction.sign, (-1.0,), fit_on=values)
    return Feature(lookup.model_copy(update={"unseen": median}), direction.sign, (-1.0,))


def _category(loans: Dataset, name: str, direction: Direction, seed: int) -> Feature | None:
    """Give each nominal level its shrunken log-odds against the overall rate."""
    levels = _numbered_levels(loans.inputs.get_column(name))
    if direction.blank == "neutral":  # as the commonest level
        levels = levels.model_copy(update={"blank": 0.0})
    codes = levels.values(loans.inputs).astype(np.intp)
    if np.all(codes == codes[0]):
        return None
    count = len(levels.levels) + 2
    coded = replace(loans, inputs=codes)
    effects = _level_effects(coded, count).tolist()
    known = dict(zip(levels.levels, effects, strict=False))
    value = Lookup(column=name, levels=known, blank=effects[int(levels.blank)], unseen=effects[-1])
    if len(levels.levels) <= _FEW_LEVELS:
        return Feature(value, levels=levels)
    cross_fitted = np.zeros(len(loans))
    for train, test in inner_folds(loans, _CROSS_FITTING_FOLDS, seed):
        cross_fitted[test] = _level_effects(coded.take(train), count)[codes[test]]
    return Feature(value, levels=levels, fit_on=cross_fitted)


def _numbered_levels(column: pl.Series) -> Lookup:
    counts = column.alias("level").drop_nulls().value_counts().cast({"level": pl.String})
    common = counts.filter(pl.col("count") >= MIN_LEVEL_LOANS)
    kept = common.sort("count", "level", descending=[True, False])["level"].head(MAX_LEVELS)
    numbers = {level: float(number) for number, level in enumerate(kept)}
    return Lookup(column=column.name, levels=numbers, blank=len(kept), unseen=len(kept) + 1)


def _level_effects(coded: Dataset, count: int) -> Floats:
    """Shrink each level's default rate towards the overall rate.

    The prior's strength is the moment estimate of a beta-binomial model (Kleinman 1973).
    """
    rate = coded.rate
    loans = np.bincount(coded.inputs, coded.row_weights, count)
    defaults = np.bincount(coded.inputs, coded.row_weights * coded.outcomes, count)
    seen = loans > 0
    spread = np.sum((defaults[seen] - rate * loans[seen]) ** 2 / loans[seen])
    excess = spread - rate * (1 - rate) * (seen.sum() - 1)
    prior = np.clip(rate * (1 - rate) * loans.sum() / max(excess, 1e-9), *_PRIOR_LOANS)
    effects = logit((defaults + prior * rate) / (loans + prior)) - logit(rate)
    # Rounding keeps lookups short, and ties the levels that differ by arithmetic alone.
    return effects.round(4)


def _words(loans: Dataset, name: str, seed: int) -> Feature | None:
    from obligor.features.text import fit_words

    def learn(part: Dataset) -> Words | None:
        return fit_words(part.inputs, part.outcomes, part.weights) if minority_count(part) else None

    texts = replace(loans, inputs=loans.inputs.get_column(name))
    if (value := learn(texts)) is None:
        return None
    cross_fitted = np.zeros(len(loans))
    for train, test in inner_folds(loans, _TEXT_FOLDS, seed):
        if words := learn(texts.take(train)):
            cross_fitted[test] = words.values(loans.inputs[[name]][test])
    return Feature(value, fit_on=cross_fitted)

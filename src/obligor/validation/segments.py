"""Readable rules that divide a book into segments of unlike risk."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import cells_of, commonest
from obligor.features.values import clean_text
from obligor.features.weights import as_loan_counts
from obligor.stats.bands import cut_points
from obligor.stats.rates import rates_by, weights_or_ones
from obligor.stats.samples import fixed_sample
from obligor.stats.splits import holdout

_MAX_CONDITIONS = 4
_MIN_SHARE, _MIN_LOANS = 0.02, 25
# About p = 0.0005 for one split, since many are tried.
_MIN_CHI_SQUARE = 12.0

_MAX_ROWS, _MAX_LEVELS, _MAX_WORDS, _BANDS = 200_000, 30, 100, 16


@dataclass(frozen=True, eq=False)
class _Feature:
    """A column as small codes, the sets of codes to split on, and how to word a set."""

    codes: Array
    splits: Array
    describe: Callable[[Array], str]


# For each feature that a rule mentions, which of its codes it lets through.
_Rule = dict[_Feature, Array]


def segment_rules(
    inputs: pl.DataFrame, defaulted: Array, weights: Array | None = None, text: Sequence[str] = ()
) -> pl.DataFrame:
    """Divide loans into segments that a person can read, safest first.

    A shallow tree is grown on a random half of the loans, and its leaves are measured on the other
    half, so that a rule's rate owes nothing to the search that found it. Every loan meets exactly
    one rule. Of a book of over 200,000 loans, that many are used.

    Parameters
    ----------
    inputs : polars.DataFrame
        Model inputs.
    text : sequence of str
        The free-text columns among them, whose rules ask for a word.

    Returns
    -------
    polars.DataFrame
        ``rule``, and among the held-out loans ``loans``, ``defaults``, ``share`` and
        ``default_rate`` with its 95% interval, ``low`` to ``high``.

    Examples
    --------
    >>> late = np.arange(400) % 2 * 30
    >>> segment_rules(pl.DataFrame({"days_late": late}), late > 0)["rule"].to_list()
    ['days_late <= 0', 'days_late > 0']
    """
    used = fixed_sample(len(defaulted), _MAX_ROWS)
    outcome = np.asarray(defaulted, np.int8)[used]
    weight = weights_or_ones(weights, len(defaulted))[used]
    training, held_out = holdout(outcome, 0.5)
    features = [
        feature
        for name in inputs.columns
        for feature in _features(name, cells_of(inputs, name)[used], training, is_text=name in text)
    ]
    min_loans = max(_MIN_LOANS, _MIN_SHARE * len(training))
    search = partial(_best_split, features, outcome, as_loan_counts(outcome, weight), min_loans)
    rules = list(_grow({}, training, search, _MAX_CONDITIONS))
    met = np.array([_meets(rule, held_out) for rule in rules]).argmax(axis=0)
    wordings = pl.Series("rule", [_wording(rule) for rule in rules])
    rates = rates_by(wordings[met], outcome[held_out], weights=weight[held_out])
    return rates.rename({"observed": "default_rate"}).sort("default_rate", "rule")


def _grow(
    rule: _Rule, rows: Array, search: Callable[[Array], tuple[_Feature, Array] | None], depth: int
) -> Iterator[_Rule]:
    found = search(rows) if depth else None
    if found is None:
        yield rule
        return
    feature, split = found
    for side in (split, ~split):
        narrower = rule | {feature: rule.get(feature, True) & side}
        yield from _grow(narrower, rows[side[feature.codes[rows]]], search, depth - 1)


def _best_split(
    features: list[_Feature], outcome: Array, weight: Floats, min_loans: float, rows: Array
) -> tuple[_Feature, Array] | None:
    """Find the split whose sides differ most in default rate, by chi-square."""
    mass, bad = weight[rows], outcome[rows]
    total = mass.sum()
    rate = mass @ bad / total if total else 0.0
    if not 0 < rate < 1:
        return None
    best, found = _MIN_CHI_SQUARE, None
    for feature in features:
        codes, width = feature.codes[rows], feature.splits.shape[1]
        loans, inside, excess = (
            feature.splits @ np.bincount(codes, values, minlength=width)
            for values in (None, mass, mass * (bad - rate))
        )
        variance = rate * (1 - rate) * inside * (1 - inside / total)
        allowed = (np.minimum(loans, len(rows) - loans) >= min_loans) & (variance > 1e-9)
        chi_square = np.divide(excess**2, variance, out=np.zeros(len(variance)), where=allowed)
        if chi_square.max() > best:
            best, found = chi_square.max(), (feature, feature.splits[chi_square.argmax()])
    return found


def _meets(rule: _Rule, rows: Array) -> Array:
    conditions = [allowed[feature.codes[rows]] for feature, allowed in rule.items()]
    return np.all([np.ones(len(rows), bool), *conditions], axis=0)


def _wording(rule: _Rule) -> str:
    return "; ".join(feature.describe(allowed) for feature, allowed in rule.items()) or "all loans"


def _features(name: str, column: pl.Series, training: Array, *, is_text: bool) -> list[_Feature]:
    if is_text:
        return _word_features(name, column, training)
    if isinstance(column.dtype, pl.Enum):
        labels = column.dtype.categories.to_list()
        return [_ordered_feature(name, column.to_physical().to_numpy(), training, labels)]
    if column.dtype.is_numeric():
        return [_ordered_feature(name, column.to_numpy(), training, None)]
    return [_level_feature(name, column.cast(pl.String), training)]


def _ordered_feature(name: str, raw: Array, training: Array, labels: list[str] | None) -> _Feature:
    """Code a number by band, with blanks last. A split cuts the bands, and places blanks."""
    values = np.asarray(raw, float)
    seen = np.unique(values[training][~np.isnan(values[training])])
    last_in_band = seen[np.searchsorted(seen, cut_points(values[training], _BANDS)) - 1]
    # The printed cut is the cut used.
    cuts = np.unique([float(f"{cut:.4g}") for cut in last_in_band])
    cuts = cuts[cuts < seen.max(initial=-np.inf)]
    shown = [labels[int(cut)] if labels else f"{cut:,.10g}" for cut in cuts]
    blank = len(cuts) + 1
    codes = np.where(np.isnan(values), blank, np.searchsorted(cuts, values)).astype(np.uint8)
    below = np.tri(blank, blank + 1, dtype=bool)
    splits = np.vstack([below, below | (np.arange(blank + 1) == blank)])
    return _Feature(
        codes, splits, partial(_describe_range, name, shown, bool((codes == blank).any()))
    )


def _describe_range(name: str, cuts: list[str], has_blanks: bool, allowed: Array) -> str:
    bands = np.flatnonzero(allowed[:-1])
    if not len(bands):
        return f"{name} is blank"
    above = [f"> {cuts[bands[0] - 1]}"] if bands[0] else []
    below = [f"<= {cuts[bands[-1]]}"] if bands[-1] < len(cuts) else []
    blanks = " or blank" if allowed[-1] and has_blanks else ""
    return f"{name} {' and '.join(above + below) or 'is given'}{blanks}"


def _level_feature(name: str, column: pl.Series, training: Array) -> _Feature:
    """Code the common levels, then blanks, then all others. A split takes one of them."""
    levels = commonest(column[training])["level"].head(_MAX_LEVELS).to_list()
    known = column.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.UInt8)
    codes = np.where(column.is_null(), len(levels), known.fill_null(len(levels) + 1))
    splits = np.eye(len(levels) + 1, len(levels) + 2, dtype=bool)
    return _Feature(codes, splits, partial(_describe_levels, name, [*levels, "blank"]))


def _describe_levels(name: str, levels: list[str], allowed: Array) -> str:
    excludes = allowed[-1]
    named = [level for level, kept in zip(levels, allowed, strict=False) if kept != excludes]
    return f"{name} is {'not ' if excludes else ''}{' or '.join(named)}"


def _word_features(name: str, column: pl.Series, training: Array) -> list[_Feature]:
    words = clean_text(column).str.split(" ").list.unique()
    used = words[training].explode()
    return [
        _Feature(
            words.list.contains(word).to_numpy().astype(np.uint8),
            np.array([[False, True]]),
            partial(_describe_word, name, word),
        )
        for word in commonest(used.filter(used != ""))["level"].head(_MAX_WORDS)
    ]


def _describe_word(name: str, word: str, allowed: Array) -> str:
    return f'{name} {"has" if allowed[1] else "lacks"} "{word}"'

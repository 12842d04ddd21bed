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
from obligor.stats.rates import rates_by, weights_or_ones
from obligor.stats.samples import fixed_sample
from obligor.stats.splits import holdout

MOST_CONDITIONS = 4
LEAST_SHARE, LEAST_LOANS = 0.02, 25
# About p = 0.0005 for one question, since many are tried.
LEAST_CHI_SQUARE = 12.0

_MOST_ROWS, _MOST_LEVELS, _MOST_WORDS, _BANDS = 200_000, 30, 100, 16


@dataclass(frozen=True, eq=False)
class _Trait:
    """A column as small codes, the sets of codes worth asking about, and how to word a set."""

    codes: Array
    questions: Array
    word: Callable[[Array], str]


# For each trait that a rule mentions, which of its codes it lets through.
_Rule = dict[_Trait, Array]


def segment_rules(
    inputs: pl.DataFrame, defaulted: Array, weights: Array | None = None, text: Sequence[str] = ()
) -> pl.DataFrame:
    """Divide loans into segments that a person can read, safest first.

    A shallow tree is grown on a random half of the loans, and its leaves are judged on the other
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
        ``rule``, and among the judging loans ``loans``, ``defaults``, ``share`` and
        ``default_rate`` with its 95% interval, ``low`` to ``high``.

    Examples
    --------
    >>> late = np.arange(400) % 2 * 30
    >>> segment_rules(pl.DataFrame({"days_late": late}), late > 0)["rule"].to_list()
    ['days_late <= 0', 'days_late > 0']
    """
    used = fixed_sample(len(defaulted), _MOST_ROWS)
    outcome = np.asarray(defaulted, np.int8)[used]
    weight = weights_or_ones(weights, len(defaulted))[used]
    choosing, judging = holdout(outcome, 0.5)
    traits = [
        trait
        for name in inputs.columns
        for trait in _traits(name, cells_of(inputs, name)[used], choosing, is_text=name in text)
    ]
    least = max(LEAST_LOANS, LEAST_SHARE * len(choosing))
    search = partial(_best_question, traits, outcome, as_loan_counts(outcome, weight), least)
    rules = list(_grow({}, choosing, search, MOST_CONDITIONS))
    met = np.array([_meets(rule, judging) for rule in rules]).argmax(axis=0)
    wordings = pl.Series("rule", [_wording(rule) for rule in rules])
    rates = rates_by(wordings[met], outcome[judging], weights=weight[judging])
    return rates.rename({"observed": "default_rate"}).sort("default_rate", "rule")


def _grow(
    rule: _Rule, rows: Array, search: Callable[[Array], tuple[_Trait, Array] | None], depth: int
) -> Iterator[_Rule]:
    found = search(rows) if depth else None
    if found is None:
        yield rule
        return
    trait, question = found
    for answer in (question, ~question):
        narrower = rule | {trait: rule.get(trait, True) & answer}
        yield from _grow(narrower, rows[answer[trait.codes[rows]]], search, depth - 1)


def _best_question(
    traits: list[_Trait], outcome: Array, weight: Floats, least: float, rows: Array
) -> tuple[_Trait, Array] | None:
    """Find the question whose answers differ most in default rate, by chi-square."""
    mass, bad = weight[rows], outcome[rows]
    total = mass.sum()
    rate = mass @ bad / total if total else 0.0
    if not 0 < rate < 1:
        return None
    best, found = LEAST_CHI_SQUARE, None
    for trait in traits:
        codes, width = trait.codes[rows], trait.questions.shape[1]
        loans, inside, excess = (
            trait.questions @ np.bincount(codes, values, minlength=width)
            for values in (None, mass, mass * (bad - rate))
        )
        spread = rate * (1 - rate) * inside * (1 - inside / total)
        allowed = (np.minimum(loans, len(rows) - loans) >= least) & (spread > 1e-9)
        chi_square = np.divide(excess**2, spread, out=np.zeros(len(spread)), where=allowed)
        if chi_square.max() > best:
            best, found = chi_square.max(), (trait, trait.questions[chi_square.argmax()])
    return found


def _meets(rule: _Rule, rows: Array) -> Array:
    conditions = [allowed[trait.codes[rows]] for trait, allowed in rule.items()]
    return np.all([np.ones(len(rows), bool), *conditions], axis=0)


def _wording(rule: _Rule) -> str:
    return "; ".join(trait.word(allowed) for trait, allowed in rule.items()) or "all loans"


def _traits(name: str, column: pl.Series, choosing: Array, *, is_text: bool) -> list[_Trait]:
    if is_text:
        return _word_traits(name, column, choosing)
    if isinstance(column.dtype, pl.Enum):
        labels = column.dtype.categories.to_list()
        return [_ordered_trait(name, column.to_physical().to_numpy(), choosing, labels)]
    if column.dtype.is_numeric():
        return [_ordered_trait(name, column.to_numpy(), choosing, None)]
    return [_level_trait(name, column.cast(pl.String), choosing)]


def _ordered_trait(name: str, raw: Array, choosing: Array, labels: list[str] | None) -> _Trait:
    """Code a number by band, with blanks last. A question cuts the bands, and places blanks."""
    values = np.asarray(raw, float)
    seen = values[choosing][~np.isnan(values[choosing])]
    shares = np.arange(1, _BANDS) / _BANDS
    found = np.quantile(seen, shares, method="inverted_cdf") if len(seen) else []
    # The printed cut is the cut used.
    cuts = np.unique([float(f"{cut:.4g}") for cut in found])
    cuts = cuts[cuts < seen.max(initial=-np.inf)]
    shown = [labels[int(cut)] if labels else f"{cut:,.10g}" for cut in cuts]
    blank = len(cuts) + 1
    codes = np.where(np.isnan(values), blank, np.searchsorted(cuts, values)).astype(np.uint8)
    below = np.tri(blank, blank + 1, dtype=bool)
    questions = np.vstack([below, below | (np.arange(blank + 1) == blank)])
    return _Trait(codes, questions, partial(_word_range, name, shown, bool((codes == blank).any())))


def _word_range(name: str, cuts: list[str], has_blanks: bool, allowed: Array) -> str:
    bands = np.flatnonzero(allowed[:-1])
    if not len(bands):
        return f"{name} is blank"
    above = [f"> {cuts[bands[0] - 1]}"] if bands[0] else []
    below = [f"<= {cuts[bands[-1]]}"] if bands[-1] < len(cuts) else []
    blanks = " or blank" if allowed[-1] and has_blanks else ""
    return f"{name} {' and '.join(above + below) or 'is given'}{blanks}"


def _level_trait(name: str, column: pl.Series, choosing: Array) -> _Trait:
    """Code the common levels, then blanks, then all others. A question asks for one of them."""
    levels = commonest(column[choosing])["level"].head(_MOST_LEVELS).to_list()
    known = column.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.UInt8)
    codes = np.where(column.is_null(), len(levels), known.fill_null(len(levels) + 1))
    questions = np.eye(len(levels) + 1, len(levels) + 2, dtype=bool)
    return _Trait(codes, questions, partial(_word_levels, name, [*levels, "blank"]))


def _word_levels(name: str, levels: list[str], allowed: Array) -> str:
    excludes = allowed[-1]
    named = [level for level, kept in zip(levels, allowed, strict=False) if kept != excludes]
    return f"{name} is {'not ' if excludes else ''}{' or '.join(named)}"


def _word_traits(name: str, column: pl.Series, choosing: Array) -> list[_Trait]:
    words = clean_text(column).str.split(" ").list.unique()
    used = words[choosing].explode()
    return [
        _Trait(
            words.list.contains(word).to_numpy().astype(np.uint8),
            np.array([[False, True]]),
            partial(_word_term, name, word),
        )
        for word in commonest(used.filter(used != ""))["level"].head(_MOST_WORDS)
    ]


def _word_term(name: str, word: str, allowed: Array) -> str:
    return f'{name} {"has" if allowed[1] else "lacks"} "{word}"'

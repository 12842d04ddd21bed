"""The principal reasons for each loan's risk, in words for a letter.

Factors are ranked by how far they raise the loan's log-odds above the average training loan's,
one of the methods in the official comments to Regulation B, 12 CFR 1002.9(b)(2).
"""

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import cells_of
from obligor.lending.policy import Policy
from obligor.lending.what_if import log_odds_with
from obligor.lending.wording import Key, Phrase, Wording
from obligor.predictors.protocol import Predictor

REASON_COLUMNS = ("reason_1", "reason_2", "reason_3", "reason_4")
# Log-odds below this are rounding error, not a reason.
LEAST_EFFECT = 1e-6

_NO_REASON = -1
_PLAIN, _BELOW, _ABOVE, _BLANK = range(4)


def reasons(
    predictor: Predictor, policy: Policy, inputs: pl.DataFrame, table: pl.DataFrame
) -> pl.DataFrame:
    """Return ``reason_1`` to ``reason_4``, blank where fewer factors count against the loan.

    ``inputs`` are the model's inputs, and ``table`` the typed table that they came from.
    """
    parts = parts_of_log_odds(predictor, policy.wording, inputs) if inputs.height else {}
    keys, chosen = _principal_parts(parts, policy.wording.factors(parts), inputs.height)
    # Only the chosen cells are worded: each key's texts in turn, then gathered into place.
    order = np.argsort(chosen.ravel(), kind="stable")
    ends = np.cumsum(np.bincount(chosen.ravel() - _NO_REASON, minlength=len(keys) + 1))
    unworded, *slots = np.split(order, ends[:-1])
    texts = [pl.Series([None], dtype=pl.String)]
    texts += [
        _worded(key, policy.wording, inputs, table, own % inputs.height)
        for key, own in zip(keys, slots, strict=True)
        if len(own)
    ]
    place = np.zeros(chosen.size, np.uint32)
    place[order[len(unworded) :]] = np.arange(1, chosen.size - len(unworded) + 1)
    worded = pl.concat(texts, rechunk=True).gather(place)
    return pl.DataFrame(
        {
            name: worded.slice(rank * inputs.height, inputs.height)
            for rank, name in enumerate(REASON_COLUMNS)
        }
    )


def parts_of_log_odds(
    predictor: Predictor, wording: Wording, inputs: pl.DataFrame
) -> dict[Key, Floats]:
    """Return how much each column raises each loan's log-odds.

    These are the model's exact contributions where it has them. Otherwise a column's part is
    approximate: what the log-odds would lose if that column alone took its typical value.
    """
    exact = predictor.contributions(inputs)
    if exact is not None:
        return exact.parts
    changes = [{column: wording.phrase(column).typical} for column in predictor.columns]
    drops = predictor.log_odds(inputs) - log_odds_with(predictor, inputs, changes)
    return {(column,): drop for column, drop in zip(predictor.columns, drops, strict=True)}


def _principal_parts(
    parts: dict[Key, Floats], factors: list[tuple[Key, ...]], loans: int
) -> tuple[list[Key], Array]:
    """Return the keys, and for each rank and loan the position of the key that voices it."""
    keys = [key for factor in factors for key in factor]
    chosen = np.full((len(REASON_COLUMNS), loans), _NO_REASON, np.int16)
    if not factors:
        return keys, chosen
    strength = np.empty((len(factors), loans))
    voice = np.empty((len(factors), loans), np.int16)
    first = 0
    for position, factor in enumerate(factors):
        members = [parts[key] for key in factor]
        strength[position] = sum(members[1:], members[0])
        voice[position] = first + (np.argmax(members, axis=0) if len(members) > 1 else 0)
        first += len(members)
    by_loan, loan = np.ascontiguousarray(strength.T), np.arange(loans)
    for rank in chosen:
        strongest = by_loan.argmax(axis=1)
        adverse = by_loan[loan, strongest] > LEAST_EFFECT
        np.copyto(rank, voice[strongest, loan], where=adverse)
        by_loan[loan, strongest] = 0
    return keys, chosen


def _worded(
    key: Key, wording: Wording, inputs: pl.DataFrame, table: pl.DataFrame, rows: Array
) -> pl.Series:
    """Word one part for the loans at ``rows``."""
    values = [wording.phrase(name).printed(cells_of(table, name).gather(rows)) for name in key]
    if len(key) > 1:
        cited = [_joined(f"{name}: ", value) for name, value in zip(key, values, strict=True)]
        return _joined(f"{wording.label(key)} (", _joined(*cited, separator="; "), ")")
    phrase = wording.phrase(key[0])
    remarks = ["", *(f" is {words}" for words in (*phrase.adjectives, "not on record"))]
    openings = pl.Series([f"{phrase.label}{remark} ({key[0]}: " for remark in remarks])
    chosen = _remarks(phrase, cells_of(inputs, key[0]).gather(rows))
    return _joined(openings.gather(chosen), values[0], ")")


def _joined(*pieces: str | pl.Series, separator: str = "") -> pl.Series:
    return pl.select(pl.concat_str(map(pl.lit, pieces), separator=separator)).to_series()


def _remarks(phrase: Phrase, cells: pl.Series) -> Array:
    """Choose what to say of each value. It is called high only if high values are risky."""
    chosen = np.full(len(cells), _PLAIN, np.uint32)
    if phrase.verbatim:
        return chosen
    if isinstance(phrase.typical, float):
        numbers = cells.to_numpy()
        chosen[phrase.low_is_risky & (numbers < phrase.typical)] = _BELOW
        chosen[phrase.high_is_risky & (numbers > phrase.typical)] = _ABOVE
        chosen[np.isin(numbers, phrase.codes)] = _PLAIN
    if cells.has_nulls():
        chosen[cells.is_null().to_numpy()] = _BLANK
    return chosen

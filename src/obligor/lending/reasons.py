"""The principal reasons for each loan's risk, in words for a letter.

Factors are ranked by how far they raise the loan's log-odds above those of the average training
loan. The official comments to Regulation B, 12 CFR 1002.9(b)(2), describe such a ranking against
the average applicant; a tape holds only the applicants who were booked.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import cells_of
from obligor.lending.policy import Policy
from obligor.lending.wording import BLANK_CASE, Key, Reason, Wording
from obligor.predictors.protocol import Predictor

REASON_COLUMNS = ("reason_1", "reason_2", "reason_3", "reason_4")
SENDABLE = "reasons_sendable"
# Log-odds below this are rounding error, not a reason.
MIN_EFFECT = 1e-6

_NO_REASON = -1
_CASES = 4
# Changed copies of a few loans are scored together, up to this many cells at once.
_CELLS_AT_ONCE = 2_000_000


def reasons(
    predictor: Predictor, policy: Policy, inputs: pl.DataFrame, table: pl.DataFrame
) -> pl.DataFrame:
    """Return ``reason_1`` to ``reason_4``, each one's code and wording, and ``reasons_sendable``.

    A reason is blank where fewer factors count against the loan. ``inputs`` are the model's
    inputs, and ``table`` the typed table that they came from.
    """
    wording, loans = policy.wording, inputs.height
    parts = parts_of_log_odds(predictor, wording, inputs) if loans else {}
    keys, chosen, withheld = _principal_reasons(
        _without_ratios(parts, wording, inputs), wording, inputs
    )
    # The last entry stands for no reason.
    listed = [reason for key in keys for reason in wording.rule(key).reasons] + [None]
    chosen = np.where(chosen == _NO_REASON, len(listed) - 1, chosen)
    codes, words = (
        pl.Series([each and each[field] for each in listed], dtype=pl.String).gather(chosen.ravel())
        for field in range(2)
    )
    cited = _cited_values(keys, chosen.ravel() // _CASES, wording, table)
    columns = {"": _joined(words, cited), "_code": codes, "_wording": words}
    sendable = np.array([each is None or each.sendable for each in listed])[chosen].all(axis=0)
    return pl.DataFrame(
        {
            name + suffix: texts.slice(rank * loans, loans)
            for suffix, texts in columns.items()
            for rank, name in enumerate(REASON_COLUMNS)
        }
        | {SENDABLE: sendable & ~withheld}
    )


def possible_reasons(predictor: Predictor, wording: Wording) -> pl.DataFrame:
    """List every reason that a model can give: ``code``, ``wording``, ``sendable``, ``columns``."""
    found: dict[Reason, list[str]] = {}
    loan = typical_loan({name: wording.phrase(name).typical for name in predictor.columns})
    parts = parts_of_log_odds(predictor, wording, loan) if predictor.columns else {}
    for key in _without_ratios(parts, wording, loan):
        for reason in filter(None, wording.rule(key).reasons):
            found[reason] = list(dict.fromkeys([*found.get(reason, []), *key]))
    rows = [(*reason, ", ".join(columns)) for reason, columns in sorted(found.items())]
    return pl.DataFrame(rows, schema=[*Reason._fields, "columns"], orient="row")


def typical_loan(typical: Mapping[str, float | str | None]) -> pl.DataFrame:
    """Return the model inputs of one loan that has each column's typical value."""
    return pl.DataFrame(
        pl.Series(name, [value], pl.Float64 if isinstance(value, float) else pl.String)
        for name, value in typical.items()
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


def log_odds_with(
    predictor: Predictor, inputs: pl.DataFrame, changes: Sequence[Mapping[str, Any]]
) -> Floats:
    """Return a row of log-odds for each change, which gives all loans the same new values."""
    step = max(1, _CELLS_AT_ONCE // max(1, inputs.height * inputs.width))
    rows = [
        predictor.log_odds(_changed_copies(inputs, changes[start : start + step]))
        for start in range(0, len(changes), step)
    ]
    return np.concatenate([np.empty(0), *rows]).reshape(len(changes), inputs.height)


def _changed_copies(inputs: pl.DataFrame, changes: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
    """Stack a copy of ``inputs`` for each change."""
    loans, columns = inputs.height, pl.concat([inputs] * len(changes), rechunk=True).to_dict()
    for name in dict.fromkeys(name for change in changes for name in change):
        column = cells_of(inputs, name)
        cells = column.cast(pl.Float64) if column.dtype.is_numeric() else column
        own = [position for position, change in enumerate(changes) if name in change]
        values = pl.Series([changes[position][name] for position in own], dtype=cells.dtype)
        source = np.tile(np.arange(loans), (len(changes), 1))
        source[own] = loans + np.arange(len(own))[:, None]
        columns[name] = pl.concat([cells, values]).gather(source.ravel())
    return pl.DataFrame(columns)


def _without_ratios(
    parts: dict[Key, Floats], wording: Wording, inputs: pl.DataFrame
) -> dict[Key, Floats]:
    """Share a ratio's part between its two columns wherever the ratio itself is no reason.

    A blank column takes all of it. Otherwise a part that raises the risk goes to whichever column
    has an adverse value, one that lowers it to whichever has not, and in doubt half to each.
    """
    parts = dict(parts)
    for key in filter(parts.__contains__, wording.ratios):
        own, *rules = (wording.rule(each) for each in (key, key[:1], key[1:]))
        moved = np.where(own.speaks(own.positions(inputs)), 0, parts[key])
        claims = []
        for rule in rules:
            case = rule.positions(inputs)
            claims.append(2 * (case == BLANK_CASE) + (rule.speaks(case) == (moved > 0)))
        first = (1 + np.sign(claims[0] - claims[1])) / 2
        for each, share in ((key[:1], first), (key[1:], 1 - first), (key, -1)):
            parts[each] = parts.get(each, 0) + share * moved
    return parts


def _principal_reasons(
    parts: dict[Key, Floats], wording: Wording, inputs: pl.DataFrame
) -> tuple[list[Key], Array, Array]:
    """Rank the factors, each of which gives the reason of its largest part that has one.

    Return the keys; for each rank and loan, a position among those keys' reasons; and the loans
    whose largest factor gives no reason, because it is a good sign.
    """
    factors, loans = wording.related(parts), inputs.height
    keys = [key for factor in factors for key in factor]
    chosen = np.full((len(REASON_COLUMNS), loans), _NO_REASON, np.int32)
    if not factors:
        return keys, chosen, np.zeros(loans, bool)
    strength = np.zeros((len(factors), loans))
    reason = np.full((len(factors), loans), _NO_REASON, np.int32)
    first = 0
    for position, factor in enumerate(factors):
        largest = np.full(loans, MIN_EFFECT)
        for key in factor:
            rule, part = wording.rule(key), parts[key]
            case = rule.positions(inputs)
            speaks = rule.speaks(case) & (part > largest)
            np.copyto(reason[position], np.int32(first) + case, where=speaks)
            np.copyto(largest, part, where=speaks)
            strength[position] += part
            first += _CASES
    largest = strength.max(axis=0)
    by_loan = np.ascontiguousarray(np.where(reason == _NO_REASON, 0, strength).T)
    withheld = largest > np.maximum(by_loan.max(axis=1), MIN_EFFECT)
    loan = np.arange(loans)
    for rank in chosen:
        strongest = by_loan.argmax(axis=1)
        np.copyto(rank, reason[strongest, loan], where=by_loan[loan, strongest] > MIN_EFFECT)
        by_loan[loan, strongest] = 0
    return keys, chosen, withheld


def _cited_values(
    keys: list[Key], chosen: Array, wording: Wording, table: pl.DataFrame
) -> pl.Series:
    """Write ``(column: value)`` for each rank's loans in turn. ``chosen`` indexes the keys."""
    # Only the chosen cells are printed: each key's texts in turn, then gathered into place.
    order = np.argsort(chosen, kind="stable")
    *slots, unused = np.split(order, np.cumsum(np.bincount(chosen, minlength=len(keys) + 1))[:-1])
    texts = []
    for key, own in zip(keys, slots, strict=True):
        if len(own):
            pieces: list[str | pl.Series] = []
            for name in key:
                values = cells_of(table, name).gather(own % table.height)
                pieces += [f"{'; ' if pieces else ' ('}{name}: "]
                pieces += [wording.phrase(name).printed(values)]
            texts.append(_joined(*pieces, ")"))
    place = np.empty(len(chosen), np.uint32)
    place[order] = np.arange(len(chosen)).clip(max=len(chosen) - len(unused))
    return pl.concat([*texts, pl.Series([None], dtype=pl.String)], rechunk=True).gather(place)


def _joined(*pieces: str | pl.Series) -> pl.Series:
    return pl.select(pl.concat_str(map(pl.lit, pieces))).to_series()

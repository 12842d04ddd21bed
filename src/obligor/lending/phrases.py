"""Learning a model's wording from its training loans."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import polars as pl
from scipy.sparse.csgraph import connected_components

from obligor.base.arrays import Floats
from obligor.base.cells import cells_of, commonest
from obligor.checks.columns import ranks
from obligor.features.values import Number
from obligor.lending.lendingclub_labels import LENDINGCLUB_LABELS
from obligor.lending.reasons import LEAST_EFFECT
from obligor.lending.what_if import log_odds_with
from obligor.lending.wording import Phrase, Wording, plain_label
from obligor.loans.tape import Tape
from obligor.predictors.protocol import Predictor
from obligor.reading.rules import ColumnRule
from obligor.stats.samples import fixed_sample

# Columns whose ranks agree this closely tell an applicant the same thing.
RELATED_FROM = 0.9

_SAMPLE = 5_000
_TAIL = 0.02


def fit_wording(
    predictor: Predictor,
    inputs: pl.DataFrame,
    tape: Tape,
    own_words: Mapping[str, str],
    special_codes: Mapping[str, tuple[float, ...]],
) -> Wording:
    """Describe each of the model's columns, and find those that make one reason together."""
    sample = inputs[fixed_sample(inputs.height, _SAMPLE)]
    columns = {name: cells_of(sample, name) for name in predictor.columns}
    numbers = {
        name: Number(column=name, blank_codes=special_codes.get(name, ())).values(sample)
        for name, column in columns.items()
        if column.dtype.is_numeric()
    }
    typical = {name: _typical(column, numbers.get(name)) for name, column in columns.items()}
    risky = _risky_ends(predictor, sample, numbers, typical)
    phrases = {
        name: Phrase(
            label=own_words.get(name) or _label(name, tape),
            verbatim=name in own_words,
            typical=typical[name],
            low_is_risky=(name, "low") in risky,
            high_is_risky=(name, "high") in risky,
            codes=special_codes.get(name, ()),
            unit=_unit(tape.rules.columns[name]),
        )
        for name in predictor.columns
    }
    lender_view = tuple(name for name in predictor.columns if name in tape.roles.lender_view)
    ordered = numbers | {
        name: column.to_physical().cast(pl.Float64).to_numpy()
        for name, column in columns.items()
        if isinstance(column.dtype, pl.Enum)
    }
    unclaimed = {name: values for name, values in ordered.items() if name not in own_words}
    groups = [*_sharing_words(own_words, predictor.columns), *_moving_together(unclaimed)]
    return Wording(phrases=phrases, groups=tuple(groups), lender_view=lender_view)


def _label(column: str, tape: Tape) -> str:
    if tape.roles.profile == "lendingclub" and column.lower() in LENDINGCLUB_LABELS:
        return LENDINGCLUB_LABELS[column.lower()]
    label = plain_label(column)
    return f"Time since {label.lower()}" if tape.rules.columns[column].kind == "date" else label


def _unit(rule: ColumnRule) -> str:
    return "%" if rule.percent else rule.unit if rule.unit.isalpha() else ""


def _typical(column: pl.Series, amounts: Floats | None) -> float | str | None:
    """Return the median or the commonest level. Free text has none: no one's words are saved."""
    if amounts is not None:
        filled = amounts[~np.isnan(amounts)]
        return float(np.quantile(filled, 0.5, method="lower")) if len(filled) else None
    return None if column.dtype == pl.String else next(iter(commonest(column)["level"]), None)


def _risky_ends(
    predictor: Predictor,
    sample: pl.DataFrame,
    numbers: Mapping[str, Floats],
    typical: Mapping[str, float | str | None],
) -> set[tuple[str, str]]:
    """Find the ends of each number's range at which a typical loan would be riskier."""
    ends = {
        (name, end): float(np.nanquantile(values, share))
        for name, values in numbers.items()
        if typical[name] is not None
        for end, share in (("low", _TAIL), ("high", 1 - _TAIL))
    }
    if not ends:
        return set()
    loan = pl.DataFrame(
        {
            name: pl.Series([value], dtype=pl.Float64 if name in numbers else sample.schema[name])
            for name, value in typical.items()
        }
    )
    changed = log_odds_with(predictor, loan, [{name: value} for (name, _), value in ends.items()])
    rises = changed[:, 0] - predictor.log_odds(loan)[0]
    return {end for end, rise in zip(ends, rises, strict=True) if rise > LEAST_EFFECT}


def _sharing_words(own_words: Mapping[str, str], columns: tuple[str, ...]) -> list[tuple[str, ...]]:
    by_words = defaultdict(list)
    for name in columns:
        if name in own_words:
            by_words[own_words[name]].append(name)
    return [tuple(names) for names in by_words.values() if len(names) > 1]


def _moving_together(numbers: Mapping[str, Floats]) -> list[tuple[str, ...]]:
    """Link the columns whose rank correlation is high, with blanks at the middle rank."""
    if len(numbers) < 2:
        return []
    ranked = np.array([ranks(values) for values in numbers.values()])
    count, group = connected_components(np.abs(ranked @ ranked.T) >= RELATED_FROM, directed=False)
    names = np.array(list(numbers), object)
    groups = (tuple(names[group == number]) for number in range(count))
    return [members for members in groups if len(members) > 1]

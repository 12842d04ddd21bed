"""Learning a model's wording, and the baseline of its reasons, from its training loans."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import polars as pl
from scipy.sparse.csgraph import connected_components

from obligor.base.arrays import Floats
from obligor.base.cells import cells_of, columns_of, commonest
from obligor.base.settings import TrainingSettings
from obligor.checks.columns import ranks
from obligor.checks.inputs.lender_view import lender_view_findings, names_outlet
from obligor.checks.inputs.protected import protected_trait
from obligor.features.directions import Direction, direction_of
from obligor.features.values import Number, Ratio
from obligor.lending.labels import (
    flag_sign,
    header_label,
    is_coded,
    is_plain_english,
    known_label,
    money_sign,
    plain_label,
)
from obligor.lending.reasons import MIN_EFFECT, log_odds_with, typical_loan
from obligor.lending.subjects import ColumnKind
from obligor.lending.wording import FOR_BLANK, Key, Phrase, Wording
from obligor.loans.book import LoanBook
from obligor.loans.risk_drivers import expected_sign, no_then_yes
from obligor.loans.tape import Tape
from obligor.loans.vocabulary import consists_of, mentions, names_role
from obligor.predictors.chain import Chain
from obligor.predictors.log_odds_sum import LogOddsSum
from obligor.predictors.protocol import Predictor
from obligor.reading.columns import find_column, match_names
from obligor.stats.samples import fixed_sample

# Columns whose ranks agree this closely tell an applicant the same thing.
RELATED_FROM = 0.9

_SAMPLE = 20_000
# A column's effect is traced at the middle of each tenth, at the median, and in both tails.
_TENTHS = np.arange(0.05, 1, 0.1)
_QUANTILES = np.r_[_TENTHS, 0.005, 0.02, 0.98, 0.995, 0.5]
# A smaller share of a column's whole effect does not make one of its ends risky.
_MIN_RISE = 0.1
# An event is a reason in itself only if at least this share of the loans never had one.
_MIN_NEVER = 0.3
# Up to this many whole numbers may be the codes of a category.
_MAX_CODES = 10
_QUANTITIES = ("number", "count", "amount", "term", "duration", "days", "months", "years")
_ROLE_LABELS = {"amount": "Amount requested", "rate": "Interest rate", "term": "Term of the loan"}


def centred(
    predictor: LogOddsSum | Chain, inputs: pl.DataFrame, weights: Floats
) -> LogOddsSum | Chain:
    """Measure a sum's terms from these loans' average, whatever rows and weights fitted them."""
    if not isinstance(predictor, LogOddsSum):
        return predictor
    terms = tuple(
        term.model_copy(update={"mean": float(np.average(part, weights=weights))})
        for term in predictor.terms
        for part in [term.log_odds(term.value.values(inputs))]
    )
    return predictor.model_copy(update={"terms": terms})


def fit_wording(
    predictor: Predictor, inputs: pl.DataFrame, loans: LoanBook, settings: TrainingSettings
) -> Wording:
    """Describe each of the model's columns, and find those that make one reason together."""
    tape = loans.tape
    own_words: dict[str, str] = {}
    for_blanks: dict[str, str] = {}
    for name, words in settings.wording.items():
        own = find_column(name.removesuffix(FOR_BLANK), tape.table.columns, "--wording")
        (for_blanks if name.endswith(FOR_BLANK) else own_words)[own] = words
    sample = inputs[fixed_sample(inputs.height, _SAMPLE)]
    columns = {name: cells_of(sample, name) for name in predictor.columns}
    codes = {
        name: settings.special_codes.get(name, ())
        + direction_of(name, settings.monotone).never_codes
        for name in columns
    }
    numbers = {
        name: Number(column=name, blank_codes=codes[name]).values(sample)
        for name, column in columns.items()
        if column.dtype.is_numeric()
    }
    typical = {name: _typical(column, numbers.get(name)) for name, column in columns.items()}
    curves = _effect_curves(predictor, numbers, typical)
    phrases = {}
    for name in columns:
        rule = tape.rules.columns[name]
        answers = no_then_yes(columns[name]) if typical[name] is not None else ()
        kind = "flag" if answers else _kind(numbers.get(name), is_date=rule.is_age)
        label = own_words.get(name) or _built_in_label(name, kind, tape)
        phrase = Phrase(
            label=label or _header_label(name, kind),
            verbatim=name in own_words,
            missing=for_blanks.get(name, "" if name in own_words else None),
            from_header=label is None,
            flag_levels=answers,
            typical=typical[name],
            codes=tuple(dict.fromkeys(codes[name])),
            unit="%" if rule.percent else rule.unit if rule.unit.isalpha() else "",
            good_levels=tuple(level for level in rule.levels if consists_of(level, "good_level")),
        )
        if kind == "flag":
            phrase = _with_risky_answer(phrase, name, direction_of(name, settings.monotone))
        elif name in curves:
            held = direction_of(name, settings.monotone)
            phrase = _with_risky_side(phrase, name, kind, numbers[name], curves[name], held)
        phrases[name] = phrase
    declared = match_names(settings.protected, columns).values()
    views = {each.column for each in lender_view_findings(loans, columns_of(inputs, columns))}
    ratios = _own_ratios(predictor)
    return Wording(
        phrases=phrases,
        groups=_groups(phrases, columns, numbers),
        lender_view=tuple(name for name in columns if name in views),
        ratios=ratios,
        burdens=tuple(key for key in ratios if _is_burden(key, phrases)),
        unsendable=tuple(
            name
            for name, column in columns.items()
            if name in declared
            or protected_trait(name, column)
            or not _can_be_sent(name, phrases[name])
        ),
    )


def _can_be_sent(name: str, phrase: Phrase) -> bool:
    """Tell whether a column is a fact about the applicant, in words that they would understand."""
    if names_outlet(name) or is_coded(phrase.label):
        return False
    return (
        not phrase.from_header or is_plain_english(phrase.label) or bool(known_label(phrase.label))
    )


def _own_ratios(predictor: Predictor) -> tuple[Key, ...]:
    if not isinstance(predictor, LogOddsSum) or predictor.whole_points is not None:
        return ()
    values = [term.value for term in predictor.terms]
    values += [value for trees in predictor.trees for value in trees.values]
    return tuple(dict.fromkeys(value.columns for value in values if isinstance(value, Ratio)))


def _is_burden(key: Key, phrases: Mapping[str, Phrase]) -> bool:
    """Tell whether a ratio sets a debt or a payment against income, a limit or an asset."""
    above, below = (plain_label(name) for name in key)
    is_owed = (
        money_sign(above) > 0 or mentions(key[0], "instalment") or names_role(key[0], "amount")
    )
    is_means = money_sign(below) < 0 or mentions(key[1], "income")
    typical = phrases[key[1]].typical
    return is_owed and is_means and isinstance(typical, float) and typical > 0


def _kind(values: Floats | None, *, is_date: bool) -> ColumnKind:
    if values is None:
        return "category"
    if is_date:
        return "date"
    recorded = values[~np.isnan(values)]
    return "flag" if len(recorded) and np.isin(recorded, (0, 1)).all() else "number"


def _built_in_label(column: str, kind: ColumnKind, tape: Tape) -> str | None:
    roles = {name: _ROLE_LABELS[role] for role, name in tape.terms.columns.items()}
    return tape.labels.get(column) or known_label(column, kind) or roles.get(column)


def _header_label(column: str, kind: ColumnKind) -> str:
    label = header_label(column)
    return f"Time since {label.lower().removesuffix(' date')}" if kind == "date" else label


def _typical(column: pl.Series, amounts: Floats | None) -> float | str | None:
    """Return the median or the commonest level. Free text has none: no one's words are saved."""
    if amounts is not None:
        filled = amounts[~np.isnan(amounts)]
        return float(np.quantile(filled, 0.5, method="lower")) if len(filled) else None
    return None if column.dtype == pl.String else next(iter(commonest(column)["level"]), None)


def _effect_curves(
    predictor: Predictor, numbers: Mapping[str, Floats], typical: Mapping[str, float | str | None]
) -> dict[str, tuple[Floats, Floats]]:
    """Return each number's ``_QUANTILES``, and the log-odds of a typical loan moved to each."""
    grids = {
        name: np.asarray(np.nanquantile(values, _QUANTILES, method="lower"))
        for name, values in numbers.items()
        if typical[name] is not None
    }
    if not grids:
        return {}
    changes = [{name: float(value)} for name, grid in grids.items() for value in grid]
    effects = log_odds_with(predictor, typical_loan(typical), changes)
    return dict(
        zip(grids, zip(grids.values(), effects.reshape(len(grids), -1), strict=True), strict=True)
    )


def _risky_sign(known: int, held: Direction) -> int:
    """Return the side that counts against a loan: by the user, else the trade, else the loans."""
    return (held.sign if held.source == "user" else 0) or known or held.sign


def _with_risky_answer(phrase: Phrase, name: str, held: Direction) -> Phrase:
    """Say which of no and yes may count against a loan. In doubt, either may."""
    expected = expected_sign(name, is_flag=True)
    sign = _risky_sign(expected.sign if expected else flag_sign(plain_label(name)), held)
    found = {"low_is_risky": sign <= 0, "high_is_risky": sign >= 0}
    if phrase.label.startswith("Number of") and sign > 0 and not phrase.flag_levels:
        return phrase.model_copy(update=found | {"limit": 0.0})
    return phrase.model_copy(update=found | {"limit": 0.5, "scale": "flag"})


def _with_risky_side(
    phrase: Phrase,
    name: str,
    kind: ColumnKind,
    values: Floats,
    curve: tuple[Floats, Floats],
    held: Direction,
) -> Phrase:
    """Say which values may count against a loan, and whether to call them low or high."""
    grid, effect = curve
    expected = expected_sign(name, is_date=kind == "date")
    since_event = expected is not None and expected.since_event
    label = plain_label(name) if phrase.verbatim else phrase.label
    known = expected.sign if expected else money_sign(label)
    sign = _risky_sign(known, held)
    low, high = (sign < 0, sign > 0) if sign else _risky_ends(grid, effect)
    # A name that says nothing of a quantity may be a category's, as in "education: 2".
    is_quantity = known or phrase.unit or known_label(name) or mentions(name, *_QUANTITIES)
    is_code = not is_quantity and np.ptp(grid) <= _MAX_CODES and not np.any(grid % 1)
    is_code = is_code or (low and _turns(-grid, effect)) or (high and _turns(grid, effect))
    limit = None
    if since_event and np.isnan(values).mean() >= _MIN_NEVER:
        # A time far past any in training is more likely a code than an event.
        low, high, limit = True, True, 2 * float(np.nanmax(values))
    elif low != high:
        limit = _last_good_value(values, grid[-1], high - low)
    found = {"low_is_risky": low, "high_is_risky": high, "since_event": since_event}
    found["any_event"] = expected is not None and limit == 0
    return phrase.model_copy(
        update=found | {"limit": limit, "scale": "code" if is_code else "amount"}
    )


def _last_good_value(values: Floats, median: float, sign: int) -> float:
    """Return the median, or the value before it where most loans have the riskiest value."""
    safer = values[sign * values < sign * median]
    if (sign * values > sign * median).any() or not len(safer):
        return float(median)
    return float(sign * np.max(sign * safer))


def _turns(grid: Floats, effect: Floats) -> bool:
    """Tell whether risk above the median peaks, and then falls to below the average."""
    above = grid > grid[-1]
    if not above.any():
        return False
    last, noise = effect[grid.argmax()], _MIN_RISE * np.ptp(effect) + MIN_EFFECT
    return bool(last < min(effect[above].max() - noise, effect[: len(_TENTHS)].mean()))


def _risky_ends(grid: Floats, effect: Floats) -> tuple[bool, bool]:
    """Tell whether the model sees more risk in low values, and whether in high ones."""
    change, noise = effect - effect[-1], _MIN_RISE * np.ptp(effect) + MIN_EFFECT
    below, above = change[grid < grid[-1]], change[grid > grid[-1]]
    if (below > noise).any() or (above > noise).any():
        return bool((below > noise).any()), bool((above > noise).any())
    # The median is as risky as any value, so the risky end is the one that is no safer.
    safer_below, safer_above = bool((below < -noise).any()), bool((above < -noise).any())
    return safer_above and not safer_below, safer_below and not safer_above


def _groups(
    phrases: Mapping[str, Phrase], columns: Mapping[str, pl.Series], numbers: Mapping[str, Floats]
) -> tuple[tuple[str, ...], ...]:
    """Link columns that share their words or, unless the user worded them, their ranks."""
    names = list(phrases)
    labels = np.array([phrase.label for phrase in phrases.values()], object)
    linked = labels[:, None] == labels
    ranked = {}
    for position, (name, phrase) in enumerate(phrases.items()):
        values = numbers.get(name)
        if isinstance(columns[name].dtype, pl.Enum):
            values = columns[name].to_physical().cast(pl.Float64).to_numpy()
        if values is not None and not phrase.verbatim:
            # "Never" is the longest time of all. Other blanks take the middle rank.
            never = np.finfo(float).max if phrase.since_event else np.nan
            ranked[position] = ranks(np.where(np.isnan(values), never, values))
    if ranked:
        matrix = np.array(list(ranked.values()))
        linked[np.ix_(list(ranked), list(ranked))] |= np.abs(matrix @ matrix.T) >= RELATED_FROM
    groups = defaultdict(list)
    for name, group in zip(names, connected_components(linked, directed=False)[1], strict=True):
        groups[group].append(name)
    return tuple(tuple(members) for members in groups.values() if len(members) > 1)

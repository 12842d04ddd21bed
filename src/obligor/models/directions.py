"""Which way each column may move risk: by a setting, by its known sign, or by the data."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.optimize import isotonic_regression
from scipy.special import chdtri

from obligor.base.arrays import Array, Floats
from obligor.base.cells import unnamed
from obligor.base.dataset import Dataset
from obligor.base.parallel import in_threads
from obligor.features.directions import Direction
from obligor.features.values import Lookup, Number
from obligor.loans.risk_drivers import Expected, expected_sign, may_mislead, no_then_yes
from obligor.models.additive.ensemble.ratios import find_ratios
from obligor.models.additive.fitting.bases import curve_basis
from obligor.models.additive.fitting.encoding import Encoding, Feature, ordinary
from obligor.models.additive.fitting.sampling import (
    base_log_odds,
    inner_folds,
    minority_count,
    subsample,
)
from obligor.models.additive.fitting.terms import FittedTerms, bases_for, fit_terms, select_features
from obligor.predictors.log_odds_sum import Term
from obligor.stats.bands import cut_points, quantile_bands
from obligor.stats.splits import Fold

_MAX_LOANS = 30_000
_BANDS, _PIECES = 10, 6
_RATIO_CELLS = 10_000_000
# As z statistics: a trend that is clear, one that contradicts a sign, and a held-out objection.
_CLEAR, _CONTRADICTS, _OBJECTS = 4.0, 2.5, 1.5
# A lean against a sign that is enough to doubt an unclear name.
_LEANS = 1.0
# Default rates are U-shaped if the best monotone fit leaves this share of their chi-square.
_U_SHARE, _U_LEVEL = 0.1, 0.01
# A blank marks old vintages if it is this many times rarer after some date.
_OLD_BLANK_RATIO, _MIN_OLD_BLANKS = 20, 5
# The usual ways to write "never" as a time, and the share of zeros from which they may be another.
_NEVER_CODES, _MIN_NEVER_ZEROS = (999.0, 9999.0, 99999.0), 0.2

TRENDS = {1: "ascending", -1: "descending", 0: "free"}


@dataclass(frozen=True)
class Directions:
    """Each constrained column's direction, and the training loans' conflict with it, if any."""

    by_column: dict[str, Direction]
    conflicts: dict[str, str]


class _Trend(NamedTuple):
    """How the default rate moves over a column's deciles. ``z`` is positive if it rises."""

    z: float = 0.0
    u_shaped: bool = False


def find_directions(
    loans: Dataset,
    given: Mapping[str, Direction],
    encoding: Encoding,
    date_columns: Collection[str] = (),
    expected: Mapping[str, int] | None = None,
    *,
    automatic: bool = True,
    jobs: int | None = 1,
) -> Directions:
    """Add to the ``given`` directions those that are known, or that ``loans`` show clearly.

    Unless ``automatic``, none is added, and the given ones are only checked against the loans.
    A derived column declares its ``expected`` sign, or 0 for none, so its name is not read.
    """
    names = [name for name in loans.inputs.columns if name not in encoding.text]
    if not names:
        return Directions(dict(given), {})
    sample = subsample(replace(loans, inputs=loans.inputs[names]), _MAX_LOANS, encoding.seed)
    directions, trends, special_codes = dict(given), {}, dict(encoding.special_codes or {})
    for name in names if automatic else given.keys() & names:
        column, codes = sample.inputs.get_column(name), special_codes.get(name, ())
        direction, levels = given.get(name, Direction(source="data")), no_then_yes(column)
        if (values := _ordered_values(column, levels)) is not None:
            amounts = np.where(ordinary(values, codes), values, np.nan)
            known = _known(column, amounts, name in date_columns) if automatic else None
            if expected and name in expected:
                known = Expected(expected[name]) if automatic and expected[name] else None
            is_time = bool(known and known.since_event and name not in date_columns)
            zero = (0.0,) if is_time and _zero_means_never(loans, name, codes) else ()
            if zero:
                special_codes[name], amounts[amounts == 0] = (*codes, *zero), np.nan
            trends[name] = trend = _trend(amounts, sample)
            # A mostly blank time is usually the time since an event, whatever its name suggests.
            opposed = known and known.sign * trend.z < -_LEANS and np.isnan(amounts).mean() > 0.5
            if opposed and name not in (expected or ()) and may_mislead(name):
                known = None
            if name not in given and known:
                direction = Direction(trend=TRENDS[known.sign], source="known")
            elif name not in given and abs(trend.z) >= _CLEAR and not trend.u_shaped:
                direction = Direction(trend=TRENDS[np.sign(trend.z)], source="data")
            if direction.sign:
                direction = direction.model_copy(update={"levels": levels})
            if known and known.since_event and direction.sign < 0:
                never = (*zero, *_never_codes(values, codes, sample))
                never += _unseen_never_code(values) if is_time else ()
                direction = direction.model_copy(
                    update={"blank": "never", "never_codes": tuple(sorted(set(never)))}
                )
        blanks = unnamed(loans.inputs.get_column(name)).is_null().to_numpy()
        if automatic and direction.blank == "own" and _marks_old_vintages(loans, blanks):
            direction = direction.model_copy(update={"blank": "neutral"})
        directions[name] = direction

    signs = {name: own.sign for name, own in directions.items() if own.sign and name in trends}
    encoding = replace(encoding, special_codes=special_codes)
    objections, ratios = _held_out_objections(sample, signs, encoding, jobs) if signs else ({}, [])
    for pair in ratios:
        found = [name for name in pair if name in signs and directions[name].source == "data"]
        if found and signs.get(pair[0]) == signs.get(pair[1]):
            objections |= dict.fromkeys(found, np.inf)
    conflicts = {}
    for name, sign in signs.items():
        objection = objections.get(name, 0.0)
        if directions[name].source == "data":
            if objection > _OBJECTS:
                directions[name] = Direction(source="data", blank=directions[name].blank)
        elif sign * trends[name].z < -_CONTRADICTS:
            conflicts[name] = "The default rate runs the other way"
        elif trends[name].u_shaped:
            conflicts[name] = "The default rate runs the other way over part of the range"
        elif objection > _CONTRADICTS:
            conflicts[name] = "Given the other columns, part of its effect runs the other way"
    kept = {
        name: own
        for name, own in directions.items()
        if own.sign or own.blank != "own" or name in given
    }
    return Directions(kept, conflicts)


def _ordered_values(column: pl.Series, levels: Sequence[str]) -> Floats | None:
    """Return a column's numbers or ranks, or None if it has no order."""
    if column.dtype.is_numeric():
        return Number(column=column.name).values(column.to_frame())
    if isinstance(column.dtype, pl.Enum):
        levels = column.dtype.categories.to_list()
    if not levels:
        return None
    ranks = {level: float(rank) for rank, level in enumerate(levels)}
    values = Lookup(column=column.name, levels=ranks, blank=-1, unseen=-1).values(column.to_frame())
    return np.where(values < 0, np.nan, values)


def _known(column: pl.Series, amounts: Floats, is_date: bool) -> Expected | None:
    """Return a known sign, unless the column is a scale of grades or counts backwards from 0."""
    recorded = amounts[~np.isnan(amounts)]
    if isinstance(column.dtype, pl.Enum) or not len(recorded) or np.mean(recorded < 0) > 0.9:
        return None
    is_flag = bool(np.isin(recorded, (0, 1)).all())
    return expected_sign(column.name, is_date=is_date, is_flag=is_flag)


def _trend(amounts: Floats, loans: Dataset) -> _Trend:
    """Test the deciles for a trend (Cochran and Armitage), and for a departure from monotone."""
    recorded = ~np.isnan(amounts)
    weights, outcomes = loans.row_weights[recorded], loans.outcomes[recorded]
    if not 0 < outcomes.sum() < len(outcomes):
        return _Trend()
    bands = np.unique_inverse(quantile_bands(amounts[recorded], _BANDS, weights))[1]
    sizes = np.bincount(bands, weights)
    if len(sizes) < 2:
        return _Trend()
    rates, rate = np.bincount(bands, weights * outcomes) / sizes, weights @ outcomes / sizes.sum()
    precision = sizes / (rate * (1 - rate))
    ranks = np.cumsum(sizes) - sizes / 2 - sizes.sum() / 2
    z = float(precision * ranks @ (rates - rate) / np.sqrt(precision @ ranks**2))
    monotone = isotonic_regression(rates, weights=sizes, increasing=z > 0).x
    left, total = precision @ (rates - monotone) ** 2, precision @ (rates - rate) ** 2
    return _Trend(z, bool(left > max(chdtri(len(sizes) // 2, _U_LEVEL), _U_SHARE * total)))


def _never_codes(values: Floats, codes: Sequence[float], loans: Dataset) -> tuple[float, ...]:
    """Return the codes of a months-since column that mean "never" rather than "unknown".

    Those are the codes above every value, and any whose loans are not clearly riskier than the
    safest of the other codes, the blanks, and the third with the oldest events.
    """
    recorded = ordinary(values, codes)
    oldest = recorded & (values > cut_points(values[recorded], 3).max(initial=-np.inf))
    groups = np.array([oldest, np.isnan(values), *(values == code for code in codes)])
    sizes = groups @ loans.row_weights + 1
    rates = (groups @ (loans.row_weights * loans.outcomes) + loans.rate) / sizes
    variances = loans.rate * (1 - loans.rate) / sizes
    z = (rates[:, None] - rates) / np.sqrt(variances[:, None] + variances)
    highest = values[recorded].max(initial=0)
    return tuple(
        float(code)
        for code, excess in zip(codes, z[2:].max(axis=1), strict=True)
        if code > highest or excess < _CONTRADICTS
    )


def _unseen_never_code(values: Floats) -> tuple[float, ...]:
    """Return the usual code for "never" that lies far past these times, unless they have one."""
    highest = np.nanmax(values)
    if highest in _NEVER_CODES:
        return ()
    return tuple(code for code in _NEVER_CODES if code > 2 * highest)[:1]


def _zero_means_never(loans: Dataset, name: str, codes: Sequence[float]) -> bool:
    """Tell whether 0 in the time since an adverse event stands for "never", not for "just now".

    It does if such zeros are common and their loans clearly safer than those with a time, or if
    they give way to blanks or codes at some date.
    """
    values = Number(column=name, blank_codes=tuple(codes)).values(loans.inputs)
    zeros, timed = values == 0, values > 0
    if not (zeros.any() and timed.any()):
        return False
    if np.isnan(values).mean() >= _MIN_NEVER_ZEROS and _marks_old_vintages(loans, zeros):
        return True
    has_time = np.where(zeros | timed, timed, np.nan)
    return bool(zeros.mean() >= _MIN_NEVER_ZEROS) and _trend(has_time, loans).z >= _CONTRADICTS


def _marks_old_vintages(loans: Dataset, marked: Array) -> bool:
    """Tell whether the marked cells, such as a new field's blanks, all but stop at some date."""
    if loans.dates is None or marked.sum() < _MIN_OLD_BLANKS:
        return False
    dated = ~np.isnat(loans.dates)
    days = (loans.dates[dated].astype("datetime64[D]") - np.datetime64("1800-01-01")).astype(int)
    counts = np.cumsum(np.bincount(days))
    blanks = np.cumsum(np.bincount(days, marked[dated]))
    later, later_blanks = len(days) - counts, blanks[-1:] - blanks
    # Two are added, so that a short spell without blanks proves nothing.
    stops = (later_blanks + 2) * counts * _OLD_BLANK_RATIO <= blanks * later
    return bool(np.any(stops & (blanks >= np.maximum(4 * later_blanks, _MIN_OLD_BLANKS))))


def _held_out_objections(
    loans: Dataset, signs: Mapping[str, int], encoding: Encoding, jobs: int | None
) -> tuple[dict[str, float], list[tuple[str, ...]]]:
    """Return how much worse held-out loans are fitted once each curve is made monotone, as a z.

    An unconstrained additive model is fitted on each half of the loans and tested on the other.
    Also return the pairs of columns whose ratio explains its held-out residuals.
    """

    def fit(fold: Fold) -> tuple[Fold, list[Feature], FittedTerms] | None:
        train = loans.take(fold.train)
        if not minority_count(train):
            return None
        features = select_features(train, encoding.features(train), encoding.seed)
        bases = bases_for(train, features, partial(curve_basis, pieces=_PIECES))
        return fold, features, fit_terms(train, bases, encoding.seed, tolerance=1e-3)

    fits = list(filter(None, in_threads(fit, inner_folds(loans, 2, encoding.seed), jobs)))
    out_of_fold = np.full(len(loans), base_log_odds(loans))
    losses: dict[str, list[Array]] = {name: [] for name in signs}
    for fold, _, fitted in fits:
        held = loans.take(fold.test)
        log_odds, flips = fitted.log_odds(held), 1 - 2.0 * held.outcomes
        out_of_fold[fold.test], loss = log_odds, np.logaddexp(0, flips * log_odds)
        for term in fitted.terms:
            (name,) = term.value.columns
            if name in signs and term.shape == "lines":
                change = _change_to_monotone(term, term.value.values(held.inputs), signs[name])
                extra = np.logaddexp(0, flips * (log_odds + change)) - loss
                losses[name].append(held.row_weights * extra)
    extras = {name: np.concatenate(parts) for name, parts in losses.items() if parts}
    z = {name: float(own.sum() / np.sqrt(own @ own + 1e-6)) for name, own in extras.items()}
    features = fits[-1][1] if fits else []
    ratios = find_ratios(loans, features, out_of_fold, _RATIO_CELLS, encoding.seed)
    return z, [ratio.value.columns for ratio in ratios]


def _change_to_monotone(term: Term, values: Floats, sign: int) -> Floats:
    """Return what each loan's log-odds gain if a curve gives way to the nearest monotone one."""
    amounts = values[ordinary(values, term.special_codes)]
    nearest = np.interp(amounts, term.knots, np.arange(len(term.knots))).round().astype(int)
    sizes = np.bincount(nearest, minlength=len(term.knots)) + 1
    heights = isotonic_regression(term.heights, weights=sizes, increasing=sign > 0).x
    monotone = term.model_copy(update={"heights": tuple(heights)})
    return monotone.log_odds(values) - term.log_odds(values)

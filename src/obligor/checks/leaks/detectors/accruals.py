"""Counts and amounts that accrue over a loan's life, such as the interest received so far."""

import math
from collections.abc import Iterator
from itertools import islice, product

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import every_nth
from obligor.checks.columns import as_numbers, filled, is_whole, ranks, unit_length
from obligor.checks.findings import Finding, doubt, leak
from obligor.checks.leaks import thresholds as th
from obligor.checks.leaks.detectors.pairs import combine, measurements
from obligor.checks.leaks.search import LeakSearch
from obligor.loans.vocabulary import mentions
from obligor.reading.ages import DAYS_PER_MONTH

_MIN_LOANS, _MAX_ROWS = 25, 2_000
_COLLINEAR = 0.95
_MAX_CONTROLS, _MAX_DURATIONS = 4, 8
_MAX_COUNT = 2_000
_MIN_SCHEDULE_LOANS = 100
_MIN_SIZE_CORRELATION, _MIN_DISTINCT_SHARE = 0.5, 0.5
_TOLERANCE = 0.005


def grows_until_default(search: LeakSearch) -> Iterator[Finding]:
    """Find columns that follow how long each default lasted.

    Defaults are the test because a good loan lasts as long as its term, which is known.
    """
    decided = np.zeros(len(search.sample))
    if search.sample.dates is not None:
        decided = as_numbers(pl.Series(search.sample.dates))
    for described, lasted in islice(_durations(search), _MAX_DURATIONS):
        rows = search.goods + np.flatnonzero(np.isfinite(lasted[search.default_rows]))
        if len(rows) >= _MIN_LOANS:
            yield from _follows_duration(
                search, described, ranks(lasted[rows]), rows, decided[rows]
            )


def _durations(search: LeakSearch) -> Iterator[tuple[str, Floats]]:
    """Yield what tells how long a default lasted: a later date, or the share that it repaid."""
    for name, size in product(search.numbers(search.leaks), search.loan_amounts()[:_MAX_CONTROLS]):
        share = combine(search.values[name], search.values[size], "divided by")
        if _is_share_repaid(share[search.good_rows], share[search.default_rows]):
            yield f"{name!r} as a share of {size!r}", share
            break  # One is enough: the others say the same.
    for name in search.date_columns(search.leaks) if search.sample.dates is not None else ():
        if not _is_maturity(search, name):
            yield f"the time from the decision to {name!r}", search.values[name]


def _is_maturity(search: LeakSearch, name: str) -> bool:
    """Say whether a late date keeps its scheduled value on most defaults, and so gives the term.

    It then equals a date that is no leak, or lies a few customary terms after the decision.
    """
    days = search.values[name][search.default_rows]
    known = np.isfinite(days)
    if not known.any():
        return False
    for other in search.date_columns(search.candidates):
        if np.mean(np.abs(days - search.values[other][search.default_rows])[known] <= 3) > 0.5:
            return True
    months = np.round(days[known] / DAYS_PER_MONTH).clip(0, _MAX_COUNT).astype(int)
    counts = np.bincount(months)
    nearby = np.convolve(counts, [1, 1, 0, 0, 0, 1, 1])[3:-3]
    customary = (counts >= max(_MIN_LOANS / 5, 0.02 * len(months))) & (counts > 4 * nearby)
    return bool(counts[customary].sum() > 0.5 * len(months))


def _may_accrue(search: LeakSearch) -> list[str]:
    """List the numeric candidates without the loan's amount, rate and term, which may drift."""
    fixed = dict(search.contract)
    # A "duration" may be how long the loan lasted.
    if "term" in fixed and not mentions(fixed["term"], "term"):
        del fixed["term"]
    return [name for name in search.numeric if name not in fixed.values()]


def _is_share_repaid(goods: Floats, defaults: Floats) -> bool:
    """Say whether good loans paid about what was lent, and defaults anything short of that."""
    return bool(np.mean((goods > 0.98) & (goods < 2)) > 0.8 and np.mean(defaults < 0.9) > 0.5)


def _follows_duration(
    search: LeakSearch, described: str, lasted: Floats, rows: Array, decided: Floats
) -> Iterator[Finding]:
    names, sizes, suspects = search.numeric, search.loan_amounts(), _may_accrue(search)
    ranked = {name: ranks(search.values[name][rows]) for name in names}
    counts = [name for name in names if _is_count(search.values[name][rows])]
    amounts = [name for name in names if name not in counts + sizes]
    for name, size in product(amounts, sizes[:_MAX_CONTROLS]):
        # A long loan's balance is nearly the sum lent, and only its share of that shows its age.
        if ranked[name] @ ranked[size] > _COLLINEAR:
            ranked[name] = ranks(
                combine(search.values[name], search.values[size], "divided by")[rows]
            )

    # A longer term and a larger loan both honestly mean more interest, so they are held equal.
    terms = [name for name in counts if abs(ranked[name] @ lasted) < th.AGE_COUNT_CORRELATION - 0.1]
    terms.sort(key=lambda name: -abs(ranked[name] @ lasted))
    # Powers of the decision date absorb any smooth drift.
    vintage = [ranks(decided) ** power for power in range(4)]
    held = [ranked[name] for name in terms[:_MAX_CONTROLS] + sizes[:_MAX_CONTROLS]]
    for group, controls, limit in (
        (counts, vintage, th.AGE_COUNT_CORRELATION),
        (amounts, vintage + held, th.AGE_AMOUNT_CORRELATION),
    ):
        left = _residuals(controls, np.column_stack([lasted, *(ranked[name] for name in group)]))
        # A date that is merely the day of the extract says nothing beyond the vintage.
        if np.linalg.norm(left[:, 0]) < 0.3:
            continue
        significant = math.tanh(th.MIN_Z / math.sqrt(len(rows) - len(controls) - 3))
        for name, column in zip(group, left[:, 1:].T, strict=True):
            correlation = unit_length(left[:, 0]) @ unit_length(column)
            follows = abs(correlation) >= max(limit, significant) and np.linalg.norm(column) >= 0.2
            if follows and name in suspects:
                yield leak(
                    "grows-with-age",
                    name,
                    f"Among like defaults, it {'rises' if correlation > 0 else 'falls'} with "
                    f"{described}: rank correlation {correlation:.2f}.",
                )


def grows_until_extract(search: LeakSearch) -> Iterator[Finding]:
    """Find columns that count up from nothing as vintages get older."""
    if search.sample.dates is None:
        return
    rows = every_nth(len(search.sample), _MAX_ROWS)
    age = -as_numbers(pl.Series(search.sample.dates[rows])) / DAYS_PER_MONTH
    if len(np.unique(np.round(filled(age)))) < 6:
        return
    young, old = np.nanquantile(age, [0.1, 0.9])
    age_ranks = ranks(age)
    for name in _may_accrue(search):
        values = search.all_values[name][rows]
        correlation = ranks(values) @ age_ranks
        if correlation < 0.5 or np.isnan(values).mean() > 0.1:
            continue
        first, last = (
            np.median(np.nan_to_num(values[tenth])) for tenth in (age <= young, age >= old)
        )
        accrues = 0 < first < 0.25 * last and len(np.unique(values)) > 0.5 * len(values)
        if accrues or _equals_age(values, age):
            yield leak(
                "grows-with-age",
                name,
                f"It rises with age at the extract (rank correlation {correlation:.2f}), "
                f"from {first:,.0f} for the youngest tenth to {last:,.0f} for the oldest.",
            )


def counts_down(search: LeakSearch) -> Iterator[Finding]:
    """Doubt counts of months that fall by one for each month of age, as the remaining term does."""
    if search.sample.dates is None:
        return
    rows = every_nth(len(search.sample), _MAX_ROWS)
    month = search.sample.dates[rows].astype("M8[M]").astype(int)
    counts = {name: search.all_values[name][rows] for name in search.numeric}
    counts = {name: values for name, values in counts.items() if _is_count(values)}
    terms = {name: values for name, values in counts.items() if np.all(values > 0)}
    for (name, values), term in product(counts.items(), [None, *terms]):
        left = values if term is None else values - terms[term]
        if term is not None and np.mean(left <= 0) < 0.9:
            continue
        # Beside another loan's month, a column shows how often it would match by chance.
        matched, by_chance = (_modal_share(left - each) for each in (month, np.roll(month, 1)))
        if matched >= max(th.COUNTDOWN_SHARE, th.COUNTDOWN_LIFT * by_chance):
            start = "" if term is None else f" from {term!r}"
            yield doubt(
                name,
                f"On {matched:.0%} of loans it falls{start} by one for each month of age at the "
                "extract, as the remaining term does.",
            )


def _modal_share(months: Floats) -> float:
    """Return the share of loans that have the commonest two neighbouring values."""
    known = filled(months).astype(int)
    counts = np.bincount(known - known.min(initial=0), minlength=2)
    return float((counts[1:] + counts[:-1]).max() / len(months))


def _equals_age(values: Floats, age: Floats) -> bool:
    """Say whether a column is the age itself, in months or days, plus a constant."""
    return any(np.nanstd(values / unit - age) < 0.6 for unit in (1, DAYS_PER_MONTH))


def _is_count(values: Floats) -> bool:
    return is_whole(values) and not (np.abs(values) > _MAX_COUNT).any()


def _residuals(controls: list[Floats], matrix: Floats) -> Floats:
    """Return each column's least-squares residuals on the controls."""
    basis = np.column_stack([unit_length(1e6 * control) for control in controls])
    return matrix - basis @ np.linalg.lstsq(basis, matrix)[0]


def off_schedule(search: LeakSearch) -> Iterator[Finding]:
    """Find amounts that loans on like terms share if they were repaid, and not if they defaulted.

    An instalment follows from the terms too, but it does so whatever the outcome.
    """
    count = min(search.good_rows.stop, search.defaults)
    sizes = search.loan_amounts()
    if count < _MIN_SCHEDULE_LOANS or not sizes:
        return
    # As many of each class, or the larger would have the closer neighbours.
    goods, defaults = slice(0, count), slice(search.goods, search.goods + count)
    names = measurements(search)
    ranked = search.ranked(names, goods)
    by_size = search.ranked(sizes, goods)
    for place, name in enumerate(names):
        closeness = by_size @ ranked[place]
        if name in sizes or closeness.max() < _MIN_SIZE_CORRELATION:
            continue
        if len(np.unique(search.values[name][goods])) < _MIN_DISTINCT_SHARE * count:
            continue  # A term, or a fee from a price list, agrees between loans as a rule.
        size = sizes[closeness.argmax()]
        share = combine(search.values[name], search.values[size], "divided by")
        following = np.abs(ranked @ ranks(share[goods]))
        following[place] = 0
        price = names[following.argmax()]
        often, seldom = (
            _count_matches(share[rows], search.values[price][rows]) for rows in (goods, defaults)
        )
        if often >= max(
            th.SCHEDULE_SHARE * count, th.SCHEDULE_LIFT * seldom, th.SCHEDULE_MIN_MATCHES
        ):
            yield leak(
                "off-schedule",
                name,
                f"As a share of {size!r}, it matches the loan nearest in {price!r} for "
                f"{often / count:.0%} of good loans, but for {seldom / count:.0%} of defaults.",
            )


def _count_matches(share: Floats, price: Floats) -> int:
    """Count the loans whose share is that of the next loan by price."""
    ordered = share[np.argsort(price, kind="stable")]
    ordered = ordered[np.isfinite(ordered) & (ordered > 0)]
    return int(np.sum(np.abs(np.diff(ordered)) < _TOLERANCE * ordered[1:]))

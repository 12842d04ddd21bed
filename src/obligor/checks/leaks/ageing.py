"""Counts and amounts that grow with a loan's age, such as the interest received so far."""

import math
from collections.abc import Iterator
from itertools import islice, product

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.checks.columns import as_numbers, filled, is_whole, ranks, unit_length
from obligor.checks.findings import Finding, leak
from obligor.checks.leaks.case import Case
from obligor.checks.leaks.pair_search import combine
from obligor.reading.ages import DAYS_PER_MONTH

_FEWEST_LOANS = 25
_COUNT_CORRELATION, _AMOUNT_CORRELATION = 0.9, 0.6
_NEARLY_THE_SAME = 0.95
_STANDARD_ERRORS = 4.5
_MOST_CONTROLS, _MOST_CLOCKS = 4, 8
_LARGEST_COUNT = 2_000


def grows_until_default(case: Case) -> Iterator[Finding]:
    """Find columns that know how long each default lasted.

    Defaults are the test because a good loan lasts as long as its term, which is no secret.
    """
    decided = np.zeros(case.goods + case.defaults)
    if case.dates is not None:
        decided = as_numbers(pl.Series(case.dates))
    for clock, lasted in islice(_clocks(case), _MOST_CLOCKS):
        rows = case.goods + np.flatnonzero(np.isfinite(lasted[case.few_defaults]))
        if len(rows) >= _FEWEST_LOANS:
            yield from _follows_clock(case, clock, ranks(lasted[rows]), rows, decided[rows])


def _clocks(case: Case) -> Iterator[tuple[str, Floats]]:
    """Yield what tells how long a default lasted: a later date, or the share that it repaid."""
    for name, size in product(case.numbers(case.leaks), case.sizes()[:_MOST_CONTROLS]):
        share = combine(case.values[name], case.values[size], "divided by")
        if _is_share_repaid(*case.by_class(case.few(share))):
            yield f"{name!r} as a share of {size!r}", share
            break  # One is enough: the others say the same.
    for name in case.date_columns(case.leaks) if case.dates is not None else ():
        yield f"the time from the decision to {name!r}", case.values[name]


def _is_share_repaid(goods: Floats, defaults: Floats) -> bool:
    """Say whether good loans paid about what was lent, and defaults anything short of that."""
    return bool(np.mean((goods > 0.98) & (goods < 2)) > 0.8 and np.mean(defaults < 0.9) > 0.5)


def _follows_clock(
    case: Case, clock: str, lasted: Floats, rows: Array, decided: Floats
) -> Iterator[Finding]:
    names, sizes = case.numbers(case.suspects), case.sizes()
    ranked = {name: ranks(case.values[name][rows]) for name in names}
    counts = [name for name in names if _is_count(case.values[name][rows])]
    amounts = [name for name in names if name not in counts + sizes]
    for name, size in product(amounts, sizes[:_MOST_CONTROLS]):
        # A long loan's balance is nearly the sum lent, and only its share of that shows its age.
        if ranked[name] @ ranked[size] > _NEARLY_THE_SAME:
            ranked[name] = ranks(combine(case.values[name], case.values[size], "divided by")[rows])

    # A longer term and a larger loan both honestly mean more interest, so they are held equal.
    terms = [name for name in counts if abs(ranked[name] @ lasted) < _COUNT_CORRELATION - 0.1]
    terms.sort(key=lambda name: -abs(ranked[name] @ lasted))
    vintage = _vintage_controls(decided)
    held = [ranked[name] for name in terms[:_MOST_CONTROLS] + sizes[:_MOST_CONTROLS]]
    for group, controls, limit in (
        (counts, vintage, _COUNT_CORRELATION),
        (amounts, vintage + held, _AMOUNT_CORRELATION),
    ):
        left = _without(controls, np.column_stack([lasted, *(ranked[name] for name in group)]))
        # A date that is merely the day of the extract says nothing beyond the vintage.
        if np.linalg.norm(left[:, 0]) < 0.3:
            continue
        by_luck = math.tanh(_STANDARD_ERRORS / math.sqrt(len(rows) - len(controls) - 3))
        for name, column in zip(group, left[:, 1:].T, strict=True):
            correlation = unit_length(left[:, 0]) @ unit_length(column)
            if abs(correlation) >= max(limit, by_luck) and np.linalg.norm(column) >= 0.2:
                yield leak(
                    "grows-with-age",
                    name,
                    f"Among like defaults, it {'rises' if correlation > 0 else 'falls'} with "
                    f"{clock}: rank correlation {correlation:.2f}.",
                )


def grows_until_extract(case: Case) -> Iterator[Finding]:
    """Find columns that count up from nothing as vintages get older."""
    if case.dates is None:
        return
    age = -case.few(as_numbers(pl.Series(case.dates))) / DAYS_PER_MONTH
    if len(np.unique(np.round(filled(age)))) < 6:
        return
    young, old = np.nanquantile(age, [0.1, 0.9])
    age_ranks = ranks(age)
    for name in case.numbers(case.suspects):
        values = case.few(case.values[name])
        correlation = ranks(values) @ age_ranks
        if correlation < 0.5 or np.isnan(values).mean() > 0.1:
            continue
        first, last = (
            np.median(np.nan_to_num(values[rows])) for rows in (age <= young, age >= old)
        )
        accrues = 0 < first < 0.25 * last and len(np.unique(values)) > 0.5 * len(values)
        if accrues or _is_clock(values, age):
            yield leak(
                "grows-with-age",
                name,
                f"It rises with age at the extract (rank correlation {correlation:.2f}), "
                f"from {first:,.0f} for the youngest tenth to {last:,.0f} for the oldest.",
            )


def _is_clock(values: Floats, age: Floats) -> bool:
    """Say whether a column is the age itself, in months or days, plus a constant."""
    return any(np.nanstd(values / unit - age) < 0.6 for unit in (1, DAYS_PER_MONTH))


def _is_count(values: Floats) -> bool:
    return is_whole(values) and not (np.abs(values) > _LARGEST_COUNT).any()


def _vintage_controls(decided: Floats) -> list[Floats]:
    """Return powers of the decision date, which absorb any smooth drift."""
    return [ranks(decided) ** power for power in range(4)]


def _without(controls: list[Floats], matrix: Floats) -> Floats:
    """Return what is left of each column once the controls have explained what they can."""
    basis = np.column_stack([unit_length(1e6 * control) for control in controls])
    return matrix - basis @ np.linalg.lstsq(basis, matrix)[0]

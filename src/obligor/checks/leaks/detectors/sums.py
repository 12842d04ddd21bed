"""Columns that add up to a known leak: total paid = principal + interest + fees + recoveries."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.base.settings.tape import MAX_MONTHS
from obligor.checks.columns import is_round, is_whole
from obligor.checks.findings import Finding, leak
from obligor.checks.leaks import thresholds as th
from obligor.checks.leaks.names import name_hint
from obligor.checks.leaks.search import LeakSearch

_MAX_TERMS = 8
_MIN_ROWS = 20
_CENTS = 0.03


def principal_repaid(search: LeakSearch) -> Iterator[Finding]:
    """Find a part of the amount lent that only defaults lack, as they do the principal repaid.

    On a young book this is the one sign of the payments so far. Their sums then show the rest.
    """
    for name in search.numeric:
        unpaid = search.values[name] == 0
        count, defaults = unpaid.sum(), unpaid[search.goods :].sum()
        if defaults < max(_MIN_ROWS, th.UNPAID_DEFAULT_SHARE * count):
            continue
        if not any(region.risky for region in search.regions(name)):
            continue
        part = search.subsample(name)
        for lent, rest in product(search.loan_amounts(), search.numeric):
            balance = search.subsample(rest)
            adds_up = np.abs(part + balance - search.subsample(lent)) <= _CENTS
            if np.mean(adds_up & (part > 0) & (balance > 0)) >= th.SUM_EXACT_SHARE:
                yield leak(
                    "pure-region",
                    name,
                    f"It adds up with {rest!r} to {lent!r}, and is 0 on {count:,} loans, "
                    f"{defaults:,} of which defaulted.",
                )


def parts_of_leaks(search: LeakSearch) -> Iterator[Finding]:
    """Find exact sums that involve a leak, and flag their terms other than the amount lent."""
    names = search.numbers(search.values)
    known = [names.index(name) for name in search.numbers(search.new_leaks("sums"))]
    if not known:
        return
    matrix = np.nan_to_num(np.column_stack([search.subsample(name) for name in names]))
    goods = matrix[: search.good_rows.stop]
    grams = (matrix.T @ matrix, goods.T @ goods)
    for leak_at in known:
        # A sum among leaks would hide a second one, such as lent = repaid + outstanding.
        apart = np.array([name not in search.leaks or name == names[leak_at] for name in names])
        for gram in (*grams, grams[0] * np.outer(apart, apart)):
            for signs in _regression_signs(gram, leak_at):
                yield from _leaked_terms(search, names, matrix, leak_at, signs)


def _regression_signs(gram: Floats, leak_at: int) -> Iterator[Floats]:
    """Regress one column on a few others, chosen greedily, and round the coefficients.

    Yields signs that may make the columns sum to zero.
    """
    size = gram[leak_at, leak_at]
    chosen: list[int] = []
    factors = np.empty((0, len(gram)))
    for _ in range(_MAX_TERMS):
        spread = np.diag(gram) - np.square(factors).sum(axis=0)
        shared = gram[leak_at] - factors[:, leak_at] @ factors
        gain = np.square(shared) / np.where(spread > 1e-10 * np.diag(gram), spread, np.inf)
        gain[leak_at] = 0
        best = int(gain.argmax())
        if spread[leak_at] <= 1e-11 * size or gain[best] <= 0.05 * spread[leak_at]:
            break
        chosen.append(best)
        factor = (gram[best] - factors[:, best] @ factors) / np.sqrt(spread[best])
        factors = np.vstack([factors, factor])
    if not chosen:
        return
    slopes = np.linalg.solve(gram[np.ix_(chosen, chosen)], gram[chosen, leak_at])
    # A few loans that break a sum, as an extended term does, pull its slopes towards zero.
    guesses = [np.sign(slopes) * (low < abs(slopes)) * (abs(slopes) < 1.5) for low in (0.5, 0.2)]
    for guess in np.unique(guesses, axis=0):
        signs = np.zeros(len(gram))
        signs[chosen], signs[leak_at] = guess, -1
        if signs @ gram @ signs < size:
            yield signs


def _refined_signs(matrix: Floats, signs: Floats, leak_at: int, tolerance: float) -> Floats:
    """Add or remove a term at a time while that makes more loans add up exactly.

    This finds the small, rare terms, such as late fees, that a regression cannot see.
    """
    signs = signs.copy()
    for _ in range(_MAX_TERMS):
        left = (matrix @ signs)[:, None]
        exact = np.array(
            [(np.abs(left + step * matrix) <= tolerance).sum(axis=0) for step in (-1, 1)]
        )
        exact *= np.abs(signs + np.array([[-1], [1]])) <= 1
        exact[:, leak_at] = 0
        if exact.max() < 2 + (np.abs(left) <= tolerance).sum():
            break
        upward, column = np.unravel_index(exact.argmax(), exact.shape)
        signs[column] += 1 if upward else -1
    return signs


def _leaked_terms(
    search: LeakSearch, names: list[str], matrix: Floats, leak_at: int, signs: Floats
) -> Iterator[Finding]:
    tolerance = _CENTS
    if is_whole(matrix[:, leak_at]):
        # Whole amounts were rounded one by one. Counts of months add up exactly.
        tolerance = 1.5 if np.abs(matrix[:, leak_at]).max() > MAX_MONTHS else 0.4
    # Small counts add up by accident, and so do zeros.
    nonzero = np.abs(matrix[:, leak_at]) >= 30 * tolerance
    signs = _refined_signs(matrix[nonzero], signs, leak_at, tolerance)
    exact = nonzero & (np.abs(matrix @ signs) <= tolerance)
    if exact.sum() < max(_MIN_ROWS, th.SUM_EXACT_SHARE * search.by_class(nonzero)[0].sum()):
        return
    signed = np.flatnonzero(signs).tolist()
    terms = [t for t in signed if _is_needed(matrix, signs, t, nonzero, tolerance)]
    leaked = [term for term in terms if names[term] in search.leaks]
    if len(terms) < 3 or _is_offset(matrix[exact][:, leaked] @ signs[leaked], tolerance):
        return
    lent = _amounts_lent(search, names, matrix, terms) + _split_of_amount(
        search, matrix, [t for t in terms if t not in leaked and signs[t] != signs[leak_at]]
    )
    # If only repaid loans add up to what was lent and more, the more may be what was agreed.
    may_be_agreed = bool(lent) and search.by_class(exact)[1].mean() < 0.1
    for term in terms:
        agreed = may_be_agreed and np.mean(matrix[:, term] != 0) > 0.9
        if term not in leaked + lent and not agreed:
            yield leak(
                "part-of-leak",
                names[term],
                f"{_equation(names, signs, terms, leak_at)} on {exact.sum():,} of "
                f"{nonzero.sum():,} loans examined, and {names[leak_at]!r} is a leak.",
            )
            yield from _near_copies(search, names[term])


def _near_copies(search: LeakSearch, term: str) -> Iterator[Finding]:
    """Find the amounts that could stand in for a term of a sum, as the investors' share can."""
    values = search.subsample(term)
    filled = np.abs(values) > 0
    if is_whole(values) or filled.sum() < _MIN_ROWS:
        return
    for name in search.numeric:
        near = np.isclose(search.subsample(name), values, rtol=th.NEAR_COPY_TOLERANCE)
        if name != term and near[filled].mean() >= th.NEARLY_ALL:
            yield leak("part-of-leak", name, f"It is all but equal to the leak {term!r}.")


def _split_of_amount(search: LeakSearch, matrix: Floats, terms: list[int]) -> list[int]:
    """Return the terms if they only stand for the amount lent, as a fee and the net advance do."""
    total = matrix[:, terms].sum(axis=1)
    matches = (np.abs(total - search.subsample(name)) <= _CENTS for name in search.loan_amounts())
    return terms if len(terms) > 1 and any(each.mean() >= th.NEARLY_ALL for each in matches) else []


def _is_offset(left: Floats, tolerance: float) -> bool:
    """Say whether the leaks leave only a constant to explain, as a range's two ends do."""
    usual = np.median(left)
    varies = np.abs(left - usual) > 3 * tolerance
    return bool(varies.sum() < 2 or (abs(usual) > tolerance and varies.mean() < 0.5))


def _is_needed(matrix: Floats, signs: Floats, term: int, nonzero: Array, tolerance: float) -> bool:
    """Say whether a term makes loans add up far more often than another loan's value would."""
    left, own = (matrix @ signs)[nonzero], matrix[nonzero, term]

    def explained(values: Floats) -> int:
        exact = np.abs(left + signs[term] * (values - own)) <= tolerance
        return int(np.sum(exact & (np.abs(values) > 3 * tolerance)))

    # A term in months is the same for most loans, yet no sum holds without it.
    always_counts = bool(np.all(np.abs(own) > 3 * tolerance))
    return always_counts or explained(own) >= 2 + 3 * explained(np.roll(own, 1))


def _amounts_lent(
    search: LeakSearch, names: list[str], matrix: Floats, terms: list[int]
) -> list[int]:
    """Pick out the terms that were fixed at the decision, as in lent = repaid + outstanding."""
    sizes = np.abs(matrix).mean(axis=0)
    candidates = [t for t in terms if names[t] not in search.leaks and not name_hint(names[t])]
    if chosen := [term for term in candidates if is_round(matrix[:, term])]:
        return chosen
    large = [
        term
        for term in candidates
        if np.mean(matrix[:, term] > 0) >= 0.98
        and sizes[term] >= 0.6 * sizes[terms].max()
        and search.bins(names[term]).auc < th.AMOUNT_LENT_AUC
    ]
    return sorted(large, key=sizes.__getitem__)[-1:]


def _equation(names: list[str], signs: Floats, terms: list[int], leak_at: int) -> str:
    left, right = (
        " + ".join(repr(names[term]) for term in terms if signs[term] == sign) or "0"
        for sign in (signs[leak_at], -signs[leak_at])
    )
    return f"{left} = {right}"

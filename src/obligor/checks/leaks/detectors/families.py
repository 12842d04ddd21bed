"""Columns that belong with a leak: set on the same loans, or in the same numbered series."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np

from obligor.base.arrays import Array
from obligor.checks.columns import ranks
from obligor.checks.findings import Finding, doubt, leak
from obligor.checks.leaks import thresholds as th
from obligor.checks.leaks.search import LeakSearch

_MAX_STATUSES = 8
# Among fewer loans, two columns are set on the same ones by chance.
_MIN_LOANS, _MIN_EVENT_LOANS = 50, 10
_LAST_NUMBER = re.compile(r"(.*?)(\d+)(\D*)", re.DOTALL)


@dataclass(frozen=True)
class _Event:
    """The loans on which a leak is set. It is ``predictive`` if they are mostly of one outcome."""

    leak: str
    loans: Array
    predictive: bool
    is_code: bool = False


def filled_with_leaks(search: LeakSearch) -> Iterator[Finding]:
    """Find the fields that are written at the same event as a leak, or only after it."""
    events = [event for name in search.new_leaks("blanks") for event in _events(search, name)]
    for name, is_blanks, pattern, event, same in _matches(search, events):
        count = int(pattern.sum())
        if same:
            evidence = f"It is set on the same {event.loans.sum():,} loans as {event.leak!r}."
            yield leak("filled-with-leak", name, evidence)
        elif _log_p_of_subset(search, pattern, event.loans) >= th.LEAK_LOG_P:
            evidence = f"It is set on {count:,} loans, and {event.leak!r} is set on all of them."
            # An honest count can be zero wherever a leak is, for a cause that the two share.
            yield leak("filled-with-leak", name, evidence) if is_blanks else doubt(name, evidence)


def follow_status(search: LeakSearch) -> Iterator[Finding]:
    """Find columns, such as today's balance, that tell the open loans from the closed."""
    defaulted = search.sample.outcomes == 1
    is_open, repaid = ~search.ended & ~defaulted, search.ended & ~defaulted
    groups = {"open": is_open, "closed": ~is_open, "repaid": repaid, "not repaid": ~repaid}
    events = [_Event(label, loans, predictive=False) for label, loans in groups.items()]
    if min(is_open.sum(), repaid.sum()) >= _MIN_EVENT_LOANS:
        for name, _, pattern, event, _ in _matches(search, events):
            evidence = f"It picks out the {event.loans.sum():,} loans that are {event.leak}."
            if _log_p_of_subset(search, pattern & event.loans, event.loans) >= th.LEAK_LOG_P:
                yield leak("filled-with-leak", name, evidence)


def _matches(
    search: LeakSearch, events: list[_Event]
) -> Iterator[tuple[str, bool, Array, _Event, bool]]:
    """Yield each pattern that is the same as an event, or else lies within a predictive one.

    With its column's name comes whether it is the pattern of blanks, and last whether it is the
    same.
    """
    total = len(search.sample)
    if not events or total < _MIN_LOANS:
        return
    bits = np.array([_packed(event.loans) for event in events])
    sizes = np.bitwise_count(bits).sum(axis=1, dtype=int)
    allowed = (1 - th.NEARLY_ALL) * np.minimum(sizes, total - sizes)
    predictive = np.array([event.predictive for event in events])
    is_code = np.array([event.is_code for event in events])
    for name in search.candidates:
        # A kind of loan may fix a leak's numeric code, as a plan's type fixes its length.
        is_kind = search.level_count(name) > 2
        for place, pattern in enumerate(_patterns(search, name)):
            count = np.count_nonzero(pattern)
            shared = np.bitwise_count(bits & _packed(pattern)).sum(axis=1, dtype=int)
            same = (sizes + count - 2 * shared <= allowed) & ~(is_kind & is_code)
            within = predictive & (shared == count) & (place == 0 or not is_kind)
            for is_same, found in ((True, same), (False, within)):
                if count and found.any():
                    smallest = events[np.where(found, sizes, total + 1).argmin()]
                    yield name, place == 0, pattern, smallest, is_same
                    break


def _packed(marks: Array) -> Array:
    bits = np.packbits(marks)
    return np.append(bits, np.zeros(-len(bits) % 8, np.uint8)).view(np.uint64)


def _log_p_of_subset(search: LeakSearch, pattern: Array, event: Array) -> float:
    """Return minus the log of the chance that loans of those vintages all fall in the event."""
    vintage = search.vintages
    share = np.bincount(vintage, event) / np.bincount(vintage).clip(1)
    return float(-np.log(share[vintage[pattern]]).sum())


def _patterns(search: LeakSearch, name: str) -> Iterator[Array]:
    """Yield where a column is filled, is not at its lowest or highest value, and has each status.

    The lowest is an amount's zero, and either may be a flag's "no".
    """
    values = search.all_values[name]
    known = ~np.isnan(values)
    yield known
    if known.any():
        yield values > np.fmin.reduce(values)
        yield values < np.fmax.reduce(values)
    for status in _statuses(search, name):
        yield values == status
        yield values != status


def _statuses(search: LeakSearch, name: str) -> Array:
    """Return the values of a column that has a few, whether words or numeric codes."""
    bins = search.bins(name)
    used = np.flatnonzero(bins.used[:-1])
    if not 2 < len(used) <= _MAX_STATUSES or not bins.single[used].all():
        return used[:0]
    return used if bins.cuts is None else bins.cuts[used // 2]


def _events(search: LeakSearch, name: str) -> Iterator[_Event]:
    is_date, is_status = bool(search.date_columns([name])), search.level_count(name) > 2
    has_codes = not is_status and len(_statuses(search, name)) > 0
    only_blanks = is_date or _has_no_zero(search, name)
    for place, pattern in enumerate(islice(_patterns(search, name), 1 if only_blanks else None)):
        size, lift = int(pattern.sum()), _lift(search, pattern)
        # A column may be blank because of an event, as a balance is once the loan is repaid.
        emptied = place == 0 and _lift(search, ~pattern) > th.BLANK_EVENT_LIFT
        # A current valuation exists for the same loans as the first one. That is a kind of loan
        # and not an event, and it has little to do with the outcome.
        predictive = emptied or lift > th.EVENT_LIFT
        dated = is_date and (size > 1 or search.sample.outcomes[pattern].any())
        is_event = predictive or dated or (is_status and lift > th.STATUS_LIFT)
        if is_event and size <= th.EVENT_MAX_SHARE * len(pattern):
            yield _Event(name, pattern, predictive, is_code=has_codes and place > 0)


def _has_no_zero(search: LeakSearch, name: str) -> bool:
    """Say whether a column is a few numbers of which none can mean "nothing happened".

    A plan lasts 2 or 3 months as its type says. A flag or a status has a 0 or a 1.
    """
    few = search.bins(name).used.sum() <= _MAX_STATUSES
    return bool(few and search.numbers([name]) and not np.any(search.all_values[name] <= 1))


def _lift(search: LeakSearch, pattern: Array) -> float:
    """Return how many times likelier one class is to be among these loans than the other."""
    goods, defaults, _ = np.split(pattern, [search.goods, search.goods + search.defaults])
    if goods.sum() + defaults.sum() < _MIN_EVENT_LOANS or not (len(goods) and len(defaults)):
        return 1
    seldom, often = sorted((goods.mean(), defaults.mean()))
    return float(often / max(seldom, 1e-9))


def numbered_series(search: LeakSearch) -> Iterator[Finding]:
    """Doubt the rest of a series such as BAL1 to BAL43 that has leaks, and those parallel to it."""
    series: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for name in search.values:
        if parts := _LAST_NUMBER.fullmatch(name):
            series[parts[1], parts[3]][int(parts[2])] = name
    long = [dict(sorted(each.items())) for each in series.values() if len(each) >= th.MIN_SERIES]
    for leaky in long:
        names = list(leaky.values())
        count = sum(name in search.leaks for name in names)
        if count < max(2, th.SERIES_LEAK_SHARE * len(names)) or not _one_quantity(search, names):
            continue
        leaks = f"{count:,} of {names[0]!r} to {names[-1]!r} are leaks"
        yield from (doubt(name, f"In its series, {leaks}.") for name in names)
        for other in long:
            if abs(max(other) - max(leaky)) <= 1 and other is not leaky:
                evidence = f"It is numbered like another series, in which {leaks}."
                yield from (doubt(name, evidence) for name in other.values())


def _one_quantity(search: LeakSearch, names: list[str]) -> bool:
    """Tell one quantity over several periods from unrelated columns named X1, X2 and so on."""
    ranked = (ranks(search.subsample(name)) for name in names)
    return bool(np.median([a @ b for a, b in pairwise(ranked)]) >= th.SERIES_CORRELATION)


def fill_with_age(search: LeakSearch) -> Iterator[Finding]:
    """Doubt a block such as the payments of months 1 to 12, each blank until a loan is that old."""
    if search.sample.dates is None:
        return
    month = search.sample.dates.astype("M8[M]").astype(int)
    age = month.max() - month
    first_filled = {}
    for name, values in search.all_values.items():
        known = ~np.isnan(values)
        if 0 < (youngest := age[known].min(initial=age.max())) <= th.BLOCK_MAX_MONTHS:
            # So many loans that are younger would not all be blank by chance.
            share = known[(age >= youngest) & (age < youngest + 3)].mean()
            if share >= 0.5 and np.sum(age < youngest) * share >= th.LEAK_LOG_P:
                first_filled[name] = youngest
    if len(set(first_filled.values())) >= th.BLOCK_MIN_STEPS:
        for name, months in first_filled.items():
            yield doubt(
                name,
                f"It is blank for every loan of the latest {months} months. It is one of "
                f"{len(first_filled):,} columns that fill in, one after another, as loans age.",
            )

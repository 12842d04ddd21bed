"""Parts of a column in which nearly every loan, or hardly any, defaulted."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from obligor.base.arrays import Array
from obligor.checks.columns import figure
from obligor.checks.leaks import thresholds as th
from obligor.checks.leaks.bins import Bins

# "unusual": anything but the one value that nearly all of the other class has.
Shape = Literal["tail", "level", "blank", "unusual"]

_MAX_CODES = 12


@dataclass(frozen=True)
class Region:
    """Loans picked out by one column. A ``decisive`` region is too large to be honest."""

    where: str
    shape: Shape
    goods: int
    defaults: int
    risky: bool
    share: float
    decisive: bool

    def describe(self, subject: str) -> str:
        count = self.goods + self.defaults
        which = {0: "none", count: "all"}.get(self.defaults, f"{self.defaults:,}")
        whole = "defaults" if self.risky else "good loans"
        return (
            f"{subject} is {self.where} on {count:,} loans, {which} of which defaulted. "
            f"They hold {self.share:.0%} of all {whole}."
        )


@dataclass(frozen=True)
class _Candidates:
    """Nested regions: their counts by class, smallest first, and how to describe one."""

    shape: Shape
    counts: Array
    where: Callable[[int], str]
    amounts: bool = False


def find_regions(bins: Bins) -> list[Region]:
    """Return the regions too pure for chance, decisive ones first and then by size."""
    totals = bins.counts.sum(axis=1)
    found = [
        region
        for candidates in _candidates(bins)
        for region in (_risky(candidates, totals), _safe(candidates, totals))
        if region is not None
    ]
    return sorted(found, key=lambda r: (not r.decisive, not r.risky, -r.share))


def _candidates(bins: Bins) -> Iterator[_Candidates]:
    counts = bins.counts
    if counts[:, -1].any():
        yield _Candidates("blank", counts[:, -1:], lambda _: "blank")
    for usual in {int(row.argmax()) for row in counts if row.max() >= 0.95 * row.sum()}:
        if bins.single[usual]:
            rest = counts.sum(axis=1, keepdims=True) - counts[:, [usual]]
            yield _Candidates(
                "unusual", rest, _always(f"not {bins.value(usual)}"), bins.are_amounts
            )
    if bins.cuts is None or _are_codes(counts):
        yield from _level_tails(bins)
    if bins.cuts is not None:
        yield from _number_tails(counts[:, :-1], bins.cuts)


def _are_codes(counts: Array) -> bool:
    """Say whether nearly all of a numeric column's loans have one of a few values."""
    at_cuts = counts[:, 1::2].sum(axis=0)
    return bool(np.count_nonzero(at_cuts) <= _MAX_CODES and at_cuts.sum() >= 0.95 * counts.sum())


def _always(where: str) -> Callable[[int], str]:
    return lambda _: where


def _number_tails(counts: Array, cuts: Array) -> Iterator[_Candidates]:
    if len(cuts) < 2:
        return

    def low(last: int) -> str:
        return f"{'at most' if last % 2 else 'below'} {figure(cuts[last // 2])}"

    def high(last: int) -> str:
        return f"{'at least' if last % 2 else 'above'} {figure(cuts[-1 - last // 2])}"

    yield _Candidates("tail", counts[:, :-1].cumsum(axis=1), low)
    yield _Candidates("tail", counts[:, :0:-1].cumsum(axis=1), high)


def _level_tails(bins: Bins) -> Iterator[_Candidates]:
    """Order the levels by default rate, leaving out those small enough to be pure by chance."""
    goods, defaults = bins.counts
    overall, size = defaults.sum() / bins.counts.sum(), goods + defaults
    for purity, chance in ((defaults, overall), (goods, 1 - overall)):
        large = np.flatnonzero(bins.single & (size * -np.log(chance) >= 3 + np.log(len(size))))
        order = large[np.argsort(-purity[large] / size[large], kind="stable")]
        if len(order):
            yield _Candidates("level", bins.counts[:, order].cumsum(axis=1), _among(bins, order))


def _among(bins: Bins, order: Array) -> Callable[[int], str]:
    def where(last: int) -> str:
        named = " or ".join(bins.value(place) for place in order[: min(last + 1, 3)])
        return named if last < 3 else f"{named} or one of {last - 2:,} other levels"

    return where


def _risky(candidates: _Candidates, totals: Array) -> Region | None:
    goods, defaults = candidates.counts
    purity, share = defaults / np.maximum(goods + defaults, 1), defaults / totals[1]
    # How much likelier a default is to be in the region than a good loan is.
    lift = share * totals[0] / (goods + 1)
    overall = totals[1] / totals.sum()
    log_p = (goods + defaults) * _divergence(purity, overall)
    certain, high_lift = purity >= 0.99, lift >= 150
    if candidates.shape == "unusual":
        # An honest flag can be nine parts defaults. An honest amount hardly ever is.
        charged = candidates.amounts & (purity >= 0.9) & (lift >= 20) & (share >= 0.2)
        extreme = certain | charged | (high_lift & (purity >= 0.95))
    else:
        extreme = certain & high_lift
    large = extreme & (share >= th.REGION_DEFAULT_SHARE[candidates.shape])
    most = (share >= 0.5) & (purity >= 0.9) & (lift >= 75)
    decisive = (large | most) & (log_p >= th.LEAK_LOG_P)
    pure = (purity >= 0.97) & (log_p >= th.NOTE_LOG_P)
    return _largest(candidates, pure, decisive, share, risky=True)


def _safe(candidates: _Candidates, totals: Array) -> Region | None:
    goods, defaults = candidates.counts
    share = goods / totals[0]
    expected = share * totals[1]
    pure = (expected * (1 - totals[1] / totals.sum()) >= th.REGION_MIN_EXPECTED) & (
        defaults <= expected / 50
    )
    decisive = pure & (share >= th.REGION_GOOD_SHARE[candidates.shape])
    if candidates.shape in ("tail", "level") and decisive.any():
        decisive &= _ends_abruptly(candidates.counts, totals)
        decisive &= expected >= th.TAIL_MIN_EXPECTED
    return _largest(candidates, pure, decisive, share, risky=False)


def _ends_abruptly(counts: Array, totals: Array) -> Array:
    """Say whether risk is average just past each region. An honest score's rises gradually."""
    size = counts.sum(axis=0)
    beyond = np.minimum(np.searchsorted(size, size + 0.1 * totals.sum()), len(size) - 1)
    rate = (counts[1, beyond] - counts[1]) / np.maximum(size[beyond] - size, 1)
    return rate >= 0.7 * totals[1] / totals.sum()


def _largest(
    candidates: _Candidates, pure: Array, decisive: Array, share: Array, *, risky: bool
) -> Region | None:
    for chosen in (pure & decisive, decisive, pure):
        if chosen.any():
            last = int(np.flatnonzero(chosen)[-1])
            goods, defaults = candidates.counts[:, last].tolist()
            where, size = candidates.where(last), float(share[last])
            return Region(
                where, candidates.shape, goods, defaults, risky, size, bool(decisive[last])
            )
    return None


def _divergence(rate: Array, overall: float) -> Array:
    """Return Kullback and Leibler's divergence of one default rate from another."""
    rate = rate.clip(1e-9, 1 - 1e-9)
    return rate * np.log(rate / overall) + (1 - rate) * np.log((1 - rate) / (1 - overall))

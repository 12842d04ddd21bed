"""A column's bins: which one a loan falls in, what each is called, and its weight of evidence."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.features.values import Lookup, Value

BLANK, OTHER = "(blank)", "(any other)"

# A bin has full credibility once it is large enough to expect this many of the rarer outcome.
_CREDIBLE_OUTCOMES = 5


@dataclass(frozen=True)
class Bins:
    """Intervals of a value, each closed at its lower edge; then special codes; then blanks.

    A category's value is a lookup of its bin's number, which also covers a blank.
    """

    value: Value
    cuts: tuple[float, ...]
    special_codes: tuple[float, ...] = ()

    @classmethod
    def of_groups(cls, column: str, groups: tuple[tuple[str, ...], ...]) -> "Bins":
        """Return a bin for each group of levels, one for any other level, and one for blanks."""
        levels = {level: float(number) for number, group in enumerate(groups) for level in group}
        lookup = Lookup(column=column, levels=levels, unseen=len(groups), blank=len(groups) + 1)
        return cls(lookup, tuple(map(float, range(1, len(groups) + 2))))

    def __len__(self) -> int:
        if isinstance(self.value, Lookup):
            return len(self.cuts) + 1
        return len(self.cuts) + len(self.special_codes) + 2

    def positions(self, values: Floats) -> Array:
        """Return the number of the bin that each of the value's ``values`` falls in."""
        found = np.searchsorted(self.cuts, values, side="right")
        for number, code in enumerate(self.special_codes, start=len(self.cuts) + 1):
            found[values == code] = number
        found[np.isnan(values)] = len(self) - 1
        return found

    def members(self) -> list[list[str]]:
        """Describe what each bin holds: its levels, or one label. Cuts are printed in full."""
        if not isinstance(self.value, Lookup):
            codes = [f"{_in_full(code)} (special)" for code in self.special_codes]
            return [[label] for label in (*self._intervals(), *codes, BLANK)]
        members: list[list[str]] = [[] for _ in range(len(self))]
        named = [*self.value.levels.items(), (OTHER, self.value.unseen), (BLANK, self.value.blank)]
        positions = self.positions(np.array([number for _, number in named]))
        for (name, _), position in zip(named, positions, strict=True):
            members[position].append(name)
        return members

    def _intervals(self) -> list[str]:
        cuts = [_in_full(cut) for cut in self.cuts]
        if not cuts:
            return ["any number"]
        between = [f"{low} to < {high}" for low, high in pairwise(cuts)]
        return [f"< {cuts[0]}", *between, f"≥ {cuts[-1]}"]


def _in_full(number: float) -> str:
    return repr(float(number) + 0.0).removesuffix(".0")


@dataclass(frozen=True)
class Totals:
    """All the good loans and all the defaults, against which a bin is weighed.

    >>> Totals(goods=900, bads=100).woe(np.array([160, 380]), np.array([40, 20])).round(6)
    array([-0.81093 ,  0.747214])
    """

    goods: float
    bads: float

    @property
    def loans(self) -> float:
        return self.goods + self.bads

    @property
    def credible_loans(self) -> float:
        """The size from which a bin's own default rate is taken as it stands."""
        return self.loans * min(_CREDIBLE_OUTCOMES / min(self.goods, self.bads), 0.2)

    def woe(self, goods: Floats, bads: Floats) -> Floats:
        """Return the weight of evidence, ln(share of goods / share of bads). Positive is safer.

        A small bin is first filled up to a credible size with average loans, and one with a single
        outcome gets at least a tenth of that. So an empty bin has 0, and none is infinite.
        """
        least = np.where((goods <= 0) | (bads <= 0), self.credible_loans / 10, 0)
        added = np.maximum(self.credible_loans - goods - bads, least) / self.loans
        return np.log((goods / self.goods + added) / (bads / self.bads + added))

    def information(self, goods: Floats, bads: Floats) -> Floats:
        """Return each bin's part of its column's information value."""
        return (goods / self.goods - bads / self.bads) * self.woe(goods, bads)

"""Whole numbers that are not amounts: calendar years, and codes such as an industry's."""

import numpy as np

from obligor.base.arrays import Floats
from obligor.loans.vocabulary import consists_of, mentions, terms
from obligor.reading.ages import UNKNOWN_YEARS

_FIRST_YEAR, _LAST_YEAR = 1800, 2100
# Without a name to go by, years lie in this range, and there are at least this many.
_USUAL_YEARS, _MIN_YEARS = (1900, 2060), 3
_MAX_SLIP_SHARE = 0.01
_QUANTITIES = "amount money income rate percent term days months years grade bureau_score".split()


def holds_years(name: str, values: Floats) -> bool:
    """Say whether a column's values are calendar years.

    >>> holds_years("built", np.r_[1987.0, 2004, 2011]), holds_years("rent", np.r_[1900.0, 2000])
    (True, False)
    """
    values = values[~np.isnan(values)]
    named = mentions(name, "years", "birth")
    if named:
        values = values[(values > UNKNOWN_YEARS[0]) & (values < UNKNOWN_YEARS[1])]
    if not len(values) or (values != np.floor(values)).any():
        return False
    if named:
        return bool(np.mean((values < _FIRST_YEAR) | (values > _LAST_YEAR)) <= _MAX_SLIP_SHARE)
    usual = _USUAL_YEARS[0] <= values.min() and values.max() <= _USUAL_YEARS[1]
    return bool(usual and len(np.unique(values)) >= _MIN_YEARS and (values % 5).any())


def names_codes(name: str) -> bool:
    """Say whether a name shows that its numbers are labels, with no order.

    >>> [names_codes(name) for name in ("NAICS", "cod_sucursal", "num_branch", "type_a_amount")]
    [True, True, False, False]
    """
    found = [term for term in terms(name) if "digits" not in term.concepts]
    if not found or mentions(name, *_QUANTITIES):
        return False
    first, last = found[0].concepts, found[-1].concepts
    if "code" in first | last:
        return "count" not in first | last
    # "Branch number" is a code, and "number of branches" a count.
    plain = consists_of(name, "coded number? qualifier? loan? borrower? digits?")
    return plain and "count" not in first

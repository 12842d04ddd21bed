"""Traits that a lender may not use, found from a column's name, its levels or its values.

They are the prohibited bases of the US Equal Credit Opportunity and Fair Housing Acts and the
protected characteristics of the UK Equality Act, with postcodes as their usual proxy.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

import numpy as np
import polars as pl

from obligor.base.errors import listing
from obligor.checks.columns import SAMPLE_ROWS, as_numbers, filled, is_category, levels_of, sampled
from obligor.checks.findings import Finding, warning
from obligor.loans.vocabulary import Term, consists_of, mentions, terms

# Each trait's concepts: those that name it anywhere, and those that name it only on their own.
_NAMES = {
    "sex": ("sex", ("sex_level", "title_level")),
    "race or colour": ("race", ("race_alone", "race_level", "colour_level")),
    "religion": ("religion", ("religion_alone", "religion_level")),
    "marital status": ("marital_status", ("marital_status_alone", "marital_level")),
    "familial status": ("familial_status", ()),
    "national origin": ("nationality", ("nationality_alone",)),
    "age": ("birth", ("age",)),
    "disability": ("disability", ("disability_alone",)),
    "pregnancy or maternity": ("pregnancy", ()),
    "sexual orientation": ("orientation", ("orientation_alone", "orientation_level")),
    "receipt of public assistance": ("public_assistance", ("public_assistance_alone",)),
    "postcode": ("postcode", ("postcode_alone",)),
}
# Words that leave a name about a person, as in "main_applicant_age_band".
_ABOUT_A_PERSON = "person? borrower? qualifier? origination? years? months? days? digits?"
# Two levels of one of these concepts show the trait.
_LEVELS = {
    "sex_level": "sex",
    "title_level": "sex",
    "marital_level": "marital status",
    "race_level": "race or colour",
    "religion_level": "religion",
    "orientation_level": "sexual orientation",
}
# One level is enough for these, as in a source of income, if it is not rare.
_SINGLE_LEVELS = ("receipt of public assistance", "pregnancy or maternity", "disability")
_MIN_LEVEL_SHARE = 0.01
_MAX_LEVELS = 30
# Among more levels than this, M and F are more likely to be codes for something else.
_MAX_LETTERS = 3


def protected_traits(columns: Mapping[str, pl.Series]) -> dict[str, str]:
    """Return the columns that hold a protected trait, each with that trait."""
    found = {name: protected_trait(name, column) for name, column in columns.items()}
    for family in _one_hot_families(columns):
        if trait := _trait_of_levels(family.values()):
            found |= {name: found[name] or trait for name in family}
    return {name: trait for name, trait in found.items() if trait is not None}


def protected_trait(name: str, column: pl.Series) -> str | None:
    """Return the protected trait that a column holds, if it seems to hold one.

    >>> blank = pl.Series([])
    >>> [protected_trait(name, blank) for name in ("BorrowerAge", "account_age", "Geschlecht")]
    ['age', None, 'sex']
    """
    for trait, (anywhere, alone) in _NAMES.items():
        # Zip is also a lender.
        if mentions(name, anywhere) and not (trait == "postcode" and mentions(name, "money")):
            return trait
        if any(consists_of(name, f"{concept} {_ABOUT_A_PERSON}") for concept in alone):
            return trait
    if mentions(name, "age") and _is_persons_age(name, column):
        return "age"
    return _trait_in_levels(name, column) if is_category(column) else None


def unread_names(names: Collection[str]) -> Iterator[Finding]:
    """Warn if most names mean nothing in any language of the vocabulary."""
    unread = [name for name in names if not any(map(_is_word, terms(name)))]
    if 2 * len(unread) > len(names):
        yield warning(
            "unread-names",
            None,
            f"{len(unread):,} of {len(names):,} column names are not understood "
            f"({listing(unread, 3)}), so protected traits could not be checked by name. Name any "
            "that hold age, sex, race, marital status or the like with --protected.",
        )


def _is_word(term: Term) -> bool:
    """Say whether a term is known, and too long to be a word of another language by chance."""
    text, concepts = term
    return bool(concepts) and not text.isdigit() and (len(text) > 2 or not text.isascii())


def _is_persons_age(name: str, column: pl.Series) -> bool:
    """Tell a person's age from a thing's: by the other words, or else by the values."""
    person, thing = mentions(name, "person", "borrower"), mentions(name, "thing")
    if thing and not person:
        return False
    if not column.dtype.is_numeric():
        return not thing and not consists_of(name, f"age loan {_ABOUT_A_PERSON}")
    values = filled(as_numbers(sampled(column)))
    if not len(values):
        return False
    # A thing's age starts near zero, and a borrower's at adulthood. Zero may mean unknown.
    low, median, high = np.quantile(
        values[values != 0] if values.any() else values, [0.02, 0.5, 0.95]
    )
    return bool(low >= 15 and 20 <= median <= 75 and high <= 100)


def _trait_in_levels(name: str, column: pl.Series) -> str | None:
    sample = sampled(column)
    if sample.n_unique() > _MAX_LEVELS:
        return None
    levels = levels_of(sample)
    if len(levels) <= _MAX_LETTERS and {"m", "f"} <= {level.lower() for level in levels}:
        return "sex"
    if (trait := _trait_of_levels(levels)) or mentions(name, "reason"):
        return trait
    for trait in _SINGLE_LEVELS:
        named = [level for level in levels if mentions(level, _NAMES[trait][0])]
        if named and sample.cast(pl.String).is_in(named).sum() >= _MIN_LEVEL_SHARE * len(sample):
            return trait
    return None


def _trait_of_levels(levels: Collection[str]) -> str | None:
    for concept, trait in _LEVELS.items():
        # White and black alone may be the colours of cars.
        also = {"colour_level"} if concept == "race_level" else set()
        found = {
            term
            for level in levels
            for term in terms(level)
            # A single letter says nothing in the Latin alphabet.
            if term.concepts & {concept, *also}
            and not (len(term.text) == 1 and term.text.isascii())
        }
        if len(found) >= 2 and any(concept in term.concepts for term in found):
            return trait
    return None


def _one_hot_families(columns: Mapping[str, pl.Series]) -> Iterator[dict[str, str]]:
    """Yield the two-valued columns that share a prefix, each with the level that it stands for."""
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for name, column in columns.items():
        parts = re.fullmatch(r"(.+)[_=:.](.+)", name)
        if parts and column.head(SAMPLE_ROWS).drop_nulls().n_unique() <= 2:
            families[parts[1]][name] = parts[2]
    return iter(families.values())

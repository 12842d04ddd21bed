"""Traits that a lender may not use, known by whole words of their names or by their levels."""

import polars as pl

from obligor.checks.columns import is_category, levels_of, mentions, phrase

_NAMES = {
    "sex": "sex|gender|male|female",
    "race": "race|racial|ethnic|ethnicity|hispanic|caste",
    "religion": "religion|religious",
    "marital status": "marital(status)?|marriage|married|divorced|widowed"
    "|(family|personal|civil) status",
    "nationality": "nationality|citizen(ship)?|foreign (worker|national)|national origin"
    "|native country|birthplace|immigrant",
    "age": "birth(date|day|year)?|dateofbirth|dob|yob|born",
    "postcode": "zip(code)?|post ?code|postal(code)?|plz|pincode",
}
# "Age" is a person's when it stands alone or beside these. Beside others it is a thing's.
_WITH_AGE = set(
    """
    age applicant applicants app appl borrower borrowers borr customer cust client person
    holder cardholder owner member user debtor obligor primary secondary co coapplicant joint
    spouse guarantor year years yr yrs month months day days in at of the s on application
    origination orig decision approval current group grp band bin bucket range category cat
    class bracket num above over under below youngest
    """.split()
)
_LEVELS = {
    "sex": ({"male", "female"}, {"m", "f"}, {"man", "woman"}),
    "marital status": ({"married", "single"}, {"married", "divorced"}, {"married", "unmarried"}),
    "race": ({"white", "black", "asian"}, {"caucasian", "asian"}),
    "religion": ({"christian", "muslim"}, {"catholic", "protestant"}, {"hindu", "muslim"}),
}
_MOST_LEVELS = 12
# With more levels than this, M and F are more likely to be codes for something else.
_MOST_LETTERS = 3


def protected_trait(name: str, column: pl.Series) -> str | None:
    """Return the protected trait that a column holds, if it seems to hold one.

    >>> blank = pl.Series([])
    >>> [protected_trait(name, blank) for name in ("BorrowerAge", "account_age", "mortgage")]
    ['age', None, None]
    """
    for trait, pattern in _NAMES.items():
        if mentions(name, pattern):
            return trait
    words = {word for word in phrase(name).split() if not word.isdigit()}
    if "age" in words and words <= _WITH_AGE:
        return "age"
    return _trait_in_levels(column) if is_category(column) else None


def _trait_in_levels(column: pl.Series) -> str | None:
    if column.n_unique() > _MOST_LEVELS:
        return None
    levels = levels_of(column)
    words = {word for level in levels for word in phrase(level).split() if len(word) > 1}
    if len(levels) <= _MOST_LETTERS:
        words |= {level.lower() for level in levels}
    return next(
        (trait for trait, signs in _LEVELS.items() if any(sign <= words for sign in signs)), None
    )

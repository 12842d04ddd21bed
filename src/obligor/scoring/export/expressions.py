"""The small language in which a model's arithmetic is written once, for every target.

A ``float`` is a double, and an ``int`` a count or a rank. A blank (``None``) spreads through
arithmetic and fails every comparison, which is what NULL does in SQL and NaN in ONNX.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

Arithmetic = Literal["+", "-", "*", "/", "ratio", "abs", "exp", "floor", "whole", "or_else"]
Test = Literal["<", "<=", ">", ">=", "=", "is_blank"]


@dataclass(frozen=True, eq=False)
class Input:
    """A column of the table: a finite number, a date as days since 1970, or a level.

    A level is text without its padding and in lower case, and with ``plain_gaps`` each run of
    spaces, hyphens and underscores in it is one space. ``as_is`` leaves a cell untouched.
    """

    column: str
    kind: Literal["number", "date", "level", "as_is"]
    plain_gaps: bool = False


@dataclass(frozen=True, eq=False)
class Infinities:
    """How many of these numeric columns hold an infinity, which their inputs read as a blank."""

    columns: Sequence[str]


@dataclass(frozen=True, eq=False)
class Step:
    """A result that is worked out once, however often it is used."""

    expression: "Expression"


@dataclass(frozen=True, eq=False)
class Call:
    """An operator on its operands.

    ``+`` takes any number of them. ``ratio`` is a division that is blank for a zero denominator,
    ``whole`` makes an integer of a whole number, and ``or_else`` fills a blank.
    """

    operator: Arithmetic | Test
    operands: Sequence["Expression"]


@dataclass(frozen=True, eq=False)
class Case:
    """The result that goes with the first test to hold."""

    branches: Sequence[tuple["Expression", "Expression"]]
    otherwise: "Expression"


@dataclass(frozen=True, eq=False)
class Match:
    """The number that goes with a level. A blank level is the empty text."""

    level: Input
    numbers: dict[str, float]
    otherwise: float


@dataclass(frozen=True, slots=True)
class Split:
    """A tree that goes left where its feature is at most ``threshold``. A leaf is a float."""

    feature: int
    threshold: float
    blank_goes_left: bool
    left: "Split | float"
    right: "Split | float"


@dataclass(frozen=True, eq=False)
class Forest:
    """The sum of trees over ``features``, of which only some ``may_be_blank``."""

    features: Sequence["Expression"]
    may_be_blank: Sequence[bool]
    trees: Sequence[Split]


Expression: TypeAlias = (
    Input | Infinities | Step | Call | Case | Match | Forest | float | str | None
)


def call(operator: Arithmetic | Test, *operands: Expression) -> Call:
    """Apply ``operator``."""
    return Call(operator, operands)


def case(branches: Sequence[tuple[Expression, Expression]], otherwise: Expression) -> Expression:
    """Choose among ``branches``, of which there may be none."""
    return Case(branches, otherwise) if branches else otherwise


def unused_name(name: str, taken: Sequence[str], prefix: str) -> str:
    """Prefix ``name`` until it differs from all that are ``taken``, in any letter case.

    >>> unused_name("grade", ["Grade", "dti"], "model_")
    'model_grade'
    """
    lowered = {other.lower() for other in taken}
    while name.lower() in lowered:
        name = prefix + name
    return name

"""The one error that users are meant to see, and helpers that word it."""

import difflib
import importlib.util
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the cause and the fix; a command exits with status 2."""


def require_extra(module: str, extra: str, purpose: str) -> None:
    """Stop with the install command unless the optional ``module`` is installed."""
    if importlib.util.find_spec(module) is None:
        raise InputError(
            f"{purpose} needs the '{extra}' extra. "
            f'In a clone of obligor, run: pip install ".[{extra}]"'
        )


def listing(values: Iterable[object], limit: int = 8) -> str:
    """Quote a few values for a message.

    >>> listing("abcd", limit=2)
    "'a', 'b' and 2 more"
    """
    shown = [repr(value) for value in values]
    rest = f" and {len(shown) - limit:,} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + rest


def suggestion(name: str, known: Iterable[str]) -> str:
    """Point from a mistyped name to the nearest known one, or list them.

    >>> suggestion("lightbgm", ["logistic", "lightgbm"])
    "Did you mean 'lightgbm'?"
    """
    names = list(known)
    nearest = difflib.get_close_matches(name, names, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from {listing(names, 25)}."

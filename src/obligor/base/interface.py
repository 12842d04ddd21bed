"""Which interface the user came through, so that advice names only options that they have."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

Interface = Literal["python", "command", "service"]

_interface: ContextVar[Interface] = ContextVar("interface", default="python")


@contextmanager
def used_through(interface: Interface) -> Iterator[None]:
    """Word the advice inside the block for ``interface``."""
    token = _interface.set(interface)
    try:
        yield
    finally:
        _interface.reset(token)


def or_pass(option: str, *values: str, column: str | None = None) -> str:
    """Offer an option as a further remedy. The service has none to offer.

    >>> or_pass("unit", "percent", column="rate")
    ", or pass unit={'rate': 'percent'}"
    >>> with used_through("command"):
    ...     or_pass("date_order", "dmy", "mdy")
    ', or pass --date-order dmy or --date-order mdy'
    """
    if _interface.get() == "service":
        return ""
    if _interface.get() == "command":
        prefix = f"--{option.replace('_', '-')} " + (f"{column}=" if column else "")
        return ", or pass " + " or ".join(prefix + value for value in values)
    given = [{column: value} if column else value for value in values]
    return ", or pass " + " or ".join(f"{option}={value!r}" for value in given)

"""Progress and notices. Library code reports here; the caller decides what is shown."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

# What a user must be told even though the job goes on. Logging sends it to standard error.
_logger = logging.getLogger("obligor")
notice = _logger.warning

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def stage(label: str | None, steps: int | None = None) -> AbstractContextManager[Advance]:
    """Mark a stage of a job. Call the value of the ``with`` after each of its ``steps``."""
    display = _display.get()
    return display(label, steps) if display and label else nullcontext(lambda: None)


@contextmanager
def shown_by(display: Display) -> Iterator[None]:
    """Send the stages inside the block to ``display``."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def held_notices() -> Iterator[list[str]]:
    """Collect this thread's notices in a list, to be shown somewhere else."""
    held: list[str] = []
    thread = threading.get_ident()

    def passes(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            held.append(record.getMessage())
        return record.thread != thread

    _logger.addFilter(passes)
    try:
        yield held
    finally:
        _logger.removeFilter(passes)

"""What a command shows: progress and notices on standard error, data on standard output."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from obligor.base.progress import Advance, shown_by

# A tape's text must not be able to send control sequences to the terminal.
_CONTROLS = dict.fromkeys(
    [*range(9), *range(11, 32), *range(127, 160)], "\N{REPLACEMENT CHARACTER}"
)


def say(text: str) -> None:
    """Print a result."""
    print(text.translate(_CONTROLS))


def tell(text: str) -> None:
    """Print a message that is not a result."""
    print(text.translate(_CONTROLS), file=sys.stderr)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


@contextmanager
def reporting() -> Iterator[None]:
    """Show notices, and progress bars on a terminal. A log gets a line for each stage."""
    logger, handler = logging.getLogger("obligor"), _Notices()
    logger.addHandler(handler)
    try:
        with shown_by(_bar if sys.stderr.isatty() else _line):
            yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def _line(label: str, steps: int | None) -> Iterator[Advance]:
    if steps is not None:
        tell(f"{label}...")
    yield lambda: None


@contextmanager
def _bar(label: str, steps: int | None) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (TextColumn("{task.description:<32}", markup=False), BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        task = progress.add_task(label, total=steps)
        yield lambda: progress.advance(task)
        progress.update(task, total=1, completed=1)

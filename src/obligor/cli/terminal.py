"""What a command shows: progress and notices on standard error, data on standard output."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from obligor.base.errors import InputError
from obligor.base.outputs import to_json
from obligor.base.progress import Advance, shown_by

# A tape's text must not be able to send control sequences to the terminal.
_CONTROLS = dict.fromkeys(
    [*range(9), *range(11, 32), *range(127, 160)], "\N{REPLACEMENT CHARACTER}"
)


def print_result(text: str) -> None:
    """Print a result."""
    encoding = sys.stdout.encoding or "utf-8"
    shown = text.translate(_CONTROLS).encode(encoding, "backslashreplace").decode(encoding)
    try:
        print(shown, flush=True)
    except BrokenPipeError:  # The reader has seen enough, and Typer exits quietly.
        raise
    except OSError as error:
        raise InputError(f"Could not write to standard output: {error.strerror}.") from None


def print_json(value: object) -> None:
    """Print a result as JSON that is valid UTF-8, whatever the terminal's encoding."""
    print_result(to_json(value, ascii_only=sys.stdout.encoding != "utf-8"))


def print_message(text: str) -> None:
    """Print a message that is not a result."""
    with suppress(OSError):  # A closed terminal is no reason to lose a run.
        print(text.translate(_CONTROLS), file=sys.stderr)


class _NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_message(record.getMessage())


@contextmanager
def terminal_progress() -> Iterator[None]:
    """Show notices, and progress bars on a terminal. A log gets a line for each stage."""
    logger, handler = logging.getLogger("obligor"), _NoticeHandler()
    logger.addHandler(handler)
    try:
        with shown_by(_bar if sys.stderr.isatty() else _line):
            yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def _line(label: str, steps: int | None) -> Iterator[Advance]:
    if steps is not None:
        print_message(f"{label}...")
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

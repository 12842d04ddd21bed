"""The ``obligor`` command: it runs a subcommand and turns its failure into an exit status."""

import gc
import os
import signal
import sys

from obligor.base.errors import InputError
from obligor.cli.commands import app
from obligor.cli.terminal import reporting, tell

BAD_INPUT, INTERRUPTED = 2, 130


def run(arguments: list[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    try:
        with reporting():
            app(arguments, prog_name="obligor")
    except InputError as error:
        tell(f"Error: {error}")
        return BAD_INPUT
    except SystemExit as ending:
        return int(ending.code or 0)
    return 0


def main() -> None:
    """Run the process's command line, and end the process."""
    # Being told to stop then cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Imports make a great many objects that live to the end. Looking for garbage among them,
    # then and again at exit, is a tenth of a short command's time.
    gc.set_threshold(50_000)
    status = run()
    gc.freeze()
    if status == INTERRUPTED:
        tell("Interrupted. Earlier outputs are unchanged.")
        # Threads may be deep in a fit, and an orderly exit would wait for them.
        os._exit(status)
    sys.exit(status)

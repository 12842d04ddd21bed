"""The ``obligor`` command: it runs a subcommand and turns its failure into an exit status."""

import gc
import os
import signal
import sys
import warnings
from contextlib import suppress

BAD_INPUT, INTERRUPTED = 2, 130


def run(arguments: list[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    from obligor.base.errors import InputError
    from obligor.base.interface import used_through
    from obligor.cli.commands import app
    from obligor.cli.terminal import print_message, terminal_progress

    try:
        with terminal_progress(), used_through("command"):
            app(arguments, prog_name="obligor")
    except (InputError, OSError) as error:
        print_message(f"Error: {error}")
        return BAD_INPUT
    except SystemExit as ending:
        return int(ending.code or 0)
    return 0


def main() -> None:
    """Run the process's command line, and end the process."""
    received: list[int] = []
    # Imports make a great many objects that live to the end. Looking for garbage among them,
    # then and again at exit, is a tenth of a short command's time.
    gc.set_threshold(50_000)
    try:
        # Imports come after this point, so that Ctrl-C is handled during them too.
        _stop_on_signals(received)
        _silence_libraries()
        status = run()
    except BaseException as error:
        # A library that is interrupted as it loads may raise an error of its own instead.
        if not received and not isinstance(error, KeyboardInterrupt):
            raise
        status = INTERRUPTED
    gc.freeze()
    if status == INTERRUPTED:
        with suppress(OSError):
            print("Interrupted. No output is half written.", file=sys.stderr)
        # Threads may be deep in a fit, and an orderly exit would wait for them.
        os._exit(status)
    if status == BAD_INPUT:
        # Text that standard output refused would be tried, and refused, again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.exit(status)


def _stop_on_signals(received: list[int]) -> None:
    from obligor.base.outputs import STOP_SIGNALS

    def stop(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, stop)


def _silence_libraries() -> None:
    """Hide libraries' logs and warnings. PYTHONWARNINGS brings the warnings back."""
    import logging

    logging.getLogger().addHandler(logging.NullHandler())
    if not sys.warnoptions:
        warnings.simplefilter("ignore")

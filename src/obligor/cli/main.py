"""The ``obligor`` command: it runs a subcommand and turns its failure into an exit status."""

import gc
import logging
import os
import signal
import sys
import warnings
from typing import NoReturn

from obligor.base.errors import InputError
from obligor.base.outputs import STOP_SIGNALS
from obligor.cli.terminal import reporting, tell

BAD_INPUT, INTERRUPTED = 2, 130


def run(arguments: list[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    from obligor.cli.commands import app

    try:
        with reporting():
            app(arguments, prog_name="obligor")
    except (InputError, OSError) as error:
        tell(f"Error: {error}")
        return BAD_INPUT
    except SystemExit as ending:
        return int(ending.code or 0)
    return 0


def main() -> None:
    """Run the process's command line, and end the process."""
    stopped = False

    def stop(*_: object) -> NoReturn:
        nonlocal stopped
        stopped = True
        raise KeyboardInterrupt

    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, stop)
    # Libraries' warnings and logs are for programmers. PYTHONWARNINGS brings the warnings back.
    logging.getLogger().addHandler(logging.NullHandler())
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    # Imports make a great many objects that live to the end. Looking for garbage among them,
    # then and again at exit, is a tenth of a short command's time.
    gc.set_threshold(50_000)
    try:
        status = run()
    except BaseException as error:
        # A library that is interrupted as it loads may raise an error of its own instead.
        if not stopped and not isinstance(error, KeyboardInterrupt):
            raise
        status = INTERRUPTED
    gc.freeze()
    if status == INTERRUPTED:
        tell("Interrupted. No output is half written.")
        # Threads may be deep in a fit, and an orderly exit would wait for them.
        os._exit(status)
    if status == BAD_INPUT:
        # Text that standard output refused would be tried, and refused, again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.exit(status)

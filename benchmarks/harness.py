"""What the benchmarks share: timing a process, finding the peers, and printing a table."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

OBLIGOR = (sys.executable, "-m", "obligor")
PEERS = Path(__file__).parent / "peers"


class Usage(NamedTuple):
    """A finished process's wall time, peak memory and standard output."""

    seconds: float
    gigabytes: float
    output: str


def measured(*command: object) -> Usage:
    """Run a command, and show its messages only if it fails."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        started = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=output, stderr=messages)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        output.seek(0)
        messages.seek(0)
        if status:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{messages.read()}")
        unit = 1 if sys.platform == "darwin" else 1024
        return Usage(seconds, usage.ru_maxrss * unit / 1e9, output.read())


def peers_python() -> str:
    """Return the interpreter of the environment made from ``peers/requirements.txt``."""
    if "OBLIGOR_PEERS" not in os.environ:
        raise SystemExit("Set OBLIGOR_PEERS to the Python of the peers' environment.")
    return os.environ["OBLIGOR_PEERS"]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)

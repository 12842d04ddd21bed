"""Writing outputs so that a failed or interrupted run leaves the earlier ones whole."""

import json
import math
import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from obligor.base.errors import InputError

# Ctrl-C, termination, and a closed terminal, for which Windows has no signal.
STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}


def protect_inputs(outputs: Iterable[Path], inputs: Iterable[object]) -> None:
    """Refuse an output that is one of ``inputs``, or lies in a folder that is read as a tape."""
    sources = list(_paths_among(inputs))
    for output in outputs:
        for source in sources:
            if output.exists() and output.samefile(source):
                raise InputError(f"{output} is an input of this run. Choose another --out.")
            if source.is_dir() and output.resolve().parent == source.resolve():
                raise InputError(
                    f"{output} would lie in {source}, whose files are read as the tape. "
                    "Choose an --out outside that folder."
                )


def _paths_among(inputs: Iterable[object]) -> Iterator[Path]:
    for source in inputs:
        if isinstance(source, list | tuple):
            yield from _paths_among(source)
        elif isinstance(source, str | os.PathLike) and Path(source).exists():
            yield Path(source)


def check_folder(folder: Path) -> Path:
    """Refuse a folder that cannot be made or written to. Return it, or its nearest parent."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, not a folder. Choose another --out.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} cannot be written to. Choose another --out.")
    return nearest


@contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty folder whose files move into ``folder`` if the block ends well."""
    # Not mkdtemp: on Windows, files would keep its owner-only permissions after the move.
    work = check_folder(folder) / f".obligor-{secrets.token_hex(8)}"
    staging = work / "new"
    try:
        staging.mkdir(parents=True)
        yield staging
        moves = {
            path: folder / path.relative_to(staging)
            for path in sorted(staging.rglob("*"))
            if path.is_file()
        }
        for path, destination in moves.items():
            if destination.is_dir():
                raise InputError(f"{destination} is a folder, not a file. Choose another --out.")
            destination.parent.mkdir(parents=True, exist_ok=True)
            with path.open("r+b") as written:
                os.fsync(written.fileno())
        with _interrupts_deferred():
            _replace_all(moves, work)
    except OSError as error:
        raise InputError(
            f"Could not write to {error.filename2 or folder}: {error.strerror or error}. Earlier "
            "outputs are unchanged. Free some space, close any that is open in another program, "
            "or choose another --out."
        ) from error
    finally:
        shutil.rmtree(work, ignore_errors=True)


def _replace_all(moves: dict[Path, Path], work: Path) -> None:
    """Move each file to its destination, and roll all back if one move fails."""
    # Copies, so that no output is ever absent. The last move is never undone and needs none.
    backups = {
        destination: shutil.copy2(destination, work / f"{number}-{destination.name}")
        for number, destination in enumerate(list(moves.values())[:-1])
        if destination.exists()
    }
    done = []
    try:
        for path, destination in moves.items():
            done.append(path.replace(destination))
    except OSError:
        try:
            for destination in done:
                if destination in backups:
                    Path(backups[destination]).replace(destination)
                else:
                    destination.unlink()
        except OSError as error:
            kept = work.rename(work.with_name(work.name.removeprefix(".")))
            raise InputError(
                f"Could not replace or restore {destination}: {error.strerror}. New and earlier "
                f"outputs are mixed. The earlier ones that were replaced are in {kept}."
            ) from error
        raise


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield a path of the same name whose file replaces ``path`` if the block ends well."""
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a file. Give --out a file name.")
    with staged_folder(path.parent) as staging:
        yield staging / path.name


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Delay Ctrl-C and termination, so that a set of outputs is never half old and half new."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    earlier = {
        number: signal.signal(number, lambda caught, _: received.append(caught))
        for number in STOP_SIGNALS
    }
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        for caught in received:
            signal.raise_signal(caught)


def to_json(value: Any, *, ascii_only: bool = False) -> str:
    """Write strict JSON: frames become lists of rows, and NaN and infinity become null."""
    return json.dumps(
        _jsonable(value), indent=2, allow_nan=False, ensure_ascii=ascii_only, default=str
    )


def _jsonable(value: Any) -> Any:
    if hasattr(value, "to_dicts"):
        return _jsonable(value.to_dicts())
    if hasattr(value, "model_dump"):
        return _jsonable(value.model_dump())
    if hasattr(value, "tolist"):
        return _jsonable(value.tolist())
    if isinstance(value, dict):
        return {str(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

"""Work shared between this machine's cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed

Item = TypeVar("Item")
Result = TypeVar("Result")


def core_count(jobs: int | None) -> int:
    """Return how many cores ``jobs`` stands for: all that this process may use when None."""
    return jobs or cpu_count()


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None
) -> Iterator[Result]:
    """Yield ``work(item)`` for each item, in order.

    Threads, because the heavy libraries release the interpreter's lock: the loans are not
    copied, nothing is imported twice, and no worker can outlive the process.
    """
    pool = Parallel(core_count(jobs), backend="threading", return_as="generator", batch_size=1)
    return pool(delayed(work)(item) for item in items)


def in_background(work: Callable[[], Result], jobs: int | None) -> Callable[[], Result]:
    """Start ``work`` if there is a core to spare. Call the value, once, for its result."""
    if core_count(jobs) == 1:
        return work
    pool = ThreadPoolExecutor(1)
    future = pool.submit(copy_context().run, work)
    pool.shutdown(wait=False)
    return future.result

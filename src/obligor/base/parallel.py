"""Work shared between this machine's cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from joblib import cpu_count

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
    cores = core_count(jobs)
    if cores == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(cores)
    try:
        yield from pool.map(work, items)
    finally:
        # An error or an interrupt is raised at once, without waiting for the work in hand.
        pool.shutdown(wait=False, cancel_futures=True)


def in_background(work: Callable[[], Result], jobs: int | None) -> Callable[[], Result]:
    """Start ``work`` if there is a core to spare. Call the value, once, for its result."""
    if core_count(jobs) == 1:
        return work
    pool = ThreadPoolExecutor(1)
    future = pool.submit(copy_context().run, work)
    pool.shutdown(wait=False)
    return future.result

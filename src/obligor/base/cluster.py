"""Work shared between the machines of a Dask cluster."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from obligor.base.errors import InputError, require_extra
from obligor.base.progress import held_notices, notice

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

SECONDS_TO_CONNECT = 15


def on_cluster(
    work: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item], address: str
) -> Iterator[Result]:
    """Yield ``work(shared, item)`` for each item, in order, sending ``shared`` once to a worker."""
    require_extra("distributed", "cluster", "--cluster")
    from distributed import Client, KilledWorker, WorkerPlugin

    # A plugin and not scattered data: the scheduler keeps a plugin for workers that join
    # later, while scattered data is lost with the last worker that holds it.
    class Holder(WorkerPlugin):
        def __init__(self, value: Shared) -> None:
            self.value = value

    try:
        client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
        client.wait_for_workers(1, timeout=SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask cluster with a worker answers at {address}: {error}. Check --cluster."
        ) from None
    name = f"obligor-{uuid.uuid4().hex}"
    with client:
        client.register_plugin(Holder(shared), name=name)
        try:
            futures = [client.submit(_work_on, work, name, item, pure=False) for item in items]
            while futures:
                result, notices = futures.pop(0).result()
                for text in notices:
                    notice("%s", text)
                yield result
        except KilledWorker:
            raise InputError(
                "One task ended every worker that tried it. Give the workers more memory."
            ) from None
        finally:
            client.unregister_worker_plugin(name)


def _work_on(
    work: Callable[[Any, Item], Result], name: str, item: Item
) -> tuple[Result, list[str]]:
    """Return the result with its notices, since the user does not see a worker's log."""
    from distributed import get_worker

    holder: Any = get_worker().plugins[name]
    with held_notices() as notices:
        return work(holder.value, item), notices

"""Feeding a cluster through a bounded window of tasks. Studies and model training share it."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

from distributed import Client, Future, KilledWorker
from distributed.comm import CommClosedError

from metadask.common.errors import MetadaskError
from metadask.engine.capacity import Capacity
from metadask.engine.preflight import check_software

_TASKS_PER_THREAD = 2
_SPARE_TASKS = 2  # Work that waits is what makes an adaptive cluster grow.
_TICK_SECONDS = 1.0
_LOST = (
    "The connection to the Dask scheduler was lost, or its tasks were cancelled. "
    "Finished work is saved: run this again to go on."
)

Item = TypeVar("Item")
Result = TypeVar("Result")


class ClusterLostError(MetadaskError):
    """The client can no longer drive its scheduler."""


@contextmanager
def explaining_loss(client: Client | None) -> Iterator[None]:
    """Dask has many errors for a scheduler that has gone."""
    try:
        yield
    except (ClusterLostError, GeneratorExit, KeyboardInterrupt):
        raise
    except BaseException as error:
        is_closed = client is not None and client.status != "running"
        if is_closed or isinstance(error, CancelledError | CommClosedError):
            raise ClusterLostError(_LOST) from error
        raise


class Window(Generic[Item]):
    """The tasks that a cluster has been given, each with the item that it works on.

    A result that takes over `fetch_seconds` to arrive is asked for again later.
    """

    def __init__(self, client: Client, fetch_seconds: float | None = None) -> None:
        self.capacity = Capacity(client)
        self._client, self._fetch_seconds = client, fetch_seconds
        self._items: dict[Future, Item] = {}
        self._finished: SimpleQueue[Future] = SimpleQueue()
        self._lost: list[Future] = []
        self._next_tick = 0.0

    def __len__(self) -> int:
        return len(self._items)

    @property
    def room(self) -> int:
        return _TASKS_PER_THREAD * self.capacity.threads + _SPARE_TASKS - len(self)

    def add(self, future: Future, item: Item) -> None:
        self._items[future] = item
        future.add_done_callback(self._finished.put)

    def tick(self) -> bool:
        """Call often. Once a second it looks after the workers, and returns True."""
        if self._client.status != "running":
            raise ClusterLostError(_LOST)
        if time.monotonic() < self._next_tick:
            return False
        self._next_tick = time.monotonic() + _TICK_SECONDS
        while self._lost:  # Not sooner: Dask calls back at once for a future that is lost.
            self._lost.pop().add_done_callback(self._finished.put)
        self.capacity.update()
        self.capacity.relieve_paused()
        return True

    def results(self) -> Iterator[tuple[Item, Any]]:
        """After a short wait, each finished item with its result or with Dask's KilledWorker."""
        with suppress(Empty):
            yield from self._fetch(self._finished.get(timeout=_TICK_SECONDS / 4))
        for _ in range(self._finished.qsize()):
            yield from self._fetch(self._finished.get())

    def release(self) -> None:
        for future in self._items:
            future.release()

    def _fetch(self, future: Future) -> Iterator[tuple[Item, Any]]:
        try:
            if future.status in ("lost", "pending"):
                raise TimeoutError
            result = future.result(self._fetch_seconds)
        except KilledWorker as error:
            result = error
        except BaseException as error:
            if isinstance(error, TimeoutError) and future.status != "error":
                # Its worker died holding the result. Waiting for the rerun would stall all others.
                self._lost.append(future)
                return
            self._remove(future)
            raise
        self.capacity.note_progress()
        yield self._remove(future), result

    def _remove(self, future: Future) -> Item:
        item = self._items.pop(future)
        future.release()
        return item


def map_unordered(
    function: Callable[[Item], Result], items: Iterable[Item], client: Client | None
) -> Iterator[tuple[Item, Result]]:
    """Each item with ``function(item)``, as they finish. Without a client, in this process."""
    if client is None:
        yield from ((item, function(item)) for item in items)
        return
    waiting, window = deque(items), Window[Item](client)
    try:
        with explaining_loss(client):
            check_software(client)
            while waiting or window:
                window.tick()
                while waiting and window.room > 0:
                    item = waiting.popleft()
                    window.add(client.submit(partial(function, item), pure=False), item)
                for item, result in window.results():
                    if isinstance(result, KilledWorker):
                        raise result
                    yield item, result
    finally:
        window.release()

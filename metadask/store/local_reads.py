"""Reading a store in the user's own process while a study fills their cluster.

On the cluster each step of a read would wait for a study's task, which can take minutes.
"""

import sys
from collections.abc import Mapping
from contextlib import suppress
from types import MethodType
from typing import Any

import dask.threaded
from dask.base import get_scheduler
from dask.task_spec import TaskRef

TASK_PREFIX = "metadask_"
"""How the key of every task of a study begins."""
READ_PREFIX = "open-metadask"
"""How the name of a stored variable's Dask array begins. Keys keep it when tasks are fused."""


def keep_reads_local() -> None:
    """Have the current Dask client, if there is one, leave such reads to this process.

    An array cannot choose its scheduler, and Dask's setting would move all other work as well.
    """
    if "distributed" in sys.modules:
        with suppress(RuntimeError, ValueError):  # The client is closed or asynchronous.
            client = getattr(get_scheduler(), "__self__", None)
            if hasattr(client, "run_on_scheduler"):
                client.get = MethodType(_get, client)  # type: ignore[union-attr]


def cannot_read(client: Any) -> bool:
    """Whether its cluster is busy with a study, or lacks metadask."""

    # Defined here so that it travels by value.
    def ask(prefix: str, dask_scheduler: Any) -> bool:
        from importlib.util import find_spec

        tasks, unfinished = dask_scheduler.tasks.values(), ("queued", "no-worker", "processing")
        is_busy = any(t.state in unfinished and str(t.key).startswith(prefix) for t in tasks)
        return is_busy or find_spec("metadask") is None

    return client.status == "running" and client.run_on_scheduler(ask, TASK_PREFIX)


def _get(client: Any, work: Any, keys: Any, *arguments: Any, **options: Any) -> Any:
    """`Client.get`, which is behind `compute`, `load` and `values`."""
    if not arguments and not options:
        graph = work if isinstance(work, Mapping) else work.__dask_graph__()
        reads_store = any(READ_PREFIX in str(key) for key in graph)
        if reads_store and not _needs_cluster(graph) and cannot_read(client):
            return dask.threaded.get(graph, keys)
    return type(client).get(client, work, keys, *arguments, **options)


def _needs_cluster(graph: Mapping[Any, Any]) -> bool:
    """Whether it uses futures, whose values are on the workers."""
    return any(
        isinstance(node, TaskRef)
        or any(needed == key or needed not in graph for needed in getattr(node, "dependencies", ()))
        for key, node in graph.items()
    )

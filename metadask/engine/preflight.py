"""Checking that a cluster is fit for work. Workers that join later are checked by their tasks."""

import asyncio
from collections.abc import Mapping
from typing import Any

from distributed import Client

from metadask.common.errors import MetadaskError, warn
from metadask.engine.versions import ADVISED, BINDING, Versions, differences, versions_here
from metadask.store import RunToken

_SCHEDULER = "The scheduler"
_MOST_LISTED = 5
_SAME_EVERYWHERE = (
    "Install the same versions for the client, the scheduler and every worker, and restart them."
)


def check_software(client: Client) -> None:
    wanted = versions_here()
    # First, since a function that is sent to another Python can crash it.
    _refuse({n: differences(v, wanted, ["python"]) for n, v in _pythons(client).items()})
    found = _libraries(client)
    _refuse({name: reply for name, reply in found.items() if isinstance(reply, str)})
    del found[_SCHEDULER]  # It unpickles tasks, and computes nothing.
    _refuse({name: differences(reply, wanted, BINDING) for name, reply in found.items()})
    if listed := _listed({n: differences(v, wanted, ADVISED) for n, v in found.items()}):
        warn(f"Results may depend on the worker that computes them:{listed}\n{_SAME_EVERYWHERE}")


def check_access(client: Client, token: RunToken) -> None:
    """Call with the writer's lock."""
    replies = client.run(RunToken.access_problem, token, on_error="ignore")
    listed = _listed(_by_name(replies))
    if listed and token.is_current():  # A cancelled run's token is gone for all.
        raise MetadaskError(f"The cluster is unfit:{listed}")


def _pythons(client: Client) -> dict[str, Versions]:
    found: Any = client.get_versions()
    processes = {_SCHEDULER: found["scheduler"]} | _by_name(found["workers"])
    return {
        name: {"python": ".".join(reply["host"]["python"].split(".")[:2])}
        for name, reply in processes.items()
    }


def _libraries(client: Client) -> dict[str, Any]:
    """Each process's versions, or in words why it has none."""

    # Defined here so that they travel by value, and run where metadask is lacking.
    def inspect() -> Any:
        try:
            import metadask

            if metadask.__version__ != wanted:
                return f"has metadask {metadask.__version__}, and the client {wanted}"
            from metadask.engine.versions import versions_here
        except (ImportError, AttributeError) as error:
            return f"cannot import metadask ({error})"
        return versions_here()

    async def inspect_aside() -> Any:
        return await asyncio.to_thread(inspect)  # A worker that misses heartbeats is removed.

    wanted = versions_here()["metadask"]
    workers = _by_name(client.run(inspect_aside, on_error="ignore"))
    return {_SCHEDULER: client.run_on_scheduler(inspect_aside)} | workers


def _by_name(replies: Mapping[str, Any]) -> dict[str, Any]:
    return {f"The worker {address}": reply for address, reply in replies.items()}


def _refuse(problems: Mapping[str, str | None]) -> None:
    if listed := _listed(problems):
        raise MetadaskError(f"The cluster is unfit:{listed}\n{_SAME_EVERYWHERE}")


def _listed(problems: Mapping[str, str | None]) -> str:
    lines = [f"\n  {name} {problem}." for name, problem in problems.items() if problem]
    more = f"\n  ... {len(lines)} in all" if len(lines) > _MOST_LISTED else ""
    return "".join(lines[:_MOST_LISTED]) + more

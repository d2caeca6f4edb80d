"""Calling a job in this process."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any, Protocol

import cloudpickle
from threadpoolctl import ThreadpoolController

from metadask.common.credentials import without_secrets
from metadask.common.errors import MetadaskError
from metadask.engine.job import Address, Job
from metadask.store.layout import Cell, Status, Unit

_LONGEST_CAUSE = 400


class Compute(Protocol):
    """Like `Job.compute`, but every cause is text."""

    def __call__(self, address: Address, units: Sequence[Unit], repeats: range) -> list[Cell]: ...


def pack(job: Job) -> bytes:
    """The job as bytes, with any code that was defined in a notebook or a script."""
    try:
        return cloudpickle.dumps(job)
    except Exception as error:
        raise MetadaskError(
            f"The study cannot be sent to workers, as part of it cannot be pickled: {error}"
        ) from error


@lru_cache(maxsize=4)
def unpack(packed: bytes) -> Job:
    try:
        return cloudpickle.loads(packed)
    except (ImportError, AttributeError) as error:
        raise MetadaskError(
            f"A worker cannot load the study: {error}. Install the same code on every worker, or "
            "define it in the notebook or script that runs the study."
        ) from error


def compute_here(
    job: Job, raise_errors: bool, address: Address, units: Sequence[Unit], repeats: range
) -> list[Cell]:
    cells = job.compute(address, units, repeats)
    return [
        cell if cell.cause is None else _with_text(cell, raise_errors, unit, address)
        for unit, cell in zip(units, cells, strict=True)
    ]


def _with_text(cell: Cell, raise_errors: bool, unit: Unit, address: Address) -> Cell:
    cause = cell.cause
    if raise_errors and cell.status == Status.FAILED:
        error = cause if isinstance(cause, BaseException) else MetadaskError(cause)
        error.add_note(f"In {describe(unit, address)}.")
        raise error
    text = cause if isinstance(cause, str) else f"{type(cause).__name__}: {cause}"
    return cell._replace(cause=without_secrets(" ".join(text.split()))[:_LONGEST_CAUSE])


def describe(unit: Unit, address: Address) -> str:
    table = f" of {address.series!r}" if address.series else ""
    return f"{unit.name!r} on draw {address.draw}{table} at n_train={address.n_train}"


class _BlasLimit:
    """OpenBLAS has one setting for the process, so only the last task to leave may restore it.

    threadpoolctl lets only the thread that set a limit lift it, so a thread is kept for both.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tasks = 0
        self._restore = ExitStack()

    @contextmanager
    def held(self, blas: Any) -> Iterator[None]:
        with self._lock:
            if not self._tasks and any(pool["num_threads"] != 1 for pool in blas.info()):
                keeper = self._restore.enter_context(ThreadPoolExecutor(1))
                limit = keeper.submit(blas.limit, limits=1).result()
                self._restore.callback(keeper.submit, limit.__exit__, None, None, None)
            self._tasks += 1
        try:
            yield
        finally:
            with self._lock:
                self._tasks -= 1
                if not self._tasks:
                    self._restore.close()


_BLAS_LIMIT = _BlasLimit()


@contextmanager
def one_thread() -> Iterator[None]:
    """Tasks are the parallelism. Threads inside them only compete, and can change the last bits."""
    pools = ThreadpoolController()
    # OpenMP and MKL have a setting for each thread.
    with _BLAS_LIMIT.held(pools.select(user_api="blas")), pools.limit(limits=1):
        yield

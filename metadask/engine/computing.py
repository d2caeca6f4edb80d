"""Calling a job in this process."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol

import cloudpickle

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

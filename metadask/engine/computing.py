"""A job as it travels to other processes, and calling it there."""

import os
import site
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from types import ModuleType

import cloudpickle

from metadask.common.credentials import without_secrets
from metadask.common.errors import MetadaskError
from metadask.engine.job import Job
from metadask.engine.pickling import dumps
from metadask.store import Address, Cell, Status, Unit

_INSTALLED = tuple(
    os.path.join(folder, "")
    for folder in (
        os.path.dirname(os.__file__),
        *site.getsitepackages(),
        site.getusersitepackages(),
        str(Path(__file__).parents[1]),
    )
)
_LONGEST_CAUSE = 2_000

Compute = Callable[[Address, Sequence[Unit], range], list[Cell]]
"""Like `Job.compute`, but every cause is text."""


def _last_edit() -> float:
    """The latest modification time among imported files that are not installed packages."""
    latest = 0.0
    for module in list(sys.modules.values()):
        if not issubclass(type(module), ModuleType):
            continue
        file = object.__getattribute__(module, "__dict__").get("__file__")  # A lazy one stays so.
        if isinstance(file, str) and not file.startswith(_INSTALLED):
            with suppress(OSError):
                latest = max(latest, os.path.getmtime(file))
    return latest


@dataclass(frozen=True, repr=False)
class PackedJob:
    """
    Attributes
    ----------
    content : the job, as `pack` gives it
    time_limit : the seconds that one cell may take
    raise_errors : whether a fault ends the run
    edited : when the user's modules last changed, so that no process goes on with older code
    """

    content: bytes
    time_limit: float | None = None
    raise_errors: bool = False
    edited: float = field(default_factory=_last_edit)


def pack(job: Job) -> bytes:
    """The job as bytes, with any code that was defined in a notebook or a script."""
    try:
        return dumps(job)
    except Exception as error:
        raise MetadaskError(
            f"The study cannot be sent to workers, as part of it cannot be pickled: {error}"
        ) from error


@lru_cache(maxsize=4)
def unpack(packed: bytes) -> Job:
    try:
        return cloudpickle.loads(packed)
    except AttributeError as error:
        raise MetadaskError(
            f"A worker cannot load the study: {error}. If a notebook or script defines that name, "
            "it cannot travel with the study: move it to a module that the workers can import. "
            "If a module does, install the present version on every worker, and restart them."
        ) from error
    except ImportError as error:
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

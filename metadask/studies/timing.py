"""Wall-clock seconds of one piece of work."""

import time
from collections.abc import Callable, Hashable
from typing import TypeVar

from metadask.store import Variable

T = TypeVar("T")

_warm: set[Hashable] = set()


def timed(work: Callable[[], T], compiled: Hashable = None) -> tuple[T, float]:
    """Work that is named as `compiled` is first done untimed, once a process, to load its code."""
    if compiled is not None and compiled not in _warm:
        work()
        _warm.add(compiled)
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def seconds(name: str, axis: str, about: str, *dims: str) -> Variable:
    return Variable(name, axis, dims, description=f"seconds {about}", varies=True)

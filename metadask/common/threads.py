"""Holding BLAS and OpenMP to one thread."""

import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController


class _BlasLimit:
    """OpenBLAS has one setting for the process, so only the last holder to leave may restore it.

    threadpoolctl lets only the thread that set a limit lift it, so a thread is kept for both.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._restore = ExitStack()

    @contextmanager
    def held(self, blas: Any) -> Iterator[None]:
        with self._lock:
            if not self._holders and any(pool["num_threads"] != 1 for pool in blas.info()):
                keeper = self._restore.enter_context(ThreadPoolExecutor(1))
                limit = keeper.submit(blas.limit, limits=1).result()
                self._restore.callback(keeper.submit, limit.__exit__, None, None, None)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._restore.close()


_BLAS_LIMIT = _BlasLimit()


@lru_cache(maxsize=1)
def _pools(n_modules: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, and new ones come with imports."""
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """On small arrays threads gain nothing, stall on busy cores and can change the last bits."""
    pools = _pools(len(sys.modules))
    # OpenMP and MKL have a setting for each thread.
    with _BLAS_LIMIT.held(pools.select(user_api="blas")), pools.limit(limits=1):
        yield

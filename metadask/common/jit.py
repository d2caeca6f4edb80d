"""Compilation of kernels, with a disk cache that stays right.

numba's own cache overlooks an edit to a callee in another file, and two processes that compile
different signatures can write to the same data file. Here every signature has a file of its own,
named after the source of all the kernels that it reaches.
"""

import inspect
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import is_jitted

F = TypeVar("F", bound=Callable[..., Any])

# Enough freedom to vectorise sums, while NaN and infinity keep their meaning.
_REORDERING = {"contract", "reassoc", "nsz"}


def kernel(function: F) -> F:
    """Compile with exact floating-point order."""
    return _compile(function)


def vector_kernel(function: F) -> F:
    """Compile with leave to reorder sums and fuse multiplications, for hot loops."""
    return _compile(function, fastmath=_REORDERING)


def inline_kernel(function: F) -> F:
    """Compile a few lines into their caller, so that the caller's loop can be vectorised."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


def _compile(function: F, **options: Any) -> F:
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # With no writable folder at all, every process compiles for itself.
    with suppress(RuntimeError):
        dispatcher._cache = _KernelCache(function)
    return cast(F, dispatcher)


class _KernelCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        self._choose_file(sig, target_context.codegen())
        return super().load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        self._choose_file(sig, data.codegen)
        with suppress(OSError):
            super().save_overload(sig, data)

    def _choose_file(self, sig: Any, codegen: Any) -> None:
        digest = blake2b(repr((sig, codegen.magic_tuple())).encode(), digest_size=8)
        for path in sorted({inspect.getfile(f) for f in _reached(self._py_func, set())}):
            digest.update(Path(path).read_bytes())
        name = f"{self._impl.filename_base}.{digest.hexdigest()}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, source_stamp=0)


def _reached(function: Any, seen: set[Any]) -> set[Any]:
    """The function and the kernels that it calls by their bare names, at any depth."""
    seen.add(function)
    for name in function.__code__.co_names:
        callee: Any = function.__globals__.get(name)
        if is_jitted(callee) and callee.py_func not in seen:
            _reached(callee.py_func, seen)
    return seen

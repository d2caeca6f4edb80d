"""Compilation of kernels, with a disk cache that stays right.

numba's own cache overlooks an edit to a callee in another file, and two processes that compile
different signatures can write to the same data file. Here every signature has a file of its own,
named after the source of all the kernels that it reaches.
"""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from numbers import Number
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
    _source_digest(inspect.getfile(function))
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


def node_kernel(function: F) -> F:
    """Compile a step that runs once a tree node. It may neither allocate nor return an array.

    A node takes a fraction of a microsecond, less than counting the references to its arrays.
    """
    return _compile(function, _nrt=False, forceinline=True, no_cpython_wrapper=True)


def _compile(function: F, **options: Any) -> F:
    _source_digest(inspect.getfile(function))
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
        digest.update(repr(sorted(_ingredients(self._py_func, set()))).encode())
        name = f"{self._impl.filename_base}.{digest.hexdigest()}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, source_stamp=0)


def _ingredients(function: Any, seen: set[Any]) -> set[str]:
    """The sources and constants that a kernel reaches through bare names, at any depth."""
    seen.add(function)
    found = {_source_digest(inspect.getfile(function))}
    for name in function.__code__.co_names:
        value: Any = function.__globals__.get(name)
        callee = value.py_func if is_jitted(value) else getattr(value, "__wrapped__", None)
        if isinstance(value, Number):
            found.add(f"{name}={value!r}")
        elif inspect.isfunction(callee) and callee not in seen:
            found |= _ingredients(callee, seen)
    return found


@cache
def _source_digest(path: str) -> str:
    """First asked for on import, since the file may be replaced while its old code still runs."""
    return blake2b(Path(path).read_bytes(), digest_size=8).hexdigest()

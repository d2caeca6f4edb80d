"""The decorators that make a function a compiled kernel.

Only `metadask.common.compiler` knows numba's internals. Where a version of numba does not fit it,
kernels are plain ``numba.njit`` functions, which each process compiles for itself.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from metadask.common.compiler.cache import source_digest
from metadask.common.compiler.progress import report_fallback

F = TypeVar("F", bound=Callable[..., Any])

# Enough freedom to vectorise sums, while NaN and infinity keep their meaning.
_REORDERING = {"contract", "reassoc", "nsz"}
# numba takes an option that is left open from whichever caller happens to come first.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": False,
    "forceinline": False,
    "_nrt": True,
}


def kernel(function: F) -> F:
    """Compile with exact floating-point order."""
    return _compile(function)


def vector_kernel(function: F) -> F:
    """Compile with leave to reorder sums and fuse multiplications, for hot loops."""
    return _compile(function, fastmath=_REORDERING)


def inline_kernel(function: F) -> F:
    """Compile a few lines into their caller, so that the caller's loop can be vectorised."""
    source_digest(inspect.getfile(function))
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


def node_kernel(function: F) -> F:
    """Compile a step that runs once a tree node. It may neither allocate nor return an array.

    A node takes a fraction of a microsecond, less than counting the references to its arrays.
    """
    return _compile(function, _nrt=False, forceinline=True)


def _compile(function: F, **options: Any) -> F:
    source_digest(inspect.getfile(function))
    options = _OPTIONS | options
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        try:
            from metadask.common.compiler.dispatcher import Kernel

            return cast(F, Kernel(function, targetoptions={"nopython": True, **options}))
        except Exception as error:
            report_fallback(error)
    return cast(F, numba.njit(**options)(function))

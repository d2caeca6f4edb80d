"""What the tree kernels need beyond plain numba."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import types
from numba.extending import intrinsic

from metadask.common.jit import kernel

F = TypeVar("F", bound=Callable[..., Any])


def node_kernel(function: F) -> F:
    """Compile a step that runs once a node. It may neither allocate nor return an array.

    A node takes a fraction of a microsecond, less than counting the references to its arrays.
    """
    dispatcher: Any = kernel(function)
    dispatcher.targetoptions.update(_nrt=False, forceinline=True, no_cpython_wrapper=True)
    return dispatcher


@intrinsic
def _count_bits(context: Any, word: Any) -> Any:
    return types.uint64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


count_bits: Any = _count_bits

"""Asking LLVM for the widest vectors that the processor has."""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _widest_vectors(typing: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # llvmlite's own `add` knows only the attributes that have no value.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')
        return context.get_dummy_value()

    return types.void(), emit


widest_vectors: Any = intrinsic(_widest_vectors)
"""Called in a kernel, it lifts LLVM's limit of 256 bits on Intel processors that have 512.

That pays in long loops of much arithmetic. It must not be used where a `vector_kernel` sums
along its innermost loop, as the order of that sum depends on the width.
"""

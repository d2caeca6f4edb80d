"""The processor's bit count, which numba does not offer."""

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic
def _count_bits(context: Any, word: Any) -> Any:
    return types.uint64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


count_bits: Any = _count_bits

"""Calls that are written straight into a kernel.

numba compiles ``max``, ``np.zeros`` and the like as functions of their own, anew for each mix of
types and options. Arguments that are not provided for here still take that route.
"""

import operator
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numba.core import cgutils, imputils, types
from numba.core.registry import cpu_target
from numba.core.typing import npydecl, signature
from numba.core.typing.templates import AbstractTemplate
from numba.cpython.builtins import do_minmax
from numba.np import arrayobj, linalg

from metadask.common.compiler.dispatcher import Kernel

Call = tuple[Any, Callable[..., Any]] | None
"""A signature and what writes the LLVM code for it, or None to leave the call to numba."""


def direct_call(function: Any) -> Any:
    """What stands for `function` in a kernel, or None."""
    if isinstance(function, Kernel):
        return _stand_in(function)
    return _stand_in(function) if any(function is each for each in _BUILT_IN) else None


@cache
def _stand_in(function: Any) -> Any:
    is_kernel = isinstance(function, Kernel)
    writers: dict[tuple, Any] = {}

    @cache
    def signature_for(args: tuple) -> Any:
        if not (call := _kernel(function, *args) if is_kernel else _BUILT_IN[function](*args)):
            return None
        found, write = call
        cpu_target.target_context.insert_func_defn([(write, write, found.args)])
        writers[found.args] = write
        return found

    class Template(AbstractTemplate):
        key, metadata = function, {"target": "cpu"}

        def generic(self, args: tuple, keywords: dict) -> Any:
            if is_kernel:
                parameters, args = function.fold_argument_types(args, keywords)
                return signature_for(tuple(args)).replace(pysig=parameters)
            return None if keywords else signature_for(tuple(args))

        def get_impl_key(self, found: Any) -> Any:
            return writers[found.args]

    others = () if is_kernel else cpu_target.typing_context.resolve_value_type(function).templates
    return _StandIn(types.Function((Template, *others)))


class _StandIn:
    def __init__(self, numba_type: Any) -> None:
        self._numba_type_ = numba_type


def _kernel(kernel: Kernel, *args: Any) -> Call:
    code = kernel.machine_code(args)
    write = imputils.user_function(code.descriptor, [code])
    return signature(code.descriptor.restype, *args), write


def _extreme(beats: Any, *args: Any) -> Call:
    if len(args) < 2 or not all(isinstance(each, types.Integer | types.Float) for each in args):
        return None

    def write(context: Any, builder: Any, found: Any, values: Any) -> Any:
        return do_minmax(context, builder, found.args, values, beats)

    return signature(cpu_target.typing_context.unify_types(*args), *args), write


def _array_type(shape: Any, dtype: Any) -> Any:
    ndim = npydecl.parse_shape(shape)
    return types.Array(dtype, ndim, "C") if ndim and dtype in _NUMBERS else None


def _allocated(context: Any, builder: Any, found: Any, values: Any) -> Any:
    shape = arrayobj._parse_shape(context, builder, found.args[0], values[0])
    return arrayobj._empty_nd_impl(context, builder, found.return_type, shape)


def _new_array(fill: int | None, shape: Any, *dtype: Any) -> Call:
    kind = _array_type(shape, npydecl.parse_dtype(*dtype) if dtype else types.float64)

    def write(context: Any, builder: Any, found: Any, values: Any) -> Any:
        array = _allocated(context, builder, found, values)
        if fill == 0:
            cgutils.memset(builder, array.data, builder.mul(array.itemsize, array.nitems), 0)
        elif fill:
            _fill(context, builder, array, kind.dtype, context.get_constant(kind.dtype, fill))
        return array._getvalue()

    return kind and (signature(kind, shape, *dtype), write)


def _full(shape: Any, value: Any, *dtype: Any) -> Call:
    kind = None if dtype else _array_type(shape, value)

    def write(context: Any, builder: Any, found: Any, values: Any) -> Any:
        array = _allocated(context, builder, found, values)
        _fill(context, builder, array, value, values[1])
        return array._getvalue()

    return kind and (signature(kind, shape, value), write)


def _fill(context: Any, builder: Any, array: Any, dtype: Any, value: Any) -> None:
    with cgutils.for_range(builder, array.nitems) as loop:
        context.pack_value(builder, dtype, value, builder.gep(array.data, [loop.index]))


def _dot(*args: Any) -> Call:
    """A product of matrices into a third."""
    if len(args) != 3 or args[2] != _MATRIX or not {*args} <= {_MATRIX, _MATRIX.copy(layout="F")}:
        return None
    return signature(_MATRIX, *args), lambda *call: linalg.dot_3_mm(*call)


_MATRIX = types.float64[:, ::1]
_NUMBERS = {types.boolean, *types.integer_domain, *types.real_domain}
_BUILT_IN: dict[Any, Callable[..., Call]] = {
    min: partial(_extreme, operator.lt),
    max: partial(_extreme, operator.gt),
    np.dot: _dot,
    np.empty: partial(_new_array, None),
    np.zeros: partial(_new_array, 0),
    np.ones: partial(_new_array, 1),
    np.full: _full,
}

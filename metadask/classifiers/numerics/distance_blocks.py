"""Squared distances by direct differences, with the running sums held in registers.

numba vectorises only an innermost loop, which would send every sum through memory once a feature.
So the block is written as LLVM vectors, which LLVM maps onto whatever registers the CPU has.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from metadask.common.jit import kernel

_ROWS, _LANES = 4, 16
_VECTOR = ir.VectorType(ir.DoubleType(), _LANES)


def fill_distances(X: np.ndarray, columns: np.ndarray, start: int, D: np.ndarray) -> None:
    """``D[i, p]`` from ``X[i]`` to ``columns[:, start + p]``. All are C-ordered float64."""
    width = D.shape[1]
    if width >= _LANES:
        _fill(X, columns, start, D)
    else:
        wide_columns, wide = np.zeros((len(columns), _LANES)), np.empty((len(X), _LANES))
        wide_columns[:, :width] = columns[:, start : start + width]
        _fill(X, wide_columns, 0, wide)
        D[:] = wide[:, :width]


@kernel
def _fill(X: np.ndarray, columns: np.ndarray, start: int, D: np.ndarray) -> None:
    """The last block of rows or of points overlaps the one before it."""
    last, width = len(X) - 1, D.shape[1]
    for i in range(0, len(X), _ROWS):
        rows = i, min(i + 1, last), min(i + 2, last), min(i + 3, last)
        for p in range(0, width, _LANES):
            place = min(p, width - _LANES)
            _block(X, rows, columns, start + place, D, place)  # type: ignore[call-arg]


@intrinsic
def _block(typing: Any, X: Any, rows: Any, columns: Any, first: Any, D: Any, place: Any) -> Any:
    return types.void(X, rows, columns, first, D, place), _emit_block


def _emit_block(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    X, rows, columns, first, D, place = range(6)

    def cell(matrix: int, i: Any, j: Any) -> Any:
        kind = signature.args[matrix]
        array = context.make_array(kind)(context, builder, args[matrix])
        return cgutils.get_item_pointer(context, builder, kind, array, [i, j])

    def lanes(matrix: int, i: Any, j: Any) -> Any:
        return builder.bitcast(cell(matrix, i, j), _VECTOR.as_pointer())

    zeros, lane_0 = _VECTOR(None), ir.VectorType(ir.IntType(32), _LANES)(None)
    sums = [cgutils.alloca_once_value(builder, zeros) for _ in range(_ROWS)]
    indices = cgutils.unpack_tuple(builder, args[rows])
    shape = context.make_array(signature.args[X])(context, builder, args[X]).shape
    with cgutils.for_range(builder, builder.extract_value(shape, 1)) as feature:
        points = builder.load(lanes(columns, feature.index, args[first]), align=8)
        for row, total in zip(indices, sums, strict=True):
            value = builder.load(cell(X, row, feature.index))
            x = builder.insert_element(zeros, value, ir.IntType(32)(0))
            gap = builder.fsub(points, builder.shuffle_vector(x, zeros, lane_0))
            square = builder.fmul(gap, gap, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), square, flags=["contract"]), total)
    for row, total in zip(indices, sums, strict=True):
        builder.store(builder.load(total), lanes(D, row, args[place]), align=8)
    return context.get_dummy_value()

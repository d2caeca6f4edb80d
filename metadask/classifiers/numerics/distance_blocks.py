"""Squared distances by direct differences, with the running sums held in registers.

numba vectorises only an innermost loop, which would send every sum through memory once a feature.
So the block is written as LLVM vectors, which LLVM maps onto whatever registers the CPU has.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from metadask.classifiers.numerics.primitives import INDEX_BITS, LAST_RANK
from metadask.common.jit import kernel

_ROWS, _LANES = 4, 16
_VECTOR, _WHOLE = ir.VectorType(ir.DoubleType(), _LANES), ir.VectorType(ir.IntType(64), _LANES)
# The arguments that both intrinsics begin with.
_X, _INDICES, _COLUMNS, _FIRST, _OUT = range(5)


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
            _store(X, rows, columns, start + place, D, place)  # type: ignore[call-arg]


@kernel
def nearest_labels(X: np.ndarray, y: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`y` of the row of least `rank`, for 16 or more points. No distance is written to memory."""
    last, n_points = len(X) - 1, columns.shape[1]
    labels, best = np.empty(n_points, np.int64), np.empty((1, _LANES), np.int64)
    for p in range(0, n_points, _LANES):
        first = min(p, n_points - _LANES)
        for lane in range(_LANES):
            best[0, lane] = LAST_RANK
        for i in range(0, len(X), _ROWS):
            rows = i, min(i + 1, last), min(i + 2, last), min(i + 3, last)
            _keep_least(X, rows, columns, first, best)  # type: ignore[call-arg]
        for lane in range(_LANES):
            labels[np.uint64(first + lane)] = y[best[0, lane] & INDEX_BITS]
    return labels


@intrinsic
def _store(typing: Any, X: Any, rows: Any, columns: Any, first: Any, D: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = _Block(context, builder, signature, args)
        for row, distances in block.distances():
            builder.store(distances, block.lanes(_OUT, row, args[-1]), align=8)
        return context.get_dummy_value()

    return types.void(X, rows, columns, first, D, place), emit


@intrinsic
def _keep_least(typing: Any, X: Any, rows: Any, columns: Any, first: Any, best: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block, zero = _Block(context, builder, signature, args), ir.IntType(64)(0)
        found, kept = block.distances(), block.lanes(_OUT, zero, zero)
        least = builder.load(kept, align=8)
        for row, distances in found:
            bits = builder.add(builder.bitcast(distances, _WHOLE), _WHOLE(INDEX_BITS >> 1))
            ranks = builder.or_(builder.and_(bits, _WHOLE(~INDEX_BITS)), block.spread(row))
            least = builder.select(builder.icmp_signed("<", ranks, least), ranks, least)
        builder.store(least, kept, align=8)
        return context.get_dummy_value()

    return types.void(X, rows, columns, first, best), emit


class _Block(NamedTuple):
    """Writes the code for four rows against sixteen points."""

    context: Any
    builder: Any
    signature: Any
    args: Any

    def distances(self) -> list[tuple[Any, Any]]:
        """Each row's index, with its vector of distances."""
        builder = self.builder
        rows = cgutils.unpack_tuple(builder, self.args[_INDICES])
        sums = [cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in rows]
        with cgutils.for_range(builder, builder.extract_value(self.array(_X).shape, 1)) as feature:
            points = builder.load(self.lanes(_COLUMNS, feature.index, self.args[_FIRST]), align=8)
            for row, total in zip(rows, sums, strict=True):
                x = self.spread(builder.load(self.cell(_X, row, feature.index)))
                gap = builder.fsub(points, x)
                square = builder.fmul(gap, gap, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), square, flags=["contract"]), total)
        return [(row, builder.load(total)) for row, total in zip(rows, sums, strict=True)]

    def array(self, matrix: int) -> Any:
        make = self.context.make_array(self.signature.args[matrix])
        return make(self.context, self.builder, self.args[matrix])

    def cell(self, matrix: int, i: Any, j: Any) -> Any:
        kind, array = self.signature.args[matrix], self.array(matrix)
        return cgutils.get_item_pointer(self.context, self.builder, kind, array, [i, j])

    def lanes(self, matrix: int, i: Any, j: Any) -> Any:
        element = self.context.get_value_type(self.signature.args[matrix].dtype)
        vector = ir.VectorType(element, _LANES)
        return self.builder.bitcast(self.cell(matrix, i, j), vector.as_pointer())

    def spread(self, value: Any) -> Any:
        zeros, lane_0 = (ir.VectorType(kind, _LANES)(None) for kind in (value.type, ir.IntType(32)))
        first = self.builder.insert_element(zeros, value, ir.IntType(32)(0))
        return self.builder.shuffle_vector(first, zeros, lane_0)

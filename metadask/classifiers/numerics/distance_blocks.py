"""Sums over the features for every pair of a row and a point, with the sums held in registers.

numba vectorises only an innermost loop, which would send every sum through memory once a feature.
So the block is written as LLVM vectors, which LLVM maps onto whatever registers the CPU has.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from metadask.common.jit import inline_kernel, kernel

# A block has so many rows, and as many points as fill so many bytes.
_ROWS, _BYTES = 4, 128
_LANES = _BYTES // 8
_X, _INDICES, _COLUMNS, _FIRST, _OUT, _PLACE = range(6)


def fill_distances(
    X: np.ndarray, columns: np.ndarray, start: int, D: np.ndarray, *, manhattan: bool = False
) -> None:
    """``D[i, p]`` from ``X[i]`` to ``columns[:, start + p]``: squared, unless it is `manhattan`.

    All are C-ordered float64.
    """
    width, fill = D.shape[1], _fill_manhattan if manhattan else _fill
    if width >= _LANES:
        fill(X, columns, start, D)
    else:
        wide_columns, wide = np.zeros((len(columns), _LANES)), np.empty((len(X), _LANES))
        wide_columns[:, :width] = columns[:, start : start + width]
        fill(X, wide_columns, 0, wide)
        D[:] = wide[:, :width]


@inline_kernel
def _rows_from(first: int, n_rows: int) -> tuple[int, int, int, int]:
    last = n_rows - 1
    return first, min(first + 1, last), min(first + 2, last), min(first + 3, last)


@kernel
def _fill(X: np.ndarray, columns: np.ndarray, start: int, D: np.ndarray) -> None:
    """The last block of points overlaps the one before it."""
    for i in range(0, len(X), _ROWS):
        for p in range(0, D.shape[1], _LANES):
            place = min(p, D.shape[1] - _LANES)
            _store_squares(X, _rows_from(i, len(X)), columns, start + place, D, place)


@kernel
def _fill_manhattan(X: np.ndarray, columns: np.ndarray, start: int, D: np.ndarray) -> None:
    for i in range(0, len(X), _ROWS):
        for p in range(0, D.shape[1], _LANES):
            place = min(p, D.shape[1] - _LANES)
            _store_gaps(X, _rows_from(i, len(X)), columns, start + place, D, place)


@kernel
def fill_products(X: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """``X[:, :-1] @ columns + X[:, -1:]`` in float32, for a multiple of 32 points."""
    for i in range(0, len(X), _ROWS):
        for p in range(0, out.shape[1], 2 * _LANES):
            _store_products(X, _rows_from(i, len(X)), columns, p, out, p)


@kernel
def keep_least_products(X: np.ndarray, columns: np.ndarray, least: np.ndarray) -> None:
    """Lower ``least[0, p]`` to the least that `fill_products` gives, without storing those."""
    for i in range(0, len(X), _ROWS):
        for p in range(0, least.shape[1], 2 * _LANES):
            _keep_least_products(X, _rows_from(i, len(X)), columns, p, least, p)


def _intrinsic(write: Callable[["_Block"], None]) -> Any:
    def block(typing: Any, X: Any, rows: Any, columns: Any, first: Any, D: Any, place: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            write(_Block(context, builder, signature, args))
            return context.get_dummy_value()

        return types.void(X, rows, columns, first, D, place), emit

    return intrinsic(block)


def _product(builder: Any, a: Any, b: Any) -> Any:
    return builder.fmul(a, b, flags=["contract"])


def _square(builder: Any, points: Any, x: Any) -> Any:
    gap = builder.fsub(points, x)
    return _product(builder, gap, gap)


def _gap(builder: Any, points: Any, x: Any) -> Any:
    kind = ir.FunctionType(x.type, [x.type])
    size = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fabs.v{_LANES}f64")
    return builder.call(size, [builder.fsub(points, x)])


_store_squares = _intrinsic(lambda block: block.store(block.sums(_square)))
_store_gaps = _intrinsic(lambda block: block.store(block.sums(_gap)))
_store_products = _intrinsic(lambda block: block.store(block.sums(_product, offsets=True)))
_keep_least_products = _intrinsic(lambda block: block.lower(block.sums(_product, offsets=True)))


class _Block(NamedTuple):
    """Writes the code for one block."""

    context: Any
    builder: Any
    signature: Any
    args: Any

    @property
    def vector(self) -> Any:
        number = self.signature.args[_X].dtype
        return ir.VectorType(self.context.get_value_type(number), 8 * _BYTES // number.bitwidth)

    @property
    def rows(self) -> list[Any]:
        return cgutils.unpack_tuple(self.builder, self.args[_INDICES])

    def sums(self, term: Callable[[Any, Any, Any], Any], *, offsets: bool = False) -> list[Any]:
        """Each row's sum of ``term(builder, points, x)``. `offsets` follow its features."""
        builder, rows = self.builder, self.rows
        n_features = builder.extract_value(self.array(_COLUMNS).shape, 0)
        starts = [self.spread(row, n_features) if offsets else self.vector(None) for row in rows]
        sums = [cgutils.alloca_once_value(builder, start) for start in starts]
        with cgutils.for_range(builder, n_features) as feature:
            points = builder.load(self.lanes(_COLUMNS, feature.index, self.args[_FIRST]), align=4)
            for row, total in zip(rows, sums, strict=True):
                added = term(builder, points, self.spread(row, feature.index))
                builder.store(builder.fadd(builder.load(total), added, flags=["contract"]), total)
        return [builder.load(total) for total in sums]

    def store(self, sums: list[Any]) -> None:
        for row, total in zip(self.rows, sums, strict=True):
            self.builder.store(total, self.lanes(_OUT, row, self.args[_PLACE]), align=4)

    def lower(self, sums: list[Any]) -> None:
        builder, kept = self.builder, self.lanes(_OUT, ir.IntType(64)(0), self.args[_PLACE])
        least = builder.load(kept, align=4)
        for total in sums:
            least = builder.select(builder.fcmp_ordered("<", total, least), total, least)
        builder.store(least, kept, align=4)

    def array(self, matrix: int) -> Any:
        make = self.context.make_array(self.signature.args[matrix])
        return make(self.context, self.builder, self.args[matrix])

    def cell(self, matrix: int, i: Any, j: Any) -> Any:
        kind, array = self.signature.args[matrix], self.array(matrix)
        return cgutils.get_item_pointer(self.context, self.builder, kind, array, [i, j])

    def lanes(self, matrix: int, i: Any, j: Any) -> Any:
        return self.builder.bitcast(self.cell(matrix, i, j), self.vector.as_pointer())

    def spread(self, row: Any, feature: Any) -> Any:
        """``X[row, feature]`` in every lane."""
        value = self.builder.load(self.cell(_X, row, feature))
        zeros, lane_0 = self.vector(None), ir.VectorType(ir.IntType(32), self.vector.count)(None)
        first = self.builder.insert_element(zeros, value, ir.IntType(32)(0))
        return self.builder.shuffle_vector(first, zeros, lane_0)

"""Small pieces that the kernels have in common."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from metadask.common.jit import inline_kernel, kernel, node_kernel, vector_kernel

Index = int | np.int64
"""Kernels pass ``np.int64(0)``, because plain numba compiles a callee again for a literal."""

INDEX_BITS = (1 << 24) - 1
"""The low bits of a rank, which hold the index."""
LAST_RANK = np.iinfo(np.int64).max


def aligned(size: int) -> np.ndarray:
    """An empty vector that starts on a cache line, so that no vector load straddles two."""
    room = np.empty(size + 7)
    start = -room.ctypes.data % 64 // 8
    return room[start : start + size]


def as_columns(points: np.ndarray) -> np.ndarray:
    """``columns[feature, point]``. A read-only array would compile each kernel a second time."""
    columns = np.ascontiguousarray(points.T, np.float64)
    return columns if columns.flags.writeable else columns.copy()


@kernel
def columns_of(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """``X[rows].T`` in C order."""
    columns = np.empty((X.shape[1], len(rows)))
    for i in range(len(rows)):
        for j in range(X.shape[1]):
            columns[j, i] = X[rows[i], j]
    return columns


def _count_bits(context: Any, word: Any) -> Any:
    return types.uint64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


count_bits: Any = intrinsic(_count_bits)
"""The processor's bit count, which numba does not offer."""


@inline_kernel
def rank(value: Any, index: Any) -> Any:
    """An integer that sorts by a non-negative value, rounded to 28 bits, and then by index.

    Values that differ only by rounding error thus tie, and the lowest index wins. Unlike a search
    for the least float and its place, a search for the least integer compiles to vector code.
    """
    bits: Any = np.float64(value).view(np.int64)
    return ((bits + (INDEX_BITS >> 1)) & ~INDEX_BITS) | index


@inline_kernel
def exp_negative(x: Any) -> Any:
    """``exp(-x)`` for ``x >= 0``, to 13 digits and never below 1e-261, in vectorisable steps."""
    x = min(x, 600.0)
    power = np.floor(0.5 - x * 1.4426950408889634)
    r = -x - power * 0.6931471805599453
    series = 1 / 40320 + r * (1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800)))
    series = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * series)))
    series = 1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * series)))
    return series * np.int64((np.int64(np.int32(power)) + 1023) << 52).view(np.float64)


@inline_kernel
def padded(length: Any) -> Any:
    """The next multiple of eight. A short loop over that many has no slow scalar remainder."""
    return (length + 7) // 8 * 8


@node_kernel
def midpoint(low: float, high: float) -> float:
    """A threshold that `low` does not exceed and `high` does."""
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


@kernel
def other_rows(n_rows: int, held: np.ndarray) -> np.ndarray:
    """The rows that are not among the ascending `held`."""
    rows = np.empty(n_rows - len(held), np.int64)
    passed = 0
    for row in range(n_rows):
        if passed < len(held) and held[passed] == row:
            passed += 1
        else:
            rows[row - passed] = row
    return rows


@kernel
def class_counts(y: np.ndarray, rows: np.ndarray, n_classes: int) -> np.ndarray:
    counts = np.zeros(n_classes)
    for row in rows:
        counts[y[row]] += 1.0
    return counts


@kernel
def class_ranges(X: np.ndarray, y: np.ndarray, rows: np.ndarray, n_classes: int) -> tuple:
    """The least and the greatest values among some rows, as ``[class, feature]``."""
    d = X.shape[1]
    lows, highs = np.full((n_classes, d), np.inf), np.full((n_classes, d), -np.inf)
    for row in rows:
        c = y[row]
        for j in range(d):
            lows[c, j], highs[c, j] = min(lows[c, j], X[row, j]), max(highs[c, j], X[row, j])
    return lows, highs


@vector_kernel
def centred(X: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some rows less their mean, and that mean less the first of them.

    Going by way of the first row loses no digits to an offset, and leaves exact zeros in a
    constant column.
    """
    first, d = rows[0], X.shape[1]
    Z = np.empty((len(rows), d))
    mean = np.zeros(d)
    for i in range(len(rows)):
        row = rows[i]
        for j in range(d):
            Z[i, j] = X[row, j] - X[first, j]
            mean[j] += Z[i, j]
    for j in range(d):
        mean[j] /= len(rows)
    for i in range(len(rows)):
        for j in range(d):
            Z[i, j] -= mean[j]
    return Z, mean


@vector_kernel
def column_squares(Z: np.ndarray) -> tuple[np.ndarray, int]:
    """Each column's sum of squares, and how many of these are not zero."""
    squares = np.zeros(Z.shape[1])
    for i in range(len(Z)):
        for j in range(len(squares)):
            squares[j] += Z[i, j] * Z[i, j]
    n_varying = 0
    for j in range(len(squares)):
        n_varying += squares[j] > 0
    return squares, n_varying


@vector_kernel
def dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for j in range(len(first)):
        total += first[j] * second[j]
    return total


@kernel
def product(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """``A @ B`` of two matrices."""
    out = np.empty((len(A), B.shape[1]))
    multiply(A, B, out)
    return out


@kernel
def multiply(A: np.ndarray, B: np.ndarray, out: np.ndarray) -> None:
    """``A @ B`` by BLAS. As a kernel of its own it is compiled once for each pair of layouts."""
    np.dot(A, B, out)

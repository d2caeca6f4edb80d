"""Measures of the graph that joins each row to the classmates among its nearest 15% of rows.

The graph can have a sixth of all possible edges, so it is held as bits: one line a row, in
class order, with one bit for each row of the same class.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dstev

from metadask.classifiers.numerics.primitives import count_bits
from metadask.common.jit import inline_kernel, kernel, vector_kernel
from metadask.measures.geometry.distances import tiles
from metadask.measures.geometry.points import comparable_points
from metadask.measures.sample import Sample, Undefined

_NEIGHBOUR_PERCENT = 15
_LANCZOS_STEPS = 24
_MOST_RESTARTS = 200
_TOLERANCE = 1e-9
_RESIDUAL = 1e-8
_ONE = np.uint64(1)


class Graph(NamedTuple):
    """Bit ``b`` of line ``i`` is the edge between lines ``i`` and ``class_start[i] + b``."""

    bits: np.ndarray
    class_start: np.ndarray
    degrees: np.ndarray


def sparseness(sample: Sample) -> float:
    return 1 - sample.shared(_graph).degrees.sum() / (sample.n_rows * (sample.n_rows - 1))


def openness(sample: Sample) -> float:
    graph = sample.shared(_graph)
    paths = graph.degrees @ (graph.degrees - 1) / 2
    return 1 - 3 * _count_triangles(graph.bits, graph.class_start) / paths if paths else 1.0


def hubs(sample: Sample) -> float:
    graph = sample.shared(_graph)
    if not graph.degrees.any():
        return 1.0
    scores = _leading_vector(graph)
    return 1 - scores.mean() / scores.max()


def _graph(sample: Sample) -> Graph:
    points = comparable_points(sample)
    n = sample.n_rows
    k = max(1, n * _NEIGHBOUR_PERCENT // 100)
    line_of = points.order.argsort()
    class_start = points.starts.repeat(points.sizes)
    bits = np.zeros((n, -(-points.sizes.max() // 64)), np.uint64)
    for part, tile in tiles(points.rows, points.columns, squared=False):
        reach = np.partition(tile, k, axis=1)[:, k].copy()  # A row is its own nearest.
        _join(tile, part.start, reach, k, line_of, class_start, bits)
    return Graph(bits, class_start, np.bitwise_count(bits).sum(axis=1, dtype=np.int64))


def _leading_vector(graph: Graph) -> np.ndarray:
    """The part of the all-ones vector in the leading eigenspace, by restarted Lanczos steps.

    That is unique even when two components of the graph share the largest eigenvalue.
    """
    vector = np.ones(len(graph.bits))
    basis = np.empty((_LANCZOS_STEPS + 1, len(vector)))
    diagonal, beside = np.empty((2, _LANCZOS_STEPS))
    for _ in range(_MOST_RESTARTS):
        basis[0] = vector / np.sqrt(vector @ vector)
        m = _lanczos(graph.bits, graph.class_start, basis, diagonal, beside)
        values, vectors, _ = dstev(diagonal[:m], beside[: max(m - 1, 1)])
        leading = vectors[:, values >= values[-1] * (1 - _TOLERANCE)]
        weights = leading @ leading[0]
        vector = weights @ basis[:m]
        if abs(beside[m - 1] * weights[-1]) <= _RESIDUAL * values[-1]:
            return vector
    raise Undefined("the hub scores did not converge")


@inline_kernel
def _count_bits(word: np.uint64) -> Any:
    """Signed, as numba makes a float of a sum of signed and unsigned integers."""
    return np.int64(count_bits(word))


@kernel
def _join(
    tile: np.ndarray,
    first: int,
    reach: np.ndarray,
    k: int,
    line_of: np.ndarray,
    class_start: np.ndarray,
    bits: np.ndarray,
) -> None:
    """Add the edges of a tile's rows. Of the rows exactly at `reach`, the lowest fill up to k."""
    near = np.empty(tile.shape[1] + 1, np.int64)
    for q in range(len(tile)):
        tile[q, first + q] = np.inf
        n_near, spare = 0, k
        for j in range(tile.shape[1]):
            near[n_near] = j
            n_near += tile[q, j] <= reach[q]
            spare -= tile[q, j] < reach[q]
        line = line_of[first + q]
        start = class_start[line]
        for position in range(n_near):
            if tile[q, near[position]] == reach[q]:
                spare -= 1
                if spare < 0:
                    continue
            other = line_of[near[position]]
            if class_start[other] == start:
                bits[line, (other - start) >> 6] |= _ONE << np.uint64((other - start) & 63)
                bits[other, (line - start) >> 6] |= _ONE << np.uint64((line - start) & 63)


@kernel
def _count_triangles(bits: np.ndarray, class_start: np.ndarray) -> int:
    """Each triangle is counted at its two last corners."""
    total = 0
    for line in range(len(bits)):
        start = class_start[line]
        for w in range(((line - start) >> 6) + 1):
            word = bits[line, w]
            while word:
                below = ~word & (word - _ONE)
                other = start + 64 * w + _count_bits(below)
                if other > line:
                    break
                total += _count_bits(bits[line, w] & bits[other, w] & below)
                for earlier in range(w):
                    total += _count_bits(bits[line, earlier] & bits[other, earlier])
                word &= word - _ONE
    return total


@kernel
def _multiply(bits: np.ndarray, class_start: np.ndarray, x: np.ndarray, out: np.ndarray) -> None:
    for line in range(len(bits)):
        total = 0.0
        for w in range(bits.shape[1]):
            word, offset = bits[line, w], class_start[line] + 64 * w
            while word:
                total += x[np.uint64(offset + _count_bits(~word & (word - _ONE)))]
                word &= word - _ONE
        out[line] = total


@vector_kernel
def _lanczos(
    bits: np.ndarray,
    class_start: np.ndarray,
    basis: np.ndarray,
    diagonal: np.ndarray,
    beside: np.ndarray,
) -> int:
    """Extend ``basis[0]`` to a basis in which the graph is tridiagonal. Returns its size."""
    n = len(bits)
    for step in range(len(diagonal)):
        new = basis[step + 1]
        _multiply(bits, class_start, basis[step], new)
        for earlier in range(step, -1, -1):
            along = 0.0
            for i in range(n):
                along += new[i] * basis[earlier, i]
            for i in range(n):
                new[i] -= along * basis[earlier, i]
            if earlier == step:
                diagonal[step] = along
        square = 0.0
        for i in range(n):
            square += new[i] * new[i]
        beside[step] = np.sqrt(square)
        if beside[step] <= _TOLERANCE * diagonal[0]:
            return step + 1
        for i in range(n):
            new[i] /= beside[step]
    return len(diagonal)

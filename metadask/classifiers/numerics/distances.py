"""Squared Euclidean distances, good to about 12 digits each, in tiles of bounded size."""

from collections.abc import Iterator

import numpy as np

from metadask.classifiers.batch import FoldBatch
from metadask.classifiers.numerics.distance_blocks import fill_distances
from metadask.classifiers.numerics.primitives import aligned, as_columns
from metadask.common.jit import kernel, vector_kernel

MOST_PAIRS = 1 << 24
"""The most distances that are held at once: 128 MB, or all the pairs of 4,096 rows."""
MOST_DIRECT_FEATURES = 64
"""With more, distances come from inner products."""

_TILE_PAIRS = 1 << 15
# With one view a fold, sharing saves only the overhead of calls, which large folds do not feel.
_MOST_ROWS_IN_MANY_VIEWS = 256


def distance_tiles(X: np.ndarray, points: np.ndarray) -> Iterator[np.ndarray]:
    """``D[row of X, point]`` for successive runs of points. Each tile overwrites the last."""
    n, d = X.shape
    direct = d <= MOST_DIRECT_FEATURES
    step = max(_TILE_PAIRS // max(n, d) // 32 * 32, min(128 if direct else 256, MOST_PAIRS // n), 1)
    buffer = aligned(n * min(step, len(points)))
    if direct:
        columns = as_columns(points)
    else:
        origin = X.mean(axis=0)
        Z = X - origin
        lengths = np.einsum("ij,ij->i", Z, Z)
    for start in range(0, max(len(points), 1), step):
        width = min(step, len(points) - start)
        D = buffer[: n * width].reshape(n, width)
        if direct:
            fill_distances(X, columns, start, D)
        else:
            tile = np.ascontiguousarray(points[start : start + step])
            moved = tile - origin
            np.matmul(Z, moved.T, out=D)
            _from_products(X, tile, lengths, np.einsum("ij,ij->i", moved, moved), D)
        yield D


def distance_matrix(X: np.ndarray, points: np.ndarray) -> np.ndarray:
    """``D[row of X, point]`` in one piece."""
    if X.shape[1] <= MOST_DIRECT_FEATURES:
        D = aligned(len(X) * len(points)).reshape(len(X), len(points))
        fill_distances(X, as_columns(points), 0, D)
        return D
    if len(points) == len(X) and np.array_equal(X, points):
        return pairwise(X)
    D, start = np.empty((len(X), len(points))), 0
    for tile in distance_tiles(X, points):
        D[:, start : start + tile.shape[1]] = tile
        start += tile.shape[1]
    return D


def pairwise(X: np.ndarray) -> np.ndarray:
    """``D[row, row]`` in one piece."""
    if X.shape[1] <= MOST_DIRECT_FEATURES:
        D = np.empty((len(X), len(X)))
        fill_distances(X, np.ascontiguousarray(X.T), 0, D)
        return D
    Z = X - X.mean(axis=0)
    D = Z @ Z.T
    lengths = D.diagonal().copy()
    _from_products(X, X, lengths, lengths, D)
    return D


def shares_distances(batch: FoldBatch) -> bool:
    """Whether `view_distances` fits in memory and beats refitting each fold."""
    n_views, n, _ = batch.views.shape
    return n_views * n * n <= MOST_PAIRS and (n_views == 1 or n <= _MOST_ROWS_IN_MANY_VIEWS)


def view_distances(batch: FoldBatch) -> np.ndarray:
    """``D[view, row, row]``, for `FoldBatch.shared`. Nobody may write to it."""
    if len(batch.views) == 1:
        return pairwise(batch.views[0])[None]
    return np.stack([pairwise(X) for X in batch.views])


@kernel
def submatrix(D: np.ndarray, rows: np.ndarray, columns: np.ndarray, width: int) -> np.ndarray:
    """A copy of ``D[rows][:, columns]``, with zeros added on the right up to `width`."""
    part = np.empty((len(rows), width))
    for i in range(len(rows)):
        source, out = D[rows[i]], part[i]
        for j in range(len(columns)):
            out[j] = source[np.uint64(columns[j])]
        for j in range(len(columns), width):
            out[j] = 0.0
    return part


@kernel
def _from_products(
    X: np.ndarray, points: np.ndarray, x_lengths: np.ndarray, lengths: np.ndarray, D: np.ndarray
) -> None:
    """Turn inner products into distances, and redo those in which the terms nearly cancel."""
    for i in range(len(X)):
        x_length, n_close = x_lengths[i], 0
        for p in range(len(points)):
            D[i, p] = x_length + lengths[p] - 2 * D[i, p]
            n_close += D[i, p] < 1e-3 * (x_length + lengths[p])
        for p in range(len(points) if n_close else 0):
            if D[i, p] < 1e-3 * (x_length + lengths[p]):
                D[i, p] = _distance(X[i], points[p])


@vector_kernel
def _distance(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for j in range(len(a)):
        total += (a[j] - b[j]) ** 2
    return total

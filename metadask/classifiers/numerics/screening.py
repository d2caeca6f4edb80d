"""Labels for many points from single precision, which is several times quicker.

A screen scores a tile of points roughly, and bounds each point's rounding error. Where the best
class leads by more than that, exact arithmetic would give the same label. The other points, about
one in a thousand, are predicted again in double precision. So screening never changes a label.
"""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from metadask.classifiers.base import Model
from metadask.classifiers.batch import Predictions
from metadask.classifiers.numerics.distance_blocks import fill_products
from metadask.classifiers.numerics.distances import MOST_DIRECT_FEATURES, MOST_PAIRS
from metadask.classifiers.numerics.primitives import Index, as_columns
from metadask.common.jit import inline_kernel, kernel, node_kernel, vector_kernel
from metadask.common.vectors import widest_vectors

WIDTH = 128
"""The points in a tile."""
MOST_ROWS = MOST_PAIRS // WIDTH
EPSILON = np.float32(2.0**-23)
"""Twice the relative error of one operation."""
INFINITY = np.float32(np.inf)

# Fewer points would not repay compiling kernels of their own.
_MANY_POINTS = 1024
_IN_DOUBT = -1


class ScreenedModel(Model):
    def predict(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
        n_points, n_features = points.shape
        repays = not with_scores and n_points >= _MANY_POINTS and n_features <= MOST_DIRECT_FEATURES
        if not (repays and self.can_screen()):
            return self.predict_exactly(points, with_scores=with_scores)
        labels = self.screen(as_columns(points))
        if len(doubtful := (labels == _IN_DOUBT).nonzero()[0]):
            labels[doubtful] = self.predict_exactly(points[doubtful], with_scores=False).labels
        return Predictions(labels, None, self.caveat)

    @abstractmethod
    def predict_exactly(self, points: np.ndarray, *, with_scores: bool) -> Predictions: ...

    @abstractmethod
    def can_screen(self) -> bool: ...

    @abstractmethod
    def screen(self, columns: np.ndarray) -> np.ndarray:
        """What `decide` makes of ``columns[feature, point]``."""


class Tile(NamedTuple):
    """Some points as ``z = (x - origin) * scales``.

    Attributes
    ----------
    points : ``z`` as ``[feature, point]``
    lengths : ``|z|^2 + 1``
    products : ``matrix @ [*z, 1]``
    """

    origin: np.ndarray
    scales: np.ndarray
    matrix: np.ndarray
    points: np.ndarray
    lengths: np.ndarray
    products: np.ndarray


@kernel
def lines(count: Index) -> np.ndarray:
    """Room for so many values a point. It starts on a cache line."""
    room = np.empty(count * WIDTH + 15, np.float32)
    start = -np.int64(room.ctypes.data) % 64 // 4
    return room[start : start + count * WIDTH].reshape(count, WIDTH)


@kernel
def new_tile(origin: np.ndarray, scales: np.ndarray, matrix: np.ndarray) -> Tile:
    points, lengths = lines(len(origin)), np.empty(WIDTH, np.float32)
    return Tile(origin, scales, matrix, points, lengths, lines(len(matrix)))


@kernel
def sorted_by_class(
    X: np.ndarray, y: np.ndarray, n_classes: Index
) -> tuple[np.ndarray, np.ndarray]:
    """The rows in the order of their classes, and the classes' offsets among them."""
    rows, offsets = np.empty(X.shape), np.zeros(n_classes + 1, np.int64)
    for c in range(n_classes):
        offsets[c + 1] = offsets[c]
        for i in range(len(y)):
            if y[i] == c:
                for j in range(X.shape[1]):
                    rows[offsets[c + 1], j] = X[i, j]
                offsets[c + 1] += 1
    return rows, offsets


@kernel
def distance_tile(X: np.ndarray) -> Tile:
    """Its products plus its lengths are squared distances, in units of the farthest row."""
    n, d = X.shape
    origin, reach = np.zeros(d), 0.0
    for i in range(n):
        for j in range(d):
            origin[j] += X[i, j] / n
    lengths, matrix = np.zeros(n), np.empty((n, d + 1), np.float32)
    for i in range(n):
        for j in range(d):
            lengths[i] += (X[i, j] - origin[j]) ** 2
        reach = max(reach, lengths[i])
    # Where the exact distances might underflow or overflow, NaN leaves every point in doubt.
    scale = 1 / np.sqrt(reach) if 1e-200 < reach < 1e200 else np.nan
    for i in range(n):
        for j in range(d):
            matrix[i, j] = -2 * (X[i, j] - origin[j]) * scale
        matrix[i, d] = lengths[i] / reach - 1  # The tile's lengths hold this 1.
    return new_tile(origin, np.full(d, scale), matrix)


@inline_kernel
def distance_error(tile: Tile, p: int) -> Any:
    """The most by which a squared distance from a `distance_tile` is wrong.

    Its two sums take a rounding for each feature, and its inputs and its use a few more.
    """
    return np.float32(len(tile.origin) + 8) * EPSILON * (np.float32(1) + tile.lengths[p])


@vector_kernel
def take_points(tile: Tile, columns: np.ndarray, start: int) -> None:
    """Take in the points from `start` on, or the last ones if those would not fill the tile."""
    widest_vectors()
    points, lengths, first = tile.points, tile.lengths, min(start, columns.shape[1] - WIDTH)
    for p in range(WIDTH):
        lengths[p] = 1.0
    for j in range(len(columns)):
        centre, scale = tile.origin[j], tile.scales[j]
        for p in range(WIDTH):
            z = np.float32((columns[j, np.uint64(first + p)] - centre) * scale)
            points[j, p] = z
            lengths[p] += z * z


@kernel
def fill(tile: Tile, columns: np.ndarray, start: int) -> None:
    take_points(tile, columns, start)
    fill_products(tile.matrix, tile.points, tile.products)


@kernel
def decide(scores: np.ndarray, margins: np.ndarray, labels: np.ndarray, start: int) -> None:
    """Label a tile's points by ``scores[class, point]``, which is overwritten.

    A point stays in doubt unless its best class leads by more than its margin. Where a score may
    have overflowed, the margin must be infinite or NaN.
    """
    widest_vectors()
    out = labels[min(start, len(labels) - WIDTH) :]
    best, leads = scores[0], np.empty(WIDTH, np.float32)
    for p in range(WIDTH):
        out[p], leads[p] = 0, INFINITY
    for c in range(1, len(scores)):
        for p in range(WIDTH):
            score, top, lead, label = scores[c, p], best[p], leads[p], out[p]
            out[p] = c if score > top else label
            leads[p] = score - top if score > top else low(top - score, lead)
            best[p] = high(score, top)
    for p in range(WIDTH):
        out[p] = out[p] if leads[p] > margins[p] else _IN_DOUBT


@node_kernel
def low(a: Any, b: Any) -> Any:
    """Unlike `min`, which must mind NaN, this is one instruction."""
    return a if a < b else b


@node_kernel
def high(a: Any, b: Any) -> Any:
    return a if a > b else b

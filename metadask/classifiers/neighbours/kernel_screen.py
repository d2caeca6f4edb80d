"""The screen of the classifiers that compare sums of Gaussian kernels."""

from typing import Any

import numpy as np

from metadask.classifiers.decisions import TIE
from metadask.classifiers.numerics.screening import (
    EPSILON,
    INFINITY,
    WIDTH,
    decide,
    distance_error,
    distance_tile,
    fill,
    lines,
    low,
)
from metadask.common.jit import inline_kernel, vector_kernel
from metadask.common.vectors import widest_vectors

_SERIES_ERROR = 5e-6
_MOST_HALVINGS = 60.0


@vector_kernel
def screen_sums(
    X: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    rate: float,
    biases: np.ndarray,
    columns: np.ndarray,
) -> np.ndarray:
    """Class ``c`` scores ``biases[c]`` plus ``weights[i] * exp(-rate * distance)`` for its rows.

    Distances are squared, and nothing is negative. If `biases` is empty, a point's kernels are
    relative to its largest, so that they do not underflow.
    """
    widest_vectors()
    n_classes, weight_sum = len(biases), 0.0
    for i in range(len(y)):
        n_classes, weight_sum = max(n_classes, y[i] + 1), weight_sum + weights[i]
    tile, labels = distance_tile(X), np.empty(columns.shape[1], np.int64)
    D, sums = tile.products, lines(n_classes)
    offsets, margins = np.empty(WIDTH, np.float32), np.empty(WIDTH, np.float32)
    rate /= tile.scales[0] ** 2
    halvings = np.float32(rate / np.log(2))
    rounding = np.float32(_SERIES_ERROR + (len(y) + 4) * EPSILON)
    floor = np.float32(2 * TIE + 2 * weight_sum * 0.5**_MOST_HALVINGS)
    for start in range(0, len(labels), WIDTH):
        fill(tile, columns, start)
        for p in range(WIDTH):
            offsets[p] = -tile.lengths[p] if len(biases) else INFINITY
        for i in range(0 if len(biases) else len(y)):
            for p in range(WIDTH):
                offsets[p] = low(D[i, p], offsets[p])
        for c in range(n_classes):
            for p in range(WIDTH):
                sums[c, p] = biases[c] if len(biases) else 0.0
        for i in range(len(y)):
            label, weight = np.uint64(y[i]), np.float32(weights[i])
            for p in range(WIDTH):
                sums[label, p] += weight * _half_to_the(halvings * (D[i, p] - offsets[p]))
        for p in range(WIDTH):
            margins[p] = 0.0
        for c in range(n_classes):
            for p in range(WIDTH):
                margins[p] += sums[c, p]
        for p in range(WIDTH):
            # The relative error of a kernel is about that of its exponent, while that is small.
            error = halvings * distance_error(tile, p) + rounding
            margins[p] = error * margins[p] + floor if error < 0.1 else INFINITY
        decide(sums, margins, labels, start)
    return labels


@inline_kernel
def _half_to_the(x: Any) -> Any:
    """``0.5 ** x`` to five digits, in single precision and vectorisable steps."""
    x = low(x, np.float32(_MOST_HALVINGS))
    whole = np.rint(x)
    r = whole - x
    series = np.float32(0.05550411) + r * (np.float32(0.00961813) + r * np.float32(0.00133336))
    series = np.float32(0.69314718) + r * (np.float32(0.24022651) + r * series)
    return (np.float32(1) + r * series) * np.int32((127 - np.int32(whole)) << 23).view(np.float32)

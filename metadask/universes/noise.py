"""Compiled sampling, because drawing test points costs more than classifying them.

Every value comes from its own position in a counter-based stream, and the logarithm, sine and
cosine are polynomials. So the loops vectorise, and give the same bits on every processor.
"""

import numpy as np

from metadask.common.jit import inline_kernel, kernel
from metadask.common.splitmix import random_below, random_bits
from metadask.common.vectors import widest_vectors

_MANTISSA = (1 << 52) - 1
_BITS_OF_ONE = 1023 << 52
_BITS_OF_ROOT_HALF = 0x3FE6A09E667F3BCD


@inline_kernel
def _uniform(seed: int, position: int) -> float:
    """In (0, 1]."""
    bits = np.int64(random_bits(seed, position) >> np.uint64(12)) | _BITS_OF_ONE
    return 2.0 - np.int64(bits).view(np.float64)


@inline_kernel
def _log(x: float) -> float:
    bits = np.float64(x).view(np.int64) - _BITS_OF_ROOT_HALF
    mantissa = np.int64((bits & _MANTISSA) + _BITS_OF_ROOT_HALF).view(np.float64)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    t = s * s
    series = 1 + t * (1 / 3 + t * (1 / 5 + t * (1 / 7 + t * (1 / 9 + t * (1 / 11 + t / 13)))))
    return np.int32(bits >> 52) * 0.6931471805599453 + 2.0 * s * series


@inline_kernel
def _sin_cos(angle: float) -> tuple[float, float]:
    """Good to 1e-9 within 1.4 pi of zero: a series for a quarter of the angle, doubled twice."""
    x = 0.25 * angle
    t = x * x
    high = 1 / 362880 - t * (1 / 39916800 - t * (1 / 6227020800))
    sin = x * (1 - t * (1 / 6 - t * (1 / 120 - t * (1 / 5040 - t * high))))
    high = 1 / 40320 - t * (1 / 3628800 - t * (1 / 479001600))
    cos = 1 - t * (1 / 2 - t * (1 / 24 - t * (1 / 720 - t * high)))
    sin, cos = 2 * sin * cos, cos * cos - sin * sin
    return 2 * sin * cos, cos * cos - sin * sin


@kernel
def _fill_normal_pairs(first: np.ndarray, second: np.ndarray, seed: int) -> None:
    widest_vectors()
    for i in range(len(first)):
        radius = np.sqrt(-2.0 * _log(_uniform(seed, 2 * i)))
        sin, cos = _sin_cos((_uniform(seed, 2 * i + 1) - 0.5) * (2 * np.pi))
        first[i] = radius * sin
        second[i] = radius * cos


def normal_columns(n_features: int, n_points: int, seed: int) -> np.ndarray:
    """Standard normal ``columns[feature, point]``, by the Box-Muller transform."""
    size = n_features * n_points
    halves = np.empty((2, (size + 1) // 2))
    _fill_normal_pairs(halves[0], halves[1], seed)
    return halves.ravel()[:size].reshape(n_features, n_points)


@kernel
def stretch_and_shift(
    columns: np.ndarray, start: int, stop: int, scales: np.ndarray, means: np.ndarray
) -> None:
    for feature in range(len(columns)):
        column, scale, mean = columns[feature, start:stop], scales[feature], means[feature]
        for i in range(len(column)):
            column[i] = column[i] * scale + mean


@kernel
def add_arc(
    sines: np.ndarray, cosines: np.ndarray, radius: float, first: float, span: float, seed: int
) -> None:
    """Add points spread evenly over the angles from `first` to ``first + span``."""
    widest_vectors()
    for i in range(len(sines)):
        sin, cos = _sin_cos(first + span * _uniform(seed, i))
        sines[i] += radius * sin
        cosines[i] += radius * cos


@kernel
def centre_on_rows(
    columns: np.ndarray, start: int, stop: int, width: float, centres: np.ndarray, seed: int
) -> None:
    """Turn unit noise into kernels of a `width` round ``centres[feature, row]`` picked evenly."""
    picks = np.empty(stop - start, np.uint32)
    for i in range(len(picks)):
        picks[i] = random_below(seed, i, centres.shape[1])
    for feature in range(len(columns)):
        column, values = columns[feature, start:stop], centres[feature]
        for i in range(len(column)):
            column[i] = column[i] * width + values[picks[i]]

"""Distances between rows, and the kernels that are functions of them."""

from collections.abc import Callable

import numpy as np

from metadask.classifiers.numerics.distance_blocks import fill_distances
from metadask.classifiers.numerics.primitives import as_columns
from metadask.common.jit import kernel
from metadask.common.vectors import widest_vectors

Distance = Callable[[np.ndarray, np.ndarray], np.ndarray]
Shape = Callable[[np.ndarray], np.ndarray]


def euclidean(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    D = points @ (-2 * rows.T)
    _to_distances(D, np.einsum("ij,ij->i", points, points), np.einsum("ij,ij->i", rows, rows))
    return D


@kernel
def _to_distances(products: np.ndarray, of_points: np.ndarray, of_rows: np.ndarray) -> None:
    """Add the squared lengths and take the root, in one pass over the matrix."""
    widest_vectors()
    for i in range(len(of_points)):
        length = of_points[i]
        for j in range(len(of_rows)):
            square = products[i, j] + length + of_rows[j]
            products[i, j] = np.sqrt(0.0 if square < 0 else square)


def manhattan(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    D = np.empty((len(points), len(rows)))
    fill_distances(np.array(points, np.float64, order="C"), as_columns(rows), 0, D, manhattan=True)
    return D


def linear(distances: np.ndarray) -> np.ndarray:
    """Of Euclidean distances, and once centred, this is the inner product."""
    return distances * distances * -0.5


def additive(distances: np.ndarray) -> np.ndarray:
    """Of Manhattan distances, this gives a sum of one function for each column."""
    return distances * -0.5


def laplace(distances: np.ndarray) -> np.ndarray:
    exponents = -distances
    return np.exp(exponents, out=exponents)


def matern(distances: np.ndarray) -> np.ndarray:
    """``(1 + 2 d) exp(-2 d)``, with few passes over a large matrix."""
    exponents = -2 * distances
    values = np.exp(exponents)
    values *= np.subtract(1, exponents, out=exponents)
    return values

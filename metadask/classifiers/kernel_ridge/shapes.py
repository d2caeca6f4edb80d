"""Distances between rows, and the kernels that are functions of them."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

Distance = Callable[[np.ndarray, np.ndarray], np.ndarray]
Shape = Callable[[np.ndarray], np.ndarray]


def euclidean(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    squares = points @ (-2 * rows.T)
    squares += np.einsum("ij,ij->i", points, points)[:, None]
    squares += np.einsum("ij,ij->i", rows, rows)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def manhattan(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return cdist(points, rows, "cityblock")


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
    kernel = np.exp(exponents)
    kernel *= np.subtract(1, exponents, out=exponents)
    return kernel

"""Mardia's tests that every class is multivariate normal, with his small-sample corrections."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from metadask.measures.sample import Sample, Undefined
from metadask.measures.scores import orthonormal_basis, standardise, standardised

_TILE = 256


class Classes(NamedTuple):
    """For each class that can be tested: its size, its rank and Mardia's two statistics."""

    n: np.ndarray
    p: np.ndarray
    b1: np.ndarray
    b2: np.ndarray


def skewness(sample: Sample) -> float:
    n, _, b1, _ = sample.shared(_classes)
    return n @ b1 / n.sum()


def kurtosis(sample: Sample) -> float:
    classes = sample.shared(_classes)
    return classes.n @ _excess(classes) / classes.n.sum()


def skewness_p(sample: Sample) -> float:
    n, p, b1, _ = sample.shared(_classes)
    statistics = b1 * (p + 1) * (n + 1) * (n + 3) / (6 * ((n + 1) * (p + 1) - 6))
    return chdtrc((p * (p + 1) * (p + 2) / 6).sum(), statistics.sum())


def kurtosis_p(sample: Sample) -> float:
    n, p, _, _ = classes = sample.shared(_classes)
    variances = 8 * p * (p + 2) * (n - 3) * (n - p - 1) * (n - p + 1)
    variances /= (n + 1) ** 2 * (n + 3) * (n + 5)
    return chdtrc(len(n), (_excess(classes) ** 2 / variances).sum())


def _excess(classes: Classes) -> np.ndarray:
    n, p, _, b2 = classes
    return b2 - p * (p + 2) * (n - 1) / (n + 1)


def _classes(sample: Sample) -> Classes:
    scores = standardised(sample).values
    found = []
    for label in np.flatnonzero(sample.class_sizes > 3):
        basis = orthonormal_basis(standardise(scores[sample.codes == label]))
        n, p = basis.shape
        # Whitening turns any p + 1 points into the same regular simplex.
        if 0 < p < n - 1:
            leverages = (basis * basis).sum(axis=1)
            found.append((n, p, n * _sum_of_cubes(basis), n * leverages @ leverages))
    if not found:
        raise Undefined("no class has at least four rows, and two more than it has dimensions")
    return Classes(*np.array(found, np.float64).T)


def _sum_of_cubes(basis: np.ndarray) -> float:
    """Of the entries of ``basis @ basis.T``, by the cheaper of two routes that never hold it."""
    n, p = basis.shape
    if p * p < n:
        return sum(np.square((basis.T * column) @ basis).sum() for column in basis.T)
    products = (basis[start : start + _TILE] @ basis.T for start in range(0, n, _TILE))
    return sum(np.vdot(tile * tile, tile) for tile in products)

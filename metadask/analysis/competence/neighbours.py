"""Whether unrelated datasets that lie close together have the same winners.

Draws from one table are close and share a winner whatever the measures mean. Neighbours therefore
come from other families, and the test moves the winners of whole families.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from metadask.common.seeds import rng_for

_DISTANCES_AT_ONCE = 4_000_000

# Sums of the same products, added in another order, differ by this much at most.
_TIED = 1e-12


class Clustering(NamedTuple):
    """Moran's I and its p-value: for each classifier, and last for all of them together."""

    morans_i: np.ndarray
    p: np.ndarray


def family_means(families: np.ndarray) -> sparse.csr_array:
    """The matrix that averages the rows of each family."""
    weights = 1 / np.bincount(families)[families]
    return sparse.csr_array((weights, (families, np.arange(len(families)))))


def nearest_families(points: np.ndarray, families: np.ndarray) -> sparse.csr_array:
    """``weights[dataset, family]``, equal over the other families with the nearest datasets."""
    sizes = np.bincount(families)
    count = round((len(sizes) - 1) ** 0.5)
    grouped, starts = points[np.argsort(families, kind="stable")], np.cumsum(sizes) - sizes
    step, nearest = max(1, _DISTANCES_AT_ONCE // len(points)), []
    for start in range(0, len(points), step):
        part = slice(start, start + step)
        distances = np.minimum.reduceat(cdist(points[part], grouped), starts, axis=1)
        distances[np.arange(len(distances)), families[part]] = np.inf
        nearest.append(np.argpartition(distances, count - 1, axis=1)[:, :count].flatten())
    cells = np.arange(len(points)).repeat(count), np.concatenate(nearest)
    return sparse.csr_array((np.full(len(cells[0]), 1 / count), cells), (len(points), len(sizes)))


def clustering(
    weights: sparse.csr_array, wins: np.ndarray, permutations: int, seed: int
) -> Clustering:
    """From ``weights[family, family]`` and the shares ``wins[family, classifier]``."""
    centred, rng = wins - wins.mean(axis=0), rng_for(seed, "permutations")

    def agreement(shares: np.ndarray) -> np.ndarray:
        each = (shares * (weights @ shares)).mean(axis=0)
        return np.append(each, each.sum())

    observed = agreement(centred)
    reached = sum(
        agreement(rng.permutation(centred)) >= observed - _TIED for _ in range(permutations)
    )
    variances = np.append(centred.var(axis=0), centred.var(axis=0).sum())
    return Clustering(
        observed / np.where(variances > _TIED, variances, np.nan),
        (np.asarray(reached) + 1) / (permutations + 1),
    )

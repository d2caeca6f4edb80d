"""Where each classifier wins: among near datasets, and in the ranges of single measures.

Draws from one table are close and share a winner whatever the measures mean. Neighbours therefore
come from other families, and the test moves the winners of whole families.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial.distance import cdist

from metadask.common.seeds import rng_for

_DISTANCES_AT_ONCE = 4_000_000

# Sums of the same products, added in another order, differ by this much at most.
_TIED = 1e-12
_COLUMNS = ["low", "high", "coverage", "wins_inside", "wins_outside", "excess"]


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
) -> tuple[np.ndarray, np.ndarray]:
    """Moran's I and its p-value: for each classifier, and last for all of them together.

    From ``weights[family, family]`` and the shares ``wins[family, classifier]``.
    """
    centred, rng = wins - wins.mean(axis=0), rng_for(seed, "permutations")

    def agreement(shares: np.ndarray) -> np.ndarray:
        each = (shares * (weights @ shares)).mean(axis=0)
        return np.append(each, each.sum())

    observed = agreement(centred)
    reached = sum(
        agreement(rng.permutation(centred)) >= observed - _TIED for _ in range(permutations)
    )
    variances = np.append(centred.var(axis=0), centred.var(axis=0).sum())
    morans_i = observed / np.where(variances > _TIED, variances, np.nan)
    return morans_i, (np.asarray(reached) + 1) / (permutations + 1)


def winning_ranges(values: pd.DataFrame, wins: pd.DataFrame) -> pd.DataFrame:
    """By classifier, and within one from the most telling measure to the least."""
    rows = {
        (classifier, measure): _best_range(column.to_numpy(), won.to_numpy())
        for classifier, won in wins.items()
        for measure, column in values.items()
    }
    table = pd.DataFrame(rows, _COLUMNS).T.rename_axis(["classifier", "measure"])
    return table.sort_values("excess", ascending=False, kind="stable").loc[list(wins.columns)]


def _best_range(values: np.ndarray, won: np.ndarray) -> list[float]:
    """The range with the most wins beyond the overall share: the running sum's largest rise."""
    values, won = values[~np.isnan(values)], won[~np.isnan(values)]
    levels, places = np.unique(values, return_inverse=True)
    running = np.append(0, np.bincount(places, won - won.mean()).cumsum()) / len(values)
    end = np.argmax(running - np.minimum.accumulate(running))
    start = np.argmin(running[: end + 1])
    if (excess := running[end] - running[start]) < _TIED:
        return [np.nan] * (len(_COLUMNS) - 1) + [0.0]
    inside = (start <= places) & (places < end)
    shares = [inside.mean(), won[inside].mean(), won[~inside].mean()]
    return [levels[start], levels[end - 1], *shares, excess]

"""A measurement that was taken once for each subject, and stands in every row of that subject.

Its values come in lumps. Rounding makes lumps too, so their sizes must betray subjects, or their
rows must be alike in a way that no smooth relation between the columns explains.
"""

import numpy as np
from scipy.special import bdtrc

from metadask.tables.guards.screened import Screened
from metadask.tables.guards.shared_values import class_clustering

_MOST_COLUMNS = 12
_FEWEST_LUMPS, _LEAST_REPEATED = 5, 0.9
_LARGEST_SHARE, _LARGEST_LUMP = 0.26, 40
_ROWS_PER_SUBJECT = np.arange(2, 26)
_MOST_CHANCE, _LEAST_ROUGHNESS = 0.002, 2.5
_SMOOTHING = 0.05


def lumpy_columns(table: Screened) -> list[str]:
    """The name of the finest such column, or none."""
    is_usable = (table.ties > 0).mean(axis=0) >= _LEAST_REPEATED
    is_usable &= (table.codes.max(axis=0) >= _FEWEST_LUMPS - 1) & ~table.is_text[table.places]
    finest_first = np.argsort(table.ties.mean(axis=0), kind="stable")
    for column in finest_first[is_usable[finest_first]][:_MOST_COLUMNS]:
        sizes = np.bincount(table.codes[:, column])
        kappa, z = class_clustering(table.codes[:, column], table.y)
        # Where the classes within a lump differ by design, as in matched sets, nothing flatters.
        is_even = z > -1 and _are_multiples(sizes)
        if is_even or (kappa > 0.1 and z > 1 and _are_rough(table, column, sizes)):
            return table.names(np.array([column]))
    return []


def _are_multiples(sizes: np.ndarray) -> bool:
    """Whether the sizes are like 4, 8, 4 and 12, as when every subject has four rows."""
    # Where they are all the same, they are more likely the replicates of an experiment.
    if np.bincount(sizes).max() >= 0.8 * len(sizes) or np.median(sizes) > _LARGEST_LUMP:
        return False
    n_multiples = (sizes[:, None] % _ROWS_PER_SUBJECT == 0).sum(axis=0)
    # About the most that a Poisson count can have of being a multiple, whatever its mean.
    chance = np.maximum(1 / _ROWS_PER_SUBJECT, 0.45 / np.sqrt(_ROWS_PER_SUBJECT))
    is_most = n_multiples > len(sizes) / 2
    return bool((is_most & (bdtrc(n_multiples - 1, len(sizes), chance) < _MOST_CHANCE)).any())


def _are_rough(table: Screened, column: int, sizes: np.ndarray) -> bool:
    """Whether the other columns jump from one small lump to the next, by a test of lack of fit."""
    others = np.setdiff1d(np.flatnonzero(table.codes.any(axis=0)), column)
    largest = min(_LARGEST_SHARE * len(table), _LARGEST_LUMP)
    if len(sizes) <= _FEWEST_LUMPS or sizes.max() > largest or not len(others):
        return False
    cells = table.codes[np.argsort(table.codes[:, column])][:, others]
    cells = cells / cells.std(axis=0)
    means = np.add.reduceat(cells, sizes.cumsum() - sizes) / sizes[:, None]
    freedom = len(table) - len(sizes)
    within = ((cells - means.repeat(sizes, axis=0)) ** 2).sum(axis=0) / freedom
    between = (np.diff(means, axis=0) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1])[:, None]).mean(axis=0)
    log_ratios = np.log((between + _SMOOTHING) / (within + _SMOOTHING))
    # Among very many lumps, the slight roughness of ordinary tables would be significant.
    error = np.sqrt(3 / min(len(sizes) - 1, 20) + 2 / freedom)
    return bool(log_ratios.mean() > _LEAST_ROUGHNESS * error)

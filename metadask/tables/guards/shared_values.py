"""Columns that together identify a subject, as age, sex and weight at entry may.

Rows of one subject agree in all such columns. So hardly any row is alone with its combination of
values, although most would be if the columns were independent. Related columns can do that too,
which is why the rows of a combination must also be few, and tend to share their class.
"""

from collections.abc import Iterator

import numpy as np

from metadask.common.seeds import rng_for
from metadask.tables.guards.screened import Screened, dense_ranks, multiplicities

_STARTS, _MOST_COLUMNS, _MOST_ROWS = 4, 8, 1000
_FEWEST_SETS, _LARGEST_SET = 8, 0.12
# The logarithm of how many times fewer rows are alone than independence would leave, by the number
# of rows. In a long table, related columns reach further.
_LENGTHS, _LEAST_SURPRISES = (50, 150, 250), (1.0, 1.2, 1.6)
_SMOOTHING = 0.1


def identifying_columns(table: Screened) -> list[str]:
    """Their names, or none."""
    usable = np.flatnonzero(((table.ties > 0).mean(axis=0) >= 0.5) & table.codes.any(axis=0))
    finest_first = usable[np.argsort(table.ties[:, usable].mean(axis=0), kind="stable")]
    least = np.interp(len(table), _LENGTHS, _LEAST_SURPRISES)
    for start in finest_first[:_STARTS]:
        rows = _whole_sets(table.codes[:, start])
        for columns, sets, surprise in _refinements(table, rows, start, usable):
            if surprise > least and _are_subjects(sets, table.y[rows]):
                return table.names(np.array(columns))
    return []


def class_clustering(sets: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """How much more often than chance two rows of a set share their class: kappa, and its z."""
    cells = dense_ranks(np.column_stack([sets, sets * (y.max() + 1) + y, y]))
    mates, classmates, in_class = multiplicities(cells).T - 1
    chance, paired = in_class.mean() / (len(y) - 1), mates > 0
    if not paired.any() or chance == 1:
        return 0.0, 0.0
    kappa = ((classmates[paired] / mates[paired]).mean() - chance) / (1 - chance)
    return kappa, kappa * paired.sum() / np.sqrt((2 / mates[paired]).sum())


def _whole_sets(codes: np.ndarray) -> np.ndarray:
    """A sample of the rows that parts no two with the same code."""
    if len(codes) <= _MOST_ROWS:
        return np.arange(len(codes))
    shuffled = rng_for(0, "sets").permutation(codes.max() + 1)[codes]
    return np.flatnonzero(shuffled <= np.partition(shuffled, _MOST_ROWS)[_MOST_ROWS])


def _refinements(
    table: Screened, rows: np.ndarray, start: int, usable: np.ndarray
) -> Iterator[tuple[list[int], np.ndarray, float]]:
    """Add, again and again, the column that parts the fewest rows for what it should."""
    codes, ties, n_rows = table.codes[rows], table.ties[rows], len(table)
    columns, sets, chance = [start], codes[:, start], ties[:, start]
    while len(columns) < min(_MOST_COLUMNS, len(usable)):
        others = np.setdiff1d(usable, columns, assume_unique=True)
        refined = dense_ranks(sets[:, None] * n_rows + codes[:, others])
        alone = (multiplicities(refined) == 1).mean(axis=0)
        expected = np.exp((1 - n_rows) * chance[:, None] * ties[:, others]).mean(axis=0)
        surprise = np.log((expected + _SMOOTHING) / (alone + _SMOOTHING))
        best = surprise.argmax()
        if alone[best] > 0.5:
            return
        columns = [*columns, others[best]]
        sets, chance = refined[:, best], chance * ties[:, others[best]]
        yield columns, sets, surprise[best]


def _are_subjects(sets: np.ndarray, y: np.ndarray) -> bool:
    sizes = np.bincount(sets)
    if (sizes > 1).sum() < _FEWEST_SETS or sizes.max() > _LARGEST_SET * min(len(y), 300):
        return False
    kappa, z = class_clustering(sets, y)
    return kappa > 0.1 and z > 1

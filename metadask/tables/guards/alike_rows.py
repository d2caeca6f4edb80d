"""Rows that are more alike than separate subjects would be."""

import numpy as np

from metadask.common.seeds import rng_for
from metadask.tables.guards.screened import Screened, dense_ranks, multiplicities

_MOST_QUERIES = 200
_MOST_TIES = 0.15
# A row's nearest neighbour is compared with these, so a subject may have nearly so many rows.
_FAR_NEIGHBOURS = (5, 10, 20)
_FAR_LAG = 12


def copies(table: Screened) -> int:
    """How many rows repeat another that chance would not repeat, if they are enough to matter."""
    cells = np.nan_to_num(table.values, nan=np.pi).view(np.uint64)
    weights = rng_for(0, "copies").integers(2**63, size=cells.shape[1], dtype=np.uint64) * 2 + 1
    hashes = dense_ranks(((cells ^ (cells >> 32)) @ weights)[:, None])
    is_copied = multiplicities(hashes)[:, 0] > 1
    if not is_copied.any():
        return 0
    rows = np.flatnonzero(is_copied)
    _, first, sets = np.unique(hashes[rows, 0], return_index=True, return_inverse=True)
    # Columns are seldom independent, so only the three most telling count.
    chance = np.sort(table.ties[rows], axis=1)[:, :3].prod(axis=1) * len(table)
    originals = rows[first][sets]
    is_copy = table.are_apart(rows, originals) & (chance < 0.01)
    # Many copies of a few rows, such as empty ones, will turn up among new rows too.
    if len(np.unique(sets[is_copy])) < max(3, 0.04 * len(table)):
        return 0
    agrees = table.y[rows] == table.y[originals]
    return int(is_copy.sum()) if _can_flatter(table, agrees[is_copy]) else 0


def _can_flatter(table: Screened, agrees: np.ndarray) -> bool:
    """Twins help a model only if they share their class more often than other rows do."""
    return bool(agrees.mean() - table.chance_agreement > 0.1 * (1 - table.chance_agreement))


def near_duplicates(table: Screened) -> float:
    """The share of rows whose nearest neighbour is far nearer than the next, if it is large."""
    is_fine = (table.ties.mean(axis=0) < _MOST_TIES) & ~table.is_text[table.places]
    if is_fine.sum() < 2:
        return 0.0
    distances, agrees = _neighbours(table, table.ranks[:, is_fine])
    twinned = []
    # Beyond the size of a class, the gap would be the one between the classes.
    for k in (k for k in _FAR_NEIGHBOURS if 2 * k <= len(table) / len(table.classes)):
        last = min(3 * k, np.isfinite(distances).all(axis=0).sum())
        if last < 2 * k:
            break
        gap, p = _nearness(distances[:, :last], k)
        near = (p < 0.05) & (gap < np.log(0.7))
        very_near = (p < 0.001) & (gap < np.log(0.25))
        # Fewer will do if the nearest has a row's class far more often than the kth and beyond.
        lead = agrees[:, 0] - agrees[:, k - 1 : 2 * k].mean(axis=1)
        is_flattering = lead.mean() > max(0.15, 4 * lead.std() / np.sqrt(len(lead)))
        enough = 0.08 if is_flattering else 0.2 + 5 / len(p)
        if near.mean() > enough or very_near.mean() > 0.05 + 4 / len(p):
            twinned.append(near)
        if np.median(p) < 0.25 and np.median(gap) < np.log(0.7) and len(p) >= 40:
            twinned.append((p < 0.25) & (gap < np.log(0.7)))
    return max((each.mean() for each in twinned if _can_flatter(table, agrees[each, 0])), default=0)


def _nearness(distances: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """By row, the log ratio of the first distance to the kth, and the chance of one so small.

    Where rows are independent, the volume up to the nearest neighbour is a Beta(1, k - 1) share of
    the volume up to the kth. Distances beyond the kth tell how volume grows with distance.
    """
    growth = (distances[:, -1] - distances[:, k - 1]).mean() / np.log(distances.shape[1] / k)
    gap = distances[:, 0] - distances[:, k - 1]
    return gap, 1 - (1 - np.exp(gap / max(growth, 1e-9))) ** (k - 1)


def _neighbours(table: Screened, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of a sample of rows, the nearest in other groups: log distances, and if classes agree."""
    rows = np.arange(len(table))
    queries = rng_for(0, "queries").permutation(rows)[:_MOST_QUERIES]
    norms = (points**2).sum(axis=1)
    squares = norms[queries, None] + norms - 2 * points[queries] @ points.T
    squares[~table.are_apart(queries[:, None], rows)] = np.inf
    n_kept = min(3 * _FAR_NEIGHBOURS[-1], len(table) - 1)
    nearest = np.argpartition(squares, n_kept, axis=1)[:, :n_kept]
    squares = np.take_along_axis(squares, nearest, axis=1)
    nearest = np.take_along_axis(nearest, squares.argsort(axis=1), axis=1)
    return np.log(np.sort(squares).clip(min=1e-12)) / 2, table.y[nearest] == table.y[queries, None]


def alike_in_runs(table: Screened) -> list[str]:
    """Columns in which a row resembles the next but not later ones, if its class does too.

    In a file that is merely sorted, the resemblance reaches further, or one of the columns rises
    again and again.
    """
    cells, n_rows, chance = table.within_classes, len(table), table.chance_agreement
    agreement = (table.y[1:] == table.y[:-1]).mean()
    if agreement - chance < max(0.15 * (1 - chance), 2 * np.sqrt(chance * (1 - chance) / n_rows)):
        return []
    near, far = ((cells[lag:] * cells[:-lag]).mean(axis=0) for lag in (1, _FAR_LAG))
    lead = np.where((far < 0.3) & ~table.is_sorted, near - far.clip(min=0), 0)
    is_alike = lead > max(0.35, 3 / np.sqrt(n_rows))
    if is_alike.sum() < max(2, len(lead) / 4) or table.sortedness[is_alike].max() > 0.9:
        return []
    return table.names(np.argsort(-lead, kind="stable")[: is_alike.sum()])

"""Measures from each row's nearest neighbours: N1 to N4, T1 and LSC."""

from typing import Any, NamedTuple

import numpy as np

from metadask.classifiers.numerics.primitives import LAST_RANK
from metadask.common.jit import kernel
from metadask.common.seeds import seed_for
from metadask.measures.geometry.distances import fill_distances, tiles
from metadask.measures.geometry.points import comparable_points
from metadask.measures.sample import Sample, Undefined

_SPHERE_STEP = 0.55


class Neighbours(NamedTuple):
    """For each row. A row with no classmate has an infinite distance to its friend."""

    on_boundary: np.ndarray
    misclassified: np.ndarray
    friend_distance: np.ndarray
    enemy_distance: np.ndarray


def boundary_share(sample: Sample) -> float:
    return np.count_nonzero(sample.shared(_neighbours).on_boundary) / sample.n_rows


def distance_ratio(sample: Sample) -> float:
    found = sample.shared(_neighbours)
    between = found.enemy_distance.sum()
    if between == 0:
        raise Undefined("every row coincides with a row of another class")
    return found.friend_distance[found.friend_distance < np.inf].sum() / between


def leave_one_out_error(sample: Sample) -> float:
    return np.count_nonzero(sample.shared(_neighbours).misclassified) / sample.n_rows


def nonlinearity(sample: Sample) -> float:
    points = comparable_points(sample)
    new, y = points.interpolated(seed_for(sample.seed, "N4"))
    errors = sum(
        np.count_nonzero(points.y[tile.argmin(axis=1)] != y[part])
        for part, tile in tiles(new, points.columns, squared=True)
    )
    return errors / len(y)


def covering_spheres(sample: Sample) -> float:
    points = comparable_points(sample)
    radii = sample.shared(_neighbours).enemy_distance
    if not len(positive := radii[radii > 0]):
        return 1.0
    step = _SPHERE_STEP * positive.min()
    steps = np.maximum(np.floor(radii / step) - 1, 0)
    kept = sum(_n_kept(points.rows[rows], steps[rows], step) for rows in points.members)
    return kept / sample.n_rows


def local_sets(sample: Sample) -> float:
    points = comparable_points(sample)
    # Distances are ordered as their bits are, and a minimum of integers vectorises.
    total = sum(
        _count_local(tile.view(np.int64), points.y[part], points.y)
        for part, tile in tiles(points.rows, points.columns, squared=False)
    )
    return 1 - total / sample.n_rows**2


@kernel
def _count_local(tile: np.ndarray, labels: np.ndarray, y: np.ndarray) -> int:
    total = 0
    for q in range(len(tile)):
        enemy = LAST_RANK
        for j in range(len(y)):
            enemy = min(enemy, tile[q, j] | (y[j] == labels[q]) * LAST_RANK)
        for j in range(len(y)):
            total += tile[q, j] < enemy
    return total


def _n_kept(rows: np.ndarray, steps: np.ndarray, step: float) -> int:
    """How many spheres of one class no other absorbs."""
    absorbers = np.zeros(len(rows), np.int64)
    for part, tile in tiles(rows, np.ascontiguousarray(rows.T), squared=True):
        _absorb(tile, steps[part], steps, step, absorbers)
    return len(rows) - int(np.count_nonzero(absorbers))


@kernel
def _absorb(
    tile: np.ndarray, own_steps: np.ndarray, steps: np.ndarray, step: float, absorbers: np.ndarray
) -> None:
    for q in range(len(tile)):
        own = own_steps[q]
        for j in range(len(steps)):
            absorbers[j] += np.sqrt(tile[q, j]) < (own - steps[j]) * step


def _neighbours(sample: Sample) -> Neighbours:
    points = comparable_points(sample)
    nearest, parent, friend, enemy = _span(points.rows, points.columns, points.y)
    on_boundary = points.y[parent] != points.y
    on_boundary[parent[on_boundary]] = True
    return Neighbours(on_boundary, points.y[nearest] != points.y, friend, enemy)


@kernel
def _span(rows: np.ndarray, columns: np.ndarray, y: np.ndarray) -> tuple:
    """Prim's algorithm. It sees each row's distances once, and notes its neighbours on the way."""
    n = len(y)
    nearest, parent = np.zeros(n, np.int64), np.zeros(n, np.int64)
    friend, enemy, link = np.full(n, np.inf), np.full(n, np.inf), np.full(n, np.inf)
    tile = np.empty((1, n))
    row: Any = np.int64(0)  # Plain numba compiles a callee again for a literal.
    for _ in range(n):
        fill_distances(rows, row, columns, np.bool_(True), tile)
        for j in range(n):
            tile[0, j] = np.sqrt(tile[0, j])
        tile[0, row] = np.inf
        link[row] = np.nan  # In the tree: no comparison with it holds.
        following, shortest, least = row, np.inf, np.inf
        for j in range(n):
            distance = tile[0, j]
            if distance < least:
                nearest[row], least = j, distance
            if distance < link[j]:
                parent[j], link[j] = row, distance
            if link[j] < shortest:
                following, shortest = j, link[j]
        label = y[row]
        for j in range(n):
            same = y[j] == label
            friend[j] = min(friend[j], tile[0, j] if same else np.inf)
            enemy[j] = min(enemy[j], np.inf if same else tile[0, j])
        row = following
    return nearest, parent, friend, enemy

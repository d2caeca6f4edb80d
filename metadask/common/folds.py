"""Stratified folds that exist for any class sizes."""

import numpy as np

from metadask.common.jit import kernel
from metadask.common.seeds import seed_for
from metadask.common.splitmix import shuffled


def assign_folds(
    y: np.ndarray, n_folds: int, repeats: range, seed: int, groups: np.ndarray | None = None
) -> np.ndarray:
    """The fold of every row, as ``folds[repeat, row]``.

    `y` and `groups` are integer codes from 0. Each shuffled class is dealt round the folds, going
    on where the class before it stopped, so a class smaller than `n_folds` is simply absent from
    some. With fewer rows (or groups) than `n_folds`, each is a fold of its own.
    """
    seeds = np.array([seed_for(seed, repeat) for repeat in repeats], dtype=np.int64)
    if groups is None:
        return _deal_rows(y, min(n_folds, len(y)), seeds)
    _, groups = np.unique(groups, return_inverse=True)
    counts = np.zeros((groups.max() + 1, y.max() + 1))
    np.add.at(counts, (groups, y), 1)
    n_folds = min(n_folds, len(counts))
    dealt = [_deal_groups(counts, n_folds, _large_first(counts, s))[groups] for s in seeds]
    return np.array(dealt, dtype=np.int64).reshape(len(seeds), len(y))


@kernel
def _deal_rows(y: np.ndarray, n_folds: int, seeds: np.ndarray) -> np.ndarray:
    n, highest = len(y), 0
    for row in range(n):
        highest = max(highest, y[row])
    folds = np.empty((len(seeds), n), np.int64)
    for repeat in range(len(seeds)):
        starts = np.zeros(highest + 2, np.int64)
        for row in range(n):
            starts[y[row] + 1] += 1
        for label in range(1, len(starts)):
            starts[label] += starts[label - 1]
        for row in shuffled(n, seeds[repeat]):
            folds[repeat, row] = starts[y[row]] % n_folds
            starts[y[row]] += 1
    return folds


def _large_first(counts: np.ndarray, seed: int) -> np.ndarray:
    """A random order that tends to start with large groups, which are the hardest to fit in."""
    weights = counts.sum(axis=1) * (len(counts) + shuffled(len(counts), seed))
    return np.argsort(-weights, kind="stable")


@kernel
def _deal_groups(counts: np.ndarray, n_folds: int, order: np.ndarray) -> np.ndarray:
    """Give each group to the fold that has least of its classes, then to the smallest."""
    held = np.zeros((n_folds, counts.shape[1]))
    sizes = np.zeros(n_folds)
    folds = np.empty(len(counts), np.int64)
    for group in order:
        best, least = 0, np.inf
        for fold in range(n_folds):
            overlap = 1e-9 * sizes[fold]
            for label in range(counts.shape[1]):
                overlap += held[fold, label] * counts[group, label]
            if overlap < least:
                best, least = fold, overlap
        folds[group] = best
        for label in range(counts.shape[1]):
            held[best, label] += counts[group, label]
            sizes[best] += counts[group, label]
    return folds

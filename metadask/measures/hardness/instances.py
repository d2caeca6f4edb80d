"""Instance hardness after Smith et al. (2014) and PyHard, for points outside the training rows.

Every measure that needs a label is worked out for all classes, as ``[point, class]``, so that
nothing here sees a point's label. The last class is one that the training rows lack.
"""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from metadask import classifiers
from metadask.measures.hardness.gower import gower, tree_neighbours
from metadask.measures.hardness.value_counts import Discretiser
from metadask.tables import Coded

MOST_ROWS = 2_000
_NEIGHBOURS = 10

OF_POINT = ("nearest_distance", "nearest_overlap", "DS", "TD_U", "TD_P")
OF_CLASS = (
    *("overlap_in_class", "overlap_outside_class"),
    *("kDN", "N1", "N2", "LSC", "LSR", "usefulness", "harmfulness"),
    *("DCP", "CL", "CLD", "MV", "CB"),
)

Measures = dict[str, np.ndarray]


class Neighbourhoods:
    """The measures that rest on distances to the training rows."""

    def __init__(self, train: Coded, y: np.ndarray, n_classes: int, steps: Discretiser) -> None:
        order = np.argsort(y, kind="stable")
        self.y, self.discretiser = y[order], steps
        self.members = np.eye(n_classes + 1, dtype=np.float32)[self.y]
        self.sizes = self.members.sum(axis=0)
        rows = self._scaled(train.values[order])
        self.columns = np.ascontiguousarray(rows.T)
        self.code_columns = np.ascontiguousarray(steps.codes(train.values[order]).T, np.float32)
        between = gower(rows, self.columns)
        self.to_enemy = np.where(self.y[:, None] == self.y, np.inf, between).min(axis=1)
        pairs = squareform(between, checks=False)
        self.merges = linkage(pairs, "single") if len(pairs) else np.empty((0, 4))

    def measures(self, points: Coded, codes: np.ndarray) -> Measures:
        distances = gower(self._scaled(points.values), self.columns)
        unlike = gower(np.ascontiguousarray(codes, np.float32), self.code_columns)
        overlap = 1 - self._by_class(np.minimum, unlike, 1)
        return {
            "nearest_distance": distances.min(axis=1),
            "nearest_overlap": overlap.max(axis=1),
            "overlap_in_class": overlap,
            "overlap_outside_class": largest_other(overlap),
            **self._votes(distances),
            **self._local_sets(distances),
        }

    def _votes(self, distances: np.ndarray) -> Measures:
        linked = tree_neighbours(distances, self.merges, self.y, len(self.sizes))
        k = min(_NEIGHBOURS, len(self.y))
        # All rows that tie with the k-th count, so that the order of the rows decides nothing.
        near = (distances <= np.partition(distances, k - 1)[:, k - 1 : k]) @ self.members
        return {
            "kDN": 1 - near / near.sum(axis=1, keepdims=True),
            "N1": 1 - linked / linked.sum(axis=1, keepdims=True),
        }

    def _local_sets(self, distances: np.ndarray) -> Measures:
        friend = self._by_class(np.minimum, distances, 1)
        enemy = -largest_other(-friend)
        farthest = self._by_class(np.maximum, distances, 1)
        # Only the class of the nearest row has anything nearer than its enemy.
        local = (distances < enemy.max(axis=1, keepdims=True)).sum(axis=1, keepdims=True)
        reached = (distances < self.to_enemy) @ self.members
        harmed = reached.sum(axis=1, keepdims=True) - reached
        return {
            "N2": (friend + 1e-12) / (friend + enemy + 2e-12),
            "LSC": 1 - (1 + local * (friend < enemy)) / (self.sizes + 1),
            "LSR": 1 - np.minimum(1, enemy / np.maximum(farthest, 1e-12)),
            "usefulness": 1 - reached / (self.sizes + 1),
            "harmfulness": harmed / np.maximum(len(self.y) - self.sizes, 1),
        }

    def _by_class(self, reduce: np.ufunc, values: np.ndarray, absent: float) -> np.ndarray:
        present, starts = np.unique(self.y, return_index=True)
        out = np.full((len(values), len(self.sizes)), absent, np.float32)
        out[:, present] = reduce.reduceat(values, starts, axis=1)
        return out

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        steps = self.discretiser
        with np.errstate(over="ignore"):
            numbers = ((values - steps.low) / np.where(steps.span > 0, steps.span, 1)).clip(-1, 2)
        return np.ascontiguousarray(np.where(steps.nominal, values, numbers), np.float32)


class Models:
    """The measures that rest on two trees, naive Bayes and the sizes of the classes."""

    def __init__(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> None:
        self.full = classifiers.Tree().train(X, y, n_classes + 1)
        self.pruned = classifiers.PrunedTree().train(X, y, n_classes + 1)
        self.bayes = classifiers.NaiveBayes().train(X, y, n_classes + 1)
        self.sizes = np.bincount(y, minlength=n_classes + 1)

    def measures(self, X: np.ndarray) -> Measures:
        full, pruned, sizes = self.full, self.pruned, self.sizes
        leaves, n_classes = full.leaves(X)[:, 0], len(sizes) - 1
        even = np.asarray(self.bayes.predict(X, with_scores=True).scores) / np.maximum(sizes, 1)
        even /= even.sum(axis=1, keepdims=True)
        balance = (1 - sizes / sizes.sum() + 1 / n_classes) * n_classes / (n_classes + 1)
        return {
            "DS": 1 - (full.size[leaves] - 1) / max(full.size[full.feature < 0].max() - 1, 1),
            "TD_U": full.depth[leaves] / max(full.depth.max(), 1),
            "TD_P": pruned.depth[pruned.leaves(X)[:, 0]] / max(pruned.depth.max(), 1),
            "DCP": 1 - np.asarray(pruned.predict(X, with_scores=True).scores),
            "CL": 1 - even,
            "CLD": (1 - even + largest_other(even)) / 2,
            "MV": np.broadcast_to(1 - sizes / sizes.max(), even.shape),
            "CB": np.broadcast_to(balance, even.shape),
        }


def largest_other(values: np.ndarray) -> np.ndarray:
    """For each entry, the largest of the others along the last axis."""
    top = np.partition(values, -2)[..., -2:]
    return np.where(values == top[..., 1:], top[..., :1], top[..., 1:])

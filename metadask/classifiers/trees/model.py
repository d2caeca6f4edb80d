"""Trained trees as flat arrays, and sending points down them."""

from dataclasses import dataclass

import numpy as np

from metadask.classifiers.base import Model
from metadask.classifiers.batch import Predictions
from metadask.classifiers.numerics.primitives import as_columns
from metadask.common.jit import kernel

_TILE = 512
# Up to this many nodes, testing all points at every node in vectors beats following their paths.
_FEW_NODES = 128


@dataclass(eq=False)
class TreeModel(Model):
    """One tree or a forest. The nodes of tree ``t`` are ``roots[t]:roots[t + 1]``, root first.

    Attributes
    ----------
    feature, threshold : (nodes,)
        A point goes left where ``x[feature] <= threshold``. A leaf has -1 and NaN.
    left : (nodes,)
        The left child, counted from the tree's root; the right child comes next. -1 at a leaf.
    depth, size : (nodes,)
        The root has depth 0. The size counts training rows, each as often as it was drawn.
    entries, entry_class, entry_share
        Leaf ``i`` has the classes and shares at ``entries[i]:entries[i + 1]``.

    Examples
    --------
    >>> model = md.classifiers.Tree().fit([[0], [2], [8], [10]], ["a", "a", "b", "b"]).model_
    >>> model.feature.tolist(), model.threshold.tolist()
    ([0, -1, -1], [5.0, nan, nan])
    """

    n_classes: int
    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    depth: np.ndarray
    size: np.ndarray
    entries: np.ndarray
    entry_class: np.ndarray
    entry_share: np.ndarray

    @property
    def n_trees(self) -> int:
        return len(self.roots) - 1

    def predict(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
        votes = self._shares(points, n_groups=1)[0]
        votes /= self.n_trees
        return Predictions(votes.argmax(axis=1), votes if with_scores else None)

    def tree_probabilities(self, points: np.ndarray) -> np.ndarray:
        """Each tree's own probabilities, as ``[point, tree, class]``."""
        return self._shares(points, n_groups=self.n_trees).transpose(1, 0, 2)

    def leaves(self, points: np.ndarray) -> np.ndarray:
        """``[point, tree]``: the leaf that is reached, as an index into the node arrays."""
        columns = as_columns(points)
        reached = np.zeros((self.n_trees, len(points)), np.int64)
        for tree, root in enumerate(self.roots[:-1]):
            nodes = slice(root, self.roots[tree + 1])
            splits = self.feature[nodes], self.threshold[nodes], self.left[nodes]
            descend(columns, 0, reached[tree], *splits)
        return reached.T + self.roots[:-1]

    def _shares(self, points: np.ndarray, *, n_groups: int) -> np.ndarray:
        shares = np.zeros((n_groups, len(points), self.n_classes))
        splits = self.roots, self.feature, self.threshold, self.left
        leaves = self.entries, self.entry_class, self.entry_share
        _add_shares(as_columns(points), splits, leaves, shares)
        return shares


@kernel
def _add_shares(columns: np.ndarray, splits: tuple, leaves: tuple, shares: np.ndarray) -> None:
    roots, feature, threshold, left = splits
    entries, entry_class, entry_share = leaves
    room = np.empty(_TILE, np.int64)
    for tree in range(len(roots) - 1):
        root, end = roots[tree], roots[tree + 1]
        bounds, sums = entries[root : end + 1], shares[tree % len(shares)]
        all_pure = bounds[-1] - bounds[0] == (end - root + 1) // 2
        for start in range(0, columns.shape[1], _TILE):
            reached, tile = room[: min(_TILE, columns.shape[1] - start)], sums[start:]
            descend(columns, start, reached, feature[root:end], threshold[root:end], left[root:end])
            if all_pure:
                for point in range(len(reached)):
                    entry = np.uint64(bounds[np.uint64(reached[point])])
                    tile[point, np.uint32(entry_class[entry])] += 1.0
            else:
                for point in range(len(reached)):
                    for mixed in range(bounds[reached[point]], bounds[reached[point] + 1]):
                        tile[point, entry_class[mixed]] += entry_share[mixed]


@kernel
def descend(
    columns: np.ndarray,
    start: int,
    reached: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
) -> None:
    """Find the leaves of one tree for the points from `start` on."""
    for point in range(len(reached)):
        reached[point] = 0
    if len(feature) <= _FEW_NODES:
        for node in range(len(feature)):
            if feature[node] >= 0:
                values, cut, child = columns[feature[node]][start:], threshold[node], left[node]
                for point in range(len(reached)):
                    step = child - node + (values[point] > cut)
                    reached[point] += step * (reached[point] == node)
        return
    # A level at a time, so that the processor overlaps the steps of different points.
    moving, n_moving = np.empty(len(reached), np.int64), len(reached)
    for point in range(n_moving):
        moving[point] = point
    while n_moving:
        n_still = 0
        for i in range(n_moving):
            mover = np.uint64(moving[i])
            at = np.uint64(reached[mover])
            value = columns[np.uint32(feature[at]), np.uint64(start) + mover]
            reached[mover] = left[at] + (value > threshold[at])
            moving[np.uint64(n_still)] = mover
            n_still += feature[np.uint64(reached[mover])] >= 0
        n_moving = n_still

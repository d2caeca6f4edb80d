"""Growing many trees: to keep them, or to predict the held-out rows of many folds.

One kernel does both, so that the growth code is compiled once.
"""

from typing import NamedTuple

import numpy as np

from metadask.classifiers.batch import FoldBatch, Predictions, offsets_of
from metadask.classifiers.trees.columns import SortedColumns, load_view
from metadask.classifiers.trees.growth import UNUSED, grow, tally
from metadask.classifiers.trees.model import TreeModel
from metadask.classifiers.trees.state import TreeSettings, Work
from metadask.common.jit import kernel, node_kernel

_NODES_AT_ONCE = 1 << 19


class _Kept(NamedTuple):
    """The arrays of `TreeModel` for some trees, with the counts of their nodes and entries."""

    n_nodes: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    depth: np.ndarray
    size: np.ndarray
    n_entries: np.ndarray
    entry_class: np.ndarray
    entry_share: np.ndarray
    used: np.ndarray

    @classmethod
    def allocate(cls, n_trees: int, n_rows: int) -> "_Kept":
        room = 2 * n_rows * n_trees
        feature, left, depth, size, n_entries, entry_class = np.empty((6, room), np.int32)
        threshold, entry_share = np.empty((2, room))
        nodes = feature, threshold, left, depth, size, n_entries
        n_nodes, used = np.empty(n_trees, np.int64), np.zeros(2, np.int64)
        return cls(n_nodes, *nodes, entry_class, entry_share, used)

    def trimmed(self) -> list[np.ndarray]:
        nodes = [array[: self.used[0]].copy() for array in self[1:7]]
        return [self.n_nodes, *nodes, *(array[: self.used[1]].copy() for array in self[7:9])]


def train_trees(X: np.ndarray, y: np.ndarray, n_classes: int, settings: TreeSettings) -> TreeModel:
    columns, work = SortedColumns.sorted_like(X), Work.allocate(y, n_classes, X.shape[1])
    nothing_held = np.empty(0, np.int64), np.zeros(2, np.int64), np.empty((0, n_classes))
    views = np.require(X[None], requirements=["C", "W"])
    step, parts = _NODES_AT_ONCE // len(X) + 1, []
    for first in range(0, settings.n_trees, step):
        some = settings._replace(n_trees=min(step, settings.n_trees - first))
        kept = _Kept.allocate(some.n_trees, len(X))
        _grow_folds(views, columns, work, some, first, kept, *nothing_held)
        parts.append(kept.trimmed())
    n_nodes, *nodes, n_entries, classes, shares = map(np.concatenate, zip(*parts, strict=True))
    arrays = offsets_of(n_nodes), *nodes, offsets_of(n_entries), classes, shares
    return TreeModel(n_classes, *arrays)


def predict_held_out(batch: FoldBatch, settings: TreeSettings, *, with_scores: bool) -> Predictions:
    views = np.require(batch.views, requirements=["C", "W"])
    work = Work.allocate(batch.y, batch.n_classes, views.shape[2])
    votes = np.zeros((len(batch.held_out), batch.n_classes))
    columns, kept = SortedColumns.sorted_like(views[0]), _Kept.allocate(0, 0)
    _grow_folds(views, columns, work, settings, 0, kept, batch.held_out, batch.offsets, votes)
    votes /= settings.n_trees
    return Predictions(votes.argmax(axis=1), votes if with_scores else None)


@kernel
def _grow_folds(
    views: np.ndarray,
    columns: SortedColumns,
    work: Work,
    settings: TreeSettings,
    first_tree: int,
    kept: _Kept,
    held_out: np.ndarray,
    offsets: np.ndarray,
    votes: np.ndarray,
) -> None:
    place = np.empty(len(work.y), np.int64)
    for fold in range(len(offsets) - 1):
        n_held = offsets[fold + 1] - offsets[fold]
        _hold_out(work, held_out, offsets[fold], offsets[fold + 1], place)
        n_varying = load_view(columns, views[fold % len(views)], work.is_held)
        for tree in range(settings.n_trees):
            n_nodes = grow(columns, work, settings, first_tree + tree, n_varying, n_held)
            if len(kept.n_nodes):
                kept.n_nodes[tree] = _keep(work, n_nodes, kept)
            else:
                _vote(work, n_nodes, place, votes)


@node_kernel
def _hold_out(work: Work, held_out: np.ndarray, start: int, stop: int, place: np.ndarray) -> None:
    for row in range(len(work.y)):
        work.is_held[row] = False
    for i in range(start, stop):
        row = held_out[i]
        work.held[i - start], work.is_held[row], place[row] = row, True, i
    n_training = 0
    for row in range(len(work.y)):
        work.training[n_training] = row
        n_training += not work.is_held[row]


@node_kernel
def _vote(work: Work, n_nodes: int, place: np.ndarray, votes: np.ndarray) -> None:
    for at in range(n_nodes):
        node = work.nodes[at]
        if (node.feature != -1) | (node.held_start == node.held_stop):
            continue
        if node.majority == node.size:
            label = work.y[work.rows[node.start]]
            for i in range(node.held_start, node.held_stop):
                votes[place[work.held[i]], label] += 1.0
            continue
        tally(work, work.rows[node.start : node.stop])
        for i in range(node.held_start, node.held_stop):
            for code in range(len(work.total)):
                votes[place[work.held[i]], code] += work.total[code] / node.size


@node_kernel
def _keep(work: Work, n_nodes: int, kept: _Kept) -> int:
    """Append the tree without its pruned nodes, and count the rest."""
    to, entry, next_child = kept.used[0], kept.used[1], 1
    for at in range(n_nodes):
        node = work.nodes[at]
        if node.feature == UNUSED:
            continue
        kept.feature[to], kept.depth[to], kept.size[to] = node.feature, node.depth, node.size
        kept.threshold[to], kept.left[to], kept.n_entries[to] = np.nan, -1, 0
        if node.feature >= 0:
            # Growth is breadth first, so children come in the order of their parents.
            kept.threshold[to], kept.left[to] = node.threshold, next_child
            next_child += 2
        else:
            tally(work, work.rows[node.start : node.stop])
            for code in range(len(work.total)):
                if work.total[code]:
                    kept.entry_class[entry] = code
                    kept.entry_share[entry] = work.total[code] / node.size
                    kept.n_entries[to] += 1
                    entry += 1
        to += 1
    kept.used[0], kept.used[1] = to, entry
    return next_child

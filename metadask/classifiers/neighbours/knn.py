"""k nearest neighbours, with k chosen by leave-one-out. All folds share the neighbour lists."""

import numpy as np

from metadask.classifiers.base import CompiledClassifier, Model
from metadask.classifiers.batch import FoldBatch, Predictions
from metadask.classifiers.decisions import decided
from metadask.classifiers.neighbours.nearest_row import NearestRowModel, nearest_row_folds
from metadask.classifiers.neighbours.voting import VotingModel
from metadask.classifiers.numerics.distances import (
    MOST_PAIRS,
    distance_matrix,
    shares_distances,
    view_distances,
)
from metadask.classifiers.numerics.primitives import INDEX_BITS, class_counts, other_rows, rank
from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError
from metadask.common.jit import kernel

_SORTED_AT_ONCE = 1 << 15


class NearestNeighbours(CompiledClassifier):
    """The vote of the `k` nearest training rows.

    Tied distances go to the first row and tied votes to the lowest class. Probabilities are
    ``(votes + 1) / (k + classes)``; for one neighbour they are in inverse proportion to the
    squared distance of each class's nearest row.

    Parameters
    ----------
    k : int, optional
        The number of neighbours. By default, the smallest with the fewest leave-one-out errors.
    max_k : int or None
        The largest `k` to try. None tries all.

    Notes
    -----
    Rows times `max_k` may reach 134 million. Tuning takes time in the square of the rows.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [8], [9]], ["a", "a", "a", "b", "b"]
    >>> md.classifiers.NearestNeighbours(k=3).fit(X, y).predict_proba([[1]]).round(2).tolist()
    [[0.8, 0.2]]
    """

    gives_probabilities = True

    def __init__(self, *, k: int | None = None, max_k: int | None = 100) -> None:
        self.k = k
        self.max_k = max_k

    def check_parameters(self) -> None:
        for name in ("k", "max_k"):
            if getattr(self, name) is not None:
                whole_number(name, getattr(self, name), least=1)

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> Model:
        k = min(self.k or self._tuned_k(X, y, n_classes), len(X))
        return NearestRowModel(X, y, n_classes) if k == 1 else VotingModel(X, y, n_classes, k)

    def predict_folds(self, batch: FoldBatch, *, with_scores: bool) -> Predictions:
        if not shares_distances(batch):
            return super().predict_folds(batch, with_scores=with_scores)
        if self.k == 1:
            return nearest_row_folds(batch, with_scores)
        n, sizes = len(batch.y), np.diff(batch.offsets)
        max_k = int(min(self.k or self.max_k or n, n))
        D = batch.shared(view_distances)
        lists = _neighbour_lists(D.reshape(-1, n), min(n, max_k + int(sizes.max()) + 1))
        votes, ks = _fold_votes(lists.reshape(len(D), n, -1), batch.arrays, max_k, self.k is None)
        predictions = decided(votes, with_scores, "shares")
        if predictions.scores is not None and (single := np.repeat(ks == 1, sizes)).any():
            predictions.scores[single] = np.asarray(nearest_row_folds(batch, True).scores)[single]
        return predictions

    def _tuned_k(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> int:
        n = len(X)
        max_k = int(min(self.max_k or n, n))
        depth = min(n, max_k + 1)
        if n * depth > 8 * MOST_PAIRS:
            raise MetadaskError(
                f"Trying {max_k:,} values of k on {n:,} rows needs too much memory: their product "
                f"is limited to {8 * MOST_PAIRS:,}. Set k, or a smaller max_k."
            )
        lists, step = np.empty((n, depth), np.int32), max(1, MOST_PAIRS // 4 // n)
        for start in range(0, n, step):
            D = distance_matrix(X[start : start + step], X)
            lists[start : start + step] = _neighbour_lists(D, depth)
        return _best_k(lists, y, n_classes, np.zeros(n, np.bool_), min(max_k, n - 1))


def _neighbour_lists(D: np.ndarray, depth: int) -> np.ndarray:
    """For each line of `D`, the places of its `depth` least values, in order."""
    lists = np.empty((len(D), depth), np.int32)
    step = max(1, _SORTED_AT_ONCE // D.shape[1])
    for start in range(0, len(D), step):
        ranks = _ranks_by_column(D[start : start + step])
        if 2 * depth < D.shape[1]:
            ranks.partition(depth - 1)
            ranks = ranks[:, :depth]
        ranks.sort()
        lists[start : start + step] = ranks[:, :depth] & INDEX_BITS
    return lists


@kernel
def _ranks_by_column(D: np.ndarray) -> np.ndarray:
    ranks = np.empty(D.shape, np.int64)
    for i in range(len(D)):
        for j in range(D.shape[1]):
            ranks[i, j] = rank(D[i, j], j)
    return ranks


@kernel
def _best_k(lists: np.ndarray, y: np.ndarray, n_classes: int, held: np.ndarray, max_k: int) -> int:
    right = np.zeros(max_k + 2, np.int64)
    tallies = np.empty(n_classes, np.int64)
    for row in range(len(y)):
        if held[row]:
            continue
        # A tally is votes * n_classes plus a bonus for low classes, so the greatest one leads.
        for c in range(n_classes):
            tallies[c] = n_classes - 1 - c
        k, lead, own = 0, 0, np.uint64(y[row])
        for place in range(lists.shape[1]):
            other = np.uint32(lists[row, place])
            if held[other] or other == row:
                continue
            label = np.uint64(y[other])
            tallies[label] += n_classes
            lead = max(lead, tallies[label])
            k += 1
            right[k] += tallies[own] == lead
            if k >= max_k:
                break
    best = 1
    for k in range(2, max_k + 1):
        if right[k] > right[best]:
            best = k
    return best


@kernel
def _fold_votes(
    lists: np.ndarray, arrays: tuple, max_k: int, tune: bool
) -> tuple[np.ndarray, np.ndarray]:
    _, y, n_classes, held_out, offsets = arrays
    votes = np.empty((n_classes, len(held_out)))
    ks = np.empty(len(offsets) - 1, np.int64)
    for fold in range(len(ks)):
        near, rows = lists[fold % len(lists)], held_out[offsets[fold] : offsets[fold + 1]]
        held = np.zeros(len(y), np.bool_)
        for row in rows:
            held[row] = True
        n_left = len(y) - len(rows)
        k = _best_k(near, y, n_classes, held, min(max_k, n_left - 1)) if tune else max_k
        ks[fold] = min(k, n_left)
        counts = class_counts(y, other_rows(len(y), rows), n_classes)
        for place in range(offsets[fold], offsets[fold + 1]):
            for c in range(n_classes):
                votes[c, place] = 1.0 if counts[c] else -np.inf
            wanted = ks[fold]
            for other in near[held_out[place]]:
                if wanted and not held[other]:
                    votes[y[other], place] += 1.0
                    wanted -= 1
    return votes, ks

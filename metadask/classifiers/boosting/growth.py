"""Rounds of boosting. Each tree is a Newton step on the log loss, grown best leaf first."""

from typing import NamedTuple

import numpy as np

from metadask.classifiers.boosting.bins import MOST_BINS, Bins
from metadask.classifiers.numerics.primitives import midpoint
from metadask.common.jit import kernel, node_kernel
from metadask.common.splitmix import random_below

_LEAST_GAIN = 1e-9
_LEAF = np.dtype(
    [(name, np.int64) for name in ("start", "stop", "feature", "below", "above")]
    + [("gain", np.float64)]
)


class Settings(NamedTuple):
    learning_rate: float
    penalty: float
    most_nodes: int
    least_rows: int
    n_tried: int
    seed: int


class Nodes(NamedTuple):
    """All trees, laid out as in `TreeModel`. `step` is what a leaf adds to its class's score."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    step: np.ndarray

    @classmethod
    def allocate(cls, n_trees: int, most_nodes: int) -> "Nodes":
        feature, left = np.empty((2, n_trees * most_nodes), np.int32)
        threshold, step = np.empty((2, n_trees * most_nodes))
        return cls(np.zeros(n_trees + 1, np.int64), feature, threshold, left, step)

    def trimmed(self) -> list[np.ndarray]:
        return [self.roots, *(array[: self.roots[-1]].copy() for array in self[1:])]


class Work(NamedTuple):
    probabilities: np.ndarray  # [class, row], at the start of the round
    derivatives: np.ndarray  # [row] -> the loss's first and second
    rows: np.ndarray  # each leaf's rows are adjacent
    leaves: np.ndarray  # [node] -> its part of `rows`, and its best cut, between two bins
    features: np.ndarray  # shuffled a little further at every node
    n_draws: np.ndarray  # how far the random stream has been used
    sums: np.ndarray  # [bin] -> the two derivatives and the count; zero between searches
    occupied: np.ndarray  # the bins that hold rows

    @classmethod
    def allocate(cls, bins: Bins, n_classes: int, most_nodes: int) -> "Work":
        n_features, n_rows = bins.codes.shape
        return cls(
            np.empty((n_classes, n_rows)),
            np.empty((n_rows, 2)),
            np.empty(n_rows, np.uint32),
            np.empty(most_nodes, _LEAF),
            np.arange(n_features),
            np.zeros(1, np.int64),
            np.zeros((MOST_BINS, 3)),
            np.empty(MOST_BINS, np.uint8),
        )


@kernel
def boost(
    bins: Bins,
    y: np.ndarray,
    scored: np.ndarray,
    settings: Settings,
    work: Work,
    raw: np.ndarray,
    nodes: Nodes,
) -> None:
    """Fill `nodes` with trees for the classes ``scored[tree]``, and update ``raw[class, row]``."""
    for tree in range(len(scored)):
        code, root = scored[tree], nodes.roots[tree]
        if code == scored[0]:
            _softmax(raw, work.probabilities)
        for row in range(len(y)):
            p = work.probabilities[code, row]
            work.derivatives[row, 0], work.derivatives[row, 1] = p - (y[row] == code), p * (1 - p)
            work.rows[row] = row
        n_nodes = _grow(bins, settings, work, nodes, root)
        nodes.roots[tree + 1] = root + n_nodes
        for node in range(n_nodes):
            if nodes.feature[root + node] < 0:
                for i in range(work.leaves[node].start, work.leaves[node].stop):
                    raw[code, work.rows[i]] += nodes.step[root + node]


@node_kernel
def _softmax(raw: np.ndarray, out: np.ndarray) -> None:
    for row in range(raw.shape[1]):
        most, total = -np.inf, 0.0
        for c in range(len(raw)):
            most = max(most, raw[c, row])
        for c in range(len(raw)):
            out[c, row] = np.exp(raw[c, row] - most)
            total += out[c, row]
        for c in range(len(raw)):
            out[c, row] /= total


@node_kernel
def _grow(bins: Bins, settings: Settings, work: Work, nodes: Nodes, root: int) -> int:
    leaves, n_nodes = work.leaves, 1
    leaves[0].start, leaves[0].stop = 0, len(work.rows)
    while True:
        for node in range(max(n_nodes - 2, 0), n_nodes):
            at = root + node
            nodes.feature[at], nodes.threshold[at], nodes.left[at] = -1, np.nan, -1
            nodes.step[at] = _examine(bins, settings, work, node)
        best = 0
        for node in range(n_nodes):
            if leaves[node].gain > leaves[best].gain:
                best = node
        leaf, at = leaves[best], root + best
        if leaf.gain < _LEAST_GAIN or n_nodes == settings.most_nodes:
            return n_nodes
        low, high = bins.highs[leaf.feature, leaf.below], bins.lows[leaf.feature, leaf.above]
        nodes.feature[at], nodes.threshold[at] = bins.used[leaf.feature], midpoint(low, high)
        nodes.left[at], leaf.gain, middle = n_nodes, 0.0, leaf.start
        for i in range(leaf.start, leaf.stop):
            row = work.rows[i]
            work.rows[i], work.rows[middle] = work.rows[middle], row
            middle += bins.codes[leaf.feature, row] <= leaf.below
        leaves[n_nodes].start, leaves[n_nodes].stop = leaf.start, middle
        leaves[n_nodes + 1].start, leaves[n_nodes + 1].stop = middle, leaf.stop
        n_nodes += 2


@node_kernel
def _examine(bins: Bins, settings: Settings, work: Work, node: int) -> float:
    """Note a new leaf's best cut among some random features, and give the leaf's own step."""
    leaf, features = work.leaves[node], work.features
    rows, slope, curvature = work.rows[leaf.start : leaf.stop], 0.0, 0.0
    for i in range(len(rows)):
        slope += work.derivatives[rows[i], 0]
        curvature += work.derivatives[rows[i], 1]
    leaf.gain = 0.0
    for i in range(settings.n_tried if len(rows) >= 2 * settings.least_rows else 0):
        j = i + random_below(settings.seed, work.n_draws[0], len(features) - i)
        features[i], features[j] = features[j], features[i]
        work.n_draws[0] += 1
        n_occupied = _tally(bins.codes[features[i]], bins.n_bins[features[i]], rows, work)
        gain, place = _best_cut(work, n_occupied, (slope, curvature, len(rows)), settings)
        if gain > leaf.gain:
            leaf.gain, leaf.feature = gain, features[i]
            leaf.below, leaf.above = work.occupied[place], work.occupied[place + 1]
    return -settings.learning_rate * slope / (curvature + settings.penalty)


@node_kernel
def _tally(codes: np.ndarray, n_bins: int, rows: np.ndarray, work: Work) -> int:
    """Fill `work.sums` and `work.occupied`, and count the latter."""
    sums, n_occupied = work.sums, 0
    for i in range(len(rows)):
        row = rows[i]
        code = codes[row]
        sums[code, 0] += work.derivatives[row, 0]
        sums[code, 1] += work.derivatives[row, 1]
        sums[code, 2] += 1.0
    for each in range(n_bins):
        work.occupied[n_occupied] = each
        n_occupied += sums[each, 2] > 0
    return n_occupied


@node_kernel
def _best_cut(work: Work, n_occupied: int, totals: tuple, settings: Settings) -> tuple[float, int]:
    """The greatest gain, and the place in `work.occupied` that its cut follows."""
    all_slope, all_curvature, n_rows = totals
    sums, penalty = work.sums, settings.penalty
    uncut = all_slope * all_slope / (all_curvature + penalty)
    slope, curvature, count, best, best_place = 0.0, 0.0, 0.0, uncut, 0
    for place in range(n_occupied):
        code = work.occupied[place]
        slope, curvature = slope + sums[code, 0], curvature + sums[code, 1]
        count += sums[code, 2]
        sums[code, 0], sums[code, 1], sums[code, 2] = 0.0, 0.0, 0.0
        if settings.least_rows <= count <= n_rows - settings.least_rows:
            left, right = curvature + penalty, max(all_curvature - curvature, 0.0) + penalty
            rest = all_slope - slope
            fit = (slope * slope * right + rest * rest * left) / (left * right)
            if fit > best:
                best, best_place = fit, place
    return best - uncut, best_place

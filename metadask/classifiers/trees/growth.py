"""Growing one tree: in full, or only along the paths that held-out rows take.

A node draws from a seed that follows from its path, so both give the same predictions.
"""

import math
from typing import Any

import numpy as np

from metadask.classifiers.trees.columns import SortedColumns
from metadask.classifiers.trees.splits import gain_ratio_split, gini_split
from metadask.classifiers.trees.state import GAIN_RATIO, TreeSettings, Work
from metadask.common.jit import node_kernel
from metadask.common.splitmix import random_below, random_bits

UNUSED = -2
"""The feature of a node that was pruned away."""


@node_kernel
def grow(
    columns: SortedColumns,
    work: Work,
    settings: TreeSettings,
    tree: int,
    n_varying: int,
    n_held: int,
) -> int:
    """Fill `work.nodes`, parents before children, and count them."""
    nodes, root = work.nodes, work.nodes[0]
    root.seed = random_bits(settings.seed, 2 * tree)
    root.depth = root.start = root.held_start = 0
    root.stop, root.held_stop = _draw_rows(work, settings, tree, len(work.y) - n_held), n_held
    # Pruning needs the whole tree.
    lazy = n_held > 0 and settings.splitter != GAIN_RATIO
    at, n_nodes = 0, 1
    while at < n_nodes:
        node = nodes[at]
        at += 1
        node.feature = node.left = -1
        if lazy and node.held_start == node.held_stop:
            continue
        rows = work.rows[node.start : node.stop]
        node.size, node.majority = tally(work, rows)
        small = len(rows) < 2 * settings.min_leaf
        if node.majority == node.size or small or node.depth == settings.max_depth:
            continue
        if settings.splitter == GAIN_RATIO:
            split = gain_ratio_split(columns, work, settings, rows, n_varying)
        else:
            split = gini_split(columns, work, settings, rows, node.size, node.seed, n_varying)
        node.feature, node.threshold = split
        if node.feature >= 0:
            node.left = n_nodes
            _branch(columns, work, node)
            n_nodes += 2
    if settings.splitter == GAIN_RATIO:
        _prune(nodes[:n_nodes], settings)
    return n_nodes


@node_kernel
def tally(work: Work, rows: np.ndarray) -> tuple[int, int]:
    """Put the class weights in `work.total`, and give their sum and their maximum."""
    total, size, most = work.total, 0, 0
    if len(total) == 2:
        ones = 0
        for i in range(len(rows)):
            size += work.weights[rows[i]]
            ones += work.weights[rows[i]] * np.int64(work.y[rows[i]])
        total[0], total[1] = size - ones, ones
        return size, max(size - ones, ones)
    for label in range(len(total)):
        total[label] = 0
    for i in range(len(rows)):
        label, weight = work.y[rows[i]], work.weights[rows[i]]
        total[label] += weight
        size += weight
        most = max(most, total[label])
    return size, most


@node_kernel
def _draw_rows(work: Work, settings: TreeSettings, tree: int, n_training: int) -> Any:
    for row in range(len(work.weights)):
        work.weights[row] = not settings.bootstrap
    if settings.bootstrap:
        seed: Any = random_bits(settings.seed, 2 * tree + 1)
        for i in range(n_training):
            work.weights[work.training[np.uint64(random_below(seed, i, n_training))]] += 1
    n_rows = np.uint64(0)
    for i in range(n_training):
        work.rows[n_rows] = work.training[i]
        n_rows += np.uint64(work.weights[work.training[i]] > 0)
    return np.int64(n_rows)


@node_kernel
def _branch(columns: SortedColumns, work: Work, node: Any) -> None:
    left, right = work.nodes[node.left], work.nodes[node.left + 1]
    left.seed, right.seed = random_bits(node.seed, 0), random_bits(node.seed, 1)
    left.depth = right.depth = node.depth + 1
    left.start, right.stop = node.start, node.stop
    left.held_start, right.held_stop = node.held_start, node.held_stop
    rows, held = work.rows[node.start : node.stop], work.held[node.held_start : node.held_stop]
    left.stop = right.start = node.start + _partition(columns, node, rows)
    left.held_stop = right.held_start = node.held_start + _partition(columns, node, held)


@node_kernel
def _partition(columns: SortedColumns, node: Any, rows: np.ndarray) -> Any:
    """Move the rows that go left to the front, without a branch, and count them."""
    rank, values = columns.rank[node.feature], columns.values[node.feature]
    n_left, threshold = np.uint64(0), node.threshold
    for i in range(len(rows)):
        row = rows[i]
        rows[i] = rows[n_left]
        rows[n_left] = row
        n_left += np.uint64(values[rank[row]] <= threshold)
    return np.int64(n_left)


@node_kernel
def _prune(nodes: np.ndarray, settings: TreeSettings) -> None:
    """From the bottom up, make a leaf of each subtree that is not expected to beat one."""
    for at in range(len(nodes) - 1, -1, -1):
        node = nodes[at]
        node.errors = _pessimistic_errors(node.size - node.majority, node.size, settings)
        if node.feature >= 0:
            below = nodes[node.left].errors + nodes[node.left + 1].errors
            if node.errors <= below + 0.1:
                node.feature = -1
                nodes[node.left].feature = nodes[node.left + 1].feature = UNUSED
            else:
                node.errors = below
    for at in range(len(nodes)):
        node = nodes[at]
        if node.feature == UNUSED and node.left > at:
            nodes[node.left].feature = nodes[node.left + 1].feature = UNUSED


@node_kernel
def _pessimistic_errors(errors: int, size: int, settings: TreeSettings) -> float:
    """The upper confidence limit: exact for no errors, else Wilson's, corrected for continuity."""
    if errors == 0:
        return size * (1 - settings.confidence ** (1 / size))
    seen, square = errors + 0.5, settings.deviate * settings.deviate
    spread = settings.deviate * math.sqrt(seen * (1 - seen / size) + square / 4)
    return size * (seen + square / 2 + spread) / (size + square)

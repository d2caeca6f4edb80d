"""The three ways to split a node. Each gives (feature, threshold), with feature -1 for none.

A Gini score is one division of whole numbers, so splits that are equally good tie exactly.
Scores are comparable only within one node.
"""

from typing import Any

import numpy as np

from metadask.classifiers.numerics.primitives import INDEX_BITS, midpoint
from metadask.classifiers.trees.columns import SortedColumns, sort_ranks
from metadask.classifiers.trees.state import RANDOM_GINI, TreeSettings, Work
from metadask.common.jit import node_kernel
from metadask.common.splitmix import random_below, random_bits

_CONSTANT, _NO_SPLIT = -2.0, -1.0
_ROUNDING = 1e-9


@node_kernel
def gini_split(
    columns: SortedColumns,
    work: Work,
    settings: TreeSettings,
    rows: np.ndarray,
    size: int,
    seed: int,
    n: int,
) -> tuple[int, float]:
    """Try features drawn from the `n` that vary, and go on while all were constant in the node."""
    varying, best, best_feature, best_threshold = columns.varying, _CONSTANT, -1, 0.0
    tried = 0
    while tried < n and (tried < settings.n_tried[n] or best == _CONSTANT):
        pick = np.uint32(tried + random_below(seed, 2 * tried + 2, n - tried))
        feature = varying[pick]
        varying[pick], work.swaps[tried] = varying[tried], pick
        varying[tried] = feature
        if settings.splitter == RANDOM_GINI:
            share = (random_bits(seed, 2 * tried + 3) >> np.uint64(11)) * 2.0**-53
            score, threshold = _random_cut(columns, work, feature, rows, size, settings, share)
        else:
            score, threshold = _best_cut(columns, work, feature, rows, size, settings)
        if score > best:
            best, best_feature, best_threshold = score, feature, threshold
        tried += 1
    # The next node must find the features as this one did, whichever nodes are skipped.
    for i in range(tried - 1, -1, -1):
        pick = work.swaps[i]
        varying[i], varying[pick] = varying[pick], varying[i]
    return (best_feature if best >= 0 else -1), best_threshold


@node_kernel
def _best_cut(
    columns: SortedColumns,
    work: Work,
    feature: int,
    rows: np.ndarray,
    size: int,
    settings: TreeSettings,
) -> tuple[float, float]:
    order, values, ranks = columns.order[feature], columns.values[feature], work.ranks
    sort_ranks(columns.rank[feature], rows, work)
    if values[ranks[0]] == values[ranks[len(rows) - 1]]:
        return _CONSTANT, 0.0
    best, n_left = -1, 0
    first, last = settings.min_leaf - 1, len(rows) - settings.min_leaf
    if len(work.total) == 2:
        # The fall in impurity grows with the left side's excess of class 1, squared.
        excess, ones = 0, work.total[1]
        for i in range(last):
            row = order[ranks[i]]
            n_left += work.weights[row]
            excess += work.weights[row] * (np.int64(work.y[row]) * size - ones)
            score = float(excess) * float(excess) / float(n_left * (size - n_left))
            allowed = (values[ranks[i]] < values[ranks[i + 1]]) & (i >= first)
            best = max(best, _key(score, i, allowed))
    else:
        left_squares, right_squares = 0, _start_scan(work)
        for i in range(last):
            row = order[ranks[i]]
            label, weight = work.y[row], work.weights[row]
            step = 2 * work.left[label] + weight
            work.left[label] += weight
            n_left += weight
            left_squares += weight * step
            right_squares += weight * (step - 2 * work.total[label])
            score = _purity(left_squares, n_left, right_squares, size - n_left)
            allowed = (values[ranks[i]] < values[ranks[i + 1]]) & (i >= first)
            best = max(best, _key(score, i, allowed))
    if best < 0:
        return _NO_SPLIT, 0.0
    at = ~best & INDEX_BITS
    return float(best // (INDEX_BITS + 1)), midpoint(values[ranks[at]], values[ranks[at + 1]])


@node_kernel
def _key(score: float, place: int, allowed: bool) -> Any:
    """An integer that is greatest for the first of the best scores, and -1 if not allowed.

    The maximum of integers is found without the branches that a processor cannot foresee.
    """
    return ((np.float64(score).view(np.int64) | INDEX_BITS) - place) | (np.int64(allowed) - 1)


@node_kernel
def _random_cut(
    columns: SortedColumns,
    work: Work,
    feature: int,
    rows: np.ndarray,
    size: int,
    settings: TreeSettings,
    share: float,
) -> tuple[float, float]:
    rank, values = columns.rank[feature], columns.values[feature]
    lowest = highest = rank[rows[0]]
    for i in range(len(rows)):
        lowest, highest = min(lowest, rank[rows[i]]), max(highest, rank[rows[i]])
    low, high = values[lowest], values[highest]
    if low == high:
        return _CONSTANT, 0.0
    threshold = low + share * (high - low)
    threshold = threshold if threshold < high else low
    n_rows = n_left = left_squares = right_squares = 0
    if len(work.total) == 2:
        ones = 0
        for i in range(len(rows)):
            goes_left = _all_ones_if_at_most(values[rank[rows[i]]], threshold)
            weight = work.weights[rows[i]] & goes_left
            n_rows -= goes_left
            n_left += weight
            ones += weight * np.int64(work.y[rows[i]])
        left_squares = ones**2 + (n_left - ones) ** 2
        right_squares = (work.total[1] - ones) ** 2 + (work.total[0] - n_left + ones) ** 2
    else:
        for i in range(len(rows)):
            goes_left = _all_ones_if_at_most(values[rank[rows[i]]], threshold)
            n_rows -= goes_left
            work.left[work.y[rows[i]]] += work.weights[rows[i]] & goes_left
        for label in range(len(work.total)):
            n_left += work.left[label]
            left_squares += work.left[label] ** 2
            right_squares += (work.total[label] - work.left[label]) ** 2
            work.left[label] = 0
    if min(n_rows, len(rows) - n_rows) < settings.min_leaf:
        return _NO_SPLIT, 0.0
    return _purity(left_squares, n_left, right_squares, size - n_left), threshold


@node_kernel
def _all_ones_if_at_most(value: float, limit: float) -> Any:
    """By the sign bit: a comparison would be compiled to a branch. Adding 0 turns -0 into 0."""
    return ~(np.float64(limit + 0.0 - value).view(np.int64) >> 63)


@node_kernel
def gain_ratio_split(
    columns: SortedColumns, work: Work, settings: TreeSettings, rows: np.ndarray, n: int
) -> tuple[int, float]:
    """C4.5's choice: the best gain ratio among the features of at least average gain."""
    least = max(settings.min_leaf, min(25, len(rows) // (10 * len(work.total))))
    offers, total_gain, n_useful = work.offers, 0.0, 0
    for i in range(n):
        gain, ratio, threshold = _entropy_cut(columns, work, columns.varying[i], rows, least)
        offers[i, 0], offers[i, 1], offers[i, 2] = gain, ratio, threshold
        if gain > _ROUNDING:
            total_gain += gain
            n_useful += 1
    best, best_feature, best_threshold = 0.0, -1, 0.0
    for i in range(n if n_useful else 0):
        if offers[i, 0] >= total_gain / n_useful - _ROUNDING and offers[i, 1] > best + _ROUNDING:
            best, best_threshold = offers[i, 1], offers[i, 2]
            best_feature = columns.varying[i]
    return best_feature, best_threshold


@node_kernel
def _entropy_cut(
    columns: SortedColumns, work: Work, feature: int, rows: np.ndarray, least: int
) -> tuple[float, float, float]:
    """Gain in bits, less the bits that name the threshold; its ratio; and the threshold."""
    order, values, ranks = columns.order[feature], columns.values[feature], work.ranks
    sort_ranks(columns.rank[feature], rows, work)
    _start_scan(work)
    size, bits = len(rows), work.x_log_x
    best, best_at, n_cuts, change = -np.inf, 0, 0, 0.0
    for i in range(size - least):
        label = work.y[order[ranks[i]]]
        left, right = work.left[label], work.total[label] - work.left[label]
        change += bits[left + 1] - bits[left] + bits[right - 1] - bits[right]
        work.left[label] += 1
        if i + 1 >= least and values[ranks[i]] < values[ranks[i + 1]]:
            n_cuts += 1
            gain = change + bits[size] - bits[i + 1] - bits[size - i - 1]
            # Rounding depends on the order of equal values, and must not settle a tie.
            if gain > best + _ROUNDING * size:
                best, best_at = gain, i
    if n_cuts == 0:
        return 0.0, 0.0, 0.0
    best -= bits[n_cuts] / n_cuts
    split_bits = bits[size] - bits[best_at + 1] - bits[size - best_at - 1]
    threshold = midpoint(values[ranks[best_at]], values[ranks[best_at + 1]])
    return best / size, best / split_bits, threshold


@node_kernel
def _start_scan(work: Work) -> int:
    """Empty the left side, and give the right side's sum of squared class weights."""
    squares = 0
    for label in range(len(work.total)):
        work.left[label] = 0
        squares += work.total[label] * work.total[label]
    return squares


@node_kernel
def _purity(left_squares: int, n_left: int, right_squares: int, n_right: int) -> float:
    return (float(left_squares) * n_right + float(right_squares) * n_left) / (n_left * n_right)

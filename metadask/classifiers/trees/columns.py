"""Columns are sorted once. A node then orders its rows by marking their ranks."""

from typing import NamedTuple

import numpy as np

from metadask.classifiers.numerics.primitives import count_bits
from metadask.classifiers.trees.state import Work
from metadask.common.jit import node_kernel

_ONE, _SIX, _LOW = np.uint64(1), np.uint64(6), np.uint64(63)


class SortedColumns(NamedTuple):
    order: np.ndarray  # [feature, rank] -> row
    rank: np.ndarray  # [feature, row] -> rank
    values: np.ndarray  # [feature, rank], filled by `load_view`
    varying: np.ndarray  # the features that vary in the training rows, filled by `load_view`

    @classmethod
    def sorted_like(cls, X: np.ndarray) -> "SortedColumns":
        order = np.ascontiguousarray(np.argsort(X.T), np.uint32)
        rank = np.empty_like(order)
        rank[np.arange(len(order))[:, None], order] = np.arange(len(X))
        return cls(order, rank, np.empty(order.shape), np.empty(len(order), np.uint32))


@node_kernel
def load_view(columns: SortedColumns, X: np.ndarray, is_held: np.ndarray) -> int:
    """Take the values of `X`, and count the columns that vary in the rows not held out.

    Standardising keeps a column's order, so the order of one fold usually serves the next.
    """
    n_varying = 0
    for feature in range(X.shape[1]):
        order, values = columns.order[feature], columns.values[feature]
        descents, previous = 0, -np.inf
        for rank in range(len(order)):
            value = X[order[rank], feature]
            values[rank] = value
            descents += value < previous
            previous = value
        if descents:
            _sort_again(values, order, columns.rank[feature])
        low, high = 0, len(order) - 1
        while low < high and is_held[order[low]]:
            low += 1
        while low < high and is_held[order[high]]:
            high -= 1
        columns.varying[n_varying] = feature
        n_varying += values[low] < values[high]
    return n_varying


@node_kernel
def _sort_again(values: np.ndarray, order: np.ndarray, rank: np.ndarray) -> None:
    """Shell sort, which is quick on a column that is nearly in order."""
    gap = len(values)
    while gap > 1:
        gap = gap // 3 | 1
        for i in range(gap, len(values)):
            value, row, j = values[i], order[i], i
            while j >= gap and values[j - gap] > value:
                values[j], order[j] = values[j - gap], order[j - gap]
                j -= gap
            values[j], order[j] = value, row
    for i in range(len(order)):
        rank[order[i]] = i


@node_kernel
def sort_ranks(rank: np.ndarray, rows: np.ndarray, work: Work) -> None:
    """Write ``rank[rows]`` to `work.ranks`, ascending, in the way that suits their number."""
    words, out = work.words, work.ranks
    if len(rank) <= 64:
        word = np.uint64(0)
        for i in range(len(rows)):
            word |= _ONE << np.uint64(rank[rows[i]])
        for i in range(len(rows)):
            out[i] = count_bits(~word & (word - _ONE))
            word &= word - _ONE
    elif 4 * len(rows) > len(rank):
        _sort_by_flags(rank, rows, work.flags, out)
    elif len(rows) * len(rows) < words.shape[1]:
        for i in range(len(rows)):
            mine, j = rank[rows[i]], i
            while j > 0 and out[j - 1] > mine:
                out[j] = out[j - 1]
                j -= 1
            out[j] = mine
    else:
        _sort_by_bitset(rank, rows, words[0], words[1], out)


@node_kernel
def _sort_by_flags(rank: np.ndarray, rows: np.ndarray, flags: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(flags)):
        flags[i] = 0
    for i in range(len(rows)):
        flags[rank[rows[i]]] = 1
    place = np.uint64(0)
    for i in range(len(flags)):
        out[place] = i
        place += np.uint64(flags[i])


@node_kernel
def _sort_by_bitset(
    rank: np.ndarray, rows: np.ndarray, bits: np.ndarray, before: np.ndarray, out: np.ndarray
) -> None:
    """A rank's place is the number of bits set below its own. `bits` is left all zero."""
    for i in range(len(rows)):
        mine = np.uint64(rank[rows[i]])
        bits[mine >> _SIX] |= _ONE << (mine & _LOW)
    total = np.uint64(0)
    for word in range(len(bits)):
        before[word] = total
        total += count_bits(bits[word])
    for i in range(len(rows)):
        mine = np.uint64(rank[rows[i]])
        below = bits[mine >> _SIX] & ((_ONE << (mine & _LOW)) - _ONE)
        out[before[mine >> _SIX] + count_bits(below)] = mine
    for word in range(len(bits)):
        bits[word] = 0

"""The settings and the scratch arrays of the tree kernels, allocated once for all trees."""

from typing import NamedTuple

import numpy as np

from metadask.classifiers.numerics.primitives import INDEX_BITS
from metadask.common.errors import MetadaskError

BEST_GINI, RANDOM_GINI, GAIN_RATIO = range(3)

NODE = np.dtype(
    [
        ("threshold", np.float64),
        ("seed", np.uint64),  # follows from the node's path, not from the order of growth
        ("feature", np.int64),  # -1 at a leaf
        ("left", np.int64),  # the right child comes next
        ("depth", np.int64),
        ("start", np.int64),  # its range of `Work.rows`
        ("stop", np.int64),
        ("held_start", np.int64),  # its range of `Work.held`
        ("held_stop", np.int64),
        ("size", np.int64),
        ("majority", np.int64),  # the weight of its largest class
        ("errors", np.float64),  # as pruning estimates them
    ]
)


class TreeSettings(NamedTuple):
    splitter: int
    n_trees: int
    bootstrap: bool
    max_depth: int
    min_leaf: int
    seed: int
    n_tried: np.ndarray  # features tried at a node, by the number of columns that vary
    confidence: float = 0.0  # of the pruning that follows GAIN_RATIO
    deviate: float = 0.0  # the normal deviate with that upper tail


class Work(NamedTuple):
    y: np.ndarray
    weights: np.ndarray  # [row]: how often the bootstrap drew it
    training: np.ndarray
    is_held: np.ndarray
    rows: np.ndarray  # the tree's rows; those of a node lie together
    held: np.ndarray  # likewise, the rows to predict
    ranks: np.ndarray  # of a node's rows in one column, ascending
    words: np.ndarray  # a bitset of ranks, and the count of bits before each word
    flags: np.ndarray  # the same set, a byte a rank
    swaps: np.ndarray  # made in drawing a node's features
    total: np.ndarray  # [class]: weights in the node
    left: np.ndarray  # [class]: weights to the left of a split
    x_log_x: np.ndarray
    offers: np.ndarray  # [varying feature]: gain, gain ratio and threshold
    nodes: np.ndarray

    @classmethod
    def allocate(cls, y: np.ndarray, n_classes: int, n_features: int) -> "Work":
        n = len(y)
        if n > INDEX_BITS:
            raise MetadaskError(f"Trees are limited to {INDEX_BITS:,} rows; there are {n:,}.")
        counts = np.arange(n + 1.0)
        return cls(
            y=y.astype(np.uint32),
            weights=np.zeros(n, np.int64),
            training=np.arange(n, dtype=np.uint32),
            is_held=np.zeros(n, np.bool_),
            rows=np.empty(n, np.uint32),
            held=np.empty(n, np.uint32),
            ranks=np.empty(n, np.uint32),
            words=np.zeros((2, n // 64 + 1), np.uint64),
            flags=np.empty(n, np.uint8),
            swaps=np.empty(n_features, np.uint32),
            total=np.zeros(n_classes, np.int64),
            left=np.zeros(n_classes, np.int64),
            x_log_x=counts * np.log2(np.maximum(counts, 1)),
            offers=np.empty((n_features, 3)),
            nodes=np.empty(2 * n, NODE),
        )

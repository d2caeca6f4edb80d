"""The shape of an unpruned Gini tree, grown on all the rows."""

from typing import NamedTuple

import numpy as np

from metadask.classifiers.trees.estimators import Tree
from metadask.measures.base import FALLS, POSITIVE, RISES, group_of
from metadask.measures.sample import Sample


class Shape(NamedTuple):
    leaf_depths: np.ndarray
    leaf_sizes: np.ndarray
    split_features: np.ndarray


def _shape(sample: Sample) -> Shape:
    model = Tree().train(sample.matrix, sample.codes, sample.n_classes)
    leaves = model.feature < 0
    return Shape(model.depth[leaves], model.size[leaves], model.feature[~leaves])


def _leaves(sample: Sample) -> float:
    return len(sample.shared(_shape).leaf_sizes)


def _leaves_per_row(sample: Sample) -> float:
    return _leaves(sample) / sample.n_rows


def _depth(sample: Sample) -> float:
    return sample.shared(_shape).leaf_depths.max()


def _mean_depth(sample: Sample) -> float:
    shape = sample.shared(_shape)
    return np.average(shape.leaf_depths, weights=shape.leaf_sizes)


def _largest_leaf(sample: Sample) -> float:
    return sample.shared(_shape).leaf_sizes.max() / sample.n_rows


def _features_used(sample: Sample) -> float:
    return len(np.unique(sample.shared(_shape).split_features)) / sample.matrix.shape[1]


MEASURES = group_of(
    "tree",
    ("tree_leaves", _leaves, FALLS, "Number of leaves"),
    ("tree_leaves_per_row", _leaves_per_row, FALLS, "Leaves per row"),
    ("tree_depth", _depth, FALLS, "Depth of the deepest leaf"),
    ("tree_mean_depth", _mean_depth, FALLS, "Mean number of splits that a row passes"),
    ("tree_largest_leaf", _largest_leaf, RISES, "Share of rows in the largest leaf"),
    ("tree_features_used", _features_used, FALLS, "Share of features that some split uses"),
    but=dict.fromkeys(["tree_leaves", "tree_depth", "tree_mean_depth"], POSITIVE),
)

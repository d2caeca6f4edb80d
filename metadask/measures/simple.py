"""Counts and shares that need no model of the data.

`share_missing` counts infinite cells too.
"""

import numpy as np

from metadask.measures.base import NEITHER, POSITIVE, group_of
from metadask.measures.sample import Sample


def _n_rows(sample: Sample) -> float:
    return sample.n_rows


def _n_features(sample: Sample) -> float:
    return sample.n_features


def _n_classes(sample: Sample) -> float:
    return sample.n_classes


def rows_per_feature(sample: Sample) -> float:
    return sample.n_rows / sample.n_features


def _class_balance(sample: Sample) -> float:
    return sample.class_sizes.min() / sample.class_sizes.max()


def _share_majority(sample: Sample) -> float:
    return sample.class_sizes.max() / sample.n_rows


def _share_missing(sample: Sample) -> float:
    return np.count_nonzero(np.isnan(sample.coded.values)) / sample.coded.values.size


def _share_categorical(sample: Sample) -> float:
    return np.count_nonzero(sample.coded.levels) / sample.n_features


MEASURES = group_of(
    "simple",
    ("n_train", _n_rows, NEITHER, "Number of rows"),
    ("n_features", _n_features, NEITHER, "Number of columns"),
    ("n_classes", _n_classes, NEITHER, "Number of classes present"),
    ("n_per_feature", rows_per_feature, NEITHER, "Rows per column"),
    ("class_balance", _class_balance, NEITHER, "Size of the smallest class over the largest"),
    ("share_majority", _share_majority, NEITHER, "Share of rows in the largest class"),
    ("share_missing", _share_missing, NEITHER, "Share of cells that are missing"),
    ("share_categorical", _share_categorical, NEITHER, "Share of columns that hold categories"),
    but=dict.fromkeys(["n_train", "n_features", "n_classes", "n_per_feature"], POSITIVE),
)

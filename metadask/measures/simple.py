"""Counts and shares that need no model of the data."""

import pandas as pd

from metadask.measures.base import Direction, group_of
from metadask.measures.sample import Sample


def _share_categorical(sample: Sample) -> float:
    return 1 - pd.DataFrame(sample.X).select_dtypes("number").shape[1] / sample.n_features


MEASURES = group_of(
    "simple",
    ("n_train", lambda s: s.n_rows, Direction.NEITHER, "Number of rows"),
    ("n_features", lambda s: s.n_features, Direction.NEITHER, "Number of columns, before encoding"),
    ("n_classes", lambda s: len(s.class_sizes), Direction.NEITHER, "Number of classes present"),
    ("n_per_feature", lambda s: s.n_rows / s.n_features, Direction.NEITHER, "Rows per column"),
    (
        "class_balance",
        lambda s: s.class_sizes.min() / s.class_sizes.max(),
        Direction.NEITHER,
        "Size of the smallest class over that of the largest",
    ),
    (
        "share_majority",
        lambda s: s.class_sizes.max() / s.n_rows,
        Direction.NEITHER,
        "Share of rows in the largest class",
    ),
    (
        "share_missing",
        lambda s: pd.DataFrame(s.X).isna().to_numpy().mean(),
        Direction.NEITHER,
        "Share of cells that are missing",
    ),
    (
        "share_categorical",
        _share_categorical,
        Direction.NEITHER,
        "Share of columns that hold categories",
    ),
)

"""How large a sample each kind of work accepts. Past a limit, a measure is undefined at once."""

import numpy as np

from metadask.measures.sample import Sample, Undefined

MOST_COMPARED_ROWS = 100_000
MOST_PAIRED_CLASSES = 300
MOST_CORRELATED_COLUMNS = 50_000
LONGEST_SHORT_SIDE = 5_000


def require_few_rows(sample: Sample) -> None:
    if sample.n_rows > MOST_COMPARED_ROWS:
        raise Undefined(f"comparing all pairs of rows is limited to {MOST_COMPARED_ROWS:,} rows")


def require_few_classes(sample: Sample) -> None:
    if sample.n_classes > MOST_PAIRED_CLASSES:
        raise Undefined(f"means over class pairs are limited to {MOST_PAIRED_CLASSES} classes")


def require_few_columns(matrix: np.ndarray) -> None:
    if matrix.shape[1] > MOST_CORRELATED_COLUMNS:
        raise Undefined(f"correlation is limited to {MOST_CORRELATED_COLUMNS:,} numeric columns")


def require_small_side(matrix: np.ndarray) -> None:
    """A decomposition takes time in the cube of the shorter side."""
    if min(matrix.shape) > LONGEST_SHORT_SIDE:
        raise Undefined(f"the fewer of rows and features is limited to {LONGEST_SHORT_SIDE:,}")

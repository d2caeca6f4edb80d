"""How large a sample each kind of work accepts. Past a limit, a measure is undefined at once.

- N1 to N4, T1, LSC, the graph's measures, L1 to L3, and the errors of ``1nn``, ``knn``, ``parzen``
  and the SVMs take 100,000 rows. Their time grows with the features and the square of the rows, or
  with the cube for ``clustering``.
- F1v and L1 to L3 take 300 classes, since they make a fit for each pair.
- F1v, T3, T4, ``canonical_correlation`` and Mardia's measures take 5,000 rows or features,
  whichever are fewer. Their time grows with that number and with the cells.
- ``correlation`` takes 50,000 columns. Its time grows with the rows and the square of the columns.

Distances are computed a tile at a time. Besides a few copies of the table, the graph takes a bit
for each row and each row of the largest class, and the SVM holds all distances up to 4,096 rows.
"""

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

"""Gower distances, and where a new point would join the training rows' spanning tree."""

import numpy as np

from metadask.common.jit import kernel, vector_kernel


@vector_kernel
def gower(points: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """``[point, row]``: the mean difference, at most 1 a column, over the cells that both have.

    `points` is float32 ``[point, column]`` and `columns` is ``[column, row]``. Numbers come
    divided by their range, and categories as whole numbers. With no cell in common it is 1.
    """
    out = np.zeros((len(points), columns.shape[1]), np.float32)
    shared = np.empty(columns.shape[1], np.float32)
    zero, one = np.float32(0), np.float32(1)
    for point in range(len(points)):
        sums = out[point]
        shared[:] = 0
        for j in range(len(columns)):
            value, column = points[point, j], columns[j]
            for row in range(len(column)):
                gap = abs(column[row] - value)
                sums[row] += gap if gap < one else one if gap == gap else zero
                shared[row] += one if gap == gap else zero
        for row in range(len(sums)):
            sums[row] = sums[row] / shared[row] if shared[row] else one
    return out


@kernel
def tree_neighbours(
    distances: np.ndarray, merges: np.ndarray, y: np.ndarray, n_classes: int
) -> np.ndarray:
    """``[point, class]``: its neighbours in the minimum spanning tree of the rows and that point.

    `merges` is the rows' single linkage. Each cluster offers the point its nearest row, and the
    longer of two offers stands only if it is shorter than the edge that joins their clusters.
    """
    n_rows = distances.shape[1]
    counts = np.zeros((len(distances), n_classes))
    offers = np.arange(2 * n_rows - 1)
    for point in range(len(distances)):
        to = distances[point]
        for step in range(n_rows - 1):
            near, far = offers[int(merges[step, 0])], offers[int(merges[step, 1])]
            if to[far] < to[near]:
                near, far = far, near
            if to[far] < merges[step, 2]:
                counts[point, y[far]] += 1
            offers[n_rows + step] = near
        counts[point, y[offers[-1]]] += 1
    return counts

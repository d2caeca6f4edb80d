"""Distances a tile at a time, so that no measure holds a matrix of all pairs.

On a grid (counts, ratings, categories) many distances are equal on paper, but scaling leaves them
unequal in their last bits. DCoL lets those bits decide, so Euclidean distances are summed in its
order and left as they come. Manhattan distances, which it lacks, are rounded to restore the ties.
"""

from collections.abc import Iterator

import numpy as np

from metadask.common.jit import inline_kernel, kernel

_TILE_CELLS = 32_768
_FEWEST_TILE_ROWS = 16
_STRIP = 512
_SPLITTER = 2.0**21 + 1


def tiles(
    queries: np.ndarray, columns: np.ndarray, *, squared: bool
) -> Iterator[tuple[slice, np.ndarray]]:
    """Some of the queries, and their distances to all points. The next tile overwrites the last.

    A distance is the sum of the squared differences, or else of the absolute ones.
    """
    height = max(_FEWEST_TILE_ROWS, _TILE_CELLS // columns.shape[1])
    buffer = np.empty((min(height, len(queries)), columns.shape[1]))
    for start in range(0, len(queries), height):
        stop = min(start + height, len(queries))
        fill_distances(queries, start, columns, squared, buffer[: stop - start])
        yield slice(start, stop), buffer[: stop - start]


@inline_kernel
def _term(gap: float, squared: bool | np.bool_) -> float:
    return gap * gap if squared else abs(gap)


@kernel
def fill_distances(
    queries: np.ndarray, first: int, columns: np.ndarray, squared: bool | np.bool_, out: np.ndarray
) -> None:
    """Fill each row of `out` with the distances from one query, beginning with query `first`."""
    n_features, n = columns.shape
    # A strip of the points stays in cache for all queries. Unsigned indices let loops vectorise.
    for strip in range(0, n, _STRIP):
        start, stop = np.uint64(strip), np.uint64(min(strip + _STRIP, n))
        for q in range(len(out)):
            for j in range(start, stop):
                out[q, j] = 0.0
            query = queries[first + q]
            for f in range(0, n_features - 3, 4):
                a, b, c, d = query[f], query[f + 1], query[f + 2], query[f + 3]
                for j in range(start, stop):
                    total = out[q, j] + _term(columns[f, j] - a, squared)
                    total += _term(columns[f + 1, j] - b, squared)
                    total += _term(columns[f + 2, j] - c, squared)
                    out[q, j] = total + _term(columns[f + 3, j] - d, squared)
            for f in range(n_features - n_features % 4, n_features):
                a = query[f]
                for j in range(start, stop):
                    out[q, j] += _term(columns[f, j] - a, squared)
            if not squared:
                for j in range(start, stop):
                    large = out[q, j] * _SPLITTER  # Veltkamp's splitting drops the last 21 bits.
                    out[q, j] = large - (large - out[q, j])

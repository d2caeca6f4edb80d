"""Entropies, in bits, of the classes and of the columns once numbers are put in bins.

A numeric column is cut into ``ceil(n^(1/3))`` bins of equal frequency, unless it has no more values
than that. Equal numbers share a bin. Each category is a bin, and so is "missing". Below, H is an
entropy and I is a column's mutual information with the class, which is biased upwards in small
samples.

- `class_entropy` is H(class), and `feature_entropy` is the mean H(column).
- `mutual_information` is the mean I, and `best_information` is the largest I / H(class).
- `equivalent_features` is H(class) / mean I.
- `noise_to_signal` is (mean H(column) - mean I) / mean I.
"""

import math
from typing import NamedTuple

import numpy as np

from metadask.measures.base import FALLS, NEITHER, POSITIVE, RISES, SHARE, group_of
from metadask.measures.sample import Sample, Undefined

_TILE_CELLS = 1_000_000
_ROUNDING = 1e-12


class Entropies(NamedTuple):
    """For each column: its entropy, and its mutual information with the class."""

    own: np.ndarray
    mutual: np.ndarray


def _class_entropy(sample: Sample) -> float:
    shares = sample.class_sizes / sample.n_rows
    return shares @ np.log2(1 / shares)


def _entropies(sample: Sample) -> Entropies:
    columns, numeric = sample.coded.values.T, sample.coded.levels == 0
    own, joint = np.empty((2, len(columns)))
    height = max(1, _TILE_CELLS // sample.n_rows)
    for start in range(0, len(columns), height):
        part = slice(start, start + height)
        bins, order = _sorted_bins(np.ascontiguousarray(columns[part]), numeric[part])
        own[part] = _entropy_of_runs(bins)
        joint[part] = _entropy_of_runs(np.sort(bins * sample.n_classes + sample.codes[order]))
    mutual = own + _class_entropy(sample) - joint
    return Entropies(own, np.where(mutual > _ROUNDING, mutual, 0))


def _sorted_bins(columns: np.ndarray, numeric: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's bins in the order of its values, and that order. Missing is the last bin.

    A category is a bin, and so is a number in a column that has no more values than bins.
    Otherwise equal numbers share the bin of their middle rank.
    """
    n = columns.shape[1]
    n_bins = max(2, math.ceil(n ** (1 / 3) - _ROUNDING))
    order = np.argsort(columns)
    values = np.take_along_axis(columns, order, axis=1)
    missing = np.isnan(values)
    first, last = _run_ends(values)
    distinct = np.cumsum((first == np.arange(n)) & ~missing, axis=1)
    n_observed = np.maximum(n - missing.sum(axis=1, keepdims=True), 1)
    by_rank = (first + last + 1) * n_bins // (2 * n_observed)
    bins = np.where(numeric[:, None] & (distinct[:, -1:] > n_bins), by_rank, distinct)
    return np.where(missing, n + 1, bins), order


def _run_ends(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cell of sorted lines, the first and the last position of its value."""
    n = values.shape[1]
    changes = np.ones((len(values), n + 1), bool)
    changes[:, 1:-1] = values[:, 1:] != values[:, :-1]
    first = np.maximum.accumulate(np.where(changes[:, :-1], np.arange(n), 0), axis=1)
    last = np.minimum.accumulate(np.where(changes[:, 1:], np.arange(n), n)[:, ::-1], axis=1)
    return first, last[:, ::-1]


def _entropy_of_runs(values: np.ndarray) -> np.ndarray:
    first, last = _run_ends(values)
    return np.log2(values.shape[1] / (last - first + 1)).mean(axis=1)


def _feature_entropy(sample: Sample) -> float:
    return sample.shared(_entropies).own.mean()


def _mutual_information(sample: Sample) -> float:
    return sample.shared(_entropies).mutual.mean()


def _best_information(sample: Sample) -> float:
    sample.require_two_classes()
    return sample.shared(_entropies).mutual.max() / _class_entropy(sample)


def _signal(sample: Sample) -> float:
    if (signal := _mutual_information(sample)) == 0:
        raise Undefined("no column has information about the class")
    return signal


def _equivalent_features(sample: Sample) -> float:
    return _class_entropy(sample) / _signal(sample)


def _noise_to_signal(sample: Sample) -> float:
    return _feature_entropy(sample) / _signal(sample) - 1


MEASURES = group_of(
    "information",
    ("class_entropy", _class_entropy, NEITHER, "Entropy of the class"),
    ("feature_entropy", _feature_entropy, NEITHER, "Mean entropy of a column"),
    ("mutual_information", _mutual_information, RISES, "Mean information of a column on the class"),
    ("best_information", _best_information, RISES, "Share of class entropy in the best column"),
    ("equivalent_features", _equivalent_features, FALLS, "Mean columns that would fix the class"),
    ("noise_to_signal", _noise_to_signal, FALLS, "Useless over useful information in a column"),
    bounds=POSITIVE,
    but={"best_information": SHARE},
)

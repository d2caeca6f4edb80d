"""The numeric columns that vary, standardised, for the statistical measures."""

from typing import NamedTuple

import numpy as np

from metadask.measures.limits import require_small_side
from metadask.measures.sample import Sample, Undefined
from metadask.tables import Coded, fit_plan

# For standardised columns, a direction this much thinner than the widest is rounding error.
_THINNEST = 1e-9


class Scores(NamedTuple):
    """Columns of mean 0 and variance 1, with 0 for a missing value."""

    values: np.ndarray
    n_observed: np.ndarray


def standardised(sample: Sample) -> Scores:
    return sample.shared(_scores)


def _scores(sample: Sample) -> Scores:
    numbers = np.ascontiguousarray(sample.coded.values[:, sample.coded.levels == 0])
    if not numbers.size:
        raise Undefined("there is no numeric column")
    scores = standardise(numbers)
    varies = scores.any(axis=0)
    if not varies.any():
        raise Undefined("no numeric column varies")
    return Scores(scores[:, varies], np.count_nonzero(~np.isnan(numbers), axis=0)[varies])


def standardise(numbers: np.ndarray) -> np.ndarray:
    coded = Coded(np.ascontiguousarray(numbers), np.zeros(numbers.shape[1], np.int64))
    return fit_plan(coded).apply(coded)


def orthonormal_basis(scores: np.ndarray) -> np.ndarray:
    """As many orthonormal columns as `scores` has rank, with the same span."""
    require_small_side(scores)
    basis, lengths, _ = np.linalg.svd(scores, full_matrices=False)
    return basis[:, lengths > _THINNEST * lengths[0]]

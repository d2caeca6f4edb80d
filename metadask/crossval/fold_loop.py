"""The loop over folds, for whatever has to be refitted in each."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

T = TypeVar("T")


def splits(folds: np.ndarray, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each fold that holds some of `rows`: all the rows outside it, and those `rows`."""
    numbers = folds[rows]
    for fold in np.unique(numbers):
        yield np.flatnonzero(folds != fold), rows[numbers == fold]


def refit_folds(
    answer: Callable[[np.ndarray, np.ndarray], T], folds: np.ndarray, rows: np.ndarray
) -> Iterator[tuple[np.ndarray, T | Exception]]:
    """The held-out rows of each split, with ``answer(kept, held)`` or what that raised."""
    for kept, held in splits(folds, rows):
        try:
            yield held, answer(kept, held)
        except Exception as error:
            yield held, error

"""Ridge regression of errors on the measures' ranks, scored on families that it has not seen.

Ranks, because the measures' scales differ and several have very long tails.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from metadask.stats import family_folds, held_out

# The penalty weighs as much as this many families, however many datasets each of them has.
_RIDGE = 5.0


def ranked(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Ranks among the rows of `reference`, standardised over those rows. NaN is the middle."""
    return np.column_stack([_column(*pair) for pair in zip(values.T, reference.T, strict=True)])


def _column(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    known = np.sort(reference[~np.isnan(reference)])

    def centred(numbers: np.ndarray) -> np.ndarray:
        twice = np.searchsorted(known, numbers, "left") + np.searchsorted(known, numbers, "right")
        return np.where(np.isnan(numbers), 0, twice - len(known))

    spread = centred(reference).std()
    return centred(values) / spread if spread else np.zeros(len(values))


class Fit(NamedTuple):
    """The normal equations, from which any subset of the measures is solved."""

    gram: np.ndarray
    moments: np.ndarray
    means: np.ndarray

    @classmethod
    def of(cls, ranks: np.ndarray, errors: np.ndarray, families: np.ndarray) -> "Fit":
        penalty = np.eye(ranks.shape[1]) * _RIDGE / len(np.unique(families))
        means = errors.mean(axis=0)
        gram, moments = ranks.T @ ranks / len(ranks), ranks.T @ (errors - means) / len(ranks)
        return cls(gram + penalty, moments, means)

    def coefficients(self, columns: Sequence[int]) -> np.ndarray:
        """Zero for the measures that are not among `columns`."""
        used, found = np.array(columns, int), np.zeros_like(self.moments)
        found[used] = np.linalg.solve(self.gram[np.ix_(used, used)], self.moments[used])
        return found


class HeldOut:
    """Predictions of ``errors[dataset, classifier]`` from ranks and fits of the other folds."""

    def __init__(
        self, values: np.ndarray, errors: np.ndarray, families: np.ndarray, n_folds: int, seed: int
    ) -> None:
        self.errors, self._folds = errors, []
        for _, held in held_out(family_folds(families, n_folds, seed)):
            ranks = ranked(values, values[~held])
            fit = Fit.of(ranks[~held], errors[~held], families[~held])
            self._folds.append((held, ranks[held], fit))
        self._without_measures = self.misses([])

    def misses(self, columns: Sequence[int]) -> np.ndarray:
        misses = self.errors.copy()
        for held, ranks, fit in self._folds:
            misses[held] -= fit.means + ranks @ fit.coefficients(columns)
        return misses

    def squares(self, columns: Sequence[int], *, of_gaps: bool) -> tuple[np.ndarray, np.ndarray]:
        """The squared misses with these measures, and with none.

        A gap is an error less the mean of the dataset's errors. The fits are linear, so the miss
        of a gap is the gap of the misses.
        """
        left, total = (
            (misses - misses.mean(axis=1, keepdims=True) if of_gaps else misses) ** 2
            for misses in (self.misses(columns), self._without_measures)
        )
        return left, total

    def pooled_r2(self, columns: Sequence[int], *, of_gaps: bool) -> float:
        left, total = self.squares(columns, of_gaps=of_gaps)
        return float(explained(left.mean(), total.mean()))


def explained(left: np.ndarray, total: np.ndarray) -> np.ndarray:
    """R². It is NaN where nothing but rounding is there to explain."""
    return 1 - left / np.where(total > 1e-24, total, np.nan)

"""Which measures matter: ridge regression of errors on their ranks, scored on unseen families.

Ranks, because the measures' scales differ and several have very long tails.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from metadask.stats import family_folds, held_out

# The penalty weighs as much as this many families, however many datasets each of them has.
_RIDGE = 5.0
_REDUNDANT = 0.9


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


class OutOfFamily:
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


def relevance(held_out: OutOfFamily, ranks: pd.DataFrame) -> pd.DataFrame:
    """A row a measure, from the one that alone says most about the gaps to the least."""
    table = pd.DataFrame(index=ranks.columns)
    every = range(len(table))
    for prefix, of_gaps in (("", False), ("gap_", True)):
        whole = held_out.pooled_r2(every, of_gaps=of_gaps)
        table[f"{prefix}r2_alone"] = [held_out.pooled_r2([m], of_gaps=of_gaps) for m in every]
        table[f"{prefix}r2_lost"] = [
            whole - held_out.pooled_r2([other for other in every if other != m], of_gaps=of_gaps)
            for m in every
        ]
    table = table.sort_values(["gap_r2_alone", "r2_alone"], ascending=False, kind="stable")
    correlations = ranks[table.index].corr()
    return table.join([_closest(correlations), _redundancy(correlations)])


def _closest(correlations: pd.DataFrame) -> pd.DataFrame:
    if len(correlations) == 1:
        return pd.DataFrame({"closest": "", "correlation": np.nan}, correlations.index)
    closest = (correlations.abs() - 2 * np.eye(len(correlations))).idxmax()
    strengths = [correlations.at[pair] for pair in closest.items()]
    return pd.DataFrame({"closest": closest, "correlation": strengths})


def _redundancy(correlations: pd.DataFrame) -> pd.DataFrame:
    """Going down the list, a measure is kept unless those already kept explain it."""
    left, shares = correlations.to_numpy(copy=True), []
    for place in range(len(left)):
        shares.append(1 - left[place, place])
        if shares[-1] < _REDUNDANT:
            left -= np.outer(left[place], left[place]) / left[place, place]
    explained = pd.Series(shares, correlations.index).clip(0, 1)
    return pd.DataFrame({"explained": explained, "redundant": explained >= _REDUNDANT})

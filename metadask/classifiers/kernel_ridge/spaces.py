"""The forms in which kernels see a table. All are learnt from training rows."""

import numpy as np

from metadask.classifiers.kernel_ridge.machine import inverse_root
from metadask.common.jit import inline_kernel, kernel

_MOST_COLUMNS = 300
_FURTHEST = 6.0

BySpace = dict[str, np.ndarray]
"""Some rows in each space, by its name."""


class Spaces:
    """From rows in which some column varies, and their class indicators."""

    def __init__(self, X: np.ndarray, targets: np.ndarray) -> None:
        self.columns = np.flatnonzero((X[0] != X).any(axis=0))
        X = X[:, self.columns]
        self.centre = X.mean(axis=0)
        self.unit = np.abs(X - self.centre).max()
        X = (X - self.centre) / self.unit
        if X.shape[1] > _MOST_COLUMNS:
            best = best_columns(X, targets, _MOST_COLUMNS)
            X, self.columns, self.centre = X[:, best], self.columns[best], self.centre[best]
        self.ranks, self.reach = Ranks(X), _FURTHEST * X.std(axis=0)
        plain, robust = self._plain_and_robust(X, self.ranks.own)
        self.relevance = _relevance(robust, targets)
        root = np.sqrt(self.relevance)
        self.whitening = _whitening(plain, targets, 1e-3)
        self.discriminant = root[:, None] * _whitening(robust * root, targets, 0.1)
        self.rows = self._by_space(plain, robust)

    def of(self, X: np.ndarray) -> BySpace:
        X = (X[:, self.columns] - self.centre) / self.unit
        return self._by_space(*self._plain_and_robust(X, self.ranks.of(X)))

    def _by_space(self, plain: np.ndarray, robust: np.ndarray) -> BySpace:
        return {
            "robust": robust,
            "weighted": robust * np.sqrt(self.relevance),
            "selective": robust * self.relevance,
            "whitened": plain @ self.whitening,
            "discriminant": robust @ self.discriminant,
        }

    def _plain_and_robust(self, X: np.ndarray, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Without wild values; and halfway from there to the ranks, which shortens long tails."""
        plain = np.minimum(np.maximum(X, -self.reach), self.reach, order="C")
        return plain, (plain + ranks) / 2


def _relevance(X: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each column's Fisher ratio, with a floor of half its value by chance, and a mean of 1."""
    explained = _explained(X - X.mean(axis=0), targets)
    ratios = explained / (1.02 - explained) + (targets.shape[1] - 1) / (2 * len(X))
    return ratios / ratios.mean()


def _whitening(X: np.ndarray, targets: np.ndarray, least_shrinkage: float) -> np.ndarray:
    """A matrix that makes the classes round, as far as there are rows to tell their shape."""
    n_rows, width = X.shape
    within = X - targets @ (targets.T @ X / targets.sum(axis=0)[:, None])
    scatter = within.T @ within
    shrinkage = min(1, (width / n_rows) ** 2) + least_shrinkage
    scatter.flat[:: width + 1] += shrinkage * (scatter.trace() + 1e-6 * np.vdot(X, X)) / width
    return inverse_root(scatter)


def best_columns(X: np.ndarray, targets: np.ndarray, most: int) -> np.ndarray:
    """The centred columns in which the class means explain most."""
    return np.sort(np.argsort(-_explained(X, targets), kind="stable")[:most])


def _explained(X: np.ndarray, targets: np.ndarray) -> np.ndarray:
    between = ((targets.T @ X) ** 2 / np.maximum(targets.sum(axis=0), 1)[:, None]).sum(axis=0)
    return between / ((X**2).sum(axis=0) + 1e-9)


class Ranks:
    """Mid-ranks among the training rows, with the spread that each column had."""

    def __init__(self, X: np.ndarray) -> None:
        self.ordered = np.sort(np.ascontiguousarray(X.T), axis=1)
        shares = self._shares(X)
        self.scale = X.std(axis=0) / (shares.std(axis=0) + 1e-9)
        self.own = shares * self.scale

    def of(self, X: np.ndarray) -> np.ndarray:
        return self._shares(X) * self.scale

    def _shares(self, X: np.ndarray) -> np.ndarray:
        ordered = np.require(self.ordered, None, ["C", "W"])
        return _mid_ranks(ordered, np.array(X, order="C")) / ordered.shape[1] - 0.5


@kernel
def _mid_ranks(ordered: np.ndarray, X: np.ndarray) -> np.ndarray:
    ranks = np.empty(X.shape)
    for j in range(X.shape[1]):
        column = ordered[j]
        for i in range(len(X)):
            ranks[i, j] = _mid_rank(column, X[i, j])
    return ranks


@inline_kernel
def _mid_rank(ordered: np.ndarray, value: float) -> float:
    """Two binary searches with no branch that depends on the values."""
    below, up_to, length = 0, 0, len(ordered)
    while length > 1:
        half = length // 2
        below += half * (ordered[below + half - 1] < value)
        up_to += half * (ordered[up_to + half - 1] <= value)
        length -= half
    return (below + (ordered[below] < value) + up_to + (ordered[up_to] <= value)) / 2

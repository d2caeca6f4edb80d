"""Cheap facts about a training set, each on a scale that suits a network."""

import numpy as np
from scipy.stats import rankdata

from metadask.crossval import TrainingSet

_TINY = 1e-9


def dataset_features(training_set: TrainingSet) -> np.ndarray:
    """Sizes, the shapes of the columns, and how much single columns say about the class."""
    X = np.asarray(training_set.plan.apply(training_set.train.coded))
    X = X[:, X.any(axis=0)] if X.any() else X[:, :1]
    standard = X / (X.std(axis=0) + _TINY)
    ranks = rankdata(X, axis=0)
    ranks = (ranks - ranks.mean(axis=0)) / (ranks.std(axis=0) + _TINY)
    members = np.eye(len(training_set.classes))[training_set.y]
    by_value, by_rank = _explained(standard, members), _explained(ranks, members)
    return np.array(
        [
            *_sizes(training_set, X.shape[1]),
            *_shapes(standard),
            *_correlations(standard),
            *_concentration(by_value),
            *_concentration(by_rank),
            np.mean(by_rank - by_value),
            _unequal_spreads(standard, members),
        ]
    )


def _sizes(training_set: TrainingSet, width: int) -> list[float]:
    coded, counts = training_set.train.coded, np.bincount(training_set.y)
    shares = counts / counts.sum()
    return [
        *np.log([counts.sum(), len(coded.levels), width, len(counts), counts.min()]),
        len(counts) == 2,
        shares.max(),
        shares @ -np.log(shares) / np.log(max(len(counts), 2)),
        float(np.mean(coded.levels > 0)),
        np.sqrt(np.isnan(coded.values).mean()),
    ]


def _shapes(standard: np.ndarray) -> list[float]:
    n_rows = len(standard)
    ordered = np.sort(standard, axis=0)
    n_values = 1 + (ordered[1:] != ordered[:-1]).sum(axis=0)
    graded = n_values > 2
    squares = standard * standard
    skew = np.log1p(np.abs((squares * standard).mean(axis=0)))
    tails = np.log1p((squares * squares).mean(axis=0))
    lengths = np.log(squares.mean(axis=1) + 0.01)
    return [
        graded.mean(),
        n_values.mean() / n_rows,
        skew.mean(),
        tails.mean(),
        skew @ graded / max(graded.sum(), 1),
        tails @ graded / max(graded.sum(), 1),
        lengths.std(),
        len({row.tobytes() for row in standard}) / n_rows,
    ]


def _correlations(standard: np.ndarray) -> list[float]:
    n_rows, width = standard.shape
    products = standard.T @ standard if width < n_rows else standard @ standard.T
    shares = np.linalg.eigvalsh(products).clip(min=0) + _TINY
    shares /= shares.sum()
    dimension = np.exp(shares @ -np.log(shares))
    flatness = np.log(shares * len(shares) + 1e-3).mean()
    return [shares[-1], np.log(dimension), dimension / len(shares), flatness]


def _explained(standard: np.ndarray, members: np.ndarray) -> np.ndarray:
    """The share of each column's variance that lies between the classes, less that by chance."""
    n_rows, n_classes = members.shape
    between = ((members.T @ standard) ** 2 / members.sum(axis=0)[:, None]).sum(axis=0) / n_rows
    return 1 - (1 - between) * (n_rows - 1) / max(n_rows - n_classes, 1)


def _concentration(explained: np.ndarray) -> list[float]:
    best = np.sort(explained)[::-1]
    return [best[0], best[:3].mean(), best.mean(), np.median(best), best.std()]


def _unequal_spreads(standard: np.ndarray, members: np.ndarray) -> float:
    counts = members.sum(axis=0)[:, None]
    variances = members.T @ standard**2 / counts - (members.T @ standard / counts) ** 2
    logs = np.log(variances.clip(min=0) + 0.05)
    weights = counts[:, 0] / counts.sum()
    return float(np.mean(weights @ np.abs(logs - weights @ logs)))

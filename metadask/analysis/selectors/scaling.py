"""Meta-features on one scale, whatever their tails and however many are undefined."""

import numpy as np

_LEVELS = np.linspace(0, 1, 65)


def fit_quantiles(columns: np.ndarray) -> np.ndarray:
    """``quantiles[column, level]`` of the finite values."""
    known = [column[np.isfinite(column)] for column in columns.T]
    found = [np.quantile(values if len(values) else 0.0, _LEVELS) for values in known]
    return np.reshape(found, (-1, len(_LEVELS)))


def ranked(columns: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Each value's rank among those seen, with mean 0 and variance 1. An undefined one is 0."""
    ranks = np.empty(columns.shape, np.float32)
    for place, (column, knots) in enumerate(zip(columns.T, quantiles, strict=True)):
        distinct, runs = np.unique(knots, return_inverse=True)
        middles = np.bincount(runs, _LEVELS) / np.bincount(runs)
        ranks[:, place] = np.where(np.isnan(column), 0.5, np.interp(column, distinct, middles))
    return (ranks - 0.5) * np.float32(np.sqrt(12))


def centred(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """``values[dataset, classifier, ...]`` less their mean over classifiers, and that mean."""
    known = np.isfinite(values)
    totals, counts = values.sum(axis=1, where=known), known.sum(axis=1)
    means = np.divide(totals, counts, out=np.full(totals.shape, np.nan), where=counts > 0)
    return np.where(known, values - means[:, None], 0), means

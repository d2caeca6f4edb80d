"""A permutation test of whether classes depend on a table's columns in any way.

Every statistic is made of products of the labels with a matrix that never saw them. So a
permutation needs no refit, and the test is exact. The statistics suit different signals: one
column, many weak ones, or an interaction. The smallest of their p-values is judged against its
own permutations, which allows for trying them all (Westfall and Young, 1993).
"""

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.stats import rankdata

PERMUTATIONS = 999

_MOST_PAIRED = 30
_MOST_CELLS = 4_000_000


def association_p_value(
    X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator
) -> float:
    """`X` is finite, and `y` and `groups` are codes. Groups are permuted whole."""
    X = X[:, (X[0] != X).any(axis=0)]
    if not X.shape[1]:
        return 1.0
    units = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    scores, residuals = _standardised(rankdata(X, axis=0)), _residuals(y)
    terms = _single_terms(scores)
    kernels = [_between_units(kernel, units) for kernel in _kernels(scores)]
    step = max(1, _MOST_CELLS // (residuals.shape[1] * max(max(each.shape) for each in terms)))
    counts = np.diff([*range(0, PERMUTATIONS, step), PERMUTATIONS])
    statistics = [_statistics(terms, kernels, residuals[:, None])]
    statistics += [_statistics(terms, kernels, _permuted(y, units, n, rng)) for n in counts]
    return _smallest_p_value(np.concatenate(statistics, axis=1))


def _standardised(X: np.ndarray) -> np.ndarray:
    return (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-6)


def _single_terms(scores: np.ndarray) -> list[np.ndarray]:
    """Each column and its distance from the middle; and the products of two, if they are few."""
    terms = [np.c_[scores, _standardised(np.abs(scores))]]
    if 1 < scores.shape[1] <= _MOST_PAIRED:
        first, second = np.triu_indices(scores.shape[1], 1)
        terms.append(_standardised(scores[:, first] * scores[:, second]))
    return terms


def _residuals(y: np.ndarray) -> np.ndarray:
    """Centred class indicators, ``[row, class]``. Two classes need only one."""
    indicators = (y[:, None] == np.unique(y)).astype(float)
    residuals = (indicators - indicators.mean(axis=0)) / indicators.mean(axis=0) ** 0.25
    return residuals[:, :1] if residuals.shape[1] == 2 else residuals


def _kernels(scores: np.ndarray) -> list[np.ndarray]:
    distances = squareform(pdist(scores, "cityblock"))
    linear, local = scores @ scores.T / scores.shape[1], np.exp(-distances / distances.mean())
    return [_smoother(linear, 3.0), _smoother(local, 1.0)]


def _centred(kernel: np.ndarray) -> np.ndarray:
    means = kernel.mean(axis=0)
    return kernel - means - means[:, None] + means.mean()


def _smoother(kernel: np.ndarray, penalty: float) -> np.ndarray:
    """Kernel ridge regression's hat matrix, in which weak directions count as strong ones do."""
    kernel = _centred(kernel)
    return np.linalg.solve(kernel + penalty * np.eye(len(kernel)), kernel)


def _between_units(kernel: np.ndarray, units: np.ndarray) -> np.ndarray:
    return np.where(units == units[:, None], 0.0, _centred(kernel))


def _permuted(y: np.ndarray, units: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Residuals as they might have been with no signal: ``[row, permutation, class]``.

    Where each unit has one class, the units swap classes. Otherwise each unit's mean changes its
    sign at random, and its rows swap what remains.
    """
    residuals, n_units = _residuals(y), units.max() + 1
    means = np.zeros((n_units, residuals.shape[1]))
    np.add.at(means, units, residuals / np.bincount(units)[units, None])
    within = residuals - means[units]
    if np.abs(within).max() < 1e-9:
        drawn = means[rng.random((n_units, count)).argsort(axis=0)[units]]
    else:
        swapped = np.empty((len(y), count), np.int64)
        keys = units[:, None] + rng.random((len(y), count))
        swapped[np.argsort(units, kind="stable")] = keys.argsort(axis=0)
        signs = rng.choice([-1.0, 1.0], (n_units, count, 1))
        drawn = (means[:, None] * signs)[units] + within[swapped]
    return drawn - drawn.mean(axis=0)


def _statistics(
    terms: list[np.ndarray], kernels: list[np.ndarray], drawn: np.ndarray
) -> np.ndarray:
    """``[statistic, permutation]``"""
    flat, shape = drawn.reshape(len(drawn), -1), drawn.shape[1:]
    best = [np.square(each.T @ flat).reshape(-1, *shape).sum(axis=2).max(axis=0) for each in terms]
    forms = [(flat * (kernel @ flat)).sum(axis=0).reshape(shape).sum(axis=1) for kernel in kernels]
    return np.array([*best, *forms])


def _smallest_p_value(statistics: np.ndarray) -> float:
    """The labels as they are come first. Ties, up to rounding, count against them."""
    rounded = (statistics / (np.abs(statistics).max(axis=1, keepdims=True) + 1e-9)).round(9)
    smallest = rankdata(-rounded, method="max", axis=1).min(axis=0)
    return float(np.mean(smallest <= smallest[0]))

"""How much rows tell when they come in groups, such as the visits of one patient."""

import numpy as np
from scipy import special

NORMAL_QUANTILE = float(special.ndtri(0.975))


def effective_rows(
    values: np.ndarray, groups: np.ndarray | None, weights: np.ndarray | None = None
) -> float:
    """How many independent rows would give a weighted mean of `values` as precisely (Kish, 1965).

    `values` is ``[row]`` or ``[kind, row]``. The kind that is most alike within groups counts.
    """
    values = np.atleast_2d(values)
    weights = np.ones(values.shape[1]) if weights is None else weights
    weights = weights / weights.sum()
    by_row = weights @ weights
    if groups is None:
        return float(1 / by_row)
    shared = np.square(np.bincount(groups, weights)).sum() - by_row
    if shared <= 1e-9 * by_row:
        return float(1 / by_row)
    correlations = [_correlation_within(each, groups, weights) for each in values]
    # Values that never vary cannot show that a group's rows are independent.
    correlation = max((each for each in correlations if each is not None), default=1.0)
    return float(1 / (by_row + correlation * shared))


def _correlation_within(
    values: np.ndarray, groups: np.ndarray, weights: np.ndarray
) -> float | None:
    deviations = values - weights @ values
    variance, shares = weights @ deviations**2, np.bincount(groups, weights)
    if variance < 1e-18 or np.count_nonzero(shares) < 2:
        return None
    terms, by_group = weights * deviations, shares @ shares
    products = np.square(np.bincount(groups, terms)).sum() / (1 - by_group) - terms @ terms
    return float(np.clip(products / variance / (by_group - weights @ weights), 0, 1))


def few_groups_factor(groups: np.ndarray | None) -> float:
    """Student's quantile over the normal one, by which a 95% interval widens."""
    if groups is None:
        return 1.0
    freedom = max(len(np.unique(groups)) - 1, 1)
    return float(special.stdtrit(freedom, 0.975)) / NORMAL_QUANTILE


def standard_error(values: np.ndarray, groups: np.ndarray | None) -> float:
    """Of the mean of `values`, widened where there are few groups."""
    n_rows = max(effective_rows(values, groups) - 1, 1)
    return float(values.std() / np.sqrt(n_rows) * few_groups_factor(groups))


def conformal_rank(n_rows: int, n_effective: float, share: float) -> int:
    """The rank, from 1, of the lowest score that `share` of new ones will not exceed.

    It is above `n_rows` if they are too few to promise that.
    """
    return int(np.ceil(share * (n_effective + 1) * n_rows / n_effective - 1e-9))

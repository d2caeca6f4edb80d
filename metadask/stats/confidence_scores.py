"""How good some chances of being right are, on the points of one table."""

import numpy as np

from metadask.stats import family_bootstrap, family_codes, interval

N_BINS = 10
COVERAGES = np.arange(1, 21) / 20


def auroc(right: np.ndarray, chances: np.ndarray) -> float:
    """NaN unless some points are right and some wrong. Ties count a half."""
    wrong, others = np.sort(chances[~right]), chances[right]
    if not len(wrong) or not len(others):
        return np.nan
    below = np.searchsorted(wrong, others) + np.searchsorted(wrong, others, "right")
    return below.mean() / (2 * len(wrong))


def binned(right: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """For each tenth of the chances: its points, their chances and their hits, over all points."""
    bins = np.minimum((chances * N_BINS).astype(int), N_BINS - 1)
    return np.array([np.bincount(bins, w, N_BINS) for w in (None, chances, right)]) / len(right)


def calibration_error(bins: np.ndarray) -> np.ndarray:
    """The expected gap between chance and outcome, from ``bins[..., 3, bin]``."""
    return np.abs(bins[..., 1, :] - bins[..., 2, :]).sum(axis=-1)


def risks(right: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """The error rate among the most trusted points, at each coverage. Ties share their errors."""
    _, levels = np.unique(-chances, return_inverse=True)
    points, errors = (np.r_[0, np.bincount(levels, w).cumsum()] for w in (None, ~right))
    return np.interp(COVERAGES * len(right), points, errors) / (COVERAGES * len(right))


def mean_and_interval(values: np.ndarray, families: np.ndarray, seed: int = 0) -> np.ndarray:
    """``[mean low high, ...]`` of ``values[dataset, ...]``, over the datasets that are not NaN."""
    flat, codes = values.reshape(len(values), -1), family_codes(families)
    known = ~np.isnan(flat)
    resampled = family_bootstrap(np.c_[np.where(known, flat, 0), known], codes, seed)
    sums, shares = np.split(resampled, 2, axis=1)
    with np.errstate(invalid="ignore"):
        means = np.where(known, flat, 0).sum(axis=0) / known.sum(axis=0)
        ends = interval(np.where(shares == 0, means, sums / shares))
    return np.vstack([means, ends]).reshape(3, *values.shape[1:])

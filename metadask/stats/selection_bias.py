"""The bootstrap bias correction of Tsamardinos, Greasidou and Borboudakis (2018)."""

import numpy as np

_TIED = 1e-12


def corrected_loss(
    row_losses: np.ndarray,
    units: np.ndarray,
    strata: np.ndarray,
    n_resamples: int,
    rng: np.random.Generator,
) -> float:
    """What picking the best of ``row_losses[row, classifier]`` will lose on new rows.

    Each resample picks on the rows that it drew, and scores the pick on the others. Rows with the
    same code in `units` are drawn together. A loss is the mean of the means in each of `strata`.
    """
    names, units = np.unique(units, return_inverse=True)
    n = len(names)
    if n < 2:
        return np.nan
    draws = rng.integers(n, size=(n_resamples, n)) + n * np.arange(n_resamples)[:, None]
    counts = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)[:, units]
    counts = counts[(counts == 0).any(axis=1)]
    if not len(counts):
        return np.nan
    inside, outside = (_means(row_losses, each, strata) for each in (counts, counts == 0))
    picks = inside <= inside.min(axis=1, keepdims=True) + _TIED
    return float(outside.mean(axis=1, where=picks).mean())


def _means(row_losses: np.ndarray, counts: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """``means[resample, classifier]``, over the strata that a resample has."""
    sums, n_present = np.zeros((len(counts), row_losses.shape[1])), np.zeros((len(counts), 1))
    for stratum in np.unique(strata):
        weights = counts[:, strata == stratum].astype(float)
        sizes = weights.sum(axis=1, keepdims=True)
        sums += weights @ row_losses[strata == stratum] / np.maximum(sizes, 1)
        n_present += sizes > 0
    return sums / n_present

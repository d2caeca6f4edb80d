"""Bootstrap intervals that resample whole families.

All columns share each resample, so a difference or ratio of resampled means is paired.
"""

import numpy as np

from metadask.common.seeds import rng_for

RESAMPLES = 2_000

# Families are independent, so more of them than this can be pooled into as many larger ones.
MOST_FAMILIES = 2_000


def totals_by_family(values: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sums of ``values[dataset, column]`` and the counts, which add up over chunks."""
    pools = codes % MOST_FAMILIES
    sums = [np.bincount(pools, column, MOST_FAMILIES) for column in values.T]
    return np.stack(sums, axis=1), np.bincount(pools, minlength=MOST_FAMILIES)


def resampled_means(sums: np.ndarray, counts: np.ndarray, seed: int) -> np.ndarray:
    """``means[resample, column]``. One family says nothing about spread, and gives NaN."""
    sums, counts = sums[counts > 0], counts[counts > 0]
    if len(counts) < 2:
        return np.full((RESAMPLES, sums.shape[1]), np.nan)
    picks = rng_for(seed, "bootstrap").integers(len(counts), size=(RESAMPLES, len(counts)))
    weights = np.array([np.bincount(row, minlength=len(counts)) for row in picks], dtype=float)
    return weights @ sums / (weights @ counts)[:, None]


def interval(resampled: np.ndarray) -> np.ndarray:
    """The low and high ends of the 95% percentile interval, along the first axis."""
    return np.quantile(resampled, [0.025, 0.975], axis=0, method="nearest")


def family_bootstrap(values: np.ndarray, codes: np.ndarray, seed: int) -> np.ndarray:
    """``means[resample, column]`` of ``values[dataset, column]``."""
    return resampled_means(*totals_by_family(values, codes), seed)


def with_ends(name: str, value: np.ndarray, resampled: np.ndarray) -> dict[str, np.ndarray]:
    """A statistic and the ends of its interval, named as in every analysis."""
    low, high = interval(resampled)
    return {name: value, f"{name}_low": low, f"{name}_high": high}

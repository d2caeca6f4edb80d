"""Rank correlations, with intervals over families."""

import numpy as np
import pandas as pd

from metadask.stats import family_bootstrap, family_codes, interval


def rank_correlation(x: np.ndarray, y: np.ndarray, families: np.ndarray, seed: int) -> np.ndarray:
    """``[value, low, high]`` of Spearman's correlation, over the pairs that are complete.

    Of ``x[dataset, stratum]``, ranks are taken within each stratum and then pooled, so that what
    the strata differ in adds nothing. The interval holds the ranks fixed.
    """
    known = (~np.isnan(x) & ~np.isnan(y)).reshape(len(x), -1)
    a, b = (_centred_ranks(np.where(known, each.reshape(known.shape), np.nan)) for each in (x, y))
    moments = np.stack([known, a, b, a * a, b * b, a * b], axis=1).sum(axis=2)
    resampled = family_bootstrap(moments, family_codes(families), seed)
    return np.r_[_pearson(moments.mean(axis=0)), interval(_pearson(resampled.T))]


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    ranks = pd.DataFrame(values).rank(pct=True)
    return (ranks - ranks.mean()).fillna(0).to_numpy()


def _pearson(moments: np.ndarray) -> np.ndarray:
    n, a, b, aa, bb, ab = moments
    with np.errstate(invalid="ignore", divide="ignore"):
        return (n * ab - a * b) / np.sqrt((n * aa - a * a) * (n * bb - b * b))

"""Mean ranks, with Friedman's and Nemenyi's tests as in Demšar (2006)."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from metadask.common.errors import MetadaskError
from metadask.stats.sign_tests import LEVEL


class MeanRanks(NamedTuple):
    """Mean ranks from the best, Friedman's p and Nemenyi's critical difference."""

    ranks: pd.Series
    n_families: int
    p: float
    critical: float

    def cliques(self) -> list[tuple[float, float]]:
        """The ends of the longest runs of classifiers that are not told apart."""
        ranks = self.ranks.to_numpy()
        reach = self.critical if self.p < LEVEL else np.inf
        lasts = np.searchsorted(ranks, ranks + reach) - 1
        longest = (lasts > np.arange(len(ranks))) & (np.diff(lasts, prepend=0) > 0)
        return list(zip(ranks[longest], ranks[lasts[longest]], strict=True))


def rank(errors: pd.DataFrame) -> MeanRanks:
    """From a row of errors for each family."""
    n, k = errors.shape
    if n < 2 or k < 2:
        raise MetadaskError("Ranking takes two or more classifiers on two or more families.")
    # Rounded, so that equal means added in another order still tie.
    centred = errors.round(12).rank(axis=1) - (k + 1) / 2
    spread = (centred**2).to_numpy().sum()
    friedman = (k - 1) * (centred.sum() ** 2).sum() / spread if spread else 0
    critical = stats.studentized_range.ppf(1 - LEVEL, k, np.inf) * np.sqrt(k * (k + 1) / (12 * n))
    ranks = (centred.mean() + (k + 1) / 2).sort_values(kind="stable")
    return MeanRanks(ranks, n, stats.chi2.sf(friedman, k - 1), critical)

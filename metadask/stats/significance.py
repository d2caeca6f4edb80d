"""Sign tests of paired changes, and Friedman's and Nemenyi's tests as in Demšar (2006)."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from metadask.common.errors import MetadaskError

LEVEL = 0.05

# Values this close, relative to their size, differ by rounding alone.
_TIED = 1e-9


def sign_tests(before: np.ndarray, after: np.ndarray, families: np.ndarray) -> dict[str, float]:
    """Two-sided, with ties left out. A family moves as most of its datasets do."""
    tied = np.isclose(after, before, rtol=_TIED, atol=1e-12)
    signs = np.where(tied, 0, np.where(after > before, 1, -1))
    n_up, n_down, p = _sign_test(signs)
    families_up, families_down, family_p = _sign_test(np.bincount(families, signs))
    return {
        "n_datasets": len(signs),
        "n_up": n_up,
        "n_down": n_down,
        "p": p,
        "n_families": len(np.unique(families)),
        "families_up": families_up,
        "families_down": families_down,
        "family_p": family_p,
    }


def _sign_test(signs: np.ndarray) -> tuple[int, int, float]:
    up, down = int(np.count_nonzero(signs > 0)), int(np.count_nonzero(signs < 0))
    return up, down, min(1.0, 2 * float(stats.binom.cdf(min(up, down), up + down, 0.5)))


def movement(tests: dict[str, float]) -> int:
    """+1 or -1 if the families clearly move up or down, and otherwise 0."""
    if tests["family_p"] >= LEVEL:
        return 0
    return 1 if tests["families_up"] > tests["families_down"] else -1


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

"""Several classifiers on several families: ranks, and tests of all and of each two.

Every function takes ``losses[family, classifier]``, of which less is better.
"""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from metadask.common.seeds import rng_for
from metadask.stats.significance import LEVEL

# Equal means, added in another order, agree to so many decimals.
_DECIMALS = 12
_MOST_PERMUTED = 13
_PRIOR_STRENGTH = 0.5
# Many families leave little doubt, so fewer draws from the posterior will do.
_MOST_DRAWS, _FEWEST_DRAWS, _MOST_WEIGHTS = 20_000, 500, 500_000


def mean_ranks(losses: pd.DataFrame) -> pd.Series:
    """From the best, which is 1. Ties share their ranks."""
    return losses.round(_DECIMALS).rank(axis=1).mean().sort_values(kind="stable")


def friedman(losses: pd.DataFrame) -> tuple[float, float]:
    """The statistic, corrected for ties, and its p-value."""
    values = losses.round(_DECIMALS).to_numpy()
    if (values == values[:, :1]).all():
        return 0.0, 1.0
    if values.shape[1] == 2:  # SciPy asks for three. With two, it is this test of the wins.
        found = stats.chisquare(
            [(values[:, 0] < values[:, 1]).sum(), (values[:, 0] > values[:, 1]).sum()]
        )
    else:
        found = stats.friedmanchisquare(*values.T)
    return float(found.statistic), float(found.pvalue)


def nemenyi_difference(n_families: int, k: int) -> float:
    """The least difference of mean ranks that tells two of `k` classifiers apart."""
    spread = np.sqrt(k * (k + 1) / (12 * n_families))
    return float(stats.studentized_range.ppf(1 - LEVEL, k, np.inf) * spread)


def gaps_by_pair(losses: pd.DataFrame) -> dict[tuple[str, str], np.ndarray]:
    """The first's losses less the second's, for each two classifiers."""
    rounded = losses.round(_DECIMALS)
    return {
        (a, b): np.where(rounded[a] == rounded[b], 0, losses[a] - losses[b])
        for a, b in combinations(losses.columns, 2)
    }


def wilcoxon(gaps: np.ndarray) -> tuple[float, float]:
    """The statistic and the two-sided p-value, by SciPy's defaults. Ties are left out."""
    if not gaps.any():
        return 0.0, 1.0
    if len(gaps) > _MOST_PERMUTED:
        found = stats.wilcoxon(gaps)
        return float(found.statistic), float(found.pvalue)
    # The same test. `wilcoxon` would rank anew for each choice of signs, which takes seconds.
    ranks = np.zeros(len(gaps))
    ranks[gaps != 0] = stats.rankdata(np.abs(gaps[gaps != 0]))
    found = stats.permutation_test(
        [np.sign(gaps) * ranks], np.sum, permutation_type="samples", vectorized=True
    )
    return float(min(ranks[gaps > 0].sum(), ranks[gaps < 0].sum())), float(found.pvalue)


def holm(p: np.ndarray) -> np.ndarray:
    order = np.argsort(p, kind="stable")
    adjusted = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]


def bayesian_signed_rank(gaps: np.ndarray, rope: float, seed: int) -> np.ndarray:
    """The chances that a gap most likely lies below, within and above plus or minus `rope`.

    The test of Benavoli et al. (2017): a Dirichlet process with its prior at a gap of zero.
    """
    points = np.append(gaps, 0.0)
    order = np.argsort(points)
    points, strengths = points[order], np.append(np.ones(len(gaps)), _PRIOR_STRENGTH)[order]
    n_draws = int(np.clip(_MOST_WEIGHTS // len(points), _FEWEST_DRAWS, _MOST_DRAWS))
    weights = rng_for(seed, "signed rank").dirichlet(strengths, n_draws)
    totals = np.pad(weights.cumsum(axis=1), [(0, 0), (1, 0)])

    def share_below(limit: float) -> np.ndarray:
        """Of the means of two points. One on the limit counts half."""
        partners = 2 * limit - points
        ends = np.searchsorted(points, partners, "left"), np.searchsorted(points, partners, "right")
        return (weights * (totals[:, ends[0]] + totals[:, ends[1]])).sum(axis=1) / 2

    below, not_above = share_below(-rope), share_below(rope)
    shares = np.column_stack([below, not_above - below, 1 - not_above])
    likeliest = shares >= shares.max(axis=1, keepdims=True) - 1e-12
    return (likeliest / likeliest.sum(axis=1, keepdims=True)).mean(axis=0)


def cliques(names: Sequence[str], differ: Callable[[str, str], bool]) -> list[tuple[str, str]]:
    """The ends of the longest runs of `names` in which no two `differ`."""
    found, reached = [], 0
    for first in range(len(names)):
        last = max(first, reached)
        while last + 1 < len(names) and not any(
            differ(name, names[last + 1]) for name in names[first : last + 1]
        ):
            last += 1
        if last > max(first, reached):
            found.append((names[first], names[last]))
        reached = last
    return found

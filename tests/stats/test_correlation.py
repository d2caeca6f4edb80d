import numpy as np
import pytest
from scipy.stats import spearmanr

from metadask.stats.correlation import rank_correlation

X, NOISE = np.random.default_rng(0).normal(size=(2, 200)).round(1)


def test_it_is_spearmans_over_the_complete_pairs():
    y = np.where(np.arange(200) % 9, X + NOISE, np.nan)
    value, low, high = rank_correlation(X, y, np.arange(200), 0)
    assert value == pytest.approx(spearmanr(X, y, nan_policy="omit").statistic)
    assert value - 0.15 < low < value < high < value + 0.15


def test_neither_strata_nor_copies_within_a_family_add_anything():
    alone = rank_correlation(X, NOISE, np.arange(200), 0)
    x, y = (np.tile(np.c_[each, each + 50], (3, 1)) for each in (X, NOISE))
    assert rank_correlation(x, y, np.tile(np.arange(200), 3), 0) == pytest.approx(alone)

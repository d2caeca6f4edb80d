import numpy as np
import pytest
from scipy import stats

from metadask.stats.clustering import (
    NORMAL_QUANTILE,
    conformal_rank,
    effective_rows,
    standard_error,
)


def test_copies_of_a_row_count_once_and_give_students_interval():
    values, groups = np.random.default_rng(0).normal(size=8), np.repeat(np.arange(8), 5)
    assert effective_rows(values[groups], groups) == pytest.approx(8)
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    reach = NORMAL_QUANTILE * standard_error(values[groups], groups)
    assert reach == pytest.approx((high - low) / 2)


def test_the_design_effect_is_kishs():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(4_000), 5)
    values = np.sqrt(0.25) * rng.normal(size=4_000)[groups] + np.sqrt(0.75) * rng.normal(
        size=20_000
    )
    assert effective_rows(values, groups) == pytest.approx(20_000 / (1 + 4 * 0.25), rel=0.05)
    assert effective_rows(values, np.arange(20_000)) == pytest.approx(20_000)


def test_values_that_never_vary_count_each_group_once():
    assert effective_rows(np.zeros(12), np.arange(12) % 3) == pytest.approx(3)


def test_the_conformal_rank():
    assert [conformal_rank(n, n, 0.9) for n in (8, 9, 19, 100)] == [9, 9, 18, 91]
    assert conformal_rank(95, 19, 0.9) == 90

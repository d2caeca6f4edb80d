import numpy as np
import pytest

from metadask.stats import family_folds, interval, resampled_means, totals_by_family


@pytest.mark.parametrize(("n_families", "copies"), [(200, 1), (200, 25), (50_000, 1)])
def test_an_interval_is_as_wide_as_the_families_allow(n_families, copies):
    values = np.random.default_rng(0).normal(size=n_families)
    codes = np.repeat(np.arange(n_families), copies)
    low, high = interval(resampled_means(*totals_by_family(values[codes, None], codes), seed=0))
    assert high[0] - low[0] == pytest.approx(2 * 1.96 * values.std() / n_families**0.5, rel=0.08)


def test_a_family_has_one_fold():
    codes = np.random.default_rng(0).integers(30, size=500)
    folds = family_folds(codes, 10, seed=0)
    assert len(set(zip(codes, folds, strict=True))) == 30
    assert set(folds) == set(range(10))

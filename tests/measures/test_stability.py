import numpy as np
import pytest
import xarray as xr

import metadask as md
from metadask.measures import intervals, stability


def overlapping(rng, n):
    y = rng.integers(2, size=n)
    return rng.normal(size=(n, 2)) + y[:, None], y


def first_mean(X, y):
    return X[:, 0].mean()


@pytest.mark.parametrize("method", ["subsample", "bootstrap"])
def test_the_interval_of_a_mean_is_the_textbook_one(method):
    X, y = overlapping(np.random.default_rng(0), 200)
    found = intervals(X, y, first_mean, method=method, n_resamples=1000).loc["first_mean"]
    mean, error = X[:, 0].mean(), X[:, 0].std() / np.sqrt(200)
    assert found.value == mean
    assert found.standard_error == pytest.approx(error, rel=0.1)
    ends = [mean - 1.96 * error, mean + 1.96 * error]
    assert [found.low, found.high] == pytest.approx(ends, abs=0.3 * error)


def test_copies_bias_the_bootstrap_of_neighbours_but_not_subsamples():
    X, y = overlapping(np.random.default_rng(0), 300)
    with pytest.warns(md.MetadaskWarning, match="simpler to N3"):
        bootstrap = intervals(X, y, ["F1", "N3"], method="bootstrap", n_resamples=60).loc["N3"]
    subsample = intervals(X, y, "N3", n_resamples=60).loc["N3"]
    assert bootstrap.high < bootstrap.value
    assert subsample.low < subsample.value < subsample.high
    assert abs(subsample["shift"]) < subsample.standard_error


def test_intervals_stay_in_range_and_count_what_was_defined():
    X, y = np.arange(20.0)[:, None], np.arange(20) > 17
    with pytest.warns(md.MetadaskWarning, match="only one class"):
        found = intervals(X, y, ["N3", "n_train"], n_resamples=50)
    assert found.low.N3 == 0
    assert 25 < found.n_resamples.N3 < 50
    assert found.loc["n_train", ["low", "high"]].tolist() == [20, 20]


@pytest.mark.parametrize("option", [{"level": 95}, {"method": "jack"}, {"n_resamples": 1}])
def test_bad_options_are_named(option):
    with pytest.raises(md.MetadaskError, match=next(iter(option))):
        intervals(*overlapping(np.random.default_rng(0), 20), **option)


def stored(values, sizes):
    coords = {"n_train": sizes, "feature": ["m"], "source": ("dataset", ["a", "a", "b", "b"])}
    array = np.array(values, float)[..., None]
    return xr.Dataset({"meta_feature": (("n_train", "dataset", "feature"), array)}, coords)


def test_bias_is_paired_with_each_source_s_largest_size():
    values = [[1, 3, np.nan, np.nan], [2, 6, 5, 9], [1, np.nan, 4, 6]]
    found = stability(stored(values, [100, 10, 50]).chunk()).sel(feature="m")
    assert found.reference_size.values.tolist() == [100, 50]
    small = found.sel(n_train=10)
    assert small["mean"].values.tolist() == [4, 7]
    assert small.bias.values.tolist() == [2, 2]
    assert small.bias_error.values == pytest.approx([1, 1])
    assert small.spread.values == pytest.approx([8**0.5] * 2)
    assert small.rmse.values == pytest.approx([5**0.5] * 2)
    assert found.bias.sel(source="a", n_train=50) == 0
    assert found.n_datasets.values.tolist() == [[2, 1, 2], [2, 2, 0]]


@pytest.mark.filterwarnings("ignore:Not every cell")
def test_a_sweep_shows_the_textbook_bias_and_spread(client, tmp_path):
    study = md.Study(
        universe=md.universes.Gaussian(n_features=1, separation=0.0),
        classifiers=["nearest_mean"],
        measures=["mean", "variance"],
        n_datasets=200,
        n_train=[10, 200],
        n_test=100,
        repeats=1,
    )
    found = stability(study.run(tmp_path / "sweep.zarr", client)).squeeze("source")
    assert found.spread.sel(feature="mean").values == pytest.approx([10**-0.5, 200**-0.5], rel=0.15)
    small = found.sel(feature="variance", n_train=10)
    assert small.bias.item() == pytest.approx(1 / 200 - 1 / 10, abs=2.5 * small.bias_error.item())


def test_stability_needs_measures_and_sizes():
    results = stored([[1, 2, 3, 4]], [10])
    for bad, message in [(results, "several"), (xr.Dataset(), "no measures"), ("a", "no store")]:
        with pytest.raises(md.MetadaskError, match=message):
            stability(bad)

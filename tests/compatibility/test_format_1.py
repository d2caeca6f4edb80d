"""The oldest files of format 1, against references that need no pinned numbers.

Never write them anew: a new format gets new files beside them.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.datasets import load_iris
from sklearn.neighbors import NearestCentroid

import metadask as md
from metadask.store import Status

FILES = Path(__file__).with_name("format-1")


def table(n_rows):
    rows = np.arange(n_rows)
    X = pd.DataFrame(
        {"x": rows**2 % 37 / 4 + 3 * (rows % 2), "colour": list("rgb") * (n_rows // 3)}
    )
    return X, np.array(["no", "yes"])[rows % 2]


def study(tables=(24, 45), classifiers=("nearest_mean",), **changes):
    universe = md.universes.Subsample({f"t{n}": table(n) for n in tables}, min_test=10)
    settings = {"draws_per_table": 2, "n_train": [12, 20], "repeats": 2, "folds": 3, **changes}
    return md.Study(universe, list(classifiers), measures=["n_features"], **settings)


@pytest.fixture
def store(tmp_path):
    shutil.unpack_archive(FILES / "store.zip", tmp_path / "old.zarr")
    return tmp_path / "old.zarr"


def test_a_store_opens_whole(store):
    results = md.open_results(store).load()
    assert results.attrs["format_version"] == 1
    assert results.source.values.tolist() == ["t24", "t45"] * 2
    assert (results.status.sel(n_train=20, dataset=[0, 2]) == Status.LEFT_OUT).all()
    assert study().to_delayed(store) == []
    for index in range(4):
        data, model = study().dataset(index, 12), study().estimator("nearest_mean")
        model.steps[-1] = ("reference", NearestCentroid())
        error = 1 - model.fit(data.X_train, data.y_train).score(data.X_test, data.y_test)
        assert results.true_error.sel(n_train=12, dataset=index).item() == pytest.approx(error)


def test_a_store_grows_by_a_table_and_a_repeat(store, run):
    grown = study((24, 30, 45), ("nearest_mean", "1nn"), draws_per_table=3, repeats=3)
    xr.testing.assert_allclose(run(grown, store), run(grown))


@pytest.mark.filterwarnings("error")
def test_a_pipeline_opens():
    X, y = load_iris(return_X_y=True, as_frame=True)
    species = np.array(["=setosa", "versicolor", "virginica"])[y]
    assert md.load_model(FILES / "pipeline.npz").score(X, species) > 0.9


def test_a_study_selector_opens():
    bananas = md.Study("gaussian-banana", "1nn", n_train=30).dataset(1)
    selector = md.StudySelector.load(FILES / "study-selector.npz")
    regrets = selector.rank(bananas.X_train, bananas.y_train).expected_regret
    assert regrets.to_dict() == pytest.approx({"1nn": 0, "nearest_mean": 0.1736}, abs=1e-3)

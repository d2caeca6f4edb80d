"""A store written by metadask 0.1.0, which every later release must open and grow.

Never write it anew: a new format gets a new file beside it.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.neighbors import NearestCentroid

import metadask as md
from metadask.store import Status, read_status, verify
from tests.engine.toy import fill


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
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path / "old.zarr")
    return tmp_path / "old.zarr"


def test_it_opens_whole(store):
    results = md.open_results(store).load()
    assert results.attrs["format_version"] == 1
    assert results.source.values.tolist() == ["t24", "t45"] * 2
    assert (results.status.sel(n_train=20, dataset=[0, 2]) == Status.LEFT_OUT).all()
    assert read_status(store)["complete"]
    assert not verify(store, repair=False).damaged
    assert study().to_delayed(store) == []
    for index in range(4):
        data, model = study().dataset(index, 12), study().estimator("nearest_mean")
        model.steps[-1] = ("reference", NearestCentroid())
        error = 1 - model.fit(data.X_train, data.y_train).score(data.X_test, data.y_test)
        assert results.true_error.sel(n_train=12, dataset=index).item() == pytest.approx(error)


def test_it_grows_into_what_a_fresh_run_gives(store, tmp_path):
    grown = study((24, 30, 45), ("nearest_mean", "1nn"), draws_per_table=3, repeats=3)
    xr.testing.assert_allclose(fill(grown, store).load(), fill(grown, tmp_path / "fresh").load())
    assert not verify(store).damaged

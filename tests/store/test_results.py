import json
import warnings

import dask
import pytest
import xarray as xr
from click.testing import CliRunner

from metadask import MetadaskError
from metadask.cli import main
from metadask.store import Status, open_results, read_failures
from tests.engine.toy import Toy, fill

STUDY = Toy({"tiny": 2, "wine": 1}, sizes=(10, 20))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = tmp_path_factory.mktemp("results") / "study.zarr"
    fill(Toy({"wine": 1}, sizes=(20,)), store)
    fill(STUDY, store)
    return store


def test_opening_computes_nothing(store):
    def refuse(*_, **__):
        raise AssertionError("something was computed")

    with dask.config.set(scheduler=refuse):
        results = open_results(store)
        repr(results)
    assert all(variable.chunks is not None for variable in results.data_vars.values())


def test_plain_xarray_reads_the_same_without_a_warning(store):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        plain = xr.open_zarr(store).load()
    xr.testing.assert_equal(plain.sortby(["n_train", "dataset"]), open_results(store).compute())
    assert set(plain.truth.isel(n_train=1).idxmin("model").values) <= {"a", "b"}


def test_attributes_describe_the_study(store):
    results = open_results(store)
    assert results.attrs["format_version"] == 1
    assert results.attrs["definition"] == {"seed": 0}
    assert results.attrs["identities"]["model"]["a"] == {"class": "Model", "parameter": 1}
    assert results.attrs["versions"]["xarray"] == xr.__version__
    flags = results.status.attrs
    assert flags["flag_meanings"].split()[flags["flag_values"].index(Status.CRASHED)] == "crashed"


def test_failures_name_the_table_the_size_and_a_dataset(store):
    failures = read_failures(store).set_index("name")
    assert failures.loc["a"].tolist() == ["left_out", "model", 20, "tiny", "too few rows", 2, 0]


def test_status_command(store):
    text = CliRunner().invoke(main, ["status", str(store)]).stdout
    assert "18 of 18 cells done (100%). Complete." in text
    assert "2 datasets of tiny left out at n_train 20: too few rows" in text
    state = json.loads(CliRunner().invoke(main, ["status", str(store), "--json"]).stdout)
    assert (state["cells"]["ok"], state["cells"]["left_out"], state["running"]) == (12, 6, None)


@pytest.mark.parametrize(
    ("store", "message"),
    [("nowhere.zarr", "no store at"), ("ftp://host/a", "not ftp://"), (None, "must be a path")],
)
def test_bad_addresses(store, message):
    with pytest.raises(MetadaskError, match=message):
        open_results(store)

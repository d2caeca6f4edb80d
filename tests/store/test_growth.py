import itertools
import json
import shutil
from dataclasses import replace

import dask
import numpy as np
import pytest
import xarray as xr
from zarr.storage import LocalStore

from metadask import MetadaskError
from metadask.store import Status, open_results, read_status, verify
from metadask.store.location import Location
from tests.engine.toy import Toy, assert_right, fill

SMALL = Toy(draws={"iris": 2}, models=("a",))
GROWN = {
    "datasets": ({"draws": {"iris": 5}}, 3 * 2),
    "tables": ({"draws": {"iris": 2, "balance": 3}}, 3 * 2),
    "sizes": ({"sizes": (5, 10)}, 2 * 2),
    "repeats": ({"repeats": 7}, 2),
    "models": ({"models": ("0", "a")}, 2),
    "features": ({"features": ("f", "g")}, 2 * 2),
}


@pytest.fixture
def store(tmp_path):
    return tmp_path / "study.zarr"


@pytest.mark.parametrize("axis", GROWN)
def test_growth_computes_only_the_new_cells(axis, store, tmp_path):
    changes, new_cells = GROWN[axis]
    small = replace(SMALL, log=str(tmp_path / "log"))
    fill(small, store, block_size=3)
    old = small.computed()
    grown = replace(small, **changes)
    assert_right(fill(grown, store), grown)
    new = grown.computed()
    assert len(new) == new_cells
    assert not set(new) & set(old)
    assert grown.to_delayed(store) == []


def test_a_store_grown_on_every_axis_equals_a_fresh_one(store, tmp_path):
    grown = Toy({"iris": 3, "abalone": 2}, sizes=(5, 10), features=("f",), repeats=3)
    fill(SMALL, store, block_size=2)
    xr.testing.assert_equal(fill(grown, store), fill(grown, tmp_path / "fresh"))


def test_more_repeats_make_cells_pending_until_they_are_there(store):
    fill(SMALL, store)
    replace(SMALL, repeats=3).to_delayed(store)
    results = open_results(store)
    assert (results.status == Status.PENDING).all()
    assert (results.dataset_status == Status.OK).all()
    assert results.error.notnull().sum("repeat").values.ravel().tolist() == [2, 2]


def test_the_finished_repeats_of_a_store_that_has_grown_can_be_opened(store, tmp_path):
    study = Toy({"wine": 3, "iris": 2}, sizes=(10, 20), features=("f",))
    fill(replace(study, draws={"wine": 3}, sizes=(20,)), store, block_size=2)
    before = fill(study, store).compute()
    replace(study, repeats=50).to_delayed(store)
    xr.testing.assert_equal(open_results(store, repeats=2), before)
    assert (open_results(store, repeats=3).status == Status.PENDING).all()
    with pytest.raises(MetadaskError, match="limited to 50"):
        open_results(store, repeats=51)


def test_asking_for_less_deletes_nothing_and_computes_only_that(store, tmp_path):
    large = Toy({"iris": 3, "wine": 1}, sizes=(5, 10), repeats=3, log=str(tmp_path / "log"))
    before = fill(large, store).compute()
    large.computed()
    after = fill(replace(large, draws={"iris": 1}, sizes=(5,), models=("c",), repeats=1), store)
    assert large.computed() == ["c ('iris', 0, 5) range(0, 1)"]
    xr.testing.assert_equal(after.sel(model=["a", "b"]), before)
    assert (after.status.sel(model="c") == Status.PENDING).all()


def test_tasks_made_before_a_growth_harm_nothing_after_it(store):
    stale = SMALL.to_delayed(store)
    grown = Toy({"iris": 4}, repeats=3)
    tasks = grown.to_delayed(store)
    dask.compute(stale[0], scheduler="sync")
    assert (open_results(store).status == Status.PENDING).all()
    dask.compute(*tasks, scheduler="sync")
    dask.compute(*stale, scheduler="sync")
    assert_right(open_results(store), grown)


def test_tasks_do_not_write_into_a_store_made_later_at_their_path(store):
    stale = SMALL.to_delayed(store)
    shutil.rmtree(store)
    replace(SMALL, seed=1).to_delayed(store)
    with pytest.raises(MetadaskError, match="has been replaced"):
        dask.compute(*stale, scheduler="sync")


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def one_dataset(tmp_path_factory):
    study, store = Toy({"b": 1}, models=("a",)), tmp_path_factory.mktemp("growth") / "study.zarr"
    fill(study, store)
    return study, store


@pytest.mark.parametrize("moment", range(0, 42, 4))
def test_a_kill_between_any_two_writes_loses_nothing(moment, one_dataset, store, monkeypatch):
    (small, original), grown = one_dataset, Toy({"a": 1, "b": 1}, models=("a",), repeats=3)
    shutil.copytree(original, store)
    writes = itertools.count()

    def mortal(write):
        def wrapper(*arguments):
            if next(writes) >= moment:
                raise Killed
            return write(*arguments)

        return wrapper

    with monkeypatch.context() as patch:
        patch.setattr(Location, "write", mortal(Location.write))
        patch.setattr(LocalStore, "set", mortal(LocalStore.set))
        with pytest.raises(Killed):
            fill(grown, store)
    assert int(open_results(store).error.count()) >= 2
    assert small.to_delayed(store) == []  # The next study need not be the one that was killed.
    assert_right(fill(grown, store), grown)
    assert not verify(store).damaged


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 1}, "seed: 0 in the store, 1 in this study"),
        ({"parameter": 2}, "model 'a' parameter: 1 in the store, 2 in this study"),
        ({"table": b"edited"}, "table 'iris' content: "),
        ({"models": ("x" * 101,)}, "limited to 100 characters"),
        ({"draws": {"iris": 10**9}}, "limited to 20,000,000 datasets"),
    ],
)
def test_conflicts_are_refused_and_change_nothing(changes, message, store):
    def files():
        return {path: path.read_bytes() for path in store.rglob("*") if path.is_file()}

    SMALL.to_delayed(store)
    before = files()
    with pytest.raises(MetadaskError, match=message):
        replace(SMALL, sizes=(1, 2), **changes).to_delayed(store)
    assert files() == before


def test_foreign_folders_and_files_are_refused_untouched(tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    for attempt in (SMALL.to_delayed, open_results, verify, read_status):
        with pytest.raises(MetadaskError, match=r"something else, such as 'thesis\.tex'"):
            attempt(tmp_path)
        with pytest.raises(MetadaskError, match="is a file"):
            attempt(tmp_path / "thesis.tex")
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_newer_format_is_refused(store):
    SMALL.to_delayed(store)
    manifest = store / "_ledger/manifest.json"
    manifest.write_text(json.dumps({"format": 2, "unheard of": True}))
    for attempt in (SMALL.to_delayed, open_results):
        with pytest.raises(MetadaskError, match="format 2, newer"):
            attempt(store)


def test_a_store_begun_small_keeps_large_chunks_and_opens_coarsely(store):
    Toy({"": 10}).to_delayed(store)
    tasks = Toy({"": 70_000}).to_delayed(store)
    assert len(tasks) == 35
    assert xr.open_zarr(store).error.encoding["chunks"][:3] == (1, 2048, 1)
    results = open_results(store)
    assert results.error.data.npartitions == 1
    assert results.family.chunks is not None
    assert results.family.dtype == "<U5"
    np.testing.assert_array_equal(results.family, np.arange(70_000).astype(str))


def test_short_cells_in_a_long_dimension_write_no_padding(store):
    long = "x" * 99
    fill(Toy({long: 1, "a": 9}, models=("a",)), store)
    assert len(list(store.glob("score/c/0/*/0/0/*"))) == 39  # the 9,903 rows of the long one
    assert open_results(store).source.values[1] == long

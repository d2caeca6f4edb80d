"""A cluster whose software or view of the store differs from the client's."""

import os
import platform
import sys
from functools import cached_property, lru_cache

import dask
import pytest
import sklearn

import metadask
from metadask import MetadaskError, MetadaskWarning
from metadask.engine import map_unordered
from metadask.engine.versions import versions_here
from metadask.store import read_status
from tests.engine.processes import LOOPBACK, free_port, run_program
from tests.engine.toy import Toy, assert_right, fill

PYTHON = platform.python_version().rpartition(".")[0]
LIBRARIES = [
    ("metadask", f"metadask {metadask.__version__}"),
    ("python", f"Python {PYTHON}"),
    ("scikit-learn", f"scikit-learn {sklearn.__version__}"),
]


@pytest.fixture
def pretend(monkeypatch):
    """Give this process, and no other, another version of something."""
    return lambda library, version: monkeypatch.setitem(versions_here(), library, version)


@pytest.mark.parametrize(("library", "theirs"), LIBRARIES)
def test_other_versions_are_refused_before_any_work(library, theirs, store, client, pretend):
    pretend(library, "99")
    with pytest.raises(MetadaskError, match=f"worker .* has {theirs}, and the client 99"):
        Toy().run(store, client)
    assert read_status(store)["cells"]["ok"] == 0


@pytest.mark.filterwarnings("ignore:This store was begun")
@pytest.mark.parametrize(("library", "theirs"), LIBRARIES)
def test_a_task_refuses_a_worker_that_nobody_checked(library, theirs, store, client, pretend):
    pretend(library, "99")
    with pytest.raises(MetadaskError, match=f"A worker has {theirs}, and the client 99"):
        dask.compute(Toy().to_delayed(store)[0], scheduler=client)
    assert read_status(store)["cells"]["ok"] == 0


def test_another_numpy_draws_a_warning(store, client, pretend):
    pretend("numpy", "99")
    with pytest.warns(MetadaskWarning, match="has numpy .*, and the client 99"):
        assert_right(Toy().run(store, client), Toy())


@pytest.mark.parametrize(("library", "theirs"), LIBRARIES[1:])
def test_adding_cells_after_an_upgrade_draws_a_warning(library, theirs, store, pretend, recwarn):
    fill(Toy({"": 1}), store)
    pretend(library, "99")
    assert Toy({"": 1}).to_delayed(store) == []
    assert not recwarn.list
    with pytest.warns(MetadaskWarning, match=f"begun with {theirs}, .* come from 99"):
        Toy().to_delayed(store)


def test_a_scheduler_without_metadask_is_named(store, processes):
    port = free_port()
    command = ["dask", "scheduler", "--no-dashboard", "--port", port, *LOOPBACK]

    def bare_scheduler():
        sys.modules["metadask"] = None
        run_program(*command)

    processes.fork(bare_scheduler)
    with metadask.connect(f"tcp://127.0.0.1:{port}") as bare:
        for work in (lambda: Toy().run(store), lambda: list(map_unordered(abs, [1], bare))):
            with pytest.raises(MetadaskError, match="The scheduler cannot import metadask"):
                work()
        assert_right(fill(Toy(), store), Toy())  # Reading needs no cluster.


def test_workers_that_see_another_folder_are_refused(client, tmp_path, monkeypatch):
    if not os.path.isdir("/proc/self/cwd"):
        pytest.skip("needs a path that differs between processes")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(MetadaskError, match="cannot see the store"):
        Toy().run("/proc/self/cwd/unshared.zarr", client)


def in_notebook(monkeypatch, thing, name):
    thing.__module__, thing.__qualname__ = "__main__", name
    monkeypatch.setattr(sys.modules["__main__"], name, thing, raising=False)


def test_cached_functions_of_a_notebook_travel(store, monkeypatch):
    @lru_cache(maxsize=7)
    def countdown(n):
        return countdown(n - 1) if n else countdown.cache_info().maxsize

    class Settings:
        @cached_property
        def seven(self):
            return countdown(3)

    in_notebook(monkeypatch, countdown, "countdown")
    study = Toy({"": 1}, own={"mine": lambda *_: Settings().seven - 7})
    assert_right(fill(study, store), study)


def test_what_travels_by_name_alone_gets_advice_that_helps(store, monkeypatch):
    class Marker:
        def __reduce__(self):
            return "marker"

    in_notebook(monkeypatch, marker := Marker(), "marker")
    with pytest.raises(MetadaskError, match=r"'marker'.* move it to a module"):
        fill(Toy({"": 1}, models=(), own={"mine": lambda *_: marker}), store)

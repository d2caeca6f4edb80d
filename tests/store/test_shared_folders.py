"""Filesystems that are slow, lack locks or cache like NFS, each as a stand-in."""

import builtins
import errno
import io
import os
import time
from contextlib import ExitStack
from types import SimpleNamespace

import dask
import pytest

from metadask import MetadaskError
from metadask.engine.plan import prepare
from metadask.store import open_results, verify
from tests.engine.toy import Toy, assert_right, fill

STUDY = Toy({"": 2}, models=("a",))


@pytest.fixture
def store(tmp_path):
    return tmp_path / "study.zarr"


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_without_flock_a_store_can_be_read_but_not_written(number, store, monkeypatch):
    def flock(*_):
        raise OSError(number, os.strerror(number))

    fill(STUDY, store)
    monkeypatch.setattr("fcntl.flock", flock)
    with pytest.raises(MetadaskError, match=r"has no file locks.*Mount it with locks"):
        STUDY.to_delayed(store)
    assert not verify(store, repair=False).damaged


def test_a_worker_that_joins_late_must_see_the_clients_lock(store, monkeypatch):
    with ExitStack() as held:
        plan = prepare(STUDY, store, {}, None, held)
        task = plan.delayed(plan.store.missing()[0], token=plan.store.begin_run())
        with monkeypatch.context() as patch:
            patch.setattr("fcntl.flock", lambda *_: None)  # As with locks local to each node.
            with pytest.raises(MetadaskError, match="does not see the client's lock"):
                task.compute(scheduler="sync")
        assert task.compute(scheduler="sync").datasets == 2


def test_a_slow_store_does_not_shrink_tasks(store, monkeypatch):
    def save_for_an_hour(_):
        delays.append(3600)

    delays, clock = [], SimpleNamespace(monotonic=lambda: time.monotonic() + sum(delays))
    monkeypatch.setattr("metadask.engine.task.time", clock)
    monkeypatch.setattr("metadask.store.Batch.save_if_due", save_for_an_hour)
    with ExitStack() as held:
        plan = prepare(STUDY, store, {}, None, held)
        receipt = plan.delayed(plan.store.missing()[0], budget=600).compute(scheduler="sync")
    assert receipt.datasets == 2
    assert receipt.seconds_each < 600


def hide(paths, monkeypatch):
    """Be a node that has looked for these in vain: each is absent until its folder is opened."""
    hidden, scandir = set(map(str, paths)), os.scandir

    def unless_hidden(function):
        def call(path, *arguments, **options):
            if any(f"{path}/".startswith(f"{name}/") for name in hidden):
                raise FileNotFoundError(errno.ENOENT, "No such file", path)
            return function(path, *arguments, **options)

        return call

    def open_folder(folder):
        hidden.difference_update([name for name in hidden if os.path.dirname(name) == str(folder)])
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", unless_hidden(open_folder))
    for module, name in ((builtins, "open"), (io, "open"), (os, "open"), (os, "stat")):
        monkeypatch.setattr(module, name, unless_hidden(getattr(module, name)))


def test_a_task_adds_to_what_another_node_has_just_written(store, monkeypatch):
    first, second = STUDY.to_delayed(store)
    dask.compute(first, scheduler="sync")
    with monkeypatch.context() as patch:
        hide([store, *store.rglob("*")], patch)
        dask.compute(second, scheduler="sync")
    assert STUDY.to_delayed(store) == []
    assert_right(open_results(store), STUDY)


def test_a_reader_sees_chunks_that_were_absent_a_moment_ago(store, monkeypatch):
    results = fill(STUDY, store)
    hide(store.rglob("*"), monkeypatch)
    assert_right(results, STUDY)

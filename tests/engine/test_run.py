import errno
import os
import time
from dataclasses import replace

import dask
import psutil
import pytest
from dask.utils import key_split
from distributed import Client, LocalCluster, get_worker
from threadpoolctl import threadpool_info

from metadask import MetadaskError, MetadaskWarning
from metadask.engine import connect
from metadask.store import Status, open_results, read_status
from metadask.store.location import Location
from tests.engine.processes import fork_server, until
from tests.engine.toy import Toy, assert_right, fill

SLOW = Toy({"": 400}, pause=0.05)


def cells_ok(store):
    return read_status(store)["cells"]["ok"]


@pytest.mark.parametrize(
    ("scheduler", "block_size"), [("threads", None), ("processes", 4), (None, 1)]
)
def test_results_depend_on_neither_scheduler_nor_block_size(scheduler, block_size, store, client):
    study = Toy({"a": 3, "b": 2}, features=("f",))
    tasks = study.to_delayed(store, block_size=block_size)
    assert len(tasks) > 1
    twice = [*tasks, *study.to_delayed(store)]
    with dask.config.set({"multiprocessing.context": fork_server()}):
        dask.compute(*twice, scheduler=scheduler or client, num_workers=2)
    assert_right(open_results(store), study)


def test_a_small_study_fills_the_workers_and_shows_progress(store, client, tmp_path, capsys):
    class Signed(Toy):
        def compute(self, *arguments):
            (tmp_path / f"worker {get_worker().name}").touch()
            return super().compute(*arguments)

    study = Signed({"": 8}, pause=0.1)
    assert_right(study.run(store, client, progress=True), study)
    assert len(list(tmp_path.glob("worker *"))) == 2
    assert "24/24 cells" in capsys.readouterr().err


def test_a_finished_study_needs_no_cluster(store, monkeypatch):
    fill(Toy(), store)
    monkeypatch.setattr("metadask.engine.cluster.LocalCluster", None)
    assert_right(Toy().run(store), Toy())


def test_relative_paths_are_the_clients(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_right(Toy().run("here.zarr", client), Toy())


def test_start_watch_cancel_and_resume_without_computing_twice(store, client, tmp_path):
    study = replace(SLOW, log=str(tmp_path / "log"))
    running = study.start(store, client)
    until(lambda: running.progress.seconds_left and read_status(store)["running"]["done"])
    assert 0 < running.progress.seconds_left < 3600
    assert 0 < int((running.partial().status == Status.OK).sum()) < 800
    with pytest.raises(MetadaskError, match="Another run is writing"):
        study.run(store, client)
    with pytest.raises(TimeoutError):
        running.result(timeout=0)
    running.cancel()
    assert "cancelled" in repr(running)
    assert (running.result().status == Status.PENDING).any()
    assert read_status(store)["running"] is None
    assert_right(replace(study, pause=0).run(store, client), study)
    assert len(study.computed()) == 1200


def test_task_names_say_what_they_compute(store):
    tasks = Toy(own={"my svm": lambda *_: 0}).to_delayed(store)
    assert {key_split(task.key) for task in tasks} == {
        "metadask_built_in_n10",
        "metadask_my_svm_n10",
    }


def test_an_adaptive_cluster_grows_from_nothing(store):
    options = {"processes": False, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, threads_per_worker=1, protocol="tcp", **options) as cluster:
        cluster.adapt(minimum=0, maximum=3, interval="100ms", target_duration="100ms")
        with Client(cluster):
            running = SLOW.start(store)
            until(lambda: running.progress.workers == 3)
            running.cancel()


def test_a_local_cluster_is_set_up_and_listens_on_loopback_only():
    before = set(psutil.Process().children(recursive=True))
    profile, tick = "distributed.worker.profile.interval", "distributed.admin.tick.interval"
    with dask.config.set({tick: "30ms"}), connect(workers=1) as client:
        assert Client.current() is client
        settings = client.run(lambda: (dask.config.get(profile), dask.config.get(tick)))
        assert list(settings.values()) == [("250ms", "30ms")]
        assert list(client.nthreads().values()) == [1]
        assert all(client.run(os.getenv, "MALLOC_TOP_PAD_").values())
        started = set(psutil.Process().children(recursive=True)) - before
        sockets = [s for p in [psutil.Process(), *started] for s in p.net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}


@pytest.mark.usefixtures("two_blas_threads")
def test_blas_has_one_thread_inside_a_task_and_its_own_after(store):
    class Counting(Toy):
        def compute(self, *arguments):
            assert {pool["num_threads"] for pool in threadpool_info()} == {1}
            return super().compute(*arguments)

    before = threadpool_info()
    dask.compute(*Counting(pause=0.02).to_delayed(store), scheduler="threads", num_workers=3)
    assert threadpool_info() == before


def test_a_full_disk_is_explained_and_the_study_resumes(store, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    tasks = Toy().to_delayed(store)
    dask.compute(tasks[0], scheduler="sync")
    with monkeypatch.context() as patch:
        patch.setattr(Location, "write", full)
        with pytest.raises(MetadaskError, match="No space is left"):
            dask.compute(*tasks, scheduler="sync")
    assert cells_ok(store) == 3
    assert_right(fill(Toy(), store), Toy())


def test_a_new_unit_with_fewer_repeats_than_the_store_is_pointed_out(store, client):
    fill(Toy(repeats=3), store)
    with pytest.warns(MetadaskWarning, match="6 of its cells count as pending"):
        Toy(models=("c",)).run(store, client)


def test_a_dry_run_counts_what_is_missing_and_writes_nothing(store):
    study = Toy({"": 1000}, pause=0.01)
    began = time.perf_counter()
    estimate = study.dry_run(store, workers=4)
    assert not store.exists()
    assert estimate.cells == 3000
    assert 10 <= estimate.cpu_seconds == 4 * estimate.seconds < 1000 * (time.perf_counter() - began)
    assert estimate.disk_bytes == 1000 * (2 * (1 + 5 * 8 + 6 * 4) + 1 + 4)
    fill(Toy(), store)
    assert study.dry_run(store).cells == 3000 - 18


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time_limt": 1}, "Did you mean 'time_limit'"),
        ({"time_limit": 0}, "positive number"),
        ({"retry": "crash"}, "Did you mean 'crashed'"),
        ({"block_size": 0}, "at least 1"),
        ({"workers": 0}, "at least 1"),
        ({"workers": 1, "client": "tcp://127.0.0.1:1"}, "not both"),
        ({"client": 4}, "must be a Dask Client"),
        ({"detach": True}, "needs a client"),
        ({"storage_options": {"key": "k"}}, "S3 only"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(options, message, store):
    with pytest.raises(MetadaskError, match=message):
        Toy().start(store, **options)
    assert not store.exists()

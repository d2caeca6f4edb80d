"""Workers that Dask's own monitor pauses for lack of memory."""

import os
from contextlib import contextmanager

import dask
import pytest
from distributed import Client, LocalCluster, get_worker

from metadask import MetadaskError, MetadaskWarning
from metadask.store import read_status
from tests.engine.processes import fork_server, until
from tests.engine.toy import Toy, assert_right


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr("metadask.engine.capacity._STUCK_SECONDS", 0.2)


@contextmanager
def cluster(workers, *, nannies):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with (
        dask.config.set({"distributed.worker.multiprocessing-method": fork_server()}),
        LocalCluster(n_workers=workers, threads_per_worker=1, processes=nannies, **options) as made,
        Client(made, set_as_default=False) as client,
    ):
        yield client


class Leaky(Toy):
    """Takes the worker of the first dataset over its threshold, with tasks still waiting on it."""

    def leaks(self, address):
        return address.draw == 0

    def compute(self, address, *arguments):
        if self.leaks(address):
            worker = get_worker()
            worker.memory_manager.memory_pause_fraction = 1e-6
            until(lambda: worker.status.name == "paused")
        return super().compute(address, *arguments)


class LeakyAtOnce(Leaky):
    """With two workers, the first dataset may be its worker's last, and leave none waiting."""

    def leaks(self, address):
        return get_worker().name == 0


def test_a_paused_worker_is_restarted(store):
    with cluster(1, nannies=True) as client:
        pids = set(client.run(os.getpid).values())
        with pytest.warns(MetadaskWarning, match="paused the worker .* It is being restarted"):
            assert_right(Leaky().run(store, client, block_size=2), Leaky())
        assert pids.isdisjoint(client.run(os.getpid).values())


def test_the_tasks_of_a_paused_worker_without_a_nanny_go_to_others(store):
    with cluster(2, nannies=False) as client:
        client.cluster.scheduler.periodic_callbacks["stealing"].stop()
        with pytest.warns(match="goes on without it"):
            assert_right(LeakyAtOnce().run(store, client, block_size=1), LeakyAtOnce())


def test_the_users_data_is_spared_and_a_run_that_cannot_go_on_says_so(store, monkeypatch):
    with cluster(1, nannies=True) as client:
        precious = client.scatter("only here")
        with pytest.warns(match="goes on without it") as caught:  # noqa: PT031
            running = Leaky().start(store, client, block_size=2)
            until(lambda: caught.list and (read_status(store)["running"] or {}).get("paused"))
        assert (running.progress.workers, running.progress.paused) == (0, 1)
        monkeypatch.setattr("metadask.engine.capacity._STALLED_SECONDS", 0)
        with pytest.raises(MetadaskError, match=r"paused every worker .*--memory-limit"):
            running.result()
        assert precious.result() == "only here"
        with pytest.warns(match="cannot begin"):
            Leaky().start(store, client, detach=True).cancel()

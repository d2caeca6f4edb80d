"""A notebook stays usable while a study fills its cluster."""

import os

import dask
import dask.array as da
import pytest
from distributed import Client, futures_of, wait

from metadask import open_results
from tests.engine.processes import until
from tests.engine.toy import Toy, assert_right, fill


@pytest.fixture
def notebook(client):
    """A plain Dask client, which is the current one."""
    with Client(client.scheduler.address) as current:
        yield current


def pids_that_read(results):
    pids = results.error.data.map_blocks(lambda cells: 0 * cells + os.getpid())
    return set(pids.compute().ravel())


def test_reads_answer_while_no_worker_does(store, client, notebook, gate, tmp_path):
    class Held(Toy):
        def compute(self, *arguments):
            gate.wait()
            return super().compute(*arguments)

    earlier = fill(Toy(), tmp_path / "earlier.zarr")
    assert os.getpid() not in pids_that_read(earlier)
    persisted = earlier.truth.persist()
    assert wait(futures_of(persisted)).done

    running = Held().start(store, client)
    until(lambda: all(client.processing().values()))
    assert pids_that_read(earlier) == {os.getpid()}
    assert_right(earlier, Toy())
    assert not open_results(store).status.values.any()
    assert not running.progress.done
    gate.open()
    assert float((earlier.truth - persisted).max()) == 0
    assert dask.delayed(os.getpid)().compute() != os.getpid()
    running.result()


def test_other_work_with_many_tasks_goes_ahead_of_a_study(store, client):
    running = Toy({"": 100}, sizes=tuple(range(10, 30)), pause=0.05).start(
        store, client, block_size=4
    )
    until(lambda: running.progress.done)
    assert client.compute(da.ones(20, chunks=1).sum()).result() == 20
    assert running.progress.done < running.progress.total / 2
    done = running.progress.done
    until(lambda: running.progress.done > done + 100)
    running.cancel()

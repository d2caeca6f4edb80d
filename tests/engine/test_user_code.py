"""Whatever the user's code does, it costs only its own cells."""

import os
import random
import signal
import threading
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from metadask import MetadaskError, MetadaskWarning
from metadask.store import Status, open_results, read_failures, read_status
from tests.engine.processes import until
from tests.engine.toy import Toy, assert_right, fill, segfault


def fine(address, repeats):
    return 0


def wild(address, repeats):
    match address.draw:
        case 1:
            segfault()
        case 2:
            os._exit(3)
        case 3:
            time.sleep(600)
        case 4 | 5:
            raise KeyError(f"column {address.draw}")


def test_faults_are_marked_summarised_once_and_retried(store, client):
    study = Toy(own={"fine": fine, "wild": wild}, one_lane=True)
    pids = client.run(os.getpid)
    with pytest.warns(MetadaskWarning) as caught:
        results = study.run(store, client, time_limit=1)
    assert client.run(os.getpid) == pids
    outcomes = [Status(code).name for code in results.status.sel(model="wild", n_train=10).values]
    assert outcomes == ["OK", "CRASHED", "CRASHED", "TIMED_OUT", "FAILED", "FAILED"]
    assert_right(results, replace(study, own={"fine": fine}))
    (summary,) = (str(warning.message) for warning in caught)
    for part in ("2 cells failed (wild", "KeyError", "Segmentation", "status 3", "limit of 1 s"):
        assert part in summary

    mended = replace(study, own={"fine": fine, "wild": fine})
    assert mended.to_delayed(store, check_code=False) == []
    with pytest.warns(MetadaskWarning):
        mended.run(store, client, retry=["crashed", "timed_out"])
    assert read_failures(store).status.tolist() == ["failed"]
    assert_right(mended.run(store, client, retry=True), mended)


def test_the_users_own_process_survives_a_crash_and_a_glutton(store, monkeypatch):
    def glutton(address, repeats):
        if address.draw == 0:
            hoard = np.ones(600 * 2**20, dtype=np.uint8)
            time.sleep(600 * hoard[0])
        if address.draw == 1:
            segfault()

    monkeypatch.setattr("metadask.engine.sandbox.MEMORY_LIMIT", 625 * 2**20)
    results = fill(Toy({"": 3}, own={"glutton": glutton}), store)
    assert results.status.sel(model="glutton").values.tolist() == [[5, 5, Status.OK]]
    assert "used over 500.00 MiB of memory" in read_failures(store).cause.tolist()


def test_an_estimator_and_its_worker_share_one_memory_limit(store, monkeypatch):
    def just_within(address, repeats):
        room = limit - psutil.Process().memory_info().rss
        hoard = np.ones(room - 50 * 2**20, dtype=np.uint8)
        time.sleep(30 * hoard[0])

    limit = 500 * 2**20
    worker = SimpleNamespace(memory_manager=SimpleNamespace(memory_limit=limit))
    monkeypatch.setattr("metadask.engine.sandbox.get_worker", lambda: worker)
    fill(Toy({"": 1}, own={"large": just_within}), store)
    assert read_failures(store).cause.tolist() == ["used over 500.00 MiB of memory"]


def test_raise_errors_gives_the_exception_itself_even_after_a_first_run(store, client):
    def picky(address, repeats):
        return 1 / address.draw

    study = Toy(own={"picky": picky})
    with pytest.warns(MetadaskWarning, match="1 cell failed"):
        study.run(store, client)
    with pytest.raises(ZeroDivisionError) as caught:
        study.run(store, client, raise_errors=True)
    notes = "".join(caught.value.__notes__)
    assert "'picky' on draw 0" in notes
    assert "in picky" in notes


def test_every_cell_failing_is_an_error(store, client):
    with pytest.raises(MetadaskError, match=r"(?s)Every cell failed.*6 cells.*ZeroDivisionError"):
        Toy(models=(), own={"broken": lambda *_: 1 / 0}).run(store, client)


def test_a_process_that_is_killed_between_tasks_marks_no_cell(store, tmp_path):
    def tell(address, repeats):
        (tmp_path / "pid").write_text(str(os.getpid()))

    study = Toy({"": 2}, models=(), own={"tell": tell})
    for task in study.to_delayed(store):
        task.compute(scheduler="sync")
        if (tmp_path / "pid").exists():
            idle = psutil.Process(int((tmp_path / "pid").read_text()))
            (tmp_path / "pid").unlink()
            idle.kill()
            until(lambda idle=idle: idle.status() == psutil.STATUS_ZOMBIE)
    assert_right(open_results(store), study)


def test_edited_code_is_refused_before_the_store_grows(store, client):
    Toy(own={"mine": fine}).run(store, client)
    edited = Toy({"": 7}, own={"mine": lambda *_: 0.01})
    with pytest.raises(MetadaskError, match=r"'mine' on draw 0 .* no longer gives"):
        edited.run(store, client)
    assert read_status(store)["n_datasets"] == 6
    assert edited.run(store, client, check_code=False).sizes["dataset"] == 7


def test_unseeded_randomness_is_not_taken_for_an_edit(store):
    study = Toy({"": 1}, own={"noisy": lambda *_: random.random()})
    fill(study, store)
    assert study.to_delayed(store) == []


def test_cancelling_ends_a_hung_estimator(store, client, tmp_path):
    def hang(address, repeats):
        (tmp_path / "draft").write_text(str(os.getpid()))
        (tmp_path / "draft").rename(tmp_path / "pid")
        time.sleep(600)

    running = Toy({"": 1}, own={"hang": hang}).start(store, client)
    until((tmp_path / "pid").exists)
    running.cancel()
    until(lambda: not psutil.pid_exists(int((tmp_path / "pid").read_text())))
    assert running.result().status.sel(model="hang") == Status.PENDING


def test_the_end_of_a_batch_job_marks_no_cell(store, client, tmp_path):
    def unlucky(address, repeats):
        if address.draw == 2 and not (tmp_path / "ended").exists():
            (tmp_path / "ended").touch()
            os.kill(os.getppid(), signal.SIGTERM)  # SLURM signals every process of the job.
            os.kill(os.getpid(), signal.SIGTERM)

    study = Toy(own={"unlucky": unlucky})
    assert_right(study.run(store, client), study)
    assert (tmp_path / "ended").exists()


def test_code_that_cannot_be_pickled_is_refused(store):
    lock = threading.Lock()
    with pytest.raises(MetadaskError, match="cannot be pickled"):
        Toy(own={"locked": lambda *_: lock}).to_delayed(store)

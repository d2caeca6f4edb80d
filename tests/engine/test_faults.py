"""Real processes, ended without warning. The results must equal an undisturbed run's."""

import os
import runpy
import signal
from dataclasses import replace

import dask
import pytest
from click.testing import CliRunner
from distributed import Future
from distributed.comm import CommClosedError

from metadask import MetadaskError, attach
from metadask.cli import main
from metadask.store import RunToken, Store, open_results, read_status, verify
from tests.engine import partition
from tests.engine.processes import (
    NEW_MOUNTS,
    become_root_of,
    can_run,
    exit_code,
    fork_server,
    until,
)
from tests.engine.toy import Toy, assert_right, fill, segfault

SLOW = Toy({"a": 300, "b": 300}, pause=0.03)
QUICK = replace(SLOW, pause=0)


def cells_ok(store):
    return read_status(store)["cells"]["ok"] if (store / "zarr.json").exists() else 0


def print_errors_to(file):
    os.dup2(os.open(file, os.O_CREAT | os.O_WRONLY), 2)


def wait_for_more(store):
    before = cells_ok(store)
    until(lambda: cells_ok(store) > before)


def test_a_killed_worker_and_then_a_killed_scheduler(store, processes, client):
    scheduler, address = processes.scheduler()
    workers = [processes.worker(address) for _ in range(2)]
    running = SLOW.start(store, address)  # The workers may well join late.
    until(lambda: running.progress.workers == 2 and running.progress.done)
    processes.kill(workers[0])
    until(lambda: running.progress.workers == 1)
    wait_for_more(store)
    processes.kill(scheduler)
    with pytest.raises(MetadaskError, match="scheduler was lost"):
        running.result()
    assert_right(QUICK.run(store, client), QUICK)


def test_a_scheduler_that_is_lost_while_the_store_is_prepared_is_named(store, client, monkeypatch):
    def lose(*_):
        raise CommClosedError("ConnectionPool closing.")

    monkeypatch.setattr("metadask.engine.study.prepare", lose)
    with pytest.raises(MetadaskError, match="scheduler was lost"):
        QUICK.run(store, client)


def test_a_run_can_be_cancelled_after_its_last_worker_died_with_a_receipt(
    store, processes, monkeypatch
):
    _, address = processes.scheduler()
    worker, fetch = processes.worker(address), Future.result

    def fetch_too_late(future, *arguments):
        processes.kill(worker)
        return fetch(future, *arguments)

    monkeypatch.setattr("metadask.engine.driver._FETCH_SECONDS", 0.3)
    monkeypatch.setattr(Future, "result", fetch_too_late)
    running = SLOW.start(store, address)
    until(lambda: worker.exitcode is not None)
    until(lambda: not running.progress.workers, seconds=60)
    running.cancel()
    assert cells_ok(store)


def test_a_killed_client_whose_tasks_run_on_while_the_store_grows(store, processes, client):
    address = client.scheduler.address
    doomed = processes.fork(lambda: SLOW.run(store, address))
    wait_for_more(store)
    with pytest.raises(MetadaskError, match="Another run is writing"):
        QUICK.to_delayed(store)
    processes.kill(doomed)
    grown = replace(QUICK, draws={"a": 310, "b": 300, "0": 5}, models=("a", "b", "c"), repeats=3)
    fill(grown, store)
    until(lambda: not any(client.processing().values()))
    assert_right(open_results(store), grown)
    assert not verify(store).damaged


def test_ctrl_c_saves_every_finished_cell(store, processes, tmp_path):
    study = replace(SLOW, log=str(tmp_path / "log"))

    def in_a_terminal():
        os.setsid()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        print_errors_to(tmp_path / "errors")
        with dask.config.set({"distributed.worker.multiprocessing-method": "fork"}):
            study.run(store, workers=1)

    user = processes.fork(in_a_terminal)
    wait_for_more(store)
    os.killpg(user.pid, signal.SIGINT)  # as a terminal does: to the workers too
    user.join()
    errors = (tmp_path / "errors").read_text()
    assert errors.count("Traceback") == 1
    assert errors.rstrip().endswith(
        "KeyboardInterrupt\nFinished cells are saved. Run the study again to go on."
    )
    assert cells_ok(store) == len(study.computed()) < 1800


def test_a_detached_study_outlives_its_client(store, processes, client, gate, tmp_path):
    study, address = Toy(own={"gated": lambda *_: gate.wait()}), client.scheduler.address

    def launch():
        print_errors_to(tmp_path / "errors")
        study.start(store, address, detach=True)

    assert (exit_code(processes.fork(launch)), (tmp_path / "errors").read_text()) == (0, "")
    running = attach(store)
    until(lambda: running.progress.workers)
    assert not running.done()
    gate.open()
    assert_right(running.result(), study)
    assert (running.progress.done, running.progress.seconds_left) == (24, 0)


def test_a_detached_run_has_the_same_handle_and_leaves_its_error_in_the_store(store, client):
    assert_right(Toy().start(store, client, detach=True).result(), Toy())
    broken = Toy(own={"broken": lambda *_: 1 / 0})
    with pytest.raises(ZeroDivisionError):
        broken.start(store, client, detach=True, raise_errors=True).result()
    assert read_status(store)["error"] == "ZeroDivisionError: division by zero"


def test_a_detached_study_that_waits_for_workers_is_seen_kept_and_cancelled(
    store, processes, client, monkeypatch
):
    _, address = processes.scheduler()
    study = Toy({"": 1}, own={"mine": lambda *_: 0})
    fill(study, store)
    grown = replace(study, repeats=3)
    waiting = grown.start(store, address, detach=True)  # Checking the code needs no worker.
    assert "waits for a worker" in CliRunner().invoke(main, ["status", str(store)]).stdout
    with pytest.raises(MetadaskError, match="already has a detached study"):
        study.start(store, address)
    monkeypatch.setattr("metadask.engine.attaching._PATIENCE", 0)
    attached = attach(store, address)
    assert not attached.wait(0.7)
    assert CliRunner().invoke(main, ["cancel", str(store)]).stdout.startswith("Stopped")
    assert waiting.wait(60)
    with pytest.warns(match="still pending"):
        attached.result(60)

    grown.start(store, address, detach=True)
    with pytest.warns(match="takes over from a detached study"):
        assert_right(grown.run(store, client), grown)
    assert CliRunner().invoke(main, ["cancel", str(store)]).stdout == "No study is running.\n"


def test_a_run_is_cancelled_from_another_process(store, client):
    running = SLOW.start(store, client)
    wait_for_more(store)
    assert CliRunner().invoke(main, ["cancel", str(store)]).stdout.startswith("Stopped")
    assert QUICK.to_delayed(store)  # The store is free at once.
    with pytest.warns(match="still pending"):
        running.result()


def test_a_run_that_is_cancelled_as_it_starts_blames_no_worker(store, client, monkeypatch):
    monkeypatch.setattr(Store, "begin_run", lambda self: RunToken(self.location, "already revoked"))
    with pytest.warns(match="18 cells are still pending"):
        Toy().run(store, client)


def test_a_generator_that_kills_its_worker_costs_only_its_dataset(store):
    class Deadly(Toy):
        def compute(self, address, *arguments):
            return segfault() if address.draw == 0 else super().compute(address, *arguments)

    settings = {"scheduler.allowed-failures": 0, "worker.multiprocessing-method": fork_server()}
    with (
        dask.config.set({f"distributed.{name}": value for name, value in settings.items()}),
        pytest.warns(match="3 cells crashed"),
    ):
        results = Deadly({"": 2}).run(store, workers=1)
    assert results.status.values.tolist() == [[[5, 5], [1, 1]]]


def test_a_script_without_a_main_guard_runs_once_with_its_own_code(store, processes, tmp_path):
    script, runs = tmp_path / "script.py", tmp_path / "runs"
    script.write_text(
        "from tests.engine.toy import Toy\n"
        f"with open({str(runs)!r}, 'a') as file: file.write('ran')\n"
        "class Own(Toy): pass\n"
        f"Own().run({str(store)!r}, workers=1)"
    )
    processes.fork(lambda: runpy.run_path(str(script), run_name="__main__")).join()
    assert read_status(store)["complete"]
    assert runs.read_text() == "ran"


def test_a_script_that_runs_a_study_outside_its_main_guard_is_told_so(store, processes, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        f"from tests.engine.toy import Toy\nToy().run({str(store)!r}, workers=1)\n"
        "if __name__ == '__main__': pass"
    )

    def run_script():
        print_errors_to(tmp_path / "errors")
        runpy.run_path(str(script), run_name="__main__")

    processes.fork(run_script).join()
    errors = (tmp_path / "errors").read_text()
    assert '`if __name__ == "__main__":`' in errors.splitlines()[-1]
    assert errors.count("Traceback") == 1


def test_a_disk_that_really_fills(processes, tmp_path):
    mount = f"mount -t tmpfs -o size=400k tmpfs {tmp_path}"
    if not can_run("unshare", "-Urm", "sh", "-c", mount):
        pytest.skip("needs a mount namespace")

    def on_a_small_disk():
        become_root_of(NEW_MOUNTS)
        assert os.system(mount) == 0
        store, study = tmp_path / "study.zarr", Toy({"": 24})
        with pytest.raises(MetadaskError, match="No space is left"):
            fill(study, store, block_size=2)
        assert os.system(f"mount -o remount,size=20m {tmp_path}") == 0
        assert_right(fill(study, store), study)

    assert exit_code(processes.fork(on_a_small_disk)) == 0


def test_a_worker_cut_off_from_the_network(store, processes):
    probe = "ip link add name a0 type bridge && ip link add name a1 type veth"
    if not can_run("unshare", "-Urn", "sh", "-c", probe):
        pytest.skip("needs network namespaces")
    notice_soon = {"DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL": "1s"}  # Dask still waits 5 s.
    assert exit_code(processes.fork(lambda: partition.main(store), notice_soon)) == 0

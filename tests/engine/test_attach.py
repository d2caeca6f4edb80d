"""The handle of a run that another process began."""

import pytest
from click.testing import CliRunner

import metadask as md
from metadask.cli import main
from metadask.store import Progress, Status, Store
from tests.engine.processes import until
from tests.engine.toy import Toy, assert_right, fill


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr("metadask.engine.attaching._WATCH_SECONDS", 0.05)


def test_an_attached_run_is_cancelled_with_every_finished_cell_saved(store, client, tmp_path):
    study = Toy({"": 2000}, pause=0.05, log=str(tmp_path / "log"))
    first = study.start(store, client, detach=True)
    running = md.attach(store)
    until(lambda: running.progress.done)
    assert (running.progress.total, running.progress.workers) == (6000, 2)
    running.cancel()
    assert "cancelled" in repr(running)
    assert running.progress.done < 6000
    assert (running.result().status == Status.PENDING).any()
    assert first.wait(120)
    until(lambda: not any(client.processing().values()))
    assert Store.open(store).count_statuses().total()[Status.OK] == len(study.computed())


def test_the_error_of_a_run_reaches_handles_from_before_and_after(store, client, gate):
    def broken(address, repeats):
        gate.wait()
        return 1 / 0

    Toy({"": 1}, own={"broken": broken}).start(store, client, detach=True, raise_errors=True)
    before = md.attach(store)
    gate.open()
    assert before.wait(120)
    until(lambda: not any(client.processing().values()))
    for handle in (before, md.attach(store)):
        with pytest.raises(md.MetadaskError, match="stopped by ZeroDivisionError"):
            handle.result()
    assert "ZeroDivisionError" in CliRunner().invoke(main, ["status", str(store)]).stdout


def test_where_nothing_runs_the_handle_is_done(store):
    with pytest.raises(md.MetadaskError, match="There is no store"):
        md.attach(store)
    Toy().to_delayed(store)
    with pytest.warns(md.MetadaskWarning, match="No study is running .* 18 pending cells"):
        stopped = md.attach(store)
    assert stopped.done()
    assert "stopped" in repr(stopped)
    fill(Toy(), store)
    finished = md.attach(store)
    assert "finished" in repr(finished)
    assert_right(finished.result(timeout=0), Toy())


@pytest.mark.parametrize(("detached", "message"), [(True, "No worker is"), (False, "has died")])
def test_a_run_that_falls_silent_is_not_waited_for(detached, message, store, client, monkeypatch):
    Toy().to_delayed(store)
    token = Store.open(store).begin_run()
    token.publish_progress(Progress(3, 18))
    if detached:
        token.detach()
    running = md.attach(store, client)
    assert running.progress.done == 3
    monkeypatch.setattr("metadask.store.activity._SILENT_SECONDS", 0)
    monkeypatch.setattr("metadask.engine.attaching._PATIENCE", 0)
    with pytest.raises(md.MetadaskError, match=message):
        running.result(120)

"""Tasks of a killed client go on, and save beside those of later runs and of `verify`."""

import errno
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial

import dask
import pytest

from metadask import MetadaskError
from metadask.store import open_results, verify
from metadask.store.blocks import Block
from metadask.store.cells import Batch
from metadask.store.records import Record
from metadask.store.verification import _Verifier
from tests.engine.toy import Toy, assert_right, fill

ONE = Toy({"": 1}, models=("a",))


@pytest.fixture
def store(tmp_path):
    return tmp_path / "study.zarr"


def run(tasks):
    dask.compute(*tasks, scheduler="sync")


def before_next(monkeypatch, owner, method, action):
    original = getattr(owner, method)

    def interleaved(*arguments):
        monkeypatch.setattr(owner, method, original)
        action()
        return original(*arguments)

    monkeypatch.setattr(owner, method, interleaved)


def test_repeats_that_another_task_saved_first_are_kept_through_a_fault(store, monkeypatch):
    def full_disk():
        raise OSError(errno.ENOSPC, "full")

    def old_task_saves():
        run(old)
        before_next(monkeypatch, Batch, "_put", full_disk)

    grown = replace(ONE, repeats=4)
    old, new = ONE.to_delayed(store), grown.to_delayed(store)
    before_next(monkeypatch, Batch, "save", old_task_saves)
    with pytest.raises(MetadaskError, match="No space"):
        run(new)
    assert_right(fill(grown, store), grown)


def test_repeats_that_two_tasks_add_are_counted_once(store, monkeypatch):
    fill(ONE, store)
    grown = replace(ONE, repeats=5)
    old, new = replace(ONE, repeats=3).to_delayed(store), grown.to_delayed(store)
    before_next(monkeypatch, Batch, "save", lambda: run(old))
    run(new)
    assert_right(open_results(store), grown)
    assert not verify(store).damaged


def test_cells_that_are_saved_during_verify_are_not_taken_for_lost(store, monkeypatch):
    study = Toy({"iris": 3, "x" * 40: 2})
    tasks = study.to_delayed(store, block_size=4)
    before_next(monkeypatch, _Verifier, "_check_block", lambda: run(tasks))
    assert not verify(store).damaged
    assert_right(open_results(store), study)


def test_verify_waits_for_a_task_between_its_statuses_and_its_record(store, monkeypatch):
    def start_verify():
        checks.append(pool.submit(verify, store))
        wait(checks, timeout=1)

    tasks, checks = ONE.to_delayed(store), []
    with ThreadPoolExecutor(1) as pool:
        at_the_record = partial(before_next, monkeypatch, Record, "to_bytes", start_verify)
        before_next(monkeypatch, Block, "_write_statuses", at_the_record)
        run(tasks)
    assert not checks[0].result().damaged


def test_an_interrupted_repair_hides_no_damage(store, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    fill(ONE, store)
    (store / "truth/c/0/0/0").write_bytes(b"damage")
    before_next(monkeypatch, _Verifier, "_check_status", interrupt)
    with pytest.raises(KeyboardInterrupt):
        verify(store)
    with pytest.raises(MetadaskError, match="is damaged"):
        open_results(store).truth.load()

"""Merging and dropping, on a study whose every value is a formula."""

import errno
import shutil
from dataclasses import replace
from functools import partial

import dask
import numpy as np
import pytest
import xarray as xr

import metadask as md
from metadask.store import Status, Store, copying, survey, verify
from tests.cli.commands import printed, refusal
from tests.engine import toy
from tests.engine.toy import Toy, assert_right

fill = partial(toy.fill, block_size=4)  # Small chunks are quick to write.

WHOLE = Toy({"iris": 3, "ab": 2}, sizes=(5, 10), features=("f",), repeats=3)
SMALL = Toy({"a": 2}, models=("a",))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("metadask.engine.sandbox.CAN_ISOLATE", False)
    monkeypatch.setattr("metadask.store.locks._COPIER_PATIENCE", 0.01)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    fill(SMALL, store := tmp_path_factory.mktemp("small") / "store")
    return store


@pytest.fixture
def pair(small, tmp_path):
    """Two copies of one store, A and B."""
    return [shutil.copytree(small, tmp_path / name) for name in "AB"]


def files(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def assert_refused(folder, words, *causes):
    before, message = files(folder), refusal(*words.split())
    assert all(cause in message for cause in causes), message
    assert files(folder) == before


def assert_sound(store):
    assert not verify(store, repair=False).damaged


def own(function, **options):
    return Toy({"a": 2}, models=(), own={"m": function}, **options)


def fine(address, repeats):
    return 0


def fails(address, repeats):
    raise ValueError(f"no luck in {len(repeats)} repeats")


def test_overlapping_and_unfinished_stores_merge_and_resume_with_just_the_missing_cells(tmp_path):
    fill(replace(WHOLE, draws={"iris": 2}, sizes=(10,), models=("b",)), "A", block_size=1)
    fill(replace(WHOLE, sizes=(10,), models=("b",)), "A")  # Its datasets are out of order.
    fill(replace(WHOLE, draws={"ab": 1}, repeats=1, features=()), "B", block_size=2)
    tasks = replace(WHOLE, draws={"iris": 1}, models=("a",)).to_delayed("C", block_size=3)
    dask.compute(tasks[0], scheduler="sync")
    before = [files(tmp_path / name) for name in "ABC"]

    # Of 40 cells, A has finished 15, B one more dataset's own, and C 3.
    assert "40 cells on 5 datasets.\nPending: 21." in printed("merge", *"ABC", "--out", "D")
    assert [files(tmp_path / name) for name in "ABC"] == before
    assert_sound("D")
    whole = replace(WHOLE, log=str(tmp_path / "log"))
    assert_right(fill(whole, "D"), whole)
    computed = whole.computed()
    assert len(computed) == 21
    assert sum("range(1, 3)" in line for line in computed) == 3
    assert_sound("D")


def test_a_success_replaces_a_fault_unless_that_came_in_later_repeats():
    fill(own(fine), "fine")
    fill(own(fails), "failed")
    fill(own(fails, repeats=3), "later")
    assert_right(md.merge("failed", "fine", out="mended"), own(fine))
    assert md.read_failures("mended").empty

    merged = md.merge(["later", "fine"], out="merged").compute()
    assert (merged.status == Status.FAILED).all()
    xr.testing.assert_equal(merged.error[..., :2], md.open_results("fine").error.compute())
    assert md.read_failures("merged").equals(md.read_failures("later"))
    assert_right(fill(own(fine, repeats=3), "merged", retry=True), own(fine, repeats=3))
    assert_sound("merged")


def test_values_may_differ_only_by_rounding(tmp_path):
    for name, extra in {"A": 0, "close": 1e-9, "far": 0.01, "blank": np.nan}.items():
        fill(own(lambda address, _, extra=extra: extra if address.draw else 0), name)
    assert_right(md.merge("A", "close", out="merged"), own(fine))
    for name in ("far", "blank"):
        cell = "different values for 'm' on draw 1 of 'a' at n_train 10: error is"
        assert_refused(tmp_path, f"merge A {name} --out C", cell, f"in {tmp_path / name}")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "seed: 1 in {0}/B, 0 in {0}/A"),
        ({"parameter": 2}, "model 'a' parameter: 2 in {0}/B, 1 in {0}/A\n`metadask drop`"),
        ({"table": b"other"}, "table 'a' content"),
    ],
)
def test_conflicts_are_named(change, cause, small, tmp_path):
    shutil.copytree(small, "A")
    replace(SMALL, **change).to_delayed("B")
    assert_refused(tmp_path, "merge A B --out C", cause.format(tmp_path))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("merge A B --out link", "is the input"),
        ("merge A B --out A/inner", "lies inside the input"),
        ("merge A link --out C", "given twice"),
        ("merge A --out C", "at least two"),
        ("merge A absent --out C", "no store at"),
        ("drop A --table a --out B", "exists already"),
        ("drop A --out C", "at least one classifier or table"),
        ("drop A --classifier aa --out C", "Unknown model 'aa'. Did you mean 'a'?"),
        ("drop A --table b --out C", "Unknown table 'b'"),
        ("drop A --classifier a --out C", "every model"),
        ("drop A --table a --out C", "every table"),
    ],
)
@pytest.mark.usefixtures("pair")
def test_mistakes_are_named(words, cause, tmp_path):
    (tmp_path / "link").symlink_to("A")
    assert_refused(tmp_path, words, cause)


@pytest.mark.parametrize("file", ["error/c/0/0/0/0", "family/c/0", "_ledger/records/*/*"])
@pytest.mark.parametrize("is_lost", [True, False])
def test_a_damaged_input_is_refused_however_large(file, is_lost, pair, tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "_MOST_READ_FILES", 0)
    (path,) = pair[1].glob(file)
    path.unlink() if is_lost else path.write_bytes(path.read_bytes()[:-3])
    assert_refused(tmp_path, "merge A B --out C", f"{pair[1]} is damaged")


def test_an_input_that_is_being_written_is_refused(pair, tmp_path, monkeypatch):
    with Store.open("B").writing():
        assert_refused(tmp_path, "merge A B --out C", f"Another run is writing to {pair[1]}")

    tasks = replace(SMALL, draws={"a": 3}).to_delayed("B")  # These hold no writer's lock.
    monkeypatch.setattr(copying.Copier, "run", lambda _: dask.compute(tasks, scheduler="sync"))
    assert f"A run wrote to {pair[1]}" in refusal("merge", "A", "B", "--out", "C")
    assert sorted(tmp_path.iterdir()) == pair


@pytest.mark.usefixtures("pair")
def test_a_full_disk_leaves_nothing(tmp_path, monkeypatch):
    def full(*_):
        assert not (tmp_path / "C").exists()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("metadask.store.rewriting.write_assets", full)
    assert_refused(tmp_path, "merge A B --out C", "No space left")


def test_dropping_equals_a_run_without_and_the_names_are_free():
    whole = Toy({"iris": 1, "ab": 2}, models=("a, b", "c"))
    fill(whole, "A", block_size=2)
    printed("drop", "A", "--classifier", "a, b", "--table", "iris", "--out", "B")
    rest = replace(whole, draws={"ab": 2}, models=("c",))
    xr.testing.assert_identical(md.open_results("B"), fill(rest, "fresh"))
    assert rest.to_delayed("B") == []
    assert_right(fill(whole, "B"), whole)
    assert_sound("B")

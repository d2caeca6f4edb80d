"""Whatever happens to a file, a reader gives the same numbers or says that the store is damaged."""

import re
import shutil
import warnings
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import replace

import dask
import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

import metadask as md
from metadask.cli import main
from metadask.store import Status, read_status, survey, verify
from metadask.store.blocks import Block
from metadask.store.cells import Batch
from metadask.store.records import Record
from tests.compatibility import cases
from tests.engine.toy import Toy, assert_right, fill

# Two blocks, and cells of one and of three chunks along `row`.
TOY = Toy({"a": 2, "sixsix": 1}, models=("a",), features=("f",))
HARMS = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
}
KINDS_OF_FILE = {
    "manifest": r"_ledger/manifest\.json",
    "head": r"_ledger/head\.json",
    "record": r"_ledger/records/.*",
    "source table": r"_ledger/assets/.*",
    "root metadata": r"zarr\.json",
    "metadata": r".*/zarr\.json",
    "lock": r"_ledger/.*",
    "names": r"(source|family)/c/.*",
    "labels": r"[^/]*/c/\d+",
    "statuses": r"[^/]*status/c/.*",
    "values": r".*",
}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """A store of each kind of study as release 1 wrote it, and a new one."""
    folder = tmp_path_factory.mktemp("damage")
    for name in ("sweep", "selection", "points", "bagging", "transform"):
        shutil.unpack_archive(cases.PINS / f"{name}.zip", folder / name)
    fill(TOY, folder / "toy", block_size=2)
    return folder


@pytest.fixture
def store(originals, tmp_path):
    return shutil.copytree(originals / "toy", tmp_path / "toy")


@contextmanager
def harmed(path, harm="deleted"):
    content = path.read_bytes()
    HARMS[harm](path)
    try:
        yield
    finally:
        path.write_bytes(content)


def files_by_kind(store):
    found = defaultdict(list)
    for path in sorted(path for path in store.rglob("*") if path.is_file()):
        name = path.relative_to(store).as_posix()
        found[next(k for k, form in KINDS_OF_FILE.items() if re.fullmatch(form, name))].append(path)
    return found


def read(reader, store):
    """What the reader gives, or None if it complains."""
    with warnings.catch_warnings(action="error", category=md.MetadaskWarning):
        try:
            return reader(store)
        except (md.MetadaskError, md.MetadaskWarning) as complaint:
            message = str(complaint)
    assert re.search("is damaged: .* Run `metadask verify`|Restore it from a copy", message)
    return None


def values(store):
    return md.open_results(store).compute(scheduler="sync")


@pytest.mark.parametrize("name", ["selection", "points", "bagging", "transform", "toy"])
def test_no_harm_to_a_file_changes_a_number_in_silence(name, originals):
    store, rng = originals / name, np.random.default_rng(0)
    results, failures = values(store), md.read_failures(store)
    assert read(read_status, store)["complete"]
    for kind, paths in files_by_kind(store).items():
        for harm in HARMS:
            with harmed(path := paths[rng.integers(len(paths))], harm):
                if (found := read(values, store)) is not None:
                    assert kind != "values", (path, harm)
                    xr.testing.assert_identical(found, results)
                if (found := read(md.read_failures, store)) is not None:
                    assert found.equals(failures), (path, harm)
                # A run writes a source table again, and no number comes from it.
                is_harmless = kind == "lock" or (kind, harm) == ("source table", "deleted")
                assert (read(read_status, store) is not None) == is_harmless, (path, harm)


def test_every_lost_chunk_of_a_padded_variable_shows_in_any_slice_of_it(store):
    paths = sorted(path for path in store.glob("score/c/**/*") if path.is_file())
    assert len(paths) == 4
    for path in paths:
        rows = slice(256 * int(path.name) + 5, None)
        with harmed(path), pytest.raises(md.MetadaskError, match="a at n_train 10, block"):
            md.open_results(store).score.isel(row=rows).load()


def test_any_slice_is_read_as_zarr_reads_it(store):
    fill(replace(TOY, draws={"0": 2, **TOY.draws}, sizes=(5, 10)), store)
    ours, plain = md.open_results(store), xr.open_zarr(store).sortby(["n_train", "dataset"]).load()
    for where in [
        {"dataset": slice(None, None, 2), "row": slice(250, 530, 7)},
        {"n_train": 1, "dataset": [4, 0], "repeat": slice(None, None, -1)},
        {"dataset": 3, "row": 300, "feature": 0},
        {"dataset": slice(2, 2)},
    ]:
        xr.testing.assert_identical(ours.isel(where).compute(), plain.isel(where))


@pytest.mark.parametrize(
    ("name", "chunk", "reader"),
    [
        ("sweep", "meta_feature/c/0/0/1", lambda store: md.evaluate(store, ["lda"])),
        ("sweep", "meta_feature/c/0/0/1", md.competence),
        ("sweep", "true_error/c/0/0/0", md.plots.critical_difference),
        ("sweep", "cv_error/c/1/0/0/0", md.StudySelector.train),
        ("sweep", "true_error/c/0/0/0", md.summarise),
        ("points", "correct/c/0/0/0/0", lambda store: md.evaluate_points(store, ["lda"])),
        ("bagging", "true_error/c/0/0/1", md.compare_combiners),
        ("transform", "before/c/0/0/0/0", md.compare_complexity),
    ],
)
def test_analyses_stop_at_damage(name, chunk, reader, originals):
    with harmed(originals / name / chunk), pytest.raises(md.MetadaskError, match="is damaged"):
        reader(originals / name)


def test_commands_name_the_damage_and_keep_earlier_files(originals, tmp_path):
    store, out = str(originals / "sweep"), tmp_path / "out"
    out.mkdir()
    (out / "algorithm_runs.arff").write_text("earlier")
    with harmed(originals / "sweep/true_error/c/1/0/2"):
        said = CliRunner().invoke(main, ["status", store])
        assert "Damaged" in said.stdout
        assert "qda at n_train 30, block 0 has lost a chunk" in said.stderr
        for command in (
            ["export", store, "--out", out],
            ["export", store, "--out", out, "--format", "aslib"],
            ["report", store, "--out", out / "report.html"],
        ):
            result = CliRunner().invoke(main, list(map(str, command)))
            assert (result.exit_code, "is damaged" in result.stderr) == (1, True)
    assert {path.name: path.read_text() for path in out.iterdir()} == {
        "algorithm_runs.arff": "earlier"
    }


@pytest.mark.parametrize("is_large", [False, True])
def test_a_run_repairs_a_store_before_it_writes_over_the_traces(is_large, store, monkeypatch):
    if is_large:
        monkeypatch.setattr(survey, "_MOST_READ_FILES", 0)
    (store / "truth/c/0/1/0").unlink()
    grown = replace(TOY, draws={**TOY.draws, "a": 3})
    with pytest.warns(md.MetadaskWarning, match="block 1 has lost a chunk. It has been repaired"):
        assert_right(fill(grown, store), grown)


def test_a_chunk_from_an_earlier_copy_shows(store):
    earlier = (store / "truth/c/0/1/0").read_bytes()
    fill(replace(TOY, draws={**TOY.draws, "a": 3}), store)
    (store / "truth/c/0/1/0").write_bytes(earlier)
    assert read(values, store) is None


def test_lost_names_stay_an_error_until_the_study_has_run_again(store):
    (store / "family/c/0").unlink()
    verify(store)
    assert read(values, store) is None
    assert_right(fill(TOY, store), TOY)


def test_a_store_that_goes_after_it_was_opened_is_not_read_as_empty(store):
    results = md.open_results(store)
    shutil.rmtree(store)
    with pytest.raises(md.MetadaskError, match="moved or deleted"):
        results.truth.load()


def test_no_step_of_a_run_looks_like_damage(tmp_path, monkeypatch):
    store, looks = tmp_path / "study.zarr", []

    def failing(address, repeats):
        raise ValueError("no")

    def after_a_look(method):
        def wrapper(*arguments):
            looks.append(read(values, store) is not None and bool(read(read_status, store)))
            return method(*arguments)

        return wrapper

    study = Toy({"": 1}, models=(), own={"failing": failing}, repeats=1)
    tasks = study.to_delayed(store)
    for owner, name in [(Batch, "_write"), (Block, "_write_statuses"), (Record, "to_bytes")]:
        monkeypatch.setattr(owner, name, after_a_look(getattr(owner, name)))
    dask.compute(*tasks, scheduler="sync")
    fill(study, store, retry=True)
    assert (fill(replace(study, repeats=2), store).status == Status.FAILED).all()
    assert len(looks) > 12
    assert all(looks)

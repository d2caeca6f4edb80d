import shutil
import subprocess
import sys
from dataclasses import replace

import dask
import pytest

from metadask import MetadaskError
from metadask.store import verify
from tests.engine.processes import can_run, environment
from tests.engine.toy import Toy, assert_right, fill

STUDY = Toy({"": 3})


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def remove(path):
    path.unlink()


def empty(path):
    path.write_bytes(b"")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    store = tmp_path_factory.mktemp("verify") / "study.zarr"
    fill(STUDY, store, block_size=2)
    return store


@pytest.fixture
def store(original, tmp_path):
    return shutil.copytree(original, tmp_path / "study.zarr")


@pytest.mark.parametrize(
    ("pattern", "harm", "cells"),
    [
        ("error/c/0/0/1/0", flip, 2),
        ("error/c/0/1/0/0", empty, 1),
        ("score/c/0/0/0/0/0", remove, 2),
        ("table_bytes/c/0/0", remove, 2),
        ("status/c/0/0/1", flip, 0),
        ("status/c/0/0/1", remove, 0),
        ("family/c/0", flip, 0),
        ("source/c/0", remove, 0),
        ("dataset/c/0", flip, 0),
        ("model/c/0", remove, 0),
        ("error/zarr.json", empty, 0),
        ("zarr.json", remove, 0),
        ("_ledger/head.json", remove, 0),
        ("_ledger/assets/*", flip, 0),
        ("_ledger/records/*/0.1", flip, 3),
        ("_ledger/records/*/0.0", remove, 6),
    ],
)
def test_damage_is_found_and_only_its_cells_are_recomputed(pattern, harm, cells, store, tmp_path):
    (path,) = store.glob(pattern)
    harm(path)
    assert verify(store, repair=False).damaged
    findings = verify(store)
    assert findings.damaged
    assert findings.cells == cells
    study = replace(STUDY, log=str(tmp_path / "log"))
    assert_right(fill(study, store), study)
    assert len(study.computed()) == cells
    assert not verify(store).damaged


def test_a_task_that_meets_damage_points_to_verify(store):
    tasks = Toy({"": 4}).to_delayed(store)
    flip(store / "error/c/0/1/0/0")
    with pytest.raises(MetadaskError, match="metadask verify"):
        dask.compute(*tasks, scheduler="sync")


def test_a_read_only_store_can_be_checked_but_not_run(store):
    protect = ["unshare", "-Urm", "sh", "-c", f'mount -o bind,ro {store} {store} && exec "$@"', "-"]
    if not can_run(*protect, "true"):
        pytest.skip("needs a mount namespace")
    code = f"""from tests.engine.toy import Toy
from metadask.store import verify
print(verify("{store}", repair=False).damaged)
Toy().to_delayed("{store}")
"""
    command = [*protect, sys.executable, "-c", code]
    result = subprocess.run(command, env=environment(), capture_output=True, text=True)
    assert result.stdout == "{}\n"
    assert "You may not write to" in result.stderr.splitlines()[-1]

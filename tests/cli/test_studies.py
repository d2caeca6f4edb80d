"""The commands that run, watch, repair and judge a study."""

import json
import shutil

import numpy as np
import pytest
import xarray as xr
from sklearn.linear_model import LogisticRegression

import metadask as md
from tests.cli.commands import as_json, command, printed, refusal
from tests.engine.processes import until

STUDY = """
universe = "gaussian-banana"
classifiers = ["nearest_mean", "1nn"]
n_datasets = 40
n_train = 20
n_test = 500
repeats = 2
"""


@pytest.fixture(scope="module")
def on_cluster(client):
    return ["--scheduler", client.scheduler.address]


@pytest.fixture(scope="module")
def finished(tmp_path_factory, on_cluster):
    folder = tmp_path_factory.mktemp("study")
    (folder / "study.toml").write_text(STUDY)
    outcome = command("run", folder / "study.toml", "--store", folder / "store", *on_cluster)
    assert "120 of 120 cells done (100%). Complete." in outcome.stdout
    assert "120/120 cells" in outcome.stderr
    return folder / "store"


@pytest.fixture
def store(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "store")


@pytest.fixture
def run(store, tmp_path):
    def words(text=STUDY):
        (tmp_path / "study.toml").write_text(text)
        return "run", tmp_path / "study.toml", "--store", store

    return words


def test_a_dry_run_and_then_a_detached_growth(run, store, on_cluster):
    grown = run(STUDY.replace("40", "50"))
    estimate = as_json(*grown, "--dry-run", *on_cluster)
    assert (estimate["cells"], estimate["workers"]) == (30, 2)
    assert estimate["seconds"] == estimate["cpu_seconds"] / 2
    assert as_json("status", store)["n_datasets"] == 40
    assert "--scheduler" in refusal(*grown, "--detach")
    assert as_json(*grown, "--detach", *on_cluster)["n_datasets"] == 50
    until(lambda: as_json("status", store)["cells"]["ok"] == 150, seconds=300)


def test_a_conflict_is_named(run):
    assert "seed: 0 in the store, 1 in this study" in refusal(*run(STUDY + "seed = 1"))


def test_verify_has_a_damaged_chunk_recomputed(run, store, finished, on_cluster):
    assert printed("verify", store).startswith("No damage")
    chunk = store / "true_error/c/0/0/1"
    chunk.write_bytes(chunk.read_bytes()[::-1])
    assert "metadask verify" in refusal("evaluate", store, "--selectors", "cv")
    looked = command("verify", store, "--check-only")
    assert (looked.exit_code, "true_error/c/0/0/1 fails its checksum" in looked.stdout) == (1, True)
    repaired = json.loads(command("verify", store, "--json").stdout)
    assert (repaired["ok"], repaired["repaired"], repaired["cells"]) == (False, True, 40)
    assert "80 of 120 cells done (66%). Not running" in printed("status", store)
    assert as_json(*run(), *on_cluster)["complete"]
    xr.testing.assert_equal(md.open_results(store), md.open_results(finished))


def test_evaluate_gives_the_regret_that_numpy_does(finished):
    stored = xr.open_zarr(finished).isel(n_train=0)
    truth = stored.true_error.values
    picks = stored.cv_error.values.mean(axis=2).round(12).argmin(axis=1)
    regret = (truth[np.arange(40), picks] - truth.min(axis=1)).mean()
    words = ["evaluate", finished, "--selectors", "cv,oracle", "--ties", "first"]
    found = {row["selector"]: row["regret"] for row in as_json(*words)["selectors"]}
    assert found == pytest.approx({"cv": regret, "oracle": 0})
    assert f"{regret:.4f}" in printed(*words)
    assert "Did you mean 'oracle'" in refusal("evaluate", finished, "--selectors", "orakle")


def test_the_finished_part_of_a_study_is_evaluated(store):
    md.Study(
        "gaussian-banana", ["nearest_mean", "1nn"], n_datasets=55, n_train=20, n_test=500, repeats=2
    ).to_delayed(store)
    assert "40 datasets in 40 families, 15 pending" in printed(
        "evaluate", store, "--selectors", "cv"
    )


def test_reproduce_saves_its_store_and_figures(tmp_path, on_cluster):
    found = as_json(
        "reproduce", "gaussian-banana", "--datasets", 40, "--out", tmp_path, *on_cluster
    )
    assert all(found["tables"].values())
    assert sorted(found["figures"]) == sorted(map(str, tmp_path.glob("*.png"))) != []
    (store,) = tmp_path.glob("*.zarr")
    state = as_json("status", store)
    assert (state["n_datasets"], state["complete"]) == (40, True)


def test_a_range_of_sizes_is_named_by_both_its_ends(client, tmp_path):
    store, page = tmp_path / "range.zarr", tmp_path / "range.html"
    few = {"repeats": 1, "n_test": 100}
    classifiers = {"1nn": "1nn", "lda": "lda", "broken": LogisticRegression(C=-1)}
    study = md.Study("banana", classifiers, n_datasets=3, n_train=md.Between(20, 30), **few)
    with pytest.warns(md.MetadaskWarning, match="broken at n_train 20 to 30,"):
        study.run(store, client)
    assert printed("status", store).count("n_train 20 to 30,") == 2
    printed("report", store, "--out", page, "--selectors", "cv")
    assert "broken at n_train 20 to 30," in page.read_text(encoding="utf-8")

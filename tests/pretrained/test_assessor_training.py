import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import make_moons

import metadask as md
from metadask.common.model_files import load_arrays, save_arrays
from metadask.pretrained.assessor.network import SHIPPED
from metadask.pretrained.training.assessor import evaluation
from metadask.pretrained.training.assessor.fitting import fit_network
from metadask.pretrained.training.assessor.tasks import AssessorBlock
from metadask.pretrained.training.tasks import DERIVED, REAL, VARIED
from tests.cli.commands import as_json


def test_the_network_learns_a_known_correction():
    rng = np.random.default_rng(0)
    # Copies of a column outvote the noise that training adds to each.
    evidence = rng.normal(size=(400, 300, 2)).repeat([1, 8], axis=2)
    truth = expit(evidence[..., 0] + 2 * np.abs(evidence[..., 1]) - 1)
    tasks = pd.DataFrame(
        {"evidence": list(evidence), "right": list(rng.random(truth.shape) < truth)}
    )
    tasks = tasks.assign(kind=VARIED, source="", family="")
    assert np.abs(fit_network(tasks, 1, 0).chances(evidence[0]) - truth[0]).mean() < 0.03


def test_training_saves_a_usable_model_and_evaluates_it_on_unseen_families(
    tmp_path, client, monkeypatch
):
    (tmp_path / "tables").mkdir()
    for seed in range(2):
        X, y = make_moons(160, noise=0.3, random_state=seed)
        rows = np.c_[X, y]
        np.savetxt(tmp_path / f"tables/t{seed}.csv", rows, "%g", ",", header="a,b,y", comments="")
    trained_on = []

    def spy(tasks, _members, seed):
        trained_on.append({*tasks["family"]})
        return fit_network(tasks, 1, seed)

    # The first table has one derived training set, and nothing is generated.
    blocks = AssessorBlock.plan

    def plan(tables, rounds):
        real = [block for block in blocks(tables, rounds) if block.kind == REAL]
        return [*real, AssessorBlock(DERIVED, tables[0], 0, n_relatives=4)]

    monkeypatch.setattr(evaluation, "fit_network", spy)
    monkeypatch.setattr(AssessorBlock, "plan", plan)
    paths = {"--tables": "tables", "--out": "m.npz", "--work": "work"}
    words = [f"{flag}={tmp_path / name}" for flag, name in paths.items()]
    more = ["--rounds=1", f"--scheduler={client.scheduler.address}"]
    found = as_json("train", "assessor", *words, *more)
    assert (found["tables"], found["families"], found["lessons"]) == (2, 2, 2 * 4 + 5)
    assert list(found["unseen_families"]) == ["all folds", "fold 0"]
    figures = found["unseen_families"]["all folds"]
    assert 0.5 < figures[2]["50 rows"] <= 1
    assert sorted(map(sorted, trained_on)) == [["t0"], ["t0", "t1"], ["t1"]]
    own, shipped = (
        md.PointAssessor("lda", model=model, random_state=0).fit(X, y).correct_proba(X)
        for model in (tmp_path / "m.npz", None)
    )
    assert 0 < np.abs(own - shipped).mean() < 0.2


def test_generated_tasks_give_finite_evidence():
    task = next(AssessorBlock(VARIED, None, 0).tasks())
    assert len(task.evidence) == len(task.right)
    assert np.isfinite(task.evidence).all()


def test_a_model_of_another_version_is_refused(tmp_path):
    save_arrays(tmp_path / "old.npz", "point assessor", {"evidence": 0}, {})
    with pytest.raises(md.MetadaskError, match="Retrain"):
        md.PointAssessor(model=tmp_path / "old.npz").fit(*make_moons(20))


def test_a_model_without_its_layers_is_refused(tmp_path):
    about, arrays = load_arrays(SHIPPED, "point assessor")
    scaling = {name: arrays[name] for name in ("centre", "spread")}
    save_arrays(tmp_path / "part.npz", "point assessor", about, scaling)
    with pytest.raises(md.MetadaskError, match="not a complete point assessor"):
        md.PointAssessor(model=tmp_path / "part.npz").fit(*make_moons(20))

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import metadask as md
from metadask.crossval import full_pipeline
from metadask.pretrained.selector.candidates import default_candidates
from metadask.pretrained.selector.saved_pipeline import save_model
from metadask.tables import Table
from tests.cli.commands import command, printed


def irises():
    X, y = load_iris(return_X_y=True, as_frame=True)
    return X, pd.Series(np.array(["=setosa", "versicolor", "virginica"])[y], name="Species")


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    X, y = irises()
    path = tmp_path_factory.mktemp("select") / "iris.csv"
    X.join(y)[::3].to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def model(file):
    return md.MetaSelector(random_state=0).fit(*md.read_table(file, "species"))


def test_select_says_what_the_estimator_says(file, model):
    found = json.loads(command("select", file, "--target", "species", "--json").stdout)
    assert (found["best"], found["cv_choice"]) == (model.best_name_, model.cv_name_)
    pd.testing.assert_frame_equal(
        pd.DataFrame(found["ranking"]).set_index("classifier"), model.ranking_
    )
    assert found["majority_error"] == pytest.approx(33 / 50)


def test_a_saved_pick_predicts_rows_with_other_column_order(file, model, tmp_path):
    X, _ = irises()
    X.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",")
    text = printed("select", file, "--target", "Species", "--save", tmp_path / "model")
    assert f"Use {model.best_name_}." in text
    assert "Plain cross-validation would have chosen" in text
    expected = model.predict(X)
    written = pd.read_csv(
        io.StringIO(command("predict", tmp_path / "model", tmp_path / "new.csv").stdout)
    )
    assert list(written.prediction) == [name.replace("=", "'=") for name in expected]


@pytest.mark.parametrize("metric", ["error", "balanced_error"])
def test_every_candidate_survives_saving(metric, tmp_path):
    X, y = irises()
    for candidate in default_candidates(metric).values():
        save_model(tmp_path / "model", candidate, Table("iris", X[:120:3], y[:120:3]))
        expected = full_pipeline(candidate, preprocess=True).fit(X[:120:3], y[:120:3]).predict(X)
        np.testing.assert_array_equal(md.load_model(tmp_path / "model").predict(X), expected)


def test_a_pickle_is_refused_and_not_run(file, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "model").write_bytes(pickle.dumps(Trap()))
    result = command("predict", tmp_path / "model", file)
    assert result.exit_code == 1
    assert "is not a saved pipeline" in result.stderr
    assert not (tmp_path / "ran").exists()


def test_no_input_is_overwritten(file):
    before = file.read_bytes()
    assert "overwritten" in command("select", file, "--save", file).stderr
    assert "overwritten" in command("predict", file.with_name("model"), file, "--out", file).stderr
    assert file.read_bytes() == before


def test_a_group_column_is_no_feature(tmp_path):
    X, y = irises()
    X.assign(Plot=np.arange(150) // 3 % 12, y=y)[::3].to_csv(tmp_path / "plots.csv", index=False)
    few = "--candidates", "lda,1nn"
    result = command("select", tmp_path / "plots.csv", "--group", "plot", *few, "--json")
    assert json.loads(result.stdout)["features"] == 4

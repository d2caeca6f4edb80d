import json

import matplotlib
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from asf.scenario import read_aslib_scenario
from click.testing import CliRunner
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier

import metadask as md
from metadask.cli import main

DESCRIPTION = """\
Scenario_ID: TOY
performance_measures: Runtime,solved
maximize:
\t- FALSE
\t- 'True'
performance_type: runtime, solution_quality
algorithm_cutoff_time: 100
algorithm_cutoff_memory: ?
"""
RUNS = """\
@relation runs
@attribute Instance_ID numeric
@attribute repetition numeric
@attribute runstatus {OK , timeout , crash}
@attribute ALGORITHM string
@attribute runtime numeric
@attribute solved numeric
@data
007, 1, OK, 'a, b', 10, 1
007, 2, OK, 'a, b', 20, 1
007, 1, timeout, z, 100, 0
8, 1, OK, 'a, b', 50, 1
8, 1, OK, z, 30, 1
"""
FEATURES = """\
@relation features
@attribute instance_id string
@attribute repetition numeric
@attribute size numeric
@attribute kind {x, y}
@attribute odd numeric
@data
8,1,?,y,Inf
007,1,1,x,NaN
007,2,2,x,?
never_run,1,5,x,0
"""
FOLDS = """\
@relation cv
@attribute instance_id string
@attribute repetition numeric
@attribute fold numeric
@data
8,1,1
007,1,2
8,2,2
007,2,1
"""


@pytest.fixture
def toy(tmp_path):
    def write(description=DESCRIPTION, runs=RUNS):
        files = {"description.txt": description, "algorithm_runs.arff": runs}
        for name, text in (files | {"feature_values.arff": FEATURES, "CV.arff": FOLDS}).items():
            (tmp_path / name).write_text(text, newline="\r\n")
        return tmp_path

    return write


def command(*arguments, status=0):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stderr if status else done.stdout


def test_a_published_scenario_is_read_as_asf_reads_it(shared):
    folder = shared / "aslib" / "OPENML-WEKA-2017"
    results = md.read_aslib(folder).isel(n_train=0, scorer=0).swap_dims(dataset="source")
    features, accuracy, _, folds, *_ = read_aslib_scenario(folder, training_par_factor=None)
    for name, expected in {"true_score": accuracy, "meta_feature": features}.items():
        np.testing.assert_array_equal(results[name].to_pandas().reindex_like(expected), expected)
    assert results["meta_fold"].to_series().to_dict() == folds["fold"].to_dict()
    assert accuracy.max(axis=1).mean() == pytest.approx(0.8757, abs=5e-5)
    assert accuracy.mean().max() == pytest.approx(0.8557, abs=5e-5)
    picks = {k: accuracy[folds["fold"] != k].mean().idxmax() for k in range(1, 11)}
    missed = [row.max() - row[picks[folds["fold"][name]]] for name, row in accuracy.iterrows()]
    found = command("evaluate", folder, "--selectors", "single_best", "--split", "given", "--json")
    assert json.loads(found)["selectors"][0]["regret"] == pytest.approx(np.mean(missed))


@pytest.mark.filterwarnings("error::metadask.MetadaskWarning")
def test_what_published_scenarios_hold(toy):
    results = md.read_aslib(toy()).isel(n_train=0)
    assert results["source"].values.tolist() == ["007", "8"]
    assert results["classifier"].values.tolist() == ["a, b", "z"]
    assert results["true_error"].values.tolist() == [[15, 100], [50, 30]]
    assert results["run_status"].values.tolist() == [["ok", "timeout"], ["ok", "ok"]]
    assert results["meta_fold"].values.tolist() == [2, 1]
    assert results["feature"].values.tolist() == ["size", "kind=x", "kind=y", "odd"]
    np.testing.assert_equal(
        results["meta_feature"].values, [[1.5, 1, 0, np.nan], [np.nan, 0, 1, np.nan]]
    )
    assert md.evaluate(results, ["random"])["regret"] == (85 + 20) / 4
    assert md.evaluate(toy(), ["single_best"], score="solved")["regret"] == 1 / 4
    assert md.read_aslib(toy(), par=10)["true_error"].max() == 1000


@pytest.mark.parametrize(
    ("old", "new", "warning", "expected"),
    [
        ("z, 100", "z, ?", "cutoff stands in for 1", [15, 100]),
        ("timeout, z, 100", "crash, z, 1", "par=10", [15, 1]),
        ("timeout, z, 100", "OK, z, ?", "instance_id '007', algorithm 'z'", [15, np.nan]),
        ("b', 20", "b', ?", "1 repetition", [10, 100]),
    ],
)
def test_a_doubtful_run_is_told_of(toy, old, new, warning, expected):
    with pytest.warns(md.MetadaskWarning, match=warning):
        results = md.read_aslib(toy(runs=RUNS.replace(old, new)))
    np.testing.assert_equal(results["true_error"].values[0, 0], expected)


@pytest.mark.parametrize(
    ("files", "options", "cause"),
    [
        ({}, {"measure": "solve"}, "Did you mean 'solved'"),
        ({}, {"measure": "solved", "par": 10}, "needs a measure of runtime"),
        ({"description": "performance_measures: solved"}, {}, "whether to maximize"),
        ({"description": "performance_measures: [[a]]"}, {}, "plain list"),
        ({"description": "a: [b"}, {}, "not valid YAML"),
        ({"runs": RUNS + "8, 1, OK, z, 31, 1"}, {}, "duplicate run.*'8', algorithm 'z'"),
        ({"runs": RUNS + "8, 1"}, {}, "algorithm_runs.arff: Line 14"),
        ({"runs": RUNS.replace("runtime", "time")}, {}, "no 'Runtime', only 'time', 'solved'"),
    ],
)
def test_a_mistake_is_named(toy, files, options, cause):
    with pytest.raises(md.MetadaskError, match=cause):
        md.read_aslib(toy(**files), **options)


def test_a_description_runs_no_code(toy, tmp_path):
    mark = tmp_path / "ran"
    md.read_aslib(toy(f"{DESCRIPTION}note: !!python/object/apply:os.mkdir ['{mark}']"))
    assert not mark.exists()


def test_reports_and_exports_take_a_scenario(toy, tmp_path):
    matplotlib.use("agg")
    folder, out = toy(), tmp_path / "out"
    command("report", folder, "--out", out / "page.html", "--selectors", "single_best,random")
    page = (out / "page.html").read_text()
    assert "lowest mean true Runtime" in page
    assert "1 of 4 runs" in page
    assert "cross-validation" not in page
    found = json.loads(command("compare", "classifiers", folder, "--json"))
    assert found["table"]["007"] == {"a, b": 15, "z": 100}
    assert "no CV" in command("compare", "procedures", folder, status=1)
    assert "toprule" in command("export", folder, "--format", "latex", "--score", "solved")
    command("export", folder, "--out", out / "all.csv")
    assert pd.read_csv(out / "all.csv")["run_status"].tolist() == ["ok", "timeout", "ok", "ok"]
    command("export", folder, "--format", "aslib", "--out", out / "again")
    xr.testing.assert_equal(md.read_aslib(out / "again"), md.read_aslib(folder))
    assert "itself" in command("export", folder, "--format", "aslib", "--out", folder, status=2)


@pytest.fixture(scope="module")
def store(run, tmp_path_factory):
    """Odd names, a classifier that always fails, and a table too small for the larger size."""
    rows = {"a b": 130, "é/1": 200, "c": 210}
    tables = {name: make_classification(n, 4, random_state=n) for name, n in rows.items()}
    study = md.Study(
        md.universes.Subsample(tables),
        {"z z": "nearest_mean", "1nn": "1nn", "bad": DummyClassifier(strategy="constant")},
        **{"draws_per_table": 2, "n_train": [20, 40], "folds": 2, "repeats": 2},
        **{"measures": ["F1"], "scoring": ["balanced_accuracy"], "procedures": {"3cv": 3}},
    )
    run(study, store := tmp_path_factory.mktemp("imports") / "study.zarr")
    return store


@pytest.mark.parametrize("score", ["error", "balanced_accuracy"])
def test_our_own_export_comes_back_whole(store, tmp_path, score):
    command("export", store, "--format", "aslib", "--out", tmp_path, "--score", score)
    back, stored = md.read_aslib(tmp_path), md.open_results(store).compute()
    assert {"cv_error", "true_score", "majority_cv_score", "meta_feature", "n_rows"} <= {*back}
    # A procedure's failures come back as the majority rule's values, which `evaluate` checks.
    same = back.drop_vars("meta_fold").drop_dims("procedure")
    xr.testing.assert_equal(same, stored[list(same)])
    options = {"selectors": ["cv", "3cv", "pairwise"], "common_datasets": False}
    xr.testing.assert_identical(
        md.evaluate(back, **options), md.evaluate(stored, score=score, **options)
    )


def test_an_export_of_release_1_has_its_sizes_and_mean_estimates(store, tmp_path):
    command("export", store, "--format", "aslib", "--out", tmp_path)
    for path in tmp_path.glob("metadask*"):
        path.unlink()
    with pytest.warns(md.MetadaskWarning, match="one family"):
        back = md.read_aslib(tmp_path)
    found, expected = (md.evaluate(each, ["cv", "single_best"]) for each in (back, store))
    for name in ("regret", "regret_vs_cv", "n_families", "n_failed"):
        np.testing.assert_allclose(found[name], expected[name])

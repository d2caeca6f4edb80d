import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import spearmanr
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import SVC

import metadask as md
from metadask.analysis.points.meta_classifiers import MetaLevel, PointSample
from metadask.crossval import full_pipeline
from metadask.engine import Address
from metadask.experiments import Setting
from metadask.experiments.points import points
from metadask.store import Status

BASES = ["naive_bayes", "pruned_tree", "rbf_svm"]


def table(seed, n_rows):
    rng = np.random.default_rng(seed)
    y = rng.integers(2 + seed % 2, size=n_rows)
    X = pd.DataFrame(rng.normal(size=(n_rows, 2)) + y[:, None], columns=["a", "b"])
    X["colour"] = rng.choice(["red", "blue", None], n_rows)
    return X.mask(rng.random(X.shape) < 0.03), pd.Series(np.array(["x", "y", "z"])[y])


TABLES = {f"t{seed}": table(seed, 60 + 15 * seed) for seed in range(5)}


def run(store, tables=TABLES, bases=BASES, **options):
    tasks = md.PointStudy(tables, bases, folds=2, **options).to_delayed(store)
    dask.compute(*tasks, scheduler="synchronous")
    return md.open_results(store)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return run(tmp_path_factory.mktemp("points") / "all.zarr")


@pytest.fixture(scope="module")
def scores(results):
    with dask.config.set(scheduler="synchronous"):
        return md.evaluate_points(results, ["logistic", "rbf_svm"], folds=3)


def test_correctness_is_that_of_scikit_learns_cross_validation(results):
    assert isinstance(results["with_label"].data, dask.array.Array)
    for place, (X, y) in enumerate(TABLES.values()):
        one = results.isel(n_train=0, dataset=place)[["fold", "correct", "n_points"]].compute()
        assert one["n_points"] == len(y)
        split = PredefinedSplit(one["fold"].values[: len(y)])
        for name in BASES:
            pipeline = full_pipeline(md.classifiers.get(name), preprocess=True)
            right = cross_val_predict(pipeline, X, y, cv=split) == y
            stored = one["correct"].sel(classifier=name).values
            assert stored.tolist() == [*right, *[-1] * (len(stored) - len(y))]


def test_a_store_grows_by_longer_tables_and_classifiers_to_equal_a_fresh_one(results, tmp_path):
    short, both = {"t0": TABLES["t0"]}, {name: TABLES[name] for name in ("t0", "t1")}
    run(tmp_path / "s.zarr", short, BASES[:1])
    grown = run(tmp_path / "s.zarr", both)
    xr.testing.assert_equal(grown, results.isel(dataset=[0, 1], point=slice(75)))
    assert md.PointStudy(both, BASES, folds=2).to_delayed(tmp_path / "s.zarr") == []


def test_failures_groups_sampling_and_tiny_tables():
    X, y = TABLES["t4"]
    groups = np.arange(len(y)) // 4
    tables = {"grouped": (X, y, groups), "tiny": (X[:5], list("xyxyx"))}
    job = md.PointStudy(tables, {"svc": SVC(), "bad": SVC(C=-1)}, folds=2, max_points=80)._job()
    grouped, tiny = (
        job.compute(Address(name, 0, 80), job.layout().units, range(1)) for name in tables
    )
    assert [cell.status for cell in grouped] == [Status.OK, Status.OK, Status.FAILED]
    assert [cell.status for cell in tiny] == [Status.LEFT_OUT] * 3
    rows, folds = grouped[0].values["row"], grouped[0].values["fold"]
    assert len(set(rows)) == 80
    assert pd.Series(folds).groupby(groups[rows]).nunique().max() == 1


def test_the_baselines_and_rankings_follow_from_the_store(results, scores):
    accuracy = results["accuracy"].isel(n_train=0).compute()
    always = scores.sel(mode="with_label", meta_classifier="always_right")
    assert always["error"].values == pytest.approx(1 - accuracy.mean("dataset").values)
    best = scores.sel(mode="without_label", meta_classifier="best")
    assert best["risk"].sel(coverage=1).values == pytest.approx(always["error"].values)
    pairs = zip(best["estimated_accuracy"].values.T, accuracy.values, strict=True)
    correlations = [spearmanr(said, true).statistic for said, true in pairs]
    assert best["rank_correlation"] == pytest.approx(np.nanmean(correlations))
    assert scores["error"].sel(mode="with_label", meta_classifier="confidence").isnull().all()


def test_the_label_makes_correctness_predictable(scores):
    error = scores["error"].sel(mode="with_label").mean("classifier").to_series()
    assert error["best"] < 0.7 * error["always_right"]
    assert (scores["error_low"].fillna(0) <= scores["error"].fillna(0)).all()


def test_a_test_familys_outcomes_reach_neither_its_predictions_nor_the_choice_of_the_best():
    rng = np.random.default_rng(0)
    X, dataset = rng.normal(size=(800, 3)), np.repeat(np.arange(8), 100)
    right, rank = X[:, 0] + rng.normal(size=800) > 0, np.tile(np.arange(100), 8)
    estimators = {name: md.classifiers.get(name) for name in ("tree", "rbf_svm", "lda")}
    families, held = np.arange(8) // 2, dataset < 2
    level = MetaLevel(estimators, families, families, 1_000, 0)
    before, chosen = level.predictions(PointSample(X, right, dataset, rank))
    after, chosen_after = level.predictions(PointSample(X, right ^ held, dataset, rank))
    assert chosen[0] == chosen_after[0]
    for name, predicted in before.items():
        assert (predicted.chances[held] == after[name].chances[held]).all()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"modes": "labelled"}, "mode"),
        ({"classifiers": ["knn"]}, "Unknown classifier 'knn'"),
        ({"meta_classifiers": {"best": "lda"}}, "is taken"),
        ({"folds": 1}, "folds"),
    ],
)
def test_bad_options_are_named(results, options, words):
    with pytest.raises(md.MetadaskError, match=words):
        md.evaluate_points(results, **options)


def test_too_few_families_and_other_results_are_refused(results):
    with pytest.raises(md.MetadaskError, match="4 families"):
        md.evaluate_points(results.isel(dataset=[0, 1]))
    with pytest.raises(md.MetadaskError, match="PointStudy"):
        md.evaluate_points(xr.Dataset())


def test_the_reproduction_sets_the_papers_figures_beside_ours(tmp_path, client):
    tables = {name: (X[:30], y[:30]) for name, (X, y) in list(TABLES.items())[:4]}
    found = points(Setting(tmp_path, client, tables=tables))
    headline = found.tables["Meta-level error of the best"]
    assert headline.loc["paper", ["best", "always right"]].round(3).tolist() == [0.167, 0.348]
    accuracy = md.open_results(tmp_path / "points.zarr")["accuracy"].values.mean()
    assert headline.loc["with_label", "always right"] == pytest.approx(1 - accuracy)
    assert all(f"Table {number}" in str(found) for number in (1, 2, 3))

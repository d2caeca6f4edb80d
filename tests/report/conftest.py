import warnings

import matplotlib
import pytest
from matplotlib import pyplot as plt
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier

import metadask as md
from tests.report.names import FORMULA, MARKUP, MATHS, TABLES


@pytest.fixture(autouse=True)
def _no_windows():
    matplotlib.use("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def stored(tmp_path_factory, client):
    """Run a study, or only make room for it in a store."""

    def run(study, store=None, compute=True):
        store = store or tmp_path_factory.mktemp("report") / "study.zarr"
        with warnings.catch_warnings(action="ignore", category=md.MetadaskWarning):
            study.run(store, client) if compute else study.to_delayed(store)
        return store

    return run


@pytest.fixture(scope="session")
def sweep(stored):
    options = {"n_datasets": 60, "n_train": [20, 60], "n_test": 300, "repeats": 2}
    names = ["nearest_mean", "1nn", "stump"]
    extras = {"measures": ["N1", "F1"], "scoring": ["accuracy"]}
    return stored(md.Study("gaussian-banana", names, **options, **extras))


@pytest.fixture(scope="session")
def awkward(stored):
    """Odd names, a classifier that always fails, and a table too small for the larger size."""
    tables = {
        name: make_classification(rows, 4, random_state=rows)
        for name, rows in zip(TABLES, (130, 200, 210, 220, 230), strict=True)
    }
    classifiers = {
        MATHS: "nearest_mean",
        MARKUP: "1nn",
        FORMULA: DummyClassifier(strategy="constant"),
    }

    def spread(X, y):
        return {"@spread $a^$": X.std(), "{first}": X[0, 0]}

    options = {"draws_per_table": 2, "n_train": [20, 40], "folds": 2, "repeats": 1}
    universe = md.universes.Subsample(tables)
    return stored(md.Study(universe, classifiers, measures=[spread], **options))


@pytest.fixture(scope="session")
def bagging(stored):
    options = {"n_bootstraps": 5, "n_datasets": 12, "n_train": 40, "n_test": 200}
    bases, combiners = {MATHS: "stump", "nm": "nearest_mean"}, ["vote", "mean", "nearest_mean"]
    return stored(md.BaggingStudy("banana", bases, combiners=combiners, **options))


@pytest.fixture(scope="session")
def transform(stored):
    transforms = {MATHS: md.EnsembleOutputs("stump", n_bootstraps=5)}
    options = {"layers": 2, "folds": 2, "measures": ["F1", "N1", "T2"], "n_train": 40}
    return stored(md.TransformStudy("banana", transforms, n_datasets=8, **options))


@pytest.fixture(scope="session")
def points(stored):
    tables = {
        name: make_classification(rows, 4, flip_y=0.2, random_state=rows)
        for name, rows in zip(TABLES, range(40, 60, 5), strict=False)
    }
    return stored(md.PointStudy(tables, {MATHS: "naive_bayes"}, folds=2))

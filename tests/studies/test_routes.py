"""Which route a study's classifiers take, and that the results do not show it."""

import json
import warnings
from unittest.mock import Mock

import pytest
import xarray as xr
from click.testing import CliRunner
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import metadask as md
from metadask.cli import main
from metadask.crossval.adaptor import OrdinaryModel
from metadask.studies.routes import Unsupported

KNOWN = {"svc": make_pipeline(StandardScaler(), SVC()), "logistic": LogisticRegression()}
SEARCH = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 5]}, cv=2)


def study(classifiers, n_datasets=1, **options):
    sizes = {"n_train": 24, "n_test": 50, "folds": 2, "repeats": 2}
    return md.Study("banana", classifiers, n_datasets=n_datasets, **sizes, **options)


KINDS = {
    "selection": lambda **options: study(
        KNOWN | {"search": SEARCH}, scoring="roc_auc", keep_predictions=True, **options
    ),
    "points": lambda **options: md.PointStudy(
        "banana", KNOWN, n_datasets=1, folds=2, max_points=30, **options
    ),
    "bagging": lambda **options: md.BaggingStudy(
        "banana", KNOWN, combiners="mean", n_bootstraps=3, n_datasets=1, n_train=24, **options
    ),
}


@pytest.fixture
def ordinary_fits(monkeypatch):
    """The number of training rows of each fit by scikit-learn."""
    fits, usual = [], OrdinaryModel.__init__

    def counted(self, estimator, X, y, classes, **options):
        fits.append(len(y))
        usual(self, estimator, X, y, classes, **options)

    monkeypatch.setattr(OrdinaryModel, "__init__", counted)
    return fits


@pytest.mark.parametrize("kind", KINDS)
def test_both_routes_give_the_same_results(kind, run, ordinary_fits):
    ours = run(KINDS[kind]())
    assert min(ordinary_fits) >= 30  # Only the probes are so large.
    theirs = run(KINDS[kind](accelerate=False))
    assert min(ordinary_fits) < 30
    assert (ours.status == 1).all()
    xr.testing.assert_allclose(ours, theirs, atol=1e-6)
    assert ours.attrs["routes"] == dict.fromkeys(ours.classifier.values, "compiled")
    assert theirs.attrs["routes"] == dict.fromkeys(ours.classifier.values, "ordinary")


def test_a_classifier_keeps_the_route_that_it_has_in_a_store(run, tmp_path, ordinary_fits):
    first, both = {"old": RidgeClassifier()}, {"old": RidgeClassifier(), "new": SVC()}
    run(study(first, accelerate=False), tmp_path)
    expected = {"old": "ordinary", "new": "compiled"}
    assert run(study(both, 2), tmp_path).attrs["routes"] == expected
    ordinary_fits.clear()
    with pytest.warns(md.MetadaskWarning, match="'new' keeps the compiled route"):
        results = run(study({"new": SVC()}, 3, accelerate=False), tmp_path)
    assert results.attrs["routes"] == expected
    assert min(ordinary_fits) >= 30


def test_a_classifier_that_differs_from_scikit_learn_falls_back(run, monkeypatch):
    usual = RidgeClassifier.decision_function
    monkeypatch.setattr(RidgeClassifier, "decision_function", lambda *a: -usual(*a))
    with pytest.warns(md.MetadaskWarning, match="differs from scikit-learn"):
        results = run(study({"ridge": RidgeClassifier()}))
    assert results.attrs["routes"] == {"ridge": "ordinary"}
    assert results.true_error.item() > 0.5


def test_a_route_that_is_lost_after_an_upgrade_is_reported(run, tmp_path, monkeypatch):
    run(study({"ridge": RidgeClassifier()}), tmp_path)
    refuse = Mock(side_effect=Unsupported("it has a new parameter"))
    monkeypatch.setattr("metadask.studies.routes.accelerated", refuse)
    with pytest.warns(md.MetadaskWarning, match="new ones take the ordinary route"):
        assert run(study({"ridge": RidgeClassifier()}, 2), tmp_path).true_error.notnull().all()


def test_a_forest_is_left_as_it_is_and_its_counterpart_named_once(run, tmp_path):
    forest = {"mine": make_pipeline(StandardScaler(), RandomForestClassifier(2))}
    with pytest.warns(md.MetadaskWarning, match="built-in 'random_forest'") as said:
        assert run(study(forest), tmp_path).attrs["routes"] == {"mine": "ordinary"}
    assert len(said) == 1
    with warnings.catch_warnings(action="error", category=md.MetadaskWarning):
        run(study(forest, 2), tmp_path)


def test_the_command_line_tells_the_routes_and_turns_them_off(run, tmp_path):
    file, store = tmp_path / "study.toml", str(tmp_path / "store")
    text = """universe = "banana"\nn_datasets = 1\nn_test = 50\nfolds = 2\nrepeats = 1
        classifiers = ["lda", "sklearn.svm.SVC", "sklearn.svm.NuSVC"]\n"""
    file.write_text(text)

    def said(*arguments):
        result = CliRunner().invoke(main, arguments)
        assert result.exit_code == 0, result.output
        return result.stdout

    dry_run = "run", str(file), "--store", store, "--dry-run"
    assert said(*dry_run).splitlines()[1:] == [
        "On the compiled route: lda, SVC.",
        "On the ordinary route: NuSVC (NuSVC has no compiled form).",
    ]
    assert json.loads(said(*dry_run, "--json", "--no-accelerate"))["routes"]["SVC"] == "ordinary"
    file.write_text(text + "accelerate = false")
    assert "SVC (accelerate is off)" in said(*dry_run)
    run(study([SVC()]), store)
    assert "On the compiled route: SVC." in said("status", store)

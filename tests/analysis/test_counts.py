"""Counts and messages that say what was judged, and why the rest was not."""

import shutil

import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure
from sklearn.linear_model import RidgeClassifier

import metadask as md
from metadask.store import Status
from tests.analysis.made_up import results_of
from tests.compatibility.cases import PINS

ERRORS = np.random.default_rng(0).random((6, 3))


@pytest.fixture(scope="module")
def without_probabilities(run, tmp_path_factory):
    store = tmp_path_factory.mktemp("counts") / "study.zarr"
    classifiers = {"lda": "lda", "ridge": RidgeClassifier()}
    options = {"n_datasets": 2, "n_train": 20, "n_test": 20, "folds": 2, "repeats": 1}
    run(
        md.Study("banana", classifiers, scoring=["neg_log_loss", "neg_brier_score"], **options),
        store,
    )
    return store


def test_only_judged_families_are_counted():
    truth = ERRORS.copy()
    truth[:3, 0] = np.nan
    with pytest.warns(md.MetadaskWarning, match="3 datasets have an undefined score"):
        scores = md.evaluate(results_of(ERRORS, truth, families=[0, 0, 1, 1, 2, 3]), ["cv"])
    assert (scores["n_datasets"].item(), scores["n_families"].item()) == (3, 3)


@pytest.mark.parametrize("plot", ["critical_difference", "learning_curves"])
def test_plots_mark_a_classifier_that_failed(plot):
    status = np.tile([Status.OK, Status.FAILED, Status.OK], (6, 1))
    ax = getattr(md.plots, plot)(results_of(ERRORS, ERRORS, status=status), ax=Figure().subplots())
    labels = [text.get_text() for text in (ax.get_legend() or ax).texts]
    assert [label[:5] for label in labels if "†" in label] == ["b † 6"]
    assert "majority-class rule" in ax.get_xlabel()


def test_every_scorers_cause_is_kept(without_probabilities):
    (cause,) = md.read_failures(without_probabilities)["cause"]
    for scorer in ("neg_log_loss", "neg_brier_score"):
        assert cause.count(f"the scorer {scorer} does not apply: the classifier has") == 1


@pytest.mark.parametrize("selector", ["cv", "single_best"])
def test_a_missing_predict_proba_is_named(selector, without_probabilities):
    with pytest.raises(md.MetadaskError, match=r"Leave out ridge, .* predict_proba"):
        md.evaluate(without_probabilities, [selector], score="neg_log_loss")


def test_points_of_one_classifier_are_judged_however_it_is_selected(tmp_path):
    shutil.unpack_archive(PINS / "points.zip", tmp_path)
    results = md.open_results(tmp_path)
    alone, listed = (
        md.evaluate_points(results.sel(classifier=choice), ["lda"], modes="with_label", folds=2)
        for choice in ("svc", ["svc"])
    )
    xr.testing.assert_identical(alone, listed)


def test_a_measure_that_was_never_computed_is_left_out():
    results = results_of(ERRORS, ERRORS)
    results["feature_status"] = xr.full_like(results["meta_feature"], Status.PENDING)
    with pytest.warns(md.MetadaskWarning, match="no cell is finished yet: hint"):
        assert md.evaluate(results, ["lda"])["n_datasets"] == 6

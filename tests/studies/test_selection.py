import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import balanced_accuracy_score, matthews_corrcoef, roc_auc_score
from sklearn.model_selection import LeaveOneOut, PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import metadask as md
from metadask.store import Status
from metadask.universes import Difficult, Gaussian, Highleyman, Subsample

THESIS = ["nearest_mean", "1nn", "knn", "fisher", "lda", "qda", "parzen", "stump", "linear_svm"]


def mixed_table(n=160):
    rng = np.random.default_rng(0)
    y = rng.choice(["no", "yes", "rare"], n, p=[0.5, 0.45, 0.05])
    X = pd.DataFrame(
        {
            "income": np.where(rng.random(n) < 0.2, np.nan, rng.normal(y == "yes") * 1e4 + 1e6),
            "town": rng.choice(list("abcdefgh"), n),
            "smoker": np.where(rng.random(n) < 0.3 + 0.4 * (y == "no"), "y", "n"),
        }
    )
    return X, y


def refit(study, name, data, method="predict"):
    """Out-of-fold outputs for each repeat, and test outputs, by scikit-learn's own loop."""
    estimator, X, y = study.estimator(name), data.X_train, data.y_train
    out_of_fold = [
        cross_val_predict(estimator, X, y, cv=PredefinedSplit(folds), method=method)
        for folds in data.folds
    ]
    return out_of_fold, getattr(estimator.fit(X, y), method)(data.X_test)


@pytest.mark.parametrize(
    "universe",
    [
        "gaussian-banana",
        Difficult(n_features=30),
        Subsample({"mixed": mixed_table(), "wine": load_wine(return_X_y=True)}),
        md.universes.Parzen({"mixed": mixed_table()}),
    ],
    ids=repr,
)
def test_stored_cells_equal_plain_refits(universe, run):
    names = [*THESIS, "rbf_svm", KNeighborsClassifier(3)]
    options = {"n_test": 300, "folds": 3, "repeats": 2, "closed_form": False}
    study = md.Study(universe, names, n_datasets=2, n_train=[16, 45], **options)
    results = run(study)
    for index, n_train in [(1, 16), (0, 45)]:
        data = study.dataset(index, n_train)
        for name in results.classifier.values:
            cell = results.sel(dataset=index, n_train=n_train, classifier=name)
            out_of_fold, test = refit(study, name, data)
            np.testing.assert_allclose(cell.cv_error, np.mean(out_of_fold != data.y_train, axis=1))
            assert cell.true_error == pytest.approx(np.mean(test != data.y_test))
        assert (cell.source, cell.family) == (data.source, data.family)
        assert cell.n_test_rows == len(data.y_test)


def test_real_tables_are_scaled_within_each_fold(run):
    wine = Subsample({"wine": load_wine(return_X_y=True)})
    study = md.Study(wine, "1nn", n_datasets=6, n_train=20, folds=2, repeats=1)
    results = run(study)
    honest = make_pipeline(StandardScaler(), KNeighborsClassifier(1))
    for index, stored in enumerate(results.cv_error.values.ravel()):
        data = study.dataset(index)
        labels = cross_val_predict(
            honest, data.X_train, data.y_train, cv=PredefinedSplit(data.folds[0])
        )
        assert stored == np.mean(labels != data.y_train)


@pytest.mark.parametrize("metric", ["error", "balanced_error"])
@pytest.mark.parametrize(
    "universe",
    [Difficult(n_features=10, priors="random"), Highleyman(priors="random")],
    ids=["turned", "plain"],
)
def test_the_closed_form_agrees_with_sampling(universe, metric, run):
    def truth(closed_form):
        study = md.Study(
            universe,
            ["nearest_mean", "fisher", "lda"],
            n_datasets=3,
            n_test=100_000,
            folds=2,
            repeats=1,
            metric=metric,
            closed_form=closed_form,
        )
        return run(study)

    exact, sampled = truth(True), truth(False)
    assert (exact.truth_kind == 2).all()
    assert (sampled.truth_kind == 1).all()
    for name in ("true_error", "majority_true_error"):
        np.testing.assert_allclose(exact[name], sampled[name], atol=0.008)


@pytest.mark.parametrize(
    ("classifier", "method"),
    [("fisher", "decision_function"), (LogisticRegression(), "predict_proba")],
)
def test_further_scores_and_kept_predictions(classifier, method, run):
    options = {"metric": "balanced_error", "scoring": ["roc_auc", "mcc"], "keep_predictions": True}
    study = md.Study(
        "banana", {"c": classifier}, n_datasets=1, n_test=500, folds=3, repeats=2, **options
    )
    cell = run(study).squeeze()
    data = study.dataset(0)
    (labels, test_labels), (scores, test_scores) = (
        refit(study, "c", data, m) for m in ("predict", method)
    )
    stages = [
        (cell.cv_error[1], cell.cv_score[1], data.y_train, labels[1], scores[1]),
        (cell.true_error, cell.true_score, data.y_test, test_labels, test_scores),
    ]
    for error, stored, y, predicted, values in stages:
        positive = values.reshape(len(y), -1)[:, -1]
        assert error == pytest.approx(1 - balanced_accuracy_score(y, predicted))
        assert stored.sel(scorer="mcc") == pytest.approx(matthews_corrcoef(y, predicted))
        assert stored.sel(scorer="roc_auc") == pytest.approx(roc_auc_score(y, positive))
    np.testing.assert_array_equal(cell.cv_label, labels)
    kept = np.reshape(scores, (2, 50, -1))[..., -1]
    np.testing.assert_allclose(cell.cv_class_score[..., 1], kept, atol=1e-6)


def test_leave_one_out(run):
    study = md.Study("banana", ["fisher", "1nn"], n_datasets=1, n_train=25, folds="loo", n_test=10)
    results, data = run(study), study.dataset(0)
    for name in ("fisher", "1nn"):
        labels = cross_val_predict(
            study.estimator(name), data.X_train, data.y_train, cv=LeaveOneOut()
        )
        assert results.cv_error.sel(classifier=name).item() == np.mean(labels != data.y_train)


def test_a_one_class_fold_predicts_that_class(run):
    classifiers = ["fisher", LogisticRegression()]
    study = md.Study(
        Gaussian(priors="random"), classifiers, n_datasets=30, n_train=4, n_test=10, repeats=1
    )
    results = run(study).squeeze()
    minority = np.array(
        [np.bincount(study.dataset(i).y_train, minlength=2).min() for i in range(30)]
    )
    assert set(minority) == {0, 1, 2}
    assert (results.n_folds == 4).all()
    assert (results.cv_error[minority == 0] == 0).all()
    assert (results.status[minority < 2] == Status.FALLBACK).all()
    assert (results.status[minority == 2] == Status.OK).all()


def test_a_failing_estimator_marks_its_cells_and_is_summarised_once(client, tmp_path):
    class Fussy(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            if len(X) < 25:
                raise RuntimeError("too few rows for me")
            return self

        def predict(self, X):
            return np.zeros(len(X), int)

    study = md.Study(
        "banana", ["1nn", Fussy()], n_datasets=4, n_train=[20, 40], n_test=100, repeats=1
    )
    with pytest.warns(md.MetadaskWarning, match="too few rows for me") as caught:
        results = study.run(tmp_path / "store", client).load()
    assert len(caught) == 1
    failed = (results.classifier == "Fussy") & (results.n_train == 20)
    assert (results.status == xr.where(failed, Status.FAILED, Status.OK)).all()
    assert (results.true_error.isnull() == failed).all()
    with pytest.raises(RuntimeError, match="too few rows"):
        study.run(tmp_path / "again", client, raise_errors=True)


def test_a_pipeline_of_one_s_own_gets_raw_columns(run):
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["smoker"]))
    own = make_pipeline(encoder, LogisticRegression())
    universe = Subsample({"mixed": mixed_table()})
    study = md.Study(universe, {"own": own}, n_datasets=1, folds=2, repeats=1, preprocess=None)
    data = study.dataset(0)
    expected = 1 - own.fit(data.X_train, data.y_train).score(data.X_test, data.y_test)
    assert run(study).true_error.item() == pytest.approx(expected)


def test_a_small_table_is_left_out_and_the_user_is_told(client, tmp_path):
    universe = Subsample({"small": mixed_table(130), "large": mixed_table(200)})
    study = md.Study(universe, ["1nn", "fisher"], draws_per_table=2, n_train=[20, 50])
    with pytest.warns(md.MetadaskWarning, match="at n_train 50: the table is too small"):
        results = study.run(tmp_path / "store", client)
    left_out = (results.source == "small") & (results.n_train == 50)
    assert ((results.status == Status.LEFT_OUT) == left_out).all()
    assert md.evaluate(results, ["cv"]).n_datasets.values.tolist() == [2, 2]
    assert md.evaluate(results, ["cv"], common_datasets=False).n_datasets.values.tolist() == [4, 2]


def test_measures_of_one_s_own_and_a_range_of_sizes(run):
    def spread(X, y):
        return X.std()

    unnamed = [lambda X, y: {"left": X[:, 0].min(), "ones": y.sum()}, lambda X, y: {"top": X.max()}]
    options = {"n_train": md.Between(20, 22), "measures": ["n_train", spread, *unnamed]}
    study = md.Study("banana", "1nn", n_datasets=20, n_test=10, repeats=1, **options)
    results = run(study).sel(n_train=22)
    assert set(results.n_rows.values) == {20, 21, 22}
    for index, stored in enumerate(results.meta_feature.values):
        X, y = study.dataset(index).X_train, study.dataset(index).y_train
        np.testing.assert_allclose(stored, [len(y), X.std(), X[:, 0].min(), y.sum(), X.max()])
    assert results.feature.values.tolist() == ["n_train", "spread", "left", "ones", "top"]
    with pytest.raises(md.MetadaskError, match="Two different measures are named 'N3'"):
        md.Study("banana", "1nn", measures=["N3", {"N3": spread}]).dry_run()


def test_results_do_not_depend_on_scheduler_blocks_or_the_rest_of_the_study(client, tmp_path, run):
    def study(classifiers, repeats):
        options = {"n_datasets": 7, "n_test": 200, "folds": 3, "measures": "N3"}
        return md.Study("gaussian-banana", classifiers, repeats=repeats, **options)

    forest = RandomForestClassifier(2)
    whole = study(["1nn", "fisher", forest], 2)
    serial = run(whole)
    dask.compute(*whole.to_delayed(tmp_path / "threads", block_size=3), scheduler="threads")
    study(["1nn"], 1).run(tmp_path / "grown", client, block_size=2)
    whole.run(tmp_path / "grown", client)
    for other in ("threads", "grown"):
        xr.testing.assert_equal(md.open_results(tmp_path / other).load(), serial)
    assert whole.to_delayed(tmp_path / "grown") == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classifiers": ["fischer"]}, "Did you mean 'fisher'"),
        ({"classifiers": [LinearRegression()]}, "regressor"),
        ({"classifiers": [LogisticRegression]}, "not its class"),
        ({"classifiers": [LogisticRegression(), LogisticRegression(C=2)]}, "Pass a dict"),
        ({"classifiers": []}, "at least one"),
        ({"n_train": [20, md.Between(20, 30)]}, "do not mix"),
        ({"n_train": 2.5}, "whole number"),
        ({"folds": 1}, "at least 2"),
        ({"metric": "balanced"}, "Did you mean 'balanced_error'"),
        ({"scoring": ["roc_acu"]}, "Did you mean 'roc_auc'"),
        ({"measures": ["n_trian"]}, "Did you mean 'n_train'"),
        ({"closed_form": 1}, "True or False"),
    ],
)
def test_bad_declarations_are_refused_at_once(options, message):
    with pytest.raises(md.MetadaskError, match=message):
        md.Study(**{"universe": "banana", "classifiers": ["1nn"], **options})


def test_a_run_says_how_to_fill_datasets_that_it_does_not_ask_for(client, tmp_path):
    options = {"n_test": 50, "repeats": 1}
    md.Study("banana", ["1nn"], n_datasets=5, **options).run(tmp_path / "store", client)
    smaller = md.Study("banana", ["1nn", "fisher"], n_datasets=3, **options)
    with pytest.warns(md.MetadaskWarning, match="2 of their cells are pending.*n_datasets=5"):
        smaller.run(tmp_path / "store", client)

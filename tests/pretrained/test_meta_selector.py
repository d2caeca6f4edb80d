import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_wine, make_circles
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import metadask as md
from metadask.pretrained.meta_model import SHIPPED
from tests.compatibility.cases import SELECTOR


def wine(n_rows=48):
    X, y = load_wine(return_X_y=True, as_frame=True)
    rows = np.random.default_rng(0).choice(len(y), n_rows, replace=False)
    return X.iloc[rows], y.iloc[rows]


def raw_table(n_rows=40):
    rng = np.random.default_rng(0)
    colour = rng.choice(["red", "green", "blue"], n_rows)
    X = pd.DataFrame(
        {
            "colour": colour,
            "size": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows)),
            "count": rng.integers(50, size=n_rows),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(n_rows), "D"),
        }
    )
    return X, np.where(colour == "red", "warm", "cold")


class Broken(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        raise RuntimeError("out of order")

    def predict(self, X):
        raise AssertionError


@pytest.mark.filterwarnings("ignore::metadask.MetadaskWarning")
@parametrize_with_checks([md.MetaSelector(folds=2, repeats=1, random_state=0)])
def test_passes_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


def test_the_shipped_model_is_small_and_holds_plain_arrays():
    assert SHIPPED.stat().st_size < 5_000_000
    with np.load(SHIPPED, allow_pickle=False) as arrays:
        assert {arrays[name].dtype.kind for name in arrays} == {"f", "u"}


@pytest.mark.parametrize("metric", ["error", "balanced_error"])
def test_cv_errors_equal_scikit_learns_on_the_candidates(metric):
    X, y = wine(12)
    model = md.MetaSelector(metric=metric, folds=12, repeats=1).fit(X, y)
    assert {"logistic", "random_forest", "rbf_svm"} <= set(model.candidates_)
    for name, candidate in model.candidates_.items():
        labels = cross_val_predict(candidate, X, y, cv=LeaveOneOut())
        right = np.mean(labels == y) if metric == "error" else balanced_accuracy_score(y, labels)
        assert model.ranking_.cv_error[name] == pytest.approx(1 - right), name


def test_groups_stay_in_one_fold():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(10), 4)
    X, y = rng.normal(size=(10, 3))[groups], groups % 2
    model = md.MetaSelector(["1nn"]).fit(X, y, groups=groups)
    labels = cross_val_predict(model.candidates_["1nn"], X, y, groups=groups, cv=LeaveOneGroupOut())
    assert model.ranking_.cv_error["1nn"] == pytest.approx(np.mean(labels != y))
    assert md.MetaSelector(["1nn"]).fit(X, y).ranking_.cv_error["1nn"] == 0 < np.mean(labels != y)


def test_a_raw_table_is_ranked_and_the_pick_is_refitted():
    X, y = raw_table()
    model = md.MetaSelector(random_state=0).fit(X, y)
    ranking = model.ranking_
    assert ranking.index[0] == model.best_name_
    assert ranking.expected_regret.is_monotonic_increasing
    assert (ranking.error_low <= ranking.expected_error).all()
    assert (ranking.expected_error <= ranking.error_high).all()
    assert ranking.cv_error[model.cv_name_] == ranking.cv_error.min()
    refitted = clone(model.candidates_[model.best_name_]).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), refitted.predict(X))
    assert model.score(X, y) > 0.95
    pd.testing.assert_frame_equal(ranking, md.MetaSelector(random_state=0).fit(X, y).ranking_)


def test_a_few_rows_of_many_classes_are_no_regression():
    y = np.arange(60) % 26
    X = np.random.default_rng(0).normal(0, 0.01, (60, 2)) + y[:, None]
    assert md.MetaSelector(repeats=1).fit(X, y).score(X, y) > 0.9


def test_no_linear_rule_is_picked_for_rings():
    X, y = make_circles(1_080, noise=0.1, factor=0.4, random_state=0)
    assert md.MetaSelector(random_state=0).fit(X[:80], y[:80]).score(X[80:], y[80:]) > 0.95


def test_the_interval_covers_the_test_error_and_is_not_as_hopeful_as_cv():
    X, y = load_breast_cancer(return_X_y=True)
    rng, rows = np.random.default_rng(0), []
    for _ in range(12):
        train, test = np.split(rng.permutation(len(y)), [30])
        model = md.MetaSelector(repeats=2, random_state=0).fit(X[train], y[train])
        best = model.ranking_.iloc[0]
        error = 1 - model.score(X[test], y[test])
        lowest = model.ranking_.cv_error.min()
        rows.append([best.error_low <= error <= best.error_high, best.expected_error - lowest])
    covered, correction = np.mean(rows, axis=0)
    assert covered > 0.8
    assert correction > 0.01


def test_own_estimators_are_ranked_whatever_their_names_and_order():
    X, y = wine()
    own = [DummyClassifier(), Perceptron(), LogisticRegression()]
    options = {"folds": 4, "repeats": 1, "random_state": 0}
    one = md.MetaSelector(dict(zip("abc", own, strict=True)), **options).fit(X, y)
    names = ["blend", "random_forest", "knn"]
    other = md.MetaSelector(dict(zip(names, own[::-1], strict=True)), **options).fit(X, y)
    assert one.ranking_.index[-1] == "a"
    assert other.ranking_.index[-1] == "knn"
    np.testing.assert_allclose(one.ranking_.iloc[:, :5], other.ranking_.iloc[:, :5], atol=2e-3)


def test_own_pipelines_get_the_raw_table():
    X, y = raw_table()
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["colour"]))
    candidates = {"mine": make_pipeline(encoder, LogisticRegression()), "dummy": DummyClassifier()}
    model = md.MetaSelector(candidates, folds=3, repeats=1, preprocess=None).fit(X, y)
    assert model.best_name_ == "mine"
    assert model.score(X, y) == 1


def test_a_failing_candidate_is_named_and_comes_last():
    X, y = wine()
    with pytest.warns(md.MetadaskWarning, match="Broken: RuntimeError: out of order"):
        model = md.MetaSelector([Broken(), "default"], repeats=1).fit(X, y)
    assert model.ranking_.index[-1] == "Broken"
    assert model.ranking_.notna().all(axis=1).sum() == 15
    with pytest.raises(md.MetadaskError, match="Every candidate failed"):
        md.MetaSelector([Broken()], repeats=1).fit(X, y)


def test_past_its_range_it_leans_on_cv_and_says_so():
    X, y = wine(6)
    with pytest.warns(md.MetadaskWarning, match="6 rows, not 12 to 2,000.*33% of the weight"):
        assert md.MetaSelector().fit(X, y).trust_ == pytest.approx(2 / 3)


def test_far_outside_its_range_it_follows_cv_and_says_so():
    X, y = make_circles(2_400, noise=0.2, factor=0.5, random_state=0)
    with pytest.warns(md.MetadaskWarning, match="2,400 rows.*100% of the weight"):
        model = md.MetaSelector(folds=2, model=SELECTOR).fit(X, y)
    assert model.trust_ == 0
    assert model.ranking_.cv_error.is_monotonic_increasing
    best = model.ranking_.iloc[0]
    binomial = 2 * 1.96 * np.sqrt(best.cv_error * (1 - best.cv_error) / 2_400)
    assert best.error_high - best.error_low == pytest.approx(binomial, rel=0.05)


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({"metric": "balanced"}, {}, "balanced_error"),
        ({"candidates": ["logistc"]}, {}, "Did you mean 'logistic'"),
        ({"metric": "roc_auc", "model": SELECTOR}, {}, "balanced_error"),
        ({"folds": 1}, {}, "at least 2"),
        ({}, {"groups": np.zeros(48)}, "two different"),
        ({}, {"y": np.zeros(48)}, "one class"),
        ({}, {"X": np.zeros((20_002, 1)), "y": np.arange(20_002) % 2}, "limited to 20,000"),
    ],
)
def test_mistakes_are_named(options, data, message):
    X, y = wine()
    with pytest.raises(md.MetadaskError, match=message):
        md.MetaSelector(**options).fit(**{"X": X, "y": y} | data)


def noisy_rows(n_rows, seed):
    """With the true probability of class 1. Copies of a column make naive Bayes far too sure."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 1)) + rng.normal(0, 0.1, (n_rows, 6))
    truth = expit(1.5 * X[:, 0] - 0.5)
    return X, (rng.random(n_rows) < truth).astype(int), truth


@pytest.mark.parametrize("only", [GaussianNB(), SVC(), DecisionTreeClassifier()], ids=repr)
def test_the_probabilities_are_calibrated_whatever_wins(only):
    (X, y, _), (points, _, truth) = noisy_rows(100, 0), noisy_rows(2_000, 1)
    model = pickle.loads(pickle.dumps(md.MetaSelector([only], random_state=0).fit(X, y)))
    found, labels = model.predict_proba(points), model.predict(points)
    np.testing.assert_array_equal(found.argmax(axis=1), labels)
    accuracy = np.where(labels, truth, 1 - truth).mean()
    assert found.max(axis=1).mean() == pytest.approx(accuracy, abs=0.07)


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss"])
def test_it_selects_by_other_metrics_and_gives_their_values(metric):
    (X, y, _), (points, labels, _) = noisy_rows(100, 0), noisy_rows(2_000, 1)
    # With the first class far commoner, the error cannot tell the two apart.
    kept = (y == 0) | (np.arange(100) < 35)
    candidates = [DummyClassifier(), LogisticRegression(C=0.003)]
    model = md.MetaSelector(candidates, metric=metric, random_state=0).fit(X[kept], y[kept])
    assert model.best_name_ == "LogisticRegression"
    model = md.MetaSelector(metric=metric, random_state=0).fit(X, y)
    found, best = model.predict_proba(points)[:, 1], model.ranking_.iloc[0]
    loss = 1 - roc_auc_score(labels, found) if metric == "roc_auc" else log_loss(labels, found)
    assert best.error_low < loss < best.error_high < best.error_low + 0.4

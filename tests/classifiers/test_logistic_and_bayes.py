import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from metadask.classifiers.base import CompiledClassifier
from metadask.classifiers.batch import FoldBatch
from metadask.classifiers.gaussian.naive_bayes import NaiveBayes
from metadask.classifiers.linear.logistic import Logistic
from metadask.common.errors import MetadaskError


def problem(n, d, k):
    rng = np.random.default_rng(n)
    y = rng.permutation(n) % k
    return rng.normal(size=(n, d)) + 0.5 * rng.normal(size=(k, d))[y], y


@pytest.mark.parametrize(
    ("shape", "C"),
    [
        ((50, 15, 2), 1),
        ((200, 40, 5), 1),
        ((20, 60, 2), 0.01),
        ((30, 80, 3), 100),
        ((150, 5, 100), 1),
    ],
)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_logistic_equals_scikit_learns(shape, C):
    X, y = problem(*shape)
    X[1], X[:, 2] = X[0], 7
    theirs = LogisticRegression(C=C, solver="newton-cg", tol=1e-12).fit(X, y)
    points = X + np.random.default_rng(0).normal(size=X.shape) * (np.arange(X.shape[1]) != 2)
    ours = Logistic(C=C).fit(X, y).predict_proba(points)
    np.testing.assert_allclose(ours, theirs.predict_proba(points), atol=1e-5)


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
def test_logistic_converges_on_raw_columns_with_large_offsets(load):
    X, y = load(return_X_y=True)
    theirs = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y)
    ours = Logistic().train(X + 1e7, y, y.max() + 1).predict(X + 1e7, with_scores=True)
    assert ours.caveat is None
    np.testing.assert_allclose(ours.scores, theirs.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("shape", [(100, 10_000, 3), (320, 290, 100)])
def test_the_gradient_vanishes_on_wide_tables(shape):
    X, y = problem(*shape)
    model = Logistic().train(X, y, shape[2])
    errors = np.eye(shape[2])[y] - model.predict(X, with_scores=True).scores
    np.testing.assert_allclose(errors.T @ X, model.weights[:, :-1], atol=1e-5)


@pytest.mark.parametrize("k", [2, 4])
@pytest.mark.parametrize("d", [6, 90])
def test_logistic_survives_huge_collinear_columns(k, d):
    X, y = problem(60, d, k)
    plain = Logistic().fit(X, y).score(X, y)
    X = np.c_[X, 1e9 * X[:, :2], 1e9 * X[:, :2]]
    result = Logistic().train(X, y, k).predict(X, with_scores=True)
    assert result.caveat is None
    assert (result.labels == y).mean() >= plain - 0.04


def test_logistic_reports_its_cap():
    X, y = problem(50, 5, 2)
    batch = FoldBatch.from_folds(X, y, 2, np.arange(50)[None] % 5)
    assert "max_iter" in Logistic(max_iter=1).predict_folds(batch, with_scores=False).caveat
    assert "max_iter" in Logistic(max_iter=1).train(X, y, 2).predict(X, with_scores=False).caveat
    assert Logistic().predict_folds(batch, with_scores=False).caveat is None
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert Logistic(max_iter=2).fit(X, y).n_iter_ == 2


def test_the_linear_rule_is_scikit_learns():
    X, y = problem(50, 5, 2)
    X = np.c_[np.zeros(50), X + 3]
    theirs = LogisticRegression(solver="newton-cg", tol=1e-12).fit(X, y)
    w, b = Logistic().train(X, y, 2).linear_rule()
    np.testing.assert_allclose([*w, b], [*theirs.coef_[0], *theirs.intercept_], atol=1e-6)


@pytest.mark.parametrize("shape", [(50, 15, 2), (2500, 4, 30), (12, 300, 3)])
def test_naive_bayes_without_its_floor_is_scikit_learns(shape):
    X, y = problem(*shape)
    X[:, 0], X[:, 1] = 5, X[:, 1] > 1
    ours = NaiveBayes(variance_floor=False).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(ours, GaussianNB().fit(X, y).predict_proba(X), atol=1e-7)


def test_the_floor_leaves_ordinary_variances_alone():
    X, y = load_wine(return_X_y=True)
    theirs = GaussianNB().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(NaiveBayes().fit(X, y).predict_proba(X), theirs, atol=1e-9)


def test_a_category_unseen_in_a_class_does_not_overrule_the_rest():
    y = np.repeat([0, 1], 20)
    X = np.c_[np.random.default_rng(0).normal(size=(40, 3)) + 4 * y[:, None], np.arange(40) > 35]
    assert GaussianNB().fit(X, y).predict([[0, 0, 0, 1]]) == [1]
    assert NaiveBayes().fit(X, y).predict([[0, 0, 0, 1]]) == [0]


def test_a_class_of_one_row_has_a_neighbourhood():
    X, y = np.array([[0.0], [1], [2], [3], [10]]), [0, 0, 0, 0, 1]
    assert NaiveBayes().fit(X, y).predict([[9.0]]) == [1]


@pytest.mark.parametrize("classifier", [Logistic(), NaiveBayes()], ids=repr)
@pytest.mark.parametrize("shape", [(50, 15, 2), (12, 30, 8), (90, 30, 4)])
def test_padded_folds_equal_refitting_to_the_last_bit(classifier, shape):
    X, y = problem(*shape)
    folds = np.arange(len(y))[None] % 4
    padded = FoldBatch.from_folds(np.insert(X, [0, 3, 15], 0, axis=1), y, shape[2], folds)
    plain = FoldBatch.from_folds(X, y, shape[2], folds)
    slow = CompiledClassifier.predict_folds(classifier, plain, with_scores=True)
    fast = classifier.predict_folds(padded, with_scores=True)
    np.testing.assert_array_equal(fast.scores, slow.scores)


@pytest.mark.parametrize(
    "classifier",
    [Logistic(C=0), Logistic(tol="a"), Logistic(max_iter=0), NaiveBayes(variance_floor=2)],
    ids=repr,
)
def test_a_bad_parameter_is_named(classifier):
    with pytest.raises(MetadaskError, match=repr(classifier).split("(")[1].split("=")[0]):
        classifier.fit(*problem(20, 2, 2))

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import norm, percentileofscore
from sklearn.datasets import make_circles
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from metadask.classifiers import RidgeCommittee
from metadask.classifiers.kernel_ridge import shapes
from metadask.classifiers.kernel_ridge.machine import fit_linear_machine, fit_machine
from metadask.classifiers.kernel_ridge.spaces import Ranks, Spaces


def problem(n, d, k):
    rng = np.random.default_rng(n)
    y = rng.permutation(n) % k
    return rng.normal(size=(n, d)) + rng.normal(size=(k, d))[y], y


def fit_by_rows(X, targets, ridge):
    return fit_machine(shapes.linear(shapes.euclidean(X, X)), targets, ridge)


@pytest.mark.parametrize("fit", [fit_by_rows, fit_linear_machine])
@pytest.mark.parametrize("shape", [(30, 4, 2), (12, 40, 3), (2, 1, 2)])
def test_a_linear_machine_is_scikit_learns_ridge_with_its_leave_one_out(shape, fit):
    X, y = problem(*shape)
    targets, points = np.eye(shape[2])[y], X * 2 + 1
    machine, left_out = fit(X, targets, 0.3)
    ridge = Ridge(alpha=0.3 * X.var(axis=0).sum())
    scores = shapes.linear(shapes.euclidean(points, X)) @ machine.weights + machine.offsets
    np.testing.assert_allclose(scores, ridge.fit(X, targets).predict(points), atol=1e-9)
    refitted = cross_val_predict(ridge, X, targets, cv=LeaveOneOut())
    np.testing.assert_allclose(left_out, refitted, atol=1e-9)


@pytest.mark.parametrize(
    ("shape", "reference"),
    [(shapes.laplace, Matern(1.0, nu=0.5)), (shapes.matern, Matern(3**0.5 / 2, nu=1.5))],
)
def test_kernels_equal_scikit_learns(shape, reference):
    X, _ = problem(20, 3, 2)
    np.testing.assert_allclose(shape(shapes.euclidean(X[:8], X[8:])), reference(X[:8], X[8:]))


@pytest.mark.parametrize("n_rows", [2, 3, 8, 37])
def test_ranks_are_mid_ranks(n_rows):
    column = np.random.default_rng(n_rows).permutation(np.arange(n_rows) % 5).astype(float)
    points, ranks = np.arange(-1, 6, 0.5), Ranks(column[:, None])
    shares = ranks.of(points[:, None])[:, 0] / ranks.scale + 0.5
    np.testing.assert_allclose(100 * shares, percentileofscore(column, points, "mean"), atol=1e-9)


def test_with_many_rows_whitened_distances_are_mahalanobis():
    X, y = problem(2_000, 3, 2)
    X = X @ np.array([[1, 0.5, 0], [0, 1, 0.5], [0, 0, 1]])
    scatter = sum(np.cov(X[y == c].T, ddof=0) * np.sum(y == c) for c in (0, 1))
    expected = cdist(X[:5], X[5:10], "mahalanobis", VI=np.linalg.inv(scatter))
    seen = Spaces(X, np.eye(2)[y]).of(X[:10])["whitened"]
    np.testing.assert_allclose(cdist(seen[:5], seen[5:]), expected, rtol=0.005)


def test_it_finds_a_thin_linear_gap_and_rings_alike():
    rng, y = np.random.default_rng(0), np.arange(4_080) % 2
    # The classes differ by three deviations, across a direction that varies ten times as much.
    across = rng.normal(size=(len(y), 4)) + 3 * np.eye(4)[0] * y[:, None]
    X = across + 10 * rng.normal(size=(len(y), 1))
    bayes_accuracy = norm.cdf(1.5 * np.sqrt(1 - 100 / 401))
    assert RidgeCommittee().fit(X[:80], y[:80]).score(X[80:], y[80:]) > bayes_accuracy - 0.03
    X, y = make_circles(1_080, noise=0.1, factor=0.4, random_state=0)
    assert RidgeCommittee().fit(X[:80], y[:80]).score(X[80:], y[80:]) > 0.97


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_the_unit_and_the_origin_change_nothing(scale):
    X, y = problem(60, 5, 3)
    plain, moved = (
        RidgeCommittee().fit(each[:40], y[:40]).predict_proba(each[40:])
        for each in (X, (X + 100) * scale)
    )
    np.testing.assert_allclose(moved, plain, atol=1e-6)


def test_a_long_table_is_sampled_within_its_classes():
    X, y = problem(5_000, 2, 2)
    y[:1_000] = 2
    model = RidgeCommittee(max_rows=100).fit(X, y).model_
    assert len(model.committee.spaces.rows["robust"]) == 100
    np.testing.assert_allclose(model.shares, np.bincount(y) / len(y), atol=0.01)


def test_a_rare_class_survives_the_sampling():
    y = np.repeat([0, 1, 2], [2_503, 4, 2_493])
    X = np.random.default_rng(0).normal(size=(len(y), 2)) + 8 * np.eye(3)[y, :2]
    assert RidgeCommittee(max_rows=100).fit(X, y).predict(X[y == 1]).tolist() == [1] * 4


def test_without_a_varying_column_the_class_shares_are_the_answer():
    model = RidgeCommittee().fit(np.ones((8, 2)), [0, 1, 1, 1] * 2)
    np.testing.assert_allclose(model.predict_proba([[3, 4]]), [[0.25, 0.75]])

"""The thesis classifiers against scikit-learn, and against their definitions in plain NumPy."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist
from scipy.special import log_expit, logsumexp, softmax
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.svm import SVC

from metadask.classifiers import FoldBatch, get, likelihood_width, sigmoid_slope, thesis
from metadask.classifiers.neighbours import density_width
from metadask.classifiers.svm import estimators as svm
from metadask.classifiers.svm import large as svm_large
from metadask.common.errors import MetadaskError


def problem(n, d, n_classes, seed=0):
    """Overlapping classes of unequal sizes, and 300 more points."""
    rng = np.random.default_rng(seed)
    y = np.arange(n + 300) % (n_classes + 1) % n_classes
    X = rng.normal(size=(len(y), d)) + rng.normal(size=(n_classes, d))[y] * 1.5 / np.sqrt(d) + 0.5
    return X[:n], y[:n], X[n:]


shapes = pytest.mark.parametrize("shape", [(60, 2, 2), (90, 7, 4), (30, 80, 3), (200, 150, 2)])


@shapes
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (get("nearest_mean"), NearestCentroid()),
        (get("1nn"), KNeighborsClassifier(1)),
        (get("knn", k=4), KNeighborsClassifier(4)),
        (get("knn", k=29), KNeighborsClassifier(29)),
    ],
)
def test_labels_equal_scikit_learns(ours, theirs, shape):
    X, y, points = problem(*shape)
    np.testing.assert_array_equal(ours.fit(X, y).predict(points), theirs.fit(X, y).predict(points))


@pytest.mark.parametrize(("n", "k"), [(5, 2), (6, 6), (7, 5), (8, 3), (301, 70), (301, 280)])
def test_votes_equal_scikit_learns(n, k):
    X, y, points = problem(n, 3, 3)
    votes = KNeighborsClassifier(k).fit(X, y).predict_proba(points) * k
    ours = get("knn", k=k).fit(X, y).predict_proba(points)
    np.testing.assert_allclose(ours, (votes + 1) / (k + 3))


@pytest.mark.parametrize("d", [2, 70])
def test_tied_distances_go_to_the_first_row(d):
    rng = np.random.default_rng(0)
    X, points, y = rng.integers(3, size=(50, d)), rng.integers(3, size=(200, d)), np.arange(50) % 5
    labels = get("1nn").fit(X / 10 + 3, y).predict(points / 10 + 3)
    np.testing.assert_array_equal(labels, y[cdist(points, X, "sqeuclidean").argmin(axis=1)])


@pytest.mark.parametrize("seed", range(5))
def test_k_is_the_smallest_with_the_fewest_leave_one_out_errors(seed):
    X, y, _ = problem(45, 2, 3, seed)
    X = X.round()
    order = np.argsort(cdist(X, X) + np.diag(np.full(45, np.inf)), kind="stable")[:, :-1]
    errors = (np.eye(3)[y[order]].cumsum(axis=1).argmax(axis=2) != y[:, None]).sum(axis=0)
    assert getattr(thesis("knn").fit(X, y).model_, "k", 1) == errors.argmin() + 1


@pytest.mark.parametrize(
    "shape", [(60, 5, 3), (30, 80, 3), (31, 28, 3), (400, 300, 3), (300, 400, 3)]
)
@pytest.mark.parametrize("dependent", [False, True])
def test_fisher_is_least_squares_of_minimum_norm(shape, dependent):
    X, y, points = problem(*shape)
    if dependent:
        X[:, 0], X[1] = X[:, 1] - 3 * X[:, 2], X[0]
        X[1, 0] = X[0, 0]
    mean, targets = X.mean(axis=0), 2 * np.eye(3)[y] - 1
    expected = (points - mean) @ np.linalg.pinv(X - mean, 1e-10) @ targets + targets.mean(axis=0)
    np.testing.assert_allclose(
        get("fisher").fit(X, y).decision_function(points), expected, atol=1e-7
    )


@pytest.mark.parametrize(("name", "params"), [("fisher", {}), ("linear_svm", {"tol": 1e-7})])
def test_one_against_rest_compares_confidences(name, params):
    X, y, points = problem(80, 3, 3)
    scores = thesis(name, **params).fit(X, y).decision_function(points)
    for c in range(3):
        outputs = get(name, **params).fit(X, y == c).decision_function
        expected = sigmoid_slope(outputs(X), y == c) * outputs(points)
        np.testing.assert_allclose(scores[:, c], expected, atol=1e-4)


def test_the_slope_maximises_the_weighted_likelihood():
    X, y, _ = problem(90, 1, 2)
    margins, weights = (X[:, 0] - 0.5) * (2 * y - 1), np.bincount(y)[y] / 90
    margins *= np.sign(margins @ weights)
    best = minimize_scalar(
        lambda a: 1e-7 * np.log1p(a) - np.mean(weights * log_expit(a * margins)), bounds=(0, 50)
    )
    values = margins * (2 * y - 1)
    assert sigmoid_slope(values, y) == pytest.approx(max(best.x, 0.1 / margins.std(ddof=1)), 1e-3)
    assert sigmoid_slope(-values, y) == pytest.approx(0.1 / margins.std(ddof=1))
    assert 10 < sigmoid_slope(2.0 * y - 1, y) < 30


def test_lda_labels_equal_scikit_learns_in_any_units():
    X, y, points = problem(120, 6, 3)
    units = 10.0 ** np.arange(-6, 6, 2)
    labels = get("lda", priors="equal").fit(X * units, y).predict(points * units)
    theirs = LinearDiscriminantAnalysis(priors=np.ones(3) / 3).fit(X, y)
    np.testing.assert_array_equal(labels, theirs.predict(points))


@shapes
@pytest.mark.parametrize("shrinkage", [0.0, 0.3])
def test_lda_follows_its_definition(shape, shrinkage):
    X, y, points = problem(*shape)
    priors, classes = np.bincount(y) / len(y), [X[y == c] for c in np.unique(y)]
    S = sum(p * np.cov(rows.T) for p, rows in zip(priors, classes, strict=True))
    inverse = np.linalg.pinv((1 - shrinkage) * S + shrinkage * np.diag(S.diagonal()), 1e-10)
    means = [rows.mean(axis=0) for rows in classes]
    expected = softmax(np.log(priors) - cdist(points, means, "mahalanobis", VI=inverse) ** 2 / 2, 1)
    model = thesis("lda", shrinkage=shrinkage).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(points), expected, atol=1e-7)


@shapes
@pytest.mark.parametrize("shrinkage", [0.0, 0.3])
def test_qda_follows_its_definition(shape, shrinkage):
    X, y, points = problem(*shape)
    classes = [X[y == c] for c in np.unique(y)]
    unit = np.sqrt(sum(len(rows) * rows.var(axis=0) for rows in classes) / (len(y) - len(classes)))
    logs = []
    for rows in classes:
        S = (1 - shrinkage) * np.cov((rows / unit).T) + shrinkage * np.eye(len(unit))
        values, vectors = np.linalg.eigh(S)
        inside = ((points - rows.mean(axis=0)) / unit) @ vectors[:, values > 1e-10]
        density = multivariate_normal(cov=np.diag(values[values > 1e-10]))
        logs.append(np.log(len(rows)) + density.logpdf(inside))
    model = get("qda", shrinkage=shrinkage).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(points), softmax(logs, axis=0).T, atol=1e-7)


@pytest.mark.parametrize("name", ["lda", "qda"])
def test_automatic_shrinkage_is_useful_with_more_features_than_rows(name):
    rng = np.random.default_rng(0)
    y = np.arange(330) % 2
    X = rng.normal(size=(330, 200)) + 0.5 * y[:, None]
    assert get(name).fit(X[:30], y[:30]).score(X[30:], y[30:]) > 0.9


@pytest.mark.parametrize("priors", ["frequencies", "equal"])
@pytest.mark.parametrize("width", [0.01, 0.7])
def test_parzen_posteriors_do_not_underflow(width, priors):
    X, y, points = problem(50, 4, 3)
    logs = -cdist(points, X, "sqeuclidean") / (2 * width**2)
    logs -= np.log(np.bincount(y)[y]) * (priors == "equal")
    expected = softmax(logs, axis=1) @ np.eye(3)[y]
    model = get("parzen", width=width, priors=priors).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(points), expected, atol=1e-9)


@pytest.mark.parametrize("shape", [(50, 2, 2), (60, 6, 3), (45, 15, 2)])
def test_the_prtools_width_search(shape):
    X, y, _ = problem(*shape)
    n, D = len(y), cdist(X, X, "sqeuclidean") + np.diag(np.full(len(y), np.inf))
    h, z, best, fit = X.std(axis=0, ddof=1).max(), 0.1 ** (1 / X.shape[1]), -np.inf, 0
    while abs(fit - best) > 0.001 and z < 1:
        own = (softmax(-D / (2 * h * h), axis=1) * (y == y[:, None])).sum(axis=1)
        posteriors = own * (1 - 1 / np.bincount(y)[y]) / (1 - 1 / n)
        best, fit = max(best, fit), np.exp(np.log(posteriors).mean())
        h, z = (h / np.sqrt(z), np.sqrt(z)) if fit < best else (h * z, z)
    assert thesis("parzen").fit(X, y).model_.width == pytest.approx(h)


def best_width(X):
    D = cdist(X, X, "sqeuclidean")
    D[D == 0] = np.inf
    widths = np.geomspace(0.05, 3, 400)
    fits = [logsumexp(-D / (2 * h * h), axis=1).mean() - X.shape[1] * np.log(h) for h in widths]
    return widths[np.argmax(fits)]


@pytest.mark.parametrize("d", [1, 3, 70])
@pytest.mark.parametrize("copies", [1, 2])
def test_likelihood_width_maximises_the_likelihood(d, copies):
    X = np.tile(problem(25, d, 2)[0], (copies, 1))
    assert likelihood_width(X) == pytest.approx(best_width(X), rel=0.01)


def test_likelihood_width_of_very_few_and_very_many_rows(monkeypatch):
    assert likelihood_width([[1.0, 2.0]]) == likelihood_width(np.ones((5, 2))) == 0
    assert likelihood_width([[0.0, 0.0], [3.0, 4.0]]) == pytest.approx(5 / np.sqrt(2), rel=1e-4)
    X = problem(1000, 4, 2)[0]
    exact = likelihood_width(X)
    monkeypatch.setattr(density_width, "MOST_PAIRS", 300 * 1000)
    assert likelihood_width(X) == pytest.approx(exact, rel=0.03)


@pytest.mark.parametrize("seed", range(8))
def test_the_stump_takes_the_most_even_pure_cut(seed):
    X, y, _ = problem(20, 4, 2 + seed % 2, seed)
    X = X.round(seed % 3)
    cuts = [
        (left.sum() * (~left).sum(), j, left)
        for j, x in enumerate(X.T)
        for c in np.unique(y)
        for left in (x < x[y == c].min(), x <= x[y == c].max())
    ]
    _, j, left = max(cuts, key=lambda cut: cut[0])
    stump = get("stump").fit(X, y)
    assert stump.model_.feature == j
    assert stump.model_.threshold == pytest.approx((X[left, j].max() + X[~left, j].min()) / 2)
    counts = np.bincount(y[left], minlength=y.max() + 1) + 1
    np.testing.assert_allclose(stump.predict_proba(X[left])[0], counts / counts.sum())


@shapes
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_svms_agree_with_scikit_learns(kernel, shape):
    X, y, points = problem(*shape)
    ours, theirs = get(f"{kernel}_svm", tol=1e-6).fit(X, y), SVC(kernel=kernel, tol=1e-6).fit(X, y)
    expected = theirs.decision_function(points)
    np.testing.assert_allclose(ours.decision_function(points), expected, atol=1e-3)
    np.testing.assert_array_equal(ours.predict(points), theirs.predict(points))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_working_sets_reach_the_same_solution(kernel, monkeypatch):
    monkeypatch.setattr(svm, "MOST_PAIRS", 0)
    monkeypatch.setattr(svm_large, "_MOST_WHOLE", 700)
    X, y, points = problem(1200, 4, 3)
    ours, theirs = get(f"{kernel}_svm").fit(X, y), SVC(kernel=kernel).fit(X, y)
    assert np.mean(ours.predict(points) == theirs.predict(points)) > 0.99
    ours, theirs = ours.fit(X, y > 0), theirs.fit(X, y > 0)
    expected = theirs.decision_function(points)
    np.testing.assert_allclose(ours.decision_function(points), expected, atol=0.02)


@pytest.mark.parametrize("C", [1e-4, 0.05])
def test_the_hyperplane_for_a_small_cost(C):
    X, y, _ = problem(100, 3, 2)
    w, b = get("linear_svm", C=C).train(X, y, 2).linear_rule()
    theirs = SVC(kernel="linear", C=C, tol=1e-6).fit(X, y)
    # The rule is the difference of the two classes' scores, f and -f.
    ours = np.r_[w, b] / 2
    np.testing.assert_allclose(ours, [*theirs.coef_[0], *theirs.intercept_], atol=3e-3)


def test_a_capped_solver_says_so():
    X, y, points = problem(80, 2, 2)
    X, estimator = np.random.default_rng(0).permutation(X) * 1e4, get("linear_svm")
    with pytest.warns(ConvergenceWarning, match="Standardise"):
        estimator.fit(X, y)
    assert "cap" in estimator.model_.predict(points, with_scores=False).caveat
    batch = FoldBatch.from_folds(X, y, 2, np.arange(80)[None] % 4)
    assert "cap" in estimator.predict_folds(batch, with_scores=False).caveat


@pytest.mark.parametrize(
    ("estimator", "shape"),
    [
        *[(get(name), (3002, 3001)) for name in ("fisher", "lda", "qda")],
        (thesis("knn"), (12_000, 1)),
    ],
)
def test_sizes_past_the_limits_are_refused(estimator, shape):
    with pytest.raises(MetadaskError, match=r"at most|limited"):
        estimator.train(np.zeros(shape), np.zeros(shape[0], np.int64), 2)

"""Single precision settles most points, and never changes a label."""

import numpy as np
import pytest

from metadask import classifiers

SCREENED = {
    "1nn": classifiers.get("1nn"),
    "4nn": classifiers.get("knn", k=4),
    "parzen": classifiers.get("parzen", priors="equal"),
    "narrow parzen": classifiers.get("parzen", width=0.05),
    "rbf_svm": classifiers.get("rbf_svm"),
    "hard rbf_svm": classifiers.get("rbf_svm", C=1e4, gamma=2.0),
    "qda": classifiers.get("qda"),
    "plain qda": classifiers.get("qda", shrinkage=0),
}
CHANGES = {
    "none": lambda X: X,
    "offset": lambda X: X + 1e9,
    "tiny": lambda X: X * 1e-140,
    "huge": lambda X: X * 1e140,
    "units": lambda X: X * 1e3 ** np.arange(X.shape[1]),
    "ties": np.rint,
    "outliers": lambda X: X * np.where(np.arange(len(X)) % 23 == 7, 1e25, 1)[:, None],
}


def rows_and_points(d, codes):
    rng = np.random.default_rng(d)
    y = np.resize(codes, 45)
    return rng.normal(size=(45, d)) + y[:, None] / d, y, rng.normal(size=(1100, d)) * 1.3


def exact_labels(model, points):
    return model.predict_exactly(points, with_scores=False).labels


def near_the_boundary(model, points):
    """Points whose distances from where the label changes cover twelve orders of magnitude."""
    inside, outside = points, np.roll(points, 1, axis=0)
    labels, n_halvings = exact_labels(model, inside), np.arange(len(points)) % 40
    for step in range(40):
        middle, goes_on = (inside + outside) / 2, step < n_halvings
        is_same = exact_labels(model, middle) == labels
        inside = np.where((goes_on & is_same)[:, None], middle, inside)
        outside = np.where((goes_on & ~is_same)[:, None], middle, outside)
    return np.vstack([inside, outside])


@pytest.mark.parametrize("name", SCREENED)
@pytest.mark.parametrize("change", CHANGES)
def test_labels_are_those_of_double_precision(name, change):
    for d, codes, n_classes in [
        (2, [0, 1], 2),
        (9, [0, 1, 1], 2),
        (3, [0, 1, 2], 3),
        (1, [2, 3], 5),
    ]:
        X, y, points = rows_and_points(d, codes)
        model = SCREENED[name].train(CHANGES[change](X), y, n_classes)
        points = near_the_boundary(model, CHANGES[change](points))
        points[-3:] *= np.array([[1e10], [1e19], [1e40]])
        points[-6:-3, 0] = np.nan, np.inf, -np.inf
        found = model.predict(points, with_scores=False).labels
        np.testing.assert_array_equal(found, exact_labels(model, points))


@pytest.mark.parametrize("name", ["1nn", "4nn", "parzen", "rbf_svm", "qda"])
def test_few_points_stay_in_doubt(name):
    X, y, points = rows_and_points(9, [0, 1])
    model = SCREENED[name].train(X + 1000, y, 2)
    assert model.can_screen()
    assert np.mean(model.screen(np.ascontiguousarray(points.T + 1000)) < 0) < 0.01

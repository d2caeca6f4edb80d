"""The quicker ways to a neighbour or a width give what the plain ones give."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from metadask import classifiers
from metadask.classifiers.batch import held_out_rows
from metadask.classifiers.kernel_ridge.shapes import euclidean, manhattan
from metadask.classifiers.neighbours.kernel_sums import class_sums, doubling_sums


@pytest.mark.parametrize("k", [1, 2, 7, 30])
@pytest.mark.parametrize(("n", "d"), [(1, 1), (30, 2), (41, 5)])
def test_many_points_get_the_votes_of_a_stable_sort(k, n, d):
    rng = np.random.default_rng(n)
    X, points = (rng.integers(4, size=(rows, d)).astype(float) for rows in (n, 1031))
    y = rng.integers(3, size=n)
    nearest = np.argsort(cdist(points, X, "sqeuclidean"), kind="stable")[:, :k]
    model = classifiers.get("knn", k=k).train(X, y, 3)
    labels = model.predict(np.asfortranarray(points), with_scores=False).labels
    np.testing.assert_array_equal(labels, np.eye(3)[y[nearest]].sum(axis=1).argmax(axis=1))


def test_rows_at_distances_that_overflow_vote_last():
    X, y = np.array([[1e200], [-1e200], [1e200], [0.0]]), np.array([1, 0, 0, 1])
    votes = classifiers.get("knn", k=2).fit(X, y).predict_proba([[0.0]])
    np.testing.assert_allclose(votes, [[1 / 4, 3 / 4]])


def test_sums_by_squaring_are_good_to_eleven_digits():
    rng = np.random.default_rng(0)
    gaps, y = 10 ** rng.uniform(-7, 2, size=(40, 203)), np.arange(40) % 2
    gaps[:2], weights = 0, np.array([1.0, 3.0])
    exact = [class_sums(gaps, y, 0.3 * 2.0**step, weights) for step in range(14)]
    np.testing.assert_allclose(doubling_sums(gaps, y, 0.3, weights, 14), exact, rtol=1e-11)


@pytest.mark.parametrize("n_points", [1, 15, 16, 37])
def test_distances_of_the_ridge_committee_are_scipys(n_points):
    points, rows = (np.random.default_rng(n).normal(size=(n, 7)) for n in (6, n_points))
    np.testing.assert_allclose(manhattan(points, rows), cdist(points, rows, "cityblock"), 1e-14)
    np.testing.assert_allclose(euclidean(points, rows), cdist(points, rows), 1e-12)


def test_held_out_rows_follow_their_folds_even_if_one_is_empty():
    held_out, offsets = held_out_rows(np.array([[2, 0, 2, 0], [1, 1, 0, 1]]))
    assert [rows.tolist() for rows in np.split(held_out, offsets[1:-1])] == [
        [1, 3], [], [0, 2], [2], [0, 1, 3]
    ]  # fmt: skip

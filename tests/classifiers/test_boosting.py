"""Boosting against scikit-learn's, and where its binning and its defaults are its own."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier

from metadask import classifiers
from metadask.classifiers.boosting.bins import MOST_BINS, Bins
from metadask.common.errors import MetadaskError
from metadask.common.threads import one_thread


@pytest.mark.parametrize("n_classes", [2, 4])
def test_equals_scikit_learn_on_the_training_rows_when_nothing_is_drawn(n_classes):
    X, y = make_classification(240, 6, n_informative=4, n_classes=n_classes, random_state=1)
    shared = {"max_leaf_nodes": 4, "min_samples_leaf": 25, "l2_regularization": 0.7}
    ours = classifiers.get("boosting", n_estimators=6, max_features=None, **shared).fit(X, y)
    with one_thread():
        expected = HistGradientBoostingClassifier(max_iter=6, **shared).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(ours.predict_proba(X), expected, atol=1e-5)


def test_bins_keep_the_order_and_never_part_equal_values():
    rng = np.random.default_rng(0)
    wide, few = rng.normal(size=3000), rng.integers(MOST_BINS, size=3000)
    X = np.c_[wide, np.full(3000, 7.0), few, np.maximum(wide, 0)]
    bins = Bins.of(X)
    assert bins.used.tolist() == [0, 2, 3]
    assert set(np.bincount(bins.codes[0])) == {11, 12}
    np.testing.assert_array_equal(bins.codes[1], few)
    for values, codes, n_bins, lows, highs in zip(X.T[bins.used], *bins[1:], strict=True):
        assert ((lows[codes] <= values) & (values <= highs[codes])).all()
        assert (highs[: n_bins - 1] < lows[1:n_bins]).all()


def test_learns_from_ten_rows_and_cuts_midway():
    X, y = np.r_[0:5, 15:20][:, None], np.repeat(["a", "b"], 5)
    assert classifiers.get("boosting").fit(X, y).predict([[9.4], [9.6]]).tolist() == ["a", "b"]


def test_the_seed_settles_the_features_that_are_drawn():
    X, y = make_classification(60, 8, random_state=0)
    first, again, other = (
        classifiers.get("boosting", random_state=seed).fit(X, y).predict_proba(X)
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert np.abs(first - other).max() > 1e-3


def test_full_unpenalised_steps_leave_the_probabilities_finite():
    X, y = make_classification(200, 5, n_informative=3, n_classes=3, flip_y=0.3, random_state=0)
    wild = classifiers.get("boosting", learning_rate=1, l2_regularization=0).fit(X, y)
    np.testing.assert_allclose(wild.predict_proba(X).sum(axis=1), 1)


def test_too_many_nodes_are_refused():
    X, y = make_classification(1000, 4, random_state=0)
    with pytest.raises(MetadaskError, match="trees times their nodes"):
        classifiers.get("boosting", n_estimators=1_000_000).fit(X, y)

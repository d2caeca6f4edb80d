import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge as ReferenceRidge

from metadask import classifiers
from metadask.classifiers.kernel_ridge.shapes import additive, manhattan
from metadask.ensemble import feature_spaces as spaces
from metadask.ensemble.kernel_ridge import KernelRidge


def test_the_additive_kernel_is_ridge_regression_on_steps():
    rng = np.random.default_rng(0)
    X, y = rng.integers(5, size=(50, 3)).astype(float), rng.integers(2, size=50)
    model = KernelRidge(X[:40], np.eye(2)[y[:40]], manhattan, additive, 0.4)
    steps = (X[:, :, None] > np.arange(4)).reshape(50, -1) / np.sqrt(model.unit)
    steps -= steps[:40].mean(axis=0)
    reference = ReferenceRidge(alpha=0.4).fit(steps[:40], y[:40] - y[:40].mean())
    assert model.scores(X[40:])[:, 1] == pytest.approx(
        reference.predict(steps[40:]) + y[:40].mean()
    )


def test_relevance_and_the_learnt_metric_find_the_columns_that_matter():
    X = np.random.default_rng(0).normal(size=(300, 6))
    y = (np.abs(X[:, 1] + X[:, 4]) > 1).astype(np.int64)
    forest = classifiers.RandomForest(n_estimators=20).train(X, y, 2)
    assert set(np.argsort(spaces.relevance(forest, 6))[-2:]) == {1, 4}
    longest = spaces.learnt_metric(X, np.eye(2)[y])[:, -1]
    assert abs(longest[1] + longest[4]) / np.sqrt(2) > 0.98

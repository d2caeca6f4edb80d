"""The meta-features against direct, slow statements of their definitions."""

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.stats import entropy
from sklearn.kernel_ridge import KernelRidge as ReferenceRidge
from sklearn.metrics import mutual_info_score, roc_auc_score

from metadask import classifiers
from metadask.classifiers.kernel_ridge.shapes import additive, manhattan
from metadask.ensemble import feature_spaces as spaces
from metadask.ensemble.kernel_ridge import KernelRidge
from metadask.measures.hardness.instances import Models, Neighbourhoods
from metadask.measures.hardness.value_counts import Discretiser, ValueCounts
from metadask.stats import confidence_scores as scores
from metadask.tables import Coded


def numbers(values):
    return Coded(np.ascontiguousarray(values, float), np.zeros(values.shape[1], np.int64))


def mixed(n_rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=n_rows)
    values = np.c_[rng.normal(size=(n_rows, 3)) + y[:, None], rng.integers(4, size=n_rows)]
    values[:, 2:][rng.random((n_rows, 2)) < 0.15] = np.nan
    return Coded(values, np.array([0, 0, 0, 4])), y


def test_the_discretiser_takes_the_fewest_intervals_that_hold_at_most_a_twentieth():
    rng = np.random.default_rng(0)
    values = np.c_[rng.random(400), rng.normal(size=400), rng.lognormal(0, 2, 400)]
    steps = Discretiser(numbers(values))
    for column, found, codes in zip(values.T, steps.n_values, steps.codes(values).T, strict=True):
        even = (k for k in range(1, 201) if np.histogram(column, k)[0].max() <= 20)
        assert found == next(even, 200)
        assert np.bincount(codes)[2:].tolist() == np.histogram(column, found)[0].tolist()
    assert steps.n_values[0] < steps.n_values[1] < steps.n_values[2] == 200
    assert steps.codes(np.array([[np.nan, -99, 1e200]])).tolist() == [[0, 1, 1]]


def test_value_counts_on_a_table_that_can_be_counted_by_eye():
    values = np.array([[0, 0], [0, 1], [1, 1], [1, np.nan], [0, 1]])
    y = np.array([0, 0, 1, 1, 1])
    counts = ValueCounts(Coded(values, np.array([3, 2])), y, 2)
    codes = counts.discretiser.codes(np.array([[0, 1], [2, np.nan]]))
    found = counts.of_points(codes) | counts.of_class(codes, np.array([1, 0]))
    information = [mutual_info_score(np.nan_to_num(c, nan=9).astype(int), y) for c in values.T]
    expected = {
        "point_missing": [0, 0.5],
        "point_unseen": [0, 0.5],
        "value_frequency": [0.6, 0.1],
        "class_share": [0.6, 0.4],
        "unseen_in_class": [0, 1],
        "frequency_in_class": [0.5, 0],
        "values_for_class": [0.5, 0],
        "mean_information": [np.mean(information) / entropy([2, 3])] * 2,
    }
    for name, wanted in expected.items():
        assert found[name] == pytest.approx(wanted, abs=1e-5), name


def slow_hardness(train, y, point, label):
    """By adding the point to the table, as PyHard would have it."""
    rows, span = np.vstack([train.values, point]), np.nanmax(train.values, 0)
    span = np.where(train.levels > 0, 1, span - np.nanmin(train.values, 0))
    all_pairs = np.nanmean(np.minimum(np.abs(rows[:, None] - rows) / span, 1), axis=2)
    between, to, same = all_pairs[:-1, :-1], all_pairs[-1, :-1], y == label
    tree = minimum_spanning_tree(all_pairs).toarray()
    enemy, radii = to[~same].min(), np.where(y[:, None] == y, np.inf, between).min(axis=1)
    ratio = to[same].min() / enemy
    return {
        "kDN": (~same[np.argsort(to)[:10]]).mean(),
        "N1": (~same[(tree + tree.T)[-1, :-1] > 0]).mean(),
        "N2": ratio / (1 + ratio),
        "LSC": 1 - (1 + (to < enemy).sum()) / (same.sum() + 1),
        "LSR": 1 - min(1, enemy / to[same].max()),
        "usefulness": 1 - (same & (to < radii)).sum() / (same.sum() + 1),
        "harmfulness": (~same & (to < radii)).sum() / (~same).sum(),
    }


def test_neighbourhood_hardness_follows_its_definitions():
    (train, y), (points, _) = mixed(60, 0), mixed(15, 1)
    steps = Discretiser(train)
    found = Neighbourhoods(train, y, 3, steps).measures(points, steps.codes(points.values))
    for place, point in enumerate(points.values):
        for label in range(3):
            for name, wanted in slow_hardness(train, y, point, label).items():
                assert found[name][place, label] == pytest.approx(wanted, abs=1e-5), name


def test_model_hardness_on_three_separate_runs():
    X, y = np.arange(60.0)[:, None], np.repeat([0, 1, 0], [40, 15, 5])
    found = Models(X, y, 2).measures(np.array([[3.0], [47.0]]))
    assert found["DS"] == pytest.approx([0, 1 - 14 / 39])
    assert found["TD_U"].tolist() == [0.5, 1]
    assert found["DCP"].tolist() == [[0, 1, 1], [1, 0, 1]]
    assert found["MV"][0] == pytest.approx([0, 2 / 3, 1])
    assert found["CLD"][1, 1] == pytest.approx(found["CL"][1, 1])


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


def test_auroc_is_scikit_learns_even_with_ties():
    rng = np.random.default_rng(0)
    chances = rng.random(200).round(1)
    right = rng.random(200) < chances
    assert scores.auroc(right, chances) == pytest.approx(roc_auc_score(right, chances))
    assert np.isnan(scores.auroc(np.ones(3, bool), chances[:3]))


def test_risks_and_calibration_of_a_small_example():
    right, chances = np.array([1, 1, 0, 1], bool), np.array([0.95, 0.95, 0.25, 0.25])
    risks = dict(zip(scores.COVERAGES, scores.risks(right, chances), strict=True))
    assert [risks[0.5], risks[0.75], risks[1.0]] == pytest.approx([0, 0.5 / 3, 0.25])
    assert scores.calibration_error(scores.binned(right, chances)) == pytest.approx(0.15)

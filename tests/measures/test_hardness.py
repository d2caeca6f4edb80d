"""The meta-features against direct, slow statements of their definitions."""

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.stats import entropy
from sklearn.metrics import mutual_info_score

from metadask.measures.hardness.instances import Models, Neighbourhoods
from metadask.measures.hardness.value_counts import Discretiser, ValueCounts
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

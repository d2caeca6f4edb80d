import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris
from sklearn.svm import SVC

import metadask as md
from metadask.measures import Sample, Undefined, measure, resolve
from metadask.measures.geometry.points import Points
from tests.measures import reference

NAMES = "F1 F1v F2 F3 F4 L1 L2 L3 N1 N2 N3 N4 T1 T2 T3 T4 LSC density clustering hubs C1 C2"
TABLES = "iris_01 iris_12 iris_3class wine_01 wine_12_unit wine_3class cancer_30"


def blobs(n, d, n_classes, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % n_classes)
    y[: n // 5] = 0
    return rng.normal(size=(n, d)) + rng.normal(size=(n_classes, d))[y], y


def assert_as_defined(X, y):
    expected = reference.exact_measures(X, y)
    found = measure(X, y, list(expected))
    assert found.to_dict() == pytest.approx(expected, rel=1e-6, abs=1e-8)


def test_all_22_come_in_order():
    assert " ".join(md.complexity(*blobs(30, 3, 2)).index) == NAMES


@pytest.mark.parametrize("table", TABLES.split())
def test_agrees_with_dcol(shared, table):
    X = pd.read_csv(shared / "dcol" / "inputs" / f"{table}.csv")
    y = X.pop("y")
    check = pd.read_csv(shared / "dcol" / "check.csv", index_col=[0, 1]).loc[table]
    found = md.complexity(X, y)
    for name in ["F1", "F2", "N1", "N2", "N3", "T1", "T2"]:
        assert found[name] == pytest.approx(check.dcol_seed1[name], rel=1e-5), name
    random = ["N4"]
    if y.nunique() == 2:
        random.append("L3")
        for name in ["F1v", "F3", "F4"]:
            assert found[name] == pytest.approx(check.textbook_variant[name], rel=1e-5), name
        assert found["L1"] == pytest.approx(check.dcol_seed1.L1, abs=0.003)
        assert found["L2"] == pytest.approx(check.dcol_seed1.L2, abs=2 / len(y))
    means = pd.DataFrame([measure(X, y, random, seed=seed) for seed in range(40)]).mean()
    for name in random:
        assert means[name] == pytest.approx(check.dcol_mean_20_seeds[name], abs=0.006), name


@pytest.mark.parametrize(
    ("n", "d", "n_classes"),
    [(8, 2, 2), (20, 1, 2), (15, 40, 2), (60, 5, 3), (130, 3, 7), (200, 15, 2), (600, 2, 2)],
)
def test_follows_the_definitions(n, d, n_classes):
    assert_as_defined(*blobs(n, d, n_classes))


@pytest.mark.parametrize("seed", range(8))
def test_ties_on_a_grid_follow_the_rules(seed):
    X, y = blobs(90, 3 + seed % 3, 2 + seed % 2, seed)
    X = np.round(X).clip(-3, 3)
    assert_as_defined(X, y)
    expected = reference.network(X, y)
    assert measure(0.1 * X + 7.3, y, list(expected)).to_dict() == pytest.approx(expected)


def test_constant_columns_duplicates_and_a_class_of_one():
    X, y = blobs(40, 3, 2)
    X[:, 1], X[30:], y[5] = 0.1, X[:10], 2
    assert_as_defined(X, y)
    assert md.complexity(X, y).notna().all()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_linear_measures_agree_with_libsvm(n_classes):
    X, y = blobs(150, 6, n_classes)
    found, expected = measure(X, y, ["L1", "L2"]), reference.linear(X, y)
    assert found.to_dict() == pytest.approx(expected, abs=0.003)


def test_nonlinearity_is_the_error_on_interpolated_points():
    X, y = blobs(60, 2, 2, seed=3)
    Z, rng = reference.unit_cube(X), np.random.default_rng(0)
    labels = np.arange(2).repeat(4000)
    ends = Z[[rng.choice(np.flatnonzero(y == label), 2, replace=False) for label in labels]]
    new = ends[:, 0] + rng.random((len(labels), 2)) * (ends[:, 1] - ends[:, 0])
    expected = {
        "L3": (SVC(kernel="linear", C=0.05).fit(Z, y).predict(new) != labels).mean(),
        "N4": (y[cdist(new, Z).argmin(axis=1)] != labels).mean(),
    }
    found = pd.DataFrame([measure(X, y, ["L3", "N4"], seed=seed) for seed in range(60)])
    assert found.mean().to_dict() == pytest.approx(expected, abs=0.015)
    assert found.N4.nunique() > 5


def test_interpolated_points_fill_the_box_of_two_distinct_rows():
    X = np.array([[0.0, 0.0], [1.0, 1.0], [0.3, 0.7]])
    points = Points(X, np.array([0, 0, 1]))
    drawn = [points.interpolated(seed) for seed in range(300)]
    new, y = map(np.concatenate, zip(*drawn, strict=True))
    assert np.bincount(y).tolist() == [900, 900]
    assert (new[y == 1] == X[2]).all()
    assert np.cov(new[y == 0].T) == pytest.approx(np.eye(2) / 12, abs=0.01)


def test_many_classes_reduce_to_the_mean_over_pairs():
    X, y = load_iris(return_X_y=True)
    names = ["F1v", "L1", "L2"]
    pairs = pd.DataFrame([measure(X[y != out], y[y != out], names) for out in range(3)])
    assert measure(X, y, names).to_dict() == pytest.approx(pairs.mean().to_dict())


def test_separable_classes_are_efficient_in_any_column_order():
    X, y = load_iris(return_X_y=True)
    for columns in [[0, 1, 2, 3], [3, 2, 1, 0]]:
        assert measure(X[:100, columns], y[:100], ["F3", "F4"]).tolist() == [1, 1]


def test_equal_components_share_the_hub_score():
    X = np.r_[0:20, 100:120][:, None]
    assert_as_defined(X.astype(float), np.arange(2).repeat(20))


def test_categories_are_indicators_and_missing_numbers_are_means():
    X, y = blobs(60, 2, 2)
    colour = np.random.default_rng(0).choice(["red", "green", "blue"], 60)
    table = pd.DataFrame({"a": X[:, 0], "colour": colour, "b": X[:, 1], "same": 0.1})
    table.loc[::7, ["a", "same"]] = np.nan
    table.loc[::9, "colour"] = None
    numbers = pd.get_dummies(table.fillna({"a": table.a.mean(), "same": 0.1}), dummy_na=True)
    names = ["F1", "F1v", "F2", "F3", "L1", "N1", "N2", "N3", "T1", "T3", "T4", "LSC", "hubs"]
    expected = measure(numbers.to_numpy(float), y, names).to_dict()
    assert measure(table, y, names).to_dict() == pytest.approx(expected, rel=1e-4)
    assert md.complexity(table, y).T2 == 15


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_units_change_nothing(scale):
    X, y = blobs(50, 4, 2)
    assert md.complexity(X * scale, y).to_dict() == pytest.approx(md.complexity(X, y).to_dict())


def test_pairs_are_the_same_when_too_large_to_keep(monkeypatch):
    X, y = blobs(60, 3, 4)
    kept = md.complexity(X, y)
    monkeypatch.setattr("metadask.measures.geometry.points._MOST_KEPT_CELLS", 0)
    assert md.complexity(X, y).equals(kept)


def test_ten_thousand_features():
    X, y = blobs(24, 10_000, 2)
    found = md.complexity(X, y)
    assert found.notna().all()
    assert found[["N3", "L2", "F3"]].tolist() == pytest.approx(
        [reference.neighbourhood(X, y)["N3"], reference.linear(X, y)["L2"], 1]
    )


def test_neighbours_and_the_graph_hold_no_matrix_of_all_pairs():
    X, y = blobs(2000, 2, 2)
    names = ["N1", "N4", "T1", "LSC", "clustering", "hubs"]
    measure(*blobs(20, 2, 2), names)
    tracemalloc.start()
    measure(X, y, names)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000**2


@pytest.mark.parametrize(
    ("name", "shape", "n_classes"),
    [
        ("N3", (100_001, 1), 2),
        ("L2", (100_001, 1), 2),
        ("bootstrap632_parzen", (100_001, 1), 2),
        ("F1v", (3000, 1), 301),
        ("correlation", (4, 50_001), 2),
    ],
)
def test_limits_are_refused_with_a_reason(name, shape, n_classes):
    sample = Sample(np.random.default_rng(0).random(shape), np.arange(shape[0]) % n_classes)
    with pytest.raises(Undefined, match="limited to"):
        resolve(name)[0].compute(sample)

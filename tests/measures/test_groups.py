"""Each group other than the complexity measures, against SciPy, scikit-learn or a closed form."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from metadask.common.folds import assign_folds
from metadask.common.seeds import rng_for, seed_for
from metadask.measures import MEASURES, Sample, measure

WINE = load_wine(return_X_y=True)


def test_simple():
    X = pd.DataFrame({"a": [1, None, 3, 4], "b": ["x", "y", None, None]})
    assert measure(X, ["p", "q", "p", "p"]).to_dict() == {
        "n_train": 4,
        "n_features": 2,
        "n_classes": 2,
        "n_per_feature": 2,
        "class_balance": 1 / 3,
        "share_majority": 3 / 4,
        "share_missing": 3 / 8,
        "share_categorical": 1 / 2,
    }


def test_moments_use_the_observed_numbers():
    X, y = pd.DataFrame(WINE[0]), WINE[1]
    X.iloc[::5, 2] = np.nan
    low, high = X.quantile(0.25), X.quantile(0.75)
    outside = (low - 1.5 * (high - low) > X) | (high + 1.5 * (high - low) < X)
    correlations = X.fillna(X.mean()).corr().abs().to_numpy()
    expected = {
        "mean": X.mean().mean(),
        "variance": X.var(ddof=0).mean(),
        "skewness": np.abs(stats.skew(X, nan_policy="omit")).mean(),
        "kurtosis": stats.kurtosis(X, nan_policy="omit").mean(),
        "share_outliers": outside.sum().sum() / X.count().sum(),
        "correlation": correlations[np.triu_indices(13, 1)].mean(),
    }
    found = measure(X.assign(text=["a", "b"] * 89), y, list(expected))
    assert found.to_dict() == pytest.approx(expected)


def test_correlation_spans_tiles():
    X = np.random.default_rng(0).normal(size=(10, 600))
    expected = np.abs(np.corrcoef(X.T))[np.triu_indices(600, 1)].mean()
    assert measure(X, [0, 1] * 5, "correlation").item() == pytest.approx(expected)


def test_canonical_correlation():
    X, y = WINE
    between = np.cov(pd.DataFrame(X).groupby(y).transform("mean").T)
    expected = np.linalg.eigvals(np.linalg.solve(np.cov(X.T), between)).real.max() ** 0.5
    assert measure(X, y, "canonical_correlation").item() == pytest.approx(expected)


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_mardia_statistics_ignore_redundant_columns(load):
    X, y = load(return_X_y=True)
    p, skewness, kurtosis = X.shape[1], 0, 0
    for label in range(3):
        centred = X[y == label] - X[y == label].mean(axis=0)
        n = len(centred)
        G = centred @ np.linalg.solve(centred.T @ centred / n, centred.T)
        skewness += n / len(y) * (G**3).mean()
        kurtosis += n / len(y) * ((np.diag(G) ** 2).mean() - p * (p + 2) * (n - 1) / (n + 1))
    found = measure(np.c_[X, X[:, 0] + X[:, 1], y], y, ["mardia_skewness", "mardia_kurtosis"])
    assert found.tolist() == pytest.approx([skewness, kurtosis])


@pytest.mark.parametrize("name", ["mardia_skewness_p", "mardia_kurtosis_p"])
def test_mardia_holds_its_level_and_has_power(name):
    rng, y = np.random.default_rng(0), np.arange(2).repeat(30)

    def rejections(draw, times):
        samples = [Sample(draw(size=(60, 3)) + 4 * y[:, None], y) for _ in range(times)]
        return np.mean([MEASURES[name].compute(sample) < 0.05 for sample in samples])

    assert 0.025 < rejections(rng.normal, 600) < 0.08
    assert rejections(rng.lognormal, 30) > 0.9


def test_information():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=125)
    X = pd.DataFrame(
        {
            "number": rng.normal(size=125) + y,
            "rare": (rng.random(125) < 0.04 * y) * 1.0,
            "text": [f"c{code}" for code in rng.integers(9, size=125) + y],
            "gaps": np.where(y == 0, np.nan, rng.integers(2, size=125)),
        }
    )
    bins = [pd.qcut(X.number, 5, labels=False), X.rare, X.text, X.gaps.fillna(-1)]
    bins = [pd.factorize(column)[0] for column in bins]
    own = np.mean([stats.entropy(np.bincount(column), base=2) for column in bins])
    mutual = np.array([mutual_info_score(column, y) for column in bins]) / np.log(2)
    entropy = stats.entropy(np.bincount(y), base=2)
    assert measure(X, y, "information").to_dict() == pytest.approx(
        {
            "class_entropy": entropy,
            "feature_entropy": own,
            "mutual_information": mutual.mean(),
            "best_information": mutual.max() / entropy,
            "equivalent_features": entropy / mutual.mean(),
            "noise_to_signal": own / mutual.mean() - 1,
        }
    )


def test_equal_numbers_share_a_bin():
    column = np.array([0, 0, 0, 0, 0, 1, 2, 3.0])[:, None]
    found = measure(column, [0, 1] * 4, "feature_entropy").item()
    assert found == pytest.approx(stats.entropy([5, 3], base=2))


def test_tree_shape():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    X, y = np.c_[x, np.zeros(200)], np.digitize(x, [-1, 0.2, 0.5, 1.4]) % 2
    tree = DecisionTreeClassifier().fit(X, y)
    assert measure(X, y, "tree").to_dict() == pytest.approx(
        {
            "tree_leaves": 5,
            "tree_leaves_per_row": 5 / 200,
            "tree_depth": tree.get_depth(),
            "tree_mean_depth": tree.decision_path(X).sum() / 200 - 1,
            "tree_largest_leaf": np.bincount(tree.apply(X)).max() / 200,
            "tree_features_used": 1 / 2,
        }
    )


@pytest.mark.parametrize(
    ("name", "estimator"), [("nearest_mean", NearestCentroid()), ("1nn", KNeighborsClassifier(1))]
)
@pytest.mark.parametrize("as_table", [True, False])
def test_errors_agree_with_scikit_learn(name, estimator, as_table):
    X, y = WINE[0][::3, :5], WINE[1][::3]
    model = make_pipeline(StandardScaler(), estimator) if as_table else estimator
    folds = assign_folds(y, 10, range(1), seed_for(7, "landmarks"))[0]
    apparent = 1 - model.fit(X, y).score(X, y)
    wrong = np.full((50, len(y)), np.nan)
    for line, drawn in zip(wrong, rng_for(7, "bootstrap").integers(60, size=(50, 60)), strict=True):
        line[:] = model.fit(X[drawn], y[drawn]).predict(X) != y
        line[drawn] = np.nan
    expected = {
        "landmark": (cross_val_predict(model, X, y, cv=PredefinedSplit(folds)) != y).mean(),
        "resubstitution": apparent,
        "bootstrap632": 0.368 * apparent + 0.632 * np.nanmean(wrong, axis=0).mean(),
    }
    sample = Sample(pd.DataFrame(X) if as_table else X, y, 7)
    found = {kind: MEASURES[f"{kind}_{name}"].compute(sample) for kind in expected}
    assert found == pytest.approx(expected)


def test_landmarks_are_the_same_one_fold_at_a_time(monkeypatch):
    batched = measure(*WINE, "landmarks")
    monkeypatch.setattr("metadask.measures.errors._MOST_BATCHED_CELLS", 0)
    assert measure(*WINE, "landmarks").equals(batched)

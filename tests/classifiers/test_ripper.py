import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

from metadask.classifiers import Ripper
from metadask.classifiers.ripper import rule_set
from metadask.common.errors import MetadaskError


def rules_of(classifier):
    """Each rule but the default, as its class and its set of (feature, above)."""
    model = classifier.model_
    tests = list(zip(model.feature.tolist(), model.above.tolist(), strict=True))
    return [
        (model.shares[r].argmax(), set(tests[model.offsets[r] : model.offsets[r + 1]]))
        for r in range(len(model.shares) - 1)
    ]


def planted(n, noise, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.integers(2, size=(n, 12)).astype(float)
    y = (X[:, 0] * X[:, 1] + X[:, 2] * (1 - X[:, 3]) * X[:, 4] > 0).astype(int)
    return X, y ^ (rng.random(n) < noise)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_planted_rules_are_recovered(noise):
    rules = rules_of(Ripper().fit(*planted(3000, noise)))
    assert rules == [(1, {(0, True), (1, True)}), (1, {(2, True), (3, False), (4, True)})]


def test_labels_that_are_noise_leave_nearly_all_points_to_the_default_rule():
    # The code for exceptions favours balanced errors, so a small chance rule can pay its way.
    rng = np.random.default_rng(0)
    tables = [(rng.normal(size=(2000, 10)), rng.random(2000) < 0.3) for _ in range(20)]
    points = rng.normal(size=(2000, 10))
    assert np.mean([Ripper().fit(X, y).predict(points) for X, y in tables]) < 0.02


def test_classes_come_from_the_rarest_and_the_commonest_is_the_default():
    X = np.arange(200.0)[:, None]
    y = np.repeat([0, 1, 2, 3], [50, 90, 20, 40])
    classifier = Ripper().fit(X, y)
    assert list(classifier.model_.shares.argmax(axis=1)) == [2, 3, 0, 1]
    assert classifier.score(X, y) > 0.98


def test_a_hundred_classes():
    y = np.arange(4000) % 100
    X = np.c_[y // 10, y % 10, np.random.default_rng(0).normal(size=4000)]
    assert Ripper().fit(X, y).score(X, y) == 1


def test_quantile_bins_find_the_thresholds_of_a_long_table():
    X = np.random.default_rng(0).normal(size=(20_000, 10))
    model = Ripper().fit(X, (X[:, 3] > 0.5) & (X[:, 7] < -0.2)).model_
    first = slice(0, model.offsets[1])
    found = dict(zip(model.feature[first], model.threshold[first], strict=True))
    assert found == pytest.approx({3: 0.5, 7: -0.2}, abs=0.02)


def test_revising_shortens_the_rules_and_lowers_the_error():
    X_test, y_test = planted(2000, 0, seed=99)
    lengths, accuracies = {0: 0, 2: 0}, {0: 0, 2: 0}
    for seed in range(30):
        for n_passes in lengths:
            classifier = Ripper(n_passes=n_passes).fit(*planted(400, 0.15, seed))
            lengths[n_passes] += len(classifier.model_.feature)
            accuracies[n_passes] += classifier.score(X_test, y_test)
    assert lengths[2] < lengths[0]
    assert accuracies[2] > accuracies[0]


def test_a_subset_costs_its_entropy():
    assert rule_set._subset_bits(40.0, 10.0, 10.0) == pytest.approx(40 * entropy([1, 3], base=2))


@pytest.mark.parametrize("load", [load_iris, load_breast_cancer])
def test_it_is_about_as_accurate_as_a_tree(load):
    X, y = load(return_X_y=True)
    tree = cross_val_score(DecisionTreeClassifier(random_state=0), X, y).mean()
    assert cross_val_score(Ripper(), X, y).mean() > tree - 0.03


def test_a_bad_parameter_is_named():
    with pytest.raises(MetadaskError, match="n_passes"):
        Ripper(n_passes=-1).fit(*planted(20, 0))

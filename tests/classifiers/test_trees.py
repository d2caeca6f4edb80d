import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.datasets import load_digits, load_iris, make_classification
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.metrics import mutual_info_score
from sklearn.tree import DecisionTreeClassifier

from metadask.classifiers import ExtraTrees, PrunedTree, RandomForest, Tree
from metadask.classifiers.base import CompiledClassifier
from metadask.classifiers.batch import FoldBatch, held_out_rows
from metadask.classifiers.trees import forest
from metadask.common.errors import MetadaskError


def problem(n, k, *, d=8, noise=0.1):
    X, y = make_classification(
        n, d, n_informative=5, n_redundant=1, n_classes=k, flip_y=noise, random_state=n
    )
    # scikit-learn's trees work in single precision.
    return X.astype(np.float32).astype(float), y


@pytest.mark.parametrize(
    ("n", "k", "limits"),
    [
        (60, 2, {"max_depth": 2, "min_samples_leaf": 12}),
        (250, 3, {"max_depth": 3, "min_samples_leaf": 10}),
        (5000, 2, {"max_depth": 4, "min_samples_leaf": 20}),
        (5000, 7, {"min_samples_leaf": 50}),
    ],
)
def test_tree_equals_scikit_learns(n, k, limits):
    X, y = problem(n, k)
    ours = Tree(**limits).fit(X, y)
    # Both settle ties between features at random.
    seeded = (DecisionTreeClassifier(random_state=s, **limits).fit(X, y) for s in range(10))
    theirs = next(t for t in seeded if np.allclose(t.predict_proba(X), ours.predict_proba(X)))
    assert sorted(ours.model_.size) == sorted(theirs.tree_.n_node_samples)
    assert ours.model_.depth.max() == theirs.get_depth()


@pytest.mark.parametrize(("n", "k"), [(64, 2), (65, 4), (3000, 3)])
def test_every_split_of_a_full_tree_is_a_best_gini_split(n, k):
    X, y = problem(n, k, noise=0.02)
    X[:, :4] = X[:, :4].round()
    model = Tree().fit(X, y).model_
    members = {0: np.arange(n)}
    for node in range(len(model.feature)):
        rows = members.pop(node)
        assert model.size[node] == len(rows)
        assert (model.feature[node] < 0) == (len(set(y[rows])) == 1)
        if model.feature[node] >= 0:
            left = X[rows, model.feature[node]] <= model.threshold[node]
            sides = rows[left], rows[~left]
            members.update(enumerate(sides, start=model.left[node]))
            stump = DecisionTreeClassifier(max_depth=1).fit(X[rows], y[rows]).tree_
            ours = sum(len(s) - (np.bincount(y[s]) ** 2).sum() / len(s) for s in sides)
            assert ours == pytest.approx(stump.impurity[1:] @ stump.n_node_samples[1:])


@pytest.mark.parametrize("k", [2, 4])
@pytest.mark.parametrize(
    ("ours", "theirs"), [(RandomForest, RandomForestClassifier), (ExtraTrees, ExtraTreesClassifier)]
)
def test_forests_differ_from_scikit_learns_only_by_chance(ours, theirs, k):
    X, y = problem(400, k, d=16)
    X[:, :6] = X[:, :6] > 1
    mine = ours(n_estimators=4000).fit(X[:80], y[:80]).model_
    other = theirs(400, random_state=0).fit(X[:80], y[:80])
    each = mine.tree_probabilities(X[80:])
    chance = each.var(axis=1).mean() * (1 / 400 + 1 / 4000)
    assert ((each.mean(axis=1) - other.predict_proba(X[80:])) ** 2).mean() < 1.3 * chance
    nodes = np.mean([tree.tree_.node_count for tree in other])
    assert len(mine.feature) / 4000 == pytest.approx(nodes, rel=0.03)


@pytest.mark.parametrize(("n", "k"), [(12, 5), (50, 2), (150, 3)])
@pytest.mark.parametrize(
    "classifier",
    [
        Tree(),
        Tree(max_depth=3, min_samples_leaf=3),
        PrunedTree(),
        RandomForest(n_estimators=20),
        RandomForest(n_estimators=20, min_samples_leaf=4, max_features=0.5),
        ExtraTrees(n_estimators=20),
        ExtraTrees(n_estimators=20, bootstrap=True, min_samples_leaf=2),
    ],
    ids=repr,
)
def test_lazy_growth_equals_full_growth_without_the_padding(classifier, n, k):
    rng = np.random.default_rng(n)
    X, y = problem(n, k)
    held_out, offsets = held_out_rows(np.array([rng.permutation(n) % 4 for _ in range(2)]))
    # Columns change places between folds, and so do the rows within a column.
    views = np.array([rng.permutation(X.round(fold % 2), axis=1) for fold in range(8)])
    padded = np.ascontiguousarray(np.insert(views, [0, 3] + [8] * 9, 0, axis=2))
    fast = classifier.predict_folds(FoldBatch(padded, y, k, held_out, offsets), with_scores=True)
    batch = FoldBatch(np.ascontiguousarray(views), y, k, held_out, offsets)
    slow = CompiledClassifier.predict_folds(classifier, batch, with_scores=True)
    np.testing.assert_array_equal(fast.scores, slow.scores)
    np.testing.assert_array_equal(fast.labels, slow.labels)


@pytest.mark.parametrize("n", [40, 1200])
def test_leaves_and_tree_probabilities_follow_the_node_arrays(n):
    X, y = problem(n, 3)
    model = RandomForest(n_estimators=3, min_samples_leaf=2).fit(X, y).model_
    leaves = model.leaves(X)
    for (point, tree), leaf in np.ndenumerate(leaves):
        node = root = model.roots[tree]
        while model.feature[node] >= 0:
            node = root + model.left[node] + (X[point, model.feature[node]] > model.threshold[node])
        assert node == leaf
    shares = np.zeros((len(model.feature), 3))
    owner = np.repeat(np.arange(len(shares)), np.diff(model.entries))
    shares[owner, model.entry_class] = model.entry_share
    np.testing.assert_array_equal(model.tree_probabilities(X), shares[leaves])
    assert list(model.size[model.roots[:-1]]) == [n] * 3


def test_a_forest_does_not_depend_on_how_many_trees_are_grown_at_once(monkeypatch):
    X, y = problem(100, 3)
    whole = RandomForest(n_estimators=12).fit(X, y).model_.tree_probabilities(X)
    monkeypatch.setattr(forest, "_NODES_AT_ONCE", 250)
    pieces = RandomForest(n_estimators=10).fit(X, y).model_.tree_probabilities(X)
    np.testing.assert_array_equal(pieces, whole[:, :10])


@pytest.mark.parametrize("classifier", [Tree(), ExtraTrees(n_estimators=5)], ids=repr)
@pytest.mark.parametrize("pair", [(1.0, np.nextafter(1.0, 2)), (-1.7e308, 1.7e308), (0, 5e-324)])
def test_neighbouring_and_extreme_values_are_told_apart(classifier, pair):
    X = np.array(pair, float)[:, None]
    model = classifier.train(X, np.arange(2), 2)
    assert list(model.predict(X, with_scores=False).labels) == [0, 1]


def test_pruned_tree_finds_the_usual_iris_tree():
    model = PrunedTree().fit(*load_iris(return_X_y=True)).model_
    assert sorted(model.size[model.feature < 0]) == [3, 3, 46, 48, 50]


def test_pruned_tree_prefers_gain_ratio_to_gain():
    y = np.repeat([0, 1], 50)
    even, lopsided, weak = np.zeros((3, 100))
    even[7:57], lopsided[:29], weak[22:72] = 1, 1, 1
    gains = [mutual_info_score(y, column) for column in (even, lopsided)]
    assert gains[0] > gains[1]
    assert gains[0] / entropy([50, 50]) < gains[1] / entropy([29, 71])
    assert PrunedTree().fit(np.c_[even, lopsided, weak], y).model_.feature[0] == 1


@pytest.mark.parametrize(("side", "n_nodes"), [([0, 0, 0, 1, 1, 1, 1], 3), ([0] * 8 + [1] * 8, 1)])
def test_pruning_weighs_upper_limits_of_the_errors(side, n_nodes):
    # Split against unsplit, the limits are 1.29 + 4.36 < 5.82 and 1.29 + 9.81 > 10.18.
    y = np.r_[np.zeros(10), side]
    X = np.r_[np.zeros(10), np.ones(len(side))][:, None]
    assert len(PrunedTree().fit(X, y).model_.feature) == n_nodes


def test_less_confidence_prunes_more_and_leaves_a_sound_tree():
    X, y = load_digits(return_X_y=True)
    y = np.where(np.random.default_rng(0).random(len(y)) < 0.2, y[::-1], y)
    models = [PrunedTree(confidence=c).fit(X, y).model_ for c in (0.5, 0.25, 0.001)]
    assert len(models[0].feature) > len(models[1].feature) > len(models[2].feature)
    for model in models:
        counts = np.bincount(model.leaves(X)[:, 0], minlength=len(model.size))
        np.testing.assert_array_equal(counts, np.where(model.feature < 0, model.size, 0))


@pytest.mark.parametrize(
    "classifier",
    [
        Tree(max_depth=0),
        Tree(min_samples_leaf=0.5),
        Tree(random_state=-1),
        PrunedTree(confidence=0.6),
        RandomForest(n_estimators=0),
        RandomForest(max_features="half"),
        RandomForest(max_features=1.5),
        ExtraTrees(bootstrap="no"),
    ],
    ids=repr,
)
def test_a_bad_parameter_is_named(classifier):
    name = repr(classifier).split("(")[1].split("=")[0]
    with pytest.raises(MetadaskError, match=name):
        classifier.fit(*problem(20, 2))

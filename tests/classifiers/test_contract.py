"""What every registered classifier must do, with its defaults and with the thesis's settings."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import check_estimator

from metadask import classifiers
from metadask.classifiers import CompiledClassifier, FoldBatch
from metadask.common.errors import MetadaskError

NAMES = classifiers.names()
DEFAULTS = {name: classifiers.get(name) for name in NAMES}
THESIS = {
    f"thesis-{name}": classifiers.thesis(name)
    for name in NAMES
    if classifiers.thesis(name).get_params() != DEFAULTS[name].get_params()
}
ESTIMATORS = DEFAULTS | THESIS
every_estimator = pytest.mark.parametrize("estimator", ESTIMATORS.values(), ids=ESTIMATORS)
# For the others, the fast path is refitting, and a comparison could not fail.
FAST = {
    name: estimator
    for name, estimator in ESTIMATORS.items()
    if type(estimator).predict_folds is not CompiledClassifier.predict_folds
}
every_fast_path = pytest.mark.parametrize("estimator", FAST.values(), ids=FAST)


def one_hot(rng, n, d):
    return np.eye(3)[rng.integers(3, size=(n, d // 3 + 1))].reshape(n, -1)


FEATURES = {
    "normal": lambda rng, n, d: rng.normal(size=(n, d)),
    "integers": lambda rng, n, d: rng.integers(3, size=(n, d)),
    "tenths": lambda rng, n, d: rng.integers(4, size=(n, d)) * 0.1 - 0.7,
    "one-hot": one_hot,
    "duplicates": lambda rng, n, d: rng.normal(size=(n // 3 + 1, d))[
        rng.integers(n // 3 + 1, size=n)
    ],
    "constant": lambda rng, n, d: rng.normal(size=(n, d)) * rng.integers(2, size=d) + 0.3,
    "offset": lambda rng, n, d: rng.integers(5, size=(n, d)) + 1e9,
    "outlier": lambda rng, n, d: (
        rng.normal(size=(n, d)) * rng.permutation([1e3] + [1] * (n - 1))[:, None]
    ),
}


def awkward_batch(seed, kind, n, d, n_classes, n_folds):
    """Two repeats of unstratified folds, on classes of very unequal sizes."""
    rng = np.random.default_rng(seed)
    X = FEATURES[kind](rng, n, d).astype(np.float64)
    y = rng.choice(n_classes, size=n, p=rng.dirichlet(np.ones(n_classes)))
    folds = np.array([rng.permutation(n) % n_folds for _ in range(2)])
    return FoldBatch.from_folds(X, y, n_classes, folds)


batches = st.builds(
    awkward_batch,
    seed=st.integers(0, 10**6),
    kind=st.sampled_from(list(FEATURES)),
    n=st.integers(2, 36),
    d=st.sampled_from([1, 2, 5, 12, 28, 70]),
    n_classes=st.sampled_from([2, 2, 3, 6]),
    n_folds=st.sampled_from([2, 5, 36]),
)


def refitted(estimator, batch):
    return CompiledClassifier.predict_folds(estimator, batch, with_scores=True)


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual.labels, expected.labels)
    np.testing.assert_allclose(actual.scores, expected.scores, rtol=1e-5, atol=1e-5)


def blobs(n, d, n_classes, gap=6.0):
    rng = np.random.default_rng(0)
    y = np.arange(n) % n_classes
    return rng.normal(size=(n, d)) + gap * rng.normal(size=(n_classes, d))[y], y


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", NAMES)
def test_passes_the_checks_of_scikit_learn(name):
    check_estimator(classifiers.get(name))


@every_fast_path
@given(batch=batches)
@example(batch=awkward_batch(0, "normal", 30, 28, 2, 5))
@example(batch=awkward_batch(1, "one-hot", 24, 5, 3, 36))
@example(batch=awkward_batch(2, "normal", 2, 1, 2, 2))
def test_the_fast_path_equals_refitting(estimator, batch):
    expected = refitted(estimator, batch)
    assert_same(estimator.predict_folds(batch, with_scores=True), expected)
    plain = estimator.predict_folds(batch, with_scores=False)
    np.testing.assert_array_equal(plain.labels, expected.labels)
    assert plain.scores is None


@every_fast_path
@pytest.mark.parametrize("d", [1, 5, 70])
@pytest.mark.parametrize("row", [0, 7])
def test_a_wild_row_leaves_the_labels_equal_to_refitting(estimator, d, row):
    batch = awkward_batch(6, "integers", 20, d, 2, 5)
    batch.views[0, row] = 999_999
    labels = estimator.predict_folds(batch, with_scores=False).labels
    np.testing.assert_array_equal(labels, refitted(estimator, batch).labels)


@pytest.mark.parametrize("name", [name for name in ESTIMATORS if name not in FAST])
@pytest.mark.parametrize("kind", FEATURES)
def test_a_classifier_without_a_fast_path_answers_on_awkward_folds(name, kind):
    for n, d, n_classes in [(2, 1, 2), (9, 70, 6), (25, 5, 3)]:
        batch = awkward_batch(3, kind, n, d, n_classes, 2)
        labels, scores, _ = refitted(ESTIMATORS[name], batch)
        np.testing.assert_allclose(scores.sum(axis=1), 1)
        assert (scores[np.arange(len(labels)), labels] > scores.max(axis=1) - 1e-6).all()


@every_fast_path
@pytest.mark.parametrize("kind", FEATURES)
def test_one_view_a_fold_equals_refitting(estimator, kind):
    batch = awkward_batch(3, kind, 25, 5, 3, 4)
    scales = np.random.default_rng(0).choice([0.5, 1, 2], size=(8, 1, batch.views.shape[2]))
    batch = replace(batch, views=batch.views * scales)
    assert_same(estimator.predict_folds(batch, with_scores=True), refitted(estimator, batch))


@every_estimator
@pytest.mark.parametrize("kind", ["normal", "one-hot", "duplicates"])
@pytest.mark.parametrize(("d", "zeros"), [(4, 2), (4, 70), (30, 5)])
def test_zero_columns_change_nothing(estimator, kind, d, zeros):
    batch = awkward_batch(4, kind, 25, d, 3, 5)
    wide = replace(batch, views=np.pad(batch.views, [(0, 0), (0, 0), (0, zeros)]))
    assert_same(*(estimator.predict_folds(b, with_scores=True) for b in (wide, batch)))


@every_estimator
def test_a_fold_does_not_depend_on_the_others(estimator):
    batch = awkward_batch(5, "integers", 30, 3, 3, 5)
    start, stop = batch.offsets[7:9]
    alone = replace(batch, held_out=batch.held_out[start:stop], offsets=np.array([0, stop - start]))
    np.testing.assert_array_equal(
        estimator.predict_folds(alone, with_scores=False).labels,
        estimator.predict_folds(batch, with_scores=False).labels[start:stop],
    )


@every_estimator
@pytest.mark.parametrize(
    ("n_classes", "codes"), [(2, [0]), (2, [1]), (3, [1]), (4, [1, 3]), (5, [1, 2, 4])]
)
def test_an_absent_class_is_never_predicted(estimator, n_classes, codes):
    X, y = blobs(18, 3, len(codes))
    model, points = estimator.train(X, np.array(codes)[y], n_classes), np.asfortranarray(X * 30)
    labels, scores, _ = model.predict(points, with_scores=True)
    assert set(labels) <= set(codes)
    np.testing.assert_array_equal(model.predict(points, with_scores=False).labels, labels)
    assert np.isfinite(scores[:, codes]).all()
    absent = np.delete(scores, codes, axis=1)
    if estimator.gives_probabilities:
        np.testing.assert_allclose(absent, 0, atol=1e-12)
        np.testing.assert_allclose(scores.sum(axis=1), 1)
    else:
        assert (absent == -np.inf).all()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("n", "d", "n_classes"), [(800, 12, 100), (40, 10_000, 2)])
def test_learns_many_classes_and_many_features(name, n, d, n_classes):
    X, y = blobs(n, d, n_classes)
    half = n // 2
    accuracy = classifiers.get(name).fit(X[:half], y[:half]).score(X[half:], y[half:])
    assert accuracy > 1.5 / n_classes


@pytest.mark.parametrize("name", ["nearest_mean", "fisher", "lda", "linear_svm"])
def test_the_linear_rule_is_the_one_that_predicts(name):
    X, y = blobs(2000, 4, 2, gap=0.5)
    model = classifiers.get(name).train(X[:40] + 7, y[:40], 2)
    w, b = model.linear_rule()
    labels = model.predict(X + 7, with_scores=False).labels
    np.testing.assert_array_equal((X + 7) @ w + b > 0, labels)


def test_a_misspelt_name_or_parameter_gets_the_nearest():
    with pytest.raises(MetadaskError, match="Did you mean 'fisher'"):
        classifiers.get("fischer")
    with pytest.raises(MetadaskError, match="Did you mean 'gamma'"):
        classifiers.get("rbf_svm", gama=1)


@pytest.mark.parametrize(
    ("name", "parameter"),
    [(name, parameter) for name in NAMES for parameter in DEFAULTS[name].get_params()],
)
def test_a_bad_parameter_is_refused_by_name(name, parameter):
    with pytest.raises(MetadaskError, match=parameter):
        classifiers.get(name, **{parameter: "nonsense"})

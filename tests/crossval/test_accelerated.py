"""The compiled route against scikit-learn itself."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis as QDA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier as KNN
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    RobustScaler,
    StandardScaler,
)
from sklearn.svm import SVC

from metadask.common.folds import assign_folds
from metadask.crossval import TrainingSet
from metadask.crossval.accelerated import Disagreement, Unsupported, accelerated, translate
from metadask.crossval.accelerated.search import _stratified_folds
from metadask.tables import Rows

pytestmark = pytest.mark.filterwarnings("ignore")

# An older scikit-learn has another QDA and another default LDA, which take the ordinary route.
IS_OLD = tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 9)
needs_discriminants = pytest.mark.skipif(IS_OLD, reason="LDA or QDA takes the ordinary route")
DISCRIMINANTS = (
    [] if IS_OLD else [LDA(), QDA(), QDA(reg_param=0.2), QDA(solver="eigen", shrinkage="auto")]
)
PLAIN = [
    LogisticRegression(),
    LogisticRegression(C=0.05, class_weight="balanced", fit_intercept=False),
    RidgeClassifier(),
    RidgeClassifier(30, class_weight="balanced"),
    RidgeClassifier(fit_intercept=False),
    LDA(solver="lsqr", shrinkage="auto"),
    LDA(solver="eigen", shrinkage=0.3),
    *DISCRIMINANTS,
    GaussianNB(var_smoothing=0.1),
    NearestCentroid(),
    NearestCentroid(priors="empirical"),
    KNN(4),
    KNN(weights="distance", p=1),
    SVC(),
    SVC(C=20, gamma="auto", class_weight="balanced", break_ties=True),
    SVC(kernel="linear", C=0.1),
    SVC(kernel="poly", coef0=1, degree=2, shrinking=False),
    make_pipeline(StandardScaler(with_mean=False), PCA(0.8), KNN(3)),
    make_pipeline(make_pipeline(PCA(2, whiten=True), MinMaxScaler(clip=True)), GaussianNB()),
]
IMPUTING = [
    make_pipeline(SimpleImputer(), RobustScaler(unit_variance=True), RidgeClassifier(50)),
    make_pipeline(StandardScaler(), SimpleImputer(strategy="median"), KNN(weights="distance")),
    make_pipeline(MaxAbsScaler(), SimpleImputer(strategy="constant", fill_value=2), SVC()),
    make_pipeline(RobustScaler(), SimpleImputer(strategy="most_frequent"), RidgeClassifier(50)),
    make_pipeline(SimpleImputer(keep_empty_features=True), MinMaxScaler((-1, 2)), SVC()),
]
STEPS = Pipeline([("scale", StandardScaler()), ("last", SVC())])
SEARCHES = [
    GridSearchCV(KNN(), {"n_neighbors": [1, 4, 17, 200]}, cv=3),
    GridSearchCV(
        STEPS,
        {"scale": [MinMaxScaler(), "passthrough"], "last__C": [0.1, 5]},
        cv=KFold(2, shuffle=True, random_state=1),
        scoring="balanced_accuracy",
    ),
    make_pipeline(
        StandardScaler(),
        GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}, cv=2, scoring="neg_log_loss"),
    ),
]


def table(n_classes, n_rows=60, width=4, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) % (2 * n_classes + 1) % n_classes)
    X = rng.normal(size=(n_rows, width)) + rng.normal(size=(n_classes, width))[y] / 2
    return X * rng.uniform(0.5, 2, width) + 1, np.array(list("dcba"))[y]


def some_splits(n_rows):
    """Two holdouts of one size, a bootstrap, and all the rows predicting themselves."""
    rows = np.arange(n_rows)
    drawn = np.random.default_rng(0).integers(n_rows, size=n_rows)
    holdouts = ShuffleSplit(2, test_size=0.2, random_state=0).split(rows)
    return [*holdouts, (drawn, np.setdiff1d(rows, drawn)), (rows, rows)]


def assert_as_scikit_learn(estimator, X, y, splits):
    """Every split is answered by the compiled route itself."""
    training = TrainingSet(Rows.of(X, y), preprocess=False)
    found = list(training.predict_splits([translate(estimator)], splits, with_scores=True))
    assert sorted(each.split for each in found) == list(range(len(splits)))
    for _, split, predictions, best_params in found:
        (labels, scores, _), (kept, held) = predictions, splits[split]
        fitted = clone(estimator).fit(X[kept], y[kept])
        assert training.classes[labels].tolist() == fitted.predict(X[held]).tolist()
        methods = [name for name in ("predict_proba", "decision_function") if hasattr(fitted, name)]
        kinds = [each for each in (scores, predictions.decisions) if each is not None]
        for method, values in zip(methods, kinds, strict=True):
            theirs = getattr(fitted, method)(X[held])
            ours = values[:, np.isin(training.classes, fitted.classes_)]
            np.testing.assert_allclose(ours[:, 1] if theirs.ndim == 1 else ours, theirs, atol=1e-6)
        last = fitted[-1] if isinstance(fitted, Pipeline) else fitted
        assert repr(best_params) == repr(getattr(last, "best_params_", None))


def assert_same_by_both_routes(estimators, X, y, *, preprocess=False):
    rows = Rows.of(X, y)
    training, folds = TrainingSet(rows, preprocess=preprocess), assign_folds(rows.codes, 3, [0], 0)
    both = [*map(translate, estimators), *estimators]
    found = training.out_of_fold(both, folds, with_scores=True)
    for estimator, ours, theirs in zip(estimators, found, found[len(estimators) :], strict=False):
        assert repr(ours.error) == repr(theirs.error), estimator
        np.testing.assert_array_equal(ours.labels, theirs.labels, err_msg=repr(estimator))
        np.testing.assert_allclose(ours.scores, theirs.scores, atol=1e-6, err_msg=repr(estimator))
    return [each.error for each in found[: len(estimators)]]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("estimator", PLAIN + SEARCHES, ids=repr)
def test_any_split_gets_scikit_learns_labels_scores_and_choice(estimator, n_classes):
    assert_as_scikit_learn(estimator, *table(n_classes), some_splits(60))


@pytest.mark.parametrize("estimator", IMPUTING, ids=repr)
def test_missing_cells_are_filled_as_scikit_learn_does(estimator):
    X, y = table(2, width=5)
    X[:, 1] = X[:, 1].round()
    X[np.random.default_rng(1).random(X.shape) < 0.15] = np.nan
    splits = some_splits(60)
    X[splits[0][0], 4] = np.nan  # Empty in one split's training rows alone.
    assert_as_scikit_learn(estimator, X, y, splits)


@pytest.mark.parametrize(
    "estimator", [*DISCRIMINANTS[:1], RidgeClassifier(), LogisticRegression(), SVC()]
)
def test_more_features_than_rows_and_an_absent_class(estimator):
    X, y = table(3, n_rows=24, width=40)
    rows = np.arange(24)
    assert_as_scikit_learn(estimator, X, y, [(rows[6:], rows[:6]), (rows[y != "c"], rows)])


def awkward(kind):
    X, y = table(2, n_rows=30)
    if kind in ("nan", "inf"):
        X[3, 1] = float(kind)
    elif kind == "constant":
        X[:, 0], X[:, 1] = 0.1, 0
    elif kind == "collinear":
        X[:, 0] = X[:, 1] + X[:, 2]
    elif kind == "unscaled":
        X *= [1e4, 1, 1e-3, 50]
    elif kind == "lone row":
        y[0] = "a"
    elif kind == "one class left":
        y[:], y[0] = "a", "b"
    elif kind == "fractions":
        y = (y == "c") / 2
    elif kind == "float32":
        X = X.astype(np.float32)
    elif kind == "text":
        X = pd.DataFrame(X, columns=list("wxyz")).assign(w="word")
    return X, y


@pytest.mark.parametrize(
    ("kind", "n_failing"),
    [
        ("nan", 10),
        ("inf", 10),
        ("constant", 2),
        ("collinear", 2),
        ("lone row", 2),
        ("one class left", 2),
        ("fractions", 10),
        ("float32", 1),
        ("text", 10),
    ],
)
@needs_discriminants
def test_awkward_rows_fail_or_pass_as_they_would_have(kind, n_failing):
    estimators = [LogisticRegression(), RidgeClassifier(), LDA(), QDA(), GaussianNB(), KNN(25)]
    estimators += [NearestCentroid(), SVC(), make_pipeline(PCA(), GaussianNB())]
    estimators += [GridSearchCV(KNN(), {"n_neighbors": [1, 3]}, cv=2)]
    errors = assert_same_by_both_routes(estimators, *awkward(kind))
    assert sum(error is not None for error in errors) == n_failing


def test_a_solver_that_stops_early_gives_scikit_learns_unfinished_answer():
    assert_same_by_both_routes([LogisticRegression(max_iter=8)], *awkward("unscaled"))


def test_ties_among_neighbours_fall_as_in_scikit_learn():
    X, y = table(3, n_rows=120)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), KNN()), {"kneighborsclassifier__n_neighbors": [1, 6]}, cv=2
    )
    assert_same_by_both_routes([KNN(), KNN(2, weights="distance"), search], X.round(), y)


@needs_discriminants
def test_categories_and_gaps_under_the_studys_own_preprocessing():
    X, y = table(3)
    X[::7, 0] = np.nan
    frame = pd.DataFrame(X).add_prefix("x").assign(colour=list("rgb" * 19 + "yyv"))
    estimators = [LogisticRegression(), LDA(), GaussianNB(), SVC(), NearestCentroid()]
    assert not any(assert_same_by_both_routes(estimators, frame, y, preprocess=True))


@pytest.mark.parametrize("scoring", ["f1", "roc_auc", "f1_macro"])
def test_a_search_scores_text_labels_as_scikit_learn_does(scoring):
    search = GridSearchCV(KNN(), {"n_neighbors": [1, 9]}, cv=2, scoring=scoring)
    assert_same_by_both_routes([search], *table(2))


@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision"])
@pytest.mark.parametrize(("n_classes", "n_rows"), [(2, 45), (3, 90)])
@needs_discriminants
def test_a_search_ranks_by_decision_values_as_scikit_learn_does(scoring, n_classes, n_rows):
    """With few rows a class, unregularised probabilities round to 1."""
    X, y = table(n_classes, n_rows, width=5, seed=1)
    grid = {"reg_param": [0.0, 0.001, 0.1, 0.9]}
    search = GridSearchCV(QDA(tol=1e-12), grid, cv=2, scoring=scoring)
    assert_same_by_both_routes([search], X, np.unique(y, return_inverse=True)[1])


def test_a_split_is_answered_alike_whatever_is_beside_it():
    rows = Rows.of(*table(3))
    training, folds = TrainingSet(rows, preprocess=True), assign_folds(rows.codes, 4, range(3), 0)
    estimators = [translate(each) for each in PLAIN + SEARCHES[:2]]
    together = training.out_of_fold(estimators, folds, with_scores=True)
    for estimator, joint in zip(estimators, together, strict=True):
        [alone] = training.out_of_fold([estimator], folds[1:2], with_scores=True)
        np.testing.assert_array_equal(alone.scores[0], joint.scores[1])


def test_a_fitted_model_answers_many_points_and_refuses_what_scikit_learn_refuses():
    (X, y), (points, labels) = table(3), table(3, n_rows=4_000, seed=1)
    training = TrainingSet(Rows.of(X, y), preprocess=False)
    for estimator in [SVC(), KNN(), NearestCentroid(), SEARCHES[0]]:
        found = training.fit(translate(estimator)).predict(Rows.of(points, labels))
        expected = clone(estimator).fit(X, y).predict(points)
        assert training.classes[found.labels].tolist() == expected.tolist()
    points[-1, 0] = np.nan
    with pytest.raises(ValueError, match="SVC does not accept missing values"):
        training.fit(translate(SVC())).predict(Rows.of(points, labels))


@pytest.mark.parametrize("seed", range(5))
def test_the_inner_folds_are_those_of_stratified_k_fold(seed):
    y = np.random.default_rng(seed).choice(4, 37, p=[0.1, 0.5, 0.05, 0.35])
    folds = _stratified_folds(y, 5)
    for fold, (_, held) in enumerate(StratifiedKFold(5).split(y, y)):
        assert np.flatnonzero(folds == fold).tolist() == held.tolist()


class OwnSVC(SVC):
    pass


@pytest.mark.parametrize(
    "estimator",
    [
        OwnSVC(),
        SVC(C=-1),
        SVC(kernel="sigmoid"),
        SVC(probability=True),
        SVC(decision_function_shape="ovo"),
        SVC(class_weight={0: 2}),
        LogisticRegression(solver="liblinear"),
        LogisticRegression(l1_ratio=1),
        LogisticRegression(max_iter=2),
        KNN(metric="cosine"),
        KNN(p=3),
        LDA(shrinkage=0.5),
        NearestCentroid(shrink_threshold=0.2),
        make_pipeline(Normalizer(), SVC()),
        make_pipeline(LDA(), SVC()),
        make_pipeline(SimpleImputer(add_indicator=True), SVC()),
        Pipeline([("twice", StandardScaler()), ("twice", SVC())]),
        GridSearchCV(SVC(), {"C": [0, 1]}),
        GridSearchCV(SVC(), {"D": [1]}),
        GridSearchCV(SVC(), {"C": [1]}, refit=False),
        GridSearchCV(SVC(), {"C": [1]}, cv=KFold(shuffle=True)),
        GridSearchCV(SVC(), {"C": [1]}, scoring=lambda *_: 0),
        GridSearchCV(STEPS, {"last": [SVC(), GaussianNB()]}),
    ],
    ids=lambda each: type(each).__name__,
)
def test_anything_else_takes_the_ordinary_route(estimator):
    with pytest.raises(Unsupported):
        accelerated(estimator)


def test_known_estimators_pass_the_probe():
    large = [KNN(101)] if IS_OLD else [KNN(101), make_pipeline(PCA(20), LDA(priors=[0.3, 0.7]))]
    for estimator in PLAIN + IMPUTING + SEARCHES[:1] + large:
        assert accelerated(estimator).estimator is estimator


@pytest.mark.skipif(not sklearn.__version__.startswith("1.6."), reason="for the lowest version")
@pytest.mark.parametrize("estimator", [LDA(), QDA()], ids=repr)
def test_the_discriminants_of_an_old_scikit_learn_take_the_ordinary_route(estimator):
    with pytest.raises(Unsupported):
        accelerated(estimator)


def test_the_probe_notices_another_scikit_learn(monkeypatch):
    usual = RidgeClassifier.decision_function
    monkeypatch.setattr(RidgeClassifier, "decision_function", lambda *a: usual(*a) * 1.001)
    with pytest.raises(Disagreement):
        accelerated(RidgeClassifier())

"""Whole tables under a splitter, and scorers on any labels, against `cross_val_score`."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis as QDA
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import (
    average_precision_score,
    class_likelihood_ratios,
    f1_score,
    hinge_loss,
    log_loss,
    make_scorer,
    roc_auc_score,
)
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestCentroid
from sklearn.svm import SVC

import metadask as md
from metadask.cli.study_file import read_study
from metadask.universes import Splits, Subsample

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
IS_ILL = X[:, 0] + RNG.normal(size=60) > 0.5
Y = np.where(IS_ILL, "ill", "well")
GROUPS = RNG.permutation(np.repeat([30, 4, 100, 7, 12, 9], 10))
QUICK = {"folds": 2, "repeats": 1}


def first_classifier(study, stored=None):
    """Its values on each dataset, without the cost of a store."""
    job = study._job()
    job.follow(stored)
    job.choose_routes({})
    units = job.layout().units[1:2]
    addresses = (job.sampling.address(index, 0) for index in range(study.n_datasets))
    return [job.compute(address, units, range(1))[0].values for address in addresses]


@pytest.mark.parametrize(
    "splitter",
    [
        StratifiedKFold(3),
        ShuffleSplit(2, test_size=0.3, random_state=3),
        TimeSeriesSplit(2),
        GroupKFold(3),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
def test_ground_truth_is_cross_val_score(splitter):
    groups = GROUPS if isinstance(splitter, GroupKFold) else None
    scoring = {
        "accuracy": "accuracy",
        "roc_auc": "roc_auc",
        "f1": make_scorer(f1_score, pos_label="ill"),
        "average_precision": make_scorer(
            average_precision_score, response_method="predict_proba", pos_label="ill"
        ),
    }
    universe = Splits({"t": (X, Y, groups)}, splitter)
    study = md.Study(universe, [GaussianNB()], scoring=list(scoring), preprocess=None, **QUICK)
    cells = first_classifier(study)
    expected = [
        cross_val_score(GaussianNB(), X, Y, groups=groups, cv=splitter, scoring=scoring[name])
        for name in sorted(scoring)
    ]
    np.testing.assert_allclose([cell["true_score"] for cell in cells], np.transpose(expected))
    np.testing.assert_allclose([1 - cell["true_error"] for cell in cells], expected[0])


def saturating(n_classes):
    """The test rows lie so far out that most probabilities round to 0 or 1."""
    rng = np.random.default_rng(1)
    y = np.arange(240) % n_classes
    X = rng.normal(size=(240, 3)) + np.eye(3)[y]
    X[60:] *= rng.uniform(1, 60, (180, 1))
    return X, y, [(np.arange(60), np.arange(60, 240))]


@pytest.mark.parametrize("accelerate", [True, False])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_scorer_gets_the_kind_of_score_that_it_prefers(run, n_classes, accelerate):
    X, y, cv = saturating(n_classes)
    models = {
        "logistic": LogisticRegression(),
        "lda": LDA(),
        "lsqr": LDA(solver="lsqr"),
        "qda": QDA(),
        "centroid": NearestCentroid(),
        "bayes": GaussianNB(),
        "search": GridSearchCV(QDA(), {"reg_param": [0.0, 0.5]}, cv=2),
        "huber": SGDClassifier("modified_huber", random_state=0),
        "built in": md.classifiers.get("qda"),
    }
    names = ["average_precision", "neg_brier_score", "roc_auc_ovr"]
    scoring = {name: name for name in [*names, "roc_auc" if n_classes == 2 else "top_k_accuracy"]}
    either = ("decision_function", "predict_proba")
    scoring["hinge"] = make_scorer(hinge_loss, response_method=either)
    options = {"scoring": scoring, "preprocess": None, "accelerate": accelerate, **QUICK}
    found = run(md.Study(Splits({"t": (X, y)}, cv), models, **options)).true_score.squeeze()
    for name, model in models.items():
        theirs = cross_validate(model, X, y, cv=cv, scoring=scoring)
        expected = [theirs[f"test_{scorer}"][0] for scorer in found.scorer.values]
        np.testing.assert_allclose(found.sel(classifier=name), expected, 1e-6, err_msg=name)
    by_probabilities = make_scorer(average_precision_score, response_method="predict_proba")
    [other] = cross_val_score(QDA(), X, y, cv=cv, scoring=by_probabilities)
    assert abs(found.sel(classifier="qda", scorer="average_precision") - other) > 0.01


@pytest.mark.parametrize("accelerate", [True, False])
def test_estimates_pool_decision_values(run, accelerate):
    X, y, _ = saturating(2)
    X, y, inner = X[:72], y[:72], KFold(6)
    universe = Splits({"t": (np.r_[X, X], np.r_[y, y])}, [(np.arange(72), np.arange(72, 144))])
    options = {"scoring": "roc_auc", "preprocess": None, "accelerate": accelerate, **QUICK}
    results = run(md.Study(universe, [QDA()], procedures=[inner], **options))
    values = cross_val_predict(QDA(), X, y, cv=inner, method="decision_function")
    shares = cross_val_predict(QDA(), X, y, cv=inner, method="predict_proba")[:, 1]
    assert abs(roc_auc_score(y, values) - roc_auc_score(y, shares)) > 1e-4
    assert results.estimated_score.item() == pytest.approx(roc_auc_score(y, values))


def test_a_store_of_release_1_goes_on_with_probabilities():
    X, y, cv = saturating(2)
    study = md.Study(Splits({"t": (X, y)}, cv), QDA(), scoring="roc_auc", preprocess=None, **QUICK)
    [today] = first_classifier(study)
    [then] = first_classifier(study, replace(study._job().layout(), release_1=True))
    expected = cross_val_score(QDA(), X, y, cv=cv, scoring="roc_auc_ovr")
    assert today["true_score"] != then["true_score"] == pytest.approx(expected)


def test_a_scorer_that_lists_its_labels_takes_a_test_fold_that_lacks_one():
    X, y = load_iris(return_X_y=True)
    cv = [(np.arange(0, 150, 2), np.arange(51, 150, 2))]
    scorer = make_scorer(log_loss, response_method="predict_proba", labels=[0, 1, 2])
    study = md.Study(Splits({"t": (X, y)}, cv), {"q": QDA()}, scoring={"loss": scorer}, **QUICK)
    expected = cross_val_score(study.estimator("q"), X, y, cv=cv, scoring=scorer)
    np.testing.assert_allclose(first_classifier(study)[0]["true_score"], expected)


def test_time_order_holds_inside_too(run):
    inner = TimeSeriesSplit(3)
    study = md.Study(Splits({"t": (X, Y)}, TimeSeriesSplit(2)), "lda", procedures=[inner], **QUICK)
    scores = cross_val_score(study.estimator("lda"), X[:40], Y[:40], cv=inner)
    assert run(study).estimated_error[0, 1].item() == pytest.approx(1 - scores.mean())


def test_tables_may_have_different_numbers_of_splits(run):
    tables = {
        "a": (X, Y, GROUPS % 5),
        "b": (X, Y, GROUPS % 4),
        "c": (X[:30], Y[:30], GROUPS[:30] % 5),
    }
    study = md.Study(Splits(tables, LeaveOneGroupOut()), "lda", folds=2, repeats=1)
    results = run(study).squeeze()
    assert "".join(results.source.values) == "abcabcabcb"
    for index in range(study.n_datasets):
        data = study.dataset(index)
        assert (data.source, len(data.y_test)) == (
            results.source[index],
            results.n_test_rows[index],
        )


@pytest.mark.parametrize(
    "universe",
    [
        lambda nested: Splits({"t": (X, Y)}, 3, nested=nested),
        lambda nested: Subsample({"t": (X, Y)}, min_test=5, nested=nested),
        lambda nested: Subsample({"t": (X, Y)}, min_test=5, stratify=True, nested=nested),
    ],
)
@pytest.mark.parametrize("nested", [True, False])
def test_training_sets_are_nested_on_request(universe, nested):
    study = md.Study(universe(nested), "lda", n_train=[8, 15, 30])
    small, middle, large = ({*study.dataset(1, n).X_train.index} for n in (8, 15, 30))
    assert (len(small), len(large)) == (8, 30)
    assert (small < middle < large) is nested


@pytest.mark.parametrize(
    ("splitter", "message"),
    [
        ([(np.arange(60), [])], "table 't'.*leaves the test fold of split 0 empty"),
        ([(np.arange(30), np.arange(20, 60))], "both trains and tests"),
        (KFold(70), "table 't', KFold cannot split 60 rows"),
        (GroupKFold(3), "groups"),
        ("five", "no splitter"),
    ],
)
def test_a_bad_splitter_is_refused(splitter, message):
    with pytest.raises(md.MetadaskError, match=message):
        Splits({"t": (X, Y)}, splitter)


def test_a_splitter_that_divides_groups_draws_a_warning():
    with pytest.warns(md.MetadaskWarning, match="one group on both sides"):
        Splits({"t": (X, Y, GROUPS)}, KFold(3))


@pytest.mark.parametrize(
    ("labels", "asked", "positive"),
    [
        (Y, None, IS_ILL),
        (Y, "well", ~IS_ILL),
        (Y, {"t": "well"}, ~IS_ILL),
        (~IS_ILL, None, ~IS_ILL),
        (1 + IS_ILL, None, ~IS_ILL),
        (np.where(IS_ILL, 2, 4), None, IS_ILL),
    ],
)
def test_the_positive_class(labels, asked, positive):
    train, test = np.arange(40), np.arange(40, 60)
    universe = Splits({"t": (X, labels)}, [(train, test)])
    scoring = ["f1", "positive_likelihood_ratio"]
    study = md.Study(universe, "lda", scoring=scoring, positive=asked, **QUICK)
    guesses = study.estimator("lda").fit(X[train], positive[train]).predict(X[test])
    expected = (
        f1_score(positive[test], guesses),
        class_likelihood_ratios(positive[test], guesses)[0],
    )
    np.testing.assert_allclose(first_classifier(study)[0]["true_score"], expected)


def test_another_positive_class_is_refused(run, tmp_path):
    def study(positive):
        return md.Study(Splits({"t": (X, Y)}, 2), "lda", scoring="f1", positive=positive, **QUICK)

    run(study(None), tmp_path / "s")
    assert study("ill").to_delayed(tmp_path / "s") == []
    with pytest.raises(md.MetadaskError, match="positive of table 't': 'ill' in the store"):
        study("well").to_delayed(tmp_path / "s")
    with pytest.raises(md.MetadaskError, match=r"'sick' is no label.*'well'"):
        study("sick").to_delayed(tmp_path / "new")


def test_auc_takes_three_classes_and_f1_says_why_it_does_not(run, tmp_path):
    X, y = load_iris(return_X_y=True)
    X, models = X[:, :2], {"nb": GaussianNB(), "svm": SVC()}
    universe = Splits({"t": (X, y)}, 2)
    study = md.Study(universe, models, scoring=["roc_auc", "f1"], preprocess=None, **QUICK)
    auc = run(study, tmp_path / "s").true_score.sel(scorer="roc_auc").squeeze()
    expected = cross_val_score(GaussianNB(), X, y, cv=2, scoring="roc_auc_ovr")
    np.testing.assert_allclose(auc.sel(classifier="nb"), expected)
    train, test = next(StratifiedKFold(2).split(X, y))
    values = SVC().fit(X[train], y[train]).decision_function(X[test])
    by_class = [roc_auc_score(y[test] == label, values[:, label]) for label in range(3)]
    assert auc.sel(classifier="svm")[0].item() == pytest.approx(np.mean(by_class))
    assert (
        md.read_failures(tmp_path / "s").cause.str.contains("f1 does not apply.*multiclass").all()
    )


def test_a_study_file_has_it_all(tmp_path, run):
    rows = [f"{a},{b},{c},{label}" for (a, b, c), label in zip(X, Y, strict=True)]
    (tmp_path / "t.csv").write_text("\n".join(["a,b,c,class", *rows]))
    (tmp_path / "study.toml").write_text("""
        folds = 2
        repeats = 1
        scoring = ["f1"]
        positive = "well"
        keep_params = true
        [universe]
        name = "splits"
        source = "t.csv"
        target = "class"
        splitter = { name = "KFold", n_splits = 2, shuffle = true }
        [classifiers]
        nb = { name = "sklearn.naive_bayes.GaussianNB", grid = { var_smoothing = [0.1, 1] } }
        [classifiers.tuned]
        name = "sklearn.model_selection.GridSearchCV"
        estimator = "sklearn.naive_bayes.GaussianNB"
        param_grid = { var_smoothing = [0.5] }
        cv = { name = "KFold", n_splits = 2 }
        [procedures]
        3cv = 3
        holdout = { name = "ShuffleSplit", n_splits = 1, test_size = 0.3 }
        "632+" = { name = "bootstrap632+", resamples = 4 }
    """)
    results = run(read_study(tmp_path / "study.toml"))
    names = ["nb var_smoothing=0.1", "nb var_smoothing=1", "tuned"]
    assert results.classifier.values.tolist() == names
    assert results.n_splits[0, 0].values.tolist() == [3, 1, 4]
    assert results.estimated_score.notnull().all()
    assert results.attrs["positive"] == {"t": "well"}
    assert md.best_params(results).var_smoothing.tolist() == [0.5, 0.5]

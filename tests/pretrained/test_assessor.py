import pickle

import numpy as np
import pandas as pd
import pytest
from metadask.points import audit_labels
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, make_moons
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import metadask as md


def logistic_problem(n_rows, seed):
    """With the true probability of class 1."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    truth = expit(2.5 * X[:, 0] - 1.5 * X[:, 1])
    return X, (rng.random(n_rows) < truth).astype(int), truth


def frame(n_rows, seed):
    X, y, _ = logistic_problem(n_rows, seed)
    table = pd.DataFrame(X, columns=list("abcd"), index=np.arange(n_rows) + 1000)
    table["kind"] = np.where(X[:, 1] > 0, "high", "low")
    table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(n_rows), "D")
    table.iloc[::9, 2] = np.nan
    return table, pd.Series(np.array(["no", "yes"])[y], table.index, dtype="category")


class LabelsOnly(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.tree_ = DecisionTreeClassifier(random_state=0).fit(X, y)
        return self

    def predict(self, X):
        return self.tree_.predict(X)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [md.PointAssessor("lda"), md.DynamicSelector(["lda", "tree"]), md.SelfTrainer("lda")],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learns_checks(estimator, share_members):
    share_members(folds=2)
    check_estimator(estimator.set_params(random_state=0))


def test_the_same_seed_gives_the_same_chances():
    X, y, _ = logistic_problem(30, 0)
    first, second = (md.PointAssessor(random_state=0).fit(X, y).correct_proba(X) for _ in "ab")
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(
    "base", [GaussianNB(), KNeighborsClassifier(), SVC(), Perceptron(), LabelsOnly()], ids=repr
)
def test_the_chances_are_near_the_true_ones(base, share_members):
    share_members()
    (X, y, _), (points, _, truth) = logistic_problem(200, 0), logistic_problem(1000, 1)
    assessor = md.PointAssessor(base, random_state=0).fit(X, y)
    labels = assessor.predict(points)
    assert (labels == clone(base).fit(X, y).predict(points)).all()
    true_chances, chances = np.where(labels, truth, 1 - truth), assessor.correct_proba(points)
    assert np.abs(chances - true_chances).mean() < 0.07
    assert chances.mean() == pytest.approx(true_chances.mean(), abs=0.05)
    assert hasattr(assessor, "predict_proba") == hasattr(base, "predict_proba")


def test_it_beats_a_classifiers_own_confidence_on_ten_classes():
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    train, test = order[:150], order[150:750]
    assessor = md.PointAssessor(GaussianNB(), random_state=0).fit(X[train], y[train])
    right = assessor.predict(X[test]) == y[test]
    own = roc_auc_score(right, assessor.predict_proba(X[test]).max(axis=1))
    assert roc_auc_score(right, assessor.correct_proba(X[test])) > max(0.9, own + 0.1)


def test_a_classifier_that_sees_more_than_the_panel_is_trusted():
    class Parity(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            return self

        def predict(self, X):
            return X[:, 0].astype(int) % 2

    X = np.random.default_rng(0).integers(10**6, size=(400, 2)).astype(float)
    assessor = md.PointAssessor(Parity(), random_state=0).fit(X[:200], Parity().predict(X[:200]))
    assert assessor.correct_proba(X[200:]).mean() > 0.9


@pytest.mark.parametrize("base", ["tree", GaussianNB()], ids=repr)
def test_raw_tables_are_matched_by_name_and_each_row_stands_alone(base, share_members):
    share_members()
    (X, y), (new, _) = frame(80, 0), frame(30, 1)
    assessor = pickle.loads(pickle.dumps(md.PointAssessor(base, random_state=0).fit(X, y)))
    new.iloc[0, 4] = "unseen"
    found = assessor.assess(new.iloc[:, ::-1].assign(extra=1))
    assert found.index.equals(new.index)
    assert found["prediction"].tolist() == assessor.predict(new).tolist()
    alone = [assessor.correct_proba(new.iloc[[row]])[0] for row in range(3)]
    assert alone == pytest.approx(found["correct_proba"].iloc[:3].tolist(), abs=1e-6)
    with pytest.raises(md.MetadaskError, match="lacks columns"):
        assessor.correct_proba(new.drop(columns="kind"))


@pytest.mark.parametrize("kind", [md.PointAssessor, md.DynamicSelector])
def test_a_wild_value_is_marked_and_earns_no_trust(kind, share_members):
    share_members()
    X, y, _ = logistic_problem(200, 0)
    assessor = kind("logistic", random_state=0).fit(X, y)
    found = assessor.assess(np.array([[2, 0, 0, 0], [2_000, 0, 0, 0], [2, 0, 0, 50]]))
    assert found.columns[-3:].tolist() == ["prediction", "correct_proba", "unusual"]
    assert found["unusual"].tolist() == [False, True, True]
    # Without its first value, the second row is as likely to be of either class.
    assert found["correct_proba"][1] == pytest.approx(0.5, abs=0.15)
    assert found["correct_proba"][0] > 0.9
    assert assessor.assess(logistic_problem(500, 1)[0])["unusual"].mean() < 0.03


def test_a_pipeline_that_fails_in_a_fold_gives_a_warning_and_still_works():
    X, y = frame(60, 0)
    X.iloc[0, 4] = "once"
    encode = make_column_transformer((OneHotEncoder(), ["kind"]), ("passthrough", ["a"]))
    with pytest.warns(md.MetadaskWarning, match="failed in 1 of the folds"):
        assessor = md.PointAssessor(make_pipeline(encode, LogisticRegression())).fit(X, y)
    assert np.isfinite(assessor.correct_proba(X)).all()


def test_groups_keep_copies_from_vouching_for_each_other():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 4)
    X, y = rng.normal(size=(40, 3))[groups], rng.integers(2, size=40)[groups]
    assessor = md.PointAssessor("1nn", random_state=0)
    assert assessor.fit(X, y).cv_accuracy_ > 0.95
    assert assessor.fit(X, y, groups).correct_proba(rng.normal(size=(100, 3))).mean() < 0.7


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (np.zeros((12, 2)), [0, 1] * 6),
        (np.full((12, 2), np.nan), [True, False] * 6),
        (np.arange(8.0).reshape(4, 2) * 1e290, [0, 0, 0, 1]),
        (np.random.default_rng(0).normal(size=(12, 500)), list("abcdefghijkl")),
    ],
    ids=["constant", "missing", "huge", "singletons"],
)
def test_degenerate_tables_give_chances(X, y):
    chances = md.PointAssessor("rbf_svm", random_state=0).fit(X, y).correct_proba(X * 3 + 1)
    assert ((chances >= 0) & (chances <= 1)).all()


@pytest.mark.parametrize(
    ("estimator", "y", "words"),
    [
        (md.PointAssessor(), [0, 1] * 100, "but there are 200 labels"),
        (md.PointAssessor(), ["a", "b", None] * 70, "missing"),
        (md.PointAssessor(), ["a", 1] * 105, "mixes"),
        (md.PointAssessor(), range(210), "limit is 200"),
        (md.PointAssessor("forrest"), [0, 1] * 105, "forrest"),
        (md.PointAssessor(SVC(C=-1)), [0, 1] * 105, "could not be fitted"),
        (md.PointAssessor(model=__file__), [0, 1] * 105, "not a saved"),
        (md.DynamicSelector([]), [0, 1] * 105, "at least one"),
        (md.SelfTrainer(threshold=2), [0, 1] * 105, "threshold"),
        (md.SelfTrainer(), [-1] * 210, "no labelled rows"),
    ],
)
def test_bad_input_is_named(estimator, y, words):
    with pytest.raises(md.MetadaskError, match=words):
        estimator.fit(np.zeros((210, 1)), y)


def test_dynamic_selection_joins_two_experts_on_their_own_halves():
    X = np.random.default_rng(0).normal(size=(900, 3))
    y = np.where(X[:, 0] > 0, X[:, 1], X[:, 2]) > 0
    experts = {
        name: make_pipeline(make_column_transformer(("passthrough", [column])), GaussianNB())
        for name, column in {"right": 1, "left": 2}.items()
    }
    selector = md.DynamicSelector(experts, random_state=0).fit(X[:300], y[:300])
    assert selector.cv_accuracy_.max() < 0.82 < 0.92 < selector.score(X[300:], y[300:])
    disputed = X[300:][X[300:, 1] * X[300:, 2] < 0]
    chosen = selector.assess(disputed)["classifier"]
    assert ((chosen == "right") == (disputed[:, 0] > 0)).mean() > 0.85


def test_self_training_accepts_the_labels_that_are_right(share_members):
    share_members()
    X, y = make_moons(400, noise=0.15, random_state=0)
    names = np.array(["in", "out"], dtype=object)[y]
    given = np.arange(400) < 60
    trainer = md.SelfTrainer(LogisticRegression(), random_state=0)
    trainer.fit(X, np.where(given, names, None))
    accepted = trainer.labeled_iter_ > 0
    assert (trainer.labeled_iter_[given] == 0).all()
    assert accepted.sum() > 150
    assert (trainer.transduction_[accepted] == names[accepted]).mean() > 0.98
    assert trainer.score(X, names) < 0.9
    known = trainer.labeled_iter_ >= 0
    refitted = LogisticRegression().fit(X[known], trainer.transduction_[known])
    assert trainer.estimator_.coef_ == pytest.approx(refitted.coef_)
    assert (clone(trainer).fit(X, np.where(given, y, -1)).labeled_iter_ > 0).tolist() == [*accepted]


def test_an_audit_lists_swapped_labels_first():
    X, y = make_moons(200, noise=0.1, random_state=0)
    swapped = [3, 50, 120, 199]
    found = audit_labels(X, y ^ np.isin(np.arange(200), swapped))
    assert sorted(found.index[:4]) == swapped
    assert found.loc[swapped, "alternative"].tolist() == y[swapped].tolist()


def test_every_candidate_of_the_selector_can_be_assessed(share_members):
    share_members(folds=2)
    X, y, _ = logistic_problem(30, 0)
    for name, candidate in md.MetaSelector(folds=2).fit(X, y).candidates_.items():
        assessor = md.PointAssessor(name, random_state=0).fit(X, y)
        assert ((assessor.correct_proba(X) > 0) & (assessor.correct_proba(X) < 1)).all()
        if name not in md.classifiers.names():
            np.testing.assert_array_equal(assessor.predict(X), candidate.fit(X, y).predict(X))


def test_a_long_table_is_judged_on_a_sample_that_holds_every_class(monkeypatch):
    monkeypatch.setattr("metadask.pretrained.assessor.judge._MOST_ROWS", 60)
    X, y, _ = logistic_problem(2_000, 0)
    y[7] = 2
    assessor = md.PointAssessor("lda", random_state=0).fit(X, y)
    assert assessor.correct_proba(X).mean() == pytest.approx(assessor.score(X, y), abs=0.1)


def test_an_audit_does_not_doubt_a_class_for_being_rare():
    rng, y = np.random.default_rng(1), np.arange(120) < 18
    found = audit_labels(rng.normal(size=(120, 4)) + 0.4 * y[:, None], y)
    assert found.nsmallest(16, "label_proba")["label"].sum() > 14 > 12 >= found["label"][:16].sum()

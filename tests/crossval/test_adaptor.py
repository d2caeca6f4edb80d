import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from metadask import MetadaskError, classifiers
from metadask.crossval import TrainingSet, error_rate
from metadask.crossval.adaptor import DECISIONS, NO_SCORES, PROBABILITIES, answers_of
from metadask.crossval.metrics import row_weights
from metadask.tables import Rows

CLASSES = np.array(["a", "b", "c"])
CODES = np.arange(30) % 3
X = np.random.default_rng(0).normal(size=(30, 2)) + CODES[:, None]
ROWS = Rows.of(X, CLASSES[CODES])


class NeedsFirstRow(GaussianNB):
    def fit(self, rows, y):
        if X[0, 0] not in rows and len(rows) < 20:
            raise RuntimeError("too few")
        return super().fit(rows, y)


@pytest.mark.parametrize(
    ("estimator", "method"),
    [(GaussianNB(), "predict_proba"), (RidgeClassifier(), "decision_function")],
)
def test_out_of_fold_scores_are_scikit_learns(estimator, method):
    folds = np.arange(30) % 4
    training_set = TrainingSet(ROWS, preprocess=False)
    [found] = training_set.out_of_fold([estimator], folds[None], with_scores=True)
    wanted = cross_val_predict(estimator, X, CODES, cv=PredefinedSplit(folds), method=method)
    np.testing.assert_allclose(found.scores[0], wanted)
    assert (found.labels[0] == wanted.argmax(axis=1)).all()


def test_a_failing_fold_loses_its_repeat_and_no_other():
    folds = np.array([(np.arange(30) + 1) % 2, np.arange(30) % 5])
    [found] = TrainingSet(ROWS, preprocess=False).out_of_fold([NeedsFirstRow()], folds)
    assert str(found.error) == "too few"
    assert (found.labels[0] == -1).all()
    assert (found.labels[1] >= 0).all()


@pytest.mark.parametrize(
    ("estimator", "kind", "impossible"),
    [
        (LogisticRegression(), PROBABILITIES, 0),
        (classifiers.get("lda"), PROBABILITIES, 0),
        (RidgeClassifier(), DECISIONS, -np.inf),
        (SVC(decision_function_shape="ovo"), NO_SCORES, 0),
    ],
)
def test_answers_keep_a_place_for_a_class_that_training_lacks(estimator, kind, impossible):
    train = ROWS.take(np.flatnonzero(CODES != 1))
    found = TrainingSet(train, preprocess=False).answers(estimator, ROWS, CLASSES)
    assert found.kind == kind
    assert (CLASSES[found.labels] == estimator.fit(train.raw, train.labels).predict(X)).all()
    assert (found.scores.argmax(axis=1) == found.labels).all()
    assert (found.scores[:, 1] == impossible).all()


def test_one_class_in_training_is_predicted_without_a_fit():
    training_set = TrainingSet(ROWS.take(np.flatnonzero(CODES == 2)), preprocess=False)
    assert (training_set.answers(LogisticRegression(), ROWS, CLASSES).labels == 2).all()


def test_labels_from_outside_the_classes_are_refused():
    with pytest.raises(MetadaskError, match="not among the training classes"):
        answers_of(GaussianNB().fit(X, CODES + 5), X, np.arange(3))


@pytest.mark.parametrize(
    ("metric", "score"), [("error", accuracy_score), ("balanced_error", balanced_accuracy_score)]
)
def test_a_metric_and_its_row_weights_are_scikit_learns(metric, score):
    y = np.repeat([0, 1, 2], [20, 7, 3])
    assert error_rate(CODES, y, metric) == pytest.approx(1 - score(y, CODES))
    assert (y != CODES) @ row_weights(y, metric) == pytest.approx(1 - score(y, CODES))

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr, softmax
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import metadask as md
from metadask.ensemble.members.catalogue import MEMBERS
from metadask.ensemble.members.encodings import ClassShares
from metadask.ensemble.members.smooth import OneAxis
from metadask.ensemble.members.sparse_probit import SparseProbit
from metadask.pretrained.pooling.recalibration import Recalibration
from metadask.tables import Coded


def test_the_sparse_probit_finds_the_one_column_that_matters():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2_300, 30))
    truth = ndtr(1.2 * X[:, 3] - 0.4)
    y = rng.random(300) < truth[:300]

    def miss(model, columns):
        found = model.fit(X[:300, columns], y).predict_proba(X[300:, columns])
        return np.abs(found[:, 1] - truth[300:]).mean()

    model = SparseProbit()
    assert miss(model, slice(None)) < miss(LogisticRegression(), [3]) + 0.01
    assert miss(model, slice(None)) < miss(LogisticRegression(), slice(None)) / 2
    assert np.abs(np.delete(model.model_.means[0, :-1], 3)).max() < 0.1


def test_one_axis_finds_the_order_of_graded_classes_whatever_their_names():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_100, 4))
    y = np.array([2, 0, 3, 1])[np.digitize(X[:, 0] + X[:, 1], [-1, 0, 1])]
    assert OneAxis().fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.8


def test_no_training_rows_class_share_rests_on_its_own_label():
    y = np.random.default_rng(0).integers(2, size=40)
    unique = Coded(np.arange(40.0)[:, None], np.array([40]))
    shares = ClassShares(unique, np.eye(2)[y])
    assert not shares.own.any()
    assert abs(np.corrcoef(shares.of(unique)[:, 0], y)[0, 1]) == pytest.approx(1)


def test_recalibration_finds_a_known_slope_and_shift():
    logits = np.random.default_rng(0).normal(size=(1, 200, 3))
    log_prior = np.log([0.6, 0.3, 0.1])
    target = softmax(1.8 * logits[0] + 0.6 * log_prior, axis=1)
    found = Recalibration.fit(logits, target, log_prior, may_shift=True)
    assert [*found.slopes, *found.shifts] == pytest.approx([1.8, 0.6], abs=1e-3)
    assert Recalibration.fit(logits, target, log_prior, may_shift=False).shifts == 0


def test_that_a_number_is_missing_is_a_signal():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 3)), rng.random(400) < 0.4
    X[y, 0] = np.nan
    assert md.MetaEnsemble(random_state=0).fit(X[:60], y[:60]).score(X[60:], y[60:]) > 0.99


def test_candidates_replace_the_members_and_are_calibrated(share_members):
    share_members()
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_150, 1)) + rng.normal(0, 0.1, (1_150, 6))
    truth = expit(1.5 * X[:, 0])
    y = rng.random(1_150) < truth
    candidates = {"bayes": "naive_bayes", "dummy": DummyClassifier(strategy="uniform")}
    model = md.MetaEnsemble(candidates, random_state=0).fit(X[:150], y[:150])
    assert model.weights_.sum() == pytest.approx(1)
    assert set(model.weights_.index) == {"bayes", "dummy"}
    rivals = md.MetaEnsemble(random_state=0), GaussianNB()
    models = model, *(each.fit(X[:150], y[:150]) for each in rivals)
    ours, due, bayes = (each.predict_proba(X[150:]).max(axis=1).mean() for each in models)
    assert abs(ours - due) < 0.02 < 0.1 < bayes - due


def test_a_pipeline_that_sees_more_than_the_members_gets_the_weight():
    X = pd.DataFrame(np.random.default_rng(0).integers(10**6, size=(300, 2)), columns=["a", "b"])
    parity = make_column_transformer((FunctionTransformer(lambda rows: rows % 2), ["a"]))
    candidates = {"all": "default", "mine": make_pipeline(parity, LogisticRegression())}
    model = md.MetaEnsemble(candidates, random_state=0).fit(X[:100], X["a"][:100] % 2)
    assert set(model.weights_.index) == {*MEMBERS, "mine"}
    assert model.weights_["mine"] > 0.7
    assert model.score(X[100:], X["a"][100:] % 2) == 1


def test_it_says_when_a_table_is_outside_its_range():
    with pytest.warns(md.MetadaskWarning, match="8 rows, not 12 to 2,000"):
        md.MetaEnsemble().fit(np.arange(8.0)[:, None], [0, 1] * 4)
    with pytest.raises(md.MetadaskError, match="limited to 20,000"):
        md.MetaEnsemble().fit(np.zeros((20_002, 1)), np.arange(20_002) % 2)

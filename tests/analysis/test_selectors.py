from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.dummy import DummyClassifier
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB

import metadask as md
from metadask.analysis.selection.reading import meta_dataset_of
from tests.analysis.made_up import results_of


def noisy_cv(n=1_500, hint_weight=0.0, seed=0):
    """True errors that differ by chance and by a hint, and CV errors that miss the hint."""
    rng = np.random.default_rng(seed)
    hint = rng.uniform(-1, 1, n)
    seen = 0.3 + rng.normal(0, 0.02, (n, 2))
    truth = seen + np.outer(np.abs(hint) - 0.5, [hint_weight, -hint_weight])
    return results_of(seen + rng.normal(0, 0.02, (n, 2)), truth, feature=hint)


def test_regret_finds_what_no_linear_rule_can():
    scores = md.evaluate(noisy_cv(hint_weight=0.15), ["regret", "pairwise"], folds=3).squeeze()
    assert scores.regret_cut_low.loc["regret"] > 0.7
    assert scores.regret_cut_high.loc["pairwise"] < 0.2


@pytest.mark.parametrize("selector", ["regret", "hybrid", "pairwise"])
def test_nothing_is_lost_where_cv_is_the_best_rule(selector):
    assert abs(md.evaluate(noisy_cv(), selector, folds=3).regret_cut.item()) < 0.05


@pytest.mark.parametrize("selector", ["regret", "hybrid", "pairwise"])
def test_a_biased_cv_is_corrected(selector):
    results = noisy_cv()
    results["cv_error"] = results.cv_error + 0.06 * (results.classifier == "a")
    assert md.evaluate(results, selector, folds=3).regret_cut_low.item() > 0.25


def test_expected_regret_matches_the_closed_form():
    experience = meta_dataset_of(noisy_cv(4_000))
    found = md.selectors.Regret().fit(experience).expected_regrets(experience.evidence)
    gap, spread = np.diff(experience.evidence.cv)[:, 0] / 2, 0.02
    expected = gap * norm.cdf(gap / spread) + spread * norm.pdf(gap / spread)
    assert np.abs(found[:, 1] - expected).mean() < 0.001


def test_hybrid_follows_cv_when_its_learner_knows_less():
    rng = np.random.default_rng(0)
    truth = rng.uniform(0.1, 0.4, (300, 3))
    results = results_of(truth, truth, feature=rng.random(300))
    scores = md.evaluate(results, ["lda", "hybrid"], features=["hint"], folds=3).squeeze()
    assert scores.regret.loc["lda"] > 0.05
    assert scores.regret.loc["hybrid"] == 0


def width(X, y):
    return X.shape[1]


@pytest.fixture(scope="module")
def on_tables(client, tmp_path_factory):
    loaders = {"cancer": load_breast_cancer, "iris": load_iris, "wine": load_wine}
    study = md.Study(
        md.universes.Subsample({name: load(return_X_y=True) for name, load in loaders.items()}),
        {"1nn": "1nn", "stump": "stump", "lda": md.classifiers.thesis("lda"), "nb": GaussianNB()}
        | {"fisher": "fisher"},
        draws_per_table=5,
        n_train=[30, 45],
        folds=3,
        repeats=2,
        measures=["F1", width],
        keep_predictions=True,
    )
    return study.run(tmp_path_factory.mktemp("selectors") / "store", client)


def test_evidence_from_kept_predictions(on_tables):
    results = on_tables.sel(n_train=30)
    found = meta_dataset_of(results, features=["predictions"]).evidence.by_classifier
    cancer = results.isel(dataset=0).dropna("row", subset=["cv_class_score"], how="all").load()
    assert cancer.source == "cancer"
    scores = cancer.cv_class_score.sel(classifier="fisher").values[..., 1]
    auc = np.mean([roc_auc_score(cancer.train_label, repeat) for repeat in scores])
    assert 1 - found["rank_loss"][0, 4] == pytest.approx(auc, abs=0.005)
    labels = cancer.cv_label.values
    assert found["disagreement"][0, 0] == pytest.approx(np.mean(labels[1:] != labels[0]))
    assert "brier" in md.evaluate(results, "lda", folds=2).attrs["features"]
    with pytest.raises(md.MetadaskError, match="keep_predictions"):
        md.evaluate(noisy_cv(20), "lda", features=["predictions"])


@pytest.fixture(scope="module")
def trained(on_tables):
    return md.StudySelector.train(on_tables)


def test_a_selector_is_saved_loaded_and_applied(trained, tmp_path):
    trained.save(tmp_path / "selector.npz")
    X, y = load_wine(return_X_y=True, as_frame=True)
    own = {"classifiers": {"nb": GaussianNB()}, "measures": [width]}
    ranking = md.StudySelector.load(tmp_path / "selector.npz").rank(X[::4], y[::4], **own)
    pd.testing.assert_frame_equal(ranking, trained.rank(X[::4], y[::4], **own))
    assert ranking.index[-1] == "stump"
    assert ranking.cv_error["stump"] > 0.25 > ranking.cv_error["nb"]
    assert (ranking.expected_regret >= 0).all()


def test_a_selector_goes_by_the_score_that_it_learned(run, tmp_path):
    options = {"n_datasets": 3, "n_train": 30, "n_test": 50, "repeats": 1, "scoring": "recall"}
    own = {"nb": GaussianNB(), "first": DummyClassifier()}
    results = run(md.Study("banana", own, **options))
    md.StudySelector.train(results, score="recall").save(tmp_path / "selector.npz")
    rank = partial(md.StudySelector.load(tmp_path / "selector.npz").rank, classifiers=own)
    X, y = np.random.default_rng(0).normal(size=(30, 2)), ["well"] * 20 + ["ill"] * 10
    assert rank(X, y).cv_score["first"] == 0
    assert rank(X, y, positive="well").cv_score["first"] == 1
    with pytest.raises(md.MetadaskError, match="recall"):
        rank(X, list("abc") * 10)


def test_what_a_saved_selector_cannot_remember_is_asked_for(on_tables, trained):
    X, y = load_iris(return_X_y=True)
    with pytest.raises(md.MetadaskError, match="'nb' is not built in"):
        trained.rank(X, y)
    with pytest.raises(md.MetadaskError, match="'nb' is not the study's"):
        trained.rank(X, y, classifiers={"nb": GaussianNB(var_smoothing=1)})
    with pytest.raises(md.MetadaskError, match="'width' is your own"):
        trained.rank(X, y, classifiers={"nb": GaussianNB()})
    built_in = md.StudySelector.train(on_tables, classifiers=["1nn", "lda"], features=["F1"])
    with pytest.warns(md.MetadaskWarning, match="learned from 30 to 45 rows"):
        built_in.rank(X, y)

import numpy as np
import pytest
import xarray as xr
from sklearn.tree import DecisionTreeClassifier

import metadask as md
from metadask.analysis.selection import reading
from metadask.analysis.selection.reading import meta_dataset_of
from metadask.analysis.selectors.registry import SELECTORS
from metadask.store import Status
from tests.analysis.made_up import results_of


@pytest.fixture(scope="module")
def stored(client, tmp_path_factory):
    study = md.Study(
        "gaussian-banana",
        ["nearest_mean", "1nn", "fisher"],
        n_datasets=300,
        n_train=[20, 60],
        n_test=300,
        repeats=2,
        measures=["n_train", "F1"],
    )
    return study.run(tmp_path_factory.mktemp("evaluation") / "store", client)


def test_scores_worked_out_by_hand():
    cv = [[0.1, 0.2], [0.3, 0.3], [0.2, 0.1], [0.1, 0.3]]
    truth = [[0.1, 0.3], [0.4, 0.2], [0.1, 0.5], [0.2, 0.2]]
    scores = md.evaluate(results_of(cv, truth), ["cv", "random", "oracle"]).squeeze("n_train")
    np.testing.assert_allclose(scores.selection_error, [1.5 / 4, 1.5 / 4, 0])
    np.testing.assert_allclose(scores.regret, [0.5 / 4, 0.4 / 4, 0])
    np.testing.assert_allclose(scores.regret_max, [0.4, 0.4, 0])
    np.testing.assert_allclose(scores.regret_cut, [0, 0.2, 1])
    assert scores.regret_variance.loc["cv"] == pytest.approx((0.02 + 0.16) / 4 - 0.125**2)
    np.testing.assert_allclose(scores.best_share, [2.5 / 4, 1.5 / 4])
    first = md.evaluate(results_of(cv, truth), "cv", ties="first")
    assert first.selection_error.item() == 2 / 4


def test_a_failure_counts_as_the_majority_rule_and_pending_datasets_are_counted():
    cv, truth = [[0.45, np.nan], [0.1, np.nan]], [[0.3, np.nan], [0.1, np.nan]]
    status = [[Status.OK, Status.FAILED], [Status.OK, Status.PENDING]]
    with pytest.warns(md.MetadaskWarning, match="1 datasets are still pending"):
        scores = md.evaluate(results_of(cv, truth, status=status), "cv").squeeze()
    assert scores.regret == pytest.approx(0.2)
    assert (scores.n_datasets, scores.n_pending, scores.n_failed.loc["b"]) == (1, 1, 1)


def test_a_selector_cannot_learn_a_family_that_it_is_judged_on():
    families = np.repeat(np.arange(100), 8)
    winners = np.random.default_rng(0).integers(2, size=100)[families]
    results = results_of(
        np.zeros((800, 2)), np.eye(2)[winners], families=families, feature=families
    )

    def error(split):
        return md.evaluate(
            results, DecisionTreeClassifier(), split=split, folds=5
        ).selection_error.item()

    assert error("plain") == 0
    assert error("grouped") > 0.35
    assert error("half") > 0.3


def test_any_selector_can_be_the_baseline():
    results = results_of([[0.1, 0.2]] * 4, [[0.3, 0.2]] * 4)
    scores = md.evaluate(results, ["cv", "random", "oracle"], baseline="random").squeeze()
    np.testing.assert_allclose(scores.regret_vs_baseline, [0.05, 0, -0.05], atol=1e-12)


def test_a_slow_learner_gets_a_bounded_sample():
    experience = meta_dataset_of(results_of(np.eye(2)[[0, 1] * 30], np.eye(2)[[0, 1] * 30]))
    assert (
        len(md.selectors.Winner("knn", max_train=25).fit(experience).fitted_.training_set.y) == 25
    )


def test_one_family_is_too_few_to_learn_from():
    results = results_of(np.eye(2), np.eye(2), families=[0, 0])
    assert np.isnan(md.evaluate(results, "cv").regret_low.item())
    with pytest.raises(md.MetadaskError, match="two or more families"):
        md.evaluate(results, "lda")


@pytest.mark.parametrize("selector", [name for name, make in SELECTORS.items() if make().learns])
def test_a_constant_winner_and_undefined_features_are_no_obstacle(selector):
    results = results_of([[0.2, 0.1]] * 30, [[0.1, 0.2]] * 30, feature=np.full(30, np.nan))
    assert md.evaluate(results, selector, folds=2).regret.item() == 0


def test_the_order_of_classifiers_changes_nothing(stored):
    selectors = [name for name in SELECTORS if name != "one_se"]  # It is defined by the order.
    stored = stored.sel(n_train=[20]).compute()
    forwards = md.evaluate(stored, selectors, folds=2)
    backwards = md.evaluate(stored.isel(classifier=slice(None, None, -1)), selectors, folds=2)
    xr.testing.assert_equal(forwards, backwards.sel(classifier=stored.classifier))


def test_reading_in_small_runs_changes_nothing(stored, monkeypatch):
    whole = md.evaluate(stored, ["cv", "lda"], max_train=100, folds=2)
    monkeypatch.setattr(reading, "_VALUES_AT_ONCE", 2_500)
    xr.testing.assert_allclose(md.evaluate(stored, ["cv", "lda"], max_train=100, folds=2), whole)
    assert (whole.n_meta_train == 100).all()


def test_a_pick_can_be_judged_at_a_larger_size(stored):
    cv = stored.cv_error.sel(n_train=20).mean("repeat").values.round(9)
    truth = stored.true_error.sel(n_train=60).values
    expected = np.mean(truth[np.arange(300), cv.argmin(axis=1)] - truth.min(axis=1))
    scores = md.evaluate(stored, "cv", true_size=60, ties="first")
    assert scores.regret.sel(n_train=20).item() == pytest.approx(expected)


def test_a_score_is_maximised(run):
    study = md.Study(
        "banana", ["1nn", "fisher"], n_datasets=8, n_test=99, repeats=1, scoring="accuracy"
    )
    results = run(study)
    by_error, by_score = (md.evaluate(results, "random", score=s) for s in (None, "accuracy"))
    assert by_error.regret > 0
    for name in ("regret", "best_share"):
        np.testing.assert_allclose(by_score[name], by_error[name])


def test_only_what_is_needed_is_read(stored):
    def refuse(block):
        raise AssertionError("meta_feature was read")

    data = stored.meta_feature.data
    trapped = stored.assign(
        meta_feature=stored.meta_feature.copy(data=data.map_blocks(refuse, meta=data._meta))
    )
    assert md.evaluate(trapped, "lda", features=["cv_error"], folds=2).regret.notnull().all()
    with pytest.raises(AssertionError, match="was read"):
        md.evaluate(trapped, "lda")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"selectors": ["oracel"]}, "Did you mean 'oracle'"),
        ({"features": ["true_error"]}, "Unknown meta-feature 'true_error'"),
        ({"classifiers": ["2nn"]}, "Did you mean '1nn'"),
        ({"true_size": 100}, "stored sizes"),
        ({"score": "roc_auc"}, "Unknown score"),
    ],
)
def test_bad_arguments_are_named(stored, options, message):
    with pytest.raises(md.MetadaskError, match=message):
        md.evaluate(stored, **options)


class Meddler(md.selectors.Selector):
    def __init__(self, answer=lambda cv: cv):
        self.answer = answer

    def fit(self, experience):
        experience.truth[:, 0] += 1
        return self

    def losses(self, evidence):
        evidence.cv[:, 0] += 1
        return self.answer(evidence.cv)


def test_a_selector_that_edits_its_input_changes_no_other():
    results = results_of(*np.random.default_rng(0).random((2, 30, 2)))
    others = {"cv": "cv", "single_best": "single_best"}
    beside = md.evaluate(results, {"mine": Meddler(), **others}, folds=2)
    alone = md.evaluate(results, others, folds=2)
    xr.testing.assert_allclose(beside.drop_sel(selector="mine"), alone, rtol=1e-12, atol=1e-12)
    assert beside.pick_share.sel(selector="mine", classifier="b") == 1


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda cv: cv * [1, np.nan], "NaN losses"),
        (lambda cv: cv.argmin(axis=1), "losses of shape"),
        (lambda cv: cv[:, :1], "losses of shape"),
        (lambda cv: ["a"], "losses that are not numbers"),
    ],
)
def test_unusable_losses_name_their_selector(answer, message):
    results = results_of(*np.random.default_rng(0).random((2, 30, 2)))
    with pytest.raises(md.MetadaskError, match=f"'mine' gave {message}"):
        md.evaluate(results, {"mine": Meddler(answer)}, folds=2)

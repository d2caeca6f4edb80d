import numpy as np
import pandas as pd
import pytest
import xarray as xr

import metadask as md

NAMES = {"dataset": "task", "classifier": "model", "truth": "accuracy", "greater_is_better": True}


@pytest.fixture
def frame():
    """ "wide" is 0.1 better on the odd tasks, and 0.2 worse on the even ones."""
    rows = [
        (f"t{task:02}", model, 0.7 + task / 1000 + gain, task % 2, f"f{task // 2}")
        for task in range(20)
        for model, gain in {"wide": 0.1 if task % 2 else -0.2, "narrow": 0}.items()
    ]
    return pd.DataFrame(rows, columns=["task", "model", "accuracy", "odd", "origin"])


def regrets(results, *selectors, **options):
    scores = md.evaluate(results, *selectors, **options)
    return scores["regret"].isel(n_train=0).to_series().round(9).to_dict()


def test_values_alone_are_judged_in_their_own_units_and_the_frame_stays(frame):
    before = frame.copy()
    results = md.from_frame(frame, **NAMES)
    pd.testing.assert_frame_equal(frame, before)
    assert regrets(results) == {"single_best": 0.05, "random": 0.075, "oracle": 0}
    assert not [name for name in md.evaluate(results) if "cv" in name or "cut" in name]
    seconds = frame.assign(accuracy=1000 * (1 - frame["accuracy"]))
    results = md.from_frame(seconds, **NAMES | {"greater_is_better": False})
    assert regrets(results, score="accuracy")["single_best"] == 50
    for selector, cause in {"cv": "no CV", "one_se": "no CV", "lda": "meta-feature"}.items():
        with pytest.raises(md.MetadaskError, match=cause):
            md.evaluate(results, [selector])


def test_trained_selectors_use_the_features_alone(frame):
    results = md.from_frame(frame, **NAMES, features="odd", family="origin")
    found = regrets(results, ["regret", "pairwise"], folds=2)
    assert found == {"regret": 0, "pairwise": 0}
    assert md.evaluate(results, ["random"])["n_families"] == 10
    with pytest.raises(md.MetadaskError, match="no CV"):
        md.evaluate(results, ["hybrid"])


def test_the_order_of_rows_and_the_form_of_features_do_not_matter(frame):
    expected = md.from_frame(frame, **NAMES, features=["odd"])
    features = frame.groupby("task")[["odd"]].first()[::-1]
    shuffled = frame.sample(frac=1, random_state=0).astype({"model": "category"})
    for each in (features, features.reset_index(), features.rename_axis(None)):
        found = md.from_frame(shuffled.set_index(["task", "model"]), **NAMES, features=each)
        xr.testing.assert_identical(found.sel(classifier=["wide", "narrow"]), expected)
    words = md.from_frame(frame.replace({"odd": {0: "no", 1: "yes"}}), **NAMES, features="odd")
    assert words["meta_feature"].sel(feature="odd=yes").values.tolist() == [[0, 1] * 10]


def test_estimates_sizes_and_repeats(frame):
    parts = [
        frame.assign(n=n, seed=seed, cv=frame["accuracy"] * (-1 if n == 10 else 1) + seed)
        for n in (100, 10)
        for seed in (0, 1)
    ]
    sweep = pd.concat(parts).query("task != 't00' or n == 10")
    results = md.from_frame(sweep, **NAMES, estimate="cv", n_train="n", repeat="seed")
    assert results["cv_score"].shape == (2, 20, 2, 2, 1)
    assert results["true_score"].values[0].ravel().tolist() == frame["accuracy"].tolist()
    scores = md.evaluate(results, ["cv"], common_datasets=False).sel(selector="cv")
    np.testing.assert_allclose(scores["regret"], [0.15, 0])
    assert scores["n_datasets"].values.tolist() == [20, 19]


def test_a_size_for_each_dataset_is_no_sweep_and_folds_share_a_family(frame):
    results = md.from_frame(frame.assign(n=50 + 10 * frame["odd"]), **NAMES, n_train="n")
    assert regrets(results, ["lda"], features=["n_train"], folds=2).keys() == {"lda"}
    assert md.evaluate(results, ["random"])["n_datasets"].values.tolist() == [20]
    results = md.from_frame(frame, **NAMES | {"dataset": ["origin", "odd"]})
    assert results["draw"].values.tolist() == [0, 1] * 10
    assert md.evaluate(results, ["random"])["n_families"] == 10


def test_an_incomplete_dataset_is_dropped_only_with_the_classifier_that_lacks_it(frame):
    third = frame.query("model == 'wide'").assign(model="new")[1:]
    with pytest.warns(md.MetadaskWarning, match="task 't00', model 'new'"):
        results = md.from_frame(pd.concat([frame, third]), **NAMES, incomplete="drop")
    assert md.evaluate(results)["n_datasets"] == 19
    assert md.evaluate(results, classifiers=["wide", "narrow"])["n_datasets"] == 20


@pytest.mark.parametrize(
    ("edit", "options", "cause"),
    [
        (lambda f: pd.concat([f, f[3:4]]), {}, "1 duplicate row.*task 't01', model 'narrow'"),
        (lambda f: f.drop(3), {}, "missing in 1 cell.*task 't01', model 'narrow'.* no row"),
        (lambda f: f.replace({0.7: np.inf}), {}, "task 't00', model 'narrow'.* no finite value"),
        (lambda f: f.replace({0.7: "n/a"}), {}, "must hold numbers, but has 'n/a'"),
        (lambda f: f.replace({"t03": None}), {}, "'task' is missing in 2 rows"),
        (lambda f: f[:0], {}, "needs rows"),
        (lambda f: f.to_dict(), {}, "must be a pandas DataFrame"),
        (lambda f: f, {"truth": "acuracy"}, "Did you mean 'accuracy'"),
        (lambda f: f, {"greater_is_better": None}, "Is a greater 'accuracy' better"),
        (lambda f: f, {"estimate": "accuracy"}, "two roles"),
        (lambda f: f, {"features": ["accuracy"]}, "no feature"),
        (lambda f: f, {"features": ["model"]}, "several for task 't00'"),
        (lambda f: f, {"features": pd.DataFrame({"x": [1]}, ["t00"])}, "missing 19 datasets"),
        (lambda f: f, {"family": "model"}, "one value for each dataset"),
        (lambda f: f, {"n_train": "odd"}, "whole numbers of training rows"),
    ],
)
def test_a_mistake_is_named(frame, edit, options, cause):
    with pytest.raises(md.MetadaskError, match=cause):
        md.from_frame(edit(frame), **NAMES | options)


def test_a_study_selector_ranks_by_the_features_that_it_is_given(frame, tmp_path):
    md.StudySelector.train(md.from_frame(frame, **NAMES, features="odd")).save(tmp_path / "s.npz")
    selector = md.StudySelector.load(tmp_path / "s.npz")
    found = selector.expected_regrets(pd.DataFrame({"odd": [1, 0]}, ["a", "b"]))
    assert found.idxmin(axis=1).to_dict() == {"a": "wide", "b": "narrow"}
    with pytest.raises(md.MetadaskError, match="expected_regrets"):
        selector.rank(np.eye(4), [0, 0, 1, 1])


def test_a_summary_pairs_with_the_single_best_even_if_that_is_not_shown(frame):
    summary = md.summarise(md.from_frame(frame, **NAMES), selectors=["most_common", "random"])
    assert "not clearly less than the 0.0500 of “single_best”" in summary.findings[0]

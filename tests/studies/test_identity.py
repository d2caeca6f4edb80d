"""Resuming a store after the classifiers, the libraries or the files have changed."""

import json
import os

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import ExtraTreeClassifier

import metadask as md
from metadask.common.identity import without_notes

EDITED = "no longer gives the stored result"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "study.zarr"


def study(classifier, n_datasets=3):
    settings = {"n_train": 20, "n_test": 500, "folds": 2, "repeats": 1}
    return md.Study("banana", {"m": classifier}, n_datasets=n_datasets, **settings)


def as_release_1(store, edit=lambda text: text):
    path = store / "_ledger/manifest.json"
    path.write_text(edit(json.dumps(without_notes(json.loads(path.read_text())))))


def bayes(smoothing=0.0, unused=1, broken=False):
    class Bayes(GaussianNB):
        def __init__(self, var_smoothing=smoothing, unused=unused):
            super().__init__(var_smoothing=var_smoothing)
            self.unused = unused

        def fit(self, X, y):
            assert not broken, "a bug"
            return super().fit(X, y)

    return Bayes()


@pytest.mark.parametrize("is_old", [False, True])
def test_a_new_default_is_accepted_only_if_results_stay(is_old, store, run, recwarn):
    run(study(bayes()), store)
    if is_old:
        as_release_1(store)
        with pytest.raises(md.MetadaskError, match="unused: 1 in the store, 2 in"):
            study(bayes(unused=2)).to_delayed(store, check_code=False)
    with pytest.raises(md.MetadaskError, match=rf"(?s){EDITED}.*var_smoothing: 0\.0 in the store"):
        study(bayes(smoothing=1.0)).to_delayed(store)
    with pytest.raises(md.MetadaskError, match=f"{EDITED} .AssertionError: a bug"):
        study(bayes(broken=True)).to_delayed(store)
    for _ in range(2):
        assert study(bayes(unused=2)).to_delayed(store) == []
    assert sum("you or a new default" in str(each.message) for each in recwarn) == is_old


def test_contents_that_an_old_store_lacks_are_checked_and_then_recorded(store, run):
    def lda(prior):
        return study(LinearDiscriminantAnalysis(priors=pd.Series([prior, 1 - prior])))

    digest = run(lda(0.5), store).attrs["identities"]["classifier"]["m"]["priors"]["(contents)"]
    as_release_1(store, lambda text: text.replace(f', "(contents)": "{digest}"', ""))
    with pytest.raises(md.MetadaskError, match=EDITED):
        lda(0.6).to_delayed(store)
    assert lda(0.5).to_delayed(store) == []
    with pytest.raises(md.MetadaskError, match="priors"):
        lda(0.5001).to_delayed(store, check_code=False)


def test_a_search_is_seeded_throughout_and_its_unseeded_cells_are_kept(store, run):
    def search(state=None):
        grid = {"svc": [ExtraTreeClassifier(max_depth=2, random_state=state), SVC()]}
        return GridSearchCV(
            make_pipeline(SVC()), grid, cv=KFold(2, shuffle=True, random_state=state)
        )

    given = search()
    seeded = study(given).estimator("m")
    assert (seeded.cv.random_state, seeded.param_grid["svc"][0].random_state) == (0, 0)
    assert given.cv.random_state is given.param_grid["svc"][0].random_state is None
    before = run(study(search(77), 1), store)
    as_release_1(store, lambda text: text.replace('"random_state": 77', '"random_state": null'))
    xr.testing.assert_equal(run(study(given, 2), store).isel(dataset=[0]), before)
    assert study(given, 2).to_delayed(store) == []
    assert md.open_results(store).attrs["identities"]["classifier"]["m"]["cv"]["random_state"] == 0
    with pytest.raises(md.MetadaskError, match="random_state"):
        study(search(5), 2).to_delayed(store)


@pytest.mark.parametrize("n_classes", [3, 4])
def test_scores_for_pairs_of_classes_become_those_of_the_classes(n_classes, run):
    X, y = load_iris(return_X_y=True)
    y = np.where(np.arange(150) < 25, n_classes - 1, y) if n_classes == 4 else y
    search = GridSearchCV(make_pipeline(SVC()), {"svc__decision_function_shape": ["ovo"]}, cv=2)
    forms = {"ovr": SVC(), "ovo": SVC(decision_function_shape="ovo"), "search": search}
    universe = md.universes.Subsample({"iris": (X, y)}, min_test=50, stratify=True)
    settings = {"draws_per_table": 1, "folds": 2, "repeats": 1, "keep_predictions": True}
    scores = run(md.Study(universe, forms, **settings)).cv_class_score
    for form in ("ovo", "search"):
        expected = scores.sel(classifier="ovr")
        np.testing.assert_allclose(scores.sel(classifier=form), expected, 1e-6, equal_nan=False)


def test_a_store_keeps_the_names_and_families_of_its_tables(store, tmp_path, run):
    frame = load_iris(as_frame=True).frame

    def grown(name=None, rows=frame, draws=1):
        if name:
            (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            rows.to_csv(tmp_path / "in" / name, index=False)
        universe = md.universes.Subsample(tmp_path / "in", target="target")
        declared = md.Study(universe, ["lda"], draws_per_table=draws, n_train=20, repeats=1)
        results = run(declared, store)
        assert declared.dataset(0).source == results.source[0]
        return dict(zip(results.source.values, results.family.values, strict=True))

    assert grown("iris/train.csv") == {"train": "train"}
    assert grown("iris/test.csv", frame[1:]) == {"train": "train", "test": "train"}
    expected = {"train": "train", "test": "train", "other/train.csv": "other"}
    assert grown("other/train.csv", frame.iloc[:, 2:]) == expected
    os.rename(tmp_path / "in/iris/test.csv", tmp_path / "in/renamed.csv")
    assert grown(draws=2) == expected
    latin = os.fsdecode(b"caf\xe9.csv")
    assert grown(latin, frame[2:], draws=2) == expected | {r"caf\udce9": r"caf\udce9"}


def test_tables_with_equal_cells_keep_their_own_column_names(store, run):
    X, y = np.random.default_rng(0).normal(size=(130, 2)), np.arange(130) % 2
    tables = {name: (pd.DataFrame(X, columns=[name, "x"]), y) for name in ("a", "bbb")}

    def name_length(X, y):
        return len(X.columns[0])

    with pytest.warns(md.MetadaskWarning, match="copies"):
        declared = md.Study(
            tables, ["lda"], draws_per_table=1, n_train=20, preprocess=None, measures=[name_length]
        )
    assert run(declared, store).meta_feature.values.ravel().tolist() == [1, 3]

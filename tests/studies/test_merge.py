"""Merged stores equal one run in one go, and dropped ones a run without, for every kind."""

import shutil
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import ShuffleSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler

import metadask as md
from metadask.store import Status, Store, verify
from metadask.universes import Splits, Subsample
from tests.compatibility import cases

TABLES = {"long": cases.tumours()[:2], "short": cases.blobs(0)}
SHORT = {"short": TABLES["short"]}
CLASSIFIERS = {"lda": "lda", "broken": DummyClassifier(strategy="constant")}


def selection(tables=SHORT, classifiers="lda", **options):
    options = {"draws_per_table": 1, "n_train": 20, "folds": 2, "repeats": 1} | options
    return md.Study(Subsample(tables, min_test=10), classifiers, **options)


KINDS = {
    "selection": (partial(selection, measures="F1", keep_predictions=True), CLASSIFIERS),
    "splits": (
        lambda tables, classifiers: md.Study(
            Splits(tables, ShuffleSplit(1, random_state=0)),
            classifiers,
            folds=2,
            repeats=1,
            procedures={"resub": "resubstitution", "two": 2},
            scoring="f1",
            timing=True,
        ),
        CLASSIFIERS,
    ),
    "points": (partial(md.PointStudy, folds=2), CLASSIFIERS),
    "bagging": (partial(md.BaggingStudy, n_bootstraps=2, combiners="vote"), CLASSIFIERS),
    "transform": (
        partial(md.TransformStudy, measures="F1", layers=2, rows="training"),
        {"scaled": StandardScaler(), "broken": PCA(99)},
    ),
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(run):
    return partial(run, block_size=2, check_code=False)  # Small chunks are quick to write.


def assert_same(store, expected):
    times = [each.name for each in Store.open(expected).layout.variables if each.varies]
    ours, theirs = (md.open_results(each).compute() for each in (store, expected))
    for results in (ours, theirs):
        del results.attrs["versions"]
        results.update({name: results[name].isnull() for name in times})
    xr.testing.assert_identical(ours, theirs)
    failures = [md.read_failures(each) for each in (store, expected)]
    pd.testing.assert_frame_equal(*(f.sort_values([*f], ignore_index=True) for f in failures))
    tables = [Store.open(each).location.names_in("_ledger/assets") for each in (store, expected)]
    assert tables[0] == tables[1]
    assert not verify(store, repair=False).damaged


@pytest.mark.parametrize("kind", KINDS)
def test_merging_and_dropping(kind, run):
    study, both = KINDS[kind]
    first, second = ({name: each} for name, each in both.items())
    run(study(TABLES, both), "whole")
    run(study(SHORT, first), "A", block_size=1)

    md.drop("whole", classifiers="broken", tables="long", out="dropped")
    assert_same("dropped", "A")
    run(study(TABLES, second), "B")
    md.merge("A", "B", out="merged")
    pending = (md.open_results("merged").status == Status.PENDING).squeeze("n_train").values
    assert pending[0].sum() * 2 == pending.shape[1]  # The first classifier, on the long table.
    assert not pending[1].any()
    run(study(TABLES, first), "merged")
    assert_same("merged", "whole")
    assert len(md.read_failures("merged"))


def test_scorers_join_within_a_cell_and_a_cell_that_lacks_one_is_pending(run):
    run(selection(scoring="roc_auc", repeats=2), "A")
    run(selection(classifiers=["lda", "1nn"], scoring="accuracy"), "B")
    with pytest.warns(md.MetadaskWarning, match="1 cell of '1nn' lack a scorer"):
        md.merge("A", "B", out="merged")
    statuses = md.open_results("merged", repeats=1).status
    assert statuses.values.ravel().tolist() == [Status.OK, Status.PENDING]
    (piece,) = Store.open("merged").missing()
    assert [each.repeats for each in piece.block.requests(piece.offsets)[0]] == [
        range(2),
        range(1, 2),
    ]

    whole = selection(classifiers=["lda", "1nn"], scoring=["accuracy", "roc_auc"], repeats=2)
    run(whole, "merged")
    run(whole, "whole")
    assert_same("merged", "whole")


def test_procedures_and_times_of_different_stores(run):
    run(selection(procedures={"two": 2}, timing=True), "A")
    run(selection(classifiers=["lda", "1nn"], procedures={"loo": "loo"}, scoring="f1"), "B")
    with pytest.warns(md.MetadaskWarning, match="'1nn'.* lack"):
        merged = md.merge("A", "B", out="merged")
    assert merged.status.values.ravel().tolist() == [Status.OK, Status.PENDING]

    options = {"procedures": {"two": 2, "loo": "loo"}, "scoring": "f1", "timing": True}
    for store in ("merged", "whole"):
        run(selection(classifiers=["lda", "1nn"], **options), store)
    assert_same("merged", "whole")


def test_the_measures_of_a_transform_join_with_the_causes_of_their_fallbacks(run):
    def undefined(reason):
        def measure(X, y):
            raise md.measures.Undefined(reason)

        return measure

    one, two = {"one": undefined("this")}, {"two": undefined("that")}
    study = partial(md.TransformStudy, "banana", PCA(1), n_datasets=1, n_train=20, rows="training")
    for store, measures in {"A": ["F1", one], "B": [two, "F1"], "whole": ["F1", one, two]}.items():
        run(study(measures=measures), store)
    md.merge("A", "B", out="merged")
    assert_same("merged", "whole")


def test_other_routes_and_other_kinds_are_refused():
    selection(classifiers=GaussianNB()).to_delayed("A")
    selection(classifiers=GaussianNB(), accelerate=False).to_delayed("B")
    md.PointStudy(SHORT, "lda").to_delayed("C")
    with pytest.raises(md.MetadaskError, match=r"route: 'ordinary' in .*B, 'compiled' in .*A"):
        md.merge("A", "B", out="D")
    with pytest.raises(md.MetadaskError, match=r"kind of study: 'points' in .*C"):
        md.merge("A", "C", out="D")


def test_another_positive_class_is_refused_or_for_release_1_warned_of():
    for store, positive in {"A": 1, "B": 0}.items():
        selection(scoring="f1", positive=positive).to_delayed(store)
    with pytest.raises(md.MetadaskError, match="positive of table 'short': 0 in"):
        md.merge("A", "B", out="C")
    old = Store.open("A")
    replace(old.manifest, facts={}, release_1=True).write(old.location)
    with pytest.warns(md.MetadaskWarning, match="take 1 for the positive class"):
        md.merge("A", "B", out="C")


def test_other_code_under_one_name_is_refused_even_on_other_tables():
    selection(measures={"mine": lambda X, y: 1}).to_delayed("A")
    selection({"long": TABLES["long"]}, measures={"mine": lambda X, y: 2}).to_delayed("B")
    with pytest.raises(md.MetadaskError, match="feature 'mine': its code"):
        md.merge("A", "B", out="C")


def test_one_table_under_two_names_is_warned_of():
    selection().to_delayed("A")
    selection({"copy": TABLES["short"]}).to_delayed("B")
    with pytest.warns(md.MetadaskWarning, match="'short', 'copy' have the same contents"):
        md.merge("A", "B", out="C")


@pytest.mark.parametrize("name", ["selection", "points", "transform"])
def test_a_store_of_release_1_merges_with_one_of_today(name):
    shutil.unpack_archive(cases.PINS / f"{name}.zip", "old")
    shutil.copytree("old", "grown")
    with warnings.catch_warnings(action="ignore"):
        cases.STUDIES[name](grown=True).to_delayed("grown", check_code=False)
    merged, grown = md.merge("old", "grown", out="merged"), md.open_results("grown")
    xr.testing.assert_identical(merged.compute(), grown.compute())
    assert np.any(merged.status == Status.OK)
    assert cases.STUDIES[name]().to_delayed("merged", check_code=False) == []


def test_release_1_took_the_ordinary_route():
    shutil.unpack_archive(cases.PINS / "points.zip", "old")
    cases.points().to_delayed("new")
    with pytest.raises(
        md.MetadaskError, match=r"conflict:\n  classifier 'svc' route[^\n]*\nA store of"
    ):
        md.merge("old", "new", out="merged")

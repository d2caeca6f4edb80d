"""Procedures against scikit-learn and the papers' formulas, and as an axis that grows."""

import time
from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import metadask as md
from metadask.crossval.estimates import estimated_loss
from metadask.crossval.procedures import named_procedures
from metadask.store import Pair, Status, verify
from metadask.tables import Rows

IRIS = load_iris()
TABLE = {
    "t": (IRIS.data[50:] + np.random.default_rng(0).normal(0, 0.3, (100, 4)), IRIS.target[50:])
}
HOLDOUT = ShuffleSplit(2, test_size=0.3, random_state=1)
SIX = {
    "3cv": 3,
    "loo": "loo",
    "holdout": HOLDOUT,
    "632": md.Bootstrap("632", 6),
    "632+": md.Bootstrap("632+", 6),
    "resub": "resubstitution",
}


class Counted(GaussianNB):
    def fit(self, X, y):
        Counted.sizes.append(len(y))
        return super().fit(X, y)


class Picky(GaussianNB):
    def fit(self, X, y):
        if len(np.unique(X, axis=0)) < len(X):
            raise ValueError("repeated rows")
        time.sleep(0.01)
        return super().fit(X, y)


class OwnSearch(GridSearchCV):
    pass


def study(classifiers=("lda", "1nn"), **options):
    universe = md.universes.Subsample(TABLE, min_test=20)
    defaults = {"n_datasets": 2, "n_train": 20, "folds": 3, "repeats": 1}
    return md.Study(universe, classifiers, **defaults | options)


def assert_same(grown, whole):
    xr.testing.assert_equal(grown, whole.sel({d: grown[d] for d in ("procedure", "classifier")}))


@pytest.fixture(scope="module")
def six(run):
    classifiers = {
        "built-in": "lda",
        "1nn": "1nn",
        "compiled": LinearDiscriminantAnalysis(),
        "ordinary": KNeighborsClassifier(3, metric="canberra"),
    }
    declared = study(classifiers, procedures=SIX, scoring=["roc_auc"], n_datasets=1)
    return declared, run(declared).isel(n_train=0, dataset=0)


@pytest.mark.parametrize("name", ["built-in", "1nn", "compiled", "ordinary"])
def test_estimates_equal_refitting_by_hand(six, name):
    declared, results = six
    data, model, found = declared.dataset(0), declared.estimator(name), results.sel(classifier=name)
    X, y = data.X_train, data.y_train
    method = "predict_proba" if hasattr(model, "predict_proba") else "decision_function"

    def pooled(splits):
        parts = []
        for kept, held in splits:
            fitted = clone(model).fit(X.iloc[kept], y[kept])
            scores = getattr(fitted, method)(X.iloc[held]).reshape(len(held), -1)[:, -1]
            parts.append((held, fitted.predict(X.iloc[held]), scores))
        return [np.concatenate(each) for each in zip(*parts, strict=True)]

    def losses(rows, labels, scores):
        return np.array([np.mean(labels != y[rows]), -roc_auc_score(y[rows], scores)])

    def stored(procedure):
        own = found.sel(procedure=procedure)
        return [own.estimated_error.item(), -own.estimated_score.item()]

    assert stored("3cv") == [found.cv_error.item(), -found.cv_score.item()]
    assert stored("holdout") == pytest.approx(losses(*pooled(HOLDOUT.split(X))))
    wrong = cross_val_predict(model, X, y, cv=LeaveOneOut()) != y
    loo = found.sel(procedure="loo")
    assert loo.row_loss.values.tolist() == wrong.tolist()
    assert loo.estimated_error == wrong.mean()
    assert loo.estimated_se.item() == pytest.approx(wrong.std() / np.sqrt(20))

    apparent = pooled([(np.arange(20), np.arange(20))])
    inside = losses(*apparent)
    assert stored("resub") == pytest.approx(inside)
    job = declared._job()
    address = job.sampling.address(0, 20)
    resamples = SIX["632"].splits(Rows.of(X, y), None, lambda p: job.sampling.seed_of(address, p))
    assert all(len(s.kept) == 20 and {*s.rows} == {*range(20)} - {*s.kept} for s in resamples)
    outside = losses(*pooled(split.sides(20) for split in resamples))
    assert stored("632") == pytest.approx(0.368 * inside + 0.632 * outside)
    chance = np.array([np.mean(apparent[1][:, None] != y), -0.5])
    assert (outside < chance).all()
    weight = 0.632 / (1 - 0.368 * np.maximum((outside - inside) / (chance - inside), 0))
    assert stored("632+") == pytest.approx((1 - weight) * inside + weight * outside)


@pytest.mark.parametrize(
    ("inside", "outside", "expected"),
    [
        (0.1, 0.3, 0.1 + 0.2 * 0.632 / (1 - 0.368 / 2)),
        (0.0, 0.5, 0.5),  # 1-NN on noise, where the .632 rule gives 0.316
        (0.0, 0.6, 0.632 * 0.6 + 0.368 * 0.5),  # Only the correction is capped at chance.
        (0.3, 0.2, 0.368 * 0.3 + 0.632 * 0.2),
        (0.5, 0.6, 0.368 * 0.5 + 0.632 * 0.6),
    ],
)
def test_the_632_plus_rule_at_its_edges(inside, outside, expected):
    losses = (partial(np.array, [each]) for each in (outside, inside, 0.5))
    assert estimated_loss(md.Bootstrap("632+"), *losses) == pytest.approx([expected])


def test_the_majority_rule_and_the_rows_are_recorded(six):
    declared, results = six
    y = declared.dataset(0).y_train
    assert results.n_splits.values.tolist() == [3, 20, 2, 6, 6, 0]
    assert (results.row_class == y - 1).all()
    assert results.majority_estimated_error.sel(procedure="3cv") == results.majority_cv_error[0]
    rarer = min(np.mean(y == 1), np.mean(y == 2))
    assert results.majority_estimated_error.sel(procedure="resub").item() == pytest.approx(rarer)
    held = {row for _, rows in HOLDOUT.split(y) for row in rows}
    assert {*np.flatnonzero(results.row_loss.sel(procedure="holdout")[0].notnull())} == held


def test_six_procedures_cost_their_fits_and_one_on_all_rows():
    job = study({"counted": Counted()}, procedures=SIX)._job()
    classifier, *procedures = [unit for unit in job.layout().units if unit.axis]
    pairs = [Pair.of(classifier, each) for each in procedures]
    Counted.sizes = []
    job.compute(job.sampling.address(0, 20), [classifier, *pairs], range(1))
    assert len(Counted.sizes) == (3 + 1) + 3 + 20 + 2 + 6


def test_a_store_that_grows_equals_one_run_in_one_go(run, tmp_path):
    store, two = tmp_path / "s.zarr", {name: SIX[name] for name in ("632+", "holdout")}
    run(study(["lda"]), store)
    run(study(["lda"], procedures={"632+": SIX["632+"]}), store)
    partial = run(study(["1nn"], procedures={"holdout": HOLDOUT}), store)
    assert partial.estimate_status.values[0, 0].tolist() == [[1, 0], [0, 1]]
    run(study(procedures=two, scoring="roc_auc", repeats=2), store)
    grown = run(study(procedures=two, scoring="f1", repeats=1), store)
    assert grown.scorer.values.tolist() == ["roc_auc", "f1"]
    whole = run(study(procedures={"loo": "loo", **two}, scoring=["f1", "roc_auc"], repeats=2))
    assert_same(grown, whole.sel(scorer=grown.scorer))
    plain = xr.open_zarr(store)
    np.testing.assert_array_equal(plain.estimated_score, grown.estimated_score)
    np.testing.assert_array_equal(plain.estimate_status, grown.estimate_status)
    assert study(procedures=two).to_delayed(store) == []
    assert not verify(store).damaged
    with pytest.raises(md.MetadaskError, match=r"procedure 'holdout' test_size: 0\.3 in the store"):
        study(["qda"], procedures={"holdout": ShuffleSplit(2, test_size=0.4, random_state=1)}).run(
            store
        )

    (store / "estimated_error/c/0/0/1/0").unlink()
    with pytest.raises(md.MetadaskError, match=r"1nn \[632\+\]"):
        md.open_results(store).estimated_error.load()


def test_an_addition_names_the_classifiers_that_it_leaves_pending(run, tmp_path):
    run(study(), tmp_path / "s")
    with pytest.warns(md.MetadaskWarning, match="'1nn' lack what this study adds"):
        results = run(study(["lda"], scoring="f1"), tmp_path / "s")
    assert results.status.values[0, 0].tolist() == [Status.OK, Status.PENDING]


def test_a_failing_procedure_spoils_no_other_cell_and_times_are_stored(run, client, tmp_path):
    procedures = {"2cv": 2, "632": SIX["632"], "resub": "resubstitution"}
    options = {"procedures": procedures, "measures": ["N1"], "n_datasets": 1}
    classifiers = {"lda": "lda", "picky": Picky()}
    untimed = run(study(classifiers, **options), tmp_path / "s")
    with pytest.warns(md.MetadaskWarning, match=r"picky \[632\].*repeated rows"):
        results = study(classifiers, timing=True, **options).run(tmp_path / "s", client).compute()
    xr.testing.assert_equal(results[list(untimed)], untimed)
    picky = results.sel(classifier="picky").squeeze()
    assert picky.status == Status.OK
    assert picky.estimate_status.values.tolist() == [Status.OK, Status.FAILED, Status.OK]
    assert picky.fit_seconds >= 0.01
    assert picky.cv_seconds >= 0.03
    assert (picky.procedure_seconds[[0, 2]] >= [0.02, 0.01]).all()
    assert (results.predict_seconds > 0).all()
    assert (results.measure_seconds > 0).all()
    assert study(classifiers, **options).to_delayed(tmp_path / "s") == []


@pytest.mark.parametrize("spec", [4, "loo", "out_of_bag", HOLDOUT, KFold(3), TimeSeriesSplit(2)])
def test_no_group_is_on_both_sides(spec):
    groups = np.repeat(np.arange(8), 5)
    rows = Rows.of(np.zeros((40, 1)), groups % 2)
    (procedure,) = named_procedures([spec]).values()
    splits = [split.sides(40) for split in procedure.splits(rows, groups, lambda purpose: 0)]
    assert len(splits) >= 2
    for kept, held in splits:
        assert min(len(kept), len(held)) > 0
        assert not {*groups[kept]} & {*groups[held]}
        assert kept.max() < held.min() or not isinstance(spec, TimeSeriesSplit)


@pytest.mark.parametrize(
    ("procedures", "message"),
    [
        (["boostrap632"], "Did you mean 'bootstrap632'"),
        ({"cv": 5}, "cannot be named 'cv'"),
        ([1], "at least 2"),
        ([KFold], "not its class"),
        ([KFold(30)], "'KFold' fails.*cannot split 20 rows"),
        ([PredefinedSplit([0] * 20)], "leaves the training fold of split 0 empty"),
    ],
)
def test_mistakes_are_refused_before_a_store_is_made(procedures, message, tmp_path):
    with pytest.raises(md.MetadaskError, match=message):
        study(procedures=procedures).to_delayed(tmp_path / "s")
    assert not (tmp_path / "s").exists()


def test_a_grid_has_a_classifier_for_each_setting():
    found = md.grid("svm", SVC(tol=0.1), C=np.logspace(-1, 0, 2), kernel=["rbf", "linear"])
    assert list(found)[:2] == ["svm C=0.1 kernel=rbf", "svm C=0.1 kernel=linear"]
    assert [(each.C, each.tol) for each in found.values()] == [(0.1, 0.1)] * 2 + [(1, 0.1)] * 2
    with pytest.raises(md.MetadaskError, match="Did you mean 'gamma'"):
        md.grid("svm", SVC(), gama=[1])


def test_a_search_keeps_its_choice_on_either_route(run):
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 3, 5]}, cv=2)
    declared = study(
        {"lda": "lda", "knn": search, "own": OwnSearch(**search.get_params(False))},
        keep_params=True,
    )
    datasets = map(declared.dataset, range(2))
    chosen = [
        declared.estimator("knn").fit(d.X_train, d.y_train)[-1].best_params_ for d in datasets
    ]
    found = md.best_params(run(declared))
    assert found.index.tolist() == [
        (20, index, name) for index in (0, 1) for name in ("knn", "own")
    ]
    pd.testing.assert_frame_equal(
        found.reset_index(drop=True), pd.DataFrame(np.repeat(chosen, 2).tolist())
    )

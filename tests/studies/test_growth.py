"""Growing a real study that runs the user's code."""

import gzip
import importlib
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import dask
import numpy as np
import pytest
import xarray as xr
from sklearn.metrics import make_scorer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import metadask as md
from metadask.measures.sample import Undefined
from metadask.store import Status, verify
from metadask.tables import Rows
from metadask.universes import Mixture
from metadask.universes.base import Draw, GeneratedUniverse
from tests.engine.processes import until

EDITED = "no longer gives the stored result"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "study.zarr"


def study(classifiers=("nearest_mean",), universe="gaussian-banana", **changes):
    settings = {"n_datasets": 3, "n_train": 20, "n_test": 200, "folds": 2, "repeats": 2}
    return md.Study(universe, classifiers, **settings | changes)


def neighbour(check):
    class Checked(KNeighborsClassifier):
        def __init__(self, api_key=None):
            super().__init__(1)
            self.api_key = api_key

        def fit(self, X, y):
            check(self, X)
            return super().fit(X, y)

    return Checked


def test_a_failure_in_an_added_repeat_gives_what_a_fresh_run_does(store, run):
    def some_folds_fail(_, X):
        assert len(X) == 20 or int(1e6 * abs(X.sum())) % 5

    mine = {"mine": neighbour(some_folds_fail)()}
    before = run(study(mine, n_datasets=8, repeats=1), store)
    grown = run(study(mine, n_datasets=8, repeats=3), store)
    assert ((before.status == Status.OK) & (grown.status == Status.FAILED)).any()
    xr.testing.assert_equal(grown, run(study(mine, n_datasets=8, repeats=3)))


def test_an_outage_costs_no_stored_value_and_stores_no_secret(store, tmp_path, run):
    def call_service(estimator, _):
        if (tmp_path / "down").exists():
            raise ConnectionError(f"401 for https://example.org/fit?token={estimator.api_key}")

    remote = neighbour(call_service)
    before = run(study({"remote": remote("first-dummy")}), store)
    (tmp_path / "down").touch()
    grown = study({"remote": remote("second-dummy")}, repeats=3)
    for options in ({}, {"retry": True}):
        for task in grown.to_delayed(store, **options):
            task.compute(scheduler="sync")
        after = md.open_results(store).isel(repeat=[0, 1])
        assert (after.status == Status.FAILED).all()
        xr.testing.assert_equal(after.drop_vars("status"), before.drop_vars("status"))
    assert md.read_failures(store).cause[0].endswith("example.org/fit?token=(hidden)")
    assert not verify(store).damaged
    for content in (path.read_bytes() for path in store.rglob("*") if path.is_file()):
        assert b"dummy" not in (gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content)


def with_function(sign):
    def mirrored(rng, n):
        y = np.arange(n) % 2
        return (rng.normal(size=(n, 2)) + 3) * np.where(y, sign, 1)[:, None], y

    return {"universe": Mixture([mirrored, "banana"])}


def with_class(sign):
    class Apart(GeneratedUniverse):
        def draw(self, identity, n_train, n_test):
            y = np.arange(n_train + n_test) % 2
            X = np.random.default_rng(identity.draw).normal((1 - sign) * y)[:, None]
            rows = Rows.of(X, y)
            return Draw(rows.take(np.arange(n_train)), rows.take(np.arange(n_train, len(y))))

        def most_classes(self):
            return 2

    return {"universe": Apart()}


def with_scorer(sign):
    return {"scoring": {"mine": make_scorer(lambda y, labels: sign * np.mean(y == labels))}}


@pytest.mark.parametrize("code", [with_function, with_class, with_scorer])
def test_edited_code_is_refused_beside_built_in_classifiers(code, store, run):
    run(study(**code(1)), store)
    assert study(**code(1)).to_delayed(store) == []
    with pytest.raises(md.MetadaskError, match=EDITED):
        study(**code(-1), n_datasets=6).to_delayed(store)


def test_an_edit_is_found_in_a_measure_that_is_undefined_on_the_first_dataset(store, run):
    first = study().dataset(0).X_train

    def measure(scale):
        def spread(X, y):
            if np.array_equal(X, first):
                raise Undefined("not here")
            return scale * np.std(X)

        return spread

    statuses = run(study(measures=[measure(1)]), store).feature_status
    assert statuses.values.ravel().tolist() == [Status.FALLBACK, Status.OK, Status.OK]
    with pytest.raises(md.MetadaskError, match=EDITED):
        study(measures=[measure(2)]).to_delayed(store)


@pytest.mark.usefixtures("with_sandboxes")
def test_a_module_that_is_edited_and_reloaded_is_refused(store, tmp_path, monkeypatch, run):
    source = """from sklearn.neighbors import KNeighborsClassifier
class Mine(KNeighborsClassifier):
    def predict(self, X):
        return super().predict(%s)
"""
    file = tmp_path / "my_estimators.py"
    file.write_text(source % "X")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("my_estimators")
    run(study([module.Mine()]), store)
    file.write_text(source % "-X")
    with pytest.raises(md.MetadaskError, match=EDITED):
        study([importlib.reload(module).Mine()], n_datasets=6).to_delayed(store)
    del sys.modules["my_estimators"]


def test_a_mistyped_parameter_can_be_mended_until_it_has_results(store, monkeypatch, run):
    def with_svm(**parameters):
        svm = make_pipeline(StandardScaler(), SVC(**parameters))
        return study({"lda": "lda", "svm": svm}, keep_predictions=True)

    with pytest.warns(md.MetadaskWarning, match="'svm' went wrong in the dry run.*rfb"):
        with_svm(kernel="rfb").dry_run(store)
    stale = with_svm(kernel="rfb").to_delayed(store)
    assert (run(with_svm(kernel="rfb"), store).status == Status.FAILED).sum() == 3
    assert with_svm().dry_run(store).cells == 3
    with monkeypatch.context() as patch:
        patch.setattr("metadask.store.growth.write_head", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            with_svm().to_delayed(store)
    xr.testing.assert_identical(run(with_svm(), store), run(with_svm()))
    with pytest.raises(md.MetadaskError, match="has been replaced"):
        dask.compute(*stale, scheduler="sync")
    assert with_svm(verbose=True).to_delayed(store) == []
    with pytest.raises(md.MetadaskError, match=r"'svc' C: 1\.0 in the store, 2 in this study"):
        with_svm(C=2).to_delayed(store)


def test_evaluation_says_how_to_get_around_an_unfinished_growth(store, run):
    classifiers = ["nearest_mean", "1nn"]
    before = md.evaluate(run(study(classifiers), store), ["cv"])
    study([*classifiers, "lda"]).to_delayed(store)
    with pytest.warns(md.MetadaskWarning, match="no cell is finished yet: lda"):
        xr.testing.assert_equal(md.evaluate(store, ["cv"]), before)
    with pytest.raises(md.MetadaskError, match=r"Unfinished: lda\. .* --classifiers"):
        md.evaluate(store, ["cv"], classifiers=["1nn", "lda"])
    study(classifiers, repeats=3).to_delayed(store)
    with pytest.raises(md.MetadaskError, match="--repeats"):
        md.evaluate(store, ["cv"], classifiers=classifiers)
    after = md.evaluate(md.open_results(store, repeats=2), ["cv"], classifiers=classifiers)
    xr.testing.assert_equal(after, before)


@pytest.mark.filterwarnings("ignore:5 datasets are still pending")
def test_the_finished_part_is_evaluated_while_every_worker_is_busy(store, client, run):
    run(study(["nearest_mean", "1nn"]), store)
    hanging = neighbour(lambda *_: time.sleep(600))()
    running = study({"hanging": hanging}, n_datasets=8).start(store, client)
    until(lambda: all(client.processing().values()))

    def evaluate():
        with client.as_current(), dask.config.set(scheduler=client):
            return md.evaluate(running.partial(), ["cv"], classifiers=["1nn"])

    with ThreadPoolExecutor(1) as notebook:
        try:
            assert notebook.submit(evaluate).result(timeout=120).n_datasets == 3
        finally:
            running.cancel()

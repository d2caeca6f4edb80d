"""What all kinds of study share."""

from functools import partial

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import metadask as md
from metadask.engine import Address
from metadask.store import Status
from metadask.universes import Subsample

Y = np.arange(150) % 2
X = np.random.default_rng(0).normal(size=(150, 2)) + Y[:, None]
TABLES = {"first": (X, Y), "second": (-X, Y)}

KINDS = {
    "Study": partial(md.Study, classifiers="lda", n_train=30, n_test=10),
    "PointStudy": partial(md.PointStudy, classifiers="lda", max_points=30, folds=2),
    "BaggingStudy": partial(md.BaggingStudy, classifiers="lda", n_train=30, n_bootstraps=2),
    "TransformStudy": partial(md.TransformStudy, n_train=30, measures="N3"),
}


@pytest.fixture(params=KINDS)
def declare(request):
    return KINDS[request.param]


def test_the_source_is_a_universe_or_plain_tables(declare):
    for source, names in [
        ("banana", ["banana"] * 3),
        (TABLES, ["first", "second", "first"]),
        (Subsample(TABLES), ["first", "second", "first"]),
    ]:
        study = declare(source, n_datasets=3)
        datasets = [study.dataset(index) for index in range(study.n_datasets)]
        assert [data.source for data in datasets] == names
        assert {data.X_train.shape for data in datasets} == {(30, 2)}


@pytest.mark.parametrize(("kind", "n_datasets"), [*zip(KINDS, [20, 2, 2, 2], strict=True)])
def test_how_often_plain_tables_are_drawn_from(kind, n_datasets):
    assert KINDS[kind](TABLES).n_datasets == n_datasets
    assert KINDS[kind](TABLES, draws_per_table=3).n_datasets == 6


def test_a_dataset_that_cannot_be_drawn_is_left_out(declare):
    study = declare(Subsample(TABLES, min_test=140))
    job = study._job()
    cells = job.compute(Address("first", 0, 30), job.layout().units, range(1))
    assert {cell.status for cell in cells} == {Status.LEFT_OUT}
    with pytest.raises(md.MetadaskError, match=r"Dataset 1 \(second\) is left out: .* too small"):
        study.dataset(1)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("bananas", {}, "no file or folder 'bananas'.*Did you mean 'banana'"),
        ("banana", {"draws_per_table": 3}, "no tables"),
        ("banana", {"n_datasets": 10**12}, "limited"),
        (TABLES, {"n_datasets": 2, "draws_per_table": 1}, "not both"),
        ("banana", {"preprocess": "scale"}, "Unknown preprocess"),
        ("banana", {"seed": -1}, "seed must be at least 0"),
    ],
)
def test_shared_options_are_refused_in_the_same_words(declare, source, options, message):
    with pytest.raises(md.MetadaskError, match=message):
        declare(source, **options)


@pytest.mark.parametrize(
    ("kind", "options", "shown"),
    [
        ("Study", {"measures": ["N3", np.ptp]}, "measures=['N3', 'ptp']"),
        ("PointStudy", {}, "classifiers=['lda'],\n    folds=2"),
        ("BaggingStudy", {"combiners": "vote"}, "classifiers=['lda'],\n    combiners=['vote']"),
        ("TransformStudy", {"layers": 3}, "transforms=['forest_labels'],\n    layers=3"),
    ],
)
def test_a_study_shows_its_settings(kind, options, shown):
    text = repr(KINDS[kind]("banana", seed=7, **options))
    assert text.startswith(f"{kind}(\n    {'universe' if kind == 'Study' else 'source'}=Banana(")
    assert text.endswith("n_datasets=1000,\n    n_train=[30],\n    seed=7,\n)")
    assert shown in text


def test_a_point_study_of_a_universe_can_be_refitted_and_keeps_to_it(run, tmp_path):
    study = KINDS["PointStudy"]("banana", n_datasets=1)
    results, data = run(study, tmp_path / "store").squeeze(), study.dataset(0)
    split = PredefinedSplit(data.folds[0])
    labels = cross_val_predict(study.estimator("lda"), data.X_train, data.y_train, cv=split)
    np.testing.assert_array_equal(results["predicted"], labels)
    with pytest.raises(md.MetadaskError, match="universe"):
        KINDS["PointStudy"]("gaussian", n_datasets=1).to_delayed(tmp_path / "store")


def test_a_point_study_reads_a_folder_that_is_named_like_a_universe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "banana").mkdir()
    rows = "".join(f"{x},{y}\n" for x, y in zip(X[:, 0], Y, strict=True))
    (tmp_path / "banana" / "mine.csv").write_text("x,target\n" + rows)
    assert md.PointStudy("banana").dataset(0).source == "mine"

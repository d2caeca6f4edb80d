import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import binomtest
from sklearn.datasets import load_iris, make_classification
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, minmax_scale
from sklearn.utils.estimator_checks import check_estimator

import metadask as md
from metadask.stats.significance import sign_tests
from metadask.store import Status, verify
from metadask.studies.transform.layers import Stack, pooled, splits_of
from metadask.tables import Rows
from metadask.universes.base import Draw

X, Y = make_classification(90, 6, flip_y=0.2, random_state=0)
ROWS = Rows.of(X, Y)


def small_forest(output="labels"):
    return md.EnsembleOutputs(md.classifiers.get("random_forest", n_estimators=15), output=output)


def test_ensemble_outputs_is_a_scikit_learn_transformer():
    check_estimator(md.EnsembleOutputs("lda", output="confidences", n_bootstraps=2), on_skip=None)


def test_each_tree_of_a_forest_is_a_column():
    forest = RandomForestClassifier(5, random_state=0)
    expected = np.column_stack([tree.predict(X[60:]) for tree in forest.fit(X[:60], Y[:60])])
    outputs = md.EnsembleOutputs(forest).fit(X[:60], Y[:60]).transform(X[60:])
    np.testing.assert_array_equal(outputs, expected)


def test_our_trees_labels_average_to_the_forests_probability():
    forest = md.classifiers.get("random_forest", n_estimators=9, random_state=1)
    outputs = md.EnsembleOutputs(forest).fit(X[:60], Y[:60]).transform(X[60:])
    expected = forest.fit(X[:60], Y[:60]).predict_proba(X[60:])[:, 1]
    np.testing.assert_allclose(outputs.mean(axis=1), expected, atol=1e-6)


def test_with_more_classes_a_member_gives_a_column_for_each():
    X, y = load_iris(return_X_y=True)
    members = [GaussianNB(), LinearDiscriminantAnalysis()]
    outputs = md.EnsembleOutputs(members, output="confidences").fit_transform(X, y)
    np.testing.assert_allclose(outputs, np.hstack([m.fit(X, y).predict_proba(X) for m in members]))


def test_out_of_fold_layers_equal_a_pipeline_refitted_on_each_fold():
    splits, step = splits_of(Draw(ROWS, ROWS), "out_of_fold", 3, 0), LinearDiscriminantAnalysis
    expected = np.full((90, 1), np.nan)
    for fitting, held in splits:
        pipeline = make_pipeline(StandardScaler(), step(), step()).fit(X[fitting], Y[fitting])
        expected[held] = pipeline.transform(X[held])
    stacks = [Stack(step(), ROWS, split, preprocess=True) for split in splits]
    np.testing.assert_allclose(pooled(stacks, 2), expected)


@pytest.mark.parametrize("rows", ["held_out", "out_of_fold"])
def test_rows_of_a_group_stay_on_one_side(rows):
    groups = np.arange(90) // 6
    for fitting, held in splits_of(Draw(ROWS, ROWS, groups), rows, 3, 0):
        assert not set(groups[fitting]) & set(groups[held])
        assert len(fitting) + len(held) == 90


@pytest.fixture(scope="module")
def foreign(run):
    transforms = {"pca": PCA(2), "nothing": FunctionTransformer(), "too wide": PCA(50)}
    measures = ["N3", "T2", {"width": lambda X, y: X.shape[1]}]
    return run(md.TransformStudy({"table": (X, Y)}, transforms, measures=measures))


def test_stored_values_are_the_measures_of_the_transformed_table(foreign):
    results = foreign.sel(transform="pca", rows="training", feature=["N3", "width"]).squeeze()
    projected = make_pipeline(StandardScaler(), PCA(2)).fit_transform(X)
    for name, table in (("before", X), ("after", projected)):
        hits = cross_val_score(KNeighborsClassifier(1), minmax_scale(table), Y, cv=LeaveOneOut())
        assert results[name].values == pytest.approx([1 - hits.mean(), table.shape[1]])


def test_before_and_after_are_measured_on_the_same_rows(foreign):
    results = foreign.sel(transform="nothing", rows=["training", "held_out"]).squeeze()
    np.testing.assert_allclose(results["after"], results["before"])
    assert foreign["before"].sel(feature="T2").squeeze().values.tolist() == [15, 7.5, 15]


def test_a_failing_transform_spoils_only_its_own_cells(foreign):
    assert foreign["status"].squeeze().values.tolist() == [Status.OK, Status.OK, Status.FAILED]
    assert md.compare_complexity(foreign)["n_datasets"].tolist() == [1] * 18 + [0] * 9


def test_a_table_may_hold_categories_and_gaps(run):
    table = pd.DataFrame(X).rename(columns=str).mask(X > 2).assign(kind=list("abc") * 30)
    results = run(md.TransformStudy({"mixed": (table, Y)}, small_forest("confidences")))
    assert (results["status"] == Status.OK).all()
    assert results["after"].notnull().all()


@pytest.fixture(scope="module")
def noise(run):
    def generator(rng, n):
        return rng.normal(size=(n, 4)), np.arange(n) % 2

    forest = {"forest": small_forest()}
    options = {"n_datasets": 12, "n_train": 80, "measures": ["N3", "F1", "T2"]}
    return run(md.TransformStudy(generator, forest, layers=2, **options))


def test_noise_looks_simpler_only_on_the_training_rows(noise):
    found = md.compare_complexity(noise).loc[80, "forest", 1]
    n3 = found.xs("N3", level="measure")
    assert n3.loc["training", "after"] < 0.05
    assert n3["verdict"].tolist() == ["simpler", "unclear", "unclear"]
    assert n3["after"].iloc[1:].tolist() == pytest.approx([0.5, 0.5], abs=0.06)
    training = found.loc["training"]
    assert training["if_simpler"].tolist() == ["falls", "rises", "neither"]
    assert training["verdict"].tolist() == ["simpler", "simpler", ""]
    assert (found["n_members"] == 15).all()


def test_a_layer_can_be_compared_with_the_one_below(noise):
    steps = md.compare_complexity(noise, against="previous_layer").loc[80, "forest"]
    first = noise["after"].sel(transform="forest", rows="held_out", feature="N3")
    assert steps.loc[(2, "held_out", "N3"), "before"] == pytest.approx(first.mean())
    pd.testing.assert_frame_equal(steps.loc[1], md.compare_complexity(noise).loc[80, "forest", 1])
    with pytest.raises(md.MetadaskError, match="lack the previous layer"):
        md.compare_complexity(noise.sel(transform="forest x2"), against="previous_layer")


def test_a_selection_of_the_results_can_be_compared(noise):
    part = md.compare_complexity(noise.sel(n_train=80, rows="held_out", feature="N3"))
    pd.testing.assert_frame_equal(part, md.compare_complexity(noise).loc[part.index])


def test_sign_tests_drop_ties_and_count_a_family_once():
    changes = np.array([1, 1, 1, -1, -1, 0, 1, -1, 1e-15, 2])
    families = np.array([0, 0, 0, 0, 1, 1, 2, 2, 3, 4])
    found = sign_tests(np.ones(10), 1 + changes, families)
    assert (found["n_up"], found["n_down"]) == (5, 3)
    assert (found["families_up"], found["families_down"]) == (2, 1)
    assert found["p"] == pytest.approx(binomtest(5, 8).pvalue)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"transforms": "forest"}, "Unknown transform"),
        ({"transforms": PCA}, "not its class"),
        ({"transforms": GaussianNB()}, "EnsembleOutputs"),
        ({"transforms": [PCA(1), PCA(2)]}, "Two transforms are named"),
        ({"transforms": md.EnsembleOutputs(output="votes")}, "Unknown output"),
        ({"rows": "test"}, "Unknown rows"),
        ({"measures": []}, "at least one measure"),
        ({"layers": 0}, "at least 1"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(md.MetadaskError, match=message):
        md.TransformStudy("banana", **options)


@pytest.mark.parametrize(("n_classes", "names"), [(2, ["1"]), (3, ["0", "1", "2"])])
def test_ensemble_outputs_name_their_columns(n_classes, names):
    ensemble = md.EnsembleOutputs(["lda", "1nn"]).set_output(transform="pandas")
    outputs = ensemble.fit_transform(X, np.arange(len(X)) % n_classes)
    assert list(outputs) == [f"member{member}={name}" for member in (0, 1) for name in names]
    assert (outputs["member1=1"] == (np.arange(len(X)) % n_classes == 1)).all()


def test_a_store_takes_more_measures_in_any_order(run, tmp_path):
    def n_columns(X, y):
        return X.shape[1]

    def study(measures, n_datasets=1):
        options = {"rows": "training", "n_datasets": n_datasets, "n_train": 30}
        return md.TransformStudy("banana", {"pca": PCA(1)}, measures=measures, **options)

    store = tmp_path / "study.zarr"
    run(study(["F1"]), store)
    grown = run(study([n_columns, "C1"], n_datasets=2), store)
    xr.testing.assert_identical(grown, run(study(["F1", n_columns, "C1"], n_datasets=2)))
    assert study([n_columns]).to_delayed(store) == []
    assert not verify(store).damaged
    with pytest.raises(md.MetadaskError, match="holds your measure 'n_columns'"):
        study(["F1", "F2"]).to_delayed(store)
